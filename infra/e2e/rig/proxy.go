package rig

import (
	"bytes"
	"io"
	"net/http"
)

// BodyFirst reads a request's whole body before a proxy passes it on. Every proxy in a test needs it.
//
// Go's HTTP/1 server closes a request's body when the reply begins. A proxy's transport reads that body once more
// after sending it, to see that it has ended. On a busy machine the reply can begin first. That read then fails,
// and the transport closes the connection in the middle of the reply.
func BodyFirst(proxy http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // The client has gone.
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(w, r)
	})
}
