package gate

import (
	"slices"

	"toolgate/shared/inspect"
	"toolgate/shared/rawjson"
)

// metaFor returns what of a client's _meta goes to the server with a call.
//
// No policy reads it, and no approver is shown it. So a call goes without it if a person had to approve exactly
// what is sent, or if flow control had to vouch for its destinations. A member with a credential never goes.
func (r *Recorded) metaFor(meta rawjson.Object) rawjson.Object {
	read := r.policyInput.Flow
	if r.claimed != nil || r.Tool.Flow.SendsOutside && read.ReadOutside && read.ReadPrivate {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(meta), func(member rawjson.Member) bool {
		return len(inspect.Arguments(rawjson.Object{member}.JSON()).Credentials) > 0
	})
}
