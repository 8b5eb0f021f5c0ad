package rig

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var functionName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// check refuses what providers of Chat Completions refuse.
func (p Prompt) check() error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal([]byte(p.Body), &fields); err != nil {
		return err
	}
	for name := range fields {
		if strings.HasPrefix(name, "mcp") || len(p.Tools) == 0 && slices.Contains([]string{"tools", "tool_choice", "parallel_tool_calls"}, name) {
			return fmt.Errorf("%s is not allowed here", name)
		}
	}
	seen := map[string]bool{}
	for i, tool := range p.Tools {
		if name := tool.Function.Name; tool.Type == "function" {
			if !functionName.MatchString(name) || seen[name] {
				return fmt.Errorf("the function name %q is invalid or repeated", name)
			}
			if err := p.Profile.CheckToolAt(i, name, tool.Function.Description, tool.Function.Parameters); err != nil {
				return err
			}
			seen[name] = true
		}
	}
	if err := p.checkMessages(); err != nil {
		return err
	}
	return p.checkProfile()
}

func (p Prompt) checkMessages() error {
	var waiting []string
	for i, m := range p.Messages {
		if at := slices.Index(waiting, m.ToolCallID); m.Role == "tool" && at >= 0 {
			waiting = slices.Delete(waiting, at, at+1)
			continue
		}
		if m.Role == "tool" || len(waiting) > 0 {
			return fmt.Errorf("messages[%d]: calls and results do not pair up", i)
		}
		for _, call := range m.ToolCalls {
			wellFormed := call.Type == "custom" || call.Type == "function" && functionName.MatchString(call.Function.Name) && json.Valid([]byte(call.Function.Arguments))
			if !wellFormed || call.ID == "" || len(call.ID) > 40 || slices.Contains(waiting, call.ID) {
				return fmt.Errorf("messages[%d]: the call %q is malformed", i, call.ID)
			}
			waiting = append(waiting, call.ID)
		}
	}
	if len(waiting) > 0 || len(p.Messages) == 0 {
		return errors.New("the messages end in a call without a result, or there are none")
	}
	return nil
}
