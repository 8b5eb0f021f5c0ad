// Has an official MCP client use the instructions, resources, templates and prompts of
// server-everything at a URL, and prints what it got. The client is "sdk" or "client".
const [kind, url, prefix] = process.argv.slice(2);
const { Client, StreamableHTTPClientTransport } =
  kind === "client"
    ? await import("@modelcontextprotocol/client")
    : {
        ...(await import("@modelcontextprotocol/sdk/client/index.js")),
        ...(await import("@modelcontextprotocol/sdk/client/streamableHttp.js")),
      };

const client = new Client({ name: "editor", version: "1" }, { versionNegotiation: { mode: "auto" } });
const headers = { Authorization: `Bearer ${process.env.TOOLGATE_KEY}` };
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));

const read = async (uri) => {
  const [contents] = (await client.readResource({ uri })).contents;
  if (contents.uri !== uri) throw new Error(`${uri} came back as ${contents.uri}`);
  return (contents.text ?? atob(contents.blob)).slice(0, 60);
};
const { resources } = await client.listResources();
const { resourceTemplates } = await client.listResourceTemplates();
const { prompts } = await client.listPrompts();
const links = await client.callTool({ name: `${prefix}get-resource-links`, arguments: { count: 2 } });
const { messages } = await client.getPrompt({
  name: `${prefix}resource-prompt`,
  arguments: { resourceType: "Text", resourceId: "5" },
});
const readAll = (uris) => Promise.all(uris.map(read));
console.log(
  JSON.stringify({
    instructions: client.getInstructions(),
    prompts: prompts.map((prompt) => prompt.name),
    listed: await readAll(resources.map((resource) => resource.uri)),
    templated: await readAll(resourceTemplates.map((template) => template.uriTemplate.replace(/{.*}/, "7"))),
    linked: await readAll(links.content.flatMap((block) => block.uri ?? [])),
    embedded: await readAll(messages.flatMap((message) => message.content.resource?.uri ?? [])),
  }),
);
await client.close();
