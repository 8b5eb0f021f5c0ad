package tunnel

import "time"

// ListenHeader asks a connector to hold the session's standing stream while a call lasts, and to put the questions
// that the server asks there into the call's reply. A second exchange for that stream would cost store trips.
const ListenHeader = "Toolgate-Listen"

// StandingWait is how long a call waits for the standing stream to open. Some servers send its header only with
// its first event.
const StandingWait = 250 * time.Millisecond
