import { Agent, run, user } from "@openai/agents";
import { helpdesk } from "./agents-setup.js";

export function newChat({ confirm }) {
  const closer = new Agent({
    name: "Closer",
    model: "gpt",
    instructions: "Close the tickets that are finished.",
    tools: [helpdesk(confirm)],
  });
  let agent = new Agent({
    name: "Triage",
    model: "gpt",
    instructions: "Answer questions. Hand over when a ticket has to be closed.",
    tools: [helpdesk(confirm)],
    handoffs: [closer],
  });
  let history = [];

  return async (text) => {
    const result = await run(agent, [...history, user(text)]);
    history = result.history;
    agent = result.lastAgent;
    return result.finalOutput;
  };
}
