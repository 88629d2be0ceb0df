// The load over the whole run, which also shows and moves the timeline's place in it.

import { byId, prepare } from "./dom.js";
import { GUTTER } from "./paint.js";
import { hatching, theme } from "./palette.js";
import { extent, report, show, shownRun, state, watch } from "./state.js";

/** @import { Overview } from "./types.js" */

const CHART_HEIGHT = 44;
const BAR_WIDTH = 6;
const chart = byId("load");

export function startLoad() {
  const follow = (/** @type {PointerEvent} */ event) => {
    if (!(event.buttons & 1) || event.offsetX < GUTTER) return;
    const [first, last] = extent(state.run);
    const middle = first + ((event.offsetX - GUTTER) / (chart.clientWidth - GUTTER)) * (last - first);
    const reach = Math.min(state.to - state.from, (last - first) / 10) / 2;
    show(middle - reach, middle + reach);
  };
  chart.addEventListener("pointerdown", follow);
  chart.addEventListener("pointermove", follow);
  watch(["from", "layout"], paintLoad);
}

export function paintLoad() {
  const [pen, colours] = [prepare(chart, CHART_HEIGHT), theme()];
  const [first, last] = extent(state.run);
  const scale = (chart.clientWidth - GUTTER) / (last - first);
  const tracks = state.layout.rows.map((row) => row.track);
  const cores = tracks.filter((track) => track.kind === "core");
  const shown = cores.length > 0 ? cores : tracks.filter((track) => track.kind === "context");

  pen.fillStyle = colours.ink;
  const whose = report.isFiltered ? "Load that the filter keeps" : cores.length > 1 ? "Load, all cores" : "Load over time";
  // A boot log, for one, does not tell of load, and an empty chart must not read as 0%.
  const hasLoad = shown.some((track) => shareOf(track.overview, first, last) > 0);
  pen.fillText(hasLoad ? (cores.length === 0 ? "Threads in a span" : whose) : "The whole run", 0, 13);
  pen.fillStyle = colours.soft;
  pen.fillText(hasLoad ? "0 to 100%, whole run" : "no load to show", 0, 31);
  pen.fillStyle = colours.stripe;
  pen.fillRect(GUTTER, 0, chart.clientWidth, CHART_HEIGHT);
  const [stripes, runEnd] = [hatching(pen, colours.soft), first + shownRun().duration_ns];
  for (let x = 0; first + x / scale < runEnd; x += BAR_WIDTH) {
    const [from, to] = [first + x / scale, Math.min(first + (x + BAR_WIDTH) / scale, runEnd)];
    const mean = (/** @type {"overview" | "gaps"} */ part) =>
      shown.reduce((sum, track) => sum + shareOf(track[part], from, to), 0) / Math.max(shown.length, 1);
    const [busy, unknown] = [mean("overview"), mean("gaps")].map((share) => share * CHART_HEIGHT);
    [pen.fillStyle, pen.globalAlpha] = [colours.accent, 0.65];
    pen.fillRect(GUTTER + x, CHART_HEIGHT - busy, (to - from) * scale, busy);
    if (unknown === 0) continue;
    [pen.fillStyle, pen.globalAlpha] = [stripes, 1];
    pen.fillRect(GUTTER + x, 0, (to - from) * scale, unknown);
  }
  if (state.to - state.from >= last - first) return;
  const [left, width] = [GUTTER + (state.from - first) * scale, Math.max((state.to - state.from) * scale, 2)];
  [pen.fillStyle, pen.globalAlpha] = [colours.card, 0.5];
  pen.fillRect(GUTTER, 0, left - GUTTER, CHART_HEIGHT);
  pen.fillRect(left + width, 0, chart.clientWidth, CHART_HEIGHT);
  [pen.strokeStyle, pen.globalAlpha] = [colours.ink, 1];
  pen.strokeRect(Math.round(left) + 0.5, 0.5, width, CHART_HEIGHT - 1);
}

/**
 * How much of a stretch is covered.
 * @param {Overview} overview
 * @param {number} from
 * @param {number} to
 */
function shareOf({ from: origin, width, shares }, from, to) {
  const { start_ns, duration_ns } = shownRun();
  const [left, right, end] = [from, to, start_ns + duration_ns].map((time) => (time + state.layout.offset - origin) / width);
  let sum = 0;
  for (let index = Math.max(Math.floor(left), 0); index < Math.min(right, shares.length); index++) {
    // The run ends inside the last bucket, and all that it holds lies before that.
    const filled = Math.min(1, end - index);
    sum += Math.min(shares[index] / filled, 1000) * (Math.min(index + 1, right) - Math.max(index, left));
  }
  return sum / 1000 / (right - left);
}
