// Shows a run's events as they come, and then the chat as the server has it.
"use strict";

const form = document.getElementById("chat");
let sent = 0;
let busy = false;

/** @type {(kind: string, text: string) => HTMLElement} */
function say(kind, text) {
  const line = Object.assign(document.createElement("p"), { className: kind, textContent: text });
  return document.getElementById("history").appendChild(line);
}

/** @type {(ids: string[]) => Promise<void>} */
async function reload(ids) {
  const before = sent;
  const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  for (const [shown, fresh] of ids.map((id) => [document.getElementById(id), page.getElementById(id)])) {
    if (sent === before && fresh && fresh.innerHTML !== shown.innerHTML) shown.replaceChildren(...fresh.childNodes);
  }
}

/** @type {(response: Response) => AsyncGenerator<Record<string, any>>} */
async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", piece; !(piece = await reader.read()).done; ) {
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice(5));
  }
}

/** @type {(text: string) => Promise<void>} */
async function send(text) {
  const body = JSON.stringify({ text, after: form.dataset.after });
  const response = await fetch("/chat", { method: "POST", headers: { "content-type": "application/json" }, body });
  if (!response.ok) throw new Error(await response.text());
  let answer;
  for await (const event of events(response)) {
    if (event.type === "text") (answer ??= say("model", "")).append(event.text);
    if (event.type === "replied") answer = undefined;
    if (event.type === "callEnded") say("call", `${event.call.name} → ${event.result.text}`);
    if (event.type === "failed") throw new Error(`The run failed (${event.error}). The server's log says why.`);
    if (event.type === "ended") history.replaceState(null, "", `/chats/${(form.dataset.after = event.run)}`);
  }
  await reload(["history", "records"]);
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (busy) return;
  const text = event.submitter?.value || form.elements.text.value;
  [busy, sent] = [true, sent + 1];
  form.reset();
  document.querySelectorAll(".try, .stopped").forEach((offer) => offer.remove());
  say("user", text);
  await send(text).catch((error) => say("error", error.message));
  busy = false;
});

// Someone else may decide what waits.
setInterval(() => busy || reload(document.querySelector(".stopped") ? ["history", "records"] : ["records"]).catch(() => {}), 2000);
