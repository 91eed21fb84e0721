// Shows a chat's steps as they are stored, and the text of its own runs in pieces.
"use strict";

const [form, log, steps, draft, trouble] = ["chat", "log", "history", "draft", "trouble"].map((id) => document.getElementById(id));
const input = form.elements.text;
const UNREACHABLE = "The desk cannot be reached. Trying again…";
const BUSY = "This chat is still working. Wait, or stop it.";
let { account, cursor } = document.body.dataset;
let key = crypto.randomUUID();
let watching;
let refreshes = 0;

/** @type {(path: string, options?: RequestInit) => Promise<Response>} */
async function ask(path, options) {
  const headers = { "content-type": "application/json", "x-account": account, "last-event-id": cursor };
  const response = await fetch(location.pathname + path, { headers, ...options });
  // Another tab has signed someone else in.
  if (response.status === 409) location.replace("/");
  if (!response.ok) throw new Error(`status ${response.status}`);
  return response;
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

/** Fetches what the chat waits for, and the lists beside it. */
async function refresh() {
  const mine = ++refreshes;
  const page = new DOMParser().parseFromString(await (await ask("")).text(), "text/html");
  if (mine !== refreshes) return;
  for (const [shown, fresh] of ["standing", "records"].map((id) => [document.getElementById(id), page.getElementById(id)])) {
    if (fresh.innerHTML !== shown.innerHTML) shown.replaceChildren(...fresh.childNodes);
  }
}

/** Follows the chat from its last step, while the tab is in view: a browser has few connections to spare. */
async function watch() {
  watching?.abort();
  const { signal } = (watching = new AbortController());
  while (!signal.aborted && !document.hidden) {
    try {
      await refresh();
      if (trouble.textContent === UNREACHABLE) trouble.textContent = "";
      for await (const { step, html } of events(await ask("/steps", { signal }))) {
        cursor = step.cursor;
        steps.insertAdjacentHTML("beforeend", html);
        if (step.type === "status" && trouble.textContent === BUSY) trouble.textContent = "";
        if (step.type === "status") await refresh();
        if (signal.aborted) return;
      }
    } catch {
      if (!signal.aborted) trouble.textContent ||= UNREACHABLE;
    }
    await new Promise((resume) => setTimeout(resume, 1000));
  }
}

/** The text stays in its field until the chat has it. */
async function send() {
  const body = JSON.stringify({ text: input.value, key });
  const sentKey = key;
  let isRunning = false;
  let problem = "Your message may not have arrived. It is safe to send it again.";
  trouble.textContent = "";
  try {
    for await (const event of events(await ask("/send", { method: "POST", body }))) {
      if (event.type === "accepted") problem = "";
      if (event.type === "accepted" && key === sentKey) [input.value, key] = ["", crypto.randomUUID()];
      if (event.status === "busy" && problem) problem = BUSY;
      // A message that began no run leaves the draft of the one that is working alone.
      if (!(isRunning ||= event.type === "sending")) continue;
      if (event.type === "text") draft.append(event.text);
      else if (event.type !== "replied") draft.textContent = event.type === "sendFailed" ? "The model is not answering…" : "";
    }
  } catch {
    // If the message arrived, its run goes on, and `watch` shows the rest.
  }
  if (isRunning) draft.textContent = "";
  if (problem) trouble.textContent = problem;
}

input.addEventListener("input", () => (key = crypto.randomUUID()));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (input.value.trim()) send();
});
log.addEventListener("click", ({ target }) => {
  if (target.id === "stop") ask("/stop", { method: "POST" }).catch(() => (trouble.textContent = "It could not be stopped. Try again."));
  if (!target.closest(".try")) return;
  input.value = target.closest(".try").value;
  form.requestSubmit();
});
new MutationObserver(() => (log.scrollTop = log.scrollHeight)).observe(log, { childList: true, subtree: true });
log.scrollTop = log.scrollHeight;
document.addEventListener("visibilitychange", watch);
watch();
