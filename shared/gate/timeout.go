package gate

import "time"

// timeout is how long the call's server has to answer: its own timeout, or else the organisation's.
// The request's deadline may come first. Leases and the sweep go by that deadline, and so need not know of this one.
func (f *Facts) timeout() time.Duration {
	if server := f.trust.Registered; server != nil && server.CallTimeoutSeconds > 0 {
		return time.Duration(server.CallTimeoutSeconds) * time.Second
	}
	return f.call.Caller.Org.Settings.CallTimeout()
}
