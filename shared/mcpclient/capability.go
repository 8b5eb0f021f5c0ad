package mcpclient

// A server may list other tools to a client that declares elicitation, and ask it where it would otherwise go ahead.
// So a session declares only what its caller can really answer.

// Answers says which questions a session's caller can answer. The zero value is none.
type Answers struct {
	Modes Modes
	// DuringCall says that it can answer while a call goes on, which is the only way to answer an older server.
	DuringCall bool
}

// inHandshake returns the modes that an older server is told of.
func (a Answers) inHandshake() Modes {
	if !a.DuringCall {
		return Modes{}
	}
	return a.Modes
}

// Declare sets what the session tells its server of its caller. Call it before the session is used.
// A session that goes on from an earlier one keeps what its handshake declared, since that cannot be said again.
func (s *Session) Declare(answers Answers) { s.answers = answers }

// Declared returns the modes that the server knows of when it lists its tools in this session.
func (s *Session) Declared() Modes {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.state.modern():
		return s.answers.Modes
	case s.state.SessionID != "":
		return s.state.Elicitation
	}
	return s.answers.inHandshake()
}

// WhyUndeclared says why the server has not been told of every mode. It is "" if it has.
func (s *Session) WhyUndeclared() string {
	switch {
	case s.Declared() == allModes:
		return ""
	case s.answers.Modes == Modes{}:
		return "this client cannot answer any"
	case s.State().modern(), s.Declared() == s.answers.Modes:
		return "this client cannot answer both forms and links"
	case !s.answers.DuringCall:
		return "this client cannot answer in the middle of a call, " +
			"which is when a server asks before revision " + modernRevision
	}
	return "this conversation's session at the server was opened for a client that could answer less"
}

// hasOwnTools reports whether the session's tools may differ from those of a new session for the same caller.
func (s *Session) hasOwnTools() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state.OwnTools || s.state.SessionID != "" && s.state.Elicitation != s.answers.inHandshake()
}
