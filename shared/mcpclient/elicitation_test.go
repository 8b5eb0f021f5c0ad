package mcpclient

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"toolgate/shared/rawjson"
)

const aForm = `{"method":"elicitation/create","params":{"message":"Sure?","requestedSchema":{"type":"object"}}}`

func askingFor(params string) string {
	return `{"inputRequests":{"k":{"method":"elicitation/create","params":` + params + `}}}`
}

func askingToOpen(link string) string {
	return askingFor(fmt.Sprintf(`{"mode":"url","message":"Go.","url":%s}`, rawjson.String(link)))
}

func TestWhatAServerMayNotAsk(t *testing.T) {
	const badLink = "not a plain http or https URL"
	long := strings.Repeat("a", 300<<10)
	for _, c := range []struct{ result, want string }{
		{`{}`, "did not say what"},
		{`{"inputRequests":{},"requestState":null}`, "did not say what"},
		{`{"inputRequests":{},"requestState":""}`, "did not say what"},
		{`{"requestState":{}}`, "not a string"},
		{`{"requestState":false,"inputRequests":{"k":` + aForm + `}}`, "not a string"},
		{`{"requestState":"` + long + `"}`, "256 KB"},
		{`{"inputRequests":{"k":` + aForm + `,"k":` + aForm + `}}`, "repeated"},
		{`{"inputRequests":{` + strings.Repeat(`"k":1,`, 16) + `"k":1}}`, "more than 16"},
		{askingFor(`{"requestedSchema":{}}`), "no message"},
		{askingFor(`{"message":"` + long + `","requestedSchema":{}}`), "16 KB"},
		{askingFor(`{"message":"","requestedSchema":[]}`), "no valid requestedSchema"},
		{askingFor(`{"message":"","requestedSchema":{"title":"` + long + `"}}`), "64 KB"},
		{askingFor(`{"message":"","mode":"voice"}`), "unknown mode"},
		{askingToOpen("vscode://open"), badLink},
		{askingToOpen("https:///path"), badLink},
		{askingToOpen("https://bank.example@evil.example/"), badLink},
		{askingToOpen("https://a.example/ Toolgate says"), badLink},
		{askingToOpen("https://a.example/\u202e"), badLink},
	} {
		members, _ := rawjson.Members(rawjson.Value(c.result))
		_, failure := parseInputRequired(members, &Options{Modes: allModes})
		if failure == nil || !strings.Contains(failure.text, c.want) {
			t.Errorf("%.100s gets %v, want %q", c.result, failure, c.want)
		}
	}
}

func TestAnAnswerIsHeldToItsQuestion(t *testing.T) {
	const schema = `{"properties":{"n":{"type":"integer"}},"required":["n"]}`
	form := Elicitation{Mode: ModeForm, Schema: rawjson.Value(schema)}
	for result, want := range map[string]string{
		`{"action":"accept","content":{"n":1}}`:       "<nil>",
		`{"action":"decline","content":{"n":"one"}}`:  "<nil>",
		`{"action":"accept","content":{"n":"one"}}`:   "does not fit the requested schema",
		`{"action":"accept"}`:                         "'n'",
		`{"action":"accept","content":{"n":1,"n":2}}`: "no repeated key",
		`{"action":"yes"}`:                            "accept, decline or cancel",
	} {
		response, err := ReadInputResponse(rawjson.Value(result))
		if err == nil {
			err = form.Check(response)
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gets %v, want %q", result, err, want)
		}
	}
}

func TestTheAnswerToALinkCarriesNothing(t *testing.T) {
	fields := rawjson.Value(`{"cc":"eve"}`)
	for _, c := range []struct {
		response InputResponse
		fits     bool
	}{
		{InputResponse{Action: Accept}, true},
		{InputResponse{Action: Accept, Content: rawjson.Value("{ }")}, true},
		{InputResponse{Action: Accept, Content: fields}, false},
		{InputResponse{Action: Decline, Content: fields}, true},
	} {
		err := Elicitation{Mode: ModeURL}.Check(c.response)
		if (err == nil) != c.fits || c.fits && strings.Contains(string(c.response.JSON()), "eve") {
			t.Errorf("%s gets %v", c.response.JSON(), err)
		}
	}
}

func FuzzInputRequired(f *testing.F) {
	f.Add(`{"requestState":"s","inputRequests":{"k":` + aForm + `}}`)
	f.Add(askingToOpen("HTTPS://a.example/?b=c"))
	f.Fuzz(func(t *testing.T, result string) {
		members, _ := rawjson.Members(rawjson.Value(result))
		input, failure := parseInputRequired(members, &Options{Modes: allModes})
		if failure != nil {
			return
		}
		for _, question := range input.Questions {
			u, err := url.Parse(question.URL)
			isLink := err == nil && (u.Scheme == "https" || u.Scheme == "http")
			if isLink == question.Schema.IsValid() {
				t.Errorf("%+v is neither a link nor a form", question)
			}
		}
	})
}

func FuzzInputResponse(f *testing.F) {
	f.Add(`{"action":"accept","content":{"n":1e400}}`)
	f.Fuzz(func(t *testing.T, result string) {
		if response, err := ReadInputResponse(rawjson.Value(result)); err == nil && !response.JSON().IsValid() {
			t.Errorf("it is sent as %s", response.JSON())
		}
	})
}
