package remedy

import (
	"toolgate/functions/chat/conv"
	"toolgate/functions/chat/provider/adapt"
)

// unknownField is how providers say that they do not take a field. The field's name is somewhere near.
var unknownField = saying(
	`unsupported`, `not support`, `n't support`, `unknown (name|field|param|arg)`, `unrecogni[sz]ed`, `unexpected`,
	`extra (inputs|fields|param)`, `extra_forbidden`, `not (allowed|permitted)`, `is deprecated`,
	`only .{1,20} is allowed`, `cannot both be`,
)

// narrowSchemas is how providers say that they take only a part of JSON Schema.
var narrowSchemas = []string{
	`function_?declaration`, `flavou?red json schema`, `tools\.function\.parameters`,
	`extraneous key.*inputschema|inputschema.*extraneous key`,
	`schema conversion failed`, `failed to parse grammar`,
}

// badSchema is how providers refuse a tool's schema, for that reason or any other.
var badSchema = saying(append([]string{
	`invalid (json |tool )?schema`, `input_?schema`, `function\.parameters`,
	`not supported by xgrammar`, `grammar error`,
}, narrowSchemas...)...)

// remedies are all the ways in which providers are known to differ. A refusal gets the first
// that fits it, so the more particular come first. They are also applied in this order.
var remedies = []remedy{
	{
		name: "responses", // OpenAI's later models, under a name or at a host that does not show it.
		objection: saying(`(use|only supported in) /?v1/responses`, `this is not a chat model`,
			`chatCompletion operation does not work`, `not accessible via the /chat/completions`),
		inResponses: true, forEveryone: true,
	},

	// Tools. A refusal of one quotes its names, which could pass for the words of any other.
	{
		name:      "long_descriptions", // Azure.
		objection: saying(`description.{0,100}maximum length (?P<n>\d+)`),
		body:      withShortDescriptions,
	},
	{
		name:      "oversize_tool", // Moonshot.
		objection: saying(`exceeds maximum (allowed size|limit of)`),
		subjects:  oversizeTools, prompt: withoutTool, warning: toolSkipped,
	},
	{
		name:      "plain_schemas",
		objection: badSchema,
		subjects:  toMakePlain, prompt: withPlainSchemas,
	},
	{
		name:      "plain_functions", // Gemini, Moonshot, Ollama, llama.cpp, Nova.
		objection: saying(narrowSchemas...),
		subjects:  refusedFunctions, prompt: withPlainFunctions,
		warning: adapted("The model's provider takes only plain schemas, so your functions' other constraints " +
			"were told in words. Validate the arguments of their calls."),
	},
	{
		name:      "without_tool",
		objection: badSchema,
		subjects:  refusedServerTools, prompt: withoutTool, warning: toolSkipped,
	},
	{
		name:      "unstreamed_tools", // Some of Bedrock's models.
		objection: saying(`support tool use in streaming mode`),
		prompt:    unstreamed,
	},
	adapting("not_strict", adapt.WithoutStrict, `\.strict: extra inputs`, `support the strict field`),

	// What a history holds.
	{
		// Later Claude models also bind thinking to the prompt before it, which loading a tool changes.
		name: "foreign_thinking",
		objection: saying(`bound to a different conversation`, `invalid .?(signature|data).? in .?(redacted_)?thinking`,
			`cannot contain reasoning content`, `support the reasoningContent`,
			`invalid_encrypted_content`, `encrypted content .* could not be (verified|decrypted)`,
			`corrupted thought.signature`, `thought.signature is not valid`),
		prompt: withoutThinking, thisRoundOnly: true,
	},
	{
		name:      "tool_references", // From Claude Code's tool search. Only Anthropic knows them.
		objection: saying(`tool.reference`),
		prompt:    withToolReferencesAsText, thisRoundOnly: true,
	},
	{
		name:      "provider_tools", // The steps of another provider's own tools, such as its web search.
		objection: saying(`server_tool_use`, `\w+_tool_result`, `web_search_call`),
		prompt:    withoutProviderSteps, thisRoundOnly: true,
		warning: func(conv.Prompt, string) conv.Warning {
			return conv.Warning{
				Code: "history_not_restored",
				Message: "The history has steps of another provider's own tools. " +
					"The model was told that it cannot see them.",
			}
		},
	},
	{
		name:      "result_images",
		objection: saying(`image`),
		prompt:    withoutResultImages, thisRoundOnly: true,
	},
	{
		name: "reasoning_content", // DeepSeek, Moonshot.
		objection: saying(`reasoning_content.{0,60}(passed back|is missing|is required)`,
			`missing .?reasoning_content`),
		prompt: withReasoningContent, forEveryone: true,
	},
	{
		name:      "thought_signature", // Gemini.
		objection: saying(`missing a thought.?signature`),
		body:      eachMessage(withThoughtSignature), forEveryone: true,
	},
	{
		name: "call_ids", // Mistral, and its models on other servers.
		objection: saying(`tool.call.ids?\b.{0,200}(length (of )?9|alphanumeric|too long|unique|duplicate|pattern)`,
			`duplicate.{0,40}tool.call.id`, `tool_calls\[\d+\]\.id.{0,40}too long`),
		body: allMessages(withPlainIDs), forEveryone: true,
	},
	{
		name:      "object_arguments", // llama.cpp, Ollama.
		objection: saying(`parse tool call arguments as JSON`, `invalid tool call arguments`),
		body:      eachMessage(withObjectArguments), forEveryone: true,
	},
	{
		name:      "single_calls", // Llama 3's chat templates.
		objection: saying(`only supports single tool.calls`),
		body:      allMessages(withSingleCalls), forEveryone: true,
	},
	{
		name:      "result_names", // Gemini.
		objection: saying(`function_response\.name`),
		body:      allMessages(withResultNames), forEveryone: true,
	},

	// Claude under a name that does not show its version, and Bedrock's other models.
	adapting("thinking_off", adapt.ThinkingOff, `between_tools\W* is not supported`),
	adapting("think_least", adapt.ThinkLeast,
		`thinking\.type\.disabled\W* is not supported`, `to turn thinking off on this model`),
	adapting("think_by_effort", adapt.ThinkByEffort, `thinking\.type\.enabled\W* is not supported`),
	adapting("think_in_budget", adapt.ThinkInBudget, `adaptive thinking is not supported`, `input tag 'adaptive'`),
	adapting("no_effort", adapt.WithoutEffort,
		`not support the effort parameter`, `output_config\.effort: extra inputs`),
	adapting("no_extra_high", adapt.WithoutExtraHigh, `not support effort level 'xhigh'`),
	adapting("effort_up_to_high", adapt.EffortUpToHigh, `not support effort level 'max'`),
	adapting("effort_without_thinking", adapt.EffortWithoutThinking, `is not supported when thinking is disabled`),
	adapting("no_reasoning", adapt.WithoutReasoning,
		`extraneous key \[(thinking|reasoning\w*)\]`, `reasoning config value is invalid`,
		`support the (outputConfig\.)?effort field`),
	adapting("force_without_thinking", adapt.ForceWithoutThinking, `thinking may not be enabled when tool_choice`),
	adapting("no_sampling", adapt.WithoutSampling,
		`(temperature|top_p|top_k)\W* is deprecated`, `support the (temperature|topP) field`),
	adapting("think_without_sampling", adapt.ThinkWithoutSampling,
		`(temperature|top_p|top_k).{0,60}when thinking is enabled`),
	adapting("no_top_p", adapt.WithoutTopP, `top_p\W* cannot both be specified`),
	adapting("temperature_up_to_one", adapt.TemperatureUpToOne,
		`temperature: range`, `inferenceConfig\.temperature' failed`),
	adapting("no_stop", adapt.WithoutStop, `support the stopSequences field`),

	{
		name:      "only_named_tool", // llama.cpp, Ollama.
		objection: saying(choiceIgnored),
		prompt:    withOnlyNamedTool,
	},

	// What a model cannot be held to, it is told in words.
	adapting("ask_for_tool", adapt.AskForTool, `tool_choice.{0,60}(not supported|unsupported|incompatible)`,
		`(not support|n't support|unsupported).{0,40}tool_?choice`, `invalid tool_choice`),
	adapting("ask_to_continue", adapt.AskToContinue, `not support assistant message prefill`,
		`expected last role user or tool`, `prefill is incompatible`, `last message .{0,40}must be a user`),
	adapting("ask_for_format", adapt.AskForFormat,
		`output_config\.format: extra inputs`, `support the outputConfig(\.textFormat)? field`,
		`response_format type is unavailable`, `not support.{0,40}json_schema`, `json_schema.{0,40}not supported`),

	// Roles, and their order.
	adapting("system_first", adapt.SystemFirst, `role 'system' is not supported on this model`),
	{
		name:      "developer_role",
		objection: saying(`developer`, `(unexpected|unknown|invalid) (message )?role`),
		body:      eachMessage(withoutDeveloperRole), forEveryone: true,
	},
	{
		name: "one_system_message", // Many chat templates, on vLLM and llama.cpp.
		objection: saying(`system.{0,60}(beginning|first|start|only one|at most one)`,
			`(one|single|multiple) system`, `unexpected role .system`, `got system`, `roles must alternate`),
		body: allMessages(withOneSystemMessage), forEveryone: true,
	},
	{
		name: "alternate_roles", // Mistral, and many chat templates.
		objection: saying(`roles must alternate`, `unexpected role .\w+. after role`,
			`successive user or assistant`, `2 or more assistant messages`),
		body: allMessages(alternating), forEveryone: true,
	},
	{
		name: "no_system_message", // Gemma, and early Mistral templates.
		objection: saying(`system (role|messages?|prompts?) (is |are )?not supported`,
			`developer instruction is not enabled`, `does not support .system.`,
			`only user and assistant roles`, `roles must alternate`),
		body: allMessages(withoutSystemMessage),
	},
	{
		name:      "user_message", // Qwen's chat templates.
		objection: saying(`no user query found`),
		body:      allMessages(withUserMessage), forEveryone: true,
	},

	// Content.
	{
		name: "text_as_string",
		objection: saying(`content.{0,80}(must be a string|valid string|expected a string)`,
			`sequence, expected a string`, `can only concatenate str`),
		body: eachMessage(withTextAsString), forEveryone: true,
	},
	{
		name:      "null_content",
		objection: saying(`content.{0,80}(null|<nil>|NoneType|none is not|field required)`),
		body:      eachMessage(withoutNullContent), forEveryone: true,
	},
	{
		name: "empty_content", // Mistral, Moonshot, Gemini.
		objection: saying(`(content|message|text).{0,80}(not be empty|is empty|non-empty|at least 1 char)`,
			`either content or tool_calls`, `content or tool_calls must be set`, `must have a text parameter`),
		body: eachMessage(withoutEmptyContent), forEveryone: true,
	},

	// Limits on the answer.
	{
		name:      "max_completion_tokens", // OpenAI's reasoning models, under a name that does not show it.
		objection: saying(`use .?max_completion_tokens`),
		body:      withCompletionTokens, forEveryone: true,
	},
	{
		name: "output_limit",
		objection: saying(`range of max_\w*tokens (is|should be) \[1, *(?P<n>\d+)\]`,
			`max_\w*tokens\W* must be less than or equal to\W+(?P<n>\d+)`,
			`supports at most (?P<n>\d+) completion tokens`,
			`max_tokens: \d+ > (?P<n>\d+)`, `exceeds the model limit of (?P<n>\d+)`),
		prompt: withOutputLimit, warning: limitLowered,
	},
	{
		name:      "output_range", // Gemini.
		objection: outputRange,
		subjects:  lastInRange, prompt: withOutputLimit, warning: limitLowered,
	},
	{
		name:      "room_in_context", // vLLM wants room for the whole limit.
		objection: saying(`maximum context length`),
		subjects:  roomInContext, prompt: withOutputLimit, thisRoundOnly: true,
		warning: adapted("The limit on the answer was lowered to the room that the model's context has left."),
	},

	// Options.
	{
		name:      "reasoning_summary", // Responses gives one only to a verified organisation.
		objection: saying(`verified to generate reasoning summaries`, `reasoning\.summary`),
		body:      withoutSummary,
		warning:   adapted("The model's provider gives no summary of its reasoning."),
	},
	{
		name:      "encrypted_reasoning", // Responses, for a model that does not reason.
		objection: saying(`encrypted content is not supported`),
		body:      without("include"),
	},
	{
		name: "effort_level",
		objection: saying(`effort.{0,200}(supported values|one of|should be|does not support .\w+. with)`,
			`.(none|minimal|low|medium|high|xhigh|max). is not supported with`,
			`invalid (think|reasoning) value`, `unknown variant .(none|minimal|xhigh|max).`),
		subjects: sentEffort, body: withNearestEffort,
		warning: adapted("The model has no level of reasoning named SUBJECT, " +
			"so it got the nearest, or its own default."),
	},
	{
		name:      "no_thinking", // Ollama, and Responses.
		objection: saying(`does not support thinking`, `'reasoning\.effort' is not supported`),
		body:      without("reasoning_effort", "reasoning"),
		warning:   adapted("The model does not think, so the level of reasoning was left out."),
	},

	// Fields that a provider does not know: Mistral, Groq and Gemini refuse them.
	{
		name:      "assistant_field",
		objection: unknownField,
		subjects:  namedMessageFields, body: eachMessage(withoutAssistantField),
	},
	{
		name:      "message_field",
		objection: unknownField,
		subjects:  namedMessageFields, body: eachMessage(withoutMessageField),
		warning: adapted("The model's provider does not take SUBJECT in a message, so it was left out."),
	},
	{
		name:      "hint",
		objection: unknownField,
		subjects:  named(hints), body: withoutField,
	},
	{
		name:      "tuning",
		objection: unknownField,
		subjects:  named(tunings), body: withoutField,
		warning: adapted("The model's provider does not take SUBJECT, so it was left out."),
	},
}
