package mcpclient

import (
	"context"
	"encoding/base64"
	"net/http"
	"strings"
	"unicode/utf8"

	"toolgate/shared/rawjson"
)

// ReadResource sends one resources/read, as CallTool sends a call. Only the gate calls it.
func (s *Session) ReadResource(ctx context.Context, uri string, options Options) Answer {
	params := rawjson.Object{{Name: "uri", Value: rawjson.String(uri)}}
	return s.read(ctx, "resources/read", uri, params, options).asRead("contents", resourceBlocks)
}

// GetPrompt sends one prompts/get with exactly these argument bytes, as CallTool sends a call. Only the gate calls it.
func (s *Session) GetPrompt(ctx context.Context, prompt *Tool, arguments rawjson.Value, options Options) Answer {
	name := prompt.PromptName()
	params := rawjson.Object{{Name: "name", Value: rawjson.String(name)}, {Name: "arguments", Value: arguments}}
	return s.read(ctx, "prompts/get", name, params, options).asRead("messages", messageBlocks)
}

func (s *Session) read(ctx context.Context, method, name string, params rawjson.Object, options Options) Answer {
	header := http.Header{"Mcp-Name": {headerValue(name)}}
	answer, _ := s.callIn(ctx, outgoing{method: method, params: params, modernHeader: header}, options)
	if answer.SessionLost {
		s.keepLossUntold()
	}
	return answer
}

// keepLossUntold leaves a Loss for a tool's result to tell of. A resource or a prompt has no place for
// a note that a model would read, so privileged calls must stay barred.
func (s *Session) keepLossUntold() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state.Loss == LossTold {
		s.state.Loss = LossUntold
	}
}

// asRead checks that a result has its list, and has Result.Text give what is in it, as if a tool had returned that.
// The gate inspects that text. Result.Raw stays as the server sent it.
func (a Answer) asRead(list string, blocksOf func(element rawjson.Value) []rawjson.Value) Answer {
	if a.Result == nil {
		return a
	}
	members := a.Result.members
	elements, isList := rawjson.Elements(members.Get(list))
	if !isList && members.Get(list).Kind() != 'n' { // Servers in Go write an empty list as null.
		a.Result, a.Failure = nil, fail(Rejected, "its answer has no list of %s", list)
		return a
	}
	var blocks []rawjson.Value
	if description := members.Text("description"); description != "" {
		blocks = append(blocks, blockOf("text", rawjson.String(description)))
	}
	for _, element := range elements {
		blocks = append(blocks, blocksOf(element)...)
	}
	a.Result = &Result{Raw: a.Result.Raw, members: rawjson.Object{
		{Name: "content", Value: rawjson.Array(blocks)}, {Name: "_meta", Value: members.Get("_meta")},
	}}
	return a
}

// blockOf returns a block of a type whose one member has the type's name, as those of text and of resources have.
func blockOf(kind string, value rawjson.Value) rawjson.Value {
	return rawjson.Object{{Name: "type", Value: rawjson.String(kind)}, {Name: kind, Value: value}}.JSON()
}

func resourceBlocks(contents rawjson.Value) []rawjson.Value {
	return append(textInBlob(contents), blockOf("resource", contents))
}

func messageBlocks(message rawjson.Value) (blocks []rawjson.Value) {
	members, _ := rawjson.MembersInPlace(message)
	for _, raw := range Blocks(members.Get("content")) {
		block, _ := rawjson.MembersInPlace(raw)
		blocks = append(append(blocks, raw), textInBlob(block.Get("resource"))...)
	}
	return blocks
}

// textInBlob returns a block with the text that a resource's blob holds, if any. Clients decode it for their models.
func textInBlob(contents rawjson.Value) []rawjson.Value {
	members, _ := rawjson.MembersInPlace(contents)
	data, _, err := DecodeBinary(members.Text("blob"))
	isText := utf8.Valid(data) || strings.HasPrefix(members.Text("mimeType"), "text/")
	if err != nil || len(data) == 0 || !isText {
		return nil
	}
	return []rawjson.Value{blockOf("text", rawjson.String(strings.ToValidUTF8(string(data), " ")))}
}

var toStandardBase64 = strings.NewReplacer("-", "+", "_", "/", "=", "", " ", "", "\r", "", "\n", "")

// DecodeBinary reads standard base64, and what servers send for it: a data URL, the alphabet for URLs, no padding.
func DecodeBinary(text string) (data []byte, standard bool, err error) {
	if data, err := base64.StdEncoding.DecodeString(text); err == nil {
		return data, true, nil
	}
	if _, encoded, isURL := strings.Cut(text, ";base64,"); isURL {
		text = encoded
	}
	data, err = base64.RawStdEncoding.DecodeString(toStandardBase64.Replace(text))
	return data, false, err
}

// Blocks returns the blocks of a result's or a message's content, which may be one block or a list.
func Blocks(content rawjson.Value) []rawjson.Value {
	blocks, isList := rawjson.Elements(content)
	if !isList && !rawjson.Absent(content) {
		return []rawjson.Value{content}
	}
	return blocks
}

// CodeResourceNotFound is the error for a resource that does not exist, before the modern revision.
const CodeResourceNotFound = -32002

// Code returns the code of the server's own JSON-RPC error, or 0 if it sent none.
func (f *Failure) Code() int64 {
	if f.rpc == nil || f.Fault != Rejected {
		return 0
	}
	return f.rpc.Code
}
