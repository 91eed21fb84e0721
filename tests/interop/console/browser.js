// Starts the Chromium that CHROMIUM names, and fails on any page error, dialog or request that leaves loopback.
"use strict";

const assert = require("node:assert/strict");
const { chromium } = require("playwright-core");

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {(options?: import("playwright-core").BrowserContextOptions) => Promise<Page>} Open */

/**
 * @param {Record<string, (open: Open) => Promise<void>>} checks
 * @returns {Promise<void>}
 */
exports.run = async (checks) => {
  const args = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"];
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args, timeout: 180000 });
  const faults = [];
  /** @type {Open} */
  const open = async (options) => {
    const page = await browser.newPage({ viewport: { width: 1100, height: 760 }, ...options });
    page.setDefaultTimeout(90000);
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("dialog", (dialog) => faults.push(`dialog: ${dialog.message()}`));
    page.on("request", (sent) => /^(data:|http:\/\/(127\.0\.0\.1|localhost):)/.test(sent.url()) || faults.push(sent.url()));
    page.on("console", (message) => /violates.*(script|style|img|connect|default)-src/.test(message.text()) && faults.push(message.text()));
    return page;
  };
  try {
    for (const [name, check] of Object.entries(checks)) {
      await check(open);
      assert.deepEqual(faults, []);
      await Promise.all(browser.contexts().map((context) => context.close()));
      console.log(`ok: ${name}`);
    }
  } finally {
    await browser.close();
  }
};

/**
 * Saves a screenshot in the folder that SCREENSHOTS names, if it names one.
 * @param {Page} page
 * @param {string} name
 * @returns {Promise<void>}
 */
exports.shoot = async (page, name) => {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}.png`, fullPage: true });
};
