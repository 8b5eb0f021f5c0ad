package gate_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/tunnel"
)

// These tests are of servers that treat a client differently if it declares elicitation.

const changeSeat = "trains.get_other_seat"

func saying(text string) *toolResult {
	return &toolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

// confirmingIfItCan is a tool that asks only a client that can be asked.
func confirmingIfItCan(ctx context.Context, call *toolCall) (*toolResult, error) {
	if call.Session.InitializeParams().Capabilities.Elicitation == nil {
		return saying("booked"), nil
	}
	answer, err := call.Session.Elicit(ctx, whichSeat)
	if err != nil {
		return nil, err
	}
	return saying("asked: " + answer.Action), nil
}

// offerMoreToThoseWhoAnswer adds a tool that is listed only to a client that declares elicitation, and approves it.
func (w *trainWorld) offerMoreToThoseWhoAnswer() {
	w.trains.Add(rig.Tool{Name: "get_other_seat", Description: "Get another seat."})
	w.trains.SDK.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			result, err := next(ctx, method, request)
			list, isList := request.(*mcp.ListToolsRequest)
			if isList && err == nil && list.ClientCapabilities().Elicitation == nil {
				listed := result.(*mcp.ListToolsResult)
				listed.Tools = slices.DeleteFunc(listed.Tools, func(t *mcp.Tool) bool { return t.Name != "get_seat" })
			}
			return result, err
		}
	})
	w.Discover(w.Registered("trains").IntegrationID)
	w.PatchServer("trains", rig.Object{"trust_state": "approved"})
}

func (w *trainWorld) changeSeat(session *mcp.ClientSession) string {
	w.T.Helper()
	result := rig.Must(session.CallTool(w.T.Context(), &mcp.CallToolParams{Name: changeSeat}))(w.T)
	return result.Content[0].(*mcp.TextContent).Text
}

// received counts the server's requests of one method.
func (w *trainWorld) received(method string) int {
	return len(slices.DeleteFunc(w.trains.Methods(), func(other string) bool { return other != method }))
}

func TestAnOlderServerIsToldOfElicitationOnlyIfTheCallerCanAnswer(t *testing.T) {
	t.Parallel()
	for _, tunnelled := range []bool{false, true} {
		t.Run(fmt.Sprint("tunnelled ", tunnelled), func(t *testing.T) {
			w := newTrainWorld(t, olderServer, tunnelled, confirmingIfItCan)
			rig.Equal(t, "an older client that can answer", w.book(w.client("2025-11-25", takingSeat)), "asked: accept")
			rig.Equal(t, "one that cannot", w.book(w.client("2025-11-25", nil)), "booked")
			rig.Equal(t, "a modern client", w.book(w.client("2026-07-28", takingSeat)), "booked")

			w.Model.Plays(rig.Use("trains__get_seat", "{}"))
			entry := rig.Object{"name": "trains", "require_approval": "never", "elicitation": []string{"form", "url"}}
			w.Chat(rig.Ask("Book it.", entry)).OK()
			rig.Equal(t, "a chat", w.Model.Last().Results(), []string{"booked"})

			w.key = (&world{Rig: w.Rig}).agent(bookSeat).secret
			rig.Equal(t, "an agent, which is never asked", w.book(w.client("2025-11-25", takingSeat)), "booked")
		})
	}
}

func TestAHandshakeDeclaresOnlyTheCallersModes(t *testing.T) {
	w := newTrainWorld(t, olderServer, false, func(_ context.Context, call *toolCall) (*toolResult, error) {
		modes := call.Session.InitializeParams().Capabilities.Elicitation
		return saying(fmt.Sprint("form ", modes.Form != nil, ", url ", modes.URL != nil)), nil
	})
	rig.Equal(t, "2025-11-25", w.book(w.client("2025-11-25", takingSeat)), "form true, url true")
	rig.Equal(t, "2025-06-18", w.book(w.client("2025-06-18", takingSeat)), "form true, url false")
}

func TestEachCallerHasTheToolsThatItCanUse(t *testing.T) {
	t.Parallel()
	const ran, notOffered = "get_other_seat", "offers it only to a client that can answer its questions"
	for server, forModernClient := range map[*rig.ServerOptions]string{
		&olderServer: "cannot answer in the middle of a call", &modernServer: ran,
	} {
		t.Run(server.Revision, func(t *testing.T) {
			w := newTrainWorld(t, *server, false, askingTool(whichSeat))
			w.offerMoreToThoseWhoAnswer()
			for _, cache := range []string{"cold", "warm"} {
				lists := w.received("tools/list")
				rig.Contains(t, cache+": one that cannot answer", w.changeSeat(w.client("2025-11-25", nil)),
					notOffered, "this client cannot answer any", "The call was not made.")
				rig.Contains(t, cache+": one that can", w.changeSeat(w.client("2025-11-25", takingSeat)), ran)
				rig.Contains(t, cache+": a modern one", w.changeSeat(w.client("2026-07-28", takingSeat)), forModernClient)
				rig.Equal(t, cache+": the server lists its tools", w.received("tools/list") > lists, cache == "cold")
			}
		})
	}
}

func TestAListWithoutTheToolsThatAskIsNoChange(t *testing.T) {
	w := newTrainWorld(t, olderServer, false, confirmingIfItCan)
	w.offerMoreToThoseWhoAnswer()
	w.Jobs.Wait()
	var toolReads, sightings atomic.Int64
	w.Storage.Around(func(trip rig.Trip, do func() error) error {
		if trip.Touches("sighting") {
			sightings.Add(1)
		}
		if trip.Kind == "get" && trip.Touches("tool") {
			toolReads.Add(1)
		}
		return do()
	})
	call := func() int64 {
		rig.Equal(t, "the result", w.CallMCP(w.key, bookSeat, "{}").Text(), "booked")
		return toolReads.Swap(0)
	}
	cold := call()
	w.Restart() // Another instance has the comparison from the cache.
	lists := w.received("tools/list")
	rig.Equal(t, "a warm call reads the registry's tools less often", call() < cold, true)
	rig.Equal(t, "lists", w.received("tools/list"), lists)

	w.Jobs.Wait()
	rig.Equal(t, "round trips for sightings", sightings.Load(), 0)
	rig.Equal(t, "trust", w.Registered("trains").TrustState, api.TrustApproved)
}

func TestAConversationsSessionKeepsWhatItDeclared(t *testing.T) {
	w := newTrainWorld(t, olderServer, false, confirmingIfItCan)
	w.offerMoreToThoseWhoAnswer()
	rig.Equal(t, "the call that opens it", w.book(w.clientIn("trip", "2025-11-25", nil)), "booked")
	handshakes := w.received("initialize")

	able := w.clientIn("trip", "2025-11-25", takingSeat)
	rig.Equal(t, "a client that can answer", w.book(able), "booked")
	rig.Contains(t, "a tool that asks", w.changeSeat(able), "was opened for a client that could answer less")
	rig.Equal(t, "handshakes", w.received("initialize"), handshakes)
	rig.Contains(t, "in another conversation", w.changeSeat(w.client("2025-11-25", takingSeat)), "get_other_seat")
}

func TestASessionRemembersThatItHasNoStandingStream(t *testing.T) {
	w := newTrainWorld(t, olderServer, false, confirmingIfItCan)
	w.trains.On("GET", func(w http.ResponseWriter, _ rig.Request) { w.WriteHeader(http.StatusMethodNotAllowed) })
	session := w.client("2025-11-25", takingSeat)
	for range 4 {
		rig.Equal(t, "the result", w.book(session), "asked: accept")
	}
	rig.Equal(t, "GETs", w.received("GET"), 1)
}

func TestASessionStopsWaitingForASlowStandingStream(t *testing.T) {
	w := newTrainWorld(t, olderServer, false, func(context.Context, *toolCall) (*toolResult, error) {
		return saying("booked"), nil
	})
	w.trains.On("GET", func(_ http.ResponseWriter, req rig.Request) { <-req.HTTP.Context().Done() })
	session := w.client("2025-11-25", takingSeat)
	waits := func() bool {
		began := time.Now()
		rig.Equal(t, "the result", w.book(session), "booked")
		return time.Since(began) >= tunnel.StandingWait
	}
	rig.Equal(t, "the first call waits", waits(), true)
	for tries := 0; waits(); tries++ { // A busy machine can make any one call as slow as that.
		if tries == 100 {
			t.Fatal("every call waits for the stream")
		}
	}
}
