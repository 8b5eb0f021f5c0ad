package mcpclient

import "io"

// endEvents returns an event stream in which an event ends as soon as its data is a whole JSON object or array.
// Some servers send no blank line after their response, and yet keep the connection open.
func endEvents(stream io.Reader) io.Reader { return &eventEnder{stream: stream} }

type eventEnder struct {
	stream  io.Reader
	out     []byte // Read from the stream, and not yet passed on.
	err     error  // What the stream returned with those bytes.
	scanner dataScanner
}

func (e *eventEnder) Read(p []byte) (int, error) {
	if len(e.out) == 0 && e.err == nil {
		var n int
		n, e.err = e.stream.Read(p)
		from := 0
		for i, b := range p[:n] {
			if e.scanner.closes(b) {
				e.out = append(append(e.out, p[from:i+1]...), "\n\n"...)
				from = i + 1
			}
		}
		if from == 0 {
			return n, e.err
		}
		e.out = append(e.out, p[from:n]...)
	}
	n := copy(p, e.out)
	e.out = e.out[n:]
	if len(e.out) > 0 {
		return n, nil
	}
	return n, e.err
}

const dataField = "data:"

// A dataScanner follows the nesting of the JSON in an event's data lines, a byte at a time.
type dataScanner struct {
	column    int
	otherLine bool // The line is of another field, or a comment.
	afterCR   bool

	depth    int
	inString bool
	escaped  bool
}

// closes reports whether the next byte of the stream closes the outermost object or array.
func (s *dataScanner) closes(b byte) bool {
	secondOfCRLF := s.afterCR && b == '\n'
	s.afterCR = b == '\r'
	switch {
	case secondOfCRLF:
	case (b == '\r' || b == '\n') && s.column == 0: // A blank line ends the event, whatever it held.
		*s = dataScanner{afterCR: s.afterCR}
	case b == '\r' || b == '\n':
		s.column, s.otherLine = 0, false
	case s.column < len(dataField):
		s.otherLine = s.otherLine || b != dataField[s.column]
		s.column++
	case !s.otherLine:
		return s.closesJSON(b)
	}
	return false
}

func (s *dataScanner) closesJSON(b byte) bool {
	switch {
	case s.escaped:
		s.escaped = false
	case s.inString:
		s.escaped, s.inString = b == '\\', b != '"'
	case b == '"':
		s.inString = true
	case b == '{' || b == '[':
		s.depth++
	case b == '}' || b == ']':
		s.depth--
		return s.depth == 0
	}
	return false
}
