// Package loop runs one turn of a conversation: it asks the model, takes its calls through the gate,
// and asks again, until the model has answered or the caller has to. It knows no wire format and no provider.
//
// A round is one answer of the model, and the calls in it. Each of those calls has a Slot until the round
// is over. A Turn outlives its request if it pauses, and a Run is one request's part of it.
package loop

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/toolbox"
	"toolgate/shared/api"
	"toolgate/shared/auth"
	"toolgate/shared/conversation"
	"toolgate/shared/gate"
	"toolgate/shared/mcpclient"
	"toolgate/shared/table"
)

// maxTurnBytes bounds a turn's hidden history. No model's context holds as much.
const maxTurnBytes = 16 << 20

// Config is what a Run works with.
type Config struct {
	Store    *table.Store
	Gate     *gate.Gate
	Caller   *auth.Caller
	Tools    *toolbox.Box
	Model    conv.Model
	MaxTools int // In a prompt, if the model's limit is known.

	Prompt    conv.Prompt             // As the caller sent it.
	Turn      *Turn                   // A new one, or one that is resumed. The run changes it.
	Inherited []conversation.Exposure // Of the earlier turns that the prompt goes on from.

	Instructions []string // As in conv.Request.
	Backlog      *Backlog // Nil unless Inherited, or the turn itself, lacks readings.
	Forgotten    bool     // The turn has no server and is not kept, so nothing will ask what it has read.

	Trace        mcpclient.Trace // Of the request. It goes with each call.
	Conversation conversation.Ref
	Replacements []Replacement // For messages that come before the turn, in order.

	// PauseWithin, if it is set, makes the turn end as conv.Paused at the
	// limit on rounds, or between rounds when the deadline is this near.
	PauseWithin time.Duration

	Emit func(conv.Event) // Gets each Delta and ServerCall.
	Warn func(conv.Warning)
}

// A Result is how far a run got. It says so after an error too.
type Result struct {
	End         conv.End          // Without the questions and the warnings.
	Calls       []conv.ServerCall // Those that were emitted.
	AskedModel  bool
	ServerAsked bool // A call has reached its server, which answered with a question.
}

// A Run is one request's part of a turn.
type Run struct {
	Config // Its Prompt has only the messages that come before the turn.
	result Result

	written []string // As in gate.Call.

	// mu guards Turn.Bytes, Turn.Images, outcomeWrites and result.ServerAsked while calls run side by side.
	mu            sync.Mutex
	outcomeWrites []*gate.OutcomeWrite // Those that have not been waited for.

	unconnected   []*unconnectedCall // Those of the round that the caller has yet to be told of.
	toldToConnect []string           // The reasons that it has been given already.

	toldShortened bool
	warned        []conv.Warning // By warnOnce.
	toldLost      []string       // The servers of whose lost sessions the caller has been warned.
	spoke         bool           // The reply has text already, so a later round's begins a new paragraph.
	endsInCall    bool           // The last thing in the reply so far is a call.
	answerBegun   bool           // Some of the latest answer has been emitted.
	unsent        conv.Native    // Of the latest answer. See conv.Answer.
}

// New returns a run that is ready for its first round. It has read the caller's history.
func New(config Config) (*Run, error) {
	r := &Run{Config: config}
	choice, err := resolveChoice(config.Prompt, config.Tools)
	if err != nil {
		return nil, err
	}
	r.Prompt.Choice = choice

	history := r.Turn.Before(config.Prompt.Messages)
	prompt, supplied, restored := assemble(history, config.Replacements)
	r.Prompt.Messages = prompt
	r.aliasEchoedArguments()
	for _, earlier := range r.Inherited {
		r.Turn.expose(earlier)
	}
	switch {
	case r.Backlog != nil: // The caller's account of the restored turns has their functions' results.
		r.exposeToReadings(config.Prompt.Messages)
	case !r.Forgotten:
		r.exposeToReadings(supplied)
	}
	r.exposeToSupplied(supplied)
	if !r.Tools.Empty() {
		r.written = slices.Concat(r.Instructions, writtenIn(history, r.Turn.History, r.Turn.Later))
	}
	r.loadToolsUsedIn(history)
	r.loadTools(r.Tools.ByAlias(choice.Name))
	if len(restored) > 0 {
		r.Turn.limitRestored(restored, r.Caller.Org.Settings.MaxHistoryChars)
	}
	return r, nil
}

// resolveChoice lets tool_choice name an MCP tool as its server does.
func resolveChoice(prompt conv.Prompt, tools *toolbox.Box) (conv.Choice, error) {
	choice := prompt.Choice
	if choice.Name == "" || hasFunction(prompt, choice.Name) {
		return choice, nil
	}
	aliases := tools.Named(choice.Name)
	if len(aliases) != 1 {
		return choice, api.Invalid("tool_choice",
			"tool_choice names %.200q, which matches %d of the request's tools. Write an MCP tool as SERVER.TOOL.",
			choice.Name, len(aliases))
	}
	choice.Name = aliases[0]
	return choice, nil
}

// hasFunction reports whether a name is that of one of the caller's own tools.
func hasFunction(prompt conv.Prompt, name string) bool {
	return slices.ContainsFunc(prompt.Tools, func(tool conv.Tool) bool { return tool.Name == name })
}

// Loop runs the turn until it ends, or until Turn.Waiting. When it returns, the outcome of every call is durable.
func (r *Run) Loop(ctx context.Context) (Result, error) {
	err := r.runRounds(ctx)
	err = cmp.Or(err, r.awaitOutcomes())
	if err == nil && !r.unsent.IsZero() {
		r.Emit(conv.Event{Delta: &conv.Delta{Native: r.unsent}})
	}
	return r.result, err
}

func (r *Run) runRounds(ctx context.Context) error {
	for _, call := range r.Turn.Unreported {
		r.report(call)
	}
	if err := r.checkToolCount(); err != nil {
		return err
	}
	end := &r.result.End
	for round := 1; ; round++ {
		if err := r.runCalls(ctx); err != nil {
			return err
		}
		if err := r.askToConnect(); err != nil {
			return err
		}
		if r.Turn.Waiting() {
			end.Finish = conv.Calls
			return nil
		}
		r.Turn.closeRound()
		r.Tools.LiftLosses() // The model reads this round's results before it chooses another call.
		if r.shouldHandBack(ctx, round) {
			end.Finish = conv.Paused
			return nil
		}

		limit, atLimit := r.limitReached(round)
		if atLimit {
			r.Warn(limit)
		}
		answer, err := r.askModel(ctx, atLimit)
		if err == nil && r.cameToNothing(answer) { // As when its provider could not parse a call, often by chance.
			answer, err = r.askModel(ctx, atLimit)
		}
		if err != nil {
			return err
		}
		if !isWhole(answer.Finish) || atLimit || len(answer.Message.Calls()) == 0 {
			return r.endWith(answer)
		}
		r.openRound(answer.Message)
	}
}

// shouldHandBack reports whether the caller is to go on with a request of its own. Its history must
// then say what this one did, and leave the model to speak next. Both take a reply that ends in a call.
func (r *Run) shouldHandBack(ctx context.Context, round int) bool {
	if r.PauseWithin == 0 || !r.endsInCall {
		return false
	}
	deadline, _ := ctx.Deadline()
	return round > r.Caller.Org.Settings.MaxRounds || time.Until(deadline) < r.PauseWithin
}

// limitReached reports whether a round must be the last, and have no tools. The warning says why.
func (r *Run) limitReached(round int) (conv.Warning, bool) {
	used, maxTokens := r.result.End.Usage, int64(r.Caller.Org.Settings.MaxRequestTokens)
	switch maxRounds := r.Caller.Org.Settings.MaxRounds; {
	case round > maxRounds:
		return conv.Warning{Code: "max_rounds", Message: fmt.Sprintf(
			"The model still wanted tools after the limit of %d rounds, and answered without them.", maxRounds)}, true
	case used.Input+used.Output >= maxTokens:
		return conv.Warning{Code: "max_request_tokens", Message: fmt.Sprintf(
			"The request's rounds passed the limit of %d tokens, and the model answered without tools.", maxTokens)}, true
	case r.Turn.Bytes > maxTurnBytes:
		return conv.Warning{Code: "max_turn_size", Message: fmt.Sprintf(
			"The turn's calls and results passed the limit of %d MB, and the model answered without tools.",
			maxTurnBytes>>20)}, true
	}
	return conv.Warning{}, false
}

// CountTokens returns the input tokens of the next round, and asks the model nothing else.
func (r *Run) CountTokens(ctx context.Context) (int64, error) {
	return r.Model.Count(ctx, r.nextPrompt())
}

func (r *Run) nextPrompt() conv.Prompt {
	prompt := r.Prompt
	prompt.Messages = slices.Concat(prompt.Messages, r.Turn.History)
	if r.Turn.shed(prompt.Messages) && !r.toldShortened {
		r.toldShortened = true
		r.Warn(conv.Warning{
			Code: "history_shortened", Message: "The conversation is long, so the model is no longer shown its oldest results.",
		})
	}
	prompt.Tools = r.Tools.Offer(prompt.Tools, r.Turn.Loaded)
	// A model that had to call a tool in every round could never answer.
	if prompt.Choice.Mode == conv.Required && reflect.DeepEqual(prompt.Choice, r.Turn.Obeyed) {
		prompt.Choice = conv.Choice{}
	}
	return prompt
}

// askModel gets the model's next answer. While the provider finds the prompt too long, it sheds results and asks again.
func (r *Run) askModel(ctx context.Context, withoutTools bool) (conv.Answer, error) {
	for {
		answer, err := r.askOnce(ctx, withoutTools)
		if err == nil || len(answer.Message.Blocks) > 0 || !r.shedAfter(err) {
			return answer, err
		}
	}
}

func (r *Run) askOnce(ctx context.Context, withoutTools bool) (conv.Answer, error) {
	prompt := r.nextPrompt()
	if withoutTools {
		prompt.Tools = nil
	}
	r.result.AskedModel = true
	r.answerBegun = false
	needsParagraph := r.spoke
	answer, err := r.Model.Complete(ctx, prompt, func(delta conv.Delta) {
		if delta.Text != "" {
			delta.Paragraph = delta.Paragraph || needsParagraph
			needsParagraph = false
			r.spoke = true
		}
		r.answerBegun = true
		r.endsInCall = false
		r.Emit(conv.Event{Delta: &delta})
	})

	for _, warning := range answer.Warnings {
		r.warnOnce(warning)
	}
	end := &r.result.End
	end.Usage.Add(answer.Usage)
	end.Native = answer.Native
	end.StopSequence = answer.StopSequence
	r.unsent = answer.Unsent
	r.Turn.exposeToProviderTools(answer.Message)
	if !r.Forgotten {
		r.Turn.expose(readByProviderFor(answer))
	}
	return answer, err
}

// warnOnce gives a warning that several rounds or calls may have in common.
func (r *Run) warnOnce(warning conv.Warning) {
	if !slices.Contains(r.warned, warning) {
		r.warned = append(r.warned, warning)
		r.Warn(warning)
	}
}

// report emits a call that the gate has settled.
func (r *Run) report(call conv.ServerCall) {
	r.result.Calls = append(r.result.Calls, call)
	if call.Sent {
		r.result.End.Usage.MCPCalls++
	}
	r.endsInCall = true
	r.Emit(conv.Event{ServerCall: &call})
}
