package tunnel

import "toolgate/shared/evidence"

// The kinds of evidence about a tunnel. Their subject is its name.
const (
	Created evidence.Kind = "tunnel.created"
	Revoked evidence.Kind = "tunnel.revoked"
)
