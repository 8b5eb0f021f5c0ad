package tunnel

import (
	"time"

	"toolgate/shared/api"
)

// The routes of the tunnel function. Each takes a POST with the tunnel's token as a bearer token.
const (
	PollPath  = api.TunnelPrefix + "/poll"  // A Poll gets Offers.
	FetchPath = api.TunnelPrefix + "/fetch" // A Fetch gets an Offer.
	ClaimPath = api.TunnelPrefix + "/claim" // A Claim gets a Proceed.
	ReplyPath = api.TunnelPrefix + "/reply" // A Reply gets a Proceed.
	LeavePath = api.TunnelPrefix + "/leave" // A Leave gets a Proceed.
)

const (
	// MaxPartBytes is the most of a reply's body that one part holds. Sealed and encoded, it fits a row.
	MaxPartBytes = 200 << 10

	// KeepAlive is how often a connector posts a part while its server is silent.
	// That tells the door that the connector lives, and the connector whether the door still waits.
	KeepAlive = 2 * time.Second
)

// A Poll asks for offers, and says that its connector is there.
type Poll struct {
	Connector Connector `json:"connector"`
	// Known are the offers that the connector has been given lately, and does not want again.
	Known []string `json:"known,omitempty"`
	// IdleMS is how long ago it was last given an offer. Requests come in bursts, so the function looks more often after one.
	IdleMS int64 `json:"idle_ms"`
	// NoWait asks for an answer at once, by which a connector learns that it is connected.
	NoWait bool `json:"no_wait,omitzero"`
}

// Offers answers a Poll.
type Offers struct {
	Offers []Offer `json:"offers"`
}

// An Offer is a request that a connector may claim.
type Offer struct {
	ID  string `json:"id"`
	Key []byte `json:"key"` // The exchange's Key, sealed to the connector.

	// Request is sealed with that Key. A poll leaves out a large one, which would hold up the offers behind it.
	Request []byte `json:"request,omitempty"`
}

// A Fetch asks for a whole Offer. The answer is an empty one if the offer is gone.
type Fetch struct {
	Exchange    string `json:"exchange"`
	ConnectorID string `json:"connector_id"`
}

// A Claim asks for the sole right to send an offer's request. The same Claim may be made again, and gets the same answer.
type Claim struct {
	Exchange string `json:"exchange"` // The offer's id.
	Secret   string `json:"secret"`   // Random, and known only to this attempt at the offer.
}

// A Reply is one sealed Part. They are numbered from 0, and posted in order. One may be posted again.
type Reply struct {
	Claim  Claim  `json:"claim"`
	Number int    `json:"number"`
	Sealed []byte `json:"sealed"`
}

// A Leave says that a connector takes no more offers.
type Leave struct {
	ConnectorID string `json:"connector_id"`
}

// A Proceed says whether a connector is to go on with an exchange.
type Proceed struct {
	Proceed bool `json:"proceed"`
}
