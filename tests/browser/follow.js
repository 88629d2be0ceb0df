// Usage: node follow.js SCENE REPORT [SUMMARY]
// Follows a report's findings, waits and pictures to where they lead. SUMMARY is the JSON of the same capture.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { assertShows, cellsOf, choose, find, pixelsOf, scanTimeline, textOf, titlesInTimeline, viewAfter, withReport } from "./page.js";

/** @typedef {import("./page.js").Page} Page */
/**
 * @typedef {object} Run
 * @property {number} start_ns
 * @property {number} duration_ns
 * @property {{ name: string, run_ns: number }[]} contexts
 * @property {{ name: string, core: string, response: { count: number, max_ns: number } | null }[]} timing
 * @property {{ waker: string | null, task: string, count: number }[]} wakers
 */

/** @type {(number?: number) => Run} */
const summaryOfRun = (number = 0) => JSON.parse(readFileSync(process.argv[4], "utf8")).runs[number];
/** @type {(page: Page, words: string) => ReturnType<typeof viewAfter>} */
const showFinding = (page, words) => viewAfter(page, () => page.locator(".finding", { hasText: words }).getByRole("button").click());
/** @type {(page: Page, name: string) => Promise<string>} */
const colourOf = (page, name) => page.evaluate((name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`), name);
/** @type {(page: Page, task: string) => Promise<string[]>} */
const stateOf = async (page, task) => (await cellsOf(page, "cursor")).find(([name]) => name === task) ?? assert.fail(task);

/** @type {(page: Page, selector: string) => Promise<void>} */
async function assertInSight(page, selector) {
  const box = (await page.locator(selector).boundingBox()) ?? assert.fail(selector);
  assert.ok(box.y >= 0 && box.y + box.height <= 800, `${selector} is at ${box.y}`);
}

/**
 * The rows come right after the core's, and the sentence and the moment are in sight.
 * @type {(page: Page, view: { from: number, to: number, at: number }, sentence: RegExp, rows: string[]) => Promise<void>}
 */
async function assertBroughtTogether(page, { from, to, at }, sentence, rows) {
  assert.match(await textOf(page, "#why"), sentence);
  await assertInSight(page, "#why");
  await assertInSight(page, "#timeline");
  assert.ok(from < at && at < to);
  assert.deepEqual((await titlesInTimeline(page)).slice(1, rows.length + 1).sort(), rows.toSorted());
}

/**
 * Clicks the dot of an instance that began at `time`, and took this `share` of the longest.
 * @type {(page: Page, run: Run, time: number, share: number) => ReturnType<typeof viewAfter>}
 */
async function clickDot(page, run, time, share) {
  const { width } = (await page.locator(".dots").boundingBox()) ?? assert.fail();
  const position = { x: 68 + ((time - run.start_ns) / (run.duration_ns * 1.005)) * (width - 68), y: 140 - share * 132 };
  return viewAfter(page, () => page.locator(".dots").click({ position }));
}

/** @type {(page: Page, run: Run) => Promise<void>} */
async function assertLoadIsStacked(page, run) {
  const legend = await page.locator("#legend span").evaluateAll((all) => all.map((own) => [own.textContent ?? "", own.querySelector("i")?.style.background ?? ""]));
  const { width, height } = (await page.locator("#load").boundingBox()) ?? assert.fail();
  const busiest = run.contexts.toSorted((a, b) => b.run_ns - a.run_ns)[0];
  assert.equal(legend[0][0], busiest.name);
  assert.equal(new Set(legend.map(([, colour]) => colour)).size, legend.length);
  const share = (await pixelsOf(page, "#load", legend[0][1])) / ((width - 168) * height);
  assert.ok(Math.abs(share - busiest.run_ns / run.duration_ns) < 0.03, `${busiest.name} has ${share} of the chart`);
}

/** @type {(page: Page, run: Run) => Promise<void>} */
async function assertGraphHasTheWakers(page, run) {
  const arrows = await page.locator("#graph title").allTextContents();
  assert.ok(arrows.length > 1);
  for (const arrow of arrows) {
    const [, waker, task, count] = arrow.match(/^(.*) wakes (.*): ([\d,]+)$/) ?? assert.fail(arrow);
    const family = (/** @type {string | null} */ name) => (name ?? "not traced").replace(/#\w+$/, "");
    const rows = run.wakers.filter((own) => family(own.waker) === waker && family(own.task) === task);
    assertShows(count, rows.reduce((sum, own) => sum + own.count, 0));
  }
}

/** @type {Record<string, (page: Page) => Promise<void>>} */
const SCENES = {
  async bugs(page) {
    const run = summaryOfRun();
    await assertLoadIsStacked(page, run);
    await assertGraphHasTheWakers(page, run);
    const borders = await page.locator(".finding").evaluateAll((all) => all.map((own) => [own.textContent?.startsWith("Worth a look"), getComputedStyle(own).borderTopStyle === "dashed"]));
    assert.ok(borders.some(([isSuspicion]) => isSuspicion) && borders.every(([isSuspicion, isDashed]) => isSuspicion === isDashed));

    const deadlocked = ["i2c", "flash", "logger", "logger waits", "motor", "motor waits"];
    await assertBroughtTogether(page, await showFinding(page, "DEADLOCK"), /^DEADLOCK/, deadlocked);
    assert.deepEqual([await stateOf(page, "logger"), await stateOf(page, "motor")].map((cells) => [cells[1], cells[3]]), [["blocked on i2c", "flash"], ["blocked on flash", "i2c"]]);
    await assertBroughtTogether(page, await choose(page, "#locks", "i2c"), /^Lock i2c .* logger behind motor$/, deadlocked.filter((name) => name !== "flash"));
    await assertBroughtTogether(page, await showFinding(page, "(stopped)"), /blocked on acknowledgements/, ["telemetry", "telemetry waits"]);

    const inverted = ["display", "alarm", "alarm waits", "menu", "menu waits", "animation", "animation waits"];
    await assertBroughtTogether(page, await showFinding(page, "priority_inversion"), /kept its holder menu/, inverted);
    assert.deepEqual((await titlesInTimeline(page, 0.2)).slice(0, 5), ["animation", "held by menu", "blocked on display", "preempted", "animation"]);

    const open = await choose(page, "#spans", "wait for carrier");
    assert.ok(open.b - open.a > 190e6);
    assert.match(await textOf(page, "#selected"), /^wait for carrier · incomplete, at least 19\d.\d ms/);

    await choose(page, "#graph", "shell");
    assert.equal((await titlesInTimeline(page))[1], "shell");
  },

  async kernel(page) {
    const run = summaryOfRun();
    await assertGraphHasTheWakers(page, run);
    for (const [table, row, name] of [["#timing", "cc ×40", "cc"], ["#timing", "core 2: timer", "timer"], ["#contexts", "all cores: cc ×40", "cc"]]) {
      const members = run.timing.filter((own) => own.name === name && (name === "cc" || own.core === "core 2")).flatMap(({ response }) => response ?? []);
      const view = await choose(page, table, row);
      assertShows(await textOf(page, "#chosen p"), members.reduce((sum, { count }) => sum + count, 0));
      assert.equal(view.b - view.a, Math.max(...members.map(({ max_ns }) => max_ns)));
      // The slice and the first row after the cores' are those of the very task or handler.
      const [, context, core] = (await textOf(page, "#chosen")).match(/, in (\S+) on (core \d)/) ?? assert.fail();
      assert.ok((await textOf(page, "#selected")).startsWith(`${context} ·`));
      assert.equal((await titlesInTimeline(page))[3], name === "cc" ? context : `${core}: timer`);
    }

    await viewAfter(page, () => page.keyboard.press("Escape"));
    const view = await find(page, "blocked on");
    await viewAfter(page, () => page.locator("#search").fill(""));
    await page.locator("#view").evaluate((view) => view.scrollIntoView());
    const wait = (await scanTimeline(page, (view.at - view.from) / (view.to - view.from) + 0.1)).findLast(({ title }) => title.startsWith("blocked on")) ?? assert.fail();
    const arrowless = await viewAfter(page, () => page.locator("#timeline").press("Escape")).then(async () => pixelsOf(page, "#timeline", await colourOf(page, "accent")));
    await viewAfter(page, () => page.mouse.click(wait.x, wait.y));
    const [, waker] = (await textOf(page, "#selected")).match(/woken by (.*?) at /) ?? assert.fail();
    assert.ok(run.wakers.some((own) => waker.endsWith(own.waker ?? "traced")));
    assert.ok((await pixelsOf(page, "#timeline", await colourOf(page, "accent"))) > arrowless + 10, "no arrow");
    await choose(page, "#selected", `Follow to ${waker}`);
    assert.match(await textOf(page, "#selected"), new RegExp(`^wakes .* · by ${waker} `));

    await page.locator("#scroller").evaluate((scroller) => new Promise((done) => (scroller.scrollTo(0, 1e6), requestAnimationFrame(() => requestAnimationFrame(done)))));
    assert.deepEqual((await titlesInTimeline(page)).slice(0, 3), ["core 0", "core 1", "core 2"]);
  },

  async allCores(page) {
    // On core N the handler takes N + 1 us, and once on core 3 it takes 50.
    const view = await choose(page, "#contexts", "all cores: timer");
    assert.equal(view.b - view.a, 50_000);
    assert.match(await textOf(page, "#chosen"), /^all cores: timer\s+60 complete[^]*in timer on core 3/);
    assert.equal((await titlesInTimeline(page))[6], "core 3: timer");
  },

  async backAndReload(page) {
    const shown = async () => Promise.all(["#chosen", "#selected", "#part", "#cursor", "#theme"].map((part) => textOf(page, part)));
    await viewAfter(page, () => page.locator("#theme").click());
    await choose(page, "#spans", "control");
    const first = await shown();
    await viewAfter(page, () => page.locator("#chosen [aria-pressed]").nth(1).click());
    const second = await shown();
    assert.ok(first[0] !== second[0] && first[1] !== second[1] && first[4] === "Light");
    await page.reload();
    assert.deepEqual(await shown(), second);
    await viewAfter(page, () => page.goBack());
    await page.locator("#chosen [aria-pressed]").first().and(page.locator("[aria-pressed=true]")).waitFor();
    assert.deepEqual(await shown(), first);
  },

  async consoleLine(page) {
    await find(page, "OpenSBI v");
    assert.match(await textOf(page, "#selected"), /^OpenSBI v[\d.]+ · a line of the console, which has no time/);
    await page.locator("#events", { hasText: "Matches" }).waitFor();
    assert.deepEqual((await cellsOf(page, "events"))[0].slice(0, 2), ["no time", "the console"]);
  },

  async serialDriver(page) {
    const current = page.locator("#events tr[aria-current]");
    await choose(page, "#spans", "serial_init");
    const line = page.locator("#events tr", { hasText: "ttyS0 at MMIO" });
    await line.waitFor();
    const heightInList = (/** @type {typeof line} */ own) => own.evaluate((row) => row.getBoundingClientRect().top - (row.closest(".scrolls")?.getBoundingClientRect().top ?? 0));
    const before = await heightInList(line);
    assert.ok(before > 0 && before < 200);

    assert.equal(await page.locator("#events button:not([tabindex='-1'])").count(), 1);
    await viewAfter(page, () => line.getByRole("button").click());
    await current.waitFor();
    assert.ok(Math.abs((await heightInList(current)) - before) < 1);
    await viewAfter(page, () => page.keyboard.press("ArrowDown"));
    assert.match(await page.evaluate(() => document.activeElement?.closest("tr")?.textContent ?? ""), /initcall serial_init/);
    // A log tells of no load, in a part or in the whole.
    assert.equal(await page.locator("#part-loads").count(), 0);
  },

  async hours(page) {
    assert.match((await cellsOf(page, "spans"))[0].join(" "), /^night .* 12.00 h/);
    await choose(page, "#spans", "night");
    assert.match(await textOf(page, "#selected"), /^night · 12.00 h/);
    assert.match(await textOf(page, "#chosen"), /its own code\s+12.00 h/);

    const ink = await colourOf(page, "ink");
    await viewAfter(page, () => page.keyboard.press("Escape"));
    const plain = await pixelsOf(page, "#timeline", ink);
    await viewAfter(page, () => page.locator("#search").fill("sample=5000"));
    assert.equal(await textOf(page, "#matches"), "2 found");
    assert.ok((await pixelsOf(page, "#timeline", ink)) > plain, "the search has hidden the other names");
    await viewAfter(page, () => page.locator("#search").press("Enter"));
    assert.match(await textOf(page, "#selected"), /^read · at 12:00:00/);
  },

  async objects(page) {
    await choose(page, "#queues", "jobs");
    assert.deepEqual((await titlesInTimeline(page)).slice(1, 5), ["jobs", "consumer", "consumer waits", "producer"]);
    await choose(page, "#locks", "proc");
    assert.deepEqual((await titlesInTimeline(page)).slice(1, 3), ["proc", "bystander"]);
    await page.goto(`${page.url().split("#")[0]}#a=0&b=1000000`);
    await page.locator("#part-contexts", { hasText: "producer" }).waitFor();
    assert.deepEqual(await cellsOf(page, "part-locks"), [["proc", "4.000 us", "-"]]);
  },

  async secondRun(page) {
    const run = summaryOfRun(1);
    await viewAfter(page, () => page.locator("#run").selectOption({ index: 1 }));
    await assertLoadIsStacked(page, run);
    await assertGraphHasTheWakers(page, run);
    const longest = await choose(page, "#timing", "control");
    await viewAfter(page, () => page.locator("#chosen [aria-pressed]").nth(1).click());
    assert.deepEqual(await clickDot(page, run, longest.a, 1), longest);
    assert.match(await textOf(page, "#selected"), /^control ·/);
    assert.match((await stateOf(page, "control"))[1], /ready/);
    await page.reload();
    assert.equal(await page.locator("#run").evaluate((runs) => /** @type {HTMLSelectElement} */ (runs).selectedIndex), 1);
  },

  async filtered(page) {
    const run = summaryOfRun();
    assert.deepEqual(await page.locator("#legend span").allTextContents(), ["logger", "control"]);
    await assertLoadIsStacked(page, run);
    const longest = await choose(page, "#timing", "control");
    await viewAfter(page, () => page.locator("#chosen [aria-pressed]").nth(1).click());
    assert.deepEqual(await clickDot(page, run, longest.a, 1), longest);
    assert.ok([...(await cellsOf(page, "cursor")).flat(), ...(await titlesInTimeline(page))].every((name) => !name.startsWith("filter")));
    await assertGraphHasTheWakers(page, run);
    assert.doesNotMatch(await textOf(page, "#part-contexts"), /Could run/);
    assert.match(await textOf(page, "#part code"), /--context control --context logger --from/);
  },

  /** Each step takes 600 ns, and every 50,000th is longer. The report has the detail of only the three longest. */
  async long(page) {
    const run = summaryOfRun();
    await assertLoadIsStacked(page, run);
    await choose(page, "#spans", "step");
    assert.match(await textOf(page, "#chosen"), /[\d,]+ of them over the run/);
    const spike = await clickDot(page, run, 200_000 * 600, 2500 / 9500);
    assert.equal(spike.b - spike.a, 2500);
    for (const part of ["#chosen", "#part"]) assert.match(await textOf(page, `${part} code`), /^tracehost decode .*--from 120.0\d+ms --to 120.0\d+ms/);
    assert.equal(await page.locator("#part table").count(), 0);
  },
};

await withReport(process.argv[3], SCENES[process.argv[2]]);
