package responses

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/shared/api"
	"toolgate/shared/gate"
	"toolgate/shared/rawjson"
)

// Saved is what a stored response keeps of its request. With the events of its reply, that gives the response again.
type Saved struct {
	Echo echo `json:"echo"`

	// The request's whole history is that of the response Base, with its output, and then Input.
	// So a conversation's items are stored once, whether a caller names the response or sends all of them again.
	Base  string  `json:"base,omitzero"`
	Input History `json:"input"`

	// Sources has those of the calls in Input that were copied from other stored responses, by the id of the call.
	Sources map[string]*gate.Source `json:"sources,omitempty"`

	// These identify the items in the whole history that the caller wrote.
	OwnItems int    `json:"own_items"`
	Digest   string `json:"digest"`
}

// Instructions returns those of the request, or "".
func (s *Saved) Instructions() string { return value(s.Echo.Instructions) }

// ReplyID returns the id of the reply that a response's id stands for.
func ReplyID(responseID string) (id string, ok bool) { return strings.CutPrefix(responseID, idPrefix) }

// Save returns what to store of the request. The base is an earlier response in its conversation, or nil.
func (r *Request) Save(baseID string, base *Saved) *Saved {
	saved := &Saved{Echo: r.echo, Input: r.history}
	hash := sha256.New()
	digest := func() string { return fmt.Sprintf("%.16x", hash.Sum(nil)) }
	// startHere makes the input begin at an item, if the base has exactly the caller's items before it.
	startHere := func(run, item int) {
		if base != nil && saved.Base == "" && saved.OwnItems == base.OwnItems && digest() == base.Digest {
			saved.Base = baseID
			saved.Input = append(History{r.history[run][item:]}, r.history[run+1:]...)
		}
	}
	last := len(r.history) - 1
	for run, items := range r.history {
		if run == last && r.Previous == idPrefix+baseID {
			startHere(run, 0)
		}
		for i, raw := range items {
			if own := ownContent(raw); own != nil {
				startHere(run, i)
				hash.Write(own)
				saved.OwnItems++
			}
		}
	}
	saved.Digest = digest()
	return saved
}

// ownContent returns what an item says if the caller wrote it, and nil if it is a response's output.
// It leaves out the members that SDKs add as they send an item again.
func ownContent(raw rawjson.Value) rawjson.Value {
	item, _ := rawjson.MembersInPlace(raw)
	role := item.Text("role")
	ownMessage := role != "" && role != string(conv.Assistant)
	answers := []string{"function_call_output", "custom_tool_call_output", "mcp_approval_response"}
	if !ownMessage && !slices.Contains(answers, item.Text("type")) {
		return nil
	}
	return rawjson.Canonical(item.Without("id", "type", "status").JSON())
}

// Body returns the response that a reply's events make. If the reply ended in an error, that is failure.
func (s *Saved) Body(events []conv.Event, failure *api.Error) rawjson.Value {
	b := &builder{echo: s.Echo, store: true}
	for _, e := range events {
		b.add(e)
	}
	if failure != nil {
		reword(failure)
		b.fail(failure, nil)
	}
	return b.body()
}

// NewListings returns those listings that the request's history does not have already.
func (r *Request) NewListings(listings []conv.Listing) []conv.Listing {
	return slices.DeleteFunc(listings, func(l conv.Listing) bool { return isKnown(l, r.listed[l.Server]) })
}
