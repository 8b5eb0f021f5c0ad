package mcpclient

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"toolgate/shared/rawjson"
)

// MaxResponseBytes is the limit on one reply of a server.
const MaxResponseBytes = 2 << 20

// message is any JSON-RPC message.
type message struct {
	ID     rawjson.Value `json:"id"`
	Method string        `json:"method"`
	Params rawjson.Value `json:"params"`
	Result rawjson.Value `json:"result"`
	Error  *rpcError     `json:"error"`
}

// A request is one POST. Without an id it is a notification or a response.
type request struct {
	state  liveState
	method string
	id     string
	body   rawjson.Object
	header http.Header
	turn   *turnTaker // Set while its reply is read.
	call   *questions // Set if it is a call, during which a server may ask and report.

	answered bool // Its response has come, so that only news still counts.
}

func (s *Session) newRequest(state liveState, method string, params rawjson.Object) request {
	return s.newRequestDeclaring(s.answers.Modes, state, method, params)
}

// newRequestDeclaring is newRequest with the elicitations that this one request can answer.
// Only a modern server can be told so. An older one goes by the handshake.
func (s *Session) newRequestDeclaring(modes Modes, state liveState, method string, params rawjson.Object) request {
	r := request{state: state, method: method, header: http.Header{}}
	r.body = rawjson.Object{{Name: "method", Value: rawjson.String(method)}}
	if !strings.HasPrefix(method, "notifications/") {
		r.id = strconv.FormatInt(s.lastID.Add(1), 10)
		r.body.Set("id", rawjson.Value(r.id))
	}
	if state.modern() {
		r.header.Set("Mcp-Method", method)
		meta, _ := rawjson.Members(params.Get("_meta"))
		params = params.Without("_meta")
		params.Set("_meta", append(rawjson.Object{
			{Name: "io.modelcontextprotocol/protocolVersion", Value: rawjson.String(state.Revision)},
			{Name: "io.modelcontextprotocol/clientInfo", Value: s.client.info()},
			{Name: "io.modelcontextprotocol/clientCapabilities", Value: modes.capabilities()},
		}, meta...).JSON())
	}
	r.body.Set("params", params.JSON())
	return r
}

// post sends a request, and returns its result and any session id that came with it.
func (s *Session) post(ctx context.Context, r request) (result rawjson.Value, sessionID string, failure *Failure) {
	return s.postWith(ctx, s.sendRenewing, r)
}

func (s *Session) postWith(
	ctx context.Context, send sender, r request,
) (result rawjson.Value, sessionID string, failure *Failure) {
	body := append(rawjson.Object{{Name: "jsonrpc", Value: rawjson.String("2.0")}}, r.body...).JSON()
	r.header.Set("Content-Type", "application/json")
	resp, failure := send(ctx, httpMessage{http.MethodPost, r.state, r.header, body})
	if failure != nil {
		return nil, "", failure
	}
	defer resp.Body.Close()
	if r.id == "" {
		return nil, "", nil
	}
	if sessionID = resp.Header.Get("Mcp-Session-Id"); r.state.SessionID == "" && !r.state.modern() {
		r.state.SessionID = sessionID
	}
	r.turn = new(turnTaker)
	defer r.turn.yield()
	var reply *message
	if isEventStream(resp) {
		reply, failure = s.readStream(ctx, r, resp.Body)
	} else {
		reply, failure = s.readBody(ctx, r, resp.Body)
	}
	switch {
	case failure != nil:
		return nil, sessionID, failure
	case reply.Error != nil:
		return nil, sessionID, rejection(resp.StatusCode, reply.Error)
	}
	return reply.Result, sessionID, nil
}

// An httpMessage is one HTTP request, without the credentials.
type httpMessage struct {
	method string
	state  liveState
	header http.Header
	body   []byte
}

// A sender sends a message, and returns the response if its status is a success.
type sender func(context.Context, httpMessage) (*http.Response, *Failure)

// send is the sender that sends once, with the token in hand.
func (s *Session) send(ctx context.Context, m httpMessage) (*http.Response, *Failure) {
	return s.sendAs(ctx, s.credentials.current.Load().Endpoint, m)
}

func (s *Session) sendAs(ctx context.Context, endpoint Endpoint, m httpMessage) (*http.Response, *Failure) {
	req, err := http.NewRequestWithContext(ctx, m.method, endpoint.URL.String(), bytes.NewReader(m.body))
	if err != nil {
		return nil, fail(Refused, "it is not a valid URL")
	}
	req.Header = endpoint.header()
	maps.Copy(req.Header, m.header)
	if m.state.Revision != "" {
		req.Header.Set("Mcp-Protocol-Version", m.state.Revision)
	}
	if m.state.SessionID != "" {
		req.Header.Set("Mcp-Session-Id", m.state.SessionID)
	}
	m.state.jar.addTo(req.Header)
	resp, failure := s.roundTrip(req, endpoint)
	if failure != nil {
		return nil, failure
	}
	m.state.jar.take(resp, endpoint.header())
	if resp.StatusCode/100 != 2 {
		defer resp.Body.Close()
		return nil, s.statusFailure(resp)
	}
	return resp, nil
}

func isEventStream(resp *http.Response) bool {
	mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	return mediaType == "text/event-stream"
}

func rejection(status int, err *rpcError) *Failure {
	failure := fail(Rejected, "it answered with error %d: %.2000s", err.Code, err.Message)
	if err.informal {
		failure.text = "it answered with the error"
	}
	if !rawjson.Absent(err.Data) {
		failure.text += fmt.Sprintf(" %.2000s", string(err.Data))
	}
	failure.status, failure.rpc = status, err
	return failure
}

func (s *Session) readBody(ctx context.Context, r request, body io.Reader) (*message, *Failure) {
	data, err := io.ReadAll(r.turn.reader(ctx, body))
	if err != nil {
		return nil, networkFailure(err, true)
	}
	if reply := s.receive(ctx, r, data); reply != nil {
		return reply, nil
	}
	if err := ctx.Err(); err != nil { // A server that sees us hang up may end its reply with nothing in it.
		return nil, networkFailure(err, true)
	}
	return nil, notAResponse(data)
}

// receive handles a message, or a batch of them, and returns the response to r if it is there.
func (s *Session) receive(ctx context.Context, r request, data rawjson.Value) (response *message) {
	batch, isBatch := rawjson.Elements(data)
	if !isBatch {
		batch = []rawjson.Value{data}
	}
	for _, raw := range batch {
		var m message
		if json.Unmarshal(raw, &m, rawjson.Lenient) != nil {
			continue
		}
		switch {
		case m.Method == "notifications/tools/list_changed":
			if r.method == "tools/call" { // Before a call, the list is yet to be read or is being read.
				r.turn.yield()
				s.noteToolsChanged(r.state.State)
			}
		case r.answered:
		case m.Method == "notifications/progress" && r.call != nil:
			r.turn.yield()
			s.report(r.call.options.OnProgress, m.Params)
		case m.Method == "notifications/cancelled" && r.call != nil:
			r.call.takeWithdrawal(m.Params)
		case m.Method != "":
			r.turn.yield()
			s.answer(ctx, r, m)
		default:
			response = s.asResponse(r, m)
			r.answered = response != nil
		}
	}
	return response
}

// asResponse returns a message, masked, if it is the response to r.
func (s *Session) asResponse(r request, m message) *message {
	ours := strings.Trim(string(m.ID), `"`) == r.id
	if m.Error != nil && m.Error.informal && (!ours || !rawjson.Absent(m.Result)) {
		m.Error = nil // It is a proxy's, or a placeholder such as "" beside a result.
	}
	switch {
	case m.Error != nil && (ours || rawjson.Absent(m.ID)):
		m.Error.Message, m.Error.Data = s.mask().Text(m.Error.Message), s.mask().JSON(m.Error.Data)
		return &m
	case ours && m.Result != nil:
		m.Result = s.mask().JSON(m.Result)
		return &m
	}
	return nil
}

// answer responds to a request that an older server makes during r, so that it does not wait for ever.
// Sampling and roots are never declared, and are refused like any unknown method.
func (s *Session) answer(ctx context.Context, r request, m message) {
	if rawjson.Absent(m.ID) || r.state.modern() || s.answered.Add(1) > maxAnswers {
		return
	}
	switch {
	case m.Method == "ping":
		s.respond(ctx, r.state, m.ID, rawjson.Member{Name: "result", Value: rawjson.Value("{}")})
	case m.Method == methodElicit && r.call != nil:
		r.call.take(r.state, m)
	case m.Method == methodElicit: // A handshake or a list has nobody to ask.
		s.respond(ctx, r.state, m.ID, rawjson.Member{Name: "result", Value: InputResponse{Action: Decline}.JSON()})
	default:
		refusal := fmt.Appendf(nil, `{"code":%d,"message":"The client does not support this method."}`,
			codeMethodNotFound)
		s.respond(ctx, r.state, m.ID, rawjson.Member{Name: "error", Value: refusal})
	}
}

// respond sends the result of a server's request, or its error. If that is lost, the call that waits for it times out.
func (s *Session) respond(ctx context.Context, state liveState, id rawjson.Value, reply rawjson.Member) {
	body := rawjson.Object{{Name: "id", Value: id}, reply}
	_, _, _ = s.post(ctx, request{state: state, header: http.Header{}, body: body})
}
