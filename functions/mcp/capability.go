package mcp

import (
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
	"toolgate/shared/upstream"
)

// specOf returns the Spec of a registered server, with the questions that this request's client can answer.
func (v *visit) specOf(server *api.Server) upstream.Spec {
	spec := upstream.Registered(server)
	switch {
	case v.revision >= modern:
		params, _ := rawjson.MembersInPlace(v.message.Get("params"))
		spec.Answers.Modes = v.modesOf(params.Get("_meta"))
	case v.stream != nil:
		spec.Answers.Modes, spec.Answers.DuringCall = v.modesOf(nil), true
	}
	return spec
}

// whyNotListed explains a registered tool that its server has not listed for this request.
func whyNotListed(connection *upstream.Connection) string {
	text := "The server no longer lists this tool"
	if connection.Connection.ID != "" {
		text = "The server does not offer this tool to the connected account"
	}
	if why := connection.Session.WhyUndeclared(); why != "" {
		text += ", or offers it only to a client that can answer its questions (elicitation), and " + why
	}
	return text + "."
}
