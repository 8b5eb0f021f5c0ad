// Package evidence builds the permanent record of each decision and change.
// A record is an op for the transaction that makes the change, so neither can
// exist without the other. It says who, what and why, and never holds
// arguments, results or credentials.
package evidence

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/ids"
	"toolgate/shared/table"
)

// A Kind says what a record describes.
type Kind string

// The kinds.
const (
	Decision Kind = "action.decided"
	Claim    Kind = "action.claimed"
	Replay   Kind = "action.replay_denied"
	Outcome  Kind = "action.finished"

	InputRequired Kind = "action.input_required" // The server has asked, and the call waits for a later request.
	Continued     Kind = "action.continued"      // The decision before an answer, or the call, is sent again.

	RequestFinished    Kind = "request.finished"
	ConversationErased Kind = "conversation.erased"

	ApprovalAnswered Kind = "approval.answered"
	ApprovalReviewed Kind = "approval.reviewed"
	ApprovalExpired  Kind = "approval.expired"

	OrganisationCreated Kind = "organisation.created"
	SettingsChanged     Kind = "settings.changed"
	KeyCreated          Kind = "key.created"
	KeyRevoked          Kind = "key.revoked"
	SecretStored        Kind = "secret.stored"
	SecretNarrowed      Kind = "secret.narrowed"
	SecretRevoked       Kind = "secret.revoked"
	SecretDeleted       Kind = "secret.deleted"
	RouteCreated        Kind = "model_route.created"
	RouteChanged        Kind = "model_route.changed"
	RouteDeleted        Kind = "model_route.deleted"

	IntegrationCreated Kind = "integration.created"
	IntegrationChanged Kind = "integration.changed"
	IntegrationRevoked Kind = "integration.credential_revoked"
	IntegrationDeleted Kind = "integration.deleted"
	RunStarted         Kind = "discovery_run.started"
	RunFinished        Kind = "discovery_run.finished"
	AgentRegistered    Kind = "agent.registered"
	AgentChanged       Kind = "agent.changed"
	ServerChanged      Kind = "mcp_server.changed"
	TrustChanged       Kind = "trust.changed"
	ToolChanged        Kind = "tool.changed"
	ItemDeleted        Kind = "inventory.deleted"
	PermissionGranted  Kind = "permission.granted"
	PermissionEnded    Kind = "permission.ended"
	FindingOpened      Kind = "finding.opened"
	FindingClosed      Kind = "finding.closed"

	PolicyStored        Kind = "policy.stored"
	PolicyDeleted       Kind = "policy.deleted"
	ExemptionCreated    Kind = "exemption.created"
	ExemptionDeleted    Kind = "exemption.deleted"
	NotificationCreated Kind = "notification.created"
	NotificationChanged Kind = "notification.changed"
	NotificationDeleted Kind = "notification.deleted"

	SealRequested     Kind = "evidence.seal_requested"
	SigningKeyCreated Kind = "evidence.key_created"
	SigningKeyRotated Kind = "evidence.key_rotated"
	Unreadable        Kind = "evidence.unreadable" // Wraps a pending row that is not a record.
)

// The principals that are not keys.
const (
	Operator  = "operator" // Someone with direct access to the tables.
	Schedule  = "schedule"
	Discovery = "discovery" // What follows from a run, or from another change.
)

// An Actor is who did something.
type Actor struct {
	Org       string `json:"org"`
	Principal string `json:"principal"`
	EndUser   string `json:"end_user,omitzero"`
	RequestID string `json:"request_id,omitzero"`

	Person *api.ActingPerson `json:"person,omitzero"` // Set if the principal is a person.
}

// A Record is one piece of evidence.
type Record struct {
	ID   string    `json:"id"`
	Time time.Time `json:"time"`
	Kind Kind      `json:"kind"`
	Actor
	ConversationID string `json:"conversation_id,omitzero"`

	Subject string `json:"subject"` // The id or name of what was acted on.
	Reason  string `json:"reason,omitzero"`
	Call    *Call  `json:"call,omitzero"`
	Usage   *Usage `json:"usage,omitzero"`
}

// The parts of a record, which the audit log shows as they are.
type (
	// Usage is what a chat request's model calls used.
	Usage = api.RecordedUsage
	// A Call is the part of a record that is about a tool call.
	Call = api.RecordedCall
)

// New starts a record.
func New(actor Actor, now time.Time, kind Kind, subject, reason string) Record {
	return Record{ID: ids.Ordered("evd", now), Time: now, Kind: kind, Actor: actor, Subject: subject, Reason: reason}
}

// FirstID returns a text that sorts before the id of every record from a time on, and after every earlier one.
func FirstID(t time.Time) string { return ids.Before("evd", t) }

// change is a record with its subject as the API shows it afterwards.
type change[T any] struct {
	Record
	State T `json:"state"`
}

// Change returns the op that records an administrative change and the state that it led to.
func Change[T any](actor Actor, now time.Time, kind Kind, subject, reason string, state T) table.Op {
	record := New(actor, now, kind, subject, reason)
	return table.Put(record.key(), change[T]{record, state}).IfAbsent()
}

// Op returns the put that makes the record durable.
func (r Record) Op() table.Op { return table.Put(r.key(), r).IfAbsent() }

func (r Record) key() table.Key {
	return table.Key{Table: table.Evidence, Partition: Pending(r.Org, ids.Shard(r.ID)), Sort: r.ID}
}

// Pending returns one of the partitions that hold an organisation's records.
func Pending(org string, shard int) string {
	return table.Partition("pending", org, strconv.Itoa(shard))
}

// Digest returns the salted digest of data. Whoever holds the salt can show
// that the record is about this data. Nobody else can test a guess.
func Digest(salt string, data []byte) string {
	mac := hmac.New(sha256.New, []byte(salt))
	mac.Write(data)
	return hex.EncodeToString(mac.Sum(nil))
}
