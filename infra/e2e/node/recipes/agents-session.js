import { Agent, MemorySession, run } from "@openai/agents";
import { helpdesk } from "./agents-setup.js";

export function newChat({ confirm, show }) {
  const agent = new Agent({ name: "Support", model: "gpt", tools: [helpdesk(confirm)] });
  const session = new MemorySession();

  return async (text) => {
    const result = await run(agent, text, { session, stream: true });
    for await (const piece of result.toTextStream()) {
      show(piece);
    }
    await result.completed;
    return result.finalOutput;
  };
}
