package mcp

import (
	"context"
	"maps"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/shared/connection"
	"toolgate/shared/ids"
	"toolgate/shared/mcpclient"
	"toolgate/shared/table"
	"toolgate/shared/upstream"
)

const (
	// linkQuestion is the name of the elicitation among a result's inputRequests.
	linkQuestion = "connect"
	// connectionMetaKey is where a result's _meta has the link.
	connectionMetaKey = "toolgate/connection"

	// consentWait is how long a call waits for somebody who has opened its link. Clients give up after a minute.
	consentWait = 40 * time.Second
)

// connectionNeeded ends a call that its server has not run, because the caller must connect first.
// It does not wrap the refusal, which visit.call would turn into a plain result.
type connectionNeeded struct {
	why  *upstream.Unconnected
	meta sdk.Meta // The gate's account, if the call was recorded and then turned away.
}

func (n *connectionNeeded) Error() string { return n.why.Error() }

// askToConnect gives the link in the best form that the client takes. It asks the user only once for each call.
func (v *visit) askToConnect(in invocation, need *connectionNeeded) (sdk.Result, error) {
	refusal := need.why.Refusal
	question := &sdk.ElicitParams{
		Mode: "url", URL: refusal.ConnectURL, Message: need.why.Why + " Open this link to connect.",
	}
	switch {
	case v.revision >= modern && in.modes.Links && in.responses.Get(linkQuestion) == nil:
		return &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{linkQuestion: question}}, nil
	case v.revision < modern && in.modes.Links:
		return nil, linksRequired(refusal.Message, question)
	}
	result := failed("The call was not made (" + refusal.Code + "). Show the user this link. " + refusal.Message)
	result.Meta = sdk.Meta{
		connectionMetaKey: map[string]string{"id": need.why.Consent.ID, "connect_url": refusal.ConnectURL},
	}
	maps.Copy(result.Meta, need.meta)
	return result, nil
}

// linksRequired returns the error by which revision 2025-11-25 asks for links to be opened before a call is repeated.
// The message must have the links too, for a client that shows such an error to its model.
func linksRequired(message string, links ...*sdk.ElicitParams) error {
	for _, link := range links {
		link.ElicitationID = ids.New("link")
	}
	data, err := json.Marshal(map[string][]*sdk.ElicitParams{"elicitations": links})
	if err != nil {
		return err
	}
	return &jsonrpc.Error{Code: sdk.CodeURLElicitationRequired, Message: message, Data: data}
}

// acceptedLink reports whether a call is the repeat of one whose user has agreed to open the link.
// That is only the client's word, and all that it earns is a wait.
func acceptedLink(in invocation) bool {
	return readFormAnswer(in.responses.Get(linkQuestion)).Action == mcpclient.Accept
}

// awaitConsent reports whether the caller connects within consentWait, and before the client hangs up.
// Clients repeat a call as soon as the link is opened, long before anybody can have signed in behind it.
func (v *visit) awaitConsent(ctx context.Context, need *connectionNeeded) bool {
	before := need.why.Consent
	return v.poll(ctx, consentWait, func(ctx context.Context) bool {
		row, err := table.Load[connection.Stored](ctx, v.Store, connection.Key(v.caller.Org.ID, before.ID))
		return err == nil && row.Value.Usable(v.Store.Now()) && row.Value.Grant.ID != before.Grant
	})
}
