package openairesponses

import "testing"

func TestACallThatIsToldInSeveralPlacesRunsOnceOrNotAtAll(t *testing.T) {
	const argumentsDone = `"type":"response.function_call_arguments.done"`
	for name, c := range map[string]struct{ events, want string }{
		"done again at another index": {`{DONE,"output_index":0,"item":{CALL,"call_id":"a","arguments":ONE}}
{DONE,"output_index":1,"item":{CALL,"call_id":"a","arguments":ONE}}
END`, `tool_calls get{"id":1}`},
		"again without its arguments": {`{DONE,"output_index":0,"item":{CALL,"call_id":"a","arguments":ONE}}
{DONE,"output_index":1,"item":{CALL,"call_id":"a","arguments":"{}"}}
END`, `tool_calls get{"id":1}`},
		"first without its arguments": {`{DONE,"output_index":0,"item":{CALL,"call_id":"a","arguments":""}}
{DONE,"output_index":1,"item":{CALL,"call_id":"a","arguments":ONE}}
END`, `tool_calls get{"id":1}`},
		"twice in the last event": {`{COMPLETED,"response":{"output":[{CALL,"call_id":"a","arguments":ONE},` +
			`{CALL,"call_id":"a","arguments":ONE}]}}`, `tool_calls get{"id":1}`},
		"two calls with one id": {`{COMPLETED,"response":{"output":[{CALL,"call_id":"a","arguments":ONE},` +
			`{CALL,"call_id":"a","arguments":TWO}]}}`, `tool_calls get{"id":1} get{"id":2}`},
		"the same call under two ids": {`{COMPLETED,"response":{"output":[{CALL,"call_id":"a","arguments":ONE},` +
			`{CALL,"call_id":"b","arguments":ONE}]}}`, `tool_calls get{"id":1} get{"id":1}`},
		"added twice": {`{ADDED,"output_index":0,"item":{CALL,"call_id":"a"}}
{ADDED,"output_index":0,"item":{CALL,"call_id":"a"}}
{DONE,"output_index":0,"item":{CALL,"call_id":"a","arguments":ONE}}
END`, `tool_calls get{"id":1}`},
		"done under another item's id": {`{ADDED,"output_index":0,"item":{CALL,"id":"x","call_id":"a"}}
{DONE,"output_index":1,"item":{CALL,"id":"y","call_id":"a","arguments":ONE}}
{COMPLETED,"response":{"output":[{CALL,"id":"z","call_id":"a","arguments":ONE}]}}`, `tool_calls get{"id":1}`},
		"a last event with only the later call": {`{DONE,"output_index":0,"item":{CALL,"call_id":"a","arguments":ONE}}
{DONE,"output_index":1,"item":{CALL,"call_id":"b","arguments":TWO}}
{COMPLETED,"response":{"output":[{CALL,"call_id":"b","arguments":TWO}]}}`, `tool_calls get{"id":1} get{"id":2}`},
		"arguments only when it is added": {`{ADDED,"item":{CALL,"arguments":ONE}}
{DONE,"item":{CALL,"arguments":""}}
END`, `tool_calls get{"id":1}`},
		"a placeholder when it is added": {`{ADDED,"item":{CALL,"arguments":"{}"}}
{PIECE,"delta":ONE}
{DONE,"item":{CALL,"arguments":ONE}}
END`, `tool_calls get{"id":1}`},
		"empty texts after the pieces": {`{ADDED,"item":{CALL}}
{PIECE,"delta":ONE}
{` + argumentsDone + `,"arguments":""}
{DONE,"item":{CALL,"arguments":""}}
END`, `tool_calls get{"id":1}`},
		"no arguments after the pieces": {`{ADDED,"item":{CALL}}
{PIECE,"delta":ONE}
{` + argumentsDone + `,"arguments":"{}"}
END`, doubtful},
		"no arguments after broken pieces": {`{ADDED,"item":{CALL}}
{PIECE,"delta":"{\"id\":"}
{DONE,"item":{CALL,"arguments":"{}"}}
END`, doubtful},
		"pieces after the call is done": {`{DONE,"item":{CALL,"id":"x","arguments":""}}
{PIECE,"item_id":"x","delta":ONE}
END`, doubtful},
	} {
		answer, _, err := read(c.events, false)
		if got := outline(answer, err); got != c.want {
			t.Errorf("%s: got %s (%v), want %s", name, got, err, c.want)
		}
	}
}
