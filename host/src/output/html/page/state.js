// What the reader is looking at. The address keeps it.

import { byId } from "./dom.js";
import { layOut } from "./rows.js";

/** @import { Chunk, Place, Report } from "./types.js" */

/** @type {Report} */
export const report = JSON.parse(byId("report").textContent ?? "");
/** @type {Chunk[]} */
export const chunks = JSON.parse(byId("detail").textContent ?? "");

const NARROWEST = 20;

const view = readAddress();
export const state = {
  ...view,
  layout: layOut(report, chunks, view.run),
  /** @type {Place | null} */
  selected: null,
};

/** @type {((changed: Set<string>) => void)[]} */
const listeners = [];
/** @type {Set<string>} */
let changed = new Set();
let addressTimer = 0;
let isJump = false;

export function shownRun() {
  return report.runs[state.run];
}

/**
 * Calls `listener` now, and in the frame after each change to one of `keys`.
 * @param {(keyof typeof state)[]} keys
 * @param {() => void} listener
 */
export function watch(keys, listener) {
  listeners.push((changed) => keys.some((key) => changed.has(key)) && listener());
  listener();
}

/** @param {Partial<typeof state>} changes */
export function update(changes) {
  if (changes.run !== undefined && changes.run !== state.run) {
    changes = { ...changes, layout: layOut(report, chunks, changes.run), selected: null };
  }
  if (changed.size === 0) requestAnimationFrame(announce);
  Object.assign(state, changes);
  Object.keys(changes).forEach((key) => changed.add(key));
  // Browsers limit how often the address may change.
  clearTimeout(addressTimer);
  addressTimer = window.setTimeout(writeAddress, 150);
}

/**
 * Shows as much of this stretch as lies in the run.
 * @param {number} from
 * @param {number} to
 */
export function show(from, to) {
  const [first, last] = extent(state.run);
  const width = Math.min(Math.max(to - from, NARROWEST), last - first);
  const left = Math.min(Math.max((from + to - width) / 2, first), last - width);
  update({ from: left, to: left + width });
}

/**
 * As `show`, in a way that the browser's Back undoes.
 * @param {number} from
 * @param {number} to
 */
export function jump(from, to) {
  // A change that is still waiting belongs to the view that Back returns to.
  if (addressTimer !== 0) writeAddress();
  show(from, to);
  isJump = true;
}

/** How many of the capture's slices the report holds. */
export function keptSlices() {
  return chunks.reduce((count, chunk) => count + chunk.slices.length + chunk.crossing.length, 0);
}

/**
 * A run's whole time, and a little after it, so that its last event can be seen.
 * @param {number} run
 */
export function extent(run) {
  const { start_ns, duration_ns } = report.runs[run];
  return [start_ns, start_ns + Math.max(Math.ceil(duration_ns * 1.005), NARROWEST)];
}

function announce() {
  const keys = changed;
  changed = new Set();
  listeners.forEach((listener) => listener(keys));
}

/** With nothing in it: the first run with a finding, or else the first. */
export function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  /** @param {string} name */
  const number = (name) => (Number.isFinite(parseFloat(fields.get(name) ?? "")) ? Number(fields.get(name)) : null);
  const { runs } = report;
  const run = runs[number("run") ?? -1] ? Number(number("run")) : Math.max(0, runs.findIndex((run) => run.findings.length > 0));
  const [from, to] = [number("from"), number("to")];
  const [left, right] = from !== null && to !== null && from < to ? [from, to] : extent(run);
  return { run, from: left, to: right, a: number("a"), b: number("b"), search: fields.get("search") ?? "", chosen: number("chosen"), rank: number("rank") ?? 0 };
}

function writeAddress() {
  const { run, from, to, a, b, search, chosen, rank } = state;
  const fields = Object.entries({ run, from: Math.round(from), to: Math.round(to), a, b, search, chosen, rank: rank || null });
  const given = fields.filter(([, value]) => value !== null && value !== "").map(([name, value]) => [name, String(value)]);
  history[isJump ? "pushState" : "replaceState"](null, "", `#${new URLSearchParams(given)}`);
  clearTimeout(addressTimer);
  [addressTimer, isJump] = [0, false];
}
