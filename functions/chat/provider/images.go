package provider

import (
	"cmp"
	"slices"

	"toolgate/functions/chat/conv"
)

// WithoutResultImages returns messages in which a note stands for each image in a tool's result.
func WithoutResultImages(messages []conv.Message) []conv.Message {
	isImage := func(b conv.Block) bool { return b.Media != nil && !b.Media.Document }
	messages = slices.Clone(messages)
	for i, m := range messages {
		if m.Result() == nil || !slices.ContainsFunc(m.Result().Blocks, isImage) {
			continue
		}
		block, result := m.Blocks[0], *m.Result()
		result.Blocks = slices.Clone(result.Blocks)
		for j, b := range result.Blocks {
			if isImage(b) {
				result.Blocks[j] = conv.Text(cmp.Or(b.Text, conv.ImageLeftOut))
			}
		}
		block.Result = &result
		messages[i].Blocks = []conv.Block{block}
	}
	return messages
}
