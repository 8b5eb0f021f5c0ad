package manage_test

import (
	"strings"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/evidence"
	"toolgate/shared/tunnel"
)

func init() {
	const reads = readOrWrite + " " + control
	aTunnel := func(v *visit) {
		name := v.NewTunnel("office").Name
		v.member = name
		if strings.Contains(v.request, "{name}") {
			v.subject, v.request = name, strings.Replace(v.request, "{name}", name, 1)
		}
		v.describes = func(record evidence.Record, _ *rig.Reply) { rig.Equal(v.T, "subject", record.Subject, name) }
	}
	declare("GET /tunnels", sample{permissions: reads}, aTunnel)
	declare("GET /tunnels/{name}", sample{permissions: reads}, aTunnel)
	declare("DELETE /tunnels/{name}", sample{control, tunnel.Revoked, "", ""}, aTunnel)
	declare("POST /tunnels", sample{control, tunnel.Created, `{"name":"new"}`, "tunnels"}, func(v *visit) {
		v.describes = func(record evidence.Record, _ *rig.Reply) { rig.Equal(v.T, "subject", record.Subject, "new") }
	})
}
