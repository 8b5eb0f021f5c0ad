// A server of revision 2026-07-28, made with the official TypeScript SDK. Its one tool asks for a seat in a form,
// and then sends the user to a page to pay.
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { McpServer, acceptedContent, createMcpHandler, inputRequired } from "@modelcontextprotocol/server";
import { z } from "zod";

const seatForm = z.object({ seat: z.string(), bags: z.number().int().max(2) });
const say = (text) => ({ content: [{ type: "text", text }] });

function bookSeat({ flight }, { mcpReq }) {
  const [step, seat] = (mcpReq.requestState() ?? "").split(" ");
  if (step === "") {
    const form = inputRequired.elicit({ message: `Which seat on ${flight}?`, requestedSchema: seatForm });
    return inputRequired({ inputRequests: { form }, requestState: "choosing" });
  }
  if (step === "paying") {
    return say(mcpReq.inputResponses.page.action === "accept" ? `Booked ${seat} on ${flight}.` : "Not paid.");
  }
  const chosen = acceptedContent(mcpReq.inputResponses, "form", seatForm);
  if (!chosen) {
    return say("No seat was chosen.");
  }
  const page = inputRequired.elicitUrl({ message: "Pay for it.", url: "https://pay.example.com/7" });
  return inputRequired({ inputRequests: { page }, requestState: `paying ${chosen.seat}` });
}

const handler = createMcpHandler(() => {
  const server = new McpServer({ name: "travel", version: "1" });
  server.registerTool("book_seat", { inputSchema: z.object({ flight: z.string() }) }, bookSeat);
  return server;
});

createServer(async (req, res) => {
  const body = req.method === "POST" ? await buffer(req) : undefined;
  const url = `http://${req.headers.host}${req.url}`;
  const reply = await handler.fetch(new Request(url, { method: req.method, headers: req.headers, body }));
  res.writeHead(reply.status, Object.fromEntries(reply.headers));
  Readable.from(reply.body ?? []).pipe(res);
}).listen(0);
