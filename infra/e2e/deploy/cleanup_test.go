package deploy_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/table"
	"toolgate/shared/table/dynamo"
)

func sweepsDeleteWhatNothingUses(t *testing.T, s site) {
	d := s.deploy(t)
	store := table.New(dynamo.New(d.emulator.Config, d.emulator.Stack), time.Now)
	cleanupRows := func() (rows []table.Item) {
		for _, name := range []table.Name{table.Registry, table.Evidence} {
			query := table.Query{Table: name, Partition: table.Partition("cleanup", d.Org), Limit: 100}
			rows = append(rows, rig.Must(store.Query(t.Context(), query))(t)...)
		}
		return rows
	}

	d.PutSecret("helpdesk-token", deskToken, d.desk.url)
	d.PutSecret("spare", deskToken, d.desk.url)
	d.Do(http.MethodDelete, "/api/v1/vault/secrets/spare", d.Admin.Key, nil).OK()
	send[api.SigningKeys](d.Rig, http.MethodPost, "/evidence/key/rotate", rig.Object{})
	rig.Equal(t, "secrets before the sweeps", d.secrets(),
		[]string{"helpdesk-token", "helpdesk-token", "model-key", "signing"})
	rig.Equal(t, "cleanup rows before the sweeps", len(cleanupRows()), 3)

	for _, row := range cleanupRows() { // The functions' clocks cannot be moved.
		due := table.Put(row.Key, rig.Object{"due": time.Now().Add(-time.Hour)})
		rig.Equal(t, "making a row due", store.Write(t.Context(), due), nil)
	}
	d.lambda.sweep("Admin")
	d.lambda.sweep("Sealer")
	rig.Equal(t, "secrets after the sweeps", d.secrets(), []string{"helpdesk-token", "model-key", "signing"})
	rig.Equal(t, "cleanup rows after the sweeps", len(cleanupRows()), 0)

	d.Model.Plays(rig.Use("helpdesk__get_ticket", ticket))
	reply := d.Chat(rig.Ask("Hello.", d.desk.entry(fromVault))).OK()
	rig.Equal(t, "outcomes with the rotated secret", reply.Outcomes(), []string{"get_ticket ok"})
	d.feeds(d.logs()["Admin"], "AdminStalledAlarm")
}

// secrets returns a word for each of the stack's secrets that is not deleted: its name in the vault, or "signing".
func (d deployment) secrets() (names []string) {
	d.T.Helper()
	pages := secretsmanager.NewListSecretsPaginator(secretsmanager.NewFromConfig(d.emulator.Config), nil)
	for pages.HasMorePages() {
		for _, secret := range rig.Must(pages.NextPage(d.T.Context()))(d.T).SecretList {
			parts := strings.Split(*secret.Name, "/")
			switch {
			case secret.DeletedDate != nil:
			case parts[0] == d.emulator.Stack:
				names = append(names, parts[2])
			case parts[0] == d.emulator.Stack+"-signing":
				names = append(names, "signing")
			}
		}
	}
	slices.Sort(names)
	return names
}
