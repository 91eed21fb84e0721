// @ts-check
// Runs the official TypeScript client against the fixture server: node check.js FIXTURE_BINARY URL

import assert from "node:assert/strict";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

/** @typedef {(capabilities: object) => Promise<Client>} Connect */

const [fixture, url] = process.argv.slice(2);
const transports = {
  stdio: () => new StdioClientTransport({ command: fixture, args: ["stdio"] }),
  http: () => new StreamableHTTPClientTransport(new URL(url)),
};
const revisions = /** @type {const} */ ([["auto", "2026-07-28"], ["legacy", "2025-11-25"]]);

/** @param {Client} client */
const names = async (client) => (await client.listTools()).tools.map((tool) => tool.name);

/** @param {import("@modelcontextprotocol/client").CallToolResult} result */
function text({ content: [block] }) {
  assert(block.type === "text");
  return block.text;
}

/** @param {Connect} connect */
async function checkReads(connect) {
  const client = await connect({});
  /** @type {(name: string, args?: Record<string, unknown>) => ReturnType<Client["callTool"]>} */
  const call = (name, args = {}) => client.callTool({ name, arguments: args });
  /** @param {string} name */
  const refusal = (name) => call(name).then(() => assert.fail(`${name} ran`), ({ code, message }) => [code, message]);

  const listed = await names(client);
  assert(listed.includes("count") && !listed.includes("get_env") && !listed.includes("add"));
  const unknown = await refusal("no_such_tool");
  assert.equal(unknown[0], -32602);
  assert.deepEqual([await refusal("get_env"), await refusal("add")], [unknown, unknown]);

  assert.equal(text(await call("print")), "Printed.");
  assert.deepEqual((await call("count", { below: 3 })).structuredContent, { result: [0, 1, 2] });
  assert((await call("count", { below: 60000 })).isError);
  assert((await call("count", { below: "many" })).isError);
  assert.equal(text(await call("test_error_handling")), "The tool failed.");
  const mixed = await call("test_multiple_content_types");
  assert.deepEqual(mixed.content.map((block) => block.type), ["text", "resource", "image"]);

  /** @type {number[]} */
  const reports = [];
  await client.callTool({ name: "test_tool_with_progress" }, { onprogress: ({ progress }) => reports.push(progress) });
  assert.deepEqual(reports, [0, 50, 100]);
  await client.close();
}

/** @param {Connect} connect */
async function checkApproval(connect) {
  const client = await connect({ elicitation: { form: {} } });
  const answers = [true, false, true];
  client.setRequestHandler("elicitation/create", ({ params }) => {
    assert(params.message.includes('{"amount":2}'));
    assert.match(params.message, /the conversation may hold .* may be incomplete/);
    return { action: "accept", content: { approve: answers.pop() ?? false } };
  });
  assert((await names(client)).includes("add"));
  const add = () => client.callTool({ name: "add", arguments: { amount: 2 } });
  const [first, denied, second] = [await add(), await add(), await add()];
  assert(denied.isError && answers.length === 0);
  assert.equal(Number(text(second)), Number(text(first)) + 2);
  await client.close();
}

/** @param {Connect} connect @param {boolean} mustListen */
async function checkListChange(connect, mustListen) {
  const client = await connect({});
  if (mustListen) await client.listen({ toolsListChanged: true });
  for (const on of [false, true]) {
    const changed = new Promise((done) => client.setNotificationHandler("notifications/tools/list_changed", done));
    await client.callTool({ name: "switch_print", arguments: { on } });
    await changed;
    assert.equal((await names(client)).includes("print"), on);
  }
  await client.close();
}

setTimeout(() => assert.fail("the checks hang"), 180_000).unref();
for (const [name, transport] of Object.entries(transports)) {
  for (const [mode, revision] of revisions) {
    /** @type {Connect} */
    const connect = async (capabilities) => {
      const client = new Client({ name: "check", version: "1" }, { capabilities, versionNegotiation: { mode } });
      await client.connect(transport());
      assert.equal(client.getNegotiatedProtocolVersion(), revision);
      return client;
    };
    await checkReads(connect);
    await checkApproval(connect);
    await checkListChange(connect, mode === "auto");
    console.log(`typescript, ${name}, ${revision}: ok`);
  }
}
