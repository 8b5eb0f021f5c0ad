// Serves a stdio MCP server over streamable HTTP, with one process for each
// session. Its argument is the server's script. It relays only responses.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";

const sessions = new Map();

// A server exits when its input closes, so none outlives the bridge.
function start() {
  const child = spawn(process.execPath, [...process.execArgv, process.argv[2]], { stdio: ["pipe", "pipe", "ignore"] });
  const session = { id: randomUUID(), child, waiting: new Map() };
  createInterface({ input: child.stdout }).on("line", (line) => {
    const { id } = JSON.parse(line);
    session.waiting.get(id)?.(line);
    session.waiting.delete(id);
  });
  sessions.set(session.id, session);
  return session;
}

createServer(async (request, response) => {
  const id = request.headers["mcp-session-id"];
  const message = request.method === "POST" ? await json(request) : undefined;
  const session = message?.method === "initialize" ? start() : sessions.get(id);
  if (!session) {
    return response.writeHead(id ? 404 : 400).end();
  }
  if (request.method === "DELETE") {
    sessions.delete(id);
    session.child.stdin.end();
    return response.writeHead(204).end();
  }
  if (!message) {
    return response.writeHead(405).end();
  }
  session.child.stdin.write(JSON.stringify(message) + "\n");
  if (message.id === undefined) {
    return response.writeHead(202).end();
  }
  session.waiting.set(message.id, (line) => {
    response.writeHead(200, { "Content-Type": "application/json", "Mcp-Session-Id": session.id }).end(line);
  });
}).listen(0, "127.0.0.1");
