// Usage: node perfetto.js UI_FOLDER SQL TRACE...
// Opens each trace in the real Perfetto UI and prints the query's rows as a line of JSON.
// Fails if Perfetto finds anything wrong with a trace.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { launch } from "./chromium.js";

const ORIGIN = "http://localhost";
const COMPLAINTS = `select name from stats
  where value > 0 and (severity in ('error', 'data_loss') or name = 'misplaced_end_event')`;

const [folder, sql, ...traces] = process.argv.slice(2);
const browser = await launch();
try {
  for (const trace of traces) {
    const page = await open(trace);
    const complaints = await select(page, COMPLAINTS);
    if (complaints.length > 0) throw new Error(`Perfetto complains of ${trace}: ${complaints}`);
    console.log(JSON.stringify(await select(page, sql)));
    await page.close();
  }
} finally {
  await browser.close();
}

/**
 * Every request is answered from disk, so nothing listens and nothing leaves this machine.
 * @param {string} trace
 */
async function open(trace) {
  const page = await browser.newPage({ serviceWorkers: "block", bypassCSP: true });
  page.setDefaultTimeout(120_000);
  await page.routeWebSocket(/./, () => {});
  await page.route(/^http/, (route) => {
    const { origin, pathname } = new URL(route.request().url());
    // This build asks for these two when it starts.
    if (pathname === "/vizviewer_info") return route.fulfill({ body: "" });
    if (origin !== ORIGIN) return route.abort();
    const path = pathname === "/localtrace" ? trace : join(folder, pathname === "/" ? "index.html" : pathname);
    return existsSync(path) ? route.fulfill({ path }) : route.fulfill({ status: 404 });
  });
  await page.goto(ORIGIN);
  await page.waitForFunction("window.app?.trace && !window.app.isLoadingTrace");
  return page;
}

/**
 * @param {import("playwright-core").Page} page
 * @param {string} sql
 * @returns {Promise<(string | number | null)[][]>}
 */
function select(page, sql) {
  return page.evaluate(async (sql) => {
    const table = await /** @type {any} */ (window).app.trace.engine.query(sql);
    /** @type {string[]} */
    const columns = table.columns();
    const rows = [];
    for (const row = table.iter({}); row.valid(); row.next()) {
      rows.push(columns.map((name) => row.get(name)).map((cell) => (typeof cell === "bigint" ? Number(cell) : cell)));
    }
    return rows;
  }, sql);
}
