package provider

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"toolgate/functions/chat/conv"
	"toolgate/shared/rawjson"
)

// A Piece is some of a call's arguments.
type Piece struct {
	Text string
	// escaped is the text as it stood in its JSON string. A provider may cut between the
	// two escapes or the bytes of one character, so pieces are joined before they are decoded.
	escaped []byte
}

// ReadPiece reads a member that holds arguments. Some providers send an object instead of its text.
func ReadPiece(value rawjson.Value) Piece {
	if rawjson.Absent(value) {
		return Piece{}
	}
	if value.Kind() != '"' {
		value = rawjson.String(string(value))
	}
	text, _ := rawjson.Text(value)
	return Piece{Text: text, escaped: value[1 : len(value)-1]}
}

// Size returns the bytes that the piece takes in its Arguments.
func (p Piece) Size() int { return len(p.escaped) }

// IsBlank reports whether the piece is white space at most.
func (p Piece) IsBlank() bool { return strings.TrimSpace(p.Text) == "" }

// OpensObject reports whether the piece could be the start of a call's arguments.
func (p Piece) OpensObject() bool { return strings.HasPrefix(strings.TrimSpace(p.Text), "{") }

// Arguments are those of one call, as far as they have come. Most providers stream each part once.
// Others begin with "{}" to hold the place, send all so far each time, or send the whole again at the end.
type Arguments struct {
	escaped []byte

	latest string // The last piece that was not blank.
	// incremental is set once a piece does not begin with the one before it. Until then each may be all so far.
	incremental bool
	lacksStart  bool

	// These follow the text's brackets, so that it need not be parsed again after each piece.
	begun, filled     bool // It has more than white space; and more than "{}".
	depth             int
	inString, escapes bool
}

// Add adds the next piece.
func (a *Arguments) Add(p Piece) {
	a.escaped = append(a.escaped, p.escaped...)
	if !p.IsBlank() {
		a.lacksStart = a.lacksStart || a.latest == "" && !p.OpensObject()
		a.incremental = a.incremental || a.latest != "{}" && !strings.HasPrefix(p.Text, a.latest)
		a.latest = p.Text
	}
	for i := range len(p.Text) {
		a.follow(p.Text[i])
	}
}

func (a *Arguments) follow(char byte) {
	switch {
	case a.escapes:
		a.escapes = false
	case a.inString:
		a.inString, a.escapes = char != '"', char == '\\'
	case char == ' ' || char == '\t' || char == '\r' || char == '\n':
	case char == '{':
		a.begun = true
		a.depth++
	case char == '}':
		a.depth--
	default:
		a.begun, a.filled, a.inString = true, true, char == '"'
	}
}

// IsBlank reports whether nothing has come.
func (a *Arguments) IsBlank() bool { return !a.begun }

// IsEmpty reports whether nothing has come but "{}", which may only hold the place of what is to come.
func (a *Arguments) IsEmpty() bool { return !a.filled && !a.IsMidway() }

// IsMidway reports whether an object has begun and not ended.
func (a *Arguments) IsMidway() bool { return a.depth > 0 }

// IsClosed reports whether something has come, and every object in it has ended.
func (a *Arguments) IsClosed() bool { return a.begun && !a.IsMidway() }

// LacksStart reports whether the first piece was not the start of an object.
func (a *Arguments) LacksStart() bool { return a.lacksStart }

// Equal reports whether two calls were given the same bytes.
func (a *Arguments) Equal(other *Arguments) bool { return bytes.Equal(a.escaped, other.escaped) }

// Text returns the arguments. If the pieces allow no one reading, it returns them
// joined. That is no JSON object, so the call is refused, and the model is told why.
func (a *Arguments) Text() string {
	joined, _ := rawjson.Text(slices.Concat([]byte(`"`), a.escaped, []byte(`"`)))
	if rawjson.Value(joined).IsValid(rawjson.Lenient) {
		return joined
	}
	last := strings.TrimSpace(a.latest)
	earlier := strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(joined), last))
	lastHoldsAll := !a.incremental || strings.HasPrefix(last, earlier)
	if lastHoldsAll && conv.IsObject(last) {
		return a.latest
	}
	if object, found := soleObject(joined); found {
		return object
	}
	return joined
}

// soleObject returns the one object in a row of JSON values whose others only repeat it or hold its place.
func soleObject(text string) (sole string, found bool) {
	values := jsontext.NewDecoder(bytes.NewBufferString(text), rawjson.Lenient)
	var canonical rawjson.Value
	for {
		value, err := values.ReadValue()
		if err != nil {
			return sole, errors.Is(err, io.EOF) && sole != ""
		}
		switch form := rawjson.Canonical(value); {
		case string(form) == "null" || string(form) == `""`:
		case value.Kind() != '{':
			return "", false
		case canonical == nil || string(canonical) == "{}":
			sole, canonical = string(value), form
		case string(form) != "{}" && !bytes.Equal(form, canonical):
			return "", false
		}
	}
}
