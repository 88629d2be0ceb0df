// Usage: node part.js REPORT SUMMARY RUN FROM TO
// Marks a part of a run, and compares what the page works out with SUMMARY, which `--from` and `--to` gave for that part.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { assertShows, cellsOf, textOf, withReport } from "./page.js";

/**
 * @typedef {{ name: string, count: number } & Record<`${string}_ns`, number>} Figures
 * @typedef {object} Run
 * @property {Figures[]} cores
 * @property {Figures[]} contexts
 * @property {Figures[]} spans
 * @property {Figures[]} locks
 * @property {{ count: number }[]} wakers
 * @property {{ name: string, total_samples: number }[]} profile
 */
const [report, summaryPath, ...numbers] = process.argv.slice(2);
const [number, from, to] = numbers.map(Number);
/** @type {Run} */
const run = JSON.parse(readFileSync(summaryPath, "utf8")).runs[number];

await withReport(report, async (page) => {
  await page.goto(`${page.url()}#run=${number}&a=${from}&b=${to}`);
  await page.locator("#part h2").waitFor();
  assertShows(await textOf(page, "#part h2"), to - from);
  const label = await page.locator("#tables h2").first().evaluate((heading) => getComputedStyle(heading, "::after").content);
  assert.match(label, /of the whole run/);

  const isFiltered = (await textOf(page, "#subtitle")).includes("--context");
  const cores = await cellsOf(page, "part-loads");
  assert.equal(cores.length, isFiltered ? 0 : run.cores.length);
  cores.forEach((cells, index) => ["busy", "idle", "unknown"].forEach((key, column) => assertShows(cells[column + 1], run.cores[index][`${key}_ns`] / (to - from))));

  // The summary has a row for each core that a task ran on, and the page one for each task or handler.
  const contexts = await cellsOf(page, "part-contexts");
  const ran = run.contexts.filter(({ run_ns }) => run_ns > 0);
  assert.ok(ran.length > 0);
  for (const [name, own] of groups(ran)) {
    const shares = contexts.filter(([title]) => title.replace(/^core \d+: |#\w+$/g, "") === name).map((cells) => parseFloat(cells[2].replace("<0.01", "0")));
    assert.ok(Math.abs(sum(shares) - (100 * sum(own.map(({ run_ns }) => run_ns))) / (to - from)) <= 0.0051 * shares.length, name);
  }

  const spans = await cellsOf(page, "part-spans");
  for (const span of run.spans.filter(({ count }) => count > 0)) {
    const cells = spans.find(([name]) => name === span.name) ?? assert.fail(span.name);
    [span.count, span.total_ns, span.self_ns, span.net_ns, span.min_ns].forEach((figure, column) => assertShows(cells[column + 1], figure));
    assertShows(cells[7], span.max_ns);
  }
  const locks = await cellsOf(page, "part-locks");
  for (const lock of run.locks.filter((lock) => !isFiltered && lock.hold_ns > 0 && lock.unfinished_hold_ns === 0)) {
    assertShows(locks.find(([name]) => name === lock.name)?.[1] ?? assert.fail(lock.name), lock.hold_ns);
  }
  assert.equal(sum((await cellsOf(page, "part-wakers")).map((cells) => Number(cells[2]))), isFiltered ? 0 : sum(run.wakers.map(({ count }) => count)));

  const flames = await page.locator("#flames .flames button").evaluateAll((all) => all.map((flame) => flame.getAttribute("title") ?? ""));
  for (const { name, total_samples } of run.profile) {
    assert.equal(sum(flames.filter((title) => title.startsWith(`${name}: `)).map((title) => parseInt(title.slice(name.length + 2).replace(",", "")))), total_samples, name);
  }
  if (run.profile.length > 0) assert.match(await textOf(page, "#flames h2"), /from A to B/);
  console.log(`compared ${run.spans.length} spans, ${run.locks.length} locks, ${run.wakers.length} wakers and ${run.profile.length} functions`);
});

/** @param {number[]} numbers */
function sum(numbers) {
  return numbers.reduce((sum, number) => sum + number, 0);
}

/** @param {Figures[]} all */
function groups(all) {
  return new Map(all.map(({ name }) => [name, all.filter((own) => own.name === name)]));
}
