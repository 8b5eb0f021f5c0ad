// Package flow tells where a tool call would send data, and whether somebody has vouched for that. It is pure.
//
// Nothing here depends on what a text asks a model to do. The gate supplies what the conversation has read,
// and the rule that puts the two together is POL-010.
package flow

import (
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

// A Call is a call of a tool, with what is known of the tool.
type Call struct {
	Facts       api.FlowFacts
	Audience    api.Audience
	Privileged  bool          // Its class is not read.
	InputSchema rawjson.Value // Nil if the definition is not at hand.
	Arguments   rawjson.Value // An object that rawjson.Check has accepted.
}

// MaxResults is how many of a conversation's latest results supply Vouchers.Links.
// With that many, Judge assumes that there were others, of which it knows nothing.
const MaxResults = 32

// Vouchers are everything that can speak for a destination.
type Vouchers struct {
	Trusted  []string // The organisation's trusted_destinations, as ParseTrusted returned them.
	Written  []string // What the user and the system prompt wrote.
	Approved []string // Destinations to which a person has said yes in this conversation.
	Links    []Links  // Those of the conversation's earlier results.
	Key      string   // The organisation's, with which the Links were hashed.

	// SitesUnknown says that outside text has also come in a way that left no Links, and so perhaps from any site.
	SitesUnknown bool
}

// A Send is where a call would send data.
type Send struct {
	// Destinations are the hosts, mail addresses and phone numbers in its arguments, each in one spelling.
	Destinations []string `json:",omitempty"`
	Unvouched    []string `json:",omitempty"` // Those for which no voucher speaks.
	// Recipients are the destinations that it is sent to, and not only mentions.
	// They are nil unless the arguments show everybody whom the call reaches.
	Recipients []string `json:",omitempty"`
	// Unnamed says that the call addresses nobody, or has a recipient that cannot be read, such as a user's id.
	Unnamed bool `json:",omitzero"`
	// Incomplete says that the arguments are past the bounds, so that they may hold further destinations.
	Incomplete bool `json:",omitzero"`
	// Vouched says that the call reaches nobody but its destinations, that it has some, and that all are vouched for.
	Vouched bool `json:",omitzero"`
	// Audience is the tool's, unless the arguments widen it.
	Audience api.Audience `json:",omitzero"`
}

// A Result is what a call gave back.
type Result struct {
	Call
	Text string

	// AfterPrivate says that private data had been read before the call, so that its arguments may carry some.
	AfterPrivate bool
	// Written says that since then the model has changed something from which this result may come.
	Written bool
	// LinkStored says that it may have stored a link of its own making, which any server could show.
	LinkStored bool
}
