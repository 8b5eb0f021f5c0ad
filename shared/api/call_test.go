package api_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"toolgate/shared/api"
)

// serve returns a client of a stand-in for the gateway.
func serve(t *testing.T, handler http.HandlerFunc) api.Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return api.Client{URL: server.URL, Key: "key", HTTP: server.Client()}
}

func TestTarget(t *testing.T) {
	why := api.Why{Reason: "a&b c"}
	deleted := api.ItemQuery{Deleted: true, Page: api.Page{Limit: 5}}
	token := api.TokenRemoval{ID: "{token_id}", TokenID: "t"}
	for _, c := range []struct{ got, want string }{
		{api.GetSettings.Target(api.NoInput{}), "/settings"},
		{api.ListTools.Target(api.ToolQuery{}), "/tools"},
		{api.ListTools.Target(api.ToolQuery{Key: "a.b", ItemQuery: deleted}), "/tools?deleted=true&key=a.b&limit=5"},
		{api.RevokeKey.Target(api.Removal{ID: "key_1", Why: why}), "/keys/key_1?reason=a%26b+c"},
		{api.RevokeAgentToken.Target(token), "/agents/%7Btoken_id%7D/tokens/t"},
		{api.WebhookCallback.Target(api.Callback{Token: "a.b.c"}), "/callbacks/approvals/a.b.c"},
		{api.ExportEvidence.Target(api.ExportQuery{Cursor: "2-of-9"}), "/evidence/export?cursor=2-of-9"},
	} {
		if c.got != "/api/v1"+c.want {
			t.Errorf("got %s, want /api/v1%s", c.got, c.want)
		}
	}
}

func TestAPathParameterStaysInItsSegment(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v1/vault/secrets/{name}", func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{"name":%q}`, r.PathValue("name"))
	})
	client := serve(t, mux.ServeHTTP)
	for _, name := range []string{".", "..", "...", "../../keys", "a/revoke", "a?b=c", "a#b", "%2F", "a b", "é"} {
		secret, err := api.GetSecret.Call(t.Context(), client, api.ByName{Name: name})
		if err != nil || secret.Name != name {
			t.Errorf("%q arrived as %q: %v", name, secret.Name, err)
		}
	}
}

func TestCallSendsHeadersAndKeepsRawJSON(t *testing.T) {
	const parameters = `{"z":1.0,"a":12345678901234567890123}`
	client := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		got := []string{r.Method, r.RequestURI, r.Header.Get("Authorization"), r.Header.Get("Idempotency-Key")}
		want := []string{"POST", "/api/v1/actions", "Bearer key", "once"}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		if string(body) != `{"tool":"t","parameters":`+parameters+`}` {
			t.Errorf("the body is %s", body)
		}
		_, _ = w.Write(body)
	})
	body := api.ActionRequest{Tool: "t", Parameters: jsontext.Value(parameters)}
	action, err := api.ProposeAction.Call(t.Context(), client, api.Proposal{IdempotencyKey: "once", Body: body})
	if err != nil || string(action.Parameters) != parameters {
		t.Errorf("the reply has %s: %v", action.Parameters, err)
	}
}

func TestAnOptionalBodyIsLeftOut(t *testing.T) {
	client := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprintf(w, `{"size":%d}`, r.ContentLength)
	})
	seal, err := api.SealEvidence.Call(t.Context(), client, api.Submission[*api.Reason]{})
	if err != nil || seal.Size != 0 {
		t.Errorf("the body had %d bytes: %v", seal.Size, err)
	}
}

func TestListsKeepTheirFiltersFromPageToPage(t *testing.T) {
	pages := map[string]string{
		"limit=1000&status=open":          `{"data":[{"id":"a"}],"next_cursor":"c"}`,
		"cursor=c&limit=1000&status=open": `{"data":[{"id":"b"}],"next_cursor":null}`,
		"cursor=c&limit=1&status=open":    `{"data":[{"id":"only"}],"next_cursor":"d"}`,
	}
	client := serve(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, pages[r.URL.RawQuery]) })
	open := api.FindingQuery{Status: api.FindingOpen}

	all, err := api.ReadAll(t.Context(), client, api.ListFindings, open)
	if err != nil || len(all) != 2 || all[0].ID != "a" || all[1].ID != "b" {
		t.Errorf("ReadAll gave %v: %v", all, err)
	}
	page, err := api.ReadPage(t.Context(), client, api.ListFindings, open, api.Page{Limit: 1, Cursor: "c"})
	if err != nil || len(page.Data) != 1 || page.Data[0].ID != "only" {
		t.Errorf("ReadPage gave %v: %v", page, err)
	}
}

func TestCopyFollowsOnlyTheQueryOfALink(t *testing.T) {
	client := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == "" {
			w.Header().Set("Link", `</elsewhere?cursor=1-of-2>; rel="next"`)
		}
		_, _ = fmt.Fprintln(w, r.RequestURI)
	})
	var got strings.Builder
	err := api.ExportEvidence.Copy(t.Context(), client, api.ExportQuery{}, &got)
	if want := "/api/v1/evidence/export\n/api/v1/evidence/export?cursor=1-of-2\n"; err != nil || got.String() != want {
		t.Errorf("it asked for %q: %v", got.String(), err)
	}
}

func TestARefusalIsAnError(t *testing.T) {
	for reply, code := range map[string]string{`{"error":{"code":"stale"}}`: "stale", "<html>": "unexpected_reply"} {
		client := serve(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, reply, http.StatusConflict) })
		_, err := api.GetGraph.Call(t.Context(), client, api.NoInput{})
		refusal, ok := errors.AsType[*api.Error](err)
		if !ok || refusal.Code != code || refusal.Status != http.StatusConflict {
			t.Errorf("%s gave %#v", reply, err)
		}
	}
}

func TestFiltered(t *testing.T) {
	got, err := api.ListServers.Filtered(url.Values{"q": {"desk"}, "trust_state": {"unknown"}})
	want := api.ServerQuery{ItemQuery: api.ItemQuery{Search: "desk"}, TrustState: "unknown"}
	if err != nil || got != want {
		t.Errorf("got %+v: %v", got, err)
	}
	for _, name := range []string{"severity", "limit", ""} {
		if _, err := api.ListServers.Filtered(url.Values{name: {"1"}}); err == nil {
			t.Errorf("%q was taken for a filter", name)
		}
	}
}
