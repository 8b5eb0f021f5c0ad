package once

// A State is where a pause stands. The work of an Idempotency-Key
// has the same states, but for Waiting and Suspended.
type State int

// The states.
const (
	Absent    State = iota // There is no such pause, or it has expired.
	Waiting                // Nobody has answered it.
	Running                // A request has answered it, and is carrying the turn on.
	Suspended              // That request failed after it had made calls. Its progress is stored.
	Abandoned              // That request died. Nobody knows how far it got.
	Done                   // That request finished. Its reply is stored.
)

// An Event is something that happens to a pause.
type Event int

// The events. The first three are a request that arrives, the last two the end of the one that is Running.
const (
	SameAnswers  Event = iota // It brings the answers that the pause was first given.
	OtherAnswers              // It brings any others.
	MovedOn                   // It brings other answers and a new message, so its caller has given up on the reply.
	Replied
	FailedAfterCalls
)

// An Effect is what the request behind an event is to do.
type Effect int

// The effects.
const (
	Invalid Effect = iota // The event cannot happen in that state.

	StartAfresh    // Go on without the pause, if the request makes sense that way.
	ApplyAnswers   // Answer the turn's questions, and carry it on.
	Retry          // Carry the turn on from its stored progress.
	Continue       // Go on from what the turn did, and leave undone what it had not got to.
	ContinueUnsure // Go on from the turn as it paused. Whether its calls ran is unknown.
	Replay         // Give the stored reply again.
	Store          // Store the reply, or the progress.

	RefuseInProgress
	RefuseInterrupted
	RefuseAnswered
)

// Transition is a pause's whole life cycle. A request takes the pause when it moves it to Running,
// which is one conditional write. So of any number that arrive together, one runs the turn's calls.
func Transition(from State, event Event) (to State, effect Effect) {
	if event == Replied || event == FailedAfterCalls {
		return ending(from, event)
	}
	switch from {
	case Absent:
		return Absent, StartAfresh
	case Waiting:
		return Running, ApplyAnswers
	case Running:
		return Running, RefuseInProgress
	case Suspended:
		if event == OtherAnswers {
			return Suspended, RefuseAnswered
		}
		return Running, choose(event, Retry, Continue)
	case Abandoned:
		return Abandoned, choose(event, RefuseInterrupted, ContinueUnsure)
	case Done:
		return Done, choose(event, Replay, Continue)
	}
	return from, Invalid
}

// choose picks the effect of a request for a pause that has been answered. Only its first answers count.
func choose(event Event, ifSame, ifMovedOn Effect) Effect {
	switch event {
	case SameAnswers:
		return ifSame
	case MovedOn:
		return ifMovedOn
	default:
		return RefuseAnswered
	}
}

func ending(from State, event Event) (State, Effect) {
	switch {
	case from != Running:
		return from, Invalid
	case event == Replied:
		return Done, Store
	}
	return Suspended, Store
}
