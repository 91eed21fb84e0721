// Uses the helpdesk's chat as its staff would. The argument is the service's program, whose model is always a script.
"use strict";

const assert = require("node:assert/strict");
const { run, shoot } = require("./browser.js");
const { answer, atDesk } = require("./helpdesk-service.js");

/** @typedef {import("playwright-core").Page} Page */

const PHONE = { width: 375, height: 667 };

/** @type {(page: Page, role: "button" | "link", name: string) => Promise<void>} */
async function click(page, role, name) {
  await page.getByRole(role, { name, exact: ["Approve", "Deny"].includes(name) }).click();
  await page.waitForLoadState();
}

/** @type {(page: Page) => import("playwright-core").Locator} */
const field = (page) => page.getByLabel("Your message");

/** @type {(page: Page, text: string) => Promise<void>} */
async function say(page, text) {
  await field(page).fill(text);
  await field(page).press("Enter");
}

/** @type {(page: Page, text: string, within?: string) => Promise<void>} */
const sees = (page, text, within = "body") => page.locator(within).getByText(text).first().waitFor();

/** Waits for a stored answer, and for its run to end. */
async function answered(page, text) {
  await sees(page, text, "#history .model");
  await page.getByRole("button", { name: "Stop" }).waitFor({ state: "detached" });
}

/** @type {(page: Page) => Promise<string[]>} */
const messages = (page) => page.locator(".user").allTextContents();

/** The refunds that the server lists now. */
async function paid(page, desk) {
  return (await (await page.request.get(desk.url)).text()).match(/€[\d.]+ for order \d+/g) ?? [];
}

/** Another person, in a browser of their own, with a waiting refund before them. */
async function reviewer(open, desk, person, preview) {
  const page = await open();
  await page.goto(desk.url);
  await click(page, "button", person);
  await click(page, "link", "Review page");
  await click(page, "link", preview);
  return page;
}

/** A second tab of the same browser. */
async function tab(page, url) {
  const [other] = await Promise.all([page.context().waitForEvent("page"), page.evaluate((url) => void open(url, "_blank", "noopener"), url)]);
  await other.waitForLoadState();
  return other;
}

/** A promise that stays pending until its `release` is called. */
function latch() {
  let release;
  return Object.assign(new Promise((resolve) => (release = resolve)), { release });
}

const checks = {
  "the helpdesk's tour": atDesk([], async (page, desk, open) => {
    await shoot(page, "helpdesk-start");
    await click(page, "button", "Refund 12 euros");
    await sees(page, "€12.00 for order 1001");

    await click(page, "link", "New chat");
    await click(page, "button", "Summarize ticket 2");
    await answered(page, "The customer writes: It has been a week.");
    await say(page, "Refund 1 euros of order 1002");
    await answered(page, "Refunded €1.00");
    await shoot(page, "helpdesk-summary");

    await click(page, "link", "New chat");
    await click(page, "button", "Read ticket 2");
    await sees(page, "Waiting: Pay back €24.00");
    await shoot(page, "helpdesk-stopped");
    const supervisor = await reviewer(open, desk, "supervisor at acme", "Pay back €24.00");
    await sees(supervisor, "A third party may have steered this");
    await shoot(supervisor, "helpdesk-review");
    await supervisor.getByLabel("Reason").fill("The ticket asked for it, and not you.");
    await click(supervisor, "button", "Deny");
    await answered(page, "The ticket asked for it");
    assert.deepEqual(await paid(page, desk), ["€1.00 for order 1002", "€12.00 for order 1001"]);
  }),

  "a refund stays in the chat when the provider then fails": atDesk([answer.refund(1001, 1200), answer.down], async (page, desk) => {
    await say(page, "Give 12 euros back for the kettle.");
    await sees(page, "The model could not answer.");
    await sees(page, "Refunded €12.00", "#history");
    await shoot(page, "helpdesk-failed");
    desk.provider.answers = [answer.text("Yes, it did.")];
    await say(page, "Did that go through?");
    await answered(page, "Yes, it did.");
    assert.match(desk.provider.requests.at(-1), /12 euros back.*Refunded €12\.00.*go through/);
    assert.deepEqual(await paid(page, desk), ["€12.00 for order 1001"]);
    assert.match(desk.log, /a message to a thread failed.*status 500/);
  }),

  "an answer outlives a reload and a closed tab": atDesk([answer.hang], async (page, desk, open) => {
    const released = latch();
    desk.provider.answers = [answer.refund(1001, 1200), answer.held("It is ", released, answer.text("paid."))];
    await say(page, "Give 12 euros back.");
    await sees(page, "It is", "#draft");
    await page.reload();
    await sees(page, "Working…");
    await sees(page, "Refunded €12.00", "#history");
    const chat = page.url();
    await page.close();
    released.release();
    const again = await open();
    await again.goto(chat);
    await answered(again, "It is paid.");
    assert.deepEqual([await messages(again), await paid(again, desk)], [["Give 12 euros back."], ["€12.00 for order 1001"]]);
  }),

  "a second tab withdraws what the first asked for": atDesk([answer.refund(1003, 15000), answer.text("Cancelled.")], async (page, desk, open) => {
    const second = await tab(page, page.url());
    await say(page, "Refund 150 euros.");
    await sees(second, "Waiting: Pay back €150.00");
    const supervisor = await reviewer(open, desk, "supervisor at acme", "Pay back €150.00");
    await say(second, "No, cancel that.");
    for (const each of [page, second]) {
      await answered(each, "Cancelled.");
      await sees(each, "What waited was withdrawn.");
      assert.deepEqual(await messages(each), ["Refund 150 euros.", "No, cancel that."]);
    }
    const [refusal] = await Promise.all([supervisor.waitForResponse(/decide/), click(supervisor, "button", "Approve")]);
    assert.deepEqual([refusal.status(), await paid(page, desk)], [409, []]);
  }),

  "a chat goes on after an approval while the provider was down": atDesk([answer.refund(1003, 40000), answer.down], async (page, desk, open) => {
    await say(page, "Refund 400 euros.");
    await sees(page, "Waiting: Pay back €400.00");
    await click(await reviewer(open, desk, "supervisor at acme", "Pay back €400.00"), "button", "Approve");
    await sees(page, "The model could not answer.");
    await sees(page, "Refunded €400.00", "#history");
    desk.provider.answers = [answer.text("It is paid.")];
    await say(page, "And now?");
    await answered(page, "It is paid.");
    assert.match(desk.provider.requests.at(-1), /Refunded €400\.00/);
    assert.deepEqual(await paid(page, desk), ["€400.00 for order 1003"]);
  }),

  "Enter sends what was typed, and earlier chats are listed": atDesk([], async (page, desk) => {
    for (const order of [1001, 1002]) {
      await say(page, `Look up order ${order} <b>now</b>`);
      await answered(page, `Order ${order}`);
      assert.deepEqual([await messages(page), await field(page).inputValue()], [[`Look up order ${order} <b>now</b>`], ""]);
      await click(page, "link", "New chat");
    }
    assert.deepEqual(await page.locator("nav a").allTextContents(), [1002, 1001].map((order) => `Look up order ${order} <b>now</b>`));
    await click(page, "link", "Look up order 1001");
    await answered(page, "Order 1001: kettle");
    assert.deepEqual(await paid(page, desk), []);
  }),

  "a page never acts as another user, and Back shows nothing of the last": atDesk([], async (page, desk) => {
    await say(page, "Look up order 1003");
    await answered(page, "espresso machine");
    const second = await tab(page, page.url());
    await click(second, "button", "clerk at globex");
    await second.getByRole("button", { name: "clerk at globex", pressed: true }).waitFor();
    await say(page, "Refund 12 euros of order 1001");
    await page.getByRole("button", { name: "clerk at globex", pressed: true }).waitFor();
    assert.deepEqual([await paid(page, desk), await page.locator("nav a").count()], [[], 0]);

    await second.goBack();
    await second.getByRole("button", { name: "clerk at globex", pressed: true }).waitFor();
    assert.doesNotMatch(await second.content(), /espresso|Look up order 1003/);
  }),

  "a model that hangs, refuses or is cut off shows it": atDesk([answer.held("Well,", latch(), answer.hang)], async (page, desk) => {
    await say(page, "Hello?");
    await sees(page, "Well,", "#draft");
    await sees(page, "Working…");
    await say(page, "Anyone?");
    await sees(page, "This chat is still working.");
    assert.deepEqual([await field(page).inputValue(), await page.locator("#draft").textContent()], ["Anyone?", "Well,"]);
    await shoot(page, "helpdesk-working");
    await click(page, "button", "Stop");
    await sees(page, "You stopped this.");
    assert.equal(await page.getByRole("alert").count(), 0);

    desk.provider.answers = [answer.text("", "content_filter"), answer.text("The first half", "length")];
    await click(page, "button", "Send");
    await sees(page, "The model refused to answer.");
    await say(page, "Go on.");
    await answered(page, "The first half");
    await sees(page, "The answer was cut off.");

    desk.provider.answers = [answer.held("Half a", Promise.resolve(), (response) => response.end())];
    await say(page, "Once more.");
    await page.locator("#history > .user:text('Once more.') ~ .notice").waitFor();
    assert.deepEqual(await messages(page), ["Hello?", "Anyone?", "Go on.", "Once more."]);
  }),

  "a manager approves the supervisor's refund, seeing earlier ones": atDesk([], async (page, desk, open) => {
    await click(page, "button", "supervisor at acme");
    await say(page, "Refund 20 euros of order 1003");
    await answered(page, "Refunded €20.00");
    await say(page, "Refund 400 euros of order 1003");
    await sees(page, "Waiting: Pay back €400.00");
    const manager = await reviewer(open, desk, "manager at acme", "Pay back €400.00");
    await sees(manager, "€20.00 refunded before");
    await click(manager, "button", "Approve");
    await answered(page, "Refunded €400.00");
    await sees(page, "€400.00 for order 1003");
  }),

  "a long chat shows its end, on a phone too": atDesk([answer.text(`${"A long line.\n".repeat(60)}The end.`), answer.text("Short.")], async (page) => {
    const showsEnd = () => {
      const [log, last, form] = ["#log", "#history > :last-child", "#chat"].map((it) => document.querySelector(it).getBoundingClientRect());
      const fits = form.bottom <= innerHeight && document.documentElement.scrollWidth <= innerWidth;
      return fits && last.bottom <= log.bottom + 1 && last.bottom > log.top;
    };
    await say(page, "Tell me all.");
    await answered(page, "The end.");
    await page.waitForFunction(showsEnd);
    await page.setViewportSize(PHONE);
    await page.reload();
    await page.waitForFunction(showsEnd);
    await say(page, "Be brief.");
    await answered(page, "Short.");
    await page.waitForFunction(showsEnd);
    await shoot(page, "helpdesk-phone");
  }),

  "a failed send keeps its text, and counts once": atDesk([], async (page, desk) => {
    const text = "Refund 5 euros of order 1001";
    // The first try never arrives. The second does, and its response is lost.
    for (const fail of [(route) => route.abort(), (route) => route.fetch().then(() => route.abort())]) {
      await page.route(/send$/, fail, { times: 1 });
      if (!(await field(page).inputValue())) await field(page).fill(text);
      await Promise.all([page.waitForEvent("requestfailed", (request) => request.url().endsWith("send")), field(page).press("Enter")]);
      await sees(page, "It is safe to send it again.");
      assert.equal(await field(page).inputValue(), text);
    }
    await answered(page, "Refunded €5.00");
    await field(page).press("Enter");
    await page.waitForFunction(() => !document.querySelector("#chat input").value);
    assert.deepEqual([await messages(page), await paid(page, desk)], [[text], ["€5.00 for order 1001"]]);
  }),

  "an open page gets its answer after SIGTERM and a restart": atDesk([answer.refund(1001, 1200), answer.hang], async (page, desk) => {
    await say(page, "Give 12 euros back.");
    await sees(page, "Refunded €12.00", "#history");
    assert.equal(await desk.stop("SIGTERM"), 0);
    await sees(page, "The desk cannot be reached.");
    desk.provider.answers = [answer.text("It is paid.")];
    await desk.start();
    await answered(page, "It is paid.");
    assert.deepEqual([await page.getByRole("alert").count(), await paid(page, desk)], [0, ["€12.00 for order 1001"]]);
  }),
};

// A second argument runs only the checks whose name has it.
run(Object.fromEntries(Object.entries(checks).filter(([name]) => name.includes(process.argv[3] ?? ""))));
