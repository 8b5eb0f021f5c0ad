package portal

import (
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"toolgate/shared/api"
)

// A form is drawn by one template, in the page or in a dialog.
type form struct {
	Action  string
	Open    string // The label of the button that opens its dialog.
	Title   string
	Intro   string
	Submit  string
	Tone    string // "primary" or "danger", for the button that opens it.
	Preview string // The label of a first button, which changes nothing.
	Edits   bool   // Its fields hold what is stored, and saving writes them all.
	Fields  []field

	ID      string
	Error   string
	Refused bool
}

// A field's name is the API's for it, so that an error finds its place.
type field struct {
	Name, Label, Help, Example string
	Kind                       string // text by default; or url, number, date, password, lines, code, select, check, checks, hidden.
	Value                      string
	Values                     []string // The ticked options of checks.
	Options                    []option // For text, suggestions.
	Required                   bool
	When                       string // "kind=slack": it is shown only then.

	ID, Error string
}

type option struct{ Value, Label, Help string }

func hidden(name, value string) field { return field{Name: name, Kind: "hidden", Value: value} }

func reasonField(required bool) field {
	return field{Name: "reason", Label: "Reason", Help: "Kept in the evidence.", Required: required}
}

// options labels each value with its own words.
func options[T ~string](values ...T) (list []option) {
	for _, value := range values {
		list = append(list, option{Value: string(value), Label: label(value)})
	}
	return list
}

func ticked(on bool) string {
	if on {
		return "on"
	}
	return ""
}

// confirmation is a dialog that asks only why.
func (v *visit) confirmation(action, verb, title, intro string, reasonRequired bool) form {
	return v.fill(form{Action: action, Open: verb, Title: title, Intro: intro, Submit: verb, Tone: "danger", Fields: []field{reasonField(reasonRequired)}})
}

// fill readies a form. If it is the one that was posted, it gets back what was
// typed, but no secret, and no hidden field: those describe the page as it is now.
func (v *visit) fill(f form) form {
	v.forms++
	f.ID, f.Fields = "form-"+strconv.Itoa(v.forms), slices.Clone(f.Fields)
	posted := v.r.Method == http.MethodPost && v.r.URL.Path == "/"+f.Action
	if f.Edits {
		f.Fields = append(f.Fields, v.track(f.Fields, posted)...)
	}
	if posted && v.refusal != nil {
		f.Error, f.Refused, v.placed = v.refusal.Message, true, true
	}
	for i := range f.Fields {
		one := &f.Fields[i]
		if one.ID = f.ID + "-" + strconv.Itoa(i); !posted || one.Kind == "hidden" {
			continue
		}
		if one.Kind != "password" {
			one.Value, one.Values = v.posted.Get(one.Name), v.posted[one.Name]
		}
		if f.Error != "" && v.refusal.Param != nil && strings.Split(*v.refusal.Param, "[")[0] == one.Name {
			one.Error, f.Error = f.Error, ""
		}
	}
	return f
}

func (v *visit) readForm() error {
	body, err := io.ReadAll(http.MaxBytesReader(v.w, v.r.Body, maxFormBytes))
	if err == nil {
		v.posted, err = url.ParseQuery(string(body))
	}
	if err != nil {
		return api.Invalid("", "The form could not be read. It may hold up to %d MB.", maxFormBytes>>20)
	}
	for name, values := range v.posted {
		if !utf8.ValidString(name) || !utf8.ValidString(strings.Join(values, " ")) {
			return api.Invalid("", "The form must be sent as UTF-8.")
		}
	}
	return nil
}

func (v *visit) typed(name string) string { return strings.TrimSpace(v.posted.Get(name)) }

func (v *visit) reason() api.Reason { return api.Reason{Reason: v.typed("reason")} }

func (v *visit) why() api.Why { return api.Why{Reason: v.typed("reason")} }

func (v *visit) justified() api.Justified { return api.Justified{Reason: v.typed("reason")} }

// lines returns a field's lines that are not blank, or nil.
func (v *visit) lines(name string) (lines []string) {
	for line := range strings.Lines(v.typed(name)) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func (v *visit) number(name string) (*int, error) {
	n, err := strconv.Atoi(v.typed(name))
	if err != nil {
		return nil, api.Invalid(name, "Enter a whole number.")
	}
	return &n, nil
}
