package responses

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/dialect"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

// ownFields are those that the gateway acts on, and does not pass through.
var ownFields = []string{
	"model", "input", "instructions", "tools", "tool_choice", "stream", "store", "include", "text", "reasoning",
	"previous_response_id", "conversation", "background", "prompt", "context_management", "max_output_tokens",
}

// passedTools are the types of tool that a provider runs itself, and custom tools, whose calls are like a function's.
// Any other might reach an MCP server past the gate, or make calls that the loop does not know to wait for.
var passedTools = regexp.MustCompile(`^(custom|web_search\w*|x_search|file_search|code_interpreter|image_generation)$`)

// A passer keeps what only a provider of Responses can be given. The model is not known
// while a request is read, so it also keeps the refusal that any other provider must answer with.
type passer struct{ refusal error }

// note records something that only Responses has.
func (p *passer) note(param, what, advice string) {
	if p.refusal == nil {
		param = fmt.Sprintf("%.200s", param)
		p.refusal = api.Errorf(http.StatusBadRequest, "untranslatable",
			"%.200s needs a model whose provider is openai_responses. %s", what, advice).About(param)
	}
}

// pass returns the members that ask for something: those that are not null, and have none of their default values.
func (p *passer) pass(members rawjson.Object, path string, defaults map[string][]string) (rawjson.Object, error) {
	asking := slices.DeleteFunc(slices.Clone(members), func(m rawjson.Member) bool { return isDefault(m, defaults) })
	if len(asking) > 0 {
		p.note(objectTo(asking[0], path, defaults))
	}
	return asking, checkPassed(asking, path)
}

// passWhole returns a tool, an item or a part whose type has no neutral form.
func (p *passer) passWhole(members rawjson.Object, path, noun, advice string) (conv.Native, error) {
	p.note(path+".type", fmt.Sprintf("The %s type %.100q", noun, members.Text("type")), advice)
	return native(dialect.Present(members)), checkPassed(members, path)
}

const serversGoInTools = `An MCP server is an entry of tools with "type": "mcp".`

// serverMembers are those of an MCP server's entry, and of a list that could hold one.
var serverMembers = []string{"server_url", "authorization", "tools"}

// checkPassed refuses members that could carry an MCP server's token to a provider, or choose another model.
func checkPassed(members rawjson.Object, path string) error {
	for _, m := range members {
		name := strings.ToLower(m.Name)
		isOfServer := strings.HasPrefix(name, "mcp") || slices.Contains(serverMembers, name)
		if isOfServer || dialect.HasCredential(rawjson.Object{m}) {
			return unsupported(at(path, m.Name), at(path, m.Name), serversGoInTools)
		}
	}
	return dialect.CheckRouting(members, path)
}

func native(members rawjson.Object) conv.Native { return conv.NewNative(conv.Responses, members) }

// passField adds a field of the request for a provider of Responses. Another
// can do without it, or else the passer has its refusal.
func (r *Request) passField(name string, value rawjson.Value) {
	if !rawjson.Absent(value) && !slices.Contains([]string{`""`, "{}", "[]"}, string(value)) {
		r.Native.Members = append(r.Native.Members, rawjson.Member{Name: name, Value: value})
		r.Native.Covered = append(r.Native.Covered, name)
	}
}

var fieldDefaults = map[string][]string{"truncation": {`"disabled"`}, "service_tier": {`"auto"`, `"default"`}}

// readOthers passes on the fields that the gateway has no use for.
func (r *Request) readOthers(in body) error {
	others, _ := rawjson.Members(in.Others)
	others = others.Without("stream_options", "client_metadata", "background", "top_logprobs")
	const hint = serversGoInTools + " Names are lower-case."
	if err := dialect.CheckPassed(dialect.Present(others), ownFields, hint); err != nil {
		return err
	}
	if in.Truncation != "" {
		others.Set("truncation", rawjson.String(in.Truncation))
	}
	asking, err := r.passer.pass(others, "", fieldDefaults)
	r.Native = conv.Native{Dialect: conv.Responses, Members: asking.Without("service_tier")}
	r.passField("service_tier", others.Get("service_tier")) // "default" overrides the account's own.
	r.passField("include", encode(in.Include))
	r.passField("prompt_cache_key", rawjson.String(in.CacheKey))
	r.passField("prompt_cache_retention", rawjson.String(in.CacheRetention))
	r.passField("prompt_cache_options", in.CacheOptions)
	return err
}
