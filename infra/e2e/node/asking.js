// A server made with the TypeScript SDK, whose tool asks as that SDK's examples do: without tying the question to its
// call. The SDK then sends it on the session's standing stream.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

const sessions = new Map();

async function openSession() {
  const server = new McpServer({ name: "trains", version: "1" });
  server.registerTool("get_seat", { description: "Get a seat." }, async () => {
    const requestedSchema = { type: "object", properties: { seat: { type: "string" } } };
    const answer = await server.server.elicitInput({ message: "Which seat?", requestedSchema });
    return { content: [{ type: "text", text: `${answer.action} ${answer.content?.seat}` }] };
  });
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => sessions.set(id, transport),
  });
  await server.connect(transport);
  return transport;
}

createServer(async (request, response) => {
  const transport = sessions.get(request.headers["mcp-session-id"]) ?? (await openSession());
  await transport.handleRequest(request, response);
}).listen(0, "127.0.0.1");
