package config

import (
	"errors"
	"slices"
)

// An entry is a server as the file has it.
type entry struct {
	node
	vsCode   bool // It is in VS Code's form, in which a few values have another meaning.
	excluded bool // A list outside it switches it off.
}

// found is what a file has at its top.
type found struct {
	entries []entry
	notes   []error
}

// sections are the keys under which clients keep their servers. True marks VS Code's.
var sections = map[string]bool{"mcpServers": false, "context_servers": false, "servers": true, "mcp.servers": true}

// findEntries returns the servers of each section. The file may also be a client's whole settings.
func findEntries(root node) (found, error) {
	if err := root.mustBeObject(); err != nil {
		return found{}, err
	}
	var f found
	top := root.children()
	for _, member := range root.child("mcp").children() {
		member.name = "mcp." + member.name
		top = append(top, member)
	}
	seen := map[string]bool{}
	for _, member := range top {
		vsCode, isSection := sections[member.name]
		if seen[member.name] && (isSection || member.name == "mcp") {
			return found{}, member.faultf("%q is there twice: make one of them", member.name)
		}
		seen[member.name] = true
		var err error
		if isSection {
			err = f.addSection(member, vsCode)
		} else {
			err = f.checkOther(member)
		}
		if err != nil {
			return found{}, err
		}
	}
	if len(f.entries) == 0 && isBareSection(root) {
		f.notes = nil
		return f, f.addSection(root, false)
	}
	if len(f.entries) == 0 {
		return found{}, errors.New(`it has no servers: they belong in "mcpServers" or "servers", at its top`)
	}
	return f, f.exclude(root.child("mcp"))
}

func (f *found) addSection(section node, vsCode bool) error {
	for _, server := range section.children() {
		if !isComment(server.name) {
			f.entries = append(f.entries, entry{node: server, vsCode: vsCode})
		}
	}
	if len(f.entries) > maxEntries {
		return section.faultf("the file is over the limit of %d servers, on and off", maxEntries)
	}
	return section.mustBeObject()
}

const (
	maxEntries = 1000
	maxNotes   = 20
)

// checkOther looks for servers under a key that is no section, so that none is left out without a word.
func (f *found) checkOther(member node) error {
	hasServers := slices.ContainsFunc(member.children(), looksLikeServer)
	for _, section := range []string{"mcpServers", "servers"} {
		if hasServers && resembles(member.name, section) {
			return member.faultf("%q is not a key of this file: write %q", member.name, section)
		}
	}
	hasOwnServers := func(project node) bool { return !project.child("mcpServers").empty() }
	switch {
	case len(f.notes) == maxNotes, isComment(member.name):
	case looksLikeServer(member):
		f.notes = append(f.notes, member.faultf(`%.80q is outside "mcpServers", so it is not served`, member.name))
	case member.name == "projects" && slices.ContainsFunc(member.children(), hasOwnServers):
		f.notes = append(f.notes, member.faultf(`the servers under "projects" are not served`))
	}
	return nil
}

func looksLikeServer(n node) bool {
	return slices.ContainsFunc(n.children(), func(field node) bool {
		return field.name == "command" || slices.Contains(urlKeys, field.name)
	})
}

// isBareSection is true for a file that has servers and nothing around them, as a Claude Code plugin's does.
func isBareSection(root node) bool {
	members := root.children()
	return len(members) > 0 && !slices.ContainsFunc(members, func(n node) bool { return !looksLikeServer(n) })
}

// exclude applies Gemini CLI's lists, mcp.allowed and mcp.excluded.
func (f *found) exclude(mcp node) error {
	allowed, err := nameSet(mcp.child("allowed"))
	if err != nil {
		return err
	}
	excluded, err := nameSet(mcp.child("excluded"))
	for i, entry := range f.entries {
		f.entries[i].excluded = excluded[entry.name] || len(allowed) > 0 && !allowed[entry.name]
	}
	return err
}

func nameSet(list node) (map[string]bool, error) {
	elements, err := list.elements()
	names := map[string]bool{}
	for _, element := range elements {
		name, err := element.text()
		if err != nil {
			return nil, err
		}
		names[name] = true
	}
	return names, err
}
