package bridge

import (
	"bufio"
	"context"
	"errors"
	"iter"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"time"

	"github.com/tmaxmax/go-sse"

	"toolgate/shared/egress"
	"toolgate/shared/tunnel"
)

const (
	// maxStreams is how many sessions one server of HTTP+SSE may have. A stream costs far less than a process.
	maxStreams = 256

	// endpointTimeout is how long a stream may take to say where messages are posted.
	endpointTimeout = 10 * time.Second
	endpointEvent   = "endpoint"
)

var errNoEndpoint = tunnel.NotSent("it does not open a stream of the HTTP+SSE transport at its URL")

// An sseServer is a server of the HTTP+SSE transport. Each session is one GET.
type sseServer struct {
	remote *remote
	pool   *pool
}

func newSSEServer(r *remote) sseServer {
	return sseServer{r, &pool{limit: maxStreams, links: "streams", mask: r.mask, log: r.log}}
}

func (s sseServer) close() {
	s.pool.close()
	s.remote.close()
}

func (s sseServer) serve(ctx context.Context, r request) (*http.Response, error) {
	if r.sessionID() != "" {
		return s.pool.serve(ctx, r)
	}
	m, err := postedMessage(r)
	if err != nil {
		return nil, err
	}
	if !m.isInitialize() { // The revision without sessions never had this transport.
		return nil, needsSession(m)
	}
	header := streamHeader(r.header, "Accept", typeEventStream)
	session, err := s.pool.start(func(life context.Context) (link, error) {
		defer clear(header) // The stream outlives the request, and the gateway's token must not.
		return openStream(life, s.remote, header)
	})
	if err != nil {
		return nil, err
	}
	response, err := session.shakeHands(ctx, r.header, m)
	if err != nil {
		return nil, err
	}
	return session.handshakeReply(response), nil
}

// A stream is a link of HTTP+SSE: the events of one GET, and a URL to post messages to.
type stream struct {
	remote   *remote
	endpoint *url.URL
	next     func() (sse.Event, error, bool)
	stop     func() // It ends next, and only the reader may call it.
	hangUp   context.CancelFunc
}

func openStream(ctx context.Context, r *remote, header http.Header) (link, error) {
	ctx, hangUp := context.WithCancel(ctx)
	s := &stream{remote: r, hangUp: hangUp}
	giveUp := time.AfterFunc(endpointTimeout, hangUp)
	defer giveUp.Stop()

	resp, err := r.getAndForget(ctx, header)
	if err != nil {
		hangUp()
		return nil, whyNoStream(err)
	}
	context.AfterFunc(ctx, func() { _ = resp.Body.Close() })
	if !isEventStream(resp) {
		hangUp()
		return nil, errNoEndpoint
	}
	s.next, s.stop = iter.Pull2(sse.Read(egress.ByLine(resp.Body), &sse.ReadConfig{MaxEventSize: maxMessageBytes}))
	if s.endpoint, err = s.readEndpoint(); err != nil {
		hangUp()
		s.stop()
		return nil, err
	}
	return s, nil
}

// getAndForget sends a GET, and empties its headers, which net/http would keep for as long as the reply lasts.
func (r *remote) getAndForget(ctx context.Context, header http.Header) (*http.Response, error) {
	written, noteWritten := context.WithCancel(ctx)
	defer noteWritten()
	trace := &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { noteWritten() }}
	resp, err := r.send(httptrace.WithClientTrace(ctx, trace), r.url, request{method: http.MethodGet, header: header})
	if err != nil {
		return nil, err
	}
	<-written.Done()
	if ctx.Err() == nil { // So the request has been written, and nothing reads its headers any more.
		clear(resp.Request.Header)
	}
	return resp, nil
}

// whyNoStream words the failure of a GET. No message has been sent, whatever became of that.
func whyNoStream(err error) error {
	refused, isRefusal := errors.AsType[*refusal](err)
	switch {
	case isRefusal && mayBeOtherTransport(refused), errors.Is(err, context.Canceled):
		return errNoEndpoint
	case isRefusal:
		return err
	}
	return tunnel.NotSent("%v", err)
}

// streamHeader returns the gateway's headers with one of HTTP+SSE in place of those of streamable HTTP.
func streamHeader(gateways http.Header, name, value string) http.Header {
	header := gateways.Clone()
	if header == nil {
		header = http.Header{}
	}
	header.Del("Content-Type")
	header.Del(tunnel.SessionHeader)
	header.Set(name, value)
	return header
}

// readEndpoint reads the stream's first event. Only the configuration may name a host, and not the server.
func (s *stream) readEndpoint() (*url.URL, error) {
	event, err := s.nextEvent()
	if err != nil || event.Type != endpointEvent {
		return nil, errNoEndpoint
	}
	configured := s.remote.url
	endpoint, err := configured.Parse(strings.TrimSpace(event.Data))
	if err != nil {
		return nil, errNoEndpoint
	}
	sameHost := strings.EqualFold(egress.HostPort(endpoint), egress.HostPort(configured))
	if endpoint.Scheme != configured.Scheme || !sameHost {
		s.remote.log.address("a server wants its messages at another origin", endpoint)
		return nil, tunnel.NotSent("it wants its messages at another origin than its URL's, which is not allowed")
	}
	return endpoint, nil
}

// nextEvent returns the next event that has data.
func (s *stream) nextEvent() (sse.Event, error) {
	for {
		event, err, more := s.next()
		switch {
		case errors.Is(err, bufio.ErrTooLong):
			s.stop()
			return event, errTooLarge
		case err != nil || !more:
			s.stop()
			return event, errors.New("it has closed its event stream")
		case event.Data != "":
			return event, nil
		}
	}
}

func (s *stream) receive() ([]byte, error) {
	for {
		event, err := s.nextEvent()
		if err != nil || event.Type == "" || event.Type == "message" {
			return []byte(event.Data), err
		}
	}
}

func (s *stream) send(ctx context.Context, header http.Header, line []byte) error {
	post := request{method: http.MethodPost, header: streamHeader(header, "Content-Type", typeJSON), body: line}
	resp, err := s.remote.send(ctx, s.endpoint, post)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	egress.Drain(resp.Body)
	return nil
}

func (s *stream) close() { s.hangUp() }
