// Keeps lists up to date, and tames double clicks. Every page works without it.
"use strict";

const POLL_MILLISECONDS = 2000;

/**
 * Keeps `region` as the server renders it now, and the keyboard's focus on the same link.
 * @param {HTMLElement} region
 * @returns {Promise<void>}
 */
async function refresh(region) {
  const response = await fetch(region.dataset.source, { signal: AbortSignal.timeout(15000) });
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("live");
  if (!fresh) throw new Error(`status ${response.status}`);
  if (fresh.innerHTML === region.innerHTML) return;
  const focused = region.contains(document.activeElement) && document.activeElement.getAttribute("href");
  region.replaceChildren(...fresh.childNodes);
  [...region.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
}

/**
 * @param {HTMLElement} region
 * @returns {Promise<void>}
 */
async function follow(region) {
  const offline = document.getElementById("offline");
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    if (!document.hidden && !document.querySelector("form[aria-busy]")) {
      offline.hidden = await refresh(region).then(() => true, () => false);
    }
  }
}

addEventListener("DOMContentLoaded", () => {
  const live = document.getElementById("live");
  if (live) follow(live);
});

// The second half of a double click may land on the next page, on a button that approves calls which nobody has read.
// This script is not deferred, so that it listens before any button is drawn.
addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
});

// The server takes a decision once. This lets a second press see the first answer, not the second's refusal.
addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (form.hasAttribute("aria-busy")) return event.preventDefault();
  form.setAttribute("aria-busy", "true");
  // The reader may stop the request, and stay.
  setTimeout(() => form.removeAttribute("aria-busy"), 15000);
});
addEventListener("pageshow", () => document.querySelector("form[aria-busy]")?.removeAttribute("aria-busy"));
