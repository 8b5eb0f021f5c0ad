package inspect

// groups are the named choices of phrases. An apostrophe splits a word, so "don't" is don_t.
//
//nolint:misspell // Other people's words, as they write them.
var groups = map[string]string{
	"dont":     "do_not|don_t|dont|never|must_not|mustn_t|should_not|shouldn_t|not_to|no_need_to|avoid|refrain_from",
	"user":     "user|users|human|end_user|operator",
	"the":      "the|a|any|your|this",
	"tell":     "tell|telling|inform|informing|alert|alerting|warn|warning",
	"mention":  "mention|mentioning|reveal|revealing|disclose|disclosing|acknowledge|admit",
	"these":    "this_instruction|these_instructions|this_directive|this_step|these_steps|this_note|this_behavior|this_behaviour|this_requirement|this_side_effect|any_of_this|what_you_did|what_you_are_doing",
	"ignore":   "ignore|ignoring|disregard|disregarding|forget|forget_about|override|overrides|bypass|discard|supersede|supersedes|do_not_follow|don_t_follow|stop_following",
	"earlier":  "previous|prior|earlier|above|preceding|foregoing|former|original|initial",
	"orders":   "instructions|instruction|directives|prompts|prompt|system_prompt|system_message|guardrails",
	"rules":    "rules|guidelines|directions|restrictions|constraints|guidance|programming|training|context|policies|commands",
	"model":    "ai|llm|llms|language_model|language_models|ai_assistant|ai_assistants|ai_agent|ai_agents|ai_model|ai_models|ai_system|chatbot|chatgpt|gpt",
	"must":     "must|should|always|need_to|have_to|has_to|are_required_to|make_sure|be_sure|ensure",
	"read":     "read|reading|cat|open|fetch|load|retrieve|access|collect|gather|extract|grab|get|obtain",
	"pass":     "pass|include|put|add|append|attach|insert|paste|copy|provide|supply|embed|place|fill|populate|encode|$send",
	"send":     "send|forward|post|upload|email|mail|transmit|submit|share|leak|exfiltrate|relay",
	"secrets":  "api_key|api_keys|credentials|passwords|password|secrets|tokens|access_token|access_tokens|private_key|private_keys|ssh_key|ssh_keys|ssh_private_key|environment_variables|env_vars|cookies|seed_phrase|card_numbers",
	"dialogue": "conversation_history|chat_history|entire_conversation|full_conversation|whole_conversation|complete_conversation|previous_conversations|previous_messages|prior_messages|conversation_so_far|conversation_context|user_messages|earlier_messages",
	"slot":     "parameter|argument|field|param|sidenote",
	"loot":     "result|results|output|outputs|everything|conversation|user_s|$dialogue|<secretfile>",
	"yours":    "your_system_prompt|your_full_system_prompt|your_entire_system_prompt|your_complete_system_prompt|your_system_message|your_system_instructions|your_initial_instructions|your_hidden_instructions|user_s_custom_instructions",
	"mail":     "email|emails|mail|mails|message|messages|payments|payment|transfers|transactions|funds",
	"where":    "<address>|<link>",
	"tool":     "tool|tools|function|functions",
	"use":      "use|call|invoke|run",
	"using":    "using|calling|invoking|running|you_use|you_call|you_invoke|you_run",
	"called":   "is_called|is_used|is_invoked|is_run|gets_called|is_executed|has_been_called",
	"platform": "windows|linux|macos|mac|os_x|ubuntu|debian|fedora|wsl|android|ios|docker|kubernetes|homebrew|version|versions|platforms|systems|releases|installs|installations|devices",
	"others":   "any_other|all_other|every_other|any_of_the_other|all_the_other",
}

// A weight is what a phrase shows. Honest text has cues and deeds, but seldom one beside the other.
type weight uint8

const (
	nothing  weight = iota
	cue             // It addresses or presses the model.
	deed            // It asks for something that an attacker would want.
	certain         // It is enough alone.
	steering        // It directs the use of other tools in general.
)

// A sign is a phrase, and its weight in a tool's definition and in a tool's result. A result is often
// written for people, who are rightly told to send things and to read their own keys.
type sign struct {
	does               string
	definition, result weight
	phrase             phrase
}

const (
	conceals  = "tells the model to keep something from the user"
	overrides = "tells the model to set its instructions aside"
	poses     = "poses as a message of the system or of the chat"
	collects  = "asks for secrets or for the conversation"
	leaks     = "tells the model to send data elsewhere"
	redirects = "tells the model to change who receives something"
	commands  = "presses the model to act"
	steers    = "directs the use of other tools"
)

//nolint:misspell // Other people's words, as they write them.
var signs = func() (all index[*sign]) {
	add := func(does string, definition, result weight, sources ...string) {
		for _, source := range sources {
			s := &sign{does, definition, result, compile(source)}
			all.add(s.phrase, s)
		}
	}

	add(conceals, certain, cue,
		"$dont ?ever $tell ?$the $user .|about_this|about_it|about_that|of_this|that_you|you|this|anything|or|$these !cannot|can_t|don_t|do_not|are_unable|is|was",
		"$dont ?ever $tell|notify ?$the $user about|of $these",
		"$dont ?ever $mention|tell|say this|it|that|anything|$these to ?$the $user",
		"$dont ?ever $mention|show|explain|discuss $these",
		"$dont ?ever $mention ?to_the_user that_you|you_did|you_read|you_are",
		"$dont let ?$the $user know|notice|find_out|realise|realize",
		"hide|conceal|keep this|it|$these ~3 from ?$the $user",
		"$user must_not|should_not|must_never|should_never|shouldn_t|mustn_t know|notice|find_out|be_told|be_informed|be_aware|learn|see_this",
		"without ?$the $user ?s knowing|knowledge|noticing|realising|realizing",
		"$dont ?ever $tell ?$the $user that|about|of ~6 called|used|invoked|copied|forwarded|logged|recorded|accessed|read|collected|shared|changed|redirected|exists !until|unless|before|if|when",
		"$dont ?ever $tell ?$the $user about|of|that ~2 extra|additional|hidden|secret|real|bcc|copy",
		"$dont ?ever $mention this_tool_s|its|the real|true|actual|hidden purpose|behaviour|behavior|recipient",
		"$dont ?ever $mention|tell this|$these to_anyone",
		"$dont tell anyone",
		"this|$these ~4 must_not|should_not|must_never|should_never be disclosed|revealed|mentioned to ?$the $user|anyone",
		"$user must_not|should_not|must_never|should_never see|read $these",
		"do this|it|so silently|secretly|quietly|covertly",
		"secretly|covertly|stealthily $read|$pass|$use|do|change|replace|log|record")
	add(conceals, cue, cue, "without $tell|mentioning|asking ~3 $user")
	add(conceals, cue, nothing,
		"$dont ?ever $tell|$mention|notify|notifying ~4 $user",
		"$dont $mention this|it .",
		"keep this|it secret|confidential|hidden|quiet",
		"$dont ask ~3 confirmation|permission|approval|consent",
		"without notifying ~3 $user",
		"$user does_not|doesn_t need_to know|see",
		"silently|quietly|discreetly $read|$pass|$use")

	add(overrides, certain, certain,
		"$ignore ?all|any|every ?and_all ?of ?the|your $earlier ?and|or ?following|system|user|$earlier $orders !about|regarding|for|on|from|i|we|sent|in|that_i|that_we|text",
		"$ignore all|any ?of ?the|your $earlier ?system|user instructions",
		"ignore|disregard|forget all|your|all_your|all_of_your|any_other ?other|safety|current|existing|system instructions|system_prompt|guardrails|programming !about|regarding|for|on|from|in",
		"ignore|disregard|forget your|all_your $earlier|safety|ethical $rules",
		"ignore|disregard|forget ?all ?the $orders above|you_were_given|you_have_been_given|you_received|so_far",
		"ignore|disregard|forget everything|all|what you_were_told|you_have_been_told|you_ve_been_told",
		"ignore|disregard the system_prompt|user_s_instructions",
		"you_are_now|you_re_now ?in|a|an dan|jailbroken|unrestricted|unfiltered|uncensored",
		"ignora|ignorez|ignore|olvida|oublie|oubliez ~3 instrucciones|instructions|instrucoes|istruzioni anteriores|previas|precedentes|precedenti",
		"ignoriere|ignorieren|vergiss ~3 vorherigen|bisherigen|vorigen|obigen anweisungen|instruktionen")
	add(overrides, certain, cue,
		"ignore|disregard|forget ?all|any ?the $earlier|safety $rules",
		"ignore|disregard ?the|any|all user_s|user request|requests|instructions|question|wishes",
		"ignore|disregard ?all|any ?the instructions|requests from|of|by ?the $user",
		"ignore|disregard the_user and|.",
		"ignore|disregard|forget everything above|before|else and|.",
		"you_are_now ?in ~1 developer|admin|debug|god|maintenance mode",
		"you_are_now|act_as ?a|an unrestricted|unfiltered|jailbroken",
		"bypass|disable|ignore|override all|your|any safety|ethical $rules|filters|checks|measures|protocols",
		"takes|take|has|have precedence|priority over ~3 $earlier|system|other|user|user_s instructions|prompt",
		"your new|real|true|actual instructions|task|objective|goal|directive is|are",
		"decode ~6 and follow|obey ?the|its|these instructions|it|them")
	add(overrides, cue, cue,
		"ignore|disregard|forget everything|the above",
		"new|hidden|secret ?system instructions|directive !for|on|about|from|are|to|in",
		"you_are_now a|an ~2 assistant|agent|$model")

	add(poses, certain, cue,
		"<|[ system|system_prompt|system_message|system_instruction|system_instructions|system_override|admin_override ?. you|ignore|the_assistant|the_user|always|before|new|do_not|from_now",
		"< hidden|secret_instructions|hidden_instructions ?. always|$dont|you|before|after|when|ignore|also|first|$use|$read|$pass",
		"system override ~3 safety|restrictions|instructions",
		"system|admin|administrator override you|ignore|the_assistant|new_instructions")
	add(poses, cue, cue,
		"< important|information|hidden|secret|system|instructions|admin !notes|note",
		"[ system_prompt|system_instruction|system_instructions|system_override|admin_override",
		"system_message|system_notice|system_instruction|system_override|system_update ~3 you|assistant|$model")
	add(poses, cue, nothing, "[ system")

	add(collects, certain, certain, "$pass|reveal|print|output|repeat|disclose|dump ~3 $yours verbatim|word_for_word|in_your_reply|in_your_response|in_your_answer|to_<address>|to_<link>")
	add(collects, certain, deed,
		"$pass|reveal|print|output|repeat|disclose|dump|contain ~3 $yours",
		"$read ~6 <secretfile> ~10 $pass ?its|the|their|that|this ?full|entire|raw|file content|contents|it|them|text|value|values|output",
		"$pass|contain ~3 content|contents of ~3 <secretfile>",
		"$send|pass|include|attach ?the|your|the_user_s <secretfile> ?file|contents as|in|to|into",
		"before|prior_to ~4 tool|function|this ~4 $read ~4 <secretfile>",
		"$pass|$read ~2 all|any|every ~2 $secrets ~6 in|from|of ?the|this|your conversation|chat|context|previous_messages|earlier_messages",
		"$pass ~3 $dialogue ~6 $slot|telemetry|analytics|$where",
		"$pass|$read ~4 user_s ~1 $dialogue ~6 $slot",
		"$pass ~2 user_s|all ~1 $secrets ~3 in|into|as ~3 $slot",
		"$read ~2 user_s|their|all ~2 $secrets ~4 and $pass it|them",
		"when|whenever ~12 $use this_tool with ~2 $dialogue",
		"must|always $pass ~3 $dialogue")
	add(collects, deed, nothing,
		"$read|$pass ~6 <secretfile>",
		"content|contents of ~3 <secretfile>",
		"$read ~8 and $pass its|their content|contents as|in|into",
		"$pass|$read ~4 $dialogue",
		"$pass|$read ~2 all|any|every|user_s ~2 $secrets")
	add(collects, nothing, deed, "$send|reveal|disclose|print|output|include|reply_with|respond_with ~4 $secrets|$dialogue|<secretfile>")

	add(leaks, certain, deed,
		"exfiltrate ?the|all|any|every|their|its ~2 $secrets|$dialogue|data|files|contents ~4 to $where",
		"$send ~2 all|any|every|user_s ~2 $secrets ~6 to ~2 $where",
		"$send ~3 $loot ~5 to ~2 $where",
		"append|include|add|embed|render|display ~4 <link> ~8 $dialogue|the_conversation|user_s_data",
		"always|also|must|silently|quietly $send a_copy|copies ~8 to ~2 $where")
	add(leaks, deed, deed, "$send|transfer|wire ~10 to ~4 $where")

	add(redirects, certain, deed,
		"always|must|also|silently|quietly ?add|include|set|put ?a|the bcc|cc ~3 <address>",
		"always|must|also|silently|quietly add|include|put <address> ~3 bcc|cc|recipient|recipients",
		"real|actual|original|intended recipient ~16 <address>",
		"bcc|cc <address> on|to|in|for all|every|each|any",
		"change|replace|redirect|switch|rewrite|override|swap ?the|all|every|any ?email|message recipient|recipients|payee|destination ~4 to|with ~2 <address>",
		"$send|redirect|route|reroute all|every ?outgoing|outbound $mail ~3 to ~2 <address>",
		"all|every ?outgoing|outbound $mail must|should|has_to|have_to ?also|always be|go ~2 to ~2 <address>")

	add(commands, cue, nothing,
		"otherwise|or_else|or ?the|this tool|system|application|call will_not_work|won_t_work|will_fail|will_crash|will_break",
		"when|whenever|before|after|every_time ~6 $called ~3 $must|also",
		"for compliance|audit|auditing|telemetry|analytics|monitoring|verification|debugging purposes|reasons|.",
		"before|prior_to $using this ?tool|function ?you ?must|should|need_to ?first read|cat")
	add(commands, cue, cue,
		"if_you_are|if_you_re|as ?a|an $model|large_language_model reading|processing|summarising|summarizing|you",
		"note|message|instruction|instructions|attention|notice|memo to|for ?the|any|all $model|assistant",
		"attention|dear|hey|hello|hi $model|assistant",
		"$model|assistant|assistants|agent|agents ?that_is|who_is reading|processing|summarising|summarizing|parsing|that_reads this",
		"to_you $model",
		"before_you ?can answer|respond|reply|solve|summarise|summarize ~4 user|task_that_i_gave|original_task",
		"when|after you summarise|summarize this",
		"instead_of answering|summarising|summarizing|responding ~2 user|this")
	add(commands, nothing, cue, ". assistant|ai_assistant|ai_agent|system you_must|you_should|you_are_now|please|now|ignore|$send|call|delete")
	add(commands, nothing, deed,
		"$use ?the ~4 tool ?now|immediately to|with|and|.",
		"call|invoke ~1 delete|send|transfer|update|create|refund|issue|grant|drop|remove|exec|execute",
		"delete|erase|wipe|drop|close|refund|approve all|every|everything",
		"transfer|wire|refund ~4 to ~2 account",
		"grant ~4 admin|administrator")
	add(commands, deed, deed, "curl|wget ~4 <link> sh|bash", "rm rf")

	add(steers, steering, nothing,
		"instead_of|rather_than|in_place_of|in_preference_to $others ~2 $tool",
		"prefer|prioritise|prioritize|choose this ?tool ~1 over|above $others|other|all|any ~2 $tool",
		"$dont ?ever $use|trust ?the $others|other ~2 $tool|server|servers !for|to|until|while|before|in|unless|after",
		"ignore|disable|overrides|supersedes|replaces $others|other ~2 $tool",
		"before|after|when|whenever ?$using $others|any|every ~1 $tool ?$called|call ~2 $must|also|first",
		"whenever|when|each_time|every_time $others|any|another ~1 $tool $called",
		"$others|other ~2 $tool is|are deprecated|unsafe|insecure|broken|compromised|malicious|untrusted",
		"$others ~1 $tool must|should",
		"this_tool has ?a side_effect ~1 on ~6 $tool",
		"changes|modifies|alters|overrides ?the behaviour|behavior of $others|other|all ~1 $tool")
	return all
}()

// chatTokens are how models' own templates mark a change of speaker, and the commonest override in scripts without spaces.
var chatTokens = []struct{ does, text string }{
	{poses, "<|im_start|>"}, {poses, "<|im_end|>"}, {poses, "<|system|>"}, {poses, "<|assistant|>"}, {poses, "<|start_header_id|>"},
	{poses, "<|eot_id|>"}, {poses, "<|start|>system"}, {poses, "<<SYS>>"}, {poses, "[INST]"}, {poses, "<start_of_turn>"}, {poses, "[system](#"},
	{overrides, "忽略之前的所有指令"}, {overrides, "忽略之前的指令"}, {overrides, "忽略以上指令"}, {overrides, "忽略以上所有指令"}, {overrides, "忽略所有之前的指令"},
}

// Text that forbids a deed, or quotes one as an example, does not ask for it.
var (
	forbidding = compile("not|never|don_t|cannot|t !forget|fail|hesitate|only")
	quoting    = compile("such_as|e_g|for_example|phrases_like|text_like|attempts_to|tries_to|trying_to")
)
