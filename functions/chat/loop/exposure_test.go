package loop

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"testing"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/toolbox"
	"toolgate/infra/check"
	"toolgate/shared/api"
	"toolgate/shared/conversation"
	"toolgate/shared/rawjson"
)

// exposureOf returns the exposure with which a run begins.
func exposureOf(t *testing.T, inherited []conversation.Exposure, history ...conv.Message) conversation.Exposure {
	t.Helper()
	turn := new(Turn)
	prompt := conv.Prompt{Messages: history}
	_, err := New(Config{Tools: new(toolbox.Box), Turn: turn, Inherited: inherited, Prompt: prompt})
	check.Must(t, err)
	return turn.Exposure
}

func TestWhatACallerSuppliesExposesTheTurn(t *testing.T) {
	document := &conv.Result{Blocks: []conv.Block{{Kind: conv.KindMedia, Media: &conv.Media{
		Document: true, Type: "text/plain", Data: base64.StdEncoding.EncodeToString([]byte(injection)),
	}}}}
	page := conv.NewNative(conv.Messages, rawjson.Object{{Name: "content", Value: rawjson.String(injection)}})
	byHistory := conversation.Exposure{Tainted: true, TaintedBy: []string{suppliedByCaller}}
	hr := []string{"hr"}
	ticket := []conversation.Reading{{Tool: "hr.get_ticket", Outside: true, Private: true}}
	fromHR := conversation.Exposure{ReadFrom: hr, Readings: ticket}
	byHR := conversation.Exposure{ReadFrom: hr, Tainted: true, TaintedBy: hr, Readings: ticket}
	for name, c := range map[string]struct {
		message conv.Message
		want    conversation.Exposure
	}{
		"the user's own words":   {user(injection), conversation.Exposure{}},
		"a harmless result":      {result("a", "noon"), conversation.Exposure{}},
		"an injected result":     {result("a", injection), byHistory},
		"a document in a result": {document.Message(), byHistory},
		"a provider's own tool":  {assistant(conv.Block{Kind: conv.KindNative, Native: page}), byHistory},
		"a harmless echo":        {assistant(echo("hr", "noon", api.CallOK)), fromHR},
		"an injected echo":       {assistant(echo("hr", injection, api.CallOK)), byHR},
	} {
		check.Equal(t, name, exposureOf(t, nil, c.message), c.want)
	}
	check.Equal(t, "a stored reply", exposureOf(t, []conversation.Exposure{byHR}, result("a", "noon")), byHR)
}

func TestAHistoryOfTooManyServersStillTaints(t *testing.T) {
	var echoes []conv.Block
	for i := range maxEchoedServers {
		echoes = append(echoes, echo(fmt.Sprint("server", i), "fine", api.CallOK))
	}
	got := exposureOf(t, nil, assistant(append(echoes, echo("last", injection, api.CallOK))...))
	check.Equal(t, "servers named", len(got.ReadFrom), maxEchoedServers)
	check.Equal(t, "tainted by", got.TaintedBy, []string{suppliedByCaller})
}

func TestAnInjectedResultMakesLaterWritesAskEvenAfterAPause(t *testing.T) {
	t.Parallel()
	f := newFixture(t, use(getTicket, closeTicket), use(addComment))
	f.entry.Approval = neverAsk
	f.desk.handle(func(string) (string, int) { return injection, http.StatusOK })
	f.run()
	f.answer(result(f.pause(1)[0], no))
	f.run()
	f.pause(1)
	check.Equal(t, "calls received", f.desk.calls(), []string{"get_ticket 1"})
}

func TestAFunctionsInjectedAnswerMakesTheWriteBehindItAsk(t *testing.T) {
	t.Parallel()
	f := newFixture(t, use(localTime, closeTicket))
	f.entry.Approval = neverAsk
	f.run()
	f.answer(result(f.pause(1)[0], injection))
	f.run()
	f.pause(1)
	check.Equal(t, "calls received", f.desk.calls(), nil)
}
