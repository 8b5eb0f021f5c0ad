package claude

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider"
	"toolgate/shared/rawjson"
)

const noArguments = "{}"

// Input returns the text of a call's input. Some servers send the object as a string.
func Input(input rawjson.Value) string {
	if text, isText := rawjson.Text(input); isText || rawjson.Absent(input) {
		return text
	}
	return string(input)
}

// isStartedAgainBy reports whether the start of a call only goes on with this open one.
// Servers that translate Chat Completions may write a start for each of its fragments.
func (p *Part) isStartedAgainBy(call *conv.Call) bool {
	if p.Call == nil || call == nil || !isBlank(call.Arguments) {
		return false
	}
	isSame := call.ID != "" && call.ID == p.Call.ID && call.Name == p.Call.Name
	return call.Name == "" || isSame && !conv.IsObject(p.Body.String())
}

// isBlank reports whether arguments say nothing, like the placeholder that a block starts with.
func isBlank(arguments string) bool {
	const longestBlank = 16
	if len(arguments) > longestBlank {
		return false
	}
	packed := strings.Join(strings.Fields(arguments), "")
	return packed == "" || packed == noArguments || packed == "null"
}

// arguments returns a call's arguments, and whether its start and its deltas agree on them.
// Servers put them in either place or in both, and some send {} before them or send them twice.
func (p *Part) arguments() (_ string, agreed bool) {
	versions := slices.DeleteFunc(append(objectsIn(p.Body.String()), p.Call.Arguments), isBlank)
	if len(versions) == 0 {
		return noArguments, true
	}
	first := versions[0]
	differs := func(other string) bool {
		return !bytes.Equal(rawjson.Canonical(rawjson.Value(other)), rawjson.Canonical(rawjson.Value(first)))
	}
	return first, !slices.ContainsFunc(versions[1:], differs)
}

// objectsIn returns the JSON objects that follow each other in a text. Any other text is returned whole.
func objectsIn(text string) []string {
	var objects []string
	values := jsontext.NewDecoder(strings.NewReader(text), rawjson.Lenient)
	for values.PeekKind() == '{' {
		object, err := values.ReadValue()
		if err != nil {
			break
		}
		objects = append(objects, string(object))
	}
	if strings.TrimSpace(text[values.InputOffset():]) != "" {
		return []string{text}
	}
	return slices.Compact(objects)
}

// CheckCalls returns an error if a call that would be made may have other arguments than the model wrote.
// Call it when the reply is over, before the blocks that are still open are stopped.
func (r *Reply) CheckCalls() error {
	if finish := r.Finish(); finish != conv.Stop && finish != conv.Calls && finish != conv.Paused {
		return nil // None will be made.
	}
	var lacksArguments, strayArguments bool
	var doubt string
	for _, part := range r.parts {
		if part.Call == nil {
			continue
		}
		arguments, agreed := part.arguments()
		none := arguments == noArguments && !conv.IsObject(part.Body.String())
		switch {
		case part.Call.Name == "":
			strayArguments = strayArguments || !none
		case !agreed:
			doubt = cmp.Or(doubt, "a call in it has two different sets of arguments")
		case !part.stopped && (none || !conv.IsObject(arguments)):
			doubt = cmp.Or(doubt, "a call in it has no end, and its arguments are not whole")
		default:
			lacksArguments = lacksArguments || arguments == noArguments
		}
	}
	if lacksArguments && strayArguments {
		doubt = cmp.Or(doubt, "it has a call without arguments, and arguments without a call")
	}
	if doubt != "" {
		return provider.Unusable(doubt + ", so none of its calls was made")
	}
	return nil
}
