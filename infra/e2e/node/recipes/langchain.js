import { ChatOpenAI, tools } from "@langchain/openai";
import { createAgent, HumanMessage } from "langchain";

const { TOOLGATE_URL, TOOLGATE_API_KEY, HELPDESK_URL } = process.env;

const model = new ChatOpenAI({
  model: "gpt",
  useResponsesApi: true,
  apiKey: TOOLGATE_API_KEY,
  configuration: { baseURL: `${TOOLGATE_URL}/v1` },
});
const helpdesk = tools.mcp({
  serverLabel: "helpdesk",
  serverUrl: HELPDESK_URL,
  requireApproval: { never: { toolNames: ["get_ticket"] } },
});
const agent = createAgent({ model, tools: [helpdesk] });

export function newChat({ confirm, show, stream = false }) {
  let messages = [];

  async function send(content) {
    const input = { messages: [...messages, new HumanMessage({ content })] };
    const streamMode = stream ? ["values", "messages"] : ["values"];
    for await (const [mode, event] of await agent.stream(input, { streamMode })) {
      if (mode === "values") {
        messages = event.messages;
      } else {
        show(event[0].text);
      }
    }
    return messages.at(-1);
  }

  return async (text) => {
    let reply = await send(text);
    for (;;) {
      const answers = [];
      for (const item of reply.additional_kwargs.tool_outputs ?? []) {
        if (item.type === "mcp_approval_request") {
          const approve = await confirm(item.name, item.arguments, item.question?.text);
          answers.push({ type: "mcp_approval_response", approval_request_id: item.id, approve });
        }
      }
      if (answers.length === 0) {
        return reply.text;
      }
      reply = await send(answers);
    }
  };
}
