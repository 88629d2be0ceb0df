// The chart of the load over the whole run, stacked by task. It is also a minimap: a frame shows which part of the run
// the timeline has in view, and a click or a drag moves that view. It is drawn from the tracks' overviews, so it is
// complete even where the report has dropped slices.

import { extent } from "./address.js";
import { box, byId, element, fill, prepare } from "./dom.js";
import { GUTTER } from "./paint.js";
import { PALE, colourOf, familyOf, hatching, theme } from "./palette.js";
import { report, show, shownRun, state, watch } from "./state.js";

/** @import { Overview, Track } from "./types.js" */

const CHART_HEIGHT = 56;
const BARS = 170;
/**
 * This many of the busiest names get a layer each, and the rest share one. `main.js` deals colours to as many names
 * first, so that no two layers have the same colour.
 */
export const MOST_STACKED = 6;
const chart = byId("load");

/**
 * The layers from the bottom up, each with its share of all cores in each bar.
 * @type {{ name: string, colour: string, shares: number[] }[]}
 */
let layers = [];
/** @type {number[]} */
let unknownShares = [];

/** The names of the tasks and handlers that ran, the busiest first, each with its tracks. */
export function busiest() {
  const [first, last] = extent(shownRun());
  const families = [...Map.groupBy(tracksOfKind("context"), (track) => familyOf(track.name))];
  const all = families.map(([name, tracks]) => ({ name, tracks, share: sumOf(tracks, "overview", first, last) }));
  return all.filter(({ share }) => share > 0).sort((a, b) => b.share - a.share);
}

/** @type {(tracks: Track[], part: "overview" | "gaps", from: number, to: number) => number} */
function sumOf(tracks, part, from, to) {
  return tracks.reduce((sum, track) => sum + shareOf(track[part], from, to), 0);
}

/** @param {Track["kind"]} kind */
function tracksOfKind(kind) {
  return state.layout.rows.map((row) => row.track).filter((track) => track.kind === kind);
}

export function startLoad() {
  const follow = (/** @type {PointerEvent} */ event) => {
    if (!(event.buttons & 1) || event.offsetX < GUTTER) return;
    const [first, last] = extent(shownRun());
    const middle = first + ((event.offsetX - GUTTER) / (chart.clientWidth - GUTTER)) * (last - first);
    const reach = Math.min(state.to - state.from, (last - first) / 10) / 2;
    show(middle - reach, middle + reach);
  };
  chart.addEventListener("pointerdown", follow);
  chart.addEventListener("pointermove", follow);
  watch([], stackLoad);
  watch(["from", "to", "theme"], paintLoad);
}

function stackLoad() {
  const { start_ns, duration_ns } = shownRun();
  const cores = tracksOfKind("core");
  // A run with only threads has no cores. For such a run, 100% means that every thread is inside a span.
  const whole = cores.length > 0 ? cores : tracksOfKind("context");
  /** @type {(tracks: Track[], part?: "overview" | "gaps") => number[]} */
  const bars = (tracks, part = "overview") =>
    Array.from({ length: BARS }, (_, bar) => sumOf(tracks, part, start_ns + (duration_ns * bar) / BARS, start_ns + (duration_ns * (bar + 1)) / BARS) / whole.length || 0);
  const ranked = busiest();
  layers = ranked.slice(0, MOST_STACKED).map(({ name, tracks }) => ({ name, colour: colourOf(name), shares: bars(tracks) }));
  if (ranked.length > MOST_STACKED || !report.hasAllTracks) {
    const shares = bars(whole).map((all, bar) => Math.max(0, layers.reduce((rest, layer) => rest - layer.shares[bar], all)));
    layers.push({ name: "others", colour: PALE, shares });
  }
  unknownShares = bars(cores, "gaps");
  fill(byId("legend"), ...layers.map(({ name, colour }) => element("span", box("i", { background: colour }), name)));
}

export function paintLoad() {
  const [pen, colours] = [prepare(chart, CHART_HEIGHT), theme()];
  const [first, last] = extent(shownRun());
  const [scale, cores] = [(chart.clientWidth - GUTTER) / (last - first), tracksOfKind("core").length];

  pen.fillStyle = colours.ink;
  const whose = report.isFiltered ? "Load that the filter keeps" : cores > 1 ? "Load, all cores" : "Load over time";
  // Some traces, such as a boot log, say nothing about load. The caption says so, or the empty chart would read as 0%.
  pen.fillText(layers.length > 0 ? (cores === 0 ? "Threads in a span" : whose) : "The whole run", 0, 13);
  pen.fillStyle = colours.soft;
  pen.fillText(layers.length > 0 ? "0 to 100%, whole run" : "no load to show", 0, 31);
  pen.fillStyle = colours.stripe;
  pen.fillRect(GUTTER, 0, chart.clientWidth, CHART_HEIGHT);

  const edge = (/** @type {number} */ bar) => Math.round(GUTTER + (shownRun().duration_ns * scale * bar) / BARS);
  const tops = Array(BARS).fill(CHART_HEIGHT);
  for (const { colour, shares } of layers) {
    pen.fillStyle = colour;
    shares.forEach((share, bar) => pen.fillRect(edge(bar), (tops[bar] -= share * CHART_HEIGHT), edge(bar + 1) - edge(bar), share * CHART_HEIGHT));
  }
  pen.fillStyle = hatching(pen, colours.soft);
  unknownShares.forEach((share, bar) => share > 0 && pen.fillRect(edge(bar), 0, edge(bar + 1) - edge(bar), share * CHART_HEIGHT));

  if (state.to - state.from >= last - first) return;
  const [left, width] = [GUTTER + (state.from - first) * scale, Math.max((state.to - state.from) * scale, 2)];
  [pen.fillStyle, pen.globalAlpha] = [colours.card, 0.35];
  pen.fillRect(GUTTER, 0, left - GUTTER, CHART_HEIGHT);
  pen.fillRect(left + width, 0, chart.clientWidth, CHART_HEIGHT);
  [pen.strokeStyle, pen.globalAlpha] = [colours.ink, 1];
  pen.strokeRect(Math.round(left) + 0.5, 0.5, width, CHART_HEIGHT - 1);
}

/**
 * The share of an interval, from 0 to 1, that a track's slices cover according to its overview.
 * @param {Overview} overview
 * @param {number} from
 * @param {number} to
 */
function shareOf({ from: origin, width, shares }, from, to) {
  const { start_ns, duration_ns } = shownRun();
  const [left, right, end] = [from, to, start_ns + duration_ns].map((time) => (time + state.layout.offset - origin) / width);
  let sum = 0;
  for (let index = Math.max(Math.floor(left), 0); index < Math.min(right, shares.length); index++) {
    // The run may end inside the last bucket. That bucket's share is scaled up to the part which lies in the run, or
    // the load would seem to fall at the end.
    const filled = Math.min(1, end - index);
    if (filled > 0) sum += Math.min(shares[index] / filled, 1000) * (Math.min(index + 1, right) - Math.max(index, left));
  }
  return sum / 1000 / (right - left);
}
