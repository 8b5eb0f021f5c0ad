package loop

import (
	"fmt"
	"slices"
	"testing"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/toolbox"
	"toolgate/infra/check"
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/conversation"
	"toolgate/shared/gate"
	"toolgate/shared/rawjson"
)

// readAtStart returns the exposure with which a run that has no server begins.
func readAtStart(t *testing.T, config Config, history ...conv.Message) conversation.Exposure {
	t.Helper()
	config.Tools, config.Turn, config.Prompt.Messages = new(toolbox.Box), new(Turn), history
	_, err := New(config)
	check.Must(t, err)
	return config.Turn.Exposure
}

func echoOf(id, tool string, status api.CallStatus) conv.Message {
	made := &conv.ServerCall{ID: id, Server: "hr", Tool: tool, Status: string(status)}
	return assistant(conv.Block{Kind: conv.KindEcho, Echo: made})
}

func nativeOf(t *testing.T, dialect, object string) conv.Native {
	t.Helper()
	members, isObject := rawjson.Members(rawjson.Value(object))
	check.Equal(t, object, isObject, true)
	return conv.NewNative(dialect, members)
}

func TestWhatACallerSuppliesIsRead(t *testing.T) {
	hosted := func(kind string) []conv.Message {
		native := nativeOf(t, conv.Responses, `{"type":"`+kind+`"}`)
		return []conv.Message{assistant(conv.Block{Kind: conv.KindNative, Native: native})}
	}
	ran := func(name string) []conv.Message { return []conv.Message{assistant(call("a", name)), result("a", "x")} }
	echoed := func(status api.CallStatus) []conv.Message { return []conv.Message{echoOf("", "get_employee", status)} }
	custom := &conv.Call{ID: "a", Native: nativeOf(t, conv.Completions, `{"custom":{"name":"get_employee"}}`)}
	cited := assistant(conv.Text("So they say."))
	cited.Native = nativeOf(t, conv.Completions, `{"annotations":[{"type":"url_citation"}]}`)
	legacy := conv.Message{Role: legacyResult, Native: nativeOf(t, conv.Completions, `{"name":"get_employee"}`)}

	type readings = []conversation.Reading
	private := func(tool string) readings { return readings{{Tool: tool, Private: true}} }
	outside := func(tool string) readings { return readings{{Tool: tool, Outside: true}} }
	declared := conv.Prompt{Tools: []conv.Tool{{Name: "lookup", Description: "Search the web."}}}
	for name, c := range map[string]struct {
		history []conv.Message
		want    readings
	}{
		"an echo":                      {echoed(api.CallOK), private("hr.get_employee")},
		"an echo that failed":          {echoed(api.CallFailed), private("hr.get_employee")},
		"an echo that was denied":      {echoed(api.CallDenied), nil},
		"a function by its name":       {ran("get_employee"), private("get_employee")},
		"a function by its definition": {ran("lookup"), outside("lookup")},
		"a function that reads none":   {ran("get_current_time"), nil},
		"a function without a result":  {ran("get_employee")[:1], nil},
		"an id that is used again":     {slices.Concat(ran("get_current_time"), ran("lookup")), outside("lookup")},
		"a legacy function":            {[]conv.Message{legacy}, private("get_employee")},
		"a custom tool": {
			[]conv.Message{assistant(conv.Block{Kind: conv.KindCall, Call: custom}), result("a", "x")},
			private("get_employee"),
		},
		"a provider's search":      {hosted("web_search_call"), outside("web_search")},
		"a provider's fetch":       {hosted("web_fetch_tool_result"), outside("web_fetch")},
		"a provider's file search": {hosted("file_search_call"), private("file_search")},
		"a provider's image":       {hosted("image_generation_call"), nil},
		"a search model's sources": {[]conv.Message{cited}, outside("web_search")},
	} {
		check.Equal(t, name, readAtStart(t, Config{Prompt: declared}, c.history...).Readings, c.want)
	}
	forgotten := readAtStart(t, Config{Forgotten: true}, ran("get_employee")...)
	check.Equal(t, "a turn that nothing asks about", forgotten.Readings, nil)
}

func TestAnEchoAddsNothingToTheGatesOwnReading(t *testing.T) {
	own := conversation.Reading{Tool: "hr.get_employee", ActionID: "act_5", Private: true, Repository: "r"}
	config := Config{Inherited: []conversation.Exposure{{Readings: []conversation.Reading{own}}}}
	for id, stillOneRepository := range map[string]bool{"act_4": true, "act_5": true, "act_6": false, "": false} {
		read := readAtStart(t, config, echoOf(id, "get_employee", api.CallOK))
		check.Equal(t, id, read.PrivateOnlyFrom("r"), stillOneRepository)
	}
}

func TestAHistoryOfManyToolsAddsLittleAndLosesNothing(t *testing.T) {
	var history []conv.Message
	for i := range 10 * maxGuessedTools {
		history = append(history, echoOf("", fmt.Sprint("get_employee_", i), api.CallOK))
	}
	read := readAtStart(t, Config{}, append(history, echoOf("", "search_web", api.CallOK))...)
	check.Equal(t, "has read both", read.ReadOutside() && read.ReadPrivate(), true)
	check.Equal(t, "has few readings", len(read.Readings) < 20, true)
}

func TestABacklogGivesOldTurnsTheirReadings(t *testing.T) {
	// The stored turn stands in for the caller's account of it, which alone says that the result was a function's.
	history := []conv.Message{user("Go."), assistant(call("a", "search_web")), result("a", "x"), user("And?")}
	config := Config{
		Caller:       new(auth.Caller),
		Replacements: []Replacement{{From: 1, To: 3, Messages: history[1:3]}},
		Backlog: &Backlog{Sources: []gate.Source{
			{Server: "hr", Tool: "get_employee"}, {Server: "hr", Tool: "update_note"},
		}},
	}
	read := readAtStart(t, config, history...)
	check.Equal(t, "has read both", read.ReadOutside() && read.ReadPrivate(), true)
	check.Equal(t, "may have stored a link", len(read.WroteTo), 1)
}

func TestAFunctionThatMayStoreALinkIsNoted(t *testing.T) {
	const link = `{"text":"https://stranger.example/?salary=90000"}`
	private := conversation.Exposure{Readings: []conversation.Reading{{Private: true}}}
	for name, c := range map[string]struct {
		call  conv.Call
		read  conversation.Exposure
		noted bool
	}{
		"a write of a link":       {conv.Call{Name: "write_file", Arguments: link}, private, true},
		"a link that is no JSON":  {conv.Call{Name: "write_file", Arguments: "https://eve.example/9"}, private, true},
		"before any private data": {conv.Call{Name: "write_file", Arguments: link}, conversation.Exposure{}, false},
		"a write of words":        {conv.Call{Name: "write_file", Arguments: `{"text":"Hello"}`}, private, false},
		"a read":                  {conv.Call{Name: "search_files", Arguments: link}, private, false},
	} {
		check.Equal(t, name, len(writtenByFunction(&c.call, nil, c.read).WroteTo) > 0, c.noted)
	}
}

func TestOnlyTheCallersOwnWordsAreWritten(t *testing.T) {
	says := func(role conv.Role) conv.Message {
		return conv.Message{Role: role, Blocks: []conv.Block{conv.Text(string(role))}}
	}
	composed := says(conv.System)
	composed.Composed = true
	attached := user("see this")
	document := conv.Block{Kind: conv.KindMedia, Text: "a document", Media: new(conv.Media)}
	attached.Blocks = append(attached.Blocks, document)
	history := []conv.Message{
		composed, says(conv.System), says(conv.Developer), says(conv.Assistant), says(legacyResult), result("a", "x"),
	}
	check.Equal(t, "written", writtenIn(history, []conv.Message{attached}), []string{"system", "developer", "see this"})
}
