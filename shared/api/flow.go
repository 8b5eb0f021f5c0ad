package api

// FlowFacts are the three things about a tool that, together in one conversation, let data be stolen.
type FlowFacts struct {
	ReadsOutside bool `json:"reads_outside" doc:"Its result can hold text that a stranger wrote."`
	ReadsPrivate bool `json:"reads_private" doc:"Its result can hold what the organisation would not publish."`
	SendsOutside bool `json:"sends_outside" doc:"Its arguments can reach a stranger of the caller's choice, or the public."`
}

// Or returns the facts that either has.
func (f FlowFacts) Or(other FlowFacts) FlowFacts {
	return FlowFacts{
		ReadsOutside: f.ReadsOutside || other.ReadsOutside,
		ReadsPrivate: f.ReadsPrivate || other.ReadsPrivate,
		SendsOutside: f.SendsOutside || other.SendsOutside,
	}
}

// FlowReasons say in a few words why a tool has each fact, or lacks it.
type FlowReasons struct {
	ReadsOutside string `json:"reads_outside"`
	ReadsPrivate string `json:"reads_private"`
	SendsOutside string `json:"sends_outside"`
}

// An Audience is who can read what a tool sends outside.
type Audience string

// The audiences. Only where it is ToNamed do the arguments show all that a call reaches.
const (
	ToNamed        Audience = "named"        // Those whom the arguments name: mail, a text message, a URL.
	ToParticipants Audience = "participants" // Also whoever already takes part: a reply, a change to an invitation.
	ToRepository   Audience = "repository"   // Whoever can read a repository's issues and pull requests.
	ToPublic       Audience = "public"       // Everybody: a post, a deployment.
	ToAnywhere     Audience = "anywhere"     // It cannot be told: code, or whatever page a browser has open.
)

// A Reading is a call whose result a conversation has read.
type Reading struct {
	Tool     string `json:"tool" doc:"Its key. It is empty for the calls of further tools, which are not listed one by one."`
	ActionID string `json:"action_id,omitzero" doc:"Absent for a result that the caller supplied."`
}

// A FlowQuestion is what a person is asked about a call by which private data may leave.
type FlowQuestion struct {
	Text         string    `json:"text" doc:"The question in words."`
	OutsideText  []Reading `json:"outside_text" doc:"The calls that brought text which a stranger may have written."`
	PrivateData  []Reading `json:"private_data" doc:"The calls that brought private data."`
	Destinations []string  `json:"destinations" doc:"The hosts, addresses and numbers that nobody has vouched for. A yes vouches for the first ten in this conversation."`
	Audience     Audience  `json:"audience" enum:"named,participants,repository,public,anywhere"`
}
