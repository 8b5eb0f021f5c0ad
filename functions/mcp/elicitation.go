package mcp

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"toolgate/shared/auth"
	"toolgate/shared/conversation"
	"toolgate/shared/ids"
	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
	"toolgate/shared/table"
)

// An elicitation is a form that a client shows to its user. The answer comes in a later request, to any instance.
// This file names elicitations and takes their answers. It does not know what they are about.

const (
	elicitationLife  = time.Hour
	maxDeclinedBytes = 16 << 10
)

// readFormAnswer reads an ElicitResult. Whatever is neither an accept nor a decline is a cancel, an error included.
func readFormAnswer(result rawjson.Value) mcpclient.InputResponse {
	answer, err := mcpclient.ReadInputResponse(result)
	if err != nil {
		return mcpclient.InputResponse{Action: mcpclient.Cancel}
	}
	// A decline can come with a note too. No server gets that.
	members, _ := rawjson.MembersInPlace(result)
	if content := members.Get("content"); content.Kind() == '{' && len(content) <= maxDeclinedBytes {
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

func newElicitationID(caller *auth.Caller, scope, about string, expiry time.Time) elicitationID {
	return signElicitation(caller, scope, fmt.Sprintf("%s.%s.%d", about, ids.Random(), expiry.Unix()))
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
// That is sealed with the id, which only the client and the request that asked know.
func (id elicitationID) answerKey(caller *auth.Caller) table.Key {
	return caller.Credential.Owner("").Key("elicitation", string(id), "answer")
}

// takeAnswer uses an id up, and returns what its form was about. That is "" if the id is not valid, or was used before.
func (v *visit) takeAnswer(id elicitationID, scope string, answer mcpclient.InputResponse) (string, error) {
	now := v.Store.Now()
	about, valid := id.open(v.caller, scope, now)
	if !valid {
		return "", nil
	}
	sealed, err := table.Seal(string(id), answer)
	if err != nil {
		return "", err
	}
	put := table.Put(id.answerKey(v.caller), sealed).IfAbsent().Until(now.Add(elicitationLife))
	err = v.Store.WriteWithRetry(v.ctx, put)
	if errors.Is(err, table.ErrConflict) {
		return "", nil
	}
	return about, err
}

// sessionScope is the scope of a request to an older client.
func (v *visit) sessionScope() string { return "session " + string(v.session) }

// declaredElicitations returns what the client of a handshake can show to its user.
func (m message) declaredElicitations() conversation.Elicits {
	params, _ := rawjson.MembersInPlace(m.Get("params"))
	return elicitationsIn(params.Get("capabilities"))
}

// elicitationsIn reads a client's capabilities.
func elicitationsIn(capabilities rawjson.Value) conversation.Elicits {
	members, _ := rawjson.MembersInPlace(capabilities)
	modes, declared := rawjson.MembersInPlace(members.Get("elicitation"))
	links := modes.Get("url").Kind() == '{'
	// Before there were modes, a client declared an empty object, which still means forms.
	return conversation.Elicits{Links: links, Forms: declared && (modes.Get("form").Kind() == '{' || !links)}
}
