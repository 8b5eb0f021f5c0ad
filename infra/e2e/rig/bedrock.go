package rig

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"toolgate/infra/check/strict"
)

var (
	errSignature  = errors.New("the request signature does not match")
	signedFor     = regexp.MustCompile(`/([a-z0-9-]+)/bedrock/aws4_request, SignedHeaders=([^,]+),`)
	documentName  = regexp.MustCompile(`^[A-Za-z0-9()\[\]-]+( [A-Za-z0-9()\[\]-]+)*$`)
	metadataValue = regexp.MustCompile(`^[a-zA-Z0-9\s:_@$#=/+,.-]{0,256}$`)
)

type conversePrompt struct {
	System   []converseBlock
	Messages []struct {
		Role    string
		Content []converseBlock
	}
	ToolConfig *struct {
		Tools []struct {
			CachePoint *cacheControl
			ToolSpec   *struct {
				Name        string
				Description *string
				Strict      bool
				InputSchema struct{ JSON json.RawMessage }
			}
		}
		ToolChoice json.RawMessage
	}
	AdditionalModelRequestFields modelFields
}

type converseRequest struct {
	conversePrompt
	InferenceConfig struct {
		MaxTokens         int64
		Temperature, TopP *float64
		StopSequences     []string
	}
	OutputConfig struct {
		Effort     string
		TextFormat *struct {
			Type      string
			Structure struct {
				JSONSchema struct{ Schema, Name, Description string }
			}
		}
	}
	AdditionalModelResponseFieldPaths []string
	RequestMetadata                   map[string]string
}

type converseMedia struct {
	Format, Name string
	Source       struct{ Bytes []byte }
}

type converseBlock struct {
	Text            *string
	Image, Document *converseMedia
	CachePoint      *cacheControl
	ToolUse         *struct {
		ToolUseID, Name string
		Input           json.RawMessage
	}
	ToolResult *struct {
		ToolUseID, Status string
		Content           []converseBlock
	}
	ReasoningContent *struct {
		ReasoningText   *struct{ Text, Signature string }
		RedactedContent string
	}
}

// checkSignature takes a Bedrock API key, or else signs the request again as the Role.
func (p *Prompt) checkSignature() error {
	given := p.HTTP.Header.Get("Authorization")
	if strings.HasPrefix(given, "Bearer ") {
		return nil
	}
	scope := signedFor.FindStringSubmatch(given)
	at, err := time.Parse("20060102T150405Z", p.HTTP.Header.Get("X-Amz-Date"))
	if scope == nil || err != nil || time.Since(at).Abs() > 5*time.Minute || p.HTTP.Header.Get("X-Amz-Security-Token") != Role.SessionToken {
		return errSignature
	}
	for name := range p.HTTP.Header {
		if name = strings.ToLower(name); strings.HasPrefix(name, "x-amz-") && !strings.Contains(scope[2], name) {
			return errSignature
		}
	}
	again := &http.Request{Method: p.HTTP.Method, URL: p.HTTP.URL.JoinPath(), Host: p.HTTP.Host, Header: http.Header{}, ContentLength: p.HTTP.ContentLength}
	for name := range strings.SplitSeq(scope[2], ";") {
		if name != "host" && name != "content-length" {
			again.Header.Set(name, p.HTTP.Header.Get(name))
		}
	}
	sum := sha256.Sum256([]byte(p.Body))
	if v4.NewSigner().SignHTTP(p.HTTP.Context(), Role, again, hex.EncodeToString(sum[:]), "bedrock", scope[1], at) != nil || again.Header.Get("Authorization") != given {
		return errSignature
	}
	return nil
}

// readConverse refuses what Bedrock refuses.
func (p *Prompt) readConverse() error {
	model, operation, _ := strings.Cut(strings.TrimPrefix(p.HTTP.URL.EscapedPath(), "/model/"), "/")
	p.Model, _ = url.PathUnescape(model)
	p.Stream, p.Counting = operation == "converse-stream", operation == "count-tokens"
	var in converseRequest
	var into any = &in
	if p.Counting {
		count := new(struct {
			Input struct{ Converse *conversePrompt }
		})
		count.Input.Converse, into = &in.conversePrompt, count
	} else if !p.Stream && operation != "converse" {
		return fmt.Errorf("there is no operation %q", operation)
	}
	if err := cmp.Or(p.checkSignature(), strictly([]byte(p.Body), into)); err != nil {
		return err
	}
	if f := in.OutputConfig.TextFormat; f != nil && (f.Type != "json_schema" || !json.Valid([]byte(f.Structure.JSONSchema.Schema))) || !slices.Contains(efforts, in.OutputConfig.Effort) {
		return errors.New("outputConfig is malformed")
	}
	for _, value := range in.RequestMetadata {
		if !metadataValue.MatchString(value) {
			return errors.New("requestMetadata fails to satisfy its pattern")
		}
	}
	d := converseDialogue{dialogue: dialogue{thinking: in.AdditionalModelRequestFields.Thinking, maxTokens: in.InferenceConfig.MaxTokens}}
	d.sampling.temperature, d.sampling.topK = in.InferenceConfig.Temperature, in.AdditionalModelRequestFields.TopK
	d.sampling.topP, d.effort = in.InferenceConfig.TopP, in.OutputConfig.Effort
	err := cmp.Or(d.readTools(p, in.conversePrompt), d.readTurns(in.conversePrompt), d.checkFamily(p, in), d.check(p))
	if err != nil {
		return err
	}
	if in.ToolConfig == nil && len(p.Results()) > 0 {
		return errors.New("the toolConfig field must be defined when using toolUse and toolResult content blocks")
	}
	return nil
}

type converseDialogue struct {
	dialogue
	documents []string
}

func (d *converseDialogue) point(cache *cacheControl, position int) error {
	if cache.Type != "default" || position == 0 {
		return errors.New("a cachePoint is malformed, or has nothing before it")
	}
	return d.mark(&cacheControl{"ephemeral", cache.TTL})
}

func (d *converseDialogue) readTools(p *Prompt, in conversePrompt) (err error) {
	if in.ToolConfig == nil {
		return nil
	}
	for i, tool := range in.ToolConfig.Tools {
		switch spec := tool.ToolSpec; {
		case tool.CachePoint != nil && spec == nil:
			err = cmp.Or(err, d.point(tool.CachePoint, i))
		case spec == nil, tool.CachePoint != nil, spec.Description != nil && *spec.Description == "":
			return errors.New("a tool is malformed, or its description is empty")
		default:
			err = cmp.Or(err, strict.BedrockToolAt(i, p.Model, spec.Name, spec.InputSchema.JSON),
				p.addTool(spec.Name, *cmp.Or(spec.Description, new(string)), spec.InputSchema.JSON))
		}
	}
	var choice struct{ Auto, Any, Tool *struct{ Name string } }
	if p.ToolChoice = in.ToolConfig.ToolChoice; len(p.Tools) == 0 || p.ToolChoice != nil && strictly(p.ToolChoice, &choice) != nil {
		return cmp.Or(err, errors.New("toolConfig has no tools, or its toolChoice is malformed"))
	}
	if d.forced = choice.Any != nil || choice.Tool != nil; choice.Tool != nil {
		d.choice = choice.Tool.Name
	}
	return err
}

func (d *converseDialogue) readTurns(in conversePrompt) error {
	if len(in.System) > 0 {
		parts, err := d.readContent(in.System)
		if err != nil {
			return fmt.Errorf("system: %w", err)
		}
		d.turns = append(d.turns, turn{"system", parts})
	}
	for i, m := range in.Messages {
		parts, err := d.readContent(m.Content)
		has := func(kind string) bool {
			return slices.ContainsFunc(parts, func(b block) bool { return b.kind == kind })
		}
		switch {
		case err != nil:
			return fmt.Errorf("messages.%d: %w", i, err)
		case m.Role != []string{"user", "assistant"}[i%2]:
			return errors.New("a conversation must start with a user message, and alternate between user and assistant roles")
		case !has("text") && slices.ContainsFunc(m.Content, func(b converseBlock) bool { return b.Document != nil }):
			return errors.New("a text block must be included when using documents")
		}
		d.turns = append(d.turns, turn{m.Role, parts})
	}
	return nil
}

func (d *converseDialogue) readContent(content []converseBlock) (blocks []block, err error) {
	for i, in := range content {
		switch thought := in.ReasoningContent; {
		case in.CachePoint != nil:
			if err = d.point(in.CachePoint, i); err == nil && content[i-1].ReasoningContent != nil {
				err = errors.New("a cachePoint cannot follow reasoning")
			}
		case in.Text != nil:
			blocks = append(blocks, block{kind: "text", text: *in.Text})
		case in.Image != nil && len(in.Image.Source.Bytes) > 0 && slices.Contains([]string{"png", "jpeg", "gif", "webp"}, in.Image.Format):
			blocks = append(blocks, block{kind: "media"})
		case in.Document != nil && len(in.Document.Source.Bytes) > 0 && slices.Contains(strings.Fields("pdf csv doc docx xls xlsx html txt md"), in.Document.Format):
			if name := in.Document.Name; !documentName.MatchString(name) || slices.Contains(d.documents, name) {
				err = fmt.Errorf("the document name %q is invalid or repeated", name)
			}
			blocks, d.documents = append(blocks, block{kind: "media"}), append(d.documents, in.Document.Name)
		case in.ToolUse != nil:
			blocks = append(blocks, block{kind: "call", id: in.ToolUse.ToolUseID, name: in.ToolUse.Name, input: in.ToolUse.Input})
		case in.ToolResult != nil && in.ToolResult.Content != nil && !slices.ContainsFunc(in.ToolResult.Content, func(b converseBlock) bool { return b.CachePoint != nil }):
			result := block{kind: "result", id: in.ToolResult.ToolUseID, failed: in.ToolResult.Status == "error"}
			result.inner, err = d.readContent(in.ToolResult.Content)
			blocks = append(blocks, result)
		case thought != nil && thought.ReasoningText != nil:
			blocks = append(blocks, block{kind: "thinking", text: thought.ReasoningText.Text, signature: thought.ReasoningText.Signature})
		case thought != nil:
			blocks = append(blocks, block{kind: "redacted", signature: thought.RedactedContent})
		default:
			err = errors.New("the block is malformed")
		}
		if err != nil {
			return nil, fmt.Errorf("content.%d: %w", i, err)
		}
	}
	return blocks, nil
}
