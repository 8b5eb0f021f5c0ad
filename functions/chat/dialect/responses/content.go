package responses

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/dialect"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

func (p *passer) readContent(raw rawjson.Value, path string) ([]conv.Block, error) {
	if text, ok := rawjson.Text(raw); ok {
		return []conv.Block{conv.Text(text)}, nil
	}
	parts, isList := rawjson.Elements(raw)
	if !isList {
		return nil, api.Invalid(path, "%s must be a string or a list of parts.", path)
	}
	blocks := make([]conv.Block, len(parts))
	for i, part := range parts {
		var err error
		if blocks[i], err = p.readPart(part, fmt.Sprintf("%s[%d]", path, i)); err != nil {
			return nil, err
		}
	}
	return blocks, nil
}

func (p *passer) readPart(raw rawjson.Value, path string) (block conv.Block, err error) {
	part, err := object(raw, path)
	if err != nil {
		return block, err
	}
	if !rawjson.Absent(part.Get("file_id")) && strings.HasPrefix(part.Text("type"), "input_") {
		p.note(path+".file_id", path+".file_id", "The gateway keeps no files. Send the data or a URL.")
		return p.passPart(part, path)
	}
	var known []string
	switch kind := part.Text("type"); kind {
	case "refusal":
		return conv.Text(part.Text("refusal")), nil
	case "input_text", "output_text", "text":
		if part.Get("text").Kind() != '"' {
			return block, api.Invalid(path+".text", "%s.text must be a string.", path)
		}
		if block, known = conv.Text(part.Text("text")), []string{"text"}; kind == "output_text" {
			return block, nil // Its other members are a model's or an SDK's.
		}
	case "input_image":
		block.Kind, known = conv.KindMedia, []string{"image_url", "detail"}
		block.Media, err = readMedia(part, path, "image_url", dialect.DataURL)
	case "input_file":
		block.Kind, known = conv.KindMedia, []string{"file_data", "file_url", "filename", "detail"}
		block.Media, err = readFile(part, path)
	default:
		return p.passPart(part, path)
	}
	if err != nil {
		return block, err
	}
	block.Cache = dialect.Cache(part.Get("prompt_cache_breakpoint"))
	others, err := p.pass(part.Without(append(known, "type", "prompt_cache_breakpoint")...), path, nil)
	block.Native = native(others)
	return block, err
}

func (p *passer) passPart(part rawjson.Object, path string) (conv.Block, error) {
	if part.Text("type") == "" {
		return conv.Block{}, api.Invalid(path+".type", "%s.type is required.", path)
	}
	whole, err := p.passWhole(part, path, "content", "Use input_text, input_image or input_file.")
	return conv.Block{Kind: conv.KindNative, Native: whole}, err
}

// readMedia reads a part whose named member is a web URL, or else data for decode.
func readMedia(part rawjson.Object, path, member string, decode func(string) *conv.Media) (*conv.Media, error) {
	source := part.Text(member)
	media := &conv.Media{URL: source, Document: member != "image_url", Name: part.Text("filename")}
	if !strings.HasPrefix(source, "https://") && !strings.HasPrefix(source, "http://") {
		if media = decode(source); media == nil {
			return nil, api.Invalid(path+"."+member, "%s.%s must be an http or https URL, or have the form data:TYPE;base64,DATA.", path, member)
		}
	}
	media.Detail = part.Text("detail")
	return media, nil
}

func readFile(part rawjson.Object, path string) (*conv.Media, error) {
	member := "file_data"
	if part.Text("file_url") != "" {
		if part.Text(member) != "" {
			return nil, api.Invalid(path, "%s can have file_data or file_url, not both.", path)
		}
		member = "file_url"
	}
	return readMedia(part, path, member, func(data string) *conv.Media {
		if member == "file_url" && !strings.Contains(data, ":") {
			return nil
		}
		return dialect.File(part.Text("filename"), data)
	})
}

// sealPrefix marks an encrypted_content that holds a conv.Thinking. It needs no
// encryption of the gateway's: its text is in the summary, and the provider checks its signature.
const sealPrefix = "tg1."

// seal keeps signed thinking whole, whatever a client does to the summary.
func seal(thinking conv.Thinking) string {
	return sealPrefix + base64.RawURLEncoding.EncodeToString(encode(thinking))
}

// readThinking reads a reasoning item. One that the gateway did not seal is unsigned text.
func readThinking(item rawjson.Object) *conv.Thinking {
	if sealed, ours := strings.CutPrefix(item.Text("encrypted_content"), sealPrefix); ours {
		var thinking conv.Thinking
		if data, err := base64.RawURLEncoding.DecodeString(sealed); err == nil && json.Unmarshal(data, &thinking) == nil {
			return &thinking
		}
	}
	parts, _ := rawjson.Elements(item.Get("content"))
	if len(parts) == 0 {
		parts, _ = rawjson.Elements(item.Get("summary"))
	}
	return &conv.Thinking{Text: joinTexts(parts, "\n\n")}
}

func joinTexts(parts []rawjson.Value, separator string) string {
	texts := make([]string, len(parts))
	for i, raw := range parts {
		part, _ := rawjson.Members(raw)
		texts[i] = part.Text("text")
	}
	return strings.Join(texts, separator)
}
