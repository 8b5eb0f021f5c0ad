package conv

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"toolgate/shared/api"
)

// These tell a model what it is not shown. Each must be true wherever it can appear.
const (
	// ResultWithheld stands in for a stored result that may no longer be given.
	ResultWithheld = "[What this call returned is no longer shown, because the organisation has since " +
		"ruled the call out (CONTAINED). That does not undo the call.]"
	// ResultDisconnected is ResultWithheld for a call that used a connection.
	ResultDisconnected = "[What this call returned is no longer shown, because the connection that it used has since " +
		"been revoked or replaced, or the organisation has ruled the call out (CONTAINED). That does not undo the call.]"
	// ResultShed stands in for an old result in a long conversation.
	ResultShed = "[What this call returned is no longer shown, in order to keep the conversation short. " +
		"That does not undo the call.]"
	// ResultMissing stands in for a result that cannot be restored.
	ResultMissing = "[What this call returned can no longer be shown. That does not undo the call.]"
	// CallsMissing follows a reply whose calls cannot be restored.
	CallsMissing = "\n\n[Note from the gateway: tools were called for this reply. " +
		"Those calls and their results can no longer be shown.]"
	// QuestionLapsed follows a reply that ended in a server's question, if its turn cannot be restored.
	QuestionLapsed = "\n\n[Note from the gateway: a tool was called for this reply, and its server stopped to ask the " +
		"user a question. That question has expired or been closed. " +
		"Unless a result follows, the call may be unfinished.]"
)

// CodeTooLong is the code of a provider's refusal of a prompt for its length.
const CodeTooLong = "context_length_exceeded"

// IsCallID reports whether an id is one that the gateway gives to a call of an MCP tool.
func IsCallID(id string) bool { return strings.HasPrefix(id, "act_") || strings.HasPrefix(id, "srv_") }

// MarkMissing says that a caller has sent a call back without its result. The status is "" if that is missing too.
// Unless the result is restored, the model is told just that, and not that the call failed.
func (c *ServerCall) MarkMissing(status api.CallStatus) {
	c.Missing = true
	c.Status = string(cmp.Or(status, api.CallOK))
	what := "result of this call is"
	if c.Arguments == "" {
		what = "arguments and result of this call are"
	}
	c.Result = "[The " + what + " no longer available."
	if status != "" {
		c.Result += " Its status was " + string(status) + "."
	}
	c.Result += "]"
}

// KnownStatus returns a status that a caller has sent back, or "" if it is not one.
func KnownStatus(text string) api.CallStatus {
	status := api.CallStatus(text)
	if slices.Contains([]api.CallStatus{api.CallOK, api.CallFailed, api.CallDenied, api.CallUnknown}, status) {
		return status
	}
	return ""
}

// Shed returns a copy of the result with ResultShed in place of its content.
func (r *Result) Shed() *Result {
	shed := *r
	shed.Blocks = []Block{Text(ResultShed)}
	return &shed
}

// WithoutResults returns a copy of calls with ResultShed in place of each result that came from a server.
func WithoutResults(calls []ServerCall) []ServerCall {
	calls = slices.Clone(calls)
	for i := range calls {
		if calls[i].Sent {
			calls[i].Result = ResultShed
		}
	}
	return calls
}

// imageChars is what an image counts as. It is about as many tokens as providers charge for a large one.
const imageChars = 6000

// Chars returns how much of a prompt the result takes up.
func (r *Result) Chars() int {
	chars := 0
	for _, block := range r.Blocks {
		chars += utf8.RuneCountInString(block.Text)
		if block.Media != nil {
			chars += imageChars
		}
	}
	return chars
}

// Size returns about how many bytes the result takes to store.
func (r *Result) Size() int {
	size := 0
	for _, block := range r.Blocks {
		size += len(block.Text)
		if block.Media != nil {
			size += len(block.Media.Data)
		}
	}
	return size
}
