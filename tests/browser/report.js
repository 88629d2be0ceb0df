// Usage: node report.js REPORT SUMMARY NAME
// Uses a report as a reader would, round the span NAME. SUMMARY is that of `--format json --explain NAME`.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { assertShows, cellsOf, viewAfter, withReport } from "./page.js";

/** @typedef {import("./page.js").Page} Page */

const [report, summaryPath, name] = process.argv.slice(2);
/**
 * @typedef {{ name: string, count: number, incomplete: number } & Record<`${string}_ns`, number>} Span
 * @typedef {{ start_ns: number, duration_ns: number, parts: { ns: number }[] }} Instance
 * @typedef {object} Run
 * @property {number} events
 * @property {number} start_ns
 * @property {number} duration_ns
 * @property {{ busy_ns: number }[]} cores
 * @property {Span[]} spans
 * @property {{ duration_ns: number }[]} stages
 * @property {{ name: string, worst: Instance[] }[]} timing
 * @property {{ cause: string, file: string, line: number } | null} fault
 */
/** @type {{ runs: Run[], warnings: unknown[] }} */
const summary = JSON.parse(readFileSync(summaryPath, "utf8"));
const run = summary.runs.find((run) => run.fault) ?? summary.runs[0];

await withReport(report, async (page) => {
  await compareFigures(page);
  await jumpToTheWorst(page);
  await moveAbout(page);
  await search(page);
  assert.equal(await page.locator("main img, main script, main a").count(), 0, "a name became markup");
  assert.doesNotMatch(await page.locator("body").innerText(), /[^\P{Cc}\n\t]|undefined|NaN/u);
});

/** @param {Page} page */
async function compareFigures(page) {
  assertShows(await page.locator("#subtitle").innerText(), run.events);
  const loads = await page.locator(".core b:last-child").allInnerTexts();
  assert.equal(loads.length, run.cores.length);
  run.cores.forEach((core, index) => assertShows(loads[index], core.busy_ns / run.duration_ns));

  const spans = await cellsOf(page, "spans");
  assert.equal(spans.length, run.spans.length);
  for (const [index, span] of run.spans.entries()) {
    if (!/\p{Cc}/u.test(span.name)) assert.equal(spans[index][0], span.name);
    const figures = [span.count, span.total_ns, span.self_ns, span.net_ns, span.min_ns, span.p50_ns, span.p99_ns, span.max_ns];
    figures.slice(0, span.count > 0 ? undefined : 1).forEach((figure, column) => assertShows(spans[index][column + 1], figure));
  }
  const stages = await cellsOf(page, "boot");
  assert.equal(stages.length, run.stages.length);
  run.stages.forEach((stage, index) => assertShows(stages[index].at(-1) ?? "", stage.duration_ns));
  const alerts = await page.locator("#alerts > *").allInnerTexts();
  assert.equal(alerts.filter((alert) => alert.startsWith("Warning")).length, summary.warnings.length);
  if (run.fault) assert.ok(alerts[0].includes(run.fault.cause) && alerts[0].includes(`${run.fault.file}:${run.fault.line}`));

  await page.locator("#spans").getByRole("button", { name: "Max" }).click();
  assertShows((await cellsOf(page, "spans"))[0][8], Math.max(...run.spans.map((span) => span.max_ns)));
}

/** @param {Page} page */
async function jumpToTheWorst(page) {
  const worst = run.timing.find((timing) => timing.name === name)?.worst[0] ?? assert.fail("the summary explains nothing");
  const view = await viewAfter(page, () => page.locator("#spans").getByRole("button", { name, exact: true }).press("Enter"));
  assert.deepEqual([view.a, view.b], [worst.start_ns, worst.start_ns + worst.duration_ns]);
  assert.ok(view.from <= view.a && view.b <= view.to && view.to - view.from <= 2 * worst.duration_ns + 20);
  assertShows(await page.locator("#measure").innerText(), worst.duration_ns);
  assert.ok((await page.locator("#selected").innerText()).startsWith(name), "the timeline lacks the worst instance");
  const parts = await cellsOf(page, "chosen");
  worst.parts.toSorted((a, b) => b.ns - a.ns).forEach((part, index) => assertShows(parts[index].at(-2) ?? "", part.ns));
  const counts = await page.locator(".histogram > div").evaluateAll((bars) => bars.map((bar) => bar.getAttribute("title") ?? ""));
  const total = counts.reduce((sum, count) => sum + Number(count.replaceAll(",", "")), 0);
  // A span with only one instance has no histogram.
  assert.equal(total || 1, run.spans.find((span) => span.name === name)?.count);

  // The address alone brings the view back.
  await page.reload();
  assertShows(await page.locator("#measure").innerText(), worst.duration_ns);
  assert.equal(await page.locator("#chosen h2").innerText(), name);

  await page.locator("#timeline").scrollIntoViewIfNeeded();
  const box = (await page.locator("#timeline").boundingBox()) ?? assert.fail();
  const x = box.x + 168 + ((view.a + view.b) / 2 - view.from) / (view.to - view.from) * (box.width - 168);
  const tips = [];
  for (let y = box.y + 26; y < box.y + box.height; y += 8) {
    await page.mouse.move(x, y);
    if (await page.locator("#tooltip").isVisible()) tips.push(await page.locator("#tooltip > *").allTextContents());
  }
  const tip = tips.find(([title]) => title === name) ?? assert.fail(`no tooltip among ${tips}`);
  assertShows(tip[1], worst.duration_ns);
  assert.match(tip.at(-1) ?? "", /\.rs:\d+$/);
}

/** @param {Page} page */
async function moveAbout(page) {
  const box = (await page.locator("#timeline").boundingBox()) ?? assert.fail();
  const [x, y] = [box.x + box.width / 2, box.y + 30];
  const drawn = () => page.locator("#timeline").evaluate((canvas) => /** @type {HTMLCanvasElement} */ (canvas).toDataURL());
  const width = (/** @type {{ from: number, to: number }} */ view) => view.to - view.from;
  const first = await drawn();
  const zoomed = await viewAfter(page, () => page.keyboard.press("+"));
  assert.notEqual(await drawn(), first);
  await page.mouse.move(x, y);
  const wheeled = await viewAfter(page, () => page.mouse.wheel(0, -200));
  assert.ok(width(wheeled) < width(zoomed));
  const dragged = await viewAfter(page, async () => {
    await page.mouse.down();
    await page.mouse.move(x - 100, y);
    await page.mouse.up();
  });
  assert.ok(dragged.from > wheeled.from && Math.abs(width(dragged) - width(wheeled)) <= 1);
  assert.ok((await viewAfter(page, () => page.keyboard.press("ArrowLeft"))).from < dragged.from);
  const whole = await viewAfter(page, () => page.keyboard.press("0"));
  assert.ok(whole.from === run.start_ns && whole.to >= run.start_ns + run.duration_ns);

  await page.keyboard.down("Shift");
  await viewAfter(page, () => page.mouse.click(x, y));
  const measured = await viewAfter(page, () => page.mouse.click(x + 200, y));
  await page.keyboard.up("Shift");
  assert.ok(Math.abs((measured.b - measured.a) / width(whole) - 200 / (box.width - 168)) < 0.02);
  assertShows(await page.locator("#measure").innerText(), measured.b - measured.a);
  const light = await drawn();
  await viewAfter(page, () => page.getByRole("button", { name: "Dark" }).click());
  assert.notEqual(await drawn(), light);
}

/** @param {Page} page */
async function search(page) {
  await viewAfter(page, () => page.keyboard.press("Escape"));
  await page.keyboard.press("/");
  await viewAfter(page, () => page.keyboard.insertText(name));
  const expected = run.spans.filter((span) => span.name.includes(name)).reduce((sum, span) => sum + span.count + span.incomplete, 0);
  const isThinned = (await page.locator("#alerts").textContent())?.includes("Left out");
  if (run.events >= 1_000_000) assert.ok(isThinned, "the cap is not shown");
  if (!isThinned) assertShows(await page.locator("#matches").innerText(), expected);
  await page.keyboard.press("Enter");
  await page.locator("#matches", { hasText: /^1 of/ }).waitFor();
  await page.locator("#selected", { hasText: name }).waitFor();
}
