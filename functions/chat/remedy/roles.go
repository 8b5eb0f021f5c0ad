package remedy

// These mends change who says what in the messages of Chat Completions, and keep all that is said.

import (
	"slices"

	"toolgate/functions/chat/conv"
	"toolgate/shared/rawjson"
)

func says(role conv.Role, text string) message {
	return message{{Name: "role", Value: rawjson.String(string(role))}, {Name: "content", Value: rawjson.String(text)}}
}

func withRole(m message, role conv.Role) message {
	return with(m, "role", rawjson.String(string(role)))
}

// joined returns the second message, with the content of the first before its own.
func joined(first, second message) message {
	return withTextAsString(with(second, "content", listOf(slices.Concat(partsOf(first), partsOf(second)))), "")
}

func withoutDeveloperRole(m message, _ string) message {
	if roleOf(m) == conv.Developer {
		return withRole(m, conv.System)
	}
	return m
}

// withOneSystemMessage joins all the instructions in one message, at the start.
func withOneSystemMessage(messages []message) []message {
	var system message
	var others []message
	for _, m := range messages {
		m = withoutDeveloperRole(m, "")
		switch {
		case roleOf(m) != conv.System:
			others = append(others, m)
		case system == nil:
			system = m
		default:
			system = joined(system, m)
		}
	}
	if system == nil {
		return others
	}
	return slices.Insert(others, 0, system)
}

// withoutSystemMessage puts the instructions at the start of the user's first message.
func withoutSystemMessage(messages []message) []message {
	messages = withOneSystemMessage(messages)
	switch {
	case roleOf(messages[0]) != conv.System:
	case len(messages) > 1 && roleOf(messages[1]) == conv.User:
		messages[1] = joined(messages[0], messages[1])
		messages = messages[1:]
	default:
		messages[0] = withRole(messages[0], conv.User)
	}
	return messages
}

// withUserMessage has the user speak after the instructions, if the user never does.
func withUserMessage(messages []message) []message {
	if slices.ContainsFunc(messages, func(m message) bool { return roleOf(m) == conv.User }) {
		return messages
	}
	at := 0
	for at < len(messages) && roleOf(messages[at]) == conv.System {
		at++
	}
	return slices.Insert(messages, at, says(conv.User, nothing))
}

// alternating has the user speak first, and then the two take turns. Calls and their results belong to the
// assistant's turn, which ends only with a message that has no calls.
func alternating(messages []message) []message {
	var out []message
	last := conv.System // Who spoke last, not counting later instructions.
	for _, m := range messages {
		role := roleOf(m)
		switch {
		case role == conv.System, role == conv.Developer:
			out = append(out, m)
			continue
		case role == last && role != conv.ToolRole && roleOf(out[len(out)-1]) == role:
			m = joined(out[len(out)-1], m)
			out = out[:len(out)-1]
		case role == conv.User && last == conv.ToolRole:
			out = append(out, says(conv.Assistant, nothing))
		case role == conv.Assistant && last == conv.System:
			out = append(out, says(conv.User, nothing))
		}
		out = append(out, m)
		last = role
	}
	return out
}
