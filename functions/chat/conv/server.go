package conv

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"toolgate/shared/api"
	"toolgate/shared/mcpclient"
	"toolgate/shared/rawjson"
	"toolgate/shared/redact"
	"toolgate/shared/upstream"
	"toolgate/shared/vault"
	"toolgate/shared/web"
)

// Limits on mcp_servers.
const (
	MaxServers     = 10
	maxNameBytes   = 128
	maxHeaderBytes = 32 << 10 // An entry's token and headers together.
)

// A Server is an entry of mcp_servers, which every dialect spells alike.
type Server struct {
	upstream.Spec // Its URL is "" if Name is a registered server's.

	AllowedTools []string // Nil allows all.
	DeniedTools  []string
	ReadOnly     bool // Allows only the tools that the gateway classes as reads.
	Approval     ApprovalRule
	Deferral     Deferral
}

// An ApprovalRule says which tools pause. The zero rule is every privileged tool.
type ApprovalRule struct {
	Always bool
	Tools  []string // If not nil, these, and without Always no others.

	// What Always leaves out: the tools that meet each of these that is set.
	Except      []string
	ExceptReads bool
}

// A Deferral says which tools a model sees only through tool search.
type Deferral struct {
	All    bool
	Except []string // For these, the opposite.
}

type serverEntry struct {
	Type            string            `json:"type"` // Anthropic's SDKs send "url".
	Name            string            `json:"name"`
	URL             string            `json:"url"`
	Token           *string           `json:"authorization_token"`
	VaultSecret     string            `json:"vault_secret"`
	Headers         map[string]string `json:"headers"`
	AllowedTools    []string          `json:"allowed_tools"`
	RequireApproval rawjson.Value     `json:"require_approval"`
	DeferLoading    bool              `json:"defer_loading"`
	Optional        bool              `json:"optional"`
	Elicitation     []string          `json:"elicitation"`
}

// DecodeServers reads the entries of mcp_servers.
func DecodeServers(entries []rawjson.Value) ([]Server, error) {
	var servers []Server
	for i, raw := range entries {
		var err error
		if servers, err = AppendServer(servers, raw, fmt.Sprintf("mcp_servers[%d]", i)); err != nil {
			return nil, err
		}
	}
	return servers, nil
}

// AppendServer reads one entry, which errors will call path.
func AppendServer(servers []Server, raw rawjson.Value, path string) ([]Server, error) {
	if list, _, _ := strings.Cut(path, "["); len(servers) == MaxServers {
		return nil, api.Invalid(list, "%s names more MCP servers than the limit of %d.", list, MaxServers)
	}
	entry, err := web.Decode[serverEntry](raw, path, json.RejectUnknownMembers(true))
	if err != nil {
		return nil, err
	}
	server, field, problem := entry.server()
	if problem == "" && slices.ContainsFunc(servers, func(s Server) bool { return s.Name == server.Name }) {
		field, problem = "name", "must be unique in the request"
	}
	if problem != "" {
		return nil, api.Invalid(path+"."+field, "%s.%s %s.", path, field, problem)
	}
	server.Param = path
	return append(servers, server), nil
}

func (e serverEntry) server() (s Server, field, problem string) {
	s = Server{Spec: upstream.Spec{Name: e.Name, URL: e.URL, VaultSecret: e.VaultSecret, Optional: e.Optional}, AllowedTools: e.AllowedTools, Deferral: Deferral{All: e.DeferLoading}}
	tokenOK, ruleOK := true, s.Approval.decode(e.RequireApproval)
	modes, modesOK := readModes(e.Elicitation)
	s.Answers.Modes = modes
	if e.Token != nil {
		s.Token, tokenOK = vault.Token(*e.Token)
	}
	switch {
	case e.Name == "" || len(e.Name) > maxNameBytes:
		return s, "name", fmt.Sprintf("is required, and is at most %d bytes", maxNameBytes)
	case cmp.Or(e.Type, "url") != "url":
		return s, "type", `can only be "url"`
	case !tokenOK || len(s.Token.Reveal()) > maxHeaderBytes:
		return s, "authorization_token", fmt.Sprintf("must be one line of text, not empty and at most %d KB", maxHeaderBytes>>10)
	case e.Token != nil && e.VaultSecret != "":
		return s, "vault_secret", "cannot be sent together with authorization_token"
	case len(e.Headers) > 0 && e.VaultSecret != "":
		return s, "headers", "cannot be sent together with vault_secret, since they could change what the secret opens"
	case !ruleOK:
		return s, "require_approval", `must be a list of tool names, "always" or "never"`
	case !modesOK:
		return s, "elicitation", `can list only "form" and "url"`
	}
	field, problem = s.addHeaders(e.Headers)
	return s, field, problem
}

func (s *Server) addHeaders(headers map[string]string) (field, problem string) {
	size := len(s.Token.Reveal())
	s.Headers = make(map[string]redact.Secret, len(headers))
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		lower, value := strings.ToLower(name), redact.NewSecret(strings.TrimSpace(headers[name]))
		if size += len(name) + len(value.Reveal()); size > maxHeaderBytes {
			return "headers", fmt.Sprintf("and the token are together past the limit of %d KB", maxHeaderBytes>>10)
		}
		if err := mcpclient.CheckHeader(name, value); err != nil {
			return "headers", "has one that cannot be sent: " + err.Error()
		}
		if _, twice := s.Headers[lower]; twice || lower == "authorization" && !s.Token.IsZero() {
			return "headers", fmt.Sprintf("sets %.100s a second time", name)
		}
		s.Headers[lower] = value
	}
	return "", ""
}

func (r *ApprovalRule) decode(raw rawjson.Value) bool {
	switch word, _ := rawjson.Text(raw); {
	case rawjson.Absent(raw):
	case word == "always":
		r.Always = true
	case word == "never":
		r.Tools = []string{}
	default:
		return json.Unmarshal(raw, &r.Tools) == nil
	}
	return true
}
