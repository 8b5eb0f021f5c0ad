// Package doctor checks a running gateway from outside, as its clients meet it.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"toolgate/infra/toolgate/console"
	"toolgate/infra/toolgate/gateway"
	"toolgate/shared/api"
)

// Command runs every check.
type Command struct {
	Model string `short:"m" env:"TOOLGATE_MODEL" placeholder:"NAME" help:"The model to ask. By default the first that is listed."`
}

// A result is what one check found.
type result struct {
	Check  string `json:"check"`
	Status string `json:"status"` // ok, failed or skipped.
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitzero"`
}

// An examination is one run of the checks.
type examination struct {
	client   api.Client
	model    string
	arrivals []arrival // Of the model's answer.

	issuer    string                 // The URL that the gateway gives as its own.
	providers []api.IdentityProvider // Those that sign people in.
}

// A check returns what it saw, or else a fault and its remedy.
type check struct {
	name, needs string
	run         func(context.Context) (string, error)
}

// A fault is a failure with its remedy.
type fault struct {
	error
	remedy string
}

func (f fault) Unwrap() error { return f.error }

// Run succeeds only if every check ran and passed.
func (c *Command) Run(ctx context.Context, out *console.Console) error {
	client, err := gateway.Connect(gateway.EnvAdminKey)
	if err != nil {
		return err
	}
	e := &examination{client: client, model: c.Model}
	var results []result
	passed := map[string]bool{"": true}
	for _, check := range []check{
		{"gateway", "", e.gateway},
		{"tables", "gateway", e.tables},
		{"keys", "gateway", e.keys},
		{"vault", "gateway", e.vault},
		{"model", "gateway", e.route},
		{"streaming", "model", e.streaming},
		{"mcp", "gateway", e.mcp},
		{"tunnels", "gateway", e.tunnels},
		{"portal", "gateway", e.portal},
		{"identity", "gateway", e.identity},
		{"domain", "identity", e.domain},
		{"sign-in", "identity", e.signIn},
		{"sealing", "gateway", e.sealing},
	} {
		r := result{Check: check.name, Status: "skipped", Detail: fmt.Sprintf("It needs the %s check to pass.", check.needs)}
		if passed[check.needs] {
			r = check.perform(ctx)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if results = append(results, r); r.Status == "ok" {
			passed[check.name] = true
		}
		if !out.JSON {
			_ = out.Result(nil, r.print) // The last Result reports any failure.
		}
	}
	if err := out.Result(results, func(console.Page) {}); err != nil {
		return err
	}
	if left := len(results) + 1 - len(passed); left > 0 {
		return fmt.Errorf("%d of %d checks did not pass", left, len(results))
	}
	return nil
}

func (c check) perform(ctx context.Context) result {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	detail, err := c.run(ctx)
	if err == nil {
		return result{Check: c.name, Status: "ok", Detail: detail}
	}
	f, _ := errors.AsType[fault](err)
	r := result{Check: c.name, Status: "failed", Detail: err.Error(), Remedy: f.remedy}
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		if refusal.RequestID != "" {
			r.Detail += " (request " + refusal.RequestID + ")"
		}
		if refusal.Code == "permission_denied" {
			r.Remedy = "Set TOOLGATE_ADMIN_KEY to a key with every permission, such as `toolgate init --new-key` prints."
		}
	}
	return r
}

func (r result) print(p console.Page) {
	p.Line("%-8s %-10s %s", r.Status, r.Check, r.Detail)
	if r.Remedy != "" {
		p.Line("%-8s %-10s %s", "", "remedy:", r.Remedy)
	}
}

// tidying returns a context that outlasts an interruption, in which to undo what a check did.
func tidying(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
}
