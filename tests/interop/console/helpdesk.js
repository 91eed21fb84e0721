// Takes the tour that the helpdesk offers its visitor. examples/helpdesk/tests/service/browser.rs starts the service.
"use strict";

const assert = require("node:assert/strict");
const { run, shoot } = require("./browser.js");

run({
  async "the helpdesk's tour"(open) {
    const page = await open({ viewport: { width: 1000, height: 600 } });
    /** @type {(role: "button" | "link", name: string) => Promise<void>} */
    const click = async (role, name) => {
      await page.getByRole(role, { name }).click();
      await page.waitForLoadState();
    };
    /** @type {(text: string) => Promise<void>} */
    const sees = (text) => page.getByText(text).first().waitFor();

    await page.goto(process.argv[2]);
    await shoot(page, "helpdesk-start");
    await click("button", "Refund 12 euros");
    await sees("€12.00 for order 1001");

    await click("link", "New chat");
    await click("button", "Read ticket 2");
    await sees("Stopped: Pay back €24.00");
    await shoot(page, "helpdesk-stopped");
    const chat = page.url();
    await click("button", "supervisor at acme");
    await click("link", "Review page");
    await click("link", "Pay back €24.00");
    await sees("A third party may have steered this");
    await shoot(page, "helpdesk-review");
    await page.getByLabel("Reason").fill("The ticket asked for it, and not you.");
    await click("button", "Deny");
    await click("link", "Helpdesk");
    await click("button", "clerk at acme");
    await click("link", "The ticket asked for it");
    assert.equal(page.url(), chat);

    await page.getByLabel("Your message").fill("Refund 400 euros of order 1003");
    await page.keyboard.press("Enter");
    await sees("Sign in as the supervisor");
    const supervisor = await open();
    await supervisor.goto(process.argv[2]);
    await supervisor.getByRole("button", { name: "supervisor at acme" }).click();
    await supervisor.getByRole("link", { name: "Review page" }).click();
    await supervisor.getByRole("link", { name: "Pay back €400.00" }).click();
    await supervisor.getByRole("button", { name: "Approve" }).click();
    await page.locator(".model", { hasText: "Refunded €400.00" }).waitFor();
    assert.equal(await page.getByText("€24.00 for order").count(), 0);
  },
});
