package mcpclient

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tmaxmax/go-sse"

	"toolgate/shared/rawjson"
)

const (
	// modernRevision has no handshake and no sessions.
	modernRevision = "2026-07-28"

	// defaultProbeTimeout is how long server/discover may take. Some older servers never answer a method that they lack.
	defaultProbeTimeout = 5 * time.Second
)

// The revisions that shake hands, newest first. Some servers on this transport still name the revision before it.
var handshakeRevisions = []string{"2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

// negotiate tries the modern revision, and falls back to the handshake.
// Proxies and older servers refuse the probe in every possible way, so no refusal of it is final.
func (s *Session) negotiate(ctx context.Context) *Failure {
	probeCtx, cancel := context.WithTimeout(ctx, s.probeTimeout)
	probe := s.tryModern(probeCtx, s.send)
	timedOut := probeCtx.Err() != nil
	cancel()
	if probe == nil || !probe.reachedServer() || ctx.Err() != nil {
		return probe
	}
	handshake := s.initialize(ctx)
	if handshake == nil {
		return nil
	}
	// The server may be a modern one after all, which was slow to start or was sent a lapsed token.
	hadOutage := !probe.refusesMessage() && slices.Contains(handshake.supportedRevisions(), modernRevision)
	if handshake.refusesMessage() && (timedOut || hadOutage || probe.RefusesToken()) {
		probe = s.tryModern(ctx, s.sendRenewing)
	}
	return s.diagnose(ctx, handshake, probe)
}

// negotiateHandshakeFirst is negotiate in the other order.
func (s *Session) negotiateHandshakeFirst(ctx context.Context) *Failure {
	handshake := s.initialize(ctx)
	if handshake == nil || handshake.Fault == Refused {
		return handshake
	}
	return s.diagnose(ctx, handshake, s.tryModern(ctx, s.send))
}

// tryModern adopts the modern revision if the server speaks it, and otherwise says why not.
func (s *Session) tryModern(ctx context.Context, send sender) *Failure {
	modern := liveState{State{Revision: modernRevision, Loss: s.state.Loss}, s.state.jar}
	result, _, failure := s.postWith(ctx, send, s.newRequest(modern, "server/discover", nil))
	if failure != nil && slices.Contains(failure.supportedRevisions(), modernRevision) {
		result, _, failure = s.postWith(ctx, send, s.newRequest(modern, "server/discover", nil))
	}
	if failure != nil {
		return failure
	}
	members, _ := rawjson.Members(result)
	if offered := revisionsIn(string(members.Get("supportedVersions"))); !slices.Contains(offered, modernRevision) {
		failure = fail(Rejected, "it does not speak the MCP revision %s", modernRevision)
		failure.revisions = offered
		return failure
	}
	s.state = modern
	s.noteCapabilities(members)
	return nil
}

// initialize shakes hands. A server should answer a revision that it lacks with one of
// its own, but many refuse it. They are then offered those that they name, or else each in turn.
func (s *Session) initialize(ctx context.Context) *Failure {
	failure := s.propose(ctx, s.client.revision)
	for _, revision := range handshakeRevisions {
		if failure == nil || !failure.refusesRevision() {
			break
		}
		named := failure.revisions
		if revision != s.client.revision && (len(named) == 0 || slices.Contains(named, revision)) {
			failure = s.propose(ctx, revision)
		}
	}
	return failure
}

// propose makes one handshake. It ends a session that the server opened if the handshake then fails.
func (s *Session) propose(ctx context.Context, proposed string) *Failure {
	result, sessionID, failure := s.post(ctx, s.newRequest(liveState{jar: s.state.jar}, "initialize", rawjson.Object{
		{Name: "protocolVersion", Value: rawjson.String(proposed)},
		{Name: "capabilities", Value: s.answers.inHandshake().capabilities()},
		{Name: "clientInfo", Value: s.client.info()},
	}))
	members, _ := rawjson.Members(result)
	state := liveState{State{Stateful: sessionID != "", SessionID: sessionID, Loss: s.state.Loss}, s.state.jar}
	switch revision := members.Text("protocolVersion"); {
	case failure != nil && failure.refusesRevision():
		failure.revisions = slices.DeleteFunc(revisionsIn(failure.text), func(r string) bool { return r == proposed })
	case failure != nil:
	case revision == "":
		failure = fail(Unreachable, "its answer to initialize names no MCP revision")
		failure.foreign = true
	case !slices.Contains(handshakeRevisions, revision):
		failure = unsupportedRevision(fmt.Sprintf("%.40q", revision))
	default:
		state.Revision, state.Elicitation = revision, s.answers.inHandshake()
		failure = s.confirm(ctx, state)
	}
	if failure != nil {
		s.end(ctx, state)
		return failure
	}
	s.state = state
	s.noteCapabilities(members)
	return nil
}

// confirm ends the handshake. Some servers, and some proxies, mishandle the notification and serve all
// else. So only an outage or a refused credential counts: a server that needed it will refuse what follows.
func (s *Session) confirm(ctx context.Context, state liveState) *Failure {
	_, _, failure := s.post(ctx, s.newRequest(state, "notifications/initialized", nil))
	if failure != nil && (failure.refusesMessage() || failure.status == http.StatusInternalServerError) {
		return nil
	}
	return failure
}

var (
	revisionName   = regexp.MustCompile(`\b20[0-9]{2}-[0-9]{2}-[0-9]{2}\b`)
	aboutRevisions = regexp.MustCompile(`(?i)protocol[ _-]?version|unsupported version`)
)

func speaks(revision string) bool {
	return revision == modernRevision || slices.Contains(handshakeRevisions, revision)
}

func revisionsIn(text string) []string { return revisionName.FindAllString(text, 10) }

// supportedRevisions returns those that a modern server lists when it refuses a request's revision.
func (f *Failure) supportedRevisions() []string {
	if f.rpc == nil || f.rpc.Code != codeUnsupportedVersion {
		return f.revisions
	}
	data, _ := rawjson.Members(f.rpc.Data)
	return revisionsIn(string(data.Get("supported")))
}

func (f *Failure) refusesRevision() bool {
	byCode := f.rpc != nil && f.rpc.Code == codeUnsupportedVersion
	return f.Fault == Rejected && (byCode || aboutRevisions.MatchString(f.text))
}

func unsupportedRevision(theirs string) *Failure {
	return fail(Unreachable,
		"it speaks the MCP revision %s, which the gateway does not; have it offer one from %s to %s",
		theirs, handshakeRevisions[len(handshakeRevisions)-1], modernRevision)
}

// diagnose says what to change about a server that has failed the handshake. It returns nil if the probe did not fail.
func (s *Session) diagnose(ctx context.Context, handshake, probe *Failure) *Failure {
	if probe == nil {
		return nil
	}
	offered := probe.supportedRevisions()
	wrongPath := handshake.status == http.StatusNotFound || handshake.status == http.StatusMethodNotAllowed
	switch {
	case handshake.refusesMessage() && probe.Fault == Unauthorized:
		return probe
	case handshake.refusesMessage() && len(offered) > 0 && !slices.ContainsFunc(offered, speaks):
		return unsupportedRevision(strings.Join(offered, " or "))
	case handshake.status == http.StatusMisdirectedRequest:
		handshake.text += "; add the URL's host to the hosts that the server allows"
	case (wrongPath || handshake.foreign) && s.announcesEndpoint(ctx):
		return oldTransport()
	case wrongPath || handshake.foreign:
		handshake.text += "; check that the URL is that of its streamable HTTP endpoint, whose path often ends in /mcp"
	}
	return handshake
}

// endpointEvent opens a stream of the HTTP+SSE transport, which came before streamable HTTP.
const endpointEvent = "endpoint"

// announcesEndpoint reports whether the URL answers a GET as a server of the HTTP+SSE transport does.
func (s *Session) announcesEndpoint(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, courtesyTimeout)
	defer cancel()
	header := http.Header{"Accept": {"text/event-stream"}}
	resp, failure := s.send(ctx, httpMessage{http.MethodGet, liveState{jar: s.state.jar}, header, nil})
	if failure != nil {
		return false
	}
	defer resp.Body.Close()
	for event, err := range sse.Read(resp.Body, nil) {
		if err != nil || event.Data != "" {
			return event.Type == endpointEvent
		}
	}
	return false
}

func oldTransport() *Failure {
	return fail(Unreachable, "it speaks the older HTTP+SSE transport at this URL, which the gateway does not; "+
		"use its streamable HTTP URL, which often ends in /mcp in place of /sse, or put a bridge in front of it")
}
