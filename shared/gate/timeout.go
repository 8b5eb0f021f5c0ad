package gate

import "time"

// timeout is how long the call's server has to answer.
func (f *Facts) timeout() time.Duration { return f.call.Caller.Org.Settings.CallTimeout() }
