package chat

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/loop"
	"toolgate/functions/chat/memory"
	"toolgate/functions/chat/once"
	"toolgate/functions/chat/toolbox"
	"toolgate/shared/api"
	"toolgate/shared/conversation"
	"toolgate/shared/evidence"
	"toolgate/shared/gate"
	"toolgate/shared/table"
	"toolgate/shared/upstream"
	"toolgate/shared/web"
)

// windDown is the part of a function's time that is kept for finishing a request.
const windDown = 10 * time.Second

// A writer gives a reply's events, or the error that ends it, a dialect's form.
type writer interface {
	Emit(conv.Event)
	Fail(error)
	Close()
}

// serve answers a request, and closes the writer.
func (s *service) serve(httpCtx context.Context, r *request, out writer) {
	defer out.Close()
	deadline := s.deadline(httpCtx)
	web.SetReplyDeadline(httpCtx, deadline)
	// The work is not tied to the connection, so that a client that hangs up can come back for the reply.
	ctx, cancel := context.WithDeadline(context.WithoutCancel(httpCtx), deadline)
	defer cancel()

	var w *work
	err := table.Retry(ctx, func() error {
		a, err := s.authorize(ctx, r)
		if err == nil {
			w, err = s.takeWork(ctx, a)
		}
		return err
	})
	switch {
	case err != nil:
	case w.ready != nil:
		err = w.ready.Emit(out.Emit)
	case w.samePause != nil:
		s.newExchange(w, out.Emit).giveSamePause(ctx)
	default:
		if !w.holdsAny() { // Nobody can come back for this reply, so the work may end with its client.
			defer context.AfterFunc(httpCtx, cancel)()
		}
		err = s.newExchange(w, out.Emit).run(ctx)
	}
	if err != nil {
		out.Fail(err)
	}
}

// deadline returns when a request must stop working: after its own time, or shortly before the platform's.
func (s *service) deadline(httpCtx context.Context) time.Time {
	deadline := time.Now().Add(s.timing.Request)
	if platform, ok := httpCtx.Deadline(); ok && platform.Add(-windDown).Before(deadline) {
		return platform.Add(-min(windDown, time.Until(platform)/10))
	}
	return deadline
}

// An exchange is a request that runs a turn, and the reply that it has given so far.
type exchange struct {
	*service
	*work
	out      func(conv.Event)
	warnings []conv.Warning
	reply    once.Reply // Collected only if a later request can come back for it.
	usage    *evidence.Record
}

func (s *service) newExchange(w *work, out func(conv.Event)) *exchange {
	return &exchange{service: s, work: w, out: out, warnings: slices.Clone(w.warnings)}
}

func (x *exchange) warn(warning conv.Warning) { x.warnings = append(x.warnings, warning) }

func (x *exchange) emit(e conv.Event) {
	if x.holdsAny() || x.storesResponse() {
		x.reply.Add(e)
	}
	x.out(e)
}

// run emits the reply, or returns the error that ends it.
func (x *exchange) run(ctx context.Context) error {
	p, err := x.prepare(ctx)
	if err != nil {
		return x.finish(ctx, ending{servers: new(upstream.Connections), err: x.explain(ctx, err)})
	}
	p.servers.ReportSightings(ctx)
	start := x.startOf(x.request)
	if x.dialect != nil {
		start.Listings = x.dialect.NewListings(p.tools.Listings())
	}
	x.emit(conv.Event{Start: start})

	result, err := p.run.Loop(ctx)
	return x.finish(ctx, ending{p.servers, p.restored, result, x.explain(ctx, err)})
}

func (s *service) startOf(r *request) *conv.Start {
	return &conv.Start{ID: r.replyID, Model: r.Model, Created: s.Store.Now()}
}

// explain gives the true cause of an error that came from the end of the request's context.
func (x *exchange) explain(ctx context.Context, err error) error {
	switch {
	case err == nil || ctx.Err() == nil:
		return err
	case errors.Is(ctx.Err(), context.Canceled):
		return api.Errorf(499, "client_closed_request", "The caller hung up.")
	}
	return api.Errorf(http.StatusGatewayTimeout, "request_timeout",
		"The request ran past the limit of %v seconds.", x.timing.Request.Seconds())
}

// prepared is an exchange that is ready for its first round. Its servers must be closed.
type prepared struct {
	servers  *upstream.Connections
	tools    *toolbox.Box
	restored memory.Restored
	run      *loop.Run
}

// prepare opens the servers and the model, in the request's second round trip. After an error it holds nothing.
func (x *exchange) prepare(ctx context.Context) (*prepared, error) {
	gateServers := make([]*gate.Server, len(x.targets))
	for i, target := range x.targets {
		gateServers[i] = &target.Server
	}
	restored := x.restore()
	stored := loop.StoredIn(x.turn, x.Messages, restored.Replacements)
	sources := stored.Sources()
	backlog := x.path.Backlog() // A result that is withheld loses its source.

	var b table.Batch
	wantedWithheld, err := gate.WantWithheld(&b, x.caller, sources)
	if err != nil {
		return nil, err
	}
	var withheld map[gate.Source]bool
	lister := gate.WantLister(&b, x.caller, gateServers)
	first := wantModel(&b, x.caller.Org.ID, x.model, x.lessons)
	var model conv.Model
	servers, err := x.opener.Open(ctx, upstream.Request{
		Caller: x.caller, Targets: x.targets, BaseURL: x.baseURL,
		Resume: x.links, Needed: x.turn.Awaited(), Batch: &b,
		// Sessions go with the turns that the model sees, since it counts on what their calls set up.
		Conversation: conversation.Ref{ID: x.conversationID},
		Branch:       conversation.Branch{Earlier: x.path.IDs(), Part: x.replyID},
		AfterBatch: func() (err error) {
			if withheld, err = wantedWithheld.Withheld(); err != nil {
				return err
			}
			model, err = x.openChain(ctx, first)
			return err
		},
	})
	if err != nil {
		return nil, err
	}

	stored.Withhold(withheld)
	x.warnings = append(x.warnings, withheldWarnings(sources, withheld)...)
	tools, warnings := toolbox.New(x.Servers, servers.Each, lister, x.Tools)
	x.warnings = append(x.warnings, warnings...)
	if x.inFormat1 {
		traced, err := x.withholdInFormat1Turn(ctx, tools)
		if err != nil {
			servers.Close(ctx)
			return nil, err
		}
		backlog = &loop.Backlog{Sources: slices.Concat(sources, traced)}
	}
	run, err := x.newRun(model, tools, restored, backlog)
	if err != nil {
		servers.Close(ctx)
		return nil, err
	}
	return &prepared{servers, tools, restored, run}, nil
}

// restore finds what the conversation's earlier turns stand in for, and warns if some of that cannot be shown.
func (x *exchange) restore() memory.Restored {
	if !x.remembers() && x.search == nil {
		return memory.Restored{}
	}
	messages, history := x.turn.Before(x.Messages), x.history()
	if len(messages) < len(x.Messages) {
		history = memory.ReadHistory(x.caller.Org, messages)
	}
	restored := x.earlier().Restore(history, messages, x.showsHistory() && !x.earlierIsAnothers, x.found.Lost)
	if restored.Missing && x.showsHistory() {
		x.warn(conv.Warning{
			Code: "history_not_restored",
			Message: "Some earlier calls could not be restored, and the model has been told so. They were not kept, " +
				"have expired, were made with other credentials, or cannot be told from another conversation's.",
		})
	}
	return restored
}

func (x *exchange) newRun(
	model conv.Model, tools *toolbox.Box, restored memory.Restored, backlog *loop.Backlog,
) (*loop.Run, error) {
	config := loop.Config{
		Store: x.Store, Gate: x.gate, Caller: x.caller, Tools: tools, Model: model, MaxTools: x.model.maxTools(),
		Prompt: x.Prompt, Turn: x.turn, Inherited: []conversation.Exposure{x.found.Exposure, x.path.Last().Exposure},
		Conversation: x.conversationRef(), Replacements: restored.Replacements, Emit: x.emit, Warn: x.warn,
		Instructions: slices.Concat(x.Instructions, x.earlierInstructions), Backlog: backlog, Forgotten: !x.remembers(),
		Trace: x.trace,
	}
	if x.Resumable {
		config.PauseWithin = x.timing.Request / 5
	}
	return loop.New(config)
}

// countTokens returns the input tokens of a request's first round, and runs nothing.
func (s *service) countTokens(ctx context.Context, r *request) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timing.Request)
	defer cancel()
	a, err := s.authorize(ctx, r)
	if err != nil {
		return 0, err
	}
	recalled, err := s.recall(ctx, a)
	if err != nil {
		return 0, err
	}
	w, err := s.newTurn(ctx, recalled)
	if err != nil {
		return 0, err
	}
	p, err := s.newExchange(w, func(conv.Event) {}).prepare(ctx)
	if err != nil {
		return 0, err
	}
	defer p.servers.Close(ctx)
	return p.run.CountTokens(ctx)
}
