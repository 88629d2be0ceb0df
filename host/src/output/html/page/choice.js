// Handles the reader's *choice*: a finding, a row of a table, an instance or a task. Choosing one moves the timeline to
// its time, and lifts the rows that it is about to the top. The choice is separate from the *selection*, which is a
// single slice.

import { byId } from "./dom.js";
import { relatedRows, rowsOfContext } from "./links.js";
import { idOf, placesIn } from "./rows.js";
import { jump, select, show, shownRun, state, update } from "./state.js";

/** @import { Address, Place, Row } from "./types.js" */

/** @typedef {{ begin: number, length: number, context: number }} Instance */

/**
 * Shows an interval, in one step that Back undoes. The marks, the cursor, the choice, the selection and the flame
 * graph's zoom are cleared, unless `changes` sets them.
 * @type {(from: number, to: number, changes: Partial<Address>) => void}
 */
function goTo(from, to, changes) {
  jump(() => {
    show(from, to);
    update({ a: null, b: null, at: null, choice: "", instance: "", slice: "", flame: "", ...changes });
  });
  byId("view").scrollIntoView({ block: "start" });
}

/** @type {(a: number, b: number, changes: Partial<Address>) => void} */
function markPart(a, b, changes) {
  const margin = b > a ? (b - a) / 4 : shownRun().duration_ns / 200;
  goTo(a - margin, b + margin, { a, b: b > a ? b : null, at: a, ...changes });
}

/** @param {number} index */
export function chooseFinding(index) {
  const { from_ns, to_ns, ts_ns } = shownRun().findings[index];
  // A finding's time is often the end of its interval. The view reaches further, so that what came next is seen too.
  goTo(from_ns, Math.max(to_ns, ts_ns + (ts_ns - from_ns) / 2), { at: ts_ns, choice: `finding.${index}` });
}

/** @type {(table: string, index: number, moment: [number, number]) => void} */
export function chooseRow(table, index, [a, b]) {
  markPart(a, b, { choice: `row.${table}.${index}` });
}

/** @param {number} context */
export function chooseContext(context) {
  goTo(state.from, state.to, { choice: `context.${context}` });
}

/**
 * Chooses a timing, and goes to `instance` or, if none is given, to the timing's longest instance.
 * @param {number} id
 * @param {Instance} [instance]
 */
export function chooseTiming(id, instance) {
  const { name, isSpan, worst } = shownRun().timings[id];
  const own = instance ?? (worst[0] && { begin: worst[0].start_ns, length: worst[0].duration_ns, context: worst[0].context });
  if (!own) return goTo(state.from, state.to, { choice: `timing.${id}` });
  const [a, b] = [own.begin, own.begin + own.length];
  // A span's instance is one slice. An activation may be split into several turns on a core, so its last turn is
  // selected.
  const places = placesIn(rowsOfContext(state.layout, own.context), (slice, lane) =>
    isSpan ? slice.begin === a && slice.end === b && slice.name === name : lane.kind === "running" && slice.begin < b && slice.end > a,
  );
  const slice = places.length > 0 ? idOf(places[places.length - 1]) : "";
  markPart(a, b, { choice: `timing.${id}`, instance: [own.context, a, own.length].join("_"), slice });
}

/**
 * Selects a slice, and zooms to it.
 * @param {Place} place
 */
export function reveal(place) {
  const { begin, end } = place.slice;
  const reach = end > begin ? (end - begin) * 1.5 : Math.min(state.to - state.from, shownRun().duration_ns / 100) / 2;
  jump(() => {
    show((begin + end) / 2 - reach, (begin + end) / 2 + reach);
    select(place);
  });
}

/**
 * Selects a slice, and pans only if its beginning is out of view.
 * @param {Place} place
 */
export function bringIntoView(place) {
  const [time, reach] = [place.slice.begin, (state.to - state.from) / 2];
  if (time < state.from || time > state.to) show(time - reach, time + reach);
  select(place);
}

/** The id of the timing that is chosen, with its instance if one is. */
export function chosenTiming() {
  const [kind, id] = state.choice.split(".");
  const timing = kind === "timing" && Object.hasOwn(shownRun().timings, id) ? shownRun().timings[Number(id)] : undefined;
  const [context, begin, length] = state.instance.split("_").map(Number);
  return timing && { id: Number(id), timing, instance: length >= 0 ? { context, begin, length } : null };
}

/**
 * The sentence that says what is chosen, and the rows that it is about.
 * @returns {{ sentence: string, tone: string, rows: Row[] }}
 */
export function explainChoice() {
  const [[kind, id, index], run, { layout }] = [state.choice.split("."), shownRun(), state];
  const rowsOf = (/** @type {number[]} */ tracks) => tracks.flatMap((track) => layout.byTrack.get(track) ?? []);
  const finding = kind === "finding" ? run.findings[Number(id)] : undefined;
  if (finding) {
    const rows = relatedRows(layout, rowsOf(finding.tracks), finding.ts_ns, finding.to_ns);
    return { sentence: finding.message, tone: finding.certain ? ".bad" : ".suspicion", rows };
  }
  const table = kind === "row" ? run.tables.find((table) => table.id === id) : undefined;
  const row = table?.rows[Number(index)];
  if (table && row?.moment) {
    const told = table.columns.flatMap(({ title, content }, place) => (content === "picture" || row.cells[place] === "-" ? [] : `${title} ${row.cells[place]}`));
    return { sentence: told.join(" · "), tone: "", rows: relatedRows(layout, rowsOf(row.tracks ?? []), ...row.moment) };
  }
  const context = kind === "context" ? Number(id) : (chosenTiming()?.instance?.context ?? null);
  return { sentence: "", tone: "", rows: rowsOfContext(layout, context) };
}
