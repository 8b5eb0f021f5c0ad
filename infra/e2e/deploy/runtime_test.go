package deploy_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"toolgate/infra/check"
	"toolgate/infra/e2e/outside"
	"toolgate/infra/e2e/rig"
	"toolgate/shared/ids"
)

// maxPayloadBytes is Lambda's limit on an event, and on a reply that is not streamed.
const maxPayloadBytes = 6 << 20

var errStopped = errors.New("the test has stopped the function")

// A fleet is the instances of one function. Each takes one invocation at a time, as on Lambda.
type fleet struct {
	t         *testing.T
	function  resource
	env       []string
	instances []*instance

	waiting chan invocation
	ended   context.Context // Its cause is errStopped, or else that an instance has exited by itself.
	end     context.CancelCauseFunc
}

// An instance is a function's binary, as a process behind Lambda's Runtime API.
type instance struct {
	process *os.Process
	exited  chan struct{}
	log     bytes.Buffer // Read it only after the exit.
}

type invocation struct {
	event   json.RawMessage
	respond func(result *http.Request)
	done    chan struct{}
}

// startFleet starts a function's first instance.
func startFleet(t *testing.T, function resource, env []string) *fleet {
	t.Helper()
	f := &fleet{t: t, function: function, env: env, waiting: make(chan invocation)}
	f.ended, f.end = context.WithCancelCause(context.Background())
	check.Cleanup(t, func() {
		if t.Failed() {
			t.Logf("the log of %s:\n%s", function.Properties.CodeURI, f.stop())
		}
	})
	f.growTo(1)
	return f
}

// growTo starts instances until there are n, so that as many invocations can run at once.
func (f *fleet) growTo(n int) {
	f.t.Helper()
	binary := outside.Program(f.t, f.function.Properties.CodeURI)
	for len(f.instances) < n {
		host := serve(f.t, f.runtimeAPI()).Listener.Addr().String()
		in := &instance{exited: make(chan struct{})}
		process := command(f.t, append(f.env, "AWS_LAMBDA_RUNTIME_API="+host), binary)
		process.Stdout, process.Stderr = &in.log, &in.log
		if err := process.Start(); err != nil {
			f.t.Fatal(err)
		}
		in.process = process.Process
		f.instances = append(f.instances, in)
		go func() {
			defer close(in.exited)
			_ = process.Wait()
			f.end(errors.New("the process has ended"))
		}()
		check.Cleanup(f.t, func() { f.stop() })
	}
}

// runtimeAPI returns the API of one instance.
func (f *fleet) runtimeAPI() http.Handler {
	const base = "/2018-06-01/runtime/invocation/"
	running := make(chan invocation, 1)
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+base+"next", func(w http.ResponseWriter, r *http.Request) {
		select {
		case next := <-f.waiting:
			running <- next
			deadline := time.Now().Add(time.Duration(f.function.Properties.Timeout) * time.Second)
			w.Header().Set("Lambda-Runtime-Aws-Request-Id", ids.Random())
			w.Header().Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(deadline.UnixMilli(), 10))
			_, _ = w.Write(next.event)
		case <-r.Context().Done():
		}
	})
	mux.HandleFunc("POST "+base+"{id}/{outcome}", func(w http.ResponseWriter, r *http.Request) {
		current := <-running
		defer close(current.done)
		current.respond(r)
		_, _ = io.Copy(io.Discard, r.Body) // A caller that hangs up does not stop a Lambda.
		w.WriteHeader(http.StatusAccepted)
	})
	return mux
}

// stop ends the instances, and returns their logs one after another.
func (f *fleet) stop() (log string) {
	f.end(errStopped)
	for _, in := range f.instances {
		_ = in.process.Kill()
		<-in.exited
		log += in.log.String()
	}
	return log
}

// invoke waits for an idle instance. It returns when the function has ended, or the fleet has.
func (f *fleet) invoke(event json.RawMessage, respond func(*http.Request)) error {
	if len(event) > maxPayloadBytes {
		return fmt.Errorf("an event of %d bytes is past Lambda's limit", len(event))
	}
	next := invocation{event, respond, make(chan struct{})}
	select {
	case f.waiting <- next:
	case <-f.ended.Done():
	}
	select {
	case <-next.done:
		return nil
	case <-f.ended.Done():
		return context.Cause(f.ended)
	}
}

// apiGateway routes what lies below a base path as the template says. Like `sam local`, it may be unable to stream.
func apiGateway(t *testing.T, tp template, fleets map[string]*fleet, base string, canStream bool) http.Handler {
	stage := tp.Resources["Api"].Properties.StageName
	return http.StripPrefix(base, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		function, matched, proxy := tp.match(r.Method, r.URL.EscapedPath())
		body, _ := io.ReadAll(r.Body)
		event := events.APIGatewayProxyRequest{
			HTTPMethod: r.Method, Path: r.URL.EscapedPath(), Resource: matched.Path, PathParameters: map[string]string{"proxy": proxy},
			MultiValueHeaders: map[string][]string{}, MultiValueQueryStringParameters: r.URL.Query(),
			Body: base64.StdEncoding.EncodeToString(body), IsBase64Encoded: true,
			RequestContext: events.APIGatewayProxyRequestContext{
				Stage: stage, Path: base + r.URL.EscapedPath(), DomainName: r.Host,
			},
		}
		for name, values := range r.Header {
			event.MultiValueHeaders[strings.ToLower(name)] = values
		}
		relay := relayWhole
		if canStream && matched.streams() {
			relay = relayStream
		}
		payload, err := json.Marshal(event)
		rig.Equal(t, "writing the event", err, nil)
		err = fleets[function].invoke(payload, func(result *http.Request) {
			rig.Equal(t, function+"'s outcome", result.PathValue("outcome"), "response")
			rig.Equal(t, function+"'s reply", relay(w, result), nil)
		})
		if !errors.Is(err, errStopped) { // A poll goes on after its connector has gone.
			rig.Equal(t, "invoking "+function, err, nil)
		}
	}))
}

func relayWhole(w http.ResponseWriter, result *http.Request) error {
	text, err := io.ReadAll(result.Body)
	if err != nil {
		return err
	}
	if len(text) > maxPayloadBytes {
		return fmt.Errorf("a reply of %d bytes is past Lambda's limit", len(text))
	}
	return writeReply(w, text)
}

func relayStream(w http.ResponseWriter, result *http.Request) error {
	stream := bufio.NewReader(result.Body)
	prelude, _ := stream.ReadBytes(0)
	rest := make([]byte, 7)
	if _, err := io.ReadFull(stream, rest); err != nil || !bytes.Equal(rest, make([]byte, 7)) {
		return fmt.Errorf("no prelude in %q", prelude)
	}
	if err := writeReply(w, prelude[:len(prelude)-1]); err != nil {
		return err
	}
	for piece := make([]byte, 4096); ; {
		n, err := stream.Read(piece)
		_, _ = w.Write(piece[:n])
		_ = http.NewResponseController(w).Flush()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// writeReply writes a buffered reply, or a prelude, which is one with no body.
func writeReply(w http.ResponseWriter, text []byte) error {
	var reply events.APIGatewayProxyResponse
	if err := json.Unmarshal(text, &reply); err != nil {
		return err
	}
	maps.Copy(w.Header(), reply.MultiValueHeaders)
	for name, value := range reply.Headers {
		w.Header().Set(name, value)
	}
	if challenge := w.Header().Values("WWW-Authenticate"); challenge != nil { // A REST API renames it.
		w.Header()["X-Amzn-Remapped-Www-Authenticate"] = challenge
		w.Header().Del("WWW-Authenticate")
	}
	w.WriteHeader(reply.StatusCode)
	_, _ = io.WriteString(w, reply.Body)
	return nil
}
