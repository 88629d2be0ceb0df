// Shows the list of events and log lines under the timeline or, during a search, the list of matches.
//
// There may be too many for the DOM, so only the lines around the *current* one are built (see `placeIn`). The list is
// a single Tab stop, and the arrow keys move within it.

import { bringIntoView, reveal } from "./choice.js";
import { fullName, valuesOf } from "./describe.js";
import { button, byId, element, fill } from "./dom.js";
import { grouped, moment } from "./format.js";
import { placesIn } from "./rows.js";
import { matches } from "./search.js";
import { state, watch } from "./state.js";

/** @import { Place } from "./types.js" */

const MOST_LISTED = 100;
/** When the list scrolls to the current line, this many lines stay in sight above it. */
const LINES_BEFORE = 2;
/** The list is rebuilt only after this many milliseconds with no change, so that it does not slow down panning. */
const LIST_DELAY = 120;
/** @type {Record<string, number>} */
const LIST_STEPS = { ArrowUp: -1, ArrowDown: 1, PageUp: -8, PageDown: 8, Home: -Infinity, End: Infinity };

/** @type {Place[]} */
let instants = [];
/** The whole array of events or matches from which the lines on the page were last taken. */
let listed = instants;

export function startEvents() {
  let timer = 0;
  watch([], () => (instants = placesIn(state.layout.rows, ({ label }, { kind }) => kind === "instants" && !["sample", "wake-up"].includes(label.category))));
  watch(["from", "to", "at", "search", "slice"], () => {
    clearTimeout(timer);
    timer = window.setTimeout(showEvents, LIST_DELAY);
  });
  byId("events").addEventListener("keydown", (event) => {
    if (!Object.hasOwn(LIST_STEPS, event.key)) return;
    event.preventDefault();
    const focused = Number(/** @type {HTMLElement} */ (event.target).closest("tr")?.dataset.index ?? 0);
    bringIntoView(listed[Math.min(Math.max(focused + LIST_STEPS[event.key], 0), listed.length - 1)]);
    showEvents();
  });
}

/**
 * The index of the current line. This is the selected slice if it is in view, or else the first line from the cursor on
 * if the cursor is in view, or else the first line from the view's left edge on.
 * @param {Place[]} all
 */
function placeIn(all) {
  const { selected, at, from, to } = state;
  const isInView = (/** @type {number | null | undefined} */ time) => typeof time === "number" && time >= from && time <= to;
  const own = isInView(selected?.slice.begin) ? all.findIndex(({ slice }) => slice === selected?.slice) : -1;
  const next = all.findIndex(({ slice }) => slice.begin >= (isInView(at) ? Number(at) : from));
  return own >= 0 ? own : next >= 0 ? next : all.length - 1;
}

function showEvents() {
  const [section, all] = [byId("events"), state.search ? matches() : instants];
  if (!state.search && all.length === 0) return void fill(section);
  const [place, hadFocus] = [placeIn(all), section.contains(document.activeElement)];
  // If the current line was already in sight, it keeps its position on the screen, so that the list does not jump.
  const [oldBox, oldLine] = [section.querySelector(".scrolls"), section.querySelector(`[data-index="${place}"]`)];
  const offset = all === listed && oldBox && oldLine instanceof HTMLElement ? oldLine.offsetTop - oldBox.scrollTop : null;

  const first = Math.max(0, Math.min(place - MOST_LISTED / 2, all.length - MOST_LISTED));
  listed = all;
  const lines = all.slice(first, first + MOST_LISTED).map((own, index) => eventLine(own, first + index, first + index === place));
  const heads = [element("th", "Time"), ...["Where", "Name", "Values"].map((title) => element("th.text", title))];
  const count = lines.length < all.length ? `${grouped(first + 1)} to ${grouped(first + lines.length)} of ${grouped(all.length)}` : grouped(all.length);
  const list = element("div.scrolls.short", element("table", element("thead", element("tr", ...heads)), element("tbody", ...lines)));
  fill(section, element("div.bar", element("h2", state.search ? "Matches" : "Events and logs"), element("span.soft", count)), all.length > 0 && list);

  const line = lines[place - first];
  if (!line) return;
  // The sticky headings cover the top of the box, so the highest visible position is one line down.
  const [highest, lowest] = [line.offsetHeight, list.clientHeight - line.offsetHeight];
  const isNear = offset !== null && offset > highest - 2 * line.offsetHeight && offset < lowest + 2 * line.offsetHeight;
  list.scrollTop = line.offsetTop - (isNear ? Math.min(Math.max(offset, highest), lowest) : (LINES_BEFORE + 1) * line.offsetHeight);
  if (hadFocus) line.querySelector("button")?.focus({ preventScroll: true });
}

/** @type {(place: Place, index: number, isTabStop: boolean) => HTMLElement} */
function eventLine(place, index, isTabStop) {
  const { slice, row } = place;
  const texts = [slice.label.category === "untimed" ? "the console" : row.track.kind === "other" ? row.core : fullName(row), slice.name, valuesOf(slice).join(", ")].map((text) => element("td.text.wide", text));
  texts.forEach((cell) => (cell.title = cell.textContent ?? ""));
  const time = button(slice.label.category === "untimed" ? "no time" : moment(slice.begin, 1000), () => reveal(place));
  time.tabIndex = isTabStop ? 0 : -1;
  const made = element(slice.end < state.from || slice.begin > state.to ? "tr.soft" : "tr", element("td", time), ...texts);
  made.ariaCurrent = slice === state.selected?.slice ? "true" : null;
  made.dataset.index = String(index);
  return made;
}
