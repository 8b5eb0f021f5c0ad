package deploy_test

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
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

// An instance is a function's binary, as a process behind Lambda's Runtime API.
type instance struct {
	waiting chan invocation
	exited  chan struct{}
	log     bytes.Buffer // Read it only after stop.
	stop    func()
}

type invocation struct {
	event   json.RawMessage
	respond func(result *http.Request)
	done    chan struct{}
}

func startInstance(t *testing.T, f resource, env []string) *instance {
	t.Helper()
	in, running := &instance{waiting: make(chan invocation), exited: make(chan struct{})}, make(chan invocation, 1)
	const base = "/2018-06-01/runtime/invocation/"
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+base+"next", func(w http.ResponseWriter, r *http.Request) {
		select {
		case next := <-in.waiting:
			running <- next
			deadline := time.Now().Add(time.Duration(f.Properties.Timeout) * time.Second)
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

	binary := outside.Program(t, f.Properties.CodeURI)
	process := command(t, append(env, "AWS_LAMBDA_RUNTIME_API="+serve(t, mux).Listener.Addr().String()), binary)
	process.Stdout, process.Stderr = &in.log, &in.log
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(in.exited)
		_ = process.Wait()
	}()
	in.stop = func() { _ = process.Process.Kill(); <-in.exited }
	check.Cleanup(t, func() {
		if in.stop(); t.Failed() {
			t.Logf("the log of %s:\n%s", f.Properties.CodeURI, &in.log)
		}
	})
	return in
}

// invoke returns when the function has ended, or its process has.
func (in *instance) invoke(event json.RawMessage, respond func(*http.Request)) error {
	next := invocation{event, respond, make(chan struct{})}
	select {
	case in.waiting <- next:
	case <-in.exited:
	}
	select {
	case <-next.done:
		return nil
	case <-in.exited:
		return errors.New("the process has ended")
	}
}

// apiGateway routes what lies below a base path as the template says. Like `sam local`, it may be unable to stream.
func apiGateway(t *testing.T, tp template, instances map[string]*instance, base string, canStream bool) http.Handler {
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
		err = instances[function].invoke(payload, func(result *http.Request) {
			rig.Equal(t, function+"'s outcome", result.PathValue("outcome"), "response")
			rig.Equal(t, function+"'s reply", relay(w, result), nil)
		})
		rig.Equal(t, "invoking "+function, err, nil)
	}))
}

func relayWhole(w http.ResponseWriter, result *http.Request) error {
	text, err := io.ReadAll(result.Body)
	if err != nil {
		return err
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
