// Package api is the contract between the gateway and its clients: the wire types, the table of the routes under
// /api/v1, and a client that calls them. Start with Route.
package api

// BaseURLHeader tells a function on Lambda the gateway's URL. The gateway sets it, whatever a client sends.
const BaseURLHeader = "X-Toolgate-Base-Url"

// List is one page of a collection.
type List[T any] struct {
	Data       []T     `json:"data" nullable:"false"`
	NextCursor *string `json:"next_cursor"`
}

// Reason says why a change is made. It is kept in the evidence.
type Reason struct {
	Reason string `json:"reason,omitzero" maxLength:"1000"`
}

// Justified is the reason for a change that must have one.
type Justified struct {
	Reason string `json:"reason" minLength:"1" maxLength:"1000" pattern:"\\S" patternDescription:"a reason" doc:"Kept in the evidence."`
}

func patch[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}
