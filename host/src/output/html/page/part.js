// Shows the tables and the flame graph for the part of the run between the marks A and B. If the report lacks some of
// that part's slices, the figures would be wrong, so it shows the command that gives them instead.

import { byId, element, fill } from "./dom.js";
import { flamesOfPart, tablesOfPart } from "./figures.js";
import { showFlames } from "./flames.js";
import { duration, moment } from "./format.js";
import { commandFor, lacksDetail, report, shownRun, state, watch } from "./state.js";
import { tableElement } from "./table.js";

/** @import { Part } from "./figures.js" */

export function startPart() {
  watch(["a", "b"], showPart);
  watch(["a", "b", "flame"], () => {
    const [part, { flames, samples }] = [markedPart(), shownRun()];
    if (part && isInReport(part)) showFlames("Flame graph, from A to B", ...flamesOfPart(part));
    else showFlames("Flame graph, of the whole run", flames, samples);
  });
}

/**
 * The interval between the marks A and B, clipped to the run. It is `null` if a mark is not set or nothing is left.
 * @returns {Part | null}
 */
function markedPart() {
  const [{ a, b }, { start_ns, duration_ns }] = [state, shownRun()];
  if (a === null || b === null) return null;
  const [from, to] = [Math.max(Math.min(a, b), start_ns), Math.min(Math.max(a, b), start_ns + duration_ns)];
  return from < to ? [from, to] : null;
}

/** @param {Part} part */
function isInReport(part) {
  return report.hasAllTracks && report.hasAllObjects && !lacksDetail(...part);
}

function showPart() {
  const part = markedPart();
  // While a part is marked, the style adds ", of the whole run" to the titles of the run's own tables.
  document.body.classList.toggle("has-part", part !== null);
  if (!part) return void fill(byId("part"));
  const [from, to] = part;
  const step = Math.max(1, (to - from) / 1000);
  const heading = element("h2", `From A to B: ${duration(to - from)}, from ${moment(from, step, to)} to ${moment(to, step)}`);
  const command = element("code", commandFor(from, to));
  if (!isInReport(part)) return void fill(byId("part"), heading, element("p.alert", "This file lacks the detail of some of this part. For its figures: ", command));
  const tables = tablesOfPart(part).map((table) => Object.assign(element("div", element("h3", table.title), tableElement(table)), { id: `part-${table.id}` }));
  fill(byId("part"), heading, element("div.panes.wide", ...tables), element("p.soft.note", "For every table and finding of just this part: ", command));
}
