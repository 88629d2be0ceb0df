// The flame graph: each function under its callers, as wide as its samples.

import { button, byId, element, fill } from "./dom.js";
import { grouped, percent, printable } from "./format.js";
import { SLICE_INK, colourOf } from "./palette.js";
import { state, update } from "./state.js";

/** @import { Run } from "./types.js" */

const FLAME_HEIGHT = 20;

/**
 * Draws the flame graph. `state.flame` says which range of samples fills the width, as `FIRST.COUNT`. If it is not set
 * or does not fit, all samples are shown.
 * @param {string} title
 * @param {Run["flames"]} flames
 * @param {number} samples
 */
export function showFlames(title, flames, samples) {
  if (flames.length === 0) return void fill(byId("flames"));
  const [from, many] = state.flame.split(".").map(Number);
  const [first, width] = many > 0 && from + many <= samples ? [from, many] : [0, samples];
  /** Where the next function at each depth begins. */
  const next = [0];
  const graph = element("div.flames");
  for (const [name, depth, count] of flames) {
    const start = next[depth];
    next[depth] += count;
    next[depth + 1] = start;
    const [left, right] = [Math.max(start, first), Math.min(start + count, first + width)].map((edge) => (edge - first) / width);
    if (left >= right) continue;
    const flame = button(name, () => update({ flame: `${start}.${count}` }));
    flame.title = `${printable(name)}: ${grouped(count)} ${count === 1 ? "sample" : "samples"}, ${percent(count / samples)}`;
    Object.assign(flame.style, { left: `${left * 100}%`, width: `${(right - left) * 100}%`, top: `${depth * FLAME_HEIGHT}px`, background: colourOf(name), color: SLICE_INK });
    graph.append(flame);
  }
  graph.style.height = `${(next.length - 1) * FLAME_HEIGHT}px`;
  const hint = element("span.soft", "Callers are above what they call. Choose a function to widen it.");
  fill(byId("flames"), element("div.bar", element("h2", title), width < samples ? button("All", () => update({ flame: "" })) : hint), graph);
}
