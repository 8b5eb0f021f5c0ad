package config

import (
	"maps"
	"slices"
	"strings"
	"unicode"
)

// The keys of a server that are read.
var (
	programKeys = []string{"command", "args", "env", "envFile", "cwd"}
	urlKeys     = []string{"url", "serverUrl", "httpUrl"}
	typeKeys    = []string{"type", "transport", "transportType"}
	readKeys    = slices.Concat(programKeys, urlKeys, typeKeys, []string{"headers", "disabled", "enabled"})
)

const (
	noToolFilter = "a connector serves all of a server's tools. Remove the key, and use `toolgate tools block`"
	noSignIn     = `a connector cannot sign in. Put a token in "headers", or register the server's URL at the gateway`
	noSandbox    = "a connector has no sandbox. Remove the key, or have the command start a container"
)

// unsupported are clients' keys that restrict a server, or say how to sign in to it.
// To ignore one would serve something other than what the file describes.
var unsupported = map[string]string{
	"tools": noToolFilter, "includeTools": noToolFilter, "excludeTools": noToolFilter,
	"enabledTools": noToolFilter, "disabledTools": noToolFilter, "allowedTools": noToolFilter,
	"oauth": noSignIn, "auth": noSignIn, "authProviderType": noSignIn, "headersHelper": noSignIn,
	"sandboxEnabled": noSandbox,
}

// knownKeys are those whose misspelling would change what is served.
var knownKeys = slices.Concat(readKeys, slices.Sorted(maps.Keys(unsupported)))

// otherWords are what people, and programs that are no MCP client, call a key. They are in plain form.
var otherWords = map[string]string{
	"cmd": "command", "arguments": "args", "argv": "args",
	"environment": "env", "envvars": "env", "environmentvariables": "env",
	"workingdirectory": "cwd", "workingdir": "cwd", "workdir": "cwd", "dir": "cwd", "directory": "cwd",
	"baseurl": "url", "endpoint": "url", "httpheaders": "headers", "requestinit": "headers",
	"isactive": "enabled", "active": "enabled", "isenabled": "enabled", "isdisabled": "disabled",
}

// checkKey refuses a key that is not read, unless it is safe to ignore.
func checkKey(field node) error {
	if reason, isUnsupported := unsupported[field.name]; isUnsupported {
		if asksForNothing(field) {
			return nil
		}
		return field.faultf("%q cannot be honoured: %s", field.name, reason)
	}
	if meant := meantKey(field.name); meant != "" {
		return field.faultf("%q is not a key of a server: write %q", field.name, meant)
	}
	if looksLikeServer(field) {
		return field.faultf("%.80q is a server inside a server: see whether a } is missing before it", field.name)
	}
	return nil
}

// asksForNothing reports whether an unsupported key has the value that its client takes for its absence.
func asksForNothing(field node) bool {
	switch field.name {
	case "tools", "includeTools", "enabledTools", "allowedTools": // An empty list of these allows no tool.
		names, _ := nameSet(field)
		return field.absent() || names["*"]
	}
	return field.empty()
}

// meantKey returns the key of which another is a misspelling, or "".
func meantKey(key string) string {
	if meant := otherWords[plain(key)]; meant != "" {
		return meant
	}
	for _, known := range knownKeys {
		if resembles(key, known) {
			return known
		}
	}
	return ""
}

// plain returns a key's letters and digits, in lower case.
func plain(key string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, key)
}

// resembles reports whether two keys differ, in plain form, by at most one letter or by two that are swapped.
func resembles(key, known string) bool {
	a, b := []rune(plain(key)), []rune(plain(known))
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	swapped := len(a) == 2 && len(b) == 2 && a[0] == b[1] && a[1] == b[0]
	return swapped || len(a) <= 1 && len(b) <= 1
}
