package openai

import (
	"fmt"
	"strings"
	"testing"

	"toolgate/functions/chat/conv"
	"toolgate/infra/check"
	"toolgate/shared/rawjson"
)

func TestAWholeAnswerIsReadHoweverItIsFramed(t *testing.T) {
	t.Parallel()
	const sse, json = "text/event-stream", "application/json"
	fill := strings.NewReplacer(
		"<1>", deltaOf(`"content":"Hi"`), "<2>", fragmentOf("0", "a", "get", `{"n":1}`), "<3>", finishOf("tool_calls"),
		"<all>", `{"choices":[{"message":{"content":"Hi",
			"tool_calls":[{"function":{"name":"get","arguments":{"n":1}}}]},"finish_reason":"tool_calls"}]}`,
	)
	const keepAlives = "data:\n\ndata: ping\n\ndata: : on\n\nevent: ping\ndata: 12:00\n\ndata: null\n\n"
	const plain = "data: <1>\n\ndata: <2>\n\ndata: <3>\n\n"
	for name, reply := range map[string]served{
		"no last blank line": {contentType: sse, body: "data: <1>\n\ndata: <2>\n\ndata: <3>\n"},
		"no last line break": {contentType: sse, body: "data: <1>\n\ndata: <2>\n\ndata: <3>"},
		"no blank lines":     {contentType: sse, body: "data: <1>\ndata: <2>\ndata: <3>\ndata: [DONE]"},
		"no line breaks":     {contentType: sse, body: "data: <1>data: <2><3>data: [DONE]"},
		"CRLF":               {contentType: sse, body: strings.ReplaceAll(plain, "\n", "\r\n")},
		"CR":                 {contentType: sse, body: strings.ReplaceAll(plain, "\n", "\r")},
		"a byte order mark":  {contentType: sse, body: "\uFEFF" + plain},
		"no space":           {contentType: sse, body: strings.ReplaceAll(plain, "data: ", "data:")},
		"more space": {
			contentType: sse, body: strings.ReplaceAll(plain, "data: ", " data:  ") + "data: [DONE] \n\n",
		},
		"data on several lines":   {contentType: sse, body: "data: {\r\ndata: \"choices\":[]}\r\n\r\n" + plain},
		"comments and fields":     {contentType: sse, body: ": working\n\nretry: 5\nid: 1\nevent: message\n" + plain},
		"keep-alives":             {contentType: sse, body: keepAlives + plain},
		"junk after the finish":   {contentType: sse, body: plain + "data: <html>\n\n0\r\n"},
		"junk after the end":      {contentType: sse, body: plain + "data: [DONE]\n\ndata: <1>\n\n"},
		"cut after the finish":    {contentType: sse, body: plain + `data: {"usa`, cut: true},
		"a stream called JSON":    {contentType: json, body: plain},
		"a stream called nothing": {body: "\n" + plain},
		"JSON lines":              {contentType: "application/nd-json", body: "<1>\n<2>\n<3>\n"},
		"JSON lines called JSON":  {contentType: json, body: "<1>\n<2>\n<3>\n[DONE]"},
		"a list of chunks":        {contentType: json, body: "[<1>,\n<2>,\n<3>]"},
		"JSON":                    {contentType: json, body: "\uFEFF\n \n<all>"},
		"JSON called a stream":    {contentType: sse, body: "<all>"},
		"JSON and a stream's end": {contentType: sse, body: "<all>data: [DONE]\n\n"},
		"JSON after comments":     {contentType: json, body: ": working\n\n<all>"},
		"JSON, and then cut":      {contentType: json, body: "<all>", cut: true},
	} {
		reply.body = fill.Replace(reply.body)
		got := reply.hear()
		check.Equal(t, name, append(got.calls(), got.text, string(got.Finish)),
			[]string{`get {"n":1}`, "Hi", "tool_calls"})
	}
}

func TestAnAnswerThatMayLackSomethingIsAnError(t *testing.T) {
	t.Parallel()
	hi, stop := deltaOf(`"content":"Hi"`), finishOf("stop")
	for name, reply := range map[string]served{
		"no finish":                    eventsOf(hi),
		"nothing but the end":          eventsOf(deltaOf(`"role":"assistant"`), "[DONE]"),
		"a broken event":               eventsOf(hi, `{"choices":[{"del`, stop, "[DONE]"),
		"more after a broken event":    eventsOf(hi, stop, `{"choices":[{"del`, hi, stop, "[DONE]"),
		"more after the finish":        eventsOf(hi, stop, hi),
		"JSON lines with no finish":    {body: hi + "\n" + hi},
		"half a reply":                 {body: `{"choices":[{"message":{"content":"Hi`, cut: true},
		"a provider without resources": eventsOf(hi, finishOf("insufficient_system_resource"), "[DONE]"),
	} {
		check.Equal(t, name, reply.hear().calls(), []string{"model_interrupted"})
	}
}

func TestStopReasonsAreTranslatedOrKeepTheirNames(t *testing.T) {
	t.Parallel()
	const malformed = "MALFORMED_FUNCTION_CALL"
	for choice, want := range map[string]conv.Finish{
		`"eos"`: conv.Stop, `"eos_token"`: conv.Stop, `"STOP"`: conv.Stop, `"end_turn"`: conv.Stop, `""`: conv.Stop,
		`"tool_use"`: conv.Calls, `"model_length"`: conv.Length, `"MAX_TOKENS"`: conv.Length,
		`"SAFETY"`: conv.Filtered, `"RECITATION"`: conv.Filtered, `"content_filter: OTHER"`: conv.Filtered,
		`"abort"`: "abort", `"function_call_filter: ` + malformed + `"`: "function_call_filter: " + malformed,

		`"stop","native_finish_reason":"` + malformed + `"`: malformed,
		`"tool_calls","native_finish_reason":"max_tokens"`:  conv.Length,
		`"stop","native_finish_reason":"something_new"`:     conv.Stop,
	} {
		got := served{body: `{"choices":[{"message":{"content":"Hi"},"finish_reason":` + choice + `}]}`}.hear()
		check.Equal(t, choice, got.Finish, want)
	}
	hi := deltaOf(`"content":"Hi"`)
	check.Equal(t, "a closing stop", eventsOf(hi, finishOf("length"), finishOf("stop")).hear().Finish, conv.Length)
	check.Equal(t, "a late filter", eventsOf(hi, finishOf("stop"), finishOf("SAFETY")).hear().Finish, conv.Filtered)
	met := eventsOf(hi, `{"choices":[{"finish_reason":"stop","stop_reason":"END"}]}`).hear()
	check.Equal(t, "the stop sequence", met.StopSequence, "END")
}

func TestAnErrorIsReadFromWhereverItWasPut(t *testing.T) {
	t.Parallel()
	const rejected, failed, tooLong = "model_rejected_request", "model_provider_error", "context_length_exceeded"
	extra := func(path string) string {
		return `{"loc":["body",` + path + `],"msg":"Not permitted","input":"private"}`
	}
	refused := func(status int, body string) served { return served{status: status, body: body} }
	var everyMessage string
	for i := range 200 {
		everyMessage += extra(fmt.Sprintf(`"messages",%d,"name"`, i)) + ","
	}
	for name, c := range map[string]struct {
		reply        served
		code, ending string
	}{
		"a list in the message": {
			refused(422, `{"object":"error","message":{"detail":[`+extra(`"seed"`)+`,`+extra(`"user"`)+
				`]},"code":null}`),
			rejected, "request: body.seed: Not permitted; body.user: Not permitted",
		},
		"a list twice": {
			refused(422, `{"detail":[`+extra(`"seed"`)+`],"message":[`+extra(`"seed"`)+`],"code":3001}`),
			rejected, "request: body.seed: Not permitted",
		},
		"a long list": {
			refused(422, `{"detail":[`+everyMessage+extra(`"seed"`)+`]}`),
			rejected, "request: body.messages.0.name: Not permitted; body.seed: Not permitted",
		},
		"a detail":    {refused(404, `{"detail":"No such path"}`), failed, "No such path"},
		"plain text":  {refused(400, "Unknown field seed\n"), rejected, "request: Unknown field seed"},
		"a web page":  {refused(502, "<html>Oh</html>"), failed, "no reason given"},
		"as an event": {refused(400, `data: {"error":{"message":"No."}}`+"\n\n"), rejected, "request: No."},
		"of a template": {
			refused(500, `{"error":{"code":500,"message":"Roles must alternate"}}`), failed, "Roles must alternate",
		},
		"wrapped JSON": {
			refused(400, `{"error":{"message":"Upstream failed",
				"metadata":{"raw":"{\"error\":{\"message\":\"One image\"}}"}}}`),
			rejected, "Upstream failed; One image",
		},
		"wrapped text": {
			refused(429, `{"error":{"message":"Upstream failed","code":429,"metadata":{"raw":"Pool is busy"}}}`),
			"rate_limit_exceeded", "Upstream failed; Pool is busy",
		},
		"violations": {
			refused(400, `[{"error":{"message":"Invalid","details":[{
				"fieldViolations":[{"field":"tools[0]","description":"No"}]}]}}]`),
			rejected, "Invalid; tools[0]: No",
		},
		"a bad key as 400": {
			refused(400, `[{"error":{"message":"Bad key","details":[{"reason":"API_KEY_INVALID"}]}}]`),
			"model_provider_unauthorized", "vault_secret.",
		},
		"too long as 500": {
			refused(500, `{"error":{"code":500,"message":"the request exceeds the available context size"}}`), tooLong,
			"context size",
		},
		"in a choice": {
			served{body: `{"choices":[{"message":{"content":"So"},"error":{"code":429,"message":"Slow"},
				"finish_reason":"error"}]}`},
			"rate_limit_exceeded", "requests: Slow",
		},
		"only a reason": {
			eventsOf(`{"choices":[{"finish_reason":"error","native_finish_reason":"MALFORMED_FUNCTION_CALL"}]}`),
			"model_interrupted", "(MALFORMED_FUNCTION_CALL).",
		},
		"flat, in a stream": {eventsOf(`{"object":"error","message":"No.","code":400}`, "[DONE]"), rejected, "No."},
		"flat, with 200":    {served{body: `{"code":1113,"msg":"No balance"}`}, failed, "No balance"},
		"in base_resp": {
			served{body: `{"choices":null,"base_resp":{"status_code":1008,"status_msg":"No balance"}}`}, failed,
			"No balance",
		},
		"in x_groq": {eventsOf(`{"choices":[],"x_groq":{"error":"over_capacity"}}`, "[DONE]"), failed, "over_capacity"},
		"with a status_code": {
			eventsOf(`{"error":{"message":"No.","code":"tool_use_failed","status_code":400}}`), "tool_use_failed",
			"No.",
		},
		"in a field error": {
			served{contentType: "text/event-stream",
				body: `error: {"code":400,"message":"exceeds the available context size"}` + "\n\ndata: [DONE]\n\n"},
			tooLong, "context size",
		},
		"in an event error": {
			served{contentType: "text/event-stream", body: "event:error\ndata:Out of memory\n\n"}, failed,
			"Out of memory",
		},
	} {
		got := c.reply.hear().err
		if got == nil || got.Code != c.code || !strings.HasSuffix(got.Message, c.ending) {
			t.Errorf("%s: got %+v, want %s that ends in %q", name, got, c.code, c.ending)
		}
	}
	limited := refused(429, `[{"error":{"message":"Quota","details":[{"retryDelay":"37s"}]}}]`).hear()
	check.Equal(t, "the wait in a body", limited.err.RetryAfter, 37)
	check.Equal(t, "an empty error", served{body: `{"error":"","choices":[{"message":{"content":"Hi"}}]}`}.hear().text,
		"Hi")
}

func TestUsageIsReadFromWhereverItWasPut(t *testing.T) {
	t.Parallel()
	const both = `"prompt_tokens":10,"completion_tokens":5`
	// Each is the input, output, total, cached and reasoning tokens.
	for name, c := range map[string]struct {
		chunks []string
		want   string
	}{
		"in x_groq":        {[]string{`{"x_groq":{"usage":{` + both + `,"queue_time":0.2}}}`}, "10 5 15 0 0"},
		"in a choice":      {[]string{`{"choices":[{"usage":{` + both + `,"cached_tokens":4}}]}`}, "10 5 15 4 0"},
		"after the finish": {[]string{`{"choices":[],"usage":{` + both + `}}`}, "10 5 15 0 0"},
		"cache hits":       {[]string{`{"usage":{` + both + `,"prompt_cache_hit_tokens":4}}`}, "10 5 15 4 0"},
		"timings": {
			[]string{`{"timings":{"cache_n":4,"prompt_n":6,"predicted_n":5,"prompt_ms":1.5}}`}, "10 5 15 4 0",
		},
		"thinking in the total": {[]string{`{"usage":{` + both + `,"total_tokens":45}}`}, "10 35 45 0 30"},
		"thinking in output": {
			[]string{`{"usage":{` + both + `,"total_tokens":15,"completion_tokens_details":{"reasoning_tokens":3}}}`},
			"10 5 15 0 3",
		},
		"other names": {[]string{`{"usage":{"input_tokens":10.0,"output_tokens":"5"}}`}, "10 5 15 0 0"},
		"in two parts": {
			[]string{`{"usage":{"prompt_tokens":10}}`, `{"usage":{"completion_tokens":5}}`}, "10 5 15 0 0",
		},
		"zeros last": {
			[]string{`{"usage":{` + both + `}}`, `{"usage":{"prompt_tokens":0,"total_tokens":0}}`}, "10 5 15 0 0",
		},
		"no counts": {
			[]string{`{"usage":{"prompt_tokens":-1,"completion_tokens":1e30,"total_tokens":"NaN"}}`}, "0 0 0 0 0",
		},
	} {
		u := eventsOf(append([]string{deltaOf(`"content":"Hi"`), finishOf("stop")}, c.chunks...)...).hear().Usage
		got := fmt.Sprint(u.Input, u.Output, u.Total, u.InputDetails[conv.CachedTokens],
			u.OutputDetails[conv.ReasoningTokens])
		check.Equal(t, name, got, c.want)
	}
}

func TestThinkingIsReadFromWhereverItWasPut(t *testing.T) {
	t.Parallel()
	for _, members := range []string{
		`"content":"Hi","reasoning":"Hm"`,
		`"content":"Hi","reasoning_content":"","reasoning":"Hm"`,
		`"content":"Hi","reasoning_text":"Hm"`,
		`"content":"Hi","thinking":"Hm"`,
		`"content":"Hi","reasoning_details":[{"type":"reasoning.summary","summary":"Hm"},{"data":"x"}]`,
		`"content":"Hi","reasoning":"Hm","reasoning_details":[{"type":"reasoning.text","text":"Hm"}]`,
		`"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hm"}]},{"type":"text","text":"Hi"}]`,
		`"content":[{"type":"reasoning","summary":[{"type":"summary_text","text":"Hm"}]},{"type":"text","text":"Hi"}]`,
	} {
		for _, reply := range []served{eventsOf(deltaOf(members), finishOf("stop")),
			{body: `{"choices":[{"message":{` + members + `}}]}`}} {
			got := reply.hear()
			check.Equal(t, members, []string{got.thinking, got.text}, []string{"Hm", "Hi"})
		}
	}
}

func TestAMessageThatRepeatsItsDeltasIsHeardOnce(t *testing.T) {
	t.Parallel()
	got := eventsOf(deltaOf(`"content":"Hi"`),
		`{"choices":[{"message":{"content":"Hi there"},"finish_reason":"stop"}]}`).hear()
	check.Equal(t, "text", got.text, "Hi there")
}

func TestStreamedReasoningDetailsAreJoined(t *testing.T) {
	t.Parallel()
	// The fragments come a chunk each, and are given here with "|" between them.
	for name, c := range map[string]struct{ fragments, want string }{
		"by index": {
			`{"type":"t","index":0,"format":"f","text":"a","signature":""}|{"type":"t","index":1,"text":"c"}|` +
				`{"type":"t","index":0,"format":"f","text":"b"}|{"type":"t","index":0,"signature":"S"}`,
			`[{"type":"t","index":0,"format":"f","text":"ab","signature":"S"},{"type":"t","index":1,"text":"c"}]`,
		},
		"by type and id": {
			`{"type":"t","index":0,"text":"a"}|{"type":"e","index":0,"id":"1","data":"X"}|` +
				`{"type":"e","index":0,"id":"2","data":"Y"}`,
			`[{"type":"t","index":0,"text":"a"},{"type":"e","index":0,"id":"1","data":"X"},` +
				`{"type":"e","index":0,"id":"2","data":"Y"}]`,
		},
		"up to a signature": {
			`{"index":0,"text":"a","signature":"S"}|{"index":0,"signature":"S"}|{"index":0,"text":"b"}|` +
				`{"index":0,"signature":"T"}|{"index":0,"signature":"U"}`,
			`[{"index":0,"text":"a","signature":"S"},{"index":0,"text":"b","signature":"TU"}]`,
		},
		"with no index": {
			`{"type":"t","text":"a"}|{"type":"t","text":"b"}|{"type":"e","data":"X="}|` +
				`{"type":"e","data":"Y="}|{"type":"t","text":"c"}`,
			`[{"type":"t","text":"ab"},{"type":"e","data":"X="},{"type":"e","data":"Y="},{"type":"t","text":"c"}]`,
		},
	} {
		var chunks []string
		for fragment := range strings.SplitSeq(c.fragments, "|") {
			chunks = append(chunks, deltaOf(`"reasoning_details":[`+fragment+`]`))
		}
		got := eventsOf(append(chunks, finishOf("stop"))...).hear()
		check.Equal(t, name+": to replay", string(got.Message.Native.Members.Get("reasoning_details")), c.want)
		check.Equal(t, name+": for the caller", string(got.Unsent.Members.Get("reasoning_details")), c.want)
	}
}

func TestAThoughtSignatureIsKeptWhole(t *testing.T) {
	t.Parallel()
	signed := func(signature string) string {
		return `"extra_content":{"google":{"thought_signature":"` + signature + `"}}`
	}
	for name, pieces := range map[string][]string{"once": {"QUJD"}, "repeated": {"QUJD", "QUJD"},
		"in pieces": {"QU", "JD", ""}} {
		chunks := []string{fragmentOf("0", "a", "get", "{}")}
		for _, piece := range pieces {
			chunks = append(chunks, deltaOf(signed(piece)+`,"tool_calls":[{`+signed(piece)+`}]`))
		}
		m := callingWith(chunks...).hear().Message
		for _, kept := range []rawjson.Object{m.Native.Members, m.Calls()[0].Native.Members} {
			check.Equal(t, name, string(kept.JSON()), "{"+signed("QUJD")+"}")
		}
	}
}
