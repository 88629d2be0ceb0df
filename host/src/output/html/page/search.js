// Finds slices by their names and values, and steps through them.

import { byId } from "./dom.js";
import { grouped, printable } from "./format.js";
import { jump, keptSlices, report, shownRun, state, update, watch } from "./state.js";

/** @import { Place, Slice } from "./types.js" */

/** @type {Map<string, boolean>} */
const verdicts = new Map();
/** @type {Place[]} */
let found = [];

/**
 * As `label = value`. A log's level is one of them.
 * @param {Pick<Slice, "more">} slice
 */
export function valuesOf({ more }) {
  return typeof more === "number" ? [`value = ${more}`] : (more?.args ?? []);
}

/**
 * With no search, every slice is.
 * @param {Pick<Slice, "name" | "more">} slice
 */
export function isFound(slice) {
  if (!state.search) return true;
  const has = (/** @type {string} */ text) => text.toLowerCase().includes(state.search.toLowerCase());
  let verdict = verdicts.get(slice.name);
  if (verdict === undefined) verdicts.set(slice.name, (verdict = has(slice.name)));
  return verdict || (slice.more !== undefined && valuesOf(slice).some(has));
}

/** In the order of their beginnings. */
export function matches() {
  return found;
}

export function startSearch() {
  const input = /** @type {HTMLInputElement} */ (byId("search"));
  input.addEventListener("input", () => update({ search: input.value }));
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter") step(event.shiftKey ? -1 : 1);
    if (event.key !== "Escape") return;
    // The search stays. Another Esc clears it.
    event.preventDefault();
    byId("timeline").focus({ preventScroll: true });
  });
  byId("previous").addEventListener("click", () => step(-1));
  byId("next").addEventListener("click", () => step(1));
  watch(["search", "layout"], () => {
    input.value = state.search;
    collect();
  });
}

function collect() {
  verdicts.clear();
  found = [];
  for (const row of state.search ? state.layout.rows : []) {
    // A context's stretches are on its core's row too.
    for (const lane of row.lanes.filter((lane) => lane.kind !== "running")) {
      for (const slice of lane.slices) if (isFound(slice)) found.push({ row, lane, slice });
    }
  }
  found.sort((a, b) => a.slice.begin - b.slice.begin);
  const searched = state.layout.omitted.length > 0 ? ` in the ${grouped(keptSlices())} of ${grouped(report.sliceCount)} slices that the report holds` : "";
  byId("matches").textContent = state.search ? `${grouped(found.length)} found${searched}` : "";
}

/**
 * Selects a slice, and zooms to it.
 * @param {Place} place
 */
export function reveal(place) {
  const { begin, end } = place.slice;
  const reach = end > begin ? (end - begin) * 1.5 : Math.min(state.to - state.from, shownRun().duration_ns / 100) / 2;
  jump((begin + end) / 2 - reach, (begin + end) / 2 + reach);
  update({ selected: place });
}

/** @param {1 | -1} direction */
function step(direction) {
  collect();
  if (found.length === 0) return;
  const current = found.findIndex(({ slice }) => slice === state.selected?.slice);
  const inView = Math.max(0, found.findIndex(({ slice }) => slice.begin >= state.from));
  const index = current < 0 ? inView : (current + direction + found.length) % found.length;
  reveal(found[index]);
  byId("matches").textContent = `${grouped(index + 1)} of ${grouped(found.length)}, in ${printable(found[index].row.name)}`;
}
