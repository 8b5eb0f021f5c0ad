package bridge

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"toolgate/infra/check"
)

func TestMessagesKeepTheirBytes(t *testing.T) {
	t.Parallel()
	f := openSpec(t, newSpec(t, "old"), 0)
	session := f.open()
	arguments := `{"z":9007199254740993,"a":1.10,"s":"\u00e9\n<","long":"` + strings.Repeat("x", 2<<20) + `"}`
	pretty := "{\r\n\"id\":\"mine\",\n\"method\":\"tools/call\",\n" +
		"\"params\":{\n\"name\":\"echo\",\r\"arguments\":%s}\n}\n"

	o := f.post(session, fmt.Sprintf(pretty, arguments))
	want := `{"result":{"id":2,"method":"tools/call","params":{"name":"echo","arguments":` +
		arguments + `}},"id":"mine"}`
	check.Equal(t, "the type", o.header.Get("Content-Type"), typeJSON)
	if o.body != want {
		t.Errorf("the reply is %.300s %s", o.body, o.failure)
	}
	check.Equal(t, "after an error without an id", f.result(session, "confused"), `"in a batch"`)
}

func TestProgressFindsItsCall(t *testing.T) {
	t.Parallel()
	f := openSpec(t, newSpec(t, "old"), 0)
	session := f.open()
	first, second := f.begin(t.Context(), session, "hold 1"), f.begin(t.Context(), session, "hold 2")
	f.result(session, "release")
	const logLine = `data: {"jsonrpc":"2.0","method":"notifications/message","params":{"data":"releasing"}}` + "\n\n"
	check.Equal(t, "the first reply", (<-first).body, logLine+reportAndResult("hold 1"))
	check.Equal(t, "the second reply", (<-second).body, reportAndResult("hold 2"))
}

func TestEachQuestionGoesWithItsCall(t *testing.T) {
	t.Parallel()
	f := openSpec(t, newSpec(t, "old"), 0)
	session := f.open()
	var bodies []io.Reader
	for _, name := range []string{"ask 2", "ask 3"} {
		resp, err := f.roundTrip(t.Context(), http.MethodPost, inSession(session), toolCall(name))
		check.Must(t, err)
		defer resp.Body.Close()
		question, _ := bufio.NewReader(resp.Body).ReadString('\n')
		has(t, "the question", question, "elicitation/create", name)
		bodies = append(bodies, resp.Body)
	}
	for i, body := range bodies {
		answer := fmt.Sprintf(`{"id":"q%d","result":{"action":"accept"}}`, i+2)
		check.Equal(t, "the answer's status", f.post(session, answer).status, http.StatusAccepted)
		rest := make([]byte, 1000)
		n, err := body.Read(rest)
		has(t, "the rest", string(rest[:n]), `"id":900`, answer)
		check.Equal(t, "the end comes with the response", err == io.EOF, true)
	}
	has(t, "a withdrawn question", f.post(session, toolCall("withdraw")).body, `{"requestId":"w"}`)
}

func TestWhatComesBetweenRequests(t *testing.T) {
	t.Parallel()
	f := openSpec(t, newSpec(t, "old"), 0)
	session := f.open()
	f.result(session, "afterwards")
	check.Equal(t, "the answer to its ping", f.awaitNoted("answer", 1),
		[]string{`{"jsonrpc":"2.0","id":"q0","result":{}}`})
	var changes []int
	for _, body := range []string{ping, toolCall("pid"), toolCall("pid")} {
		changes = append(changes, strings.Count(f.post(session, body).body, "notifications/tools/list_changed"))
	}
	check.Equal(t, "changes in each reply", changes, []int{0, 1, 0})
}

func TestInASessionOnlyANotificationCancels(t *testing.T) {
	t.Parallel()
	f := openSpec(t, newSpec(t, "old"), 0)
	session := f.open()
	ctx, hangUp := context.WithCancel(t.Context())
	held := f.begin(ctx, session, "hold")
	hangUp()
	has(t, "the call", (<-held).failure, "lost: ")
	cancel := func(id int) []string {
		f.post(session, fmt.Sprintf(`{"method":"notifications/cancelled","params":{"requestId":%d}}`, id))
		f.post(session, ping)
		return f.noted("cancelled")
	}
	check.Equal(t, "after the id that only the program knows", cancel(2), nil)
	check.Equal(t, "after the gateway's id", cancel(900), []string{"hold"})

	late := f.do(ctx, http.MethodPost, inSession(session), toolCall("pid"))
	has(t, "a call whose time is up", late.failure, "not sent: ")
	f.post(session, ping)
	check.Equal(t, "calls that arrived", f.noted("call"), []string{"hold"})
}

func TestAChangeThatOnlyFollowsTheHandshakeIsNoNews(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &pool{limit: 1}
		defer p.close()
		s, err := p.start(func(life context.Context) (link, error) {
			return slowLink{silentLink{life}, make(chan []byte, 10)}, nil
		})
		check.Must(t, err)
		var last outcome
		for _, body := range []string{`{"method":"notifications/initialized"}`, toolCall("t")} {
			m, _ := parseMessage([]byte(body))
			last = outcomeOf(s.post(t.Context(), nil, m))
		}
		check.Equal(t, "the first call's reply", last.body, `{"jsonrpc":"2.0","id":900,"result":{}}`)
	})
}

// A slowLink takes its time over each message. It answers a request, and announces a change for a notification.
type slowLink struct {
	silentLink
	lines chan []byte
}

func (l slowLink) send(_ context.Context, _ http.Header, line []byte) error {
	l.lines <- line
	return nil
}

func (l slowLink) receive() ([]byte, error) {
	select {
	case <-l.life.Done():
		return nil, io.EOF
	case line := <-l.lines:
		time.Sleep(100 * time.Millisecond)
		if m, _ := parseMessage(line); m.isRequest() {
			return newMessage(`"id":%s,"result":{}`, m.id()).JSON(), nil
		}
		return newMessage(changed).JSON(), nil
	}
}

// A silentLink takes every message and answers none.
type silentLink struct{ life context.Context }

func (silentLink) send(context.Context, http.Header, []byte) error { return nil }

func (silentLink) close() {}

func (l silentLink) receive() ([]byte, error) {
	<-l.life.Done()
	return nil, io.EOF
}

func TestAnIdleSessionOutlivesTheGatewaysAndThenEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &pool{limit: 2}
		defer p.close()
		dial := func(life context.Context) (link, error) { return silentLink{life}, nil }
		s, err := p.start(dial)
		check.Must(t, err)
		spare := p.startIfRoom(dial)
		m, _ := parseMessage([]byte(toolCall("slow")))
		c := s.begin(t.Context(), nil, m)

		time.Sleep(2 * time.Hour)
		check.Equal(t, "ended during a call", s.hasEnded(), false)
		c.hangUp(nil)
		time.Sleep(35 * time.Minute)
		check.Equal(t, "ended after 35 minutes", s.hasEnded(), false)
		time.Sleep(6 * time.Minute)
		check.Equal(t, "ended after 41 minutes", s.hasEnded(), true)
		check.Equal(t, "the spare has ended", spare.hasEnded(), false)
	})
}
