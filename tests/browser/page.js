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
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, colorScheme });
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
  const [from, to, a, b, at] = ["from", "to", "a", "b", "at"].map((name) => Number(fields.get(name) ?? NaN));
  return { from, to, a, b, at };
}

/** @type {(page: Page, id: string) => Promise<string[][]>} */
export function cellsOf(page, id) {
  return page.locator(`#${id} tbody tr`).evaluateAll((rows) => rows.map((row) => [...row.children].map((cell) => cell.textContent ?? "")));
}

/**
 * `text` is `value`, to the digits that it shows.
 * @param {string} text
 * @param {number} value
 */
export function assertShows(text, value) {
  const [, digits, unit] = text.replaceAll(",", "").match(/([\d.]+) ?(ns|us|ms|s|%)?/) ?? assert.fail(`no figure in ${text}`);
  const scale = { us: 1e3, ms: 1e6, s: 1e9, "%": 0.01 }[unit] ?? 1;
  const step = text.includes("<") ? 2 * Number(digits) : 10 ** -(digits.split(".")[1]?.length ?? 0);
  assert.ok(Math.abs(Number(digits) - value / scale) <= step * 0.5001, `${text} is not ${value}`);
}

/** @type {(page: Page, selector: string) => Promise<string>} */
export const textOf = (page, selector) => page.locator(selector).first().innerText();

/** @type {(page: Page, selector: string, name: string) => ReturnType<typeof viewAfter>} */
export const choose = (page, selector, name) => viewAfter(page, () => page.locator(selector).getByRole("button", { name, exact: true }).first().click());

/** @type {(page: Page, words: string) => ReturnType<typeof viewAfter>} */
export async function find(page, words) {
  await viewAfter(page, () => page.locator("#search").fill(words));
  return viewAfter(page, () => page.locator("#search").press("Enter"));
}

/** The names of the rows take so many pixels. */
const GUTTER = 168;

/**
 * Moves the pointer down the timeline, and returns the title of each tooltip with where it came.
 * @param {Page} page
 * @param {number} [share] how far across the view. If left out, over the names of the rows
 */
export async function scanTimeline(page, share) {
  const box = (await page.locator("#timeline").boundingBox()) ?? assert.fail();
  const x = box.x + (share === undefined ? GUTTER / 2 : GUTTER + share * (box.width - GUTTER));
  /** @type {{ title: string, x: number, y: number }[]} */
  const tips = [];
  for (let y = box.y + 30; y < box.y + box.height; y += 12) {
    await page.mouse.move(x, y);
    const title = await page.evaluate(() => document.querySelector("#tooltip:not([hidden]) h3")?.textContent);
    if (title && title !== tips.at(-1)?.title) tips.push({ title, x, y });
  }
  return tips;
}

/** @type {(page: Page, share?: number) => Promise<string[]>} */
export async function titlesInTimeline(page, share) {
  return (await scanTimeline(page, share)).map(({ title }) => title);
}

/**
 * How many of a canvas's pixels have this colour.
 * @type {(page: Page, selector: string, colour: string) => Promise<number>}
 */
export function pixelsOf(page, selector, colour) {
  return page.locator(selector).evaluate((element, colour) => {
    const canvas = /** @type {HTMLCanvasElement} */ (element);
    const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(canvas.width, canvas.height).getContext("2d"));
    pen.fillStyle = colour;
    pen.fillRect(0, 0, 1, 1);
    const [wanted] = new Uint32Array(pen.getImageData(0, 0, 1, 1).data.buffer);
    pen.reset();
    pen.drawImage(canvas, 0, 0);
    return new Uint32Array(pen.getImageData(0, 0, canvas.width, canvas.height).data.buffer).filter((own) => own === wanted).length;
  }, colour);
}
