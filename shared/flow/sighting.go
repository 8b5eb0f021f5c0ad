package flow

import (
	"slices"
	"strings"
)

// A use is what an argument does with a destination.
type use uint8

const (
	mentioned use = iota // It stands in a text.
	targeted             // The tool may send there, but the schema does not say so.
	addressed            // It is the value of a declared argument for a recipient or a URL.
)

// A sighting is one place where the arguments hold a destination.
type sighting struct {
	destination
	use    use
	link   string // For a host, the whole link, unless it was disguised.
	within string // The link in whose path or query it stands, if any.
	// inert says that it is an address or a number in prose, or the number that sends. Neither receives anything.
	inert bool
}

// Past these bounds a call is not vouched for.
const (
	maxDestinations = 100
	maxSightings    = 400
	maxAttempts     = 2000 // To read a link, or to add a sighting that may be a repeat.
)

// A finder collects the destinations in values and texts.
type finder struct {
	sightings    []sighting
	destinations int
	attempts     int
	incomplete   bool // There may be destinations that are not among the sightings.
}

// A setting is what surrounds a text that is searched.
type setting struct {
	use      use
	within   string
	decoded  bool // The text is no longer as the model wrote it.
	inPath   bool
	inert    bool // Addresses and numbers in it are only text.
	decoding int  // How many layers of escapes and links surround it.
}

func (s setting) deeper() setting {
	s.decoded = true
	s.decoding++
	return s
}

func (f *finder) add(d destination, link string, in setting) {
	if in.decoded || len(link) > maxLinkChars {
		link = ""
	}
	s := sighting{d, in.use, link, in.within, in.inert && d.kind != host}
	if !f.attempt() || slices.Contains(f.sightings, s) {
		return
	}
	if !slices.ContainsFunc(f.sightings, func(other sighting) bool { return other.name == d.name }) {
		f.destinations++
	}
	if f.destinations > maxDestinations || len(f.sightings) == maxSightings {
		f.incomplete, f.attempts = true, maxAttempts+1
		return
	}
	f.sightings = append(f.sightings, s)
}

// attempt counts a piece of work, and reports whether it is within the bounds.
func (f *finder) attempt() bool {
	f.attempts++
	f.incomplete = f.incomplete || f.isFull()
	return !f.isFull()
}

func (f *finder) isFull() bool { return f.attempts > maxAttempts }

// readLink reads a value that should be one URL, with or without its scheme, and reports whether it is.
func (f *finder) readLink(link string, in setting) bool {
	if !f.attempt() {
		return false
	}
	scheme, rest := cutScheme(link)
	rest, hasSlashes := strings.CutPrefix(rest, "//")
	authority, tail := cutAuthority(rest)
	name, ok := hostOf(authority)
	if !ok || scheme != "" && !hasSlashes || !all(link, func(c byte) bool { return c >= ' ' }) {
		return false
	}
	if !hasSlashes && !isSchemelessHost(authority, name) {
		return false
	}
	f.add(destination{host, name}, link, in)

	// A site may redirect to a destination in its link, or fetch it.
	inner := in.deeper()
	inner.use, inner.inert = min(in.use, targeted), false
	if !in.decoded && len(link) <= maxLinkChars {
		inner.within = link
	}
	path, query, _ := strings.Cut(tail, "?")
	f.scan(query, inner)
	inner.inPath = true
	f.scan(path, inner)
	return true
}

// isSchemelessHost reports whether a value that starts with an authority is a URL, and not a word or an address.
func isSchemelessHost(authority, name string) bool {
	return !strings.Contains(authority, "@") && (strings.ContainsAny(authority, ".:") || name == "localhost")
}
