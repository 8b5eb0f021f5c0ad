package vault_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager/types"

	"toolgate/infra/check"
	"toolgate/infra/e2e/outside"
	"toolgate/shared/api"
	"toolgate/shared/redact"
	"toolgate/shared/vault"
	"toolgate/shared/vault/awssecrets"
	"toolgate/shared/vault/filesecrets"
)

func TestABackendKeepsVersionsApart(t *testing.T) {
	t.Parallel()
	onBothBackends(t, func(t *testing.T, f *fixture) {
		one, two := strings.Repeat("1", 52), strings.Repeat("2", 52)
		get := func(location, version string) string {
			value, err := f.backend.Get(t.Context(), location, version)
			if errors.Is(err, vault.ErrNoValue) {
				return "none"
			}
			return outcome(value.Reveal(), err)
		}
		check.Must(t, f.backend.Put(t.Context(), "o/a", one, redact.NewSecret(`first "é"`)))
		check.Must(t, f.backend.Put(t.Context(), "o/a", two, redact.NewSecret("second")))
		check.Must(t, f.backend.Put(t.Context(), "o/b", one, redact.NewSecret("other")))
		check.Equal(t, "values", []string{get("o/a", one), get("o/a", two), get("o/b", one), get("o/b", two)}, []string{`first "é"`, "second", "other", "none"})

		check.Must(t, f.backend.Delete(t.Context(), "o/a"))
		check.Must(t, f.backend.Delete(t.Context(), "o/never"))
		check.Equal(t, "values after a deletion", []string{get("o/a", one), get("o/a", two), get("o/b", one)}, []string{"none", "none", "other"})
	})
}

func TestTheFileIsPrivateAndForgetsWhatIsDeleted(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := filepath.Join(dir, "vault.json")
	f := newFixture(t, filesecrets.New(path))
	f.put("first-value")
	check.Must(t, os.Chmod(path, 0o644))
	b := f.put("second-value")

	if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the file is not private: %v, %v", info, err)
	}
	check.Equal(t, "the value for another process", newFixture(t, filesecrets.New(path)).value(b), "second-value")

	_, err := f.Delete(t.Context(), actor, name, "")
	check.Must(t, err)
	text, err := os.ReadFile(path)
	check.Must(t, err)
	check.Equal(t, "the file holds a value", strings.Contains(string(text), "-value"), false)
	files, err := filepath.Glob(filepath.Join(dir, "*"))
	check.Must(t, err)
	check.Equal(t, "files", files, []string{path})
}

func TestAFileThatCannotBeReadIsNeitherQuotedNorOverwritten(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		`{"format":1,"secrets":{"a":"hunter2`: " is damaged: it is not a vault file",
		`null`:                                " is damaged: it is not a vault file",
		`{"format":2,"secrets":{}}`:           " has format 2, which needs a later Toolgate",
	} {
		path := filepath.Join(t.TempDir(), "vault.json")
		check.Must(t, os.WriteFile(path, []byte(text), 0o600))
		check.Equal(t, "error", fmt.Sprint(filesecrets.New(path).Put(t.Context(), "a", "1", redact.NewSecret("x"))), path+want)
		after, err := os.ReadFile(path)
		check.Must(t, err)
		check.Equal(t, "file", string(after), text)
	}
}

func sourced(arn, jsonKey string) api.SecretSpec {
	return api.SecretSpec{Source: &api.SecretSource{ARN: arn, JSONKey: jsonKey}, AllowedURLs: []string{desk}}
}

func TestSources(t *testing.T) {
	t.Parallel()
	emulator := outside.Moto(t)
	f, client := newFixture(t, awssecrets.New(emulator.Config, emulator.Stack)), secretsmanager.NewFromConfig(emulator.Config)
	createFor := func(stack, id, text, tag, owner string) string {
		tags := []types.Tag{{Key: &tag, Value: &owner}}
		if stack != "" {
			tags = append(tags, types.Tag{Key: new(vault.StackTag), Value: &stack})
		}
		out, err := client.CreateSecret(t.Context(), &secretsmanager.CreateSecretInput{
			Name: new(emulator.Stack + "-theirs/" + id), SecretString: &text, Tags: tags,
		})
		check.Must(t, err)
		return *out.ARN
	}
	create := func(id, text, tag, owner string) string { return createFor(emulator.Stack, id, text, tag, owner) }
	plain := create("plain", "Bearer plain-token\r\n", vault.OrgTag, org)
	object := create("object", `{"token":"json-token","password":"not for sending","port":5432}`, vault.OrgTag, org)

	for what, spec := range map[string]api.SecretSpec{
		"no tag":                     sourced(create("untagged", "x", "team", org), ""),
		"another organisation's tag": sourced(create("foreign", "x", vault.OrgTag, "org_b"), ""),
		"no stack's tag":             sourced(createFor("", "stackless", "x", vault.OrgTag, org), ""),
		"another stack's tag":        sourced(createFor("staging", "staged", "x", vault.OrgTag, org), ""),
		"two lines":                  sourced(create("lines", "x\ny", vault.OrgTag, org), ""),
		"no such secret":             sourced("nowhere", ""),
		"an object and no json_key":  sourced(object, ""),
		"an unknown json_key":        sourced(object, "Token"),
		"a json_key that is no text": sourced(object, "port"),
		"a json_key in plain text":   sourced(plain, "token"),
	} {
		check.Equal(t, what, f.try(spec), "invalid_request source")
	}
	check.Equal(t, "a source without AWS", onFile(t).try(sourced(plain, "")), "invalid_request source")

	check.Equal(t, "put", f.try(sourced(object, "token")), "stored")
	check.Equal(t, "a json_key's value", f.value(f.binding()), "json-token")
	_, err := client.UntagResource(t.Context(), &secretsmanager.UntagResourceInput{SecretId: &object, TagKeys: []string{vault.OrgTag}})
	check.Must(t, err)
	check.Equal(t, "without its tag", f.value(f.binding()), "vault_secret_not_allowed")

	check.Equal(t, "put", f.try(sourced(plain, "")), "stored")
	b := f.binding()
	check.Equal(t, "a plain value", f.value(b), "plain-token")
	_, err = client.PutSecretValue(t.Context(), &secretsmanager.PutSecretValueInput{SecretId: &plain, SecretString: new("rotated-token")})
	check.Must(t, err)
	_, err = f.Delete(t.Context(), actor, name, "")
	check.Must(t, err)
	check.Equal(t, "the source, rotated by its owner and left by a deletion", f.value(b), "rotated-token")
}

func TestADeniedSecretOfTheStackIsAFaultAndNotALoss(t *testing.T) {
	t.Parallel()
	for code, want := range map[string][]bool{
		"AccessDeniedException":   {false, true},
		"ValidationException":     {false, true},
		"DecryptionFailure":       {false, false},
		"InvalidRequestException": {true, true},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusBadRequest)
			_, _ = fmt.Fprintf(w, `{"__type":%q}`, code)
		}))
		t.Cleanup(server.Close)
		backend := awssecrets.New(aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: aws.AnonymousCredentials{}}, "s")
		_, own := backend.Get(t.Context(), "o/a", strings.Repeat("1", 52))
		_, theirs := backend.Source(t.Context(), "theirs", org)
		check.Equal(t, code+" means no value, for Get and for Source", []bool{errors.Is(own, vault.ErrNoValue), errors.Is(theirs, vault.ErrNoValue)}, want)
		got := newFixture(t, backend).value(vault.Binding{Location: "o/a", Version: strings.Repeat("1", 52)})
		check.Equal(t, code+" is the caller's fault", got == "vault_secret_not_allowed", want[0])
	}
}
