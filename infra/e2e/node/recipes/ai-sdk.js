import { createOpenAI } from "@ai-sdk/openai";
import { generateText, streamText } from "ai";

const { TOOLGATE_URL, TOOLGATE_API_KEY, HELPDESK_URL } = process.env;

const toolgate = createOpenAI({ baseURL: `${TOOLGATE_URL}/v1`, apiKey: TOOLGATE_API_KEY });
const helpdesk = toolgate.tools.mcp({
  serverLabel: "helpdesk",
  serverUrl: HELPDESK_URL,
  requireApproval: { never: { toolNames: ["get_ticket"] } },
});

export function newChat({ confirm, show, stream = false, store = true }) {
  const generate = stream ? streamText : generateText;
  const messages = [];

  return async (text) => {
    messages.push({ role: "user", content: text });
    for (;;) {
      const result = await generate({
        model: toolgate.responses("gpt"),
        tools: { helpdesk },
        providerOptions: { openai: { store } },
        messages,
      });
      for await (const piece of result.textStream ?? []) {
        show(piece);
      }
      messages.push(...(await result.responseMessages));

      const answers = [];
      for (const { type, approvalId, toolCall } of await result.content) {
        if (type === "tool-approval-request") {
          const approved = await confirm(toolCall.toolName, JSON.stringify(toolCall.input));
          // Without providerExecuted, the SDK does not send the answer.
          answers.push({ type: "tool-approval-response", approvalId, approved, providerExecuted: true });
        }
      }
      if (answers.length === 0) {
        return result.text;
      }
      messages.push({ role: "tool", content: answers });
    }
  };
}
