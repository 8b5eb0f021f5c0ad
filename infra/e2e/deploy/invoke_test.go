package deploy_test

import (
	"io"
	"net/http"
	"sync"
	"sync/atomic"

	"toolgate/infra/e2e/rig"
)

// A lambdaService stands in for Lambda's asynchronous Invoke.
type lambdaService struct {
	iam
	fleets map[string]*fleet

	refusing atomic.Bool
	running  sync.WaitGroup
}

// endpoint returns the service as one function reaches it, under that function's role.
func (l *lambdaService) endpoint(caller string) string {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /2015-03-31/functions/{name}/invocations", func(w http.ResponseWriter, r *http.Request) {
		rig.Equal(l.t, "invocation type", r.Header.Get("X-Amz-Invocation-Type"), "Event")
		event, _ := io.ReadAll(r.Body)
		for id, f := range l.tp.all(functionType) {
			if f.Properties.FunctionName != r.PathValue("name") {
				continue
			}
			if l.check(caller, attempt{action: "lambda:InvokeFunction", resource: id + ".Arn"}); l.refusing.Load() {
				w.WriteHeader(http.StatusBadRequest)
			} else {
				l.start(id, event)
				w.WriteHeader(http.StatusAccepted)
			}
			return
		}
		l.t.Errorf("%s invokes %s, which the template lacks", caller, r.PathValue("name"))
		w.WriteHeader(http.StatusNotFound)
	})
	return serve(l.t, mux).URL
}

// sweep is one tick of a function's schedule. It returns when all that followed has ended.
func (l *lambdaService) sweep(function string) {
	l.running.Wait()
	l.start(function, []byte(l.tp.Resources[function].Properties.Events["Sweep"].Properties.Input))
	l.running.Wait()
}

// start queues an event for a function, which must handle it without an error.
func (l *lambdaService) start(function string, event []byte) {
	l.running.Go(func() {
		rig.Equal(l.t, "invoking "+function, l.fleets[function].invoke(event, func(result *http.Request) {
			text, _ := io.ReadAll(result.Body)
			rig.Equal(l.t, function+"'s outcome "+string(text), result.PathValue("outcome"), "response")
		}), nil)
	})
}
