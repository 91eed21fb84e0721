// Starts a helpdesk on a database of its own, and a scripted stand-in for its provider. That is a test aid and no model.
"use strict";

const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const os = require("node:os");
const path = require("node:path");

/** @typedef {(response: http.ServerResponse) => unknown} Answer */

/** @type {(delta: object, reason?: string) => string} */
const piece = (delta, reason) => `data: ${JSON.stringify({ choices: [{ delta, finish_reason: reason }] })}\n\n`;
/** @type {(delta: object, reason: string) => Answer} */
const reply = (delta, reason) => (response) => response.end(`${piece(delta)}${piece({}, reason)}data: [DONE]\n\n`);

/** What the provider can do with a request, in the streamed format of Chat Completions. */
exports.answer = {
  text: (content, reason = "stop") => reply({ content }, reason),
  refund(order, cents) {
    const call = { index: 0, id: `call_${cents}`, type: "function", function: { name: "refund", arguments: JSON.stringify({ order, cents }) } };
    return reply({ tool_calls: [call] }, "tool_calls");
  },
  down: (response) => response.writeHead(500).end("{}"),
  hang: () => {},
  /** Says `start`, and does `rest` once `released` is fulfilled. */
  held: (start, released, rest) => async (response) => {
    response.write(piece({ content: start }));
    await released;
    rest(response);
  },
};

/** Gives its answers in order, and repeats the last one. */
class Provider {
  /** @type {Answer[]} */
  answers = [];
  /** @type {string[]} */
  requests = [];
  server = http.createServer(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    const answer = this.answers.length > 1 ? this.answers.shift() : this.answers[0];
    this.requests.push(body);
    response.setHeader("content-type", "text/event-stream");
    answer(JSON.parse(body).stream ? response : whole(response));
  });

  /** @type {(file: string) => Promise<void>} */
  async listenAndWritePolicy(file) {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    const sample = fs.readFileSync(path.join(__dirname, "../../../examples/helpdesk/policy.toml"), "utf8");
    const url = `http://127.0.0.1:${this.server.address().port}`;
    fs.writeFileSync(file, sample.replace('adapter = "ollama"', 'adapter = "openai-chat"').replace("http://localhost:11434", url));
  }
}

/** Joins an answer's pieces, for a request that is not streamed. */
function whole(response) {
  const end = (stream) => {
    const [first, last] = stream.split("\n\n", 2).map((event) => JSON.parse(event.slice("data: ".length)).choices[0]);
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ choices: [{ message: first.delta, finish_reason: last.finish_reason }] }));
  };
  return { end, writeHead: (status) => response.writeHead(status) };
}

class Desk {
  folder = fs.mkdtempSync(path.join(os.tmpdir(), "helpdesk-"));
  provider = new Provider();
  options = ["--database", path.join(this.folder, "helpdesk.db")];
  url = "http://127.0.0.1:0/";

  /** Starts the service, on the port that it had before. */
  async start() {
    const options = [...this.options, "--http", new URL(this.url).host];
    this.process = spawn(process.argv[2], options, { env: {}, stdio: ["ignore", "pipe", "pipe"] });
    this.log = "";
    this.process.stderr.on("data", (text) => (this.log += text));
    this.exited = once(this.process, "exit");
    const failed = this.exited.then(() => Promise.reject(new Error(`the helpdesk did not start: ${this.log}`)));
    const [line] = await Promise.race([once(this.process.stdout, "data"), failed]);
    this.url = line.toString().replace("Open ", "").trim();
  }

  /** Signals the service, and gives its exit code. */
  async stop(signal) {
    this.process.kill(signal);
    return (await this.exited)[0];
  }
}

/**
 * A check that gets a page on a new desk. With no answers, the desk's own script is its model.
 * @param {Answer[]} answers
 * @param {(page: import("playwright-core").Page, desk: Desk, open: import("./browser.js").Open) => Promise<void>} check
 * @returns {(open: import("./browser.js").Open) => Promise<void>}
 */
exports.atDesk = (answers, check) => async (open) => {
  const desk = new Desk();
  if (answers.length > 0) {
    const policy = path.join(desk.folder, "policy.toml");
    desk.provider.answers = answers;
    await desk.provider.listenAndWritePolicy(policy);
    desk.options.push("--policy", policy);
  }
  try {
    await desk.start();
    const page = await open();
    await page.goto(desk.url);
    await check(page, desk, open);
  } catch (error) {
    console.error(desk.log);
    throw error;
  } finally {
    await desk.stop("SIGKILL");
    desk.provider.server.close();
    desk.provider.server.closeAllConnections();
    fs.rmSync(desk.folder, { recursive: true });
  }
};
