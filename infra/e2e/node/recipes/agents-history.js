import { Agent, run, user } from "@openai/agents";
import { helpdesk } from "./agents-setup.js";

export function newChat({ confirm }) {
  const agent = new Agent({ name: "Support", model: "gpt", tools: [helpdesk(confirm)] });
  let history = [];

  return async (text) => {
    const result = await run(agent, [...history, user(text)]);
    history = result.history;
    return result.finalOutput;
  };
}
