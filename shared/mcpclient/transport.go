package mcpclient

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"strings"
	"sync/atomic"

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
	id     string
	body   rawjson.Object
	header http.Header
	turn   *turnTaker // Set while its reply is read.
}

func (s *Session) newRequest(state liveState, method string, params rawjson.Object) request {
	r := request{state: state, header: http.Header{}}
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
			{Name: "io.modelcontextprotocol/clientCapabilities", Value: rawjson.Value("{}")},
		}, meta...).JSON())
	}
	r.body.Set("params", params.JSON())
	return r
}

// post sends a request once, and returns its result and any session id that came with it.
func (s *Session) post(ctx context.Context, r request) (result rawjson.Value, sessionID string, failure *Failure) {
	body := append(rawjson.Object{{Name: "jsonrpc", Value: rawjson.String("2.0")}}, r.body...).JSON()
	r.header.Set("Content-Type", "application/json")
	resp, failure := s.send(ctx, http.MethodPost, r.state, r.header, body)
	if failure != nil {
		return nil, "", failure
	}
	defer resp.Body.Close()
	switch {
	case resp.StatusCode/100 != 2:
		return nil, "", s.statusFailure(resp)
	case r.id == "":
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

func (s *Session) send(
	ctx context.Context, method string, state liveState, header http.Header, body []byte,
) (*http.Response, *Failure) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	req, err := http.NewRequestWithContext(ctx, method, s.endpoint.URL.String(), bytes.NewReader(body))
	if err != nil {
		return nil, fail(Refused, "it is not a valid URL")
	}
	req.Header = s.endpoint.header()
	maps.Copy(req.Header, header)
	if state.Revision != "" {
		req.Header.Set("Mcp-Protocol-Version", state.Revision)
	}
	if state.SessionID != "" {
		req.Header.Set("Mcp-Session-Id", state.SessionID)
	}
	state.jar.addTo(req.Header)
	resp, err := s.guard.Do(req, s.endpoint.Source, MaxResponseBytes)
	if err != nil {
		return nil, networkFailure(err, connected.Load())
	}
	state.jar.take(resp, s.endpoint.header())
	return resp, nil
}

func isEventStream(resp *http.Response) bool {
	mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	return mediaType == "text/event-stream"
}

func (s *Session) statusFailure(resp *http.Response) *Failure {
	status := resp.StatusCode
	var failure *Failure
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		failure = fail(Unauthorized, "it answered HTTP %d", status)
	case status/100 == 3:
		// After 302 and 303 the server may have acted, and be pointing at the result.
		if failure = fail(Unreachable, "it answered with a redirect (HTTP %d), which is never followed; use the final URL", status); status == 302 || status == 303 {
			failure.Fault = Lost
		}
	default:
		body, err := io.ReadAll(resp.Body)
		if err != nil {
			body = nil // Half of a credential would escape the mask.
		}
		var reply message
		body = s.mask.JSON(body)
		if json.Unmarshal(body, &reply, rawjson.Lenient) == nil && reply.Error != nil && status < 500 {
			return rejection(status, reply.Error)
		}
		if failure = fail(Rejected, "it answered HTTP %d %.300q", status, bytes.TrimSpace(body)); status >= 500 {
			failure.Fault = Lost
		}
	}
	failure.status = status
	return failure
}

func rejection(status int, err *rpcError) *Failure {
	failure := fail(Rejected, "it answered with error %d: %.2000s", err.Code, err.Message)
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
	return nil, fail(Lost, "its reply is not an MCP response to the request")
}

// receive handles a message, or a batch of them, and returns the response to r if it is there.
func (s *Session) receive(ctx context.Context, r request, data rawjson.Value) *message {
	batch, isBatch := rawjson.Elements(data)
	if !isBatch {
		batch = []rawjson.Value{data}
	}
	for _, raw := range batch {
		var m message
		if json.Unmarshal(raw, &m, rawjson.Lenient) != nil {
			continue
		}
		ours := strings.Trim(string(m.ID), `"`) == r.id
		switch {
		case m.Method == "notifications/progress":
			r.turn.yield()
			s.report(m.Params)
		case m.Method != "":
			r.turn.yield()
			s.answer(ctx, r.state, m)
		case m.Error != nil && (ours || rawjson.Absent(m.ID)):
			m.Error.Message, m.Error.Data = s.mask.Text(m.Error.Message), s.mask.JSON(m.Error.Data)
			return &m
		case ours && m.Result != nil:
			m.Result = s.mask.JSON(m.Result)
			return &m
		}
	}
	return nil
}

// answer responds to a server's own request, so that it does not wait for ever.
// The client declares no capabilities, which leaves only ping.
func (s *Session) answer(ctx context.Context, state liveState, m message) {
	if rawjson.Absent(m.ID) || state.modern() || s.answered.Add(1) > maxAnswers {
		return
	}
	response := request{state: state, header: http.Header{}, body: rawjson.Object{{Name: "id", Value: m.ID}}}
	if m.Method == "ping" {
		response.body.Set("result", rawjson.Value("{}"))
	} else {
		response.body.Set("error", fmt.Appendf(nil, `{"code":%d,"message":"The client does not support this method."}`, codeMethodNotFound))
	}
	_, _, _ = s.post(ctx, response) // If it is lost, the request that waits for it times out.
}
