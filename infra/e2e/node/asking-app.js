// An application that answers a server's questions through the official SDKs. In each way of using them it holds
// a conversation of two turns: its user accepts every question in the first, and declines in the second.
import Anthropic from "@anthropic-ai/sdk";
import { betaTool } from "@anthropic-ai/sdk/helpers/beta/json-schema";
import { Agent, hostedMcpTool, run, setTracingDisabled, tool } from "@openai/agents";
import OpenAI from "openai";

setTracingDisabled(true);
const [model, url] = process.argv.slice(2);
const openai = new OpenAI();
const anthropic = new Anthropic();

const options = { elicitation: ["form", "url"], require_approval: "never" };
const chat = { model, max_tokens: 1024, mcp_servers: [{ name: "travel", url, ...options }] };
const mcpTool = { type: "mcp", server_label: "travel", server_url: url, ...options };
const [name, description] = ["mcp_elicitation", "Ask the user."];
const parameters = { type: "object", properties: {}, required: [], additionalProperties: true };

let seen, accepts;

function answer(question) {
  seen.push(`${question.server}.${question.tool} ${question.url ?? Object.keys(question.requested_schema.properties)}`);
  const content = question.mode === "form" ? { seat: "14A", bags: 1 } : undefined;
  return JSON.stringify(accepts ? { action: "accept", content } : { action: "decline" });
}

// Each way takes the history so far, adds a turn's items to it, and returns the turn's last text.

const completions = (send) => async (messages) => {
  for (;;) {
    const { message } = (await send({ ...chat, messages })).choices[0];
    messages.push(message);
    if (!message.tool_calls?.length) {
      return message.content;
    }
    for (const call of message.tool_calls) {
      messages.push({ role: "tool", tool_call_id: call.id, content: answer(JSON.parse(call.function.arguments)) });
    }
  }
};

async function runTools(messages) {
  const declared = { name, description, parameters, parse: JSON.parse, function: answer };
  const runner = openai.chat.completions.runTools({ ...chat, messages, tools: [{ type: "function", function: declared }] });
  const text = await runner.finalContent();
  messages.splice(0, Infinity, ...runner.messages);
  return text;
}

const claude = (send) => async (messages) => {
  for (;;) {
    const { content } = await send({ ...chat, messages });
    messages.push({ role: "assistant", content });
    const uses = content.filter((block) => block.type === "tool_use");
    if (!uses.length) {
      return content.at(-1).text;
    }
    const results = uses.map((use) => ({ type: "tool_result", tool_use_id: use.id, content: answer(use.input) }));
    messages.push({ role: "user", content: results });
  }
};

async function toolRunner(messages) {
  const tools = [betaTool({ name, description, inputSchema: parameters, run: answer })];
  const runner = anthropic.beta.messages.toolRunner({ ...chat, messages, tools });
  const { content } = await runner.runUntilDone();
  messages.splice(0, Infinity, ...runner.params.messages);
  return content.at(-1).text;
}

// With byID, it sends only the items that are new since the last response.
const responses = (send, byID) => {
  let previous, sent = 0;
  return async (items) => {
    for (;;) {
      const history = byID ? { previous_response_id: previous, input: items.slice(sent) } : { store: false, input: items };
      const { id, output } = await send({ model, tools: [mcpTool], ...history });
      [previous, sent] = [id, items.push(...output)];
      const calls = output.filter((item) => item.type === "function_call");
      if (!calls.length) {
        return output.at(-1).content[0].text;
      }
      for (const call of calls) {
        items.push({ type: "function_call_output", call_id: call.call_id, output: answer(JSON.parse(call.arguments)) });
      }
    }
  };
};

async function agents(items) {
  const tools = [tool({ name, description, parameters, strict: false, execute: answer })];
  const functionTool = { type: "function", name, parameters };
  const modelSettings = { providerData: { tools: [functionTool, mcpTool] } };
  tools.push(hostedMcpTool({ serverLabel: "travel", serverUrl: url }));
  const result = await run(new Agent({ name: "booker", model, tools, modelSettings }), items);
  items.splice(0, Infinity, ...result.history);
  return result.finalOutput;
}

const ways = {
  "completions.create": completions((request) => openai.chat.completions.create(request)),
  "completions.parse": completions((request) => openai.chat.completions.parse(request)),
  "completions.stream": completions((request) => openai.chat.completions.stream(request).finalChatCompletion()),
  runTools,
  "messages.create": claude((request) => anthropic.messages.create(request)),
  "beta.messages.stream": claude((request) => anthropic.beta.messages.stream(request).finalMessage()),
  toolRunner,
  "responses.create": responses((request) => openai.responses.create(request), false),
  "responses.stream": responses((request) => openai.responses.stream(request).finalResponse(), true),
  agents,
};

const report = {};
for (const [way, turn] of Object.entries(ways)) {
  const history = [];
  seen = report[way] = [];
  for (accepts of [true, false]) {
    history.push({ role: "user", content: `Book a seat through ${way}.` });
    seen.push(await turn(history));
  }
}
console.log(JSON.stringify(report));
