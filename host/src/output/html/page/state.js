// Holds the report's data and `state`, which says what the reader is looking at. Every section of the page is drawn
// from these.
//
// What must stay true: `state` changes only through `update`. Otherwise neither the sections that watch it nor the URL
// would follow.

import { NARROWEST, extent, readAddress, writeAddress } from "./address.js";
import { byId } from "./dom.js";
import { typed } from "./format.js";
import { idOf, layOut, overlapsAny, placeOf } from "./rows.js";

/** @import { Address, Chunk, Place, Report } from "./types.js" */

/** @type {Report} */
export const report = JSON.parse(byId("report").textContent ?? "");
/** @type {Chunk[]} */
export const chunks = JSON.parse(byId("detail").textContent ?? "");

/** Browsers limit how often the URL may change, so it is written only after this many milliseconds with no update. */
const ADDRESS_DELAY = 150;

const opening = readAddress(report);
const openingLayout = layOut(report, chunks, opening.run);
/** The fields of the address, and two that `update` derives: `layout` from `run`, and `selected` from `slice`. */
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

/**
 * Changes the state at once. The listeners are called in the next frame, and the URL is written after a delay.
 * @param {Partial<Address>} changes
 */
export function update(changes) {
  const keys = Object.entries(changes).filter(([key, value]) => state[/** @type {keyof Address} */ (key)] !== value).map(([key]) => key);
  if (keys.length === 0) return;
  // The flame graph's zoom is a range of the marked part's samples, so it is reset when a mark moves.
  if (keys.includes("a") || keys.includes("b")) changes = { flame: "", ...changes };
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
 * Sets the timeline's view to this interval. The view is moved or resized as needed to lie inside the run, and to be at
 * least `NARROWEST` wide.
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
  // An earlier change may not be in the URL yet. It is written now, or Back would return to a view without it.
  if (addressTimer !== 0) save();
  act();
  isJump = addressTimer !== 0;
}

/** Takes the state from the URL, after Back, Forward or an edit by the reader. */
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
 * Whether the report has dropped the slices of any part of this interval, and has only the overview there.
 * @param {number} from
 * @param {number} to
 */
export function lacksDetail(from, to = from) {
  return overlapsAny(state.layout.omitted, from, to);
}

/**
 * The command line that makes a new report of only this interval, for the detail that this report lacks.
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
