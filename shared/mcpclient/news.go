package mcpclient

import "regexp"

// TakeToolsChanged reports whether a call has brought news that the server's tools have changed. It says so once.
func (s *Session) TakeToolsChanged() bool { return s.toolsChanged.Swap(false) }

// noteToolsChanged takes in that news, which came with a call in the session that had a State.
func (s *Session) noteToolsChanged(in State) {
	s.toolsChanged.Store(true)
	s.mu.Lock()
	defer s.mu.Unlock()
	if in.SessionID != "" && in.SessionID == s.state.SessionID {
		s.state.OwnTools = true
	}
}

var (
	// unknownTool matches how the official SDKs refuse a tool that they do not have, as an error or as a result.
	unknownTool = regexp.MustCompile(
		`(?i)^(MCP error -\d+: )?(unknown tool\b|tool not found\b|tool \S+ (not found|disabled))`)
	// switchesTools matches the names of tools that turn others on and off, such as enable_toolset.
	switchesTools = regexp.MustCompile(`(?i)(enable|disable|load|activate|register|add|remove)[_.-]?tool`)
)

// impliesChange reports whether a call's answer is a sign that the server's tools have changed. The official SDKs
// announce that on a standing stream, which the client seldom opens: every call would pay for the connection.
func (a Answer) impliesChange(called *Tool) bool {
	const longestDenial = 2 << 10
	switch {
	case a.Failure != nil:
		return a.Failure.rpc != nil && unknownTool.MatchString(a.Failure.rpc.Message)
	case a.Input != nil:
		return false
	case a.Result.IsError:
		return len(a.Result.Raw) < longestDenial && unknownTool.MatchString(a.Result.Text())
	}
	return switchesTools.MatchString(called.Name)
}
