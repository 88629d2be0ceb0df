// What the reader is looking at. Every part of the page is drawn from this, and changes it only by `update`.

import { NARROWEST, extent, readAddress, writeAddress } from "./address.js";
import { byId } from "./dom.js";
import { typed } from "./format.js";
import { idOf, layOut, placeOf } from "./rows.js";

/** @import { Address, Chunk, Place, Report } from "./types.js" */

/** @type {Report} */
export const report = JSON.parse(byId("report").textContent ?? "");
/** @type {Chunk[]} */
export const chunks = JSON.parse(byId("detail").textContent ?? "");

/** Browsers limit how often the address may change, so it waits for so many milliseconds of rest. */
const ADDRESS_DELAY = 150;

const opening = readAddress(report);
const openingLayout = layOut(report, chunks, opening.run);
/** `layout` follows from `run`, and `selected` from `slice`. */
export const state = { ...opening, layout: openingLayout, selected: placeOf(openingLayout, opening.slice) };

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
 * Calls `listener` now, and in the frame after each change to the run or to one of `keys`.
 * @param {(keyof Address)[]} keys
 * @param {() => void} listener
 */
export function watch(keys, listener) {
  listeners.push((changed) => ["run", ...keys].some((key) => changed.has(key)) && listener());
  listener();
}

/** @param {Partial<Address>} changes */
export function update(changes) {
  const keys = Object.entries(changes).filter(([key, value]) => state[/** @type {keyof Address} */ (key)] !== value).map(([key]) => key);
  if (keys.length === 0) return;
  if (changed.size === 0) requestAnimationFrame(announce);
  keys.forEach((key) => changed.add(key));
  Object.assign(state, changes);
  if (keys.includes("run")) state.layout = layOut(report, chunks, state.run);
  if (keys.includes("run") || keys.includes("slice")) state.selected = placeOf(state.layout, state.slice);
  clearTimeout(addressTimer);
  addressTimer = window.setTimeout(save, ADDRESS_DELAY);
}

/**
 * Selects a slice, and puts the cursor on it.
 * @param {Place | null} place
 */
export function select(place, at = place?.slice.begin ?? state.at) {
  update({ slice: place ? idOf(place) : "", at });
}

/**
 * Shows as much of this stretch as lies in the run.
 * @param {number} from
 * @param {number} to
 */
export function show(from, to) {
  const [first, last] = extent(shownRun());
  const width = Math.min(Math.max(to - from, NARROWEST), last - first);
  const left = Math.min(Math.max((from + to - width) / 2, first), last - width);
  update({ from: left, to: left + width });
}

/**
 * Makes the changes in `act` one step, which the browser's Back undoes.
 * @param {() => void} act
 */
export function jump(act) {
  // A change that is still waiting belongs to the view that Back returns to.
  if (addressTimer !== 0) save();
  act();
  isJump = addressTimer !== 0;
}

/** After Back, Forward or an edit of the address. */
export function followAddress() {
  update(readAddress(report));
  clearTimeout(addressTimer);
  [addressTimer, isJump] = [0, false];
}

/** How many of the capture's slices the report holds. */
export function keptSlices() {
  return chunks.reduce((count, chunk) => count + chunk.slices.length + chunk.crossing.length, 0);
}

/**
 * Whether the report has only an overview of some of this stretch.
 * @param {number} from
 * @param {number} to
 */
export function lacksDetail(from, to = from) {
  return state.layout.omitted.some(([begin, end]) => begin < to && from < end);
}

/**
 * The command that gives everything about a stretch.
 * @param {number} from
 * @param {number} to
 */
export function commandFor(from, to) {
  return `${report.command} --from ${typed(Math.max(from, 0))} --to ${typed(to)} -o part.html`;
}

function announce() {
  const keys = changed;
  changed = new Set();
  listeners.forEach((listener) => listener(keys));
}

function save() {
  writeAddress(state, isJump);
  clearTimeout(addressTimer);
  [addressTimer, isJump] = [0, false];
}
