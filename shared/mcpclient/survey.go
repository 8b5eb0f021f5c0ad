package mcpclient

import (
	"context"
	"fmt"
	"strings"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/egress"
	"toolgate/shared/rawjson"
)

// contentTimeout is how long a server has for its prompts, and again for its templates.
const contentTimeout = 30 * time.Second

var (
	promptList = listKind{
		method: "prompts/list", member: "prompts", noun: "prompts", maxItems: MaxPrompts, maxBytes: 4 << 20,
	}
	// The templates make one definition, which a page of the API must hold.
	templateList = listKind{
		method: "resources/templates/list", member: "resourceTemplates", noun: "resource templates",
		maxItems: MaxTemplates, maxBytes: 1 << 20,
	}
)

// A Survey is all that a server offers.
type Survey struct {
	*Listing // Its tools.
	Revision string

	Content []*Tool
	// Unread holds the kinds of content whose lists could not be had.
	// For resources, Content then has a definition without templates.
	Unread   []api.ToolKind
	Warnings []string // About content, as sentences.
}

// discoveryClient is the name by which servers' owners know inventory runs in their logs.
var discoveryClient = client{"cydra-discovery", "2025-06-18"}

// Discover surveys a server for the inventory, past any cache. It shakes hands first, and turns to the
// modern revision if the server will not. It fails if the tools cannot be listed, but not for content.
// The source is nil unless the endpoint's token can be replaced.
func Discover(ctx context.Context, guard *egress.Guard, endpoint Endpoint, source TokenSource) (*Survey, *Failure) {
	s := NewSession(guard, endpoint, State{})
	s.client = discoveryClient
	s.Declare(Answers{Modes: allModes, DuringCall: true}) // The registry must have the tools of every caller.
	s.RenewFrom(source)
	defer s.Close(ctx)
	if failure := s.negotiateHandshakeFirst(ctx); failure != nil {
		return nil, failure
	}
	s.ready = true
	definitions, _, failure := s.list(ctx, 0)
	if failure != nil {
		return nil, failure
	}
	survey := &Survey{Listing: parseListing(definitions, s.state.State), Revision: s.state.Revision}
	declared := s.declaration()
	survey.addInstructions(declared.instructions)
	if declared.prompts {
		survey.addPrompts(s.listContent(ctx, promptList))
	}
	if declared.resources {
		survey.addResources(s.listContent(ctx, templateList))
	}
	return survey, nil
}

func (s *Session) listContent(ctx context.Context, kind listKind) ([]rawjson.Value, *Failure) {
	ctx, cancel := context.WithTimeout(ctx, contentTimeout)
	defer cancel()
	listed, _, failure := s.listAll(ctx, kind, 0)
	return listed, failure
}

func (s *Survey) warnf(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

func (s *Survey) noteUnread(kind api.ToolKind, noun string, failure *Failure) {
	s.Unread = append(s.Unread, kind)
	s.warnf("The server's %s cannot be listed, so the inventory keeps those that it had: %v.", noun, failure)
}

func (s *Survey) addInstructions(value rawjson.Value) {
	text, isText := rawjson.Text(value)
	switch {
	case rawjson.Absent(value):
	case !isText:
		s.warnf("The server's instructions were left out, because they are not a string.")
	case len(text) > MaxInstructionsBytes:
		s.warnf("The server's instructions were left out, because they are longer than the limit of %d KB.",
			MaxInstructionsBytes>>10)
	case strings.TrimSpace(text) != "":
		s.Content = append(s.Content, newInstructions(text))
	}
}

func (s *Survey) addPrompts(listed []rawjson.Value, failure *Failure) {
	if failure != nil {
		s.noteUnread(api.KindPrompt, promptList.noun, failure)
		return
	}
	prompts, skipped := parseNamed(listed, promptList.noun, parsePrompt)
	s.Content = append(s.Content, prompts...)
	for _, prompt := range skipped {
		name := strings.TrimPrefix(prompt.Name, api.PromptNamePrefix)
		s.warnf("The prompt %q was left out, because %s.", name, prompt.Reason)
	}
}

func (s *Survey) addResources(templates []rawjson.Value, failure *Failure) {
	// It is common for a server with only fixed resources to lack the method.
	if failure != nil && !failure.namesNoMethod() {
		s.noteUnread(api.KindResources, templateList.noun, failure)
	}
	resources, skipped := newResources(templates)
	s.Content = append(s.Content, resources)
	for _, template := range skipped {
		s.warnf("The resource template %q was left out, because %s.", template.Name, template.Reason)
	}
}
