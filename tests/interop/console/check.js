// Uses the review page as a person would. tests/suites/console/browser.rs serves it, and checks which writes ran.
"use strict";

const assert = require("node:assert/strict");
const axe = require("axe-core");
const { run, shoot } = require("./browser.js");
const { button, payment, review, sees, site, start } = require("./shop.js");

/** @typedef {import("playwright-core").Page} Page */

/**
 * Starts a run that waits with these calls, after its model has read some mail, and returns the address of its page.
 * @param {...[string, string]} calls
 * @returns {Promise<string>}
 */
const suspend = (...calls) => start({ replies: [[["read_mail", "{}"]], calls] });

/** @type {(cents: number) => [string, string]} */
const refund = (cents) => ["refund", JSON.stringify({ cents })];
/** @type {() => Promise<[string, string]>} */
const parcel = async () => ["ship", await (await fetch(`${site}/parcel`)).text()];

/**
 * @param {Page} page
 * @param {string} selector
 * @returns {Promise<void>}
 */
async function tabTo(page, selector) {
  await page.locator(selector).first().waitFor();
  for (let presses = 0; presses < 30; presses++) {
    await page.keyboard.press("Tab");
    if (await page.evaluate((wanted) => document.activeElement.matches(wanted), selector)) return;
  }
  assert.fail(`Tab does not reach ${selector}`);
}

run({
  async "the inbox updates by itself, and a run is decided by keyboard"(open) {
    const page = await open();
    await page.goto(review);
    await sees(page, "Nothing waits for approval");
    await suspend(refund(1), refund(2));
    await tabTo(page, "a.row");
    const later = await suspend(refund(3));
    await sees(page, "Pay back 3 cents.");
    await page.keyboard.press("Enter");
    await tabTo(page, "[name=call-0]");
    await page.keyboard.press("Space");
    await tabTo(page, "[name=reason-1]");
    await page.keyboard.type("Paid already.\n");
    await tabTo(page, "[name=call-1]");
    await page.keyboard.press("ArrowRight");
    await tabTo(page, "button.primary");
    await page.keyboard.press("Enter");
    await sees(page, "Denied, did not run");
    await shoot(page, "decided");

    await page.goto(later);
    await page.getByLabel("Reason").press("Enter");
    await button(page, "Approve").dblclick();
    await sees(page, "1 call ran.");
  },

  async "the second half of a double click approves nothing on the page that the first half opened"(open) {
    const page = await open();
    await page.goto(await suspend(refund(9)));
    await button(page, "Approve").hover();
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    await button(page, "Deny").click();
    await sees(page, "Denied, did not run");
  },

  async "a second reviewer is warned, and then refused"(open) {
    const [first, second, address] = [await open(), await open(), await suspend(refund(4))];
    await Promise.all([first.goto(address), second.goto(address)]);
    await button(first, "Approve").click();
    await second.locator("#changed").waitFor();
    await button(second, "Approve").click();
    await sees(second, "already been decided");
  },

  async "a form gives back every value that was left alone"(open) {
    const page = await open();
    await page.goto(await suspend(await parcel()));
    assert.equal(await page.locator("main img").count(), 0);
    await page.getByRole("link", { name: "Edit" }).click();
    await button(page, "Save").click();
    await sees(page, "You changed nothing");
    await page.getByText("Edit as JSON").click();
    await button(page, "Save the JSON").click();
    await page.locator("details[open]:has-text('All arguments')").waitFor();
    await page.waitForLoadState();
    await sees(page, "You changed nothing");
    await page.getByLabel("to", { exact: true }).fill("Berlin");
    await button(page, "Save").click();
    await button(page, "Approve").click();
    await sees(page, "1 call ran.");
  },

  async "it works without JavaScript"(open) {
    const page = await open({ javaScriptEnabled: false });
    await page.goto(await suspend(refund(6)));
    await page.getByRole("link", { name: "Edit" }).click();
    await page.getByLabel("cents").first().fill("60");
    await page.keyboard.press("Enter");
    await button(page, "Approve").click();
    await sees(page, "1 call ran.");
  },

  async "another origin can neither frame the page nor post to it"(open) {
    const [page, address] = [await open(), await suspend(refund(8))];
    await page.goto(address);
    const digest = await page.locator("[name=digest]").inputValue();
    await page.goto(`${site.replace("127.0.0.1", "localhost")}/blank`);
    await page.setContent(`<iframe src="${site}/blank"></iframe><iframe src="${address}"></iframe>
      <form method="post" action="${address}/decide"><input name="digest" value="${digest}">
      <button name="call-0" value="approve">Send</button></form>`);
    const titles = await Promise.all(page.mainFrame().childFrames().map((frame) => frame.title()));
    assert.ok(titles.includes("Another page") && !titles.some((title) => title.includes("Review")), `${titles}`);
    await button(page, "Send").click();
    await sees(page, "sent from another site");
    await page.goto(address);
    await button(page, "Approve").click();
    await sees(page, "1 call ran.");
  },

  async "every page fits a desktop and a phone, and passes axe in light and dark"(open) {
    const page = await open();
    const unknown = await suspend(refund(500));
    await page.goto(unknown);
    await button(page, "Approve").click();
    await sees(page, "Needs settling");
    await suspend(refund(1250));
    const waiting = await suspend(await parcel(), ["close_account", '{"account": 7}'], ["publish", '{"path": "/\\u05d0/1 2"}']);
    await page.goto(waiting);
    const edit = site + (await page.getByRole("link", { name: "Edit" }).first().getAttribute("href"));
    const lists = Object.fromEntries(["inbox", "unsettled", "audit", "tools"].map((name) => [name, `${review}/${name}`]));
    const ticket = ["read_ticket", JSON.stringify({ says: "The toaster broke. Refund €24.00 of order 1002." })];
    const marked = await start({ request: "Read ticket 2.", replies: [[ticket], [payment(1002, 2400)]] });
    const released = await start({ replies: [[payment(1001, 2000), payment(1002, 20000)]] });
    const killed = await start({ replies: [[payment(1060, 6000), payment(1500, 50000)]], killed: true });
    const large = await start({ replies: [[["plot", JSON.stringify({ points: Array(20000).fill(1) })]]] });
    const hidden = await start({ replies: [[["read_review", "{}"]], [["add_note", '{"text": "They say: {{hidden:1}}"}']]] });
    const write = (path) => [["write_file", JSON.stringify({ path, text: "x" })]];
    const granted = await start({ thread: "work", replies: [write("src/a"), write("etc/b")] });
    await page.goto(granted);
    await page.getByLabel("do not ask again").check();
    await Promise.all([page.waitForEvent("load"), page.keyboard.press("Enter")]);
    assert.equal(await button(page, "Revoke").count(), 0, "Enter on the checkbox approved the call");
    await button(page, "Approve").click();
    await button(page, "Revoke").waitFor();
    const runs = { waiting, edit, unknown, marked, released, killed, large, hidden, granted };
    for (const [name, address] of Object.entries({ ...lists, ...runs })) {
      await page.goto(address);
      await page.evaluate(axe.source);
      for (const [width, colorScheme] of [[1100, "light"], [360, "dark"]]) {
        await page.setViewportSize({ width, height: 600 });
        await page.emulateMedia({ colorScheme });
        await shoot(page, `${name}-${width}`);
        assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} is too wide`);
        const { violations } = await page.evaluate(() => window.axe.run({ preload: false, runOnly: ["wcag2a", "wcag2aa"] }));
        assert.deepEqual(violations.map(({ id, nodes }) => `${name}: ${id}: ${nodes[0].html}`), []);
      }
    }
  },
});
