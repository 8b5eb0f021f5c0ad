package responses

import (
	"cmp"
	"fmt"
	"slices"

	"toolgate/functions/chat/conv"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

var directOnly = []string{`["direct"]`}

func (r *Request) readTools(in body) error {
	r.echo.Tools = nil
	search := ""
	for i, raw := range in.Tools {
		path := fmt.Sprintf("tools[%d]", i)
		tool, err := object(raw, path)
		if err != nil {
			return err
		}
		switch kind := tool.Text("type"); kind {
		case "function":
			err = r.addFunction(raw, path)
		case "mcp":
			raw, err = r.addServer(tool, path)
		case "tool_search": // OpenAI wants it beside defer_loading, which here brings the gateway's own search.
			search, err = path, onlyDefaults(tool.Without("type"), path, map[string][]string{"execution": {`"server"`}})
		case "":
			err = api.Invalid(path+".type", "%s.type is required.", path)
		default:
			err = r.passTool(tool, path)
		}
		if err != nil {
			return err
		}
		r.echo.Tools = append(r.echo.Tools, raw)
	}
	if search != "" && !slices.ContainsFunc(r.Servers, func(s conv.Server) bool { return s.Deferral.All }) {
		return unsupported(search+".type", `The tool type "tool_search", without an MCP server that has defer_loading,`, removeIt)
	}
	return nil
}

func (r *Request) passTool(tool rawjson.Object, path string) error {
	const advice = `Use tools of type "function" and "mcp".`
	if kind := tool.Text("type"); !passedTools.MatchString(kind) {
		return unsupported(path+".type", fmt.Sprintf("The tool type %.100q", kind), advice)
	}
	if err := checkCalling(tool, path); err != nil {
		return err
	}
	whole, err := r.passer.passWhole(tool, path, "tool", advice)
	r.Tools = append(r.Tools, conv.Tool{Native: whole})
	return err
}

// callingDefaults are the members that change how a tool is found or called, which is the loop's business.
var callingDefaults = map[string][]string{"defer_loading": {"false"}, "async": {"false"}, "allowed_callers": directOnly}

func checkCalling(tool rawjson.Object, path string) error {
	isOther := func(m rawjson.Member) bool { return callingDefaults[m.Name] == nil }
	return onlyDefaults(slices.DeleteFunc(slices.Clone(tool), isOther), path, callingDefaults)
}

func (r *Request) addFunction(raw rawjson.Value, path string) error {
	if members, _ := rawjson.Members(raw); members.Get("function") != nil {
		return api.Invalid(path+".function", "On this endpoint, a function's name and parameters are members of %s itself.", path)
	}
	in, others, err := split[struct {
		Type        string        `json:"type"`
		Name        string        `json:"name"`
		Description string        `json:"description"`
		Parameters  rawjson.Value `json:"parameters"`
		Strict      bool          `json:"strict"`
		rest
	}](raw, path)
	switch err := cmp.Or(err, checkCalling(others, path)); {
	case err != nil:
		return err
	case in.Name == "":
		return api.Invalid(path+".name", "%s.name is required.", path)
	case in.Name == conv.ElicitationName: // A framework answers only functions that it declares. No model is shown it.
		return nil
	case rawjson.Absent(in.Parameters):
		in.Parameters = rawjson.Value(`{"type":"object","properties":{},"additionalProperties":false}`)
	case in.Parameters.Kind() != '{':
		return api.Invalid(path+".parameters", "%s.parameters must be an object.", path)
	}
	others, err = r.passer.pass(others, path, callingDefaults)
	r.Tools = append(r.Tools, conv.Tool{
		Name: in.Name, Description: in.Description, Schema: in.Parameters, Strict: in.Strict, Native: native(others),
	})
	return err
}
