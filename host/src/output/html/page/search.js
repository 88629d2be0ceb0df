// Finds slices by their names and values, and steps through them.

import { reveal } from "./choice.js";
import { valuesOf } from "./describe.js";
import { byId } from "./dom.js";
import { grouped, printable } from "./format.js";
import { placesIn } from "./rows.js";
import { keptSlices, report, state, update, watch } from "./state.js";

/** @import { Place, Slice } from "./types.js" */

/**
 * Whether each name matches the current search. Many slices share a name, so each name is tested only once.
 * @type {Map<string, boolean>}
 */
const verdicts = new Map();
/** @type {Place[]} */
let found = [];

/**
 * Drops the case and any spaces around `=`, so that `sample=5000` finds `Sample = 5000`.
 * @param {string} text
 */
function plain(text) {
  return text.toLowerCase().replace(/\s*=\s*/g, "=");
}

/**
 * Whether a slice's name or one of its values matches the search. With no search, every slice matches.
 * @param {Pick<Slice, "name" | "more">} slice
 */
export function isFound(slice) {
  if (!state.search) return true;
  const has = (/** @type {string} */ text) => plain(text).includes(plain(state.search));
  let verdict = verdicts.get(slice.name);
  if (verdict === undefined) verdicts.set(slice.name, (verdict = has(slice.name)));
  // A counter's value is found both as `value=5` and by the counter's name, as in `depth=5`.
  return verdict || (slice.more !== undefined && valuesOf(slice).some(has)) || (typeof slice.more === "number" && has(`${slice.name}=${slice.more}`));
}

/** The slices that match the search, in the order of their beginnings. */
export function matches() {
  return found;
}

export function startSearch() {
  const input = /** @type {HTMLInputElement} */ (byId("search"));
  input.addEventListener("input", () => update({ search: input.value }));
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter") step(event.shiftKey ? -1 : 1);
    if (event.key !== "Escape") return;
    // The browser would clear the field on Esc. Here the first Esc only moves the focus to the timeline, and a second
    // one clears the search.
    event.preventDefault();
    byId("timeline").focus({ preventScroll: true });
  });
  byId("previous").addEventListener("click", () => step(-1));
  byId("next").addEventListener("click", () => step(1));
  watch(["search"], () => {
    input.value = state.search;
    collect();
  });
}

function collect() {
  verdicts.clear();
  // The `running` lanes are skipped. They repeat the slices of the cores' rows, which would be found twice.
  found = state.search ? placesIn(state.layout.rows, (slice, lane) => lane.kind !== "running" && isFound(slice)) : [];
  const searched = state.layout.omitted.length > 0 ? ` in the ${grouped(keptSlices())} of ${grouped(report.sliceCount)} slices that the report holds` : "";
  byId("matches").textContent = state.search ? `${grouped(found.length)} found${searched}` : "";
}

/** @param {1 | -1} direction */
function step(direction) {
  collect();
  if (found.length === 0) return;
  const current = found.findIndex(({ slice }) => slice === state.selected?.slice);
  // A console line has no time of its own, so the first stop is a match that has one.
  const inView = Math.max(0, found.findIndex(({ slice }) => slice.begin >= state.from && slice.label.category !== "untimed"));
  const index = current < 0 ? inView : (current + direction + found.length) % found.length;
  reveal(found[index]);
  byId("matches").textContent = `${grouped(index + 1)} of ${grouped(found.length)}, in ${printable(found[index].row.name)}`;
}
