package schema

import (
	"bytes"
	"fmt"

	"toolgate/shared/rawjson"
)

// maxAdaptedBytes is about as many tokens as a common model's whole context holds.
const maxAdaptedBytes = 512 << 10

var errTooLarge = fmt.Errorf("its input schema is past the limit of %d KB for a prompt", maxAdaptedBytes>>10)

// Adapted is a tool's schema as a model is shown it. It is safe for concurrent use.
type Adapted struct {
	Schema rawjson.Value

	aliases aliases
	outline *outline // Nil if no property is renamed.
}

// Adapt rewrites a schema in the form that providers have in common, and renames the properties whose names
// one of them refuses. It takes the schema as the server lists it, and what Offer makes of that.
// An error says why the tool cannot be shown to a model.
func Adapt(listed, offered rawjson.Value) (*Adapted, error) {
	if len(offered) > maxAdaptedBytes {
		return nil, errTooLarge
	}
	root := portable(object(offered), 0)
	adapted := &Adapted{aliases: chooseAliases(root)}
	if len(adapted.aliases.byName) > 0 {
		root = adapted.aliases.apply(root)
		adapted.outline = readOutline(wrapBareProperties(listed))
	}
	adapted.Schema = root.JSON()
	if len(adapted.Schema) > maxAdaptedBytes {
		return nil, errTooLarge
	}
	if bytes.Equal(adapted.Schema, offered) {
		adapted.Schema = offered // A cached list then holds one copy.
	}
	return adapted, nil
}

// ForServer returns a model's arguments with the properties' real names. Every other byte stays.
// If the model has given a property under both its names, the result repeats a key, which Check refuses.
// After an error the call must not be made, since its keys may be aliases still.
func (a *Adapted) ForServer(arguments string) (string, error) {
	return a.outline.renameKeys(arguments, func(key string) (name, written string) {
		if name, isAlias := a.aliases.names[fold(key)]; isAlias {
			return name, name
		}
		return key, key
	})
}

// ForModel is the reverse of ForServer. Where that is too costly the real names stay, which the model is told too.
func (a *Adapted) ForModel(arguments string) string {
	toAlias := func(key string) (name, written string) { return key, a.aliases.of(key) }
	renamed, _ := a.outline.renameKeys(arguments, toAlias)
	return renamed
}
