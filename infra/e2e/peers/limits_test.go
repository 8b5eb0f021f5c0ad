package peers_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"toolgate/functions/chat"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func textResult(text string) string {
	return string(rig.Object{"content": []rig.Object{{"type": "text", "text": text}}}.JSON())
}

func TestDefaults(t *testing.T) {
	t.Parallel()
	rig.Equal(t, "timing", chat.DefaultTiming(), chat.Timing{Request: 290 * time.Second, Listing: 15 * time.Second, KeepAlive: 10 * time.Second, Reviewer: 20 * time.Second})
	r := rig.New(t)
	var settings api.Settings
	if err := json.Unmarshal([]byte(r.Do(http.MethodGet, "/api/v1/settings", r.Admin.Key, nil).OK().Body), &settings); err != nil {
		t.Fatal(err)
	}
	rig.Equal(t, "settings", settings, api.Settings{
		AllowUnregisteredServers: true, MaxResultChars: 100_000, CallTimeoutSeconds: 60, MaxRounds: 50,
		MaxConcurrentRequests: 100, ApprovalTTLHours: 24, ActionRetentionDays: 30,
		ConversationDays: 30, MaxHistoryChars: 400_000, MaxRequestTokens: 2_000_000,
	})
}

func TestRequestLimits(t *testing.T) {
	t.Parallel()
	type limit struct {
		at            int
		value         func(n int) string
		status        int
		code, message string
	}
	request := func(value string) rig.Object { return rig.Ask("Hello.").With(rig.Object{"x": json.RawMessage(value)}) }
	each(t, map[string]limit{
		"body":              {4 << 20, func(n int) string { return `"` + strings.Repeat("x", n-len(request(`""`).JSON())) + `"` }, 413, "request_too_large", "4 MB"},
		"nesting":           {128, func(n int) string { return nested(n - 1) }, 400, "invalid_json", "128"},
		"digits":            {400, func(n int) string { return strings.Repeat("7", n) }, 400, "invalid_json", "400"},
		"exponent":          {400, func(n int) string { return fmt.Sprint("1e", n) }, 400, "invalid_json", "400"},
		"negative exponent": {400, func(n int) string { return fmt.Sprint("1E-", n) }, 400, "invalid_json", "400"},
	}, func(t *testing.T, c limit) {
		r := rig.New(t)
		r.Chat(request(c.value(c.at))).OK()
		rig.Contains(t, "prompt", r.Model.Last().Body, `"x":`+c.value(c.at))
		rig.Contains(t, "message", r.Chat(request(c.value(c.at+1))).Fails(c.status, c.code).Message, "limit of "+c.message)
		rig.Equal(t, "prompts", len(r.Model.Prompts()), 1)
	})
}

func TestTenServers(t *testing.T) {
	t.Parallel()
	r, desk := setUp(t)
	r.Model.Plays()
	var entries []rig.Object
	for i := range 11 {
		entries = append(entries, desk.Entry(rig.Object{"name": fmt.Sprint("s", i), "url": fmt.Sprint(desk.URL, i)}))
	}
	rig.Contains(t, "message", r.Chat(rig.Ask("Hello.", entries...)).Fails(400, "invalid_request").Message, "limit of 10")
	rig.Equal(t, "requests", desk.Methods(), nil)
	r.Chat(rig.Ask("Hello.", entries[:10]...)).OK()
	rig.Equal(t, "tools", len(r.Model.Last().Tools), 30)
}

func TestResponseLimit(t *testing.T) {
	t.Parallel()
	each(t, map[string][2]string{"JSON": {plainJSON, "%s"}, "one SSE line": {eventStream, "data: %s"}}, func(t *testing.T, form [2]string) {
		r, desk := setUp(t)
		for size, want := range map[int]string{2 << 20: "ok", 2<<20 + 1: "unknown"} {
			desk.On("tools/call", func(w http.ResponseWriter, req rig.Request) {
				body := fmt.Sprintf(form[1], fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, req.ID, textResult("@")))
				w.Header().Set("Content-Type", form[0])
				_, _ = fmt.Fprint(w, strings.Replace(body, "@", strings.Repeat("x", size-len(body)+1), 1))
				if form[0] == eventStream { // The limit is on what comes up to the end of the response.
					_, _ = fmt.Fprint(w, "\n\n")
				}
			})
			rig.Equal(t, fmt.Sprint("outcome of ", size, " bytes"), r.Chat(ask(desk)).OK().Outcomes(), []string{"get_ticket " + want})
		}
	})
}

func TestResultIsCutByCharacters(t *testing.T) {
	t.Parallel()
	each(t, map[string]int{"by default": 100_000, "as set": 5}, func(t *testing.T, limit int) {
		r, desk := setUp(t)
		if limit != 100_000 {
			r.Set(api.SettingsPatch{MaxResultChars: &limit})
		}
		full := strings.Repeat("aé漢😀z", limit/5)
		mark := fmt.Sprintf("\n[Truncated: only the first %d of this result's %d characters are shown.]", limit, limit+1)
		for text, want := range map[string]string{full: full, full + "漢": full + mark} {
			answers(desk, "tools/call", textResult(text))
			reply := r.Chat(ask(desk).With(rig.Object{"mcp_include_results": true})).OK()
			rig.Equal(t, "result shown", lastResult(r), want)
			rig.Equal(t, "result reported", reply.ServerCalls[0].Result, &want)
		}
	})
}
