package rig

import (
	"encoding/base64"
	"regexp"
	"strings"

	"github.com/klauspost/compress/zstd"

	"toolgate/shared/table"
)

// inlineFrame matches a zstd frame in a JSON string. KLUv is the start of its magic number, in base64.
var inlineFrame = regexp.MustCompile(`"(KLUv[^"]+)"`)

// uncompressed returns the content of the zstd frames in writes, so that a search for a leak sees that too.
func uncompressed(ops []table.Op) string {
	var frames [][]byte
	chunked := map[string][]byte{} // By partition.
	for _, op := range ops {
		if strings.HasPrefix(op.Partition, "chunk#") {
			chunked[op.Partition] = append(chunked[op.Partition], op.Value...)
		}
		for _, match := range inlineFrame.FindAllSubmatch(op.Value, -1) {
			if frame, err := base64.StdEncoding.DecodeString(string(match[1])); err == nil {
				frames = append(frames, frame)
			}
		}
	}
	for _, data := range chunked {
		frames = append(frames, data)
	}

	decoder, _ := zstd.NewReader(nil) // It fails only for a bad option.
	defer decoder.Close()
	var text strings.Builder
	for _, frame := range frames {
		content, _ := decoder.DecodeAll(frame, nil) // Other chunks are not zstd, and give nothing.
		text.Write(content)
	}
	return text.String()
}
