import { Agent, MemorySession, run } from "@openai/agents";
import { helpdesk } from "./agents-setup.js";

export function newChat({ confirm }) {
  const agent = new Agent({ name: "Support", model: "gpt", tools: [helpdesk()] });
  const options = { session: new MemorySession(), maxTurns: 100 }; // Each wait for the reviewer counts as a turn.
  const confirmed = new Set();

  return async (text) => {
    let result = await run(agent, text, options);
    while (result.interruptions.length > 0) {
      for (const item of result.interruptions) {
        // A pause that comes back has the same approval_id, so the user is asked only once.
        const call = item.rawItem.providerData;
        if (confirmed.has(call.approval_id) || (await confirm(call.name, call.arguments, call.question?.text))) {
          confirmed.add(call.approval_id);
          result.state.approve(item);
        } else {
          result.state.reject(item);
        }
      }
      result = await run(agent, result.state, options);
    }
    return result.finalOutput;
  };
}
