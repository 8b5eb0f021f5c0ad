package openai

import (
	"cmp"
	"strings"

	"toolgate/functions/chat/provider"
	"toolgate/functions/chat/wire"
	"toolgate/shared/rawjson"
)

// A fragment is one element of tool_calls: part of a call in a stream, and otherwise all of it.
type fragment struct {
	index, id, name string // Its labels. Any may be "".
	arguments       provider.Piece
	native          rawjson.Object
}

func readFragment(members rawjson.Object) fragment {
	function, nested := rawjson.Members(members.Get("function"))
	native := meaningful(members.Without("index", "id", "function"))
	if kind := native.Text("type"); kind == "function" || kind == "" {
		if !nested {
			function = members
		}
		native = native.Without("type", "name", "arguments")
	}
	return fragment{
		index: scalar(members.Get("index")), id: scalar(members.Get("id")), name: function.Text("name"),
		arguments: provider.ReadPiece(function.Get("arguments")), native: native,
	}
}

// saysWhat reports whether the fragment says what is called: a function by its name, or a tool of another type.
func (f fragment) saysWhat() bool { return f.name != "" || f.native.Get("type") != nil }

func (f fragment) size() int {
	return len(f.index) + len(f.id) + len(f.name) + f.arguments.Size() + size(f.native)
}

// agree reports whether two labels can be those of one thing.
func agree(a, b string) bool { return a == "" || b == "" || a == b }

// A partialCall is a call as far as it has come.
type partialCall struct {
	index, id, name string
	arguments       provider.Arguments
	native          wire.Merger
	saysWhat        bool
	idChanges       bool // Its fragments have come with different ids.
}

func (c *partialCall) add(f fragment) {
	c.idChanges = c.idChanges || !agree(c.id, f.id)
	c.id = cmp.Or(c.id, f.id)
	if strings.HasPrefix(f.name, c.name) { // A name may be repeated, or come in pieces.
		c.name = f.name
	} else {
		c.name += f.name
	}
	c.saysWhat = c.saysWhat || f.saysWhat()
	c.arguments.Add(f.arguments)
	c.native.Add(f.native)
}

// endsBefore reports whether a fragment begins another call, although its index and its id agree with this one's.
func (c *partialCall) endsBefore(f fragment) bool {
	switch {
	case f.name == "" || c.name == "":
		return false
	case f.name != c.name:
		isMoreOfName := c.arguments.IsBlank() || c.arguments.IsMidway() && c.id != "" && !f.arguments.OpensObject()
		return !isMoreOfName
	case c.id != "":
		return false // A provider that gives ids would give a new call one.
	}
	isTrailingSpace := f.arguments.Text != "" && f.arguments.IsBlank()
	return c.arguments.IsClosed() && !isTrailingSpace
}

// goesOnWith reports whether a fragment is more of this call, although its index or its id is another.
func (c *partialCall) goesOnWith(f fragment) bool {
	switch {
	case !f.saysWhat() && f.arguments.Text == "" && len(f.native) == 0:
		return !c.arguments.IsClosed() // Otherwise it announces the next call.
	case !f.saysWhat():
		return true
	case f.name != c.name || !c.arguments.IsMidway():
		return false
	}
	couldBeginCall := f.arguments.Text == "" || f.arguments.OpensObject()
	return c.idChanges || !couldBeginCall
}

// is reports whether a later call is this one again, with the same id, name and arguments.
func (c *partialCall) is(later *partialCall) bool {
	return c.id != "" && c.id == later.id && c.name != "" && c.name == later.name && c.arguments.Equal(&later.arguments)
}

// mayBe reports whether a later call may be this one again.
func (c *partialCall) mayBe(later *partialCall) bool {
	switch {
	case c.name == "" || c.name != later.name || !c.sharesLabel(later):
		return false
	case c.arguments.IsBlank() || later.arguments.IsBlank():
		return true
	case !agree(c.id, later.id) && !c.idChanges && !later.idChanges:
		return false
	}
	return c.arguments.IsEmpty() || later.arguments.IsEmpty() || c.arguments.Equal(&later.arguments)
}

// sharesLabel reports whether a later call has this one's index or id. No id counts as the same, if this one has one.
func (c *partialCall) sharesLabel(later *partialCall) bool {
	return agree(c.index, later.index) || c.id != "" && agree(c.id, later.id)
}

// mergedWith returns the call with what a repeat of it adds.
func (c *partialCall) mergedWith(repeat *partialCall) *partialCall {
	merged := *c
	merged.id = cmp.Or(c.id, repeat.id)
	if c.arguments.IsEmpty() && !repeat.arguments.IsBlank() {
		merged.arguments = repeat.arguments
	}
	if len(c.native.Object()) == 0 {
		merged.native = repeat.native
	}
	return &merged
}
