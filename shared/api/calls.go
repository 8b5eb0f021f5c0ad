package api

// A Door is a way by which a call comes to the gate.
type Door string

// The doors.
const (
	DoorChat    Door = "chat"
	DoorActions Door = "actions"
	DoorMCP     Door = "mcp"
)

// A Verdict is what the gate decides about a call.
type Verdict string

// The verdicts.
const (
	Allow           Verdict = "allow"
	Deny            Verdict = "deny"
	RequireApproval Verdict = "require_approval"
)

// A CallStatus is what became of a call.
type CallStatus string

// The statuses of a call.
const (
	CallOK      CallStatus = "ok"
	CallFailed  CallStatus = "error"
	CallDenied  CallStatus = "denied"
	CallUnknown CallStatus = "unknown" // It may have arrived, and no answer came.
)
