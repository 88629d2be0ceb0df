// Opens a report, and watches that it keeps to itself.

import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { launch } from "./chromium.js";

/** @typedef {import("playwright-core").Page} Page */

/**
 * Fails if the console has an error, a dialog opens, or the page asks for anything.
 * @param {string} report
 * @param {(page: Page) => Promise<void>} use
 * @param {"light" | "dark"} [colorScheme]
 */
export async function withReport(report, use, colorScheme = "light") {
  const [browser, address] = [await launch(), pathToFileURL(report).href];
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, colorScheme });
    /** @type {string[]} */
    const complaints = [];
    page.on("pageerror", (error) => complaints.push(String(error)));
    page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
    page.on("dialog", (dialog) => complaints.push(`a dialog: ${dialog.message()}`));
    page.on("request", (request) => request.url().split("#")[0] !== address && complaints.push(`a request: ${request.url()}`));
    await page.goto(address);
    await use(page).finally(() => assert.deepEqual(complaints, []));
  } finally {
    await browser.close();
  }
}

/**
 * Does something, and returns the view that the address then holds.
 * @param {Page} page
 * @param {() => Promise<unknown>} act
 */
export async function viewAfter(page, act) {
  const before = page.url();
  await act();
  await page.waitForURL((address) => address.href !== before);
  const fields = new URLSearchParams(new URL(page.url()).hash.slice(1));
  const [from, to, a, b] = ["from", "to", "a", "b"].map((name) => Number(fields.get(name) ?? NaN));
  return { from, to, a, b };
}

/** @type {(page: Page, id: string) => Promise<string[][]>} */
export function cellsOf(page, id) {
  return page.locator(`#${id} tbody tr`).evaluateAll((rows) => rows.map((row) => [...row.children].map((cell) => cell.textContent ?? "")));
}
