package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"toolgate/infra/toolgate/gateway"
	"toolgate/shared/rawjson"
)

// The tool is a function that the doctor answers itself, so the check needs no MCP server.
const (
	toolName     = "get_time"
	toolQuestion = "What time is it in Lisbon? Call " + toolName + " to find out, and then tell me."
	toolSpec     = `{"type":"function","function":{"name":"` + toolName + `",` +
		`"description":"Tells the time in a city.",` +
		`"parameters":{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}}}`

	needsTools = "MCP servers need a model that calls tools, so choose one that does. " +
		"If it calls them only in OpenAI's Responses, " +
		"run `toolgate models update ROUTE --provider openai_responses`. " +
		"Start vLLM with --enable-auto-tool-choice and a --tool-call-parser, and llama.cpp with --jinja."
)

// callTool has the model call a tool and read its result. Providers that take a question refuse either of these.
func (e *examination) callTool(ctx context.Context) error {
	request := gateway.ChatRequest{
		Model:    e.model,
		Messages: []gateway.Message{{Role: "user", Content: toolQuestion}},
		Tools:    []rawjson.Value{rawjson.Value(toolSpec)},
	}
	answer, err := e.answerTo(ctx, request)
	if err != nil {
		return toolFault(fmt.Errorf("asking %s to call a tool: %w", e.model, err))
	}
	if !slices.ContainsFunc(answer.Pauses, callsTheTool) {
		return fault{fmt.Errorf("%s answers, but did not call the tool that it was asked to. It said: %.200q",
			e.model, answer.Content), needsTools}
	}
	request.Messages = append(request.Messages, answer)
	for _, call := range answer.Pauses {
		request.Messages = append(request.Messages, gateway.Message{Role: "tool", CallID: call.ID, Content: "14:05"})
	}
	if _, err := e.answerTo(ctx, request); err != nil {
		return toolFault(fmt.Errorf("giving %s its tool's result: %w", e.model, err))
	}
	return nil
}

func callsTheTool(call gateway.Pause) bool {
	members, _ := rawjson.Members(call.Others)
	function, _ := rawjson.Members(members.Get("function"))
	arguments, _ := rawjson.Members(rawjson.Value(function.Text("arguments")))
	return function.Text("name") == toolName && arguments.Text("city") != ""
}

// toolFault blames the tools, since the model has just answered without them.
func toolFault(err error) error {
	if code := codeOf(err); code != "model_provider_error" {
		return fault{err, cmp.Or(modelRemedies[code], needsTools)}
	}
	return fault{err, needsTools}
}

// answerTo returns the model's message. That of a fallback is an error.
func (e *examination) answerTo(ctx context.Context, request gateway.ChatRequest) (gateway.Message, error) {
	answer := gateway.Message{Role: "assistant"}
	stream, err := gateway.Ask(ctx, e.client, request)
	if err != nil {
		return answer, err
	}
	defer stream.Close()
	var warnings []gateway.Warning
	err = gateway.ReadChunks(stream, func(c gateway.Chunk) {
		warnings = append(warnings, c.Warnings...)
		for _, choice := range c.Choices {
			answer.Content += choice.Delta.Content
			answer.Pauses = append(answer.Pauses, choice.Delta.Pauses...)
		}
	})
	return answer, cmp.Or(fellBack(warnings), err)
}

// fellBack returns an error if a fallback answered in place of the model that is being checked.
func fellBack(warnings []gateway.Warning) error {
	for _, warning := range warnings {
		if warning.Code == "model_fallback" {
			return errors.New(warning.Message)
		}
	}
	return nil
}
