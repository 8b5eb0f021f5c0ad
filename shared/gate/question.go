package gate

import (
	"fmt"
	"slices"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/conversation"
	"toolgate/shared/flow"
	"toolgate/shared/inspect"
)

// A question's text names this many of each. Its fields have the rest.
const (
	namedTools        = 3
	namedDestinations = 10
)

// flowQuestion returns what a person is asked before a tool may send data out.
func flowQuestion(tool string, read conversation.Exposure, send flow.Send) *api.FlowQuestion {
	q := &api.FlowQuestion{Destinations: send.Unvouched, Audience: send.Audience}
	for _, r := range read.Readings {
		reading := api.Reading{Tool: r.Tool, ActionID: r.ActionID}
		if r.Outside {
			q.OutsideText = append(q.OutsideText, reading)
		}
		if r.Private {
			q.PrivateData = append(q.PrivateData, reading)
		}
	}
	q.Text = inspect.Visible(fmt.Sprintf(
		"Let %.100s send to %s? This conversation has read private data from %s, "+
			"and text from %s that a stranger may have written.",
		tool, describeTarget(send), describeReadings(q.PrivateData), describeReadings(q.OutsideText)))
	return q
}

// spelledOut returns the destinations that a question's text names. A yes vouches for no others.
func spelledOut(q *api.FlowQuestion) []string {
	return q.Destinations[:min(len(q.Destinations), namedDestinations)]
}

func describeTarget(send flow.Send) string {
	targets := shorten(send.Unvouched, namedDestinations)
	if send.Incomplete && send.Audience != api.ToNamed { // For that audience, it is said below.
		targets = append(targets, "whatever else its long arguments name")
	}
	switch send.Audience {
	case api.ToNamed:
		if send.Unnamed || len(targets) == 0 {
			targets = append(targets, "somebody whom the gateway cannot tell from the arguments")
		}
	case api.ToParticipants:
		targets = append(targets, "everybody who already takes part")
	case api.ToRepository:
		targets = append(targets, "everybody who can read the repository")
	case api.ToPublic:
		targets = append(targets, "the public")
	case api.ToAnywhere:
		targets = append(targets, "anywhere that it can reach")
	}
	return joinWithAnd(targets)
}

func describeReadings(readings []api.Reading) string {
	var tools []string
	for _, r := range readings {
		if r.Tool != "" {
			tools = appendNew(tools, fmt.Sprintf("%.100s", r.Tool))
		}
	}
	if len(tools) == 0 {
		return "an earlier call"
	}
	return joinWithAnd(shorten(tools, namedTools))
}

// shorten returns a copy of a list in which a count stands for all but the first few.
func shorten(list []string, most int) []string {
	if len(list) <= most {
		return slices.Clone(list)
	}
	return append(slices.Clone(list[:most]), fmt.Sprintf("%d more", len(list)-most))
}

func joinWithAnd(list []string) string {
	last := len(list) - 1
	if last < 1 {
		return strings.Join(list, "")
	}
	return strings.Join(list[:last], ", ") + " and " + list[last]
}
