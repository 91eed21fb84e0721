// What the scripts share of the application that tests/suites/console/browser.rs serves.
"use strict";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {[string, string]} Call */

const site = `http://127.0.0.1:${process.argv[2]}`;
const review = `${site}/ops/review`;

/**
 * Starts a run whose scripted model gives these replies, and returns the address of its page.
 * With `killed`, it is approved and then dropped during its first call.
 * @param {{replies: Call[][], request?: string, thread?: string, killed?: boolean}} run
 * @returns {Promise<string>}
 */
async function start(run) {
  const request = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(run) };
  return `${review}/runs/${await (await fetch(`${site}/start`, request)).text()}`;
}

/** @type {(order: number, cents: number) => Call} */
const payment = (order, cents) => ["pay", JSON.stringify({ order, cents })];
/** @type {(page: Page, text: string) => Promise<void>} */
const sees = (page, text) => page.getByText(text).first().waitFor();
/** @type {(page: Page, name: string) => import("playwright-core").Locator} */
const button = (page, name) => page.getByRole("button", { name, exact: true });

module.exports = { button, payment, review, sees, site, start };
