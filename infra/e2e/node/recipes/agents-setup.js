import { hostedMcpTool, OpenAIProvider, setDefaultModelProvider, setTracingDisabled } from "@openai/agents";

const { TOOLGATE_URL, TOOLGATE_API_KEY, HELPDESK_URL } = process.env;

setDefaultModelProvider(new OpenAIProvider({ baseURL: `${TOOLGATE_URL}/v1`, apiKey: TOOLGATE_API_KEY }));
setTracingDisabled(true); // Traces go to OpenAI, whatever the base URL.

// With confirm, a run asks it and goes on. Without, the run stops and returns its interruptions.
export function helpdesk(confirm) {
  return hostedMcpTool({
    serverLabel: "helpdesk",
    serverUrl: HELPDESK_URL,
    requireApproval: { never: { toolNames: ["get_ticket"] } },
    onApproval: confirm && (async (_context, { rawItem: { providerData: call } }) => {
      return { approve: await confirm(call.name, call.arguments, call.question?.text) };
    }),
  });
}
