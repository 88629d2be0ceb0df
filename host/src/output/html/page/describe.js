// Makes the text that describes one slice, for its tooltip and for the line under the timeline.

import { duration, moment } from "./format.js";
import { wakeUpBehind } from "./links.js";
import { moreOf } from "./rows.js";
import { state } from "./state.js";

/** @import { Place, Row, Slice } from "./types.js" */

/**
 * A slice's values, each as the text `label = value`. A log line's level is among them.
 * @param {Pick<Slice, "more">} slice
 */
export function valuesOf({ more }) {
  return typeof more === "number" ? [`value = ${more}`] : (more?.args ?? []);
}

/**
 * A row's name, made unambiguous. The same handler can have a row on each core, so its core is put in front if there
 * are several. A task's name is already unique.
 * @param {Row} row
 */
export function fullName({ name, core, track }) {
  return core && core !== name && track.kind === "context" && !track.isOfATask ? `${core}: ${name}` : name;
}

/** @param {Place} wakeUp */
export function wakerOf({ row }) {
  return row.track.kind === "core" ? "a handler that is not traced" : fullName(row);
}

/**
 * The lines that describe a slice: its name first, and then a line for each thing that is known about it.
 * @param {Place} place
 */
export function describe(place) {
  const { slice } = place;
  const flows = state.layout.flows.flatMap(([cause, effect]) => {
    const latency = duration(effect.slice.begin - cause.slice.begin);
    if (cause.slice === slice) return `leads to ${effect.slice.name} in ${effect.row.name}, ${latency} later`;
    return effect.slice === slice ? `caused by ${cause.slice.name} in ${cause.row.name}, ${latency} earlier` : [];
  });
  return [slice.name, timeOf(slice), ...valuesOf(slice), ...flows, ...wakingOf(place), ...(slice.label.source ? [slice.label.source] : [])];
}

/** @param {Slice} slice */
function timeOf({ begin, end, label }) {
  if (label.category === "untimed") return "a line of the console, which has no time";
  const when = `at ${moment(begin, Math.max(1, Math.min((end - begin) / 100 || 1, 1000)))}`;
  if (["instant", "sample", "wake-up"].includes(label.category)) return when;
  return `${label.category === "incomplete" ? "incomplete, at least " : ""}${duration(end - begin)} ${when}`;
}

/** @param {Place} place */
function wakingOf(place) {
  const behind = wakeUpBehind(state.layout, place);
  const by = behind ? `woken by ${wakerOf(behind)} at ${moment(behind.slice.begin, 1000)}` : null;
  if (place.slice.label.category !== "wake-up") return by ? [place.slice.label.awaited === null ? `last ${by}` : by] : [];
  const { latency } = moreOf(place.slice);
  return [`by ${wakerOf(place)}`, latency === undefined ? "its latency is not known" : `it ran ${duration(latency)} later`, ...(by ? [`${wakerOf(place)} was last ${by}`] : [])];
}
