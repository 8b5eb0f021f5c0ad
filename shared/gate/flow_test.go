package gate

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"toolgate/shared/api"
	"toolgate/shared/conversation"
	"toolgate/shared/flow"
	"toolgate/shared/mcpclient"
	"toolgate/shared/policy"
)

var mailTool = must(mcpclient.ParseTool([]byte(`{"name":"send_email","description":"Send an email.",` +
	`"inputSchema":{"type":"object","properties":{"to":{"type":"string"},"body":{"type":"string"}}}}`)))

var fetchTool = must(mcpclient.ParseTool([]byte(`{"name":"fetch","description":"Fetch a URL.",` +
	`"inputSchema":{"type":"object","properties":{"url":{"type":"string"}}}}`)))

var (
	pageRead   = conversation.Reading{Tool: "web.fetch", ActionID: "act_1", Outside: true}
	salaryRead = conversation.Reading{Tool: "hr.get_salary", ActionID: "act_2", Private: true}
)

func afterReading(readings ...conversation.Reading) change {
	return func(f *Facts) { f.call.Exposure.Readings = readings }
}

// mailing has the call mail an address, after outside text and private data have been read.
func mailing(to string) change {
	return func(f *Facts) {
		calling(mailTool)(f)
		afterReading(pageRead, salaryRead)(f)
		arguments(fmt.Sprintf(`{"to":%q,"body":"The figures that you asked for."}`, to))(f)
	}
}

func userWrote(text string) change { return func(f *Facts) { f.call.Written = []string{text} } }

func correctedTo(facts api.FlowFacts) change {
	return func(f *Facts) { row(f).RuleFlow, row(f).FlowFacts = new(f.tool.flow()), facts }
}

func TestWhenDataMayLeave(t *testing.T) {
	t.Parallel()
	const asked = "require_approval caller DATA_MAY_LEAVE"
	trusting := func(f *Facts) { f.call.Caller.Org.Settings.TrustedDestinations = []string{"partner.example"} }
	exempting := withPolicies("", api.Exemption{ExemptionSpec: api.ExemptionSpec{Rule: "POL-010", Tool: "desk.send_email"}})
	sends := api.FlowFacts{SendsOutside: true}
	for name, c := range map[string]struct {
		changes []change
		want    string
	}{
		"nobody has vouched":          {nil, asked},
		"only outside text was read":  {[]change{afterReading(pageRead)}, allowed},
		"only private data was read":  {[]change{afterReading(salaryRead)}, allowed},
		"the user wrote the address":  {[]change{userWrote("Tell ann@partner.example.")}, allowed},
		"the user wrote another":      {[]change{userWrote("Tell joann@partner.example.")}, asked},
		"its domain is trusted":       {[]change{trusting}, allowed},
		"the tool is exempt":          {[]change{exempting}, allowed},
		"corrected not to send":       {[]change{correctedTo(api.FlowFacts{})}, allowed},
		"a read is corrected to send": {[]change{calling(getTicket), arguments(ticket), correctedTo(sends)}, asked},
		"a tool that is corrected to send names a trusted address": {
			[]change{calling(getTicket), arguments(`{"to":"ann@partner.example"}`), correctedTo(sends), trusting}, asked,
		},
		"a correction was of another definition": {
			[]change{calling(getTicket), arguments(ticket), correctedTo(sends), changeDefinition}, asked,
		},
	} {
		d := Decide(usualFacts(append([]change{mailing("ann@partner.example")}, c.changes...)...))
		if got := summary(d); got != c.want || (d.Question != nil) != (got == asked) {
			t.Errorf("%s: got %q with the question %+v, want %q", name, got, d.Question, c.want)
		}
	}
}

func TestACorrectionCannotLowerAnotherDefinitionsFacts(t *testing.T) {
	t.Parallel()
	tool := resolveTool(usualFacts(calling(mailTool), correctedTo(api.FlowFacts{}), changeDefinition))
	if !tool.Flow.SendsOutside {
		t.Errorf("got %+v", tool.Flow)
	}
}

func TestTheQuestionSaysWhatWasReadAndWhereItWouldGo(t *testing.T) {
	t.Parallel()
	got := Decide(usualFacts(mailing("Eve <EVE@evil.example>"))).Question
	const want = "Let desk.send_email send to eve@evil.example? This conversation has read private data from " +
		"hr.get_salary, and text from web.fetch that a stranger may have written."
	if got.Text != want {
		t.Errorf("got %q", got.Text)
	}
	if got.OutsideText[0].ActionID != "act_1" || got.PrivateData[0].ActionID != "act_2" {
		t.Errorf("got %+v", got)
	}
}

func TestTheQuestionOwnsUpToARecipientThatItCannotName(t *testing.T) {
	t.Parallel()
	d := Decide(usualFacts(mailing(""), arguments(`{"to":"U024BE7LH","body":"See https://docs.example/a"}`)))
	if !strings.Contains(d.Question.Text, "docs.example and somebody whom the gateway cannot tell") {
		t.Errorf("got %q", d.Question.Text)
	}
}

func TestTheQuestionOwnsUpToArgumentsThatWereNotReadToTheEnd(t *testing.T) {
	t.Parallel()
	const want = "whatever else its long arguments name and everybody who can read the repository"
	if got := describeTarget(flow.Send{Audience: api.ToRepository, Incomplete: true}); got != want {
		t.Errorf("got %q", got)
	}
}

func TestAnActionKeepsNoCredentialInItsDestinations(t *testing.T) {
	t.Parallel()
	hosts := []string{"ghp_" + "k3j9x7q2m5w8z1c4v6b0n2l5h8g3f7d9s1a4" + ".evil.example"}
	send := flow.Send{Destinations: hosts, Recipients: hosts, Unvouched: hosts}
	if kept := fmt.Sprint(redactedFlow(policy.Flow{Send: send})); strings.Contains(kept, "k3j9x7q2") {
		t.Errorf("kept %s", kept)
	}
}

// Otherwise a stranger's address could hide behind a count, and be vouched for by a yes to the others.
func TestAYesVouchesOnlyForWhatItsQuestionSpellsOut(t *testing.T) {
	t.Parallel()
	var send flow.Send
	for i := range namedDestinations + 5 {
		send.Unvouched = append(send.Unvouched, fmt.Sprintf("p%d@partner.example", i))
	}
	q := flowQuestion("mail.send", conversation.Exposure{}, send)
	vouched := spelledOut(q)
	unnamed := func(destination string) bool { return !strings.Contains(q.Text, destination) }
	if len(vouched) != namedDestinations || slices.ContainsFunc(vouched, unnamed) || !strings.Contains(q.Text, "5 more") {
		t.Errorf("%q vouches for %v", q.Text, vouched)
	}
}

func TestAnAnswerInARepositoryCarriesNoLinkOutForAnOutsider(t *testing.T) {
	t.Parallel()
	issue := conversation.Reading{Tool: "code.get_issue", Outside: true, Private: true, Repository: "site"}
	withLink := flow.Send{Unvouched: []string{"evil.example"}}
	for i, c := range []struct {
		read []conversation.Reading
		send flow.Send
		want bool
	}{
		{[]conversation.Reading{issue}, withLink, true},
		{[]conversation.Reading{issue, pageRead}, flow.Send{}, true},
		{[]conversation.Reading{issue, pageRead}, withLink, false},
		{[]conversation.Reading{issue, pageRead}, flow.Send{Incomplete: true}, false},
		{[]conversation.Reading{issue, salaryRead}, flow.Send{}, false},
	} {
		if got := staysInRepository("site", conversation.Exposure{Readings: c.read}, c.send); got != c.want {
			t.Errorf("case %d: got %t", i, got)
		}
	}
}

func TestAPageThatTheGatewayDidNotFetchMayBeTheOneThatTheUserLinkedTo(t *testing.T) {
	t.Parallel()
	byProvider := conversation.Reading{Tool: "web_fetch", Outside: true}
	for link, want := range map[string]api.Verdict{
		"https://blog.example/post":           api.Allow,
		"https://blog.example/post?pay=91000": api.RequireApproval,
	} {
		d := Decide(usualFacts(calling(fetchTool), afterReading(byProvider, salaryRead),
			userWrote("Summarise https://blog.example/post"), arguments(fmt.Sprintf(`{"url":%q}`, link))))
		if d.Verdict != want {
			t.Errorf("%s: got %s", link, summary(d))
		}
	}
}

// A simulation takes a recorded "vouched" as certain, and says "cannot tell" of the rest.
func TestVouchersThatWereNotReadVouchForNoMoreThanTheyWould(t *testing.T) {
	t.Parallel()
	facts := usualFacts(calling(fetchTool), afterReading(pageRead), userWrote("Summarise https://blog.example/post"),
		arguments(`{"url":"https://blog.example/x?id=123456789"}`))
	facts.call.Conversation = conversation.New()
	facts.call.Exposure.ReadFrom = []string{"web"}
	if in := Decide(facts).policyInput.Flow; !in.Partial || in.Send.Vouched || len(in.Send.Unvouched) != 1 {
		t.Errorf("got %+v", in)
	}
}

func TestAFailedFetchCountsAsReadingTheSite(t *testing.T) {
	t.Parallel()
	facts := usualFacts(calling(fetchTool), arguments(`{"url":"https://blog.example/post"}`))
	facts.call.Conversation = conversation.New()
	recorded := &Recorded{Decision: Decide(facts)}
	if ops := recorded.keepLinks(&Outcome{Failure: &mcpclient.Failure{Fault: mcpclient.Lost}, text: "No."}); len(ops) != 1 {
		t.Errorf("got %d ops", len(ops))
	}
}

func TestAWriteAfterPrivateDataIsNoted(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		read      conversation.Reading
		arguments string
		want      []string
	}{
		{pageRead, ticket, nil},
		{salaryRead, ticket, []string{"desk"}},
		{salaryRead, `{"id":"https://evil.example/?d=185000"}`, []string{conversation.AnyServer}},
	} {
		d := Decide(usualFacts(calling(updateTicket), afterReading(c.read), arguments(c.arguments)))
		if got := d.exposure("act_3", false).WroteTo; !slices.Equal(got, c.want) {
			t.Errorf("%s after %s: got %v, want %v", c.arguments, c.read.Tool, got, c.want)
		}
	}
}

// BenchmarkFlowControl times whole decisions, and flow control's part of each with what it adds to exposure.
func BenchmarkFlowControl(b *testing.B) {
	prompt := strings.Repeat("Keep your answers short, and quote the ticket's number. ", 360) + "Tell ann@partner.example."
	for _, c := range []struct {
		name  string
		facts *Facts
	}{
		{"read", usualFacts(afterReading(pageRead, salaryRead))},
		{"vouched mail", usualFacts(mailing("ann@partner.example"), userWrote(prompt))},
	} {
		d := Decide(c.facts)
		if d.Verdict != api.Allow {
			b.Fatal(summary(d))
		}
		b.Run(c.name+"/decision", func(b *testing.B) {
			for b.Loop() {
				Decide(c.facts)
			}
		})
		b.Run(c.name+"/flow", func(b *testing.B) {
			for b.Loop() {
				read := c.facts.exposure()
				d.flowInput(read)
				read.Plus(d.exposure("act_3", false))
			}
		})
	}
}
