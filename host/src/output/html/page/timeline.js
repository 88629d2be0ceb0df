// Makes the timeline interactive: it turns pointer and key events into changes of the state, repaints the canvas when
// the state changes, and fills the tooltip and the line about the selected slice. `paint.js` does the drawing.

import { extent } from "./address.js";
import { bringIntoView, explainChoice } from "./choice.js";
import { describe, fullName, wakerOf } from "./describe.js";
import { button, byId, element, fill, prepare } from "./dom.js";
import { duration } from "./format.js";
import { wakeUpBehind } from "./links.js";
import { AXIS, GUTTER, Painter } from "./paint.js";
import { arrange, firstAfter } from "./rows.js";
import { isFound } from "./search.js";
import { jump, lacksDetail, select, show, shownRun, state, update, watch } from "./state.js";

/** @import { Place, Row } from "./types.js" */

/** The pointer finds a slice, or snaps to its edge, from up to this many pixels away. */
const REACH = 5;

const canvas = byId("timeline");
const scroller = byId("scroller");
const tooltip = byId("tooltip");
/** The rows that the choice is about. @type {Row[]} */
let chosenRows = [];
/** All rows, from the top down. @type {Row[]} */
let shownRows = [];

export function startTimeline() {
  followPointer();
  const showAll = () => show(...extent(shownRun()));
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
    escape: () => update({ a: null, b: null, at: null, slice: "", choice: "", instance: "", search: "" }),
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
  watch(["choice", "instance"], showChoice);
  watch(["from", "to", "a", "b", "at", "search", "slice", "choice", "instance", "theme"], repaint);
  watch(["slice", "choice", "instance"], showSelected);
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
  shownRows = arrange(state.layout, chosenRows, AXIS, scroller.scrollTop);
  new Painter(pen, { width: canvas.clientWidth, height }, isFound).paint(shownRows);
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
    // Over the rows' names, the wheel is left to the browser, so that the reader can still scroll with it.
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
      if (!event.shiftKey) select(selected, selected && selected.slice.begin === selected.slice.end ? place : Math.round(time));
      else update(state.a !== null && state.b === null ? { b: place } : { a: place, b: null });
    }
    drag = null;
  });
  canvas.addEventListener("pointercancel", () => (drag = null));
  canvas.addEventListener("pointerleave", () => (tooltip.hidden = true));
}

/** @param {MouseEvent} event */
function rowAt(event) {
  return shownRows.find((row) => event.offsetY < row.top + row.height);
}

/**
 * @param {MouseEvent} event
 * @returns {Place | null}
 */
function placeAt(event) {
  const [time, y] = [timeAt(event), event.offsetY];
  const row = rowAt(event);
  const lane = row?.lanes.find((lane) => y >= lane.top && y <= lane.top + lane.height + 1);
  if (!row || !lane || event.offsetX < GUTTER || event.offsetY < AXIS || lacksDetail(time)) return null;
  const next = firstAfter(lane.slices, time);
  const distance = (/** @type {Place["slice"]} */ slice) => Math.max(slice.begin - time, time - slice.end, 0);
  const near = lane.slices.slice(Math.max(next - 1, 0), next + 1).filter((slice) => distance(slice) <= REACH * nanosPerPixel());
  const slice = lane.kind === "counter" ? lane.slices[next - 1] : near.sort((a, b) => distance(a) - distance(b))[0];
  return slice ? { row, lane, slice } : null;
}

/**
 * The tooltip's lines. Over a row's name, which may be cut short on the canvas, the tooltip gives the whole name.
 * @param {MouseEvent} event
 */
function linesAt(event) {
  const row = rowAt(event);
  if (event.offsetX < GUTTER) return event.offsetY < AXIS || !row ? [] : [fullName(row)];
  const place = placeAt(event);
  if (place) return describe(place);
  return lacksDetail(timeAt(event)) ? ["Overview only", "Decode this stretch with --from and --to"] : [];
}

/** @param {MouseEvent} event */
function hover(event) {
  const [name, ...lines] = linesAt(event);
  tooltip.hidden = name === undefined;
  fill(tooltip, element("h3", name ?? ""), ...lines.map((line) => element("p", line)));
  tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 24))}px`;
  tooltip.style.top = `${Math.max(0, Math.min(event.clientY + 16, innerHeight - tooltip.offsetHeight - 8))}px`;
}

function showChoice() {
  const { sentence, tone, rows } = explainChoice();
  fill(byId("why"), sentence !== "" && element(`p.alert${tone}`, sentence));
  chosenRows = rows;
  scroller.scrollTop = 0;
}

function showSelected() {
  const { selected, layout } = state;
  const hadFocus = byId("selected").contains(document.activeElement);
  if (!selected) return void fill(byId("selected"));
  const [[name, ...lines], wakeUp] = [describe(selected), wakeUpBehind(layout, selected)];
  const follow = wakeUp && button(`Follow to ${wakerOf(wakeUp)}`, () => jump(() => bringIntoView(wakeUp)));
  fill(byId("selected"), element("b", name), ` · ${lines.join(" · ")} `, follow ?? null);
  if (hadFocus) follow?.focus({ preventScroll: true });

  const { row, lane } = selected;
  const covered = Math.max(AXIS, ...shownRows.filter((own) => own.isPinned).map((own) => own.top + own.height));
  const isHidden = !row.isPinned && (lane.top < covered || lane.top + lane.height > canvas.clientHeight);
  if (isHidden) scroller.scrollTop += lane.top - (2 * covered + canvas.clientHeight) / 3;
}
