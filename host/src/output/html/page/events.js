// The list of the events and logs that the timeline shows or, during a search, of the matches.

import { button, byId, element, fill } from "./dom.js";
import { grouped, moment } from "./format.js";
import { matches, reveal, valuesOf } from "./search.js";
import { state, watch } from "./state.js";

/** @import { Place } from "./types.js" */

const MOST_LISTED = 100;
/** The list waits until the timeline has come to rest. */
const LIST_DELAY = 120;

/** @type {Place[]} */
let instants = [];

export function startEvents() {
  let timer = 0;
  watch(["layout"], () => {
    const lanes = state.layout.rows.flatMap((row) => row.lanes.filter((lane) => lane.kind === "instants").map((lane) => ({ row, lane })));
    instants = lanes.flatMap(({ row, lane }) => lane.slices.filter(({ label }) => label.category !== "sample").map((slice) => ({ row, lane, slice })));
    instants.sort((a, b) => a.slice.begin - b.slice.begin);
  });
  watch(["from", "search", "selected", "layout"], () => {
    clearTimeout(timer);
    timer = window.setTimeout(showEvents, LIST_DELAY);
  });
}

function showEvents() {
  const all = state.search ? matches() : instants.filter(({ slice }) => slice.begin >= state.from && slice.begin <= state.to);
  if (!state.search && instants.length === 0) return void fill(byId("events"));
  const line = (/** @type {Place} */ place) => {
    const { slice, row } = place;
    const texts = [row.name, slice.name, valuesOf(slice).join(", ")].map((text) => element("td.text.wide", text));
    texts.forEach((cell) => (cell.title = cell.textContent ?? ""));
    const made = element("tr", element("td", button(moment(slice.begin, 1000), () => reveal(place))), ...texts);
    made.ariaCurrent = slice === state.selected?.slice ? "true" : null;
    return made;
  };
  const heads = [element("th", "Time"), ...["Where", "Name", "Values"].map((title) => element("th.text", title))];
  const count = all.length > MOST_LISTED ? `the first ${MOST_LISTED} of ${grouped(all.length)}` : grouped(all.length);
  fill(
    byId("events"),
    element("div.bar", element("h2", state.search ? "Matches" : "Events and logs in view"), element("span.soft", count)),
    all.length > 0 && element("div.scrolls.short", element("table", element("thead", element("tr", ...heads)), element("tbody", ...all.slice(0, MOST_LISTED).map(line)))),
  );
}
