package remedy

// Ollama does not refuse a prompt that is past its context. It drops the oldest messages, and then cuts the
// last one. Only its count of the prompt's tokens shows that.

import (
	"fmt"
	"math/bits"
	"strings"
	"unicode"

	"toolgate/functions/chat/conv"
)

// smallestContext is the least that any version of Ollama gives a model by default, in tokens.
const smallestContext = 2048

// noteTruncation warns of an answer to less than the whole prompt. The signs are not proof, so it is no error.
func noteTruncation(p conv.Prompt, answer conv.Answer) conv.Answer {
	read := answer.Usage.Input
	if read <= 0 || !isOllamas(answer) {
		return answer
	}
	// A prompt that was cut fills the context exactly, and the usual sizes of that are powers of two.
	fillsContext := read >= smallestContext && bits.OnesCount64(uint64(read)) == 1
	if fillsContext || read < fewestTokens(p) {
		answer.Warnings = append(answer.Warnings, conv.Warning{
			Code: "prompt_truncated",
			Message: fmt.Sprintf("Ollama read only %d tokens, so it seems to have dropped part of the prompt "+
				"to fit its context. Raise OLLAMA_CONTEXT_LENGTH or the model's num_ctx, or shorten the prompt.", read),
		})
	}
	return answer
}

// fewestTokens counts the words of those parts of a prompt that every template shows. A word takes a token at least.
func fewestTokens(p conv.Prompt) int64 {
	var words int64
	count := func(text string) {
		for range strings.FieldsFuncSeq(text, endsWord) {
			words++
		}
	}
	for _, tool := range p.Tools {
		count(tool.Description)
	}
	for _, m := range p.Messages {
		for _, b := range m.Blocks {
			switch {
			case b.Kind == conv.KindText:
				count(b.Text)
			case b.Result != nil:
				count(b.Result.Text())
			}
		}
	}
	return words
}

// endsWord is false for accents and apostrophes, which a token can span.
func endsWord(r rune) bool {
	return !unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) && r != '\'' && r != '’'
}
