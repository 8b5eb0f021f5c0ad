package provider

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider/adapt"
	"toolgate/shared/rawjson"
)

// Fields build a JSON object in which what is raw keeps its bytes. What is not
// set is left out: each function here gives nil for a zero value.
type Fields rawjson.Object

// Typed begins an object that has a type.
func Typed(kind string) Fields { return Field("type", Text(kind)) }

// Field begins an object.
func Field(name string, value rawjson.Value) Fields { return Fields(nil).With(name, value) }

// With sets a member, unless the value is nil.
func (f Fields) With(name string, value rawjson.Value) Fields {
	if value == nil {
		return f
	}
	out := append(make(rawjson.Object, 0, len(f)+1), f...)
	out.Set(name, value)
	return Fields(out)
}

// And sets the members.
func (f Fields) And(members rawjson.Object) Fields {
	out := rawjson.Object(slices.Clone(f))
	index := make(map[string]int, len(out))
	for i, m := range out {
		index[m.Name] = i
	}
	for _, m := range members {
		if i, set := index[m.Name]; set {
			out[i] = m
		} else {
			index[m.Name], out = len(out), append(out, m)
		}
	}
	return Fields(out)
}

// JSON returns the object.
func (f Fields) JSON() rawjson.Value {
	if len(f) == 0 {
		return nil
	}
	return rawjson.Object(f).JSON()
}

// List returns a list of objects.
func List(objects []Fields) rawjson.Value { return listOf(objects, Fields.JSON) }

// Texts returns a list of strings.
func Texts(texts []string) rawjson.Value { return listOf(texts, rawjson.String) }

func listOf[T any](list []T, encode func(T) rawjson.Value) rawjson.Value {
	if len(list) == 0 {
		return nil
	}
	out := make([]rawjson.Value, len(list))
	for i, element := range list {
		out[i] = encode(element)
	}
	return rawjson.Array(out)
}

// Text returns a string.
func Text(text string) rawjson.Value {
	if text == "" {
		return nil
	}
	return rawjson.String(text)
}

// Flag returns true.
func Flag(set bool) rawjson.Value {
	if !set {
		return nil
	}
	return rawjson.Value("true")
}

// Count returns an integer.
func Count(n int64) rawjson.Value {
	if n == 0 {
		return nil
	}
	return strconv.AppendInt(nil, n, 10)
}

// Number returns an option that may be set to zero.
func Number[T int64 | float64](n *T) rawjson.Value {
	if n == nil {
		return nil
	}
	return strconv.AppendFloat(nil, float64(*n), 'f', -1, 64)
}

// Inner returns the members of a member.
func Inner(in rawjson.Object, name string) rawjson.Object {
	members, _ := rawjson.Members(in.Get(name))
	return members
}

// Tokens returns a member that is a count, and whether it is one.
func Tokens(in rawjson.Object, name string) (int64, bool) {
	n, err := strconv.ParseUint(string(in.Get(name)), 10, 40)
	if err != nil {
		return 0, false
	}
	return int64(n), true
}

// Digest returns 32 characters that stand for an identifier which a provider would not take.
func Digest(id string) string {
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:16])
}

// Parameters returns a function's schema with the type and the properties that
// OpenAI's formats require, and that others can do without.
func Parameters(schema rawjson.Value) rawjson.Value {
	if rawjson.Has(schema, "properties") {
		return schema
	}
	members, _ := rawjson.Members(schema)
	return Typed("object").And(members).With("properties", rawjson.Value("{}")).JSON()
}

// NoForm is the refusal of media that a provider cannot take.
func NoForm(m *conv.Media) error {
	what := "An image"
	if m.Document {
		what = "A document"
	}
	if m.Data == "" {
		return conv.Untranslatable("messages", what+" given by its URL")
	}
	return conv.Untranslatable("messages", what+" of type "+m.Type)
}

// Effort returns a level of reasoning for a model that takes no budget, or "" to leave it to the model.
func Effort(r *conv.Reasoning) string {
	switch {
	case r == nil:
		return ""
	case r.Effort != "" || r.Budget == 0:
		return r.Effort
	}
	return adapt.EffortFor(r.Budget)
}
