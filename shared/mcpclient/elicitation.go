package mcpclient

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"toolgate/shared/rawjson"
	"toolgate/shared/schema"
)

// The limits on what a server may ask, and on one answer.
const (
	maxQuestions    = 16 // In one reply.
	maxKeyBytes     = 256
	maxMessageBytes = 16 << 10
	maxSchemaBytes  = 64 << 10
	maxLinkBytes    = 8 << 10
	maxStateBytes   = 256 << 10
	maxContentBytes = 64 << 10
)

const (
	methodElicit = "elicitation/create"

	// codeLinkRequired is the error of a 2025-11-25 server that wants its user to open a link, and then to call again.
	codeLinkRequired = -32042
)

// The modes of an elicitation.
const (
	ModeForm = "form" // The user fills in fields.
	ModeURL  = "url"  // The user opens a link. To accept is only to agree to that.
)

// What a user can do with an elicitation.
const (
	Accept  = "accept"
	Decline = "decline"
	Cancel  = "cancel"
)

// Modes are the kinds of elicitation that a caller can put to a person.
type Modes struct {
	Forms bool `json:"forms,omitzero"`
	Links bool `json:"links,omitzero"`
}

// allModes is what discovery declares. Servers hide some tools from a client that declares less.
var allModes = Modes{Forms: true, Links: true}

// Has reports whether a mode is among them.
func (m Modes) Has(mode string) bool {
	return mode == ModeForm && m.Forms || mode == ModeURL && m.Links
}

// capabilities returns the client capabilities that declare the modes. They never include sampling or roots.
func (m Modes) capabilities() rawjson.Value {
	var modes rawjson.Object
	for _, mode := range []string{ModeForm, ModeURL} {
		if m.Has(mode) {
			modes.Set(mode, rawjson.Value("{}"))
		}
	}
	if modes == nil {
		return rawjson.Value("{}")
	}
	return rawjson.Object{{Name: "elicitation", Value: modes.JSON()}}.JSON()
}

// An Elicitation is a server's question to the person behind a call. All of it is the server's text.
type Elicitation struct {
	Key     string        `json:"key"` // Its name in inputRequests, or else its elicitationId, if it has one.
	Mode    string        `json:"mode"`
	Message string        `json:"message"`
	Schema  rawjson.Value `json:"schema,omitzero"` // A form's requestedSchema.
	URL     string        `json:"url,omitzero"`    // A link's, which is http or https.
}

// parseElicitation reads the params of an elicitation/create. Its error continues "it asked a question that".
func parseElicitation(params rawjson.Value) (Elicitation, error) {
	members, _ := rawjson.Members(params)
	message, hasMessage := rawjson.Text(members.Get("message"))
	e := Elicitation{Key: members.Text("elicitationId"), Mode: cmp.Or(members.Text("mode"), ModeForm), Message: message}
	switch {
	case !hasMessage:
		return e, errors.New("has no message")
	case len(message) > maxMessageBytes:
		return e, fmt.Errorf("has a message of more than %d KB", maxMessageBytes>>10)
	case e.Mode == ModeURL:
		e.URL = members.Text("url")
		return e, checkLink(e.URL)
	case e.Mode != ModeForm:
		return e, errors.New("has an unknown mode")
	}
	e.Schema = members.Get("requestedSchema")
	switch {
	case e.Schema.Kind() != '{' || rawjson.Check(e.Schema) != nil:
		return e, errors.New("has no valid requestedSchema")
	case len(e.Schema) > maxSchemaBytes:
		return e, fmt.Errorf("has a schema of more than %d KB", maxSchemaBytes>>10)
	}
	return e, nil
}

// checkLink refuses what a client would hand to another program than a browser, and what reads as another host.
func checkLink(link string) error {
	if len(link) > maxLinkBytes {
		return fmt.Errorf("has a link of more than %d KB", maxLinkBytes>>10)
	}
	u, err := url.Parse(link)
	misleads := func(r rune) bool { return r == '\\' || unicode.IsSpace(r) || !unicode.IsPrint(r) }
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" || u.User != nil ||
		strings.ContainsFunc(link, misleads) {
		return errors.New("has a link that is not a plain http or https URL")
	}
	return nil
}

// An InputResponse is what a person did with an Elicitation.
type InputResponse struct {
	Action  string        `json:"action"`
	Content rawjson.Value `json:"content,omitzero"` // The fields of a form that was accepted.
}

// ReadInputResponse reads an ElicitResult. Its error does not quote the content.
func ReadInputResponse(result rawjson.Value) (InputResponse, error) {
	members, _ := rawjson.Members(result)
	response := InputResponse{Action: members.Text("action")}
	content := members.Get("content")
	switch {
	case !slices.Contains([]string{Accept, Decline, Cancel}, response.Action):
		return InputResponse{}, errors.New("an answer must be an object whose action is accept, decline or cancel")
	case response.Action != Accept || rawjson.Absent(content):
		return response, nil
	case len(content) > maxContentBytes:
		return InputResponse{}, fmt.Errorf("an answer's content is past the limit of %d KB", maxContentBytes>>10)
	case content.Kind() != '{' || rawjson.Check(content) != nil:
		return InputResponse{}, errors.New("an answer's content must be a JSON object with no repeated key")
	}
	response.Content = content
	return response, nil
}

// JSON returns the response as an ElicitResult.
func (r InputResponse) JSON() rawjson.Value {
	result := rawjson.Object{{Name: "action", Value: rawjson.String(r.Action)}}
	if r.Action == Accept && r.Content != nil {
		result.Set("content", r.Content)
	}
	return result.JSON()
}

// Check says how a response fails to answer the question, if it does. The error names the field.
func (e Elicitation) Check(response InputResponse) error {
	switch {
	case response.Action != Accept: // Its content is never sent.
		return nil
	case e.Mode == ModeURL:
		if fields, _ := rawjson.MembersInPlace(response.Content); len(fields) > 0 {
			return errors.New("the answer to a link has no content")
		}
		return nil
	}
	content := response.Content
	if content == nil {
		content = rawjson.Value("{}")
	}
	err := schema.Compile(e.Schema).Check(content)
	if err == nil {
		return nil
	}
	if _, problems, listed := strings.Cut(err.Error(), "\n"); listed { // The first line speaks of a tool's arguments.
		return fmt.Errorf("the content does not fit the requested schema:\n%s", problems)
	}
	return err
}

// InputRequired is a modern server's reply that it cannot finish a request yet. The request is then sent again,
// with the State and an answer to each question.
type InputRequired struct {
	Questions []Elicitation // There are none if the server only wants to be called again.
	State     rawjson.Value // Its requestState, if it gave one.
}

// parseInputRequired reads such a result. It fails for anything that a caller with these options cannot answer.
func parseInputRequired(result rawjson.Object, options *Options) (*InputRequired, *Failure) {
	input := &InputRequired{}
	state := result.Get("requestState")
	stateText, isText := rawjson.Text(state)
	if stateText != "" { // An empty one tells a server nothing, and some write it for none.
		input.State = state.Clone()
	}
	requests, _ := rawjson.MembersInPlace(result.Get("inputRequests"))
	switch {
	case !isText && !rawjson.Absent(state):
		return nil, fail(Rejected, "it asked for input with a requestState that is not a string")
	case input.State == nil && len(requests) == 0: // To continue would be to send the very same call twice.
		return nil, fail(Rejected, "it asked for further input, and did not say what")
	case len(input.State) > maxStateBytes:
		return nil, fail(Rejected, "it asked for input with a requestState of more than %d KB", maxStateBytes>>10)
	case len(requests) > maxQuestions:
		return nil, fail(Rejected, "it asked more than %d questions at once", maxQuestions)
	}
	for _, member := range requests {
		request, _ := rawjson.MembersInPlace(member.Value)
		if method := request.Text("method"); method != methodElicit {
			return nil, fail(Rejected, "it asked for %.60q, and the gateway passes on only elicitations", method)
		}
		question, err := parseElicitation(request.Get("params"))
		question.Key = member.Name
		sameKey := func(other Elicitation) bool { return other.Key == question.Key }
		switch {
		case err != nil:
			return nil, fail(Rejected, "it asked a question that %v", err)
		case len(question.Key) > maxKeyBytes || slices.ContainsFunc(input.Questions, sameKey):
			return nil, fail(Rejected, "it asked a question whose key is repeated, or is over %d bytes", maxKeyBytes)
		case options.NobodyToAsk != nil:
			return nil, fail(Rejected, "it asked the user a question, and %v", options.NobodyToAsk)
		case !options.Modes.Has(question.Mode):
			return nil, fail(Rejected,
				"it asked the user a question in %s mode, which this client cannot show", question.Mode)
		}
		input.Questions = append(input.Questions, question)
	}
	return input, nil
}

// links returns those that the server wants opened before it is called again. If it has any, the failure is
// reworded so as not to show them: each must be labelled first, and some may not be fit to show.
func (f *Failure) links() []Elicitation {
	if f.rpc == nil || f.rpc.Code != codeLinkRequired {
		return nil
	}
	f.text = "it wants the user to open a link first"
	data, _ := rawjson.Members(f.rpc.Data)
	listed, _ := rawjson.Elements(data.Get("elicitations"))
	var links []Elicitation
	for _, params := range listed[:min(len(listed), maxQuestions)] {
		if link, err := parseElicitation(params); err == nil && link.Mode == ModeURL {
			links = append(links, link)
		}
	}
	if links == nil {
		f.text += ", and gave none that is a plain http or https URL"
	}
	return links
}
