// Finds slices by name, and steps through them.

import { byId } from "./dom.js";
import { grouped } from "./format.js";
import { show, state, update, watch } from "./state.js";

/** @import { Place } from "./types.js" */

/** @type {Map<string, boolean>} */
const verdicts = new Map();
/** @type {Place[]} */
let found = [];

/**
 * With no search, every name is.
 * @param {string} name
 */
export function isFound(name) {
  if (!state.search) return true;
  let verdict = verdicts.get(name);
  if (verdict === undefined) verdicts.set(name, (verdict = name.toLowerCase().includes(state.search.toLowerCase())));
  return verdict;
}

export function startSearch() {
  const input = /** @type {HTMLInputElement} */ (byId("search"));
  input.addEventListener("input", () => update({ search: input.value }));
  input.addEventListener("keydown", (event) => event.key === "Enter" && step(event.shiftKey ? -1 : 1));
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
      for (const slice of lane.slices) if (isFound(slice.name)) found.push({ row, lane, slice });
    }
  }
  found.sort((a, b) => a.slice.begin - b.slice.begin);
  byId("matches").textContent = state.search ? `${grouped(found.length)} found` : "";
}

/** @param {1 | -1} direction */
function step(direction) {
  collect();
  if (found.length === 0) return;
  const current = found.findIndex(({ slice }) => slice === state.selected?.slice);
  const inView = Math.max(0, found.findIndex(({ slice }) => slice.begin >= state.from));
  const index = current < 0 ? inView : (current + direction + found.length) % found.length;
  const { begin, end } = found[index].slice;
  const reach = end > begin ? (end - begin) * 1.5 : (state.to - state.from) / 2;
  show((begin + end) / 2 - reach, (begin + end) / 2 + reach);
  update({ selected: found[index] });
  byId("matches").textContent = `${grouped(index + 1)} of ${grouped(found.length)}`;
}
