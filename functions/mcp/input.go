package mcp

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/shared/api"
	"toolgate/shared/gate"
	"toolgate/shared/ids"
	"toolgate/shared/mcpclient"
)

// This file puts a server's questions to the client. The gate has labelled them.
// Their keys and ids are apart from those of the gateway's own, so no answer to one is taken for an approval.

const (
	// aboutServer is what a server's question is about, in its elicitationID. No approval has such an id.
	aboutServer = "server"
	// serverKeyMark goes before a key of a server's that could be taken for one of the gateway's.
	serverKeyMark = "server:"
	// firstLinkKey names the first link of a server that wants some opened.
	firstLinkKey = serverKeyMark + "link-1"

	// timeToFinish is how much of a request's time is kept back for the server, once a person has answered.
	timeToFinish = 50 * time.Second
)

const answeredAlready = "This question has been answered already, and another request is making the call or " +
	"has made it. Do not repeat it without checking first."

var errBadState = invalidParams("The requestState is not one of this call's, or has expired. " +
	"Nothing was sent to the server with it.")

// A continuation is a modern client's answer to a server.
type continuation struct {
	ticket  gate.InputTicket
	answers map[string]mcpclient.InputResponse // By the server's keys.
}

// clientKey returns the key by which a client knows a server's question. No two keys give the same.
func clientKey(key string) string {
	if key == flowQuestion || key == linkQuestion || strings.HasPrefix(key, serverKeyMark) {
		return serverKeyMark + key
	}
	return key
}

func elicitParams(question mcpclient.Elicitation) *sdk.ElicitParams {
	params := &sdk.ElicitParams{Mode: question.Mode, Message: question.Message, URL: question.URL}
	if question.Schema != nil {
		params.RequestedSchema = question.Schema
	}
	return params
}

// inputRequired gives a modern client the questions for which its call waits. The server's own state stays here.
func (v *visit) inputRequired(in invocation, recorded *gate.Recorded, input *gate.Input) sdk.Result {
	requests := sdk.InputRequestMap{}
	for _, question := range input.Questions {
		requests[clientKey(question.Key)] = elicitParams(question)
	}
	ticket := strings.Join([]string{aboutServer, input.Ticket.ActionID, input.Ticket.Secret}, ":")
	state := newElicitationID(v.caller, aboutServer+in.scope(), ticket, input.ExpiresAt)
	return &sdk.CallToolResult{InputRequests: requests, RequestState: string(state), Meta: about(recorded, "")}
}

// readContinuation returns the answers with which a client has repeated a call, or nil if they are not for a server.
// Answers that come with no state of ours are to nothing that was asked, and go nowhere.
func (v *visit) readContinuation(in invocation) (*continuation, error) {
	if !strings.HasPrefix(in.state, aboutServer) {
		return nil, nil
	}
	ticket, valid := elicitationID(in.state).open(v.caller, aboutServer+in.scope(), v.Store.Now())
	if !valid {
		return nil, errBadState
	}
	c := &continuation{answers: map[string]mcpclient.InputResponse{}}
	c.ticket.ActionID, c.ticket.Secret, _ = strings.Cut(strings.TrimPrefix(ticket, aboutServer+":"), ":")
	for _, response := range in.responses {
		key := strings.TrimPrefix(response.Name, serverKeyMark)
		if clientKey(key) != response.Name {
			continue
		}
		answer, err := mcpclient.ReadInputResponse(response.Value)
		if err != nil {
			return nil, invalidParams(fmt.Sprintf("inputResponses[%.100q]: %v.", response.Name, err))
		}
		c.answers[key] = answer
	}
	return c, nil
}

// abandon ends a waiting call whose answers cannot be taken to its server. The reason is in whole sentences.
func (v *visit) abandon(in invocation, reason string) (sdk.Result, error) {
	ticket := in.continues.ticket
	switch err := v.gate.Abandon(v.ctx, v.caller, ticket); {
	case errors.Is(err, gate.ErrClaimed):
		return failed(answeredAlready), nil
	case err != nil:
		return nil, err
	}
	result := failed("The server had received this call, and stopped to ask the user a question. " +
		"The answer was not sent, and the call has ended unfinished. " + reason)
	result.Meta = sdk.Meta{
		metaKey: account{ID: ticket.ActionID, Decision: string(api.Allow), Status: string(api.CallFailed)},
	}
	return result, nil
}

// askOnStream puts a server's question to an older client, and waits for as long as the request can.
func (v *visit) askOnStream(ctx context.Context, question mcpclient.Elicitation) (mcpclient.InputResponse, error) {
	params := elicitParams(question)
	if question.Mode == mcpclient.ModeURL {
		params.ElicitationID = ids.New("link")
	}
	deadline, _ := v.ctx.Deadline()
	form := heldForm{params: params, about: aboutServer, wait: time.Until(deadline) - timeToFinish}
	answer, inTime := v.holdAndAsk(ctx, form)
	switch {
	case inTime:
		return answer, nil
	case ctx.Err() != nil:
		return answer, mcpclient.WhyEnded(ctx)
	case v.connected.Err() != nil:
		return answer, errHungUp
	}
	return answer, errors.New("nobody answered in time")
}

// askToOpen passes on the links that a server wants opened. Its call has ended, so the repeat is a new one.
func (v *visit) askToOpen(recorded *gate.Recorded, outcome *gate.Outcome) (sdk.Result, error) {
	var links []*sdk.ElicitParams
	requests := sdk.InputRequestMap{}
	for i, link := range outcome.Links {
		links = append(links, elicitParams(link))
		requests[fmt.Sprintf("%slink-%d", serverKeyMark, i+1)] = links[i]
	}
	if v.revision < modern {
		return nil, linksRequired(outcome.Text(), links...)
	}
	return &sdk.CallToolResult{InputRequests: requests, Meta: about(recorded, outcome.Status)}, nil
}

// openedLinks reports whether a call repeats one that got askToOpen's answer. Its user is not asked twice.
func openedLinks(in invocation) bool { return in.responses.Get(firstLinkKey) != nil }
