package loop

import (
	"fmt"
	"net/http"
	"slices"

	"toolgate/functions/chat/conv"
	"toolgate/shared/api"
)

// isWhole reports whether a model that stopped for this reason has said all that it meant to. Only then are
// its calls made. Any other reason may mean that they are cut short, or that their provider disowns them.
func isWhole(finish conv.Finish) bool {
	return finish == conv.Stop || finish == conv.Calls || finish == conv.Paused
}

// isKnown reports whether every dialect has a word for a reason.
func isKnown(finish conv.Finish) bool {
	return isWhole(finish) || finish == conv.Length || finish == conv.Filtered
}

// cameToNothing reports whether the model gave up before it had said anything, so that it can be asked again.
func (r *Run) cameToNothing(answer conv.Answer) bool {
	return !isKnown(answer.Finish) && len(answer.Message.Blocks) == 0 && !r.answerBegun
}

// endWith ends the turn with an answer whose calls, if it has any, are not made.
//
// After an unknown reason, text is still the caller's to judge, and goes out under that reason's
// name. An answer without text would pass for a model that had nothing to say, so it is an error.
func (r *Run) endWith(answer conv.Answer) error {
	if !isKnown(answer.Finish) {
		why := fmt.Sprintf("The model stopped for the reason %.100q", answer.Finish)
		if len(answer.Message.Calls()) > 0 {
			why += ", so the calls in its last answer were not made"
		}
		if !slices.ContainsFunc(answer.Message.Blocks, hasText) {
			return api.Errorf(http.StatusBadGateway, "model_interrupted", "%s. It gave no answer.", why)
		}
		r.Warn(conv.Warning{Code: "model_stopped", Message: why + ". The answer may be incomplete."})
	}
	r.result.End.Finish = answer.Finish
	if answer.Finish == conv.Calls {
		r.result.End.Finish = conv.Stop
	}
	r.Turn.conclude(answer.Message)
	return nil
}

func hasText(block conv.Block) bool { return block.Kind == conv.KindText && block.Text != "" }
