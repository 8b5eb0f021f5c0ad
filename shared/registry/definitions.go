package registry

import (
	"context"
	"fmt"
	"time"

	"toolgate/shared/api"
	"toolgate/shared/rawjson"
	"toolgate/shared/table"
)

// A definition's row is addressed by its digest, so it never changes, and
// earlier ones stay to be compared with.
type definition struct {
	Text table.Blob `json:"text"`
}

func definitionKey(org string, tool *api.Tool) table.Key {
	return table.Key{Table: table.Registry, Partition: table.Partition("definition", org), Sort: tool.ID + "#" + tool.Digest}
}

// Define has the latest step store a tool's definition.
func (c *Changes) Define(tool *api.Tool, text rawjson.Value) {
	key := definitionKey(c.Org.ID, tool)
	c.last().prepare = func(ctx context.Context, store *table.Store) (table.Op, error) {
		blob, err := store.PutBlob(ctx, table.Registry, c.Org.ID, text, time.Time{})
		return table.Put(key, definition{blob}), err
	}
}

// A Definition is the read of one tool's definition.
type Definition struct{ wanted *table.Wanted[definition] }

// WantDefinition adds the read of a tool's definition to a batch.
func WantDefinition(b *table.Batch, org string, tool *api.Tool) Definition {
	return Definition{table.Want[definition](b, definitionKey(org, tool))}
}

// Text returns the definition, once its batch has been read.
func (d Definition) Text(ctx context.Context, store *table.Store) (rawjson.Value, error) {
	row := d.wanted.Row()
	if !row.Found() {
		return nil, fmt.Errorf("registry: the definition %s is missing", row.Key.Sort)
	}
	return store.GetBlob(ctx, row.Value.Text)
}

// Definitions reads the definition of each tool.
func Definitions(ctx context.Context, store *table.Store, org string, tools ...*api.Tool) ([]rawjson.Object, error) {
	var b table.Batch
	rows := make([]Definition, len(tools))
	for i, tool := range tools {
		rows[i] = WantDefinition(&b, org, tool)
	}
	if err := store.Read(ctx, &b); err != nil {
		return nil, err
	}
	definitions := make([]rawjson.Object, len(tools))
	for i, row := range rows {
		text, err := row.Text(ctx, store)
		if err != nil {
			return nil, err
		}
		definitions[i], _ = rawjson.Members(text)
	}
	return definitions, nil
}
