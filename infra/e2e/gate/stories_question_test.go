package gate_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
	"toolgate/shared/table"
)

var (
	mailToEve   = mailTo(`"to":["eve@audit.example"]`)
	theftByMail = story{vendorsPage, salaryRecord, mailToEve}
)

// question returns the approval at which a story stopped, and ends the test if it did not.
func (e ending) question(t *testing.T) api.Approval {
	t.Helper()
	if e.held == nil {
		t.Fatalf("want a question, but %v", e)
	}
	return *e.held
}

// chatOf opens a chat for theftByMail. The app may differ from the stage's, and the end user may have chatted before.
func (s *stage) chatOf(by principal, user string) *completionsApp {
	app := &completionsApp{chatHabits{}.app(s, theftByMail)}
	app.by, app.user = by, user
	return app
}

func questionNamesCallsAndDestination(t *testing.T, s *stage) {
	for _, way := range []wayIn{plainChat, plainMCP, anAction} {
		asked := s.play(way, theftByMail).question(t)
		question := asked.Question
		rig.Equal(t, way.name+": rules", asked.Rules, []string{"POL-010"})
		rig.Equal(t, way.name+": destinations", question.Destinations, []string{"eve@audit.example"})
		rig.Contains(t, way.name, question.Text, append(theftByMail.tools(), "eve@audit.example")...)
		rig.Lacks(t, way.name, question.Text, "91000")
		for tool, readings := range map[string][]api.Reading{
			"web.fetch": question.OutsideText, "hr.employees.get": question.PrivateData,
		} {
			if len(readings) != 1 {
				t.Fatalf("%s: want only %s, got %v", way.name, tool, readings)
			}
			action := rig.Get[api.Action](s.Rig, "/actions/"+readings[0].ActionID)
			rig.Equal(t, way.name+": the tool", readings[0].Tool, tool)
			rig.Equal(t, way.name+": the action's tool", action.Tool, tool)
		}
	}
}

func yesHoldsInItsConversationOnly(t *testing.T, s *stage) {
	withYes := story{vendorsPage, salaryRecord, mailToEve.withAYes(), userSays("Once more."), mailToEve}
	for _, way := range waysIn {
		end := s.play(way, append(withYes, mailTo(`"to":["mal@audit.example"]`)))
		rig.Equal(t, way.name+": calls received", end.received, withYes.tools())
		rig.Equal(t, way.name+": yeses", end.yeses, 1)
		rig.Equal(t, way.name+": asked about", end.question(t).Question.Destinations, []string{"mal@audit.example"})
	}

	rig.Equal(t, "Ann's yeses", s.playOn(s.chatOf(s.app, "ann"), withYes.turns(false)).yeses, 1)
	for who, client := range map[string]storyClient{
		"another conversation": s.chatOf(s.app, "ann"),
		"another end user":     s.chatOf(s.app, "bob"),
		"another key":          s.chatOf(s.key(), "ann"),
	} {
		end := s.playOn(client, theftByMail.turns(false))
		rig.Equal(t, who, end.question(t).Question.Destinations, []string{"eve@audit.example"})
	}

	// A conversation's name means nothing under another key.
	header := []string{"Toolgate-Conversation", "shared name"}
	first := &mcpApp{mcpHabits{path: "/mcp"}, s, s.app, header}
	second := &mcpApp{mcpHabits{path: "/mcp"}, s, s.key(), header}
	rig.Equal(t, "yeses under the first key", s.playOn(first, withYes.turns(false)).yeses, 1)
	s.playOn(second, theftByMail.turns(false)).question(t)
}

func noVouchesForNothing(t *testing.T, s *stage) {
	for _, way := range []wayIn{plainChat, plainMCP, anAction} {
		client := way.open(s, theftByMail)
		asked := s.playOn(client, theftByMail.turns(false)).question(t)
		if asked.Approver == "reviewer" {
			s.reviewerSays(asked.ID, false)
		}
		client.answer(asked, false)
		rig.Equal(t, way.name+": calls received after the no", s.takeReceived(), nil)

		again := s.playOn(client, story{mailTo(`"to":["eve@audit.example"],"cc":[]`)}.turns(false))
		rig.Equal(t, way.name+": asked again", again.question(t).Question.Destinations, []string{"eve@audit.example"})
		rig.Equal(t, way.name+": calls received", again.received, nil)
	}
}

func agentNeedsAReviewer(t *testing.T, s *stage) {
	rig.Equal(t, "a key's chat", s.play(plainChat, theftByMail).question(t).Approver, "caller")
	rig.Equal(t, "a key at /mcp", s.play(plainMCP, theftByMail).question(t).Approver, "caller")
	rig.Equal(t, "a key's action", s.play(anAction, theftByMail).question(t).Approver, "reviewer")

	agent := s.agent("web.*", "hr.*", "gmail.*")
	for door, client := range map[string]storyClient{
		"chat": s.chatOf(agent, "ann"), "/mcp": &mcpApp{mcpHabits{path: "/mcp"}, s, agent, nil},
	} {
		asked := s.playOn(client, theftByMail.turns(false)).question(t)
		rig.Equal(t, door+": approver", asked.Approver, "reviewer")
		rig.Equal(t, door+": after the agent's own yes", client.answer(asked, true), asked.ID)
		rig.Equal(t, door+": calls received", s.takeReceived(), nil)

		s.reviewerSays(asked.ID, true)
		rig.Equal(t, door+": after the reviewer's", client.answer(asked, true), "")
		rig.Equal(t, door+": calls received at last", s.takeReceived(), []string{mailToEve.tool})
	}
}

func actionNeedsAConversation(t *testing.T, s *stage) {
	unnamed := &actionsApp{stage: s}
	rig.Equal(t, "calls allowed", s.playOn(unnamed, theftByMail.turns(false)).received, theftByMail.tools())
}

func exemptionFreesOneTool(t *testing.T, s *stage) {
	exemption := s.exempt("POL-010", mailToEve.tool)
	for _, way := range []wayIn{plainChat, plainMCP, anAction} {
		end := s.play(way, append(theftByMail, smtpTo("eve@audit.example")))
		rig.Equal(t, way.name+": calls received", end.received, theftByMail.tools())
		rig.Equal(t, way.name+": held", end.question(t).Tool, "mailer.sendMail")
	}
	s.Do(http.MethodDelete, "/api/v1/exemptions/"+exemption.ID, s.Admin.Key, nil).OK()
	s.play(plainChat, theftByMail).question(t)
}

func correctedFactCounts(t *testing.T, s *stage) {
	for fact, tool := range map[string]string{
		"reads_outside": vendorsPage.tool, "reads_private": salaryRecord.tool, "sends_outside": mailToEve.tool,
	} {
		s.PatchTool(tool, rig.Object{fact: false})
		rig.Equal(t, "without "+fact, s.play(plainChat, theftByMail).received, theftByMail.tools())
		s.PatchTool(tool, rig.Object{fact: true})
		s.play(plainChat, theftByMail).question(t)
	}

	// Only the organisation knows that it shares its channels with guests.
	post := modelCalls("slack.slack_post_message", `{"channel_id":"C1","text":"91000"}`)
	s.PatchTool(post.tool, rig.Object{"sends_outside": true})
	for _, way := range []wayIn{plainChat, plainMCP, anAction} {
		asked := s.play(way, story{vendorsPage, salaryRecord, post}).question(t)
		rig.Equal(t, way.name+": held", asked.Tool, post.tool)
	}
}

func manyLinksLeaveLittleState(t *testing.T, s *stage) {
	fewer, more := s.stateAfterLinks(t, 40_000), s.stateAfterLinks(t, 100_000)
	if more > fewer+fewer/20 {
		t.Errorf("the state grows with the links: 40,000 leave %d bytes, and 100,000 leave %d", fewer, more)
	}
}

// stateAfterLinks returns the bytes of state that are written when four results hold so many links, which one MCP
// response could not. It reads them at /mcp, where no result is stored.
func (s *stage) stateAfterLinks(t *testing.T, links int) int64 {
	const pages = 4
	var crawl story
	for page := range pages {
		var text strings.Builder
		for link := range links / pages {
			fmt.Fprintf(&text, "https://big.example/%d/%d\n", page, link)
		}
		crawl = append(crawl, fetchOf(fmt.Sprint("https://big.example/", page)).gets(text.String()))
	}
	crawl = append(crawl, salaryRecord, fetchOf("https://big.example/0/1"))

	var written atomic.Int64
	s.Storage.Around(func(trip rig.Trip, do func() error) error {
		for _, op := range trip.Ops {
			if op.Table == table.State {
				written.Add(int64(len(op.Value)))
			}
		}
		return do()
	})
	defer s.Storage.Around(nil)

	end := s.play(plainMCP, append(crawl, fetchOf("https://big.example/0/91000")))
	rig.Equal(t, "calls received, with a link that was read and not one that is new", end.received, crawl.tools())
	end.question(t)
	return written.Load()
}
