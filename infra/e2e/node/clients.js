// Lists the tools at a URL with the MCP client that it is told to, makes the calls that it is given,
// and prints what it got.
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";

const [kind, url, calls] = process.argv.slice(2);
const authorization = `Bearer ${process.env.TOOLGATE_KEY}`;
const headers = { Authorization: authorization };
const here = (path) => fileURLToPath(new URL(path, import.meta.url));

// A child gets the loopback preload too. Neither may sign in, open a browser or use the keychain.
const childEnv = { PATH: process.env.PATH, HOME: process.env.HOME, MCP_INSPECTOR_SECRET_STORE: "memory" };
const childArgs = (script, ...args) => ["--import", here("loopback.js"), here(`node_modules/${script}`), ...args];

async function official(transport) {
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const client = new Client({ name: "editor", version: "1" });
  await client.connect(transport);
  const names = [];
  let cursor;
  do {
    const page = await client.listTools({ cursor });
    names.push(...page.tools.map((tool) => tool.name));
    cursor = page.nextCursor;
  } while (cursor);
  return { names, call: (name, args) => client.callTool({ name, arguments: args }), close: () => client.close() };
}

const clients = {
  async sdk() {
    const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
    return official(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
  },

  async "mcp-remote"() {
    const { StdioClientTransport } = await import("@modelcontextprotocol/sdk/client/stdio.js");
    const args = childArgs("mcp-remote/dist/proxy.js", url, "--no-oauth", "--header", `Authorization:${authorization}`);
    return official(new StdioClientTransport({ command: process.execPath, args, env: childEnv }));
  },

  async vercel() {
    const { createMCPClient } = await import("@ai-sdk/mcp");
    const client = await createMCPClient({ transport: { type: "http", url, headers } });
    const tools = await client.tools();
    const call = (name, args) => tools[name].execute(args, { toolCallId: "call", messages: [] });
    return { names: Object.keys(tools), call, close: () => client.close() };
  },

  async langchain() {
    const { MCPAdapter } = await import("@langchain/mcp-adapters");
    const adapter = new MCPAdapter({ servers: { toolgate: { url, headers } }, prefixToolNameWithServerName: false });
    const tools = await adapter.listTools();
    const call = (name, args) =>
      tools.find((tool) => tool.name === name).invoke({ type: "tool_call", id: "call", name, args });
    return { names: tools.map((tool) => tool.name), call, close: () => adapter.close() };
  },

  async inspector() {
    const cli = childArgs("@modelcontextprotocol/inspector/clients/launcher/build/index.js", "--cli", url,
      "--transport", "http", "--stored-auth-only", "--header", `Authorization: ${authorization}`);
    const run = (...args) =>
      JSON.parse(execFileSync(process.execPath, [...cli, ...args], { env: childEnv, maxBuffer: 1 << 26 }));
    const call = (name, args) =>
      run("--method", "tools/call", "--tool-name", name, "--tool-args-json", JSON.stringify(args));
    return { names: run("--method", "tools/list", "--strict").tools.map((tool) => tool.name), call, close() {} };
  },
};

const client = await clients[kind]();
const results = [];
for (const call of JSON.parse(calls)) {
  const { content } = await client.call(call.name, call.arguments ?? {});
  results.push(JSON.stringify(content));
}
console.log(JSON.stringify({ tools: client.names, results }));
await client.close();
