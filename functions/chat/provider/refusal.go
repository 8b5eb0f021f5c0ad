package provider

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"toolgate/shared/rawjson"
)

// Bounds on the reading of one error. Each level reads all that is below it again.
const (
	maxErrorDepth = 8
	maxProblems   = 1000
)

// Reports tells whether a member that is meant for an error holds one. Some providers send it empty with every reply.
func Reports(value rawjson.Value) bool {
	return !rawjson.Absent(value) && !slices.Contains([]string{`""`, "{}", "[]", "false", "0"}, string(value))
}

// ReadRefusal returns the error in a reply or an event, wherever its provider has put the words, the code and the
// status. The message has each problem, after the path of its field if that is given: "body.seed: Not permitted".
func ReadRefusal(status int, header http.Header, reply rawjson.Object) Refusal {
	r := refusalReader{Refusal: Refusal{Status: status, Header: header}, seen: map[string]bool{}}
	r.readObject(reply, 0)
	if r.Status == http.StatusOK && r.blamesRequest {
		r.Status = http.StatusBadRequest
	}
	r.Message = strings.Join(r.problems, "; ")
	if r.Message == "" && r.Status != http.StatusServiceUnavailable {
		r.Message = r.Code
	}
	return r.Refusal
}

// A refusalReader walks an error, and the errors that it wraps. The outermost code and status count.
type refusalReader struct {
	Refusal
	problems      []string
	seen          map[string]bool
	blamesRequest bool
}

// wordPlaces are the members that hold an error's words, or a further error. OpenRouter has its
// upstream's reply in metadata.raw, FastAPI a list in detail, and Google its fieldViolations in details.
var wordPlaces = []string{
	"message", "msg", "status_msg", "error_message", "description", "error", "errors", "detail", "details",
	"fieldViolations", "metadata", "raw",
}

func (r *refusalReader) readObject(failure rawjson.Object, depth int) {
	r.readStatus(failure)
	r.Code = cmp.Or(r.Code, failure.Text("code"))
	r.Param = cmp.Or(r.Param, failure.Text("param"))
	if delay, err := time.ParseDuration(failure.Text("retryDelay")); err == nil {
		r.delay = max(delay, 0)
	}
	path := fieldPath(failure)
	for _, place := range wordPlaces {
		r.read(failure.Get(place), path, depth+1)
	}
}

func (r *refusalReader) read(value rawjson.Value, path string, depth int) {
	if depth > maxErrorDepth {
		return
	}
	if text, isText := rawjson.Text(value); isText {
		r.readText(text, path, depth)
	} else if members, isObject := rawjson.Members(value); isObject {
		r.readObject(members, depth)
	} else if list, isList := rawjson.Elements(value); isList {
		for _, element := range list[:min(len(list), maxProblems)] {
			r.read(element, path, depth+1)
		}
	}
}

// position is a number in a field's path.
var position = regexp.MustCompile(`[.\[][0-9]+`)

func (r *refusalReader) readText(text, path string, depth int) {
	text = strings.TrimSpace(text)
	if wrapped := rawjson.Value(text); wrapped.Kind() != '"' && wrapped.IsValid(rawjson.Lenient) {
		before := len(r.problems)
		r.read(wrapped, path, depth+1)
		if len(r.problems) > before {
			return
		}
	}
	// A fault that every message of a long history has is told once, so that it cannot crowd out the others.
	kind := position.ReplaceAllString(path, "") + " " + text
	if text == "" || r.seen[kind] || len(r.problems) == maxProblems {
		return
	}
	r.seen[kind] = true
	if path != "" {
		text = path + ": " + text
	}
	r.problems = append(r.problems, text)
}

// readStatus finds the status of an error that came after its reply had begun with 200.
func (r *refusalReader) readStatus(failure rawjson.Object) {
	if failure.Text("reason") == "API_KEY_INVALID" { // Gemini gives this as a 400, which would blame the caller.
		r.Status = http.StatusUnauthorized
	}
	r.blamesRequest = r.blamesRequest || failure.Text("type") == "invalid_request_error"
	for _, name := range []string{"status_code", "http_status_code", "status", "code"} {
		stated, err := strconv.Atoi(strings.Trim(string(failure.Get(name)), `"`))
		if err == nil && r.Status == http.StatusOK && stated >= 400 && stated <= 599 {
			r.Status = stated
		}
	}
}

// fieldPath returns the field of the request that one problem of a list is about, or "".
func fieldPath(problem rawjson.Object) string {
	for _, name := range []string{"loc", "path", "field"} {
		if steps, isList := rawjson.Elements(problem.Get(name)); isList {
			names := make([]string, len(steps))
			for i, step := range steps {
				names[i] = strings.Trim(string(step), `"`)
			}
			return strings.Join(names, ".")
		}
	}
	return problem.Text("field")
}
