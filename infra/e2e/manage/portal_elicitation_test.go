package manage_test

import (
	"encoding/json"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/infra/e2e/rig"
)

func TestThePlaygroundShowsAServersQuestionAsAForm(t *testing.T) {
	t.Parallel()
	const schema = `{"type":"object","required":["seat","class"],"properties":{
		"seat":   {"type":"string","title":"Seat","description":"A row and a <i>letter</i>.","minLength":2},
		"class":  {"type":"string","oneOf":[{"const":"y","title":"Economy"},{"const":"j","title":"Business"}],"default":"j"},
		"bags":   {"type":"integer","title":"Bags","maximum":2},
		"window": {"type":"boolean","default":false},
		"extras": {"type":"array","items":{"type":"string","enum":["meal","lounge"]},"default":["lounge"]}}}`
	b, r := newBrowser(t, "400 (Bad Request)"), rig.New(t)
	travel := r.NewServer("travel", rig.ServerOptions{})
	travel.AddAsking("book_seat",
		mcp.InputRequestMap{"seat": &mcp.ElicitParams{Message: "Which <b>seat</b>?", RequestedSchema: json.RawMessage(schema)}},
		mcp.InputRequestMap{"pay": &mcp.ElicitParams{Message: "Pay for it.", URL: "https://pay.example.com/7"}})
	r.Model.Plays(rig.Use("travel__book_seat", `{}`))
	b.do("opening", chromedp.Navigate(r.URL+"/playground"))
	b.fill("key", r.Admin.Key+"\r")
	b.until(`document.querySelector("[data-ready]")`)
	b.fill("name", "travel", "url", travel.URL, "message", "Book it.\r")
	b.click("Approve")

	b.sees("A question from the server travel", "Which <b>seat</b>?", "A row and a <i>letter</i>.")
	typeSeat := func(text string) {
		b.read(`document.querySelector("[aria-label=Seat]").focus(), ""`)
		b.do("typing", chromedp.KeyEvent(text))
	}
	typeSeat("7")
	b.click("Send answer")
	b.sees("minLength")
	typeSeat("A")
	b.click("Send answer")

	b.sees("It asks you to open a page at pay.example.com")
	b.click("Decline")
	b.sees("Done.")
	rig.Equal(t, "what the server was told", travel.InputResponses(), []string{
		`{"seat":{"action":"accept","content":{"class":"j","extras":["lounge"],"seat":"7A","window":false}}}`,
		`{"pay":{"action":"decline"}}`,
	})
}
