// Usage: node hunt.js SCENE REPORT
// Hunts in a report as a reader would. Each scene is for one capture.

import assert from "node:assert/strict";
import { cellsOf, choose, find, textOf, viewAfter, withReport } from "./page.js";

/** @typedef {import("./page.js").Page} Page */

/** @param {Page} page */
function chooseSecondLongest(page) {
  return viewAfter(page, () => page.locator("#chosen [aria-pressed]").nth(1).click());
}

/** @type {Record<string, (page: Page) => Promise<void>>} */
const SCENES = {
  async faultWithoutLines(page) {
    assert.match(await textOf(page, ".finding"), /bus error on data \(address 0x70000000\)[^]*pc 0x[0-9a-f]+[^]*--elf/);
  },

  async panicInALog(page) {
    assert.match(await textOf(page, ".finding"), /^FAULT: panic: no root, at 2.000 s\s+Show\s+\| Kernel panic - not syncing: no root$/);
    await page.locator("#events", { hasText: "Memory:" }).waitFor();
    assert.match(await textOf(page, "#events"), /Memory: {3}64M/);
  },

  async stuckAtTheEnd(page) {
    assert.ok((await cellsOf(page, "timing")).find(([name]) => name === "control")?.includes(">1.827 ms"));
  },

  async timingAndSecondLongest(page) {
    assert.match(await textOf(page, "#timing thead"), /Period[^]*Latency[^]*Execution[^]*Mutex/);
    assert.match(await textOf(page, "#locks"), /bus\s+mutex/);
    const first = await choose(page, "#timing", "control");
    assert.notEqual((await chooseSecondLongest(page)).a, first.a);
    const shown = await textOf(page, "#chosen");
    await page.reload();
    assert.equal(await textOf(page, "#chosen"), shown);
  },

  async filtered(page) {
    assert.match(await textOf(page, "#subtitle"), /--context RADIO/);
    assert.match(await textOf(page, ".core"), /busy in all/);
  },

  async long(page) {
    await find(page, "needle");
    assert.match(await textOf(page, "#selected"), /^needle/);
    await viewAfter(page, () => page.locator("#search").fill("nowhere"));
    assert.match(await textOf(page, "#matches"), /^0 found in the [\d,]+ of [\d,]+ slices/);
    await choose(page, "#spans", "step");
    await chooseSecondLongest(page);
    assert.match(await textOf(page, "#selected"), /^step · 4.500 us.*step = 300000/);
  },

  async bugs(page) {
    assert.match(await textOf(page, ".finding"), /address 0x70000000[^]*send_trace, \S*main.c:\d+, pc 0x/);
    const deadlock = await viewAfter(page, () => page.locator(".finding", { hasText: "DEADLOCK" }).getByRole("button").click());
    assert.ok(deadlock.from > 95e6 && deadlock.to < 115e6);
    const lock = await choose(page, "#locks", "i2c");
    assert.ok(lock.a > deadlock.from && lock.a < deadlock.to);
    assert.deepEqual(await viewAfter(page, () => page.goBack()), deadlock);
    const queue = await choose(page, "#queues", "samples");
    assert.ok(queue.a > 60e6 && queue.a < 80e6);

    // A click inspects, and leaves the cursors.
    const measured = await choose(page, "#timing", "control");
    const box = (await page.locator("#timeline").boundingBox()) ?? assert.fail();
    const [before, measure] = [await textOf(page, "#selected"), await textOf(page, "#measure")];
    await page.mouse.click(box.x + box.width / 2, box.y + 36);
    await page.waitForFunction((old) => document.getElementById("selected")?.innerText !== old, before);
    assert.ok(measured.b > measured.a && (await textOf(page, "#measure")) === measure);

    const heads = await page.locator("#tables th").evaluateAll((all) => all.map((head) => [head.getAttribute("title"), getComputedStyle(head).position]));
    assert.ok(heads.length > 40 && heads.every(([help, position]) => help && position === "sticky"));
  },

  async profile(page) {
    assert.ok((await choose(page, "#boot", "self-test")).b > 1e9);
    await viewAfter(page, () => page.keyboard.press("Escape"));
    const flame = page.locator("#flames").getByRole("button", { name: "sampled::checksum" });
    const width = async () => (await flame.boundingBox())?.width ?? 0;
    const share = await width();
    await viewAfter(page, () => flame.click());
    assert.ok(Math.abs(share / (await width()) - 0.45) < 0.03);
  },

  async logs(page) {
    await page.locator("#events", { hasText: /Events and logs[^]*outer raises interrupt 15/ }).waitFor();
    const view = await find(page, "level = \"warn");
    assert.match(await textOf(page, "#matches"), /^1 of 20, in .*outer/);
    assert.match(await textOf(page, "#selected"), /^outer raises/);
    await page.keyboard.press("Escape");
    assert.equal(await page.evaluate(() => document.activeElement?.id), "timeline");
    await page.locator("#events", { hasText: "Matches" }).waitFor();
    assert.ok((await viewAfter(page, () => page.locator("#events tbody button").last().click())).from > view.from);
  },

  async flow(page) {
    assert.equal(await page.locator("#spans td").first().getAttribute("title"), "long ".repeat(12));
    const flow = await viewAfter(page, () => page.locator("#flows tbody button").click());
    assert.equal(flow.b - flow.a, 25_000);
    await find(page, "reply");
    assert.match(await textOf(page, "#selected"), /caused by request in .*25.00 us earlier/);
  },
};

await withReport(process.argv[3], SCENES[process.argv[2]]);
