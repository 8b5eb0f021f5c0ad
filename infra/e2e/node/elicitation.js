// An MCP client made with an official TypeScript SDK, whose user answers forms. It makes each call that it is given,
// takes that call's action, with any content, on any form, and prints the forms and the results.
const [url, revision, calls] = process.argv.slice(2);
const options = { capabilities: { elicitation: { form: {}, url: {} } } };
const requestInit = { headers: { Authorization: `Bearer ${process.env.TOOLGATE_KEY}` } };
const info = { name: "editor", version: "1" };

async function connect(onForm) {
  if (revision === "2026-07-28") {
    const { Client, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
    const client = new Client(info, { ...options, versionNegotiation: { mode: { pin: revision } } });
    client.setRequestHandler("elicitation/create", onForm);
    await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
    return client;
  }
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
  const { ElicitRequestSchema } = await import("@modelcontextprotocol/sdk/types.js");
  const client = new Client(info, options);
  client.setRequestHandler(ElicitRequestSchema, onForm);
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit }));
  return client;
}

const forms = [];
const results = [];
let call;
const client = await connect((request) => {
  forms.push(request.params.message);
  const { action, content = {} } = call;
  return action === "accept" && request.params.mode !== "url" ? { action, content } : { action };
});
for (call of JSON.parse(calls)) {
  const result = await client.callTool({ name: call.name, arguments: call.arguments });
  results.push(result.content.map((block) => block.text).join("\n"));
}
console.log(JSON.stringify({ forms, results }));
await client.close();
