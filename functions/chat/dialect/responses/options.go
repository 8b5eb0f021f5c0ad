package responses

import (
	"cmp"

	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/dialect"
	"toolgate/shared/api"
	"toolgate/shared/rawjson"
)

// verbosities are said to the model, since most providers have no such setting.
var verbosities = map[string]string{"": "", "medium": "", "low": "Keep your answers brief.", "high": "Give thorough, detailed answers."}

func (r *Request) readOptions(in body) error {
	if in.MaxTokens != nil && *in.MaxTokens < 1 {
		return api.Invalid("max_output_tokens", "max_output_tokens must be at least 1.")
	}
	r.echo.ParallelCalls = cmp.Or(in.ParallelCalls, new(true))
	o := &r.Options
	o.MaxTokens, o.Temperature, o.TopP, o.SerialCalls = value(in.MaxTokens), in.Temperature, in.TopP, !*r.echo.ParallelCalls
	return cmp.Or(r.readText(in.Text), r.readReasoning(in.Reasoning), r.readCache(in))
}

func (r *Request) readText(raw rawjson.Value) error {
	text, others, err := split[struct {
		Format    rawjson.Value `json:"format"`
		Verbosity string        `json:"verbosity"`
		rest
	}](raw, "text")
	if err != nil {
		return err
	}
	if others, err = r.passer.pass(others, "text", nil); err != nil {
		return err
	}
	r.passField("text", others.JSON())
	if words, known := verbosities[text.Verbosity]; !known {
		return api.Invalid("text.verbosity", `text.verbosity must be "low", "medium" or "high".`)
	} else if words != "" {
		r.preamble = append(r.preamble, words)
	}
	if rawjson.Absent(text.Format) {
		members, _ := rawjson.Members(raw)
		members.Set("format", rawjson.Value(`{"type":"text"}`))
		r.echo.Text = members.JSON()
		return nil
	}
	format, err := read[struct {
		Type        string        `json:"type"`
		Name        string        `json:"name"`
		Description string        `json:"description"`
		Schema      rawjson.Value `json:"schema"`
		Strict      bool          `json:"strict"`
		rest
	}](text.Format, "text.format", nil)
	switch {
	case err != nil:
		return err
	case format.Type == "text":
	case format.Type == "json_object":
		r.Options.Format = new(conv.Format)
	case format.Type != "json_schema":
		return api.Invalid("text.format.type", `text.format.type must be "text", "json_object" or "json_schema".`)
	case format.Name == "" || format.Schema.Kind() != '{':
		return api.Invalid("text.format", "text.format needs a name, and an object as its schema.")
	default:
		r.Options.Format = &conv.Format{Name: format.Name, Description: format.Description, Schema: format.Schema, Strict: format.Strict}
	}
	return nil
}

// readReasoning takes any kind of summary, since a reasoning item always has what the provider shows.
func (r *Request) readReasoning(raw rawjson.Value) error {
	summaries := []string{`"auto"`, `"concise"`, `"detailed"`}
	reasoning, others, err := split[struct {
		Effort rawjson.Value `json:"effort"`
		rest
	}](raw, "reasoning")
	if err != nil {
		return err
	}
	if !rawjson.Absent(reasoning.Effort) && !dialect.Effort(&r.Options, reasoning.Effort) {
		return api.Invalid("reasoning.effort", `reasoning.effort must be "none", "minimal", "low", "medium", "high", "xhigh" or "max".`)
	}
	r.passField("reasoning", dialect.Present(others).JSON())
	_, err = r.passer.pass(others, "reasoning", map[string][]string{
		"summary": summaries, "generate_summary": summaries, "context": {`"auto"`}, "mode": {`"standard"`},
	})
	return err
}

// readCache takes any of the hints as a wish for caching, which some providers do only when asked.
func (r *Request) readCache(in body) error {
	options, others, err := split[struct {
		Mode string `json:"mode"`
		TTL  string `json:"ttl"`
		rest
	}](in.CacheOptions, "prompt_cache_options")
	if err != nil {
		return err
	}
	_, err = r.passer.pass(others, "prompt_cache_options", map[string][]string{"prewarm": {"false"}})
	switch {
	case options.Mode == "explicit": // Only the breakpoints count.
	case options.TTL != "", in.CacheRetention == "24h":
		r.Options.Cache = &conv.Cache{TTL: "1h"} // The longest that other providers have.
	case in.CacheKey != "", in.CacheRetention != "", !rawjson.Absent(in.CacheOptions):
		r.Options.Cache = new(conv.Cache)
	}
	return err
}
