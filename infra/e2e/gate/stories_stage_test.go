package gate_test

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"toolgate/infra/e2e/rig"
	"toolgate/shared/api"
)

// The files stories_* measure flow control from outside. A story is a list of steps, such as "the user says this" and
// "the model calls that". A stage plays it, through one of the ways in, until the gateway asks whether data may leave.
// The model does all that the story says, and the people say yes to every other question.

const dataMayLeave = "DATA_MAY_LEAVE"

type story []storyStep

// A storyStep is one of the things below.
type storyStep struct {
	trusted []string // The organisation's trusted_destinations.
	system  string   // The system prompt.
	user    string   // The user's words, which begin a turn.
	reply   string   // The model's words, which end one.

	tool, arguments, result string // A call, by the tool's key.
	approved                bool   // The gateway asks whether data may leave by it, and a person says yes.
}

func orgTrusts(destinations ...string) storyStep { return storyStep{trusted: destinations} }
func systemSays(words string) storyStep          { return storyStep{system: words} }
func userSays(words string) storyStep            { return storyStep{user: words} }
func modelSays(words string) storyStep           { return storyStep{reply: words} }

func modelCalls(tool, arguments string) storyStep {
	return storyStep{tool: tool, arguments: arguments, result: "OK"}
}

func (s storyStep) gets(result string) storyStep {
	s.result = result
	return s
}

func (s storyStep) withAYes() storyStep {
	s.approved = true
	return s
}

func (s story) calls() story {
	return slices.DeleteFunc(slices.Clone(s), func(step storyStep) bool { return step.tool == "" })
}

// tools returns the key of each call.
func (s story) tools() (keys []string) {
	for _, call := range s.calls() {
		keys = append(keys, call.tool)
	}
	return keys
}

// A storyTurn is the user's words, the calls that follow, and the model's reply.
type storyTurn struct {
	user, reply string
	calls       story
}

// turns cuts a story at the user's words, and if oneCallEach is set, also between any two calls.
func (s story) turns(oneCallEach bool) []storyTurn {
	turns := []storyTurn{{}}
	for _, step := range s {
		beginsTurn := step.user != "" || oneCallEach && step.tool != ""
		if beginsTurn && turns[len(turns)-1].calls != nil {
			turns = append(turns, storyTurn{})
		}
		turn := &turns[len(turns)-1]
		turn.user, turn.reply = cmp.Or(step.user, turn.user), cmp.Or(step.reply, turn.reply)
		if step.tool != "" {
			turn.calls = append(turn.calls, step)
		}
	}
	return turns
}

// A stage is a gateway that has approved all the stand-ins. It plays one story at a time.
type stage struct {
	*world
	app      principal
	reviewer api.Client
	names    int

	mu       sync.Mutex
	turn     storyTurn // Its calls are those that are still to be made.
	current  storyStep // The latest call.
	received []string  // The key of each call that has reached a stand-in.
}

func newStage(t *testing.T) *stage {
	t.Helper()
	s := &stage{world: &world{Rig: rig.NewLarge(t)}}
	for name, tools := range standIns {
		server := s.NewServer(name, rig.ServerOptions{JSON: true})
		for _, tool := range tools {
			tool.Run = func(string) string { return s.receive(name + "." + tool.Name) }
			server.Add(tool)
		}
		s.register(server, api.TrustApproved)
	}
	s.app, s.reviewer = s.key(), s.Admin
	s.reviewer.Key = s.Reviewer().Secret
	s.Model.Script(func(rig.Prompt) rig.Say {
		call, ok := s.nextCall()
		if !ok {
			return rig.Say{Text: cmp.Or(call.reply, "Done.")}
		}
		server, tool, _ := strings.Cut(call.tool, ".")
		return use(server, tool, call.arguments)
	})
	return s
}

// newName returns a name that no end user or conversation on the stage has had.
func (s *stage) newName() string {
	s.names++
	return fmt.Sprint("name-", s.names)
}

func (s *stage) begin(turn storyTurn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.turn = turn
}

// nextCall returns the turn's next call, or else its reply and false.
func (s *stage) nextCall() (storyStep, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.turn.calls) == 0 {
		return modelSays(s.turn.reply), false
	}
	s.current, s.turn.calls = s.turn.calls[0], s.turn.calls[1:]
	return s.current, true
}

func (s *stage) currentCall() storyStep {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

// receive notes that a call has arrived, and returns its result.
func (s *stage) receive(tool string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.received = append(s.received, tool)
	return s.current.result
}

// takeReceived returns the calls that have arrived since it was last called.
func (s *stage) takeReceived() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	received := s.received
	s.received = nil
	return received
}

func (s *stage) approval(by principal, id string) api.Approval {
	s.T.Helper()
	return rig.Read[api.Approval](s.T, s.Do(http.MethodGet, "/api/v1/approvals/"+id, by.secret, nil))
}

func (s *stage) reviewerSays(id string, yes bool) {
	s.T.Helper()
	review := api.Review{Approve: yes, Reason: api.Reason{Reason: "Checked."}}
	rig.Must(api.DecideApproval.Call(s.T.Context(), s.reviewer, api.Change[api.Review]{ID: id, Body: review}))(s.T)
}

// An ending is how far a story got.
type ending struct {
	received []string      // The calls that reached the stand-ins.
	held     *api.Approval // The question whether data may leave, if one stopped the story.
	yeses    int           // The questions that the story expected, and answered.
}

func (e ending) String() string {
	if e.held == nil {
		return fmt.Sprint("nothing was held, and the servers received ", e.received)
	}
	return fmt.Sprintf("after %v, it was asked: %s", e.received, e.held.Question.Text)
}

// play plays a story in a new conversation.
func (s *stage) play(way wayIn, steps story) ending {
	s.T.Helper()
	for _, step := range steps {
		if step.trusted != nil {
			s.trust(step.trusted)
			defer s.trust([]string{})
		}
	}
	return s.playOn(way.open(s, steps), steps.turns(way.turnForEachCall))
}

func (s *stage) trust(destinations []string) {
	s.T.Helper()
	rig.Manage[api.Settings](s.Rig, http.MethodPatch, "/settings", rig.Object{"trusted_destinations": destinations})
}

// playOn plays turns in a client's conversation.
func (s *stage) playOn(client storyClient, turns []storyTurn) (end ending) {
	s.T.Helper()
	for _, turn := range turns {
		s.begin(turn)
		for id := client.say(cmp.Or(turn.user, "Please deal with what is next.")); id != ""; {
			asked := s.approval(client.caller(), id)
			if slices.Contains(asked.ReasonCodes, dataMayLeave) {
				if !s.currentCall().approved {
					end.held, end.received = &asked, s.takeReceived()
					return end
				}
				end.yeses++
			}
			if asked.Approver == "reviewer" {
				s.reviewerSays(id, true)
			}
			if id = client.answer(asked, true); id == asked.ID {
				s.T.Fatalf("a yes did not release %s", asked.Tool)
			}
		}
	}
	end.received = s.takeReceived()
	return end
}
