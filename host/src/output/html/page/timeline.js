// The timeline's pointer and keys.

import { byId, element, fill, prepare } from "./dom.js";
import { duration, moment } from "./format.js";
import { AXIS, GUTTER, Painter } from "./paint.js";
import { firstAfter } from "./rows.js";
import { isFound, valuesOf } from "./search.js";
import { extent, show, state, update, watch } from "./state.js";

/** @import { Place } from "./types.js" */

/** So many pixels away, the pointer still finds a slice or an edge. */
const REACH = 5;

const canvas = byId("timeline");
const scroller = byId("scroller");
const tooltip = byId("tooltip");

export function startTimeline() {
  followPointer();
  const showAll = () => show(...(/** @type {[number, number]} */ (extent(state.run))));
  const middle = () => Math.round((state.from + state.to) / 2);
  const pan = (/** @type {number} */ share) => show(state.from + share * (state.to - state.from), state.to + share * (state.to - state.from));
  /** @type {Record<string, () => void>} */
  const keys = {
    "+": () => zoom(0.5),
    "=": () => zoom(0.5),
    "-": () => zoom(2),
    0: showAll,
    arrowleft: () => pan(-0.1),
    arrowright: () => pan(0.1),
    arrowup: () => scroller.scrollBy(0, -48),
    arrowdown: () => scroller.scrollBy(0, 48),
    a: () => update({ a: state.selected?.slice.begin ?? middle() }),
    b: () => update({ b: state.selected?.slice.end ?? middle() }),
    "/": () => byId("search").focus(),
    escape: () => update({ a: null, b: null, selected: null, search: "" }),
  };
  document.addEventListener("keydown", (event) => {
    const [key, target] = [event.key.toLowerCase(), event.target];
    const isTyping = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
    const scrollsThePage = ["arrowup", "arrowdown"].includes(key) && target !== canvas;
    if (!Object.hasOwn(keys, key) || isTyping || scrollsThePage || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[key]();
  });
  byId("zoom-in").addEventListener("click", keys["+"]);
  byId("zoom-out").addEventListener("click", keys["-"]);
  byId("zoom-all").addEventListener("click", showAll);
  scroller.addEventListener("scroll", repaint);
  watch(["from", "a", "b", "search", "selected", "layout"], repaint);
  watch(["selected"], showSelected);
  watch(["a", "b"], () => {
    const { a, b } = state;
    byId("measure").textContent = a === null || b === null ? "" : `A to B: ${duration(Math.abs(b - a))}`;
  });
}

export function repaint() {
  const whole = state.layout.height + AXIS;
  const height = Math.min(whole, Math.floor(innerHeight * 0.62) - 1);
  byId("spacer").style.height = `${whole - height}px`;
  const pen = prepare(canvas, height);
  new Painter(pen, { width: canvas.clientWidth, height, scroll: scroller.scrollTop }, isFound).paint();
}

/**
 * @param {number} factor
 * @param {number} [fixed] the time that stays where it is
 */
function zoom(factor, fixed = (state.from + state.to) / 2) {
  show(fixed - (fixed - state.from) * factor, fixed + (state.to - fixed) * factor);
}

function nanosPerPixel() {
  return (state.to - state.from) / (canvas.clientWidth - GUTTER);
}

/** @param {MouseEvent} event */
function timeAt(event) {
  return state.from + Math.max(event.offsetX - GUTTER, 0) * nanosPerPixel();
}

function followPointer() {
  /** @type {{ x: number, y: number, from: number, scroll: number, hasMoved: boolean } | null} */
  let drag = null;
  canvas.addEventListener("wheel", (event) => {
    // Over the names, the wheel scrolls as it does elsewhere.
    if (event.offsetX < GUTTER) return;
    event.preventDefault();
    const lines = event.deltaMode === 0 ? 1 : 30;
    const shift = event.deltaX * lines * nanosPerPixel();
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) show(state.from + shift, state.to + shift);
    else zoom(Math.exp(event.deltaY * lines * 0.003), timeAt(event));
    tooltip.hidden = true;
  }, { passive: false });
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    drag = { x: event.clientX, y: event.clientY, from: state.from, scroll: scroller.scrollTop, hasMoved: false };
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!drag) return hover(event);
    drag.hasMoved ||= Math.hypot(event.clientX - drag.x, event.clientY - drag.y) > 3;
    const from = drag.from - (event.clientX - drag.x) * nanosPerPixel();
    if (drag.hasMoved) show(from, from + state.to - state.from);
    scroller.scrollTop = drag.scroll - (event.clientY - drag.y);
    tooltip.hidden = true;
  });
  canvas.addEventListener("pointerup", (event) => {
    if (drag && !drag.hasMoved && event.offsetX >= GUTTER) {
      const [time, selected] = [timeAt(event), placeAt(event)];
      const edge = selected && [selected.slice.begin, selected.slice.end].find((edge) => Math.abs(edge - time) <= REACH * nanosPerPixel());
      const place = edge ?? Math.round(time);
      if (!event.shiftKey) update({ selected });
      else update(state.a !== null && state.b === null ? { b: place } : { a: place, b: null });
    }
    drag = null;
  });
  canvas.addEventListener("pointercancel", () => (drag = null));
  canvas.addEventListener("pointerleave", () => (tooltip.hidden = true));
}

/** @param {MouseEvent} event */
function rowAt(event) {
  return state.layout.rows.find((row) => event.offsetY - AXIS + scroller.scrollTop < row.top + row.height);
}

/**
 * @param {MouseEvent} event
 * @returns {Place | null}
 */
function placeAt(event) {
  const [time, y] = [timeAt(event), event.offsetY - AXIS + scroller.scrollTop];
  const row = rowAt(event);
  const lane = row?.lanes.find((lane) => y >= lane.top && y <= lane.top + lane.height + 1);
  if (!row || !lane || event.offsetX < GUTTER || event.offsetY < AXIS || isOmitted(time)) return null;
  const next = firstAfter(lane.slices, time);
  const distance = (/** @type {Place["slice"]} */ slice) => Math.max(slice.begin - time, time - slice.end, 0);
  const near = lane.slices.slice(Math.max(next - 1, 0), next + 1).filter((slice) => distance(slice) <= REACH * nanosPerPixel());
  const slice = lane.kind === "counter" ? lane.slices[next - 1] : near.sort((a, b) => distance(a) - distance(b))[0];
  return slice ? { row, lane, slice } : null;
}

/** @param {number} time */
function isOmitted(time) {
  return state.layout.omitted.some(([from, to]) => from < time && time < to);
}

/**
 * Its name, and then a line for each thing that is known of it.
 * @param {Place} place
 */
function describe({ slice }) {
  const { name, begin, end, label } = slice;
  const when = `at ${moment(begin, Math.max(1, Math.min((end - begin) / 100 || 1, 1000)))}`;
  const length = label.category === "incomplete" ? `incomplete, at least ${duration(end - begin)}` : duration(end - begin);
  const flows = state.layout.flows.flatMap(([cause, effect]) => {
    const latency = duration(effect.slice.begin - cause.slice.begin);
    if (cause.slice === slice) return `leads to ${effect.slice.name} in ${effect.row.name}, ${latency} later`;
    return effect.slice === slice ? `caused by ${cause.slice.name} in ${cause.row.name}, ${latency} earlier` : [];
  });
  const isMoment = ["instant", "sample"].includes(label.category);
  return [name, isMoment ? when : `${length} ${when}`, ...valuesOf(slice), ...flows, ...(label.source ? [label.source] : [])];
}

/**
 * What the tooltip says. Over the names, it is the whole name.
 * @param {MouseEvent} event
 */
function linesAt(event) {
  if (event.offsetX < GUTTER) return event.offsetY < AXIS ? [] : [rowAt(event)?.name ?? []].flat();
  const place = placeAt(event);
  if (place) return describe(place);
  return isOmitted(timeAt(event)) ? ["Overview only", "Decode this stretch with --from and --to"] : [];
}

/** @param {MouseEvent} event */
function hover(event) {
  const [name, ...lines] = linesAt(event);
  tooltip.hidden = name === undefined;
  fill(tooltip, element("h3", name ?? ""), ...lines.map((line) => element("p", line)));
  tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 24))}px`;
  tooltip.style.top = `${Math.max(0, Math.min(event.clientY + 16, innerHeight - tooltip.offsetHeight - 8))}px`;
}

function showSelected() {
  if (!state.selected) return void fill(byId("selected"));
  const [name, ...lines] = describe(state.selected);
  fill(byId("selected"), element("b", name), ` · ${lines.join(" · ")}`);
  const { top } = state.selected.lane;
  const isHidden = top < scroller.scrollTop || top > scroller.scrollTop + scroller.clientHeight - 2 * AXIS;
  if (isHidden) scroller.scrollTop = top - scroller.clientHeight / 3;
}
