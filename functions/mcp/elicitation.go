package mcp

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/shared/auth"
	"toolgate/shared/conversation"
	"toolgate/shared/ids"
	"toolgate/shared/rawjson"
	"toolgate/shared/table"
)

// An elicitation is a form that a client shows to its user. The answer comes in a later request, to any instance.
// This file names elicitations and takes their answers. It does not know what they are about.

const (
	elicitationLife = time.Hour
	maxContentBytes = 16 << 10
)

// What a user can do with a form.
const (
	accepted  = "accept"
	declined  = "decline"
	cancelled = "cancel"
)

// A formAnswer is what a user did with a form.
type formAnswer struct {
	Action  string        `json:"action"`
	Content rawjson.Value `json:"content,omitzero"`
}

// readFormAnswer reads an ElicitResult. Whatever is neither an accept nor a decline is a cancel, an error included.
func readFormAnswer(result rawjson.Value) formAnswer {
	members, _ := rawjson.MembersInPlace(result)
	answer := formAnswer{Action: members.Text("action")}
	if answer.Action != accepted && answer.Action != declined {
		return formAnswer{Action: cancelled}
	}
	if content := members.Get("content"); content.Kind() == '{' && len(content) <= maxContentBytes {
		answer.Content = content
	}
	return answer
}

// An elicitationID is a request's JSON-RPC id or, from revision 2026-07-28, a requestState.
//
// It is the id of what the form is about, a random part, an expiry, and a keyed hash of those, of the principal
// and of a scope: whatever else the request with the answer must have in common with the one that was asked.
// So asking stores nothing.
type elicitationID string

func newElicitationID(caller *auth.Caller, scope, about string, now time.Time) elicitationID {
	return signElicitation(caller, scope, fmt.Sprintf("%s.%s.%d", about, ids.Random(), now.Add(elicitationLife).Unix()))
}

func signElicitation(caller *auth.Caller, scope, claim string) elicitationID {
	return elicitationID(claim + "." + caller.Org.Fingerprint("elicitation", caller.Principal.ID, scope, claim))
}

// open returns what the form is about, if the id was issued to this principal in this scope, and has not expired.
func (id elicitationID) open(caller *auth.Caller, scope string, now time.Time) (about string, valid bool) {
	parts := strings.SplitN(string(id), ".", 4)
	if len(parts) != 4 {
		return "", false
	}
	expected := signElicitation(caller, scope, strings.Join(parts[:3], "."))
	expiry, _ := strconv.ParseInt(parts[2], 10, 64)
	if subtle.ConstantTimeCompare([]byte(id), []byte(expected)) != 1 || now.Unix() >= expiry {
		return "", false
	}
	return parts[0], true
}

// answerKey addresses the row that has the first answer to an elicitation.
func (id elicitationID) answerKey(caller *auth.Caller) table.Key {
	return caller.Credential.Owner("").Key("elicitation", string(id), "answer")
}

// takeAnswer uses an id up, and returns what its form was about. That is "" if the id is not valid, or was used before.
func (v *visit) takeAnswer(id elicitationID, scope string, answer formAnswer) (about string, err error) {
	now := v.Store.Now()
	about, valid := id.open(v.caller, scope, now)
	if !valid {
		return "", nil
	}
	put := table.Put(id.answerKey(v.caller), answer).IfAbsent().Until(now.Add(elicitationLife))
	err = v.Store.WriteWithRetry(v.ctx, put)
	if errors.Is(err, table.ErrConflict) {
		return "", nil
	}
	return about, err
}

// callScope is the scope of a requestState: the call, however the client spells its arguments when it repeats it.
func (v *visit) callScope(call *sdk.CallToolParamsRaw) string {
	arguments := rawjson.Canonical(rawjson.Value(call.Arguments))
	return fmt.Sprintf("call %q %q %q %s", v.conversation.Name, v.server, call.Name, arguments)
}

// sessionScope is the scope of a request to an older client.
func (v *visit) sessionScope() string { return "session " + string(v.session) }

// declaredElicitations returns what the client of a handshake can show to its user.
func (m message) declaredElicitations() conversation.Elicits {
	value := m.Get("params")
	for _, name := range []string{"capabilities", "elicitation"} {
		members, _ := rawjson.MembersInPlace(value)
		value = members.Get(name)
	}
	modes, declared := rawjson.MembersInPlace(value)
	links := modes.Get("url").Kind() == '{'
	// Before there were modes, a client declared an empty object, which still means forms.
	return conversation.Elicits{Links: links, Forms: declared && (modes.Get("form").Kind() == '{' || !links)}
}

// takesForms is declaredElicitations for a request that has the client's capabilities.
func takesForms(declared *sdk.ClientCapabilities) bool {
	if declared == nil || declared.Elicitation == nil {
		return false
	}
	return declared.Elicitation.Form != nil || declared.Elicitation.URL == nil
}
