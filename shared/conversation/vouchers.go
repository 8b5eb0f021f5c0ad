package conversation

import (
	"time"

	"toolgate/shared/flow"
	"toolgate/shared/table"
)

// What vouches for a destination is stored apart from exposure, because few calls need it. An action adds a
// row, under its own id, for the links in its result and for the destinations that a person approved with it.
// Only the latest rows are read, and a use of the conversation renews none. Losing a link or a yes leads to
// a question. A row of links also says which sites its call read, so package flow must know how many are read.

const (
	linksPrefix    = "links#"
	approvedPrefix = "approved#"

	latestResults   = flow.MaxResults
	latestApprovals = 100
)

type linksRow struct {
	Links flow.Links `json:"links"`
}

type approvedRow struct {
	Destinations []string `json:"destinations"`
}

// A VoucherStore is where one conversation's vouchers are.
type VoucherStore struct {
	partition string
	keep      time.Duration
}

// VouchersOf returns the store of a conversation, in which a row is kept for a time.
func VouchersOf(org, id string, keep time.Duration) VoucherStore {
	return VoucherStore{key(org, id, "").Partition, keep}
}

// VouchersOfCredential returns the store of what a credential does at /mcp outside any named conversation.
func VouchersOfCredential(org, credentialID string) VoucherStore {
	return VoucherStore{credentialPartition(org, credentialID), CredentialWindow}
}

// PutLinks returns the op that stores the links of an action's result.
func (s VoucherStore) PutLinks(actionID string, links flow.Links, now time.Time) table.Op {
	return table.Put(s.key(linksPrefix+actionID), linksRow{links}).Until(now.Add(s.keep))
}

// PutApproved returns the op that stores the destinations to which a person said yes in approving an action.
func (s VoucherStore) PutApproved(actionID string, destinations []string, now time.Time) table.Op {
	return table.Put(s.key(approvedPrefix+actionID), approvedRow{destinations}).Until(now.Add(s.keep))
}

func (s VoucherStore) key(sort string) table.Key {
	return table.Key{Table: table.State, Partition: s.partition, Sort: sort}
}

func (s VoucherStore) latest(prefix string, limit int) table.Query {
	return table.Query{Table: table.State, Partition: s.partition, Prefix: prefix, Descending: true, Limit: limit}
}

// Vouchers are the read of a VoucherStore. Use them once their batch has been read.
type Vouchers struct {
	links    *table.WantedRows[linksRow]
	approved *table.WantedRows[approvedRow]
}

// Want adds the read of the store's latest rows to a batch.
func (s VoucherStore) Want(b *table.Batch) *Vouchers {
	return &Vouchers{
		links:    table.WantFirst[linksRow](b, s.latest(linksPrefix, latestResults)),
		approved: table.WantFirst[approvedRow](b, s.latest(approvedPrefix, latestApprovals)),
	}
}

// Links returns those of the latest results that had any.
func (v *Vouchers) Links() []flow.Links {
	var links []flow.Links
	for _, row := range v.links.Rows() {
		links = append(links, row.Value.Links)
	}
	return links
}

// Approved returns the destinations to which a person has said yes.
func (v *Vouchers) Approved() []string {
	var destinations []string
	for _, row := range v.approved.Rows() {
		destinations = append(destinations, row.Value.Destinations...)
	}
	return destinations
}
