package rest

import (
	"context"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"toolgate/shared/api"
	"toolgate/shared/auth"
)

// Text is a reply that is sent byte for byte.
type Text struct {
	Body []byte
	Next string // The URL of the next page, if there is one.
}

type textReply struct {
	ContentType string `header:"Content-Type" hidden:"true"`
	Link        string `header:"Link" doc:"The next page, as rel=\"next\", if there is one."`
	Body        []byte
}

// ServeText is Serve for a route whose reply is not one JSON value.
func ServeText[In any](a *API, route api.TextRoute[In], handler Handler[In, Text]) {
	op := a.operation(route.Operation)
	content := map[string]*huma.MediaType{route.MediaType: {Schema: &huma.Schema{Type: huma.TypeString}}}
	op.Responses = map[string]*huma.Response{strconv.Itoa(route.Status): {Content: content}}
	register(a, op, func(ctx context.Context, by *auth.Caller, in *In) (*textReply, error) {
		text, err := handler(ctx, by, in)
		out := &textReply{ContentType: route.MediaType + "; charset=utf-8", Body: text.Body}
		if text.Next != "" {
			out.Link = "<" + text.Next + `>; rel="next"`
		}
		return out, err
	})
}
