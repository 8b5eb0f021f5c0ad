package chat

import (
	"cmp"
	"context"
	"net/http"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/loop"
	"toolgate/functions/chat/once"
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/ids"
	"toolgate/shared/registry"
	"toolgate/shared/table"
	"toolgate/shared/upstream"
	"toolgate/shared/web"
)

// A request has been read, in any dialect. Its credential has not been checked.
type request struct {
	*conv.Request
	id             string // Of the reply.
	credential     auth.Credential
	body           []byte
	idempotencyKey string
	answers        *loop.Answers // What the end of its history says to a pause.
}

func (r *request) owner() auth.Owner { return r.credential.Owner(r.EndUser) }

// A decoder reads a body in a dialect.
type decoder func(body []byte, credential auth.Credential) (*conv.Request, error)

// parse reads a request. The key is checked later, with the request's other reads.
// If the request is refused before that, a bad key is still the reason that is given.
func (s *service) parse(w http.ResponseWriter, r *http.Request, decode decoder) (*request, error) {
	parsed, err := readRequest(w, r, decode)
	if err != nil {
		// A body that fails to arrive ends the request's context, which must not pass for a fault of the store.
		_, refusal := auth.Authenticate(context.WithoutCancel(r.Context()), s.Store, r.Header, api.ChatInvoke)
		return nil, cmp.Or(refusal, err)
	}
	return parsed, nil
}

func readRequest(w http.ResponseWriter, r *http.Request, decode decoder) (*request, error) {
	credential, err := auth.Presented(r.Header)
	if err != nil {
		return nil, err
	}
	body, err := web.ReadJSON(w, r)
	if err != nil {
		return nil, err
	}
	decoded, err := decode(body, credential)
	if err != nil {
		return nil, err
	}
	answers, err := loop.ReadAnswers(decoded.Messages)
	if err != nil {
		return nil, err
	}
	return &request{
		Request: decoded, id: ids.Random(), credential: credential, body: body,
		idempotencyKey: r.Header.Get("Idempotency-Key"), answers: answers,
	}, nil
}

// An authorized request may use its model and reach its servers.
type authorized struct {
	*request
	caller  *auth.Caller
	routes  registry.Routes
	model   modelChoice
	targets []*upstream.Target // One for each of Servers.

	keyEntry   *once.Entry // Nil if it has no Idempotency-Key.
	pauseEntry *once.Entry // Nil if it answers no pause.
}

// authorize makes a request's first round trip, and checks all that it can without contacting a server or a model.
func (s *service) authorize(ctx context.Context, r *request) (*authorized, error) {
	a := &authorized{request: r}
	specs := make([]upstream.Spec, len(r.Servers))
	for i := range r.Servers {
		specs[i] = r.Servers[i].Spec
	}

	var b table.Batch
	check := r.credential.Want(&b)
	routes := registry.WantRoutes(&b, r.credential.Org)
	plan := s.opener.Plan(&b, r.credential.Org, specs...)
	if r.idempotencyKey != "" {
		a.keyEntry = once.Want(&b, r.owner(), once.Idempotency, r.idempotencyKey)
	}
	if r.answers.Pause != "" {
		a.pauseEntry = once.Want(&b, r.owner(), once.Pause, r.answers.Pause)
	}
	if err := s.Store.Read(ctx, &b); err != nil {
		return nil, err
	}

	caller, err := s.chatCaller(check, r.EndUser)
	if err != nil {
		return nil, err
	}
	a.caller = caller
	a.routes = routes.Row().Value
	if a.model, err = chooseModel(caller, a.routes, r.Model); err != nil {
		return nil, err
	}
	if a.targets, err = plan.Authorize(caller); err != nil {
		return nil, err
	}
	return a, nil
}

// chatCaller returns the caller of a check that has been read, if it may use this door.
func (s *service) chatCaller(check auth.Check, endUser string) (*auth.Caller, error) {
	caller, err := check.Caller(s.Store.Now())
	if err != nil {
		return nil, err
	}
	if err := caller.Require(api.ChatInvoke); err != nil {
		return nil, err
	}
	return caller.ActingFor(endUser), nil
}
