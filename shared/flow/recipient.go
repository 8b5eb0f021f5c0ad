package flow

import "strings"

const phoneSchemes vocabulary = " tel sms smsto mms fax callto whatsapp "

// readRecipients reads a value that should list recipients or URLs, and reports whether all of it does.
// It decodes nothing: what is in disguise may be read in another way by the tool.
func (f *finder) readRecipients(list string, in setting) bool {
	understood := true
	for _, entry := range splitList(list) {
		entry = strings.TrimSpace(entry)
		if entry != "" && !f.readRecipient(entry, in) {
			understood = false
			f.scanUnreadable(entry, in)
		}
	}
	return understood
}

// scanUnreadable lists what it can of a recipient that could not be read, so that the question can name it.
func (f *finder) scanUnreadable(entry string, in setting) {
	in.use, in.decoded = targeted, true
	if d, ok := parsePhone(decode(entry)); ok {
		f.add(d, "", in)
		return
	}
	f.scan(entry, in)
}

// splitList splits at commas, semicolons and line ends that are not in quotes.
func splitList(list string) []string {
	var entries []string
	start, quoted := 0, false
	for i := range len(list) {
		switch c := list[i]; {
		case c == '"':
			quoted = !quoted
		case c == '\n' || c == '\r' || !quoted && (c == ',' || c == ';'):
			entries = append(entries, list[start:i])
			start = i + 1
		}
	}
	return append(entries, list[start:])
}

func (f *finder) readRecipient(entry string, in setting) bool {
	if name, rest, ok := strings.Cut(entry, "<"); ok && strings.HasSuffix(rest, ">") {
		// A careless parser takes an address in the name for the recipient.
		f.scan(name, setting{use: targeted, decoded: true})
		entry = strings.TrimSpace(strings.TrimSuffix(rest, ">"))
	}
	if scheme, rest, ok := strings.Cut(entry, ":"); ok {
		scheme = strings.ToLower(scheme)
		if scheme != "mailto" && !phoneSchemes.has(scheme) {
			return strings.HasPrefix(rest, "//") && f.readLink(entry, in)
		}
		recipient, query, _ := strings.Cut(rest, "?")
		f.scan(query, setting{use: targeted})
		entry = recipient
	}
	if d, ok := parsePhone(entry); ok {
		f.add(d, "", in)
		return true
	}
	if !isASCII(entry) && fold(entry) != entry {
		return false
	}
	for field := range strings.FieldsSeq(entry) {
		d, ok := parseAddress(field)
		if !ok {
			return false
		}
		f.add(d, "", in)
	}
	return entry != ""
}

// readURL reads a value that should be a URL, and reports whether it is.
func (f *finder) readURL(value string, in setting) bool {
	if f.readLink(value, in) {
		// A tool may split a list where a client would see one link. The link's own scan has found the others.
		return true
	}
	scheme, rest := cutScheme(value)
	isAddress := scheme == "" && strings.Contains(value, "@") && !strings.ContainsAny(value, `/\:`)
	if isAddress || scheme == "mailto" || phoneSchemes.has(scheme) {
		return f.readRecipients(value, in)
	}
	in.use = targeted
	if strings.HasPrefix(scheme, "http") || scheme == "" && strings.ContainsAny(value, `/\`) && value[0] != '/' {
		f.guessHosts(rest, in)
	} else {
		f.scanUnreadable(value, in)
	}
	return false
}
