package mcp

import (
	"fmt"
	"regexp"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/shared/api"
)

// Clients put instructions into every prompt. So those of all servers together have a limit.
// With ?server= there is only the limit that discovery sets for one server.
const (
	maxInstructionsBytes  = 32 << 10
	maxInstructingServers = 50
)

var lineBreak = regexp.MustCompile(`\r\n|[\n\v\f\r\x{85}\x{2028}\x{2029}]`)

// addInstructions completes the answer to initialize or to server/discover. It does nothing to any other.
func (v *visit) addInstructions(result sdk.Result) (err error) {
	switch result := result.(type) {
	case *sdk.InitializeResult:
		result.Instructions, err = v.instructions()
	case *sdk.DiscoverResult:
		result.Instructions, err = v.instructions()
		result.Cacheable = briefly
	}
	return err
}

// instructions returns the reviewed instructions that the caller may be shown, and contacts no server.
// A server's are given whole or not at all, since half of a rule can say the opposite.
func (v *visit) instructions() (string, error) {
	catalogue, rows, err := v.gate.LoadContent(v.ctx, v.caller, api.KindInstructions, v.server)
	if err != nil {
		return "", err
	}
	considered := rows[:min(len(rows), maxInstructingServers)]
	leftOut := len(rows) - len(considered)
	var sections []string
	size := 0
	for shown, err := range v.shown(catalogue, considered) {
		if err != nil {
			return "", err
		}
		section := v.labelInstructions(prefixOf(shown.row), shown.definition.Description)
		if v.server == "" && size+len(section) > maxInstructionsBytes {
			leftOut++
			continue
		}
		sections = append(sections, section)
		size += len(section)
	}
	if leftOut > 0 {
		note := fmt.Sprintf("For want of room, the instructions of %d of the servers are left out.", leftOut)
		sections = append(sections, note)
	}
	return strings.Join(sections, "\n\n"), nil
}

// labelInstructions says whose a text is. It quotes every line, so that none can pass for another label.
func (v *visit) labelInstructions(prefix, text string) string {
	label := fmt.Sprintf("The MCP server %q gives these instructions. They are about that server only.", prefix)
	if v.server == "" {
		label += fmt.Sprintf(" Here the names of its tools and prompts begin with its own name, "+
			"and the URIs of its resources with %s.", v.uriStartOf(prefix))
	}
	return label + "\n> " + lineBreak.ReplaceAllLiteralString(strings.TrimSpace(text), "\n> ")
}
