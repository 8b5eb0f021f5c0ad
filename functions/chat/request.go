package chat

import (
	"cmp"
	"context"
	"net/http"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/dialect/responses"
	"toolgate/functions/chat/loop"
	"toolgate/functions/chat/memory"
	"toolgate/functions/chat/once"
	"toolgate/functions/chat/remedy"
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/connection"
	"toolgate/shared/conversation"
	"toolgate/shared/ids"
	"toolgate/shared/mcpclient"
	"toolgate/shared/registry"
	"toolgate/shared/table"
	"toolgate/shared/upstream"
	"toolgate/shared/web"
)

// decoded is a request's body, in any dialect.
type decoded struct {
	*conv.Request

	// These are set on /v1/responses.
	dialect    *responses.Request
	referenced []string // The stored responses that its input has items of.
}

// namesResponses reports whether some of the request's history is in stored responses.
// Its Messages are then set only by recall.
func (d decoded) namesResponses() bool {
	return d.dialect != nil && (d.dialect.Previous != "" || len(d.referenced) > 0)
}

// A decoder reads a body in a dialect.
type decoder func(body []byte) (decoded, error)

// A request has been read. Its credential has not been checked.
type request struct {
	decoded
	replyID        string // Of the reply, and of the part and the pause that it may store.
	credential     auth.Credential
	body           []byte
	baseURL        string // The gateway's own.
	idempotencyKey string
	trace          mcpclient.Trace
	named          conversation.Ref // The conversation that it names, if it does.
	answers        *loop.Answers    // What the end of its history says to a pause.
}

func (r *request) owner() auth.Owner { return r.credential.Owner(r.EndUser) }

func (r *request) asker() memory.Asker {
	return memory.Asker{Owner: r.owner(), Named: r.named, IsPerson: r.credential.Person != ""}
}

// parse reads a request. The key is checked later, with the request's other reads.
// If the request is refused before that, a bad key is still the reason that is given.
func (s *service) parse(w http.ResponseWriter, r *http.Request, decode decoder) (*request, error) {
	credential, err := s.verifier.Presented(r.Context(), r.Header)
	if err != nil {
		return nil, err
	}
	parsed, err := readRequest(w, r, credential, decode)
	if err != nil {
		// A body that fails to arrive ends the request's context, which must not pass for a fault of the store.
		_, refusal := s.verifier.Authenticate(context.WithoutCancel(r.Context()), r.Header, api.ChatInvoke)
		return nil, cmp.Or(refusal, err)
	}
	parsed.trace = mcpclient.TraceIn(r.Header)
	parsed.baseURL = cmp.Or(s.URL, r.Header.Get(api.BaseURLHeader))
	return parsed, nil
}

func readRequest(w http.ResponseWriter, r *http.Request, credential auth.Credential, decode decoder) (*request, error) {
	body, err := web.ReadJSON(w, r)
	if err != nil {
		return nil, err
	}
	name, err := conversation.NameIn(r.Header)
	if err != nil {
		return nil, err
	}
	d, err := decode(body)
	if err != nil {
		return nil, err
	}
	answers, err := loop.ReadAnswers(d.Messages)
	if err != nil {
		return nil, err
	}
	return &request{
		decoded: d, replyID: ids.Random(), credential: credential, body: body, answers: answers,
		idempotencyKey: r.Header.Get("Idempotency-Key"), named: conversation.Named(credential.Owner(d.EndUser), name),
	}, nil
}

// An authorized request may use its model and reach its servers.
type authorized struct {
	*request
	caller  *auth.Caller
	routes  registry.Routes
	model   modelChoice
	lessons remedy.Wanted
	targets []*upstream.Target // One for each of Servers.

	keyEntry   *once.Entry // Nil if it has no Idempotency-Key.
	pauseEntry *once.Entry // Nil if it answers no pause.

	// At most one of these is set.
	search    *memory.Search
	responses *wantedResponses

	visible *memory.History // Set by history.
}

// history returns the request's messages as any app keeps them.
func (a *authorized) history() memory.History {
	if a.visible == nil {
		a.visible = new(memory.ReadHistory(a.caller.Org, a.Messages))
	}
	return *a.visible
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
	a.lessons = remedy.Want(&b, r.credential.Org, r.credential.PrincipalID(), r.Model)
	plan := s.opener.Plan(&b, connection.OwnerOf(r.credential, r.EndUser), specs...)
	if r.idempotencyKey != "" {
		a.keyEntry = once.Want(&b, r.owner(), once.Idempotency, r.idempotencyKey)
	}
	if r.answers.Pause != "" {
		a.pauseEntry = once.Want(&b, r.owner(), once.Pause, r.answers.Pause)
	}
	if err := s.wantHistory(ctx, &b, a); err != nil {
		return nil, err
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

// wantHistory adds to the first round trip the reads of whatever may lead from the request to a conversation.
func (s *service) wantHistory(ctx context.Context, b *table.Batch, a *authorized) error {
	if a.namesResponses() {
		a.responses = wantResponses(b, a.owner(), a.dialect, a.referenced)
		return nil
	}
	byText := len(a.Servers) > 0 || a.storesResponse()
	if !memory.HasStretch(a.Messages) || !byText && !memory.HasIDs(a.Messages) {
		return nil
	}
	hashKey, err := s.hashKey(ctx, a.credential)
	if err != nil {
		return err
	}
	a.visible = new(memory.ReadHistory(auth.Organisation{HashKey: hashKey}, a.Messages))
	a.search = memory.NewSearch(b, a.asker(), *a.visible, byText)
	return nil
}

// hashKey returns the key of a credential's organisation. That takes
// a round trip only if this instance has not served the organisation yet.
func (s *service) hashKey(ctx context.Context, credential auth.Credential) (string, error) {
	if key, known := s.hashKeys.Get(credential.Org); known {
		return key, nil
	}
	var b table.Batch
	check := credential.Want(&b)
	if err := s.Store.Read(ctx, &b); err != nil {
		return "", err
	}
	caller, err := s.chatCaller(check, "")
	if err != nil {
		return "", err
	}
	return caller.Org.HashKey, nil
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
	s.hashKeys.Add(caller.Org.ID, caller.Org.HashKey)
	return caller.ActingFor(endUser), nil
}
