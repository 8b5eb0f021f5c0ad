package flow

import (
	"slices"
	"strings"

	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

// A repositoryPart is what an argument says of which repository a call is about.
type repositoryPart uint8

const (
	noPart    repositoryPart = iota
	ownerPart                // The user, organisation or workspace.
	projectPart
	namePart
	otherRepository // It can lead elsewhere: a search, a link, or a second repository.
)

func repositoryPartOf(name string) repositoryPart {
	const (
		//nolint:misspell // As APIs spell it.
		owners  vocabulary = " owner org organization organisation workspace namespace "
		names   vocabulary = " repo repository "
		endings vocabulary = " id name slug key path full or "
		free    vocabulary = " q query search jql wiql url uri link "
	)
	words := slices.DeleteFunc(nameWords(name), endings.has)
	only := func(v vocabulary) bool { return len(words) == 1 && v.has(words[0]) }
	switch {
	case only(owners), len(words) == 2 && names.has(words[0]) && owners.has(words[1]):
		return ownerPart
	case only(" project "):
		return projectPart
	case only(names):
		return namePart
	case names.hasAny(words), owners.hasAny(words), free.hasAny(words), slices.Contains(words, "project"):
		return otherRepository
	default:
		return noPart
	}
}

// Repository returns which repository a call reads the issues of, or writes to, in one spelling.
// It is false for a call that is about none, or that may be about several.
// The name is empty for a tool that takes none, as on a server that is bound to one repository.
func Repository(call Call) (name string, ok bool) {
	if call.Audience != api.ToRepository {
		return "", false
	}
	_, root := readSchema(call.InputSchema)
	properties, given := root.properties(), members(call.Arguments)
	strays := func(argument rawjson.Member) bool { return leadsElsewhere(argument, properties) }
	if len(root) == 0 || slices.ContainsFunc(given, strays) {
		return "", false
	}
	var parts [otherRepository]string
	canSearch := false
	// Beside a repository's name, a project is an optional board.
	canSkipProject := slices.ContainsFunc(properties, func(m rawjson.Member) bool {
		return repositoryPartOf(m.Name) == namePart
	})
	for _, property := range properties {
		switch part := repositoryPartOf(property.Name); part {
		case noPart:
		case otherRepository:
			canSearch = true
		default:
			value := repositoryValue(given.Get(property.Name))
			if part == projectPart && given.Get(property.Name) == nil && canSkipProject {
				continue
			}
			if value == "" || parts[part] != "" && parts[part] != value {
				return "", false
			}
			parts[part] = value
		}
	}
	if parts[namePart] == "" && parts[projectPart] == "" {
		return "", !canSearch && parts[ownerPart] == ""
	}
	return strings.Join(slices.DeleteFunc(parts[:], func(part string) bool { return part == "" }), "/"), true
}

// leadsElsewhere reports whether an argument may take a call to another repository than the one that it names.
func leadsElsewhere(argument rawjson.Member, properties rawjson.Object) bool {
	text, isText := rawjson.Text(argument.Value)
	if rawjson.Absent(argument.Value) || isText && text == "" {
		return false
	}
	if part := repositoryPartOf(argument.Name); part != noPart {
		return part == otherRepository || properties.Get(argument.Name) == nil
	}
	elements, _ := rawjson.Elements(argument.Value)
	namesRepository := func(m rawjson.Member) bool { return repositoryPartOf(m.Name) != noPart }
	for _, value := range append(elements, argument.Value) {
		if slices.ContainsFunc(members(value), namesRepository) {
			return true
		}
	}
	// An issue may be given as owner/name#1, and its number goes into a URL's path, where "../" leads out.
	words := nameWords(argument.Name)
	const references vocabulary = " id iid number index issue pr pull request discussion "
	return len(words) > 0 && references.has(words[len(words)-1]) && strings.ContainsAny(text, `/\%`)
}

// repositoryValue returns a name or an id in lower case, or "" if it is not plainly one.
func repositoryValue(value rawjson.Value) string {
	text, _ := rawjson.Text(value)
	if value.Kind() == '0' {
		text = string(value)
	}
	text = strings.ReplaceAll(lowerASCII(text), "%2f", "/")
	for segment := range strings.SplitSeq(text, "/") {
		if strings.Trim(segment, ".") == "" || !all(segment, func(c byte) bool { return isLabelByte(c) || c == '.' }) {
			return ""
		}
	}
	return text
}
