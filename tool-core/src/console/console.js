// Keeps lists up to date, watches an open run, and tames double clicks. Every page works without it.
"use strict";

const POLL_MILLISECONDS = 2000;
const LONGEST_PAUSE_MILLISECONDS = 30000;
const PAUSE_PER_REQUEST_TIME = 20;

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
 * Reveals `notice` once its run has changed, or follows its link if the page has no form to disturb.
 * @param {HTMLElement} notice
 * @returns {Promise<void>}
 */
async function watch(notice) {
  const response = await fetch(notice.dataset.source, { signal: AbortSignal.timeout(15000) });
  if (!response.ok || response.redirected) throw new Error(`status ${response.status}`);
  if ((await response.text()) === notice.dataset.stamp) return;
  if ("reloads" in notice.dataset) location.replace(notice.querySelector("a").href);
  else notice.hidden = false;
}

/**
 * Calls `update` again and again, and less often the longer it takes, so that open pages cannot swamp a slow store.
 * @param {() => Promise<void>} update
 * @returns {Promise<void>}
 */
async function poll(update) {
  const offline = document.getElementById("offline");
  for (let took = 0; ; ) {
    const pause = Math.min(Math.max(POLL_MILLISECONDS, took * PAUSE_PER_REQUEST_TIME), LONGEST_PAUSE_MILLISECONDS);
    await new Promise((resolve) => setTimeout(resolve, pause));
    if (!document.hidden && !document.querySelector("form[aria-busy]")) {
      const began = performance.now();
      offline.hidden = await update().then(() => true, () => false);
      took = performance.now() - began;
    }
  }
}

addEventListener("DOMContentLoaded", () => {
  const [live, changed] = [document.getElementById("live"), document.getElementById("changed")];
  if (live) poll(() => refresh(live));
  if (changed) poll(() => watch(changed));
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
