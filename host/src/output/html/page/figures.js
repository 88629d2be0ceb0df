// Works out the tables and the flame graph for the *part* of a run between the marks A and B, from the timeline's
// slices. This repeats some of tracehost's analysis, and each figure must equal what tracehost gives for the same
// interval with `--from` and `--to`.

import { fullName, wakerOf } from "./describe.js";
import { duration, grouped, percent } from "./format.js";
import { moreOf, slicesIn } from "./rows.js";
import { report, state } from "./state.js";

/** @import { Row, Run, Slice, Table } from "./types.js" */

/** @typedef {[from: number, to: number]} Part */

const MOST_PART_ROWS = 50;
/** The flame graph leaves out any function with less than one in this many of the samples, as tracehost's does. */
const FINEST_FLAME = 1000;

/** @type {(numbers: number[]) => number} */
const total = (numbers) => numbers.reduce((sum, number) => sum + number, 0);

/** @type {(slices: Slice[], part: Part) => number} */
const timeIn = (slices, [from, to]) => total(slices.map(({ begin, end }) => Math.min(end, to) - Math.max(begin, from)));

/** @type {(kind: Row["track"]["kind"]) => Row[]} */
const rowsOfKind = (kind) => state.layout.rows.filter(({ track }) => track.kind === kind);

/** @type {(part: Part, category: Slice["label"]["category"]) => Slice[]} */
const slicesOf = (part, category) => state.layout.rows.flatMap((row) => slicesIn(row, ...part)).filter(({ label }) => label.category === category);

/** @type {(nanos: number) => string} */
const unlessNone = (nanos) => (nanos > 0 ? duration(nanos) : "-");

/**
 * Builds a table. Its first `texts` columns hold text, and the rest figures. Each of `heads` is a column's title and
 * help. Each of `lines` is a weight followed by the cells, and the heaviest line comes first.
 * @type {(id: string, title: string, texts: number, heads: string[][], lines: [number, ...string[]][]) => Table}
 */
function tableOf(id, title, texts, heads, lines) {
  const rows = lines.sort((a, b) => b[0] - a[0]).slice(0, MOST_PART_ROWS).map(([, ...cells]) => ({ cells }));
  /** @type {Table["columns"]} */
  const columns = heads.map(([title, help], index) => ({ title, help, content: index < texts ? "text" : "figure" }));
  return { id, title, columns, rows, hidden: lines.length - rows.length, notes: [] };
}

/** @param {Part} part */
export function tablesOfPart(part) {
  // A filtered report gets no tables of cores, locks or wakers, since they would be wrong. The time of the slices that
  // the filter removed would count as idle, and their wake-ups, holds and preemptions would be missing.
  const all = report.isFiltered ? [contextsOfPart, spansOfPart] : [coresOfPart, contextsOfPart, spansOfPart, locksOfPart, wakersOfPart];
  return all.map((make) => make(part)).filter(({ rows }) => rows.length > 0);
}

/** @param {Part} part */
function coresOfPart(part) {
  const heads = [["Core", "Each, in this part"], ["Busy", "In a task or an interrupt"], ["Idle", "With no interrupt running"], ["Unknown", "In a gap"]];
  const length = part[1] - part[0];
  return tableOf("loads", "Cores", 1, heads, rowsOfKind("core").map((row) => {
    const stretches = slicesIn(row, ...part).filter(({ label }) => label.category === "activity");
    const [busy, unknown] = [true, false].map((isBusy) => timeIn(stretches.filter(({ label }) => (label.runner !== null) === isBusy), part));
    return [0, row.name, ...[busy, length - busy - unknown, unknown].map((nanos) => percent(nanos / length))];
  }));
}

/** @param {Part} part */
function contextsOfPart(part) {
  const heads = [
    ["Context", "A task or an interrupt"],
    ["Time", "How long it ran"],
    ["Share", "Of this part's time, on one core"],
    ...(report.isFiltered ? [] : [["Could run", "Woken, or preempted by a task"]]),
    ["Blocked", "Waiting for something. It counts from the call that blocks, a moment before the task stops running"],
  ];
  const waits = new Map(rowsOfKind("waits").map((row) => [row.track.context, slicesIn(row, ...part)]));
  /** @type {[number, ...string[]][]} */
  const lines = rowsOfKind("context").map((row) => {
    const ran = timeIn(slicesIn(row, ...part).filter(({ label }) => label.runner !== null), part);
    const own = (waits.get(row.track.context) ?? []).filter(({ name }) => !name.startsWith("spinning"));
    const [ready, blocked] = [true, false].map((isReady) => timeIn(own.filter(({ label }) => (label.awaited === null) === isReady), part));
    const waited = report.isFiltered ? [blocked] : [ready, blocked];
    return [ran + ready / 1e12, fullName(row), duration(ran), percent(ran / (part[1] - part[0])), ...waited.map(unlessNone)];
  });
  return tableOf("contexts", "Tasks and interrupts", 1, heads, lines.filter(([weight]) => weight > 0));
}

/** @param {Part} part */
function spansOfPart(part) {
  const heads = [
    ["Span", "All spans of one name"],
    ["Count", "Instances that lie wholly in this part. Only they are in the times"],
    ["Total", "The sum of their wall times"],
    ["Self", "Net, less the spans inside"],
    ["Net", "Total, less the time preempted, blocked or idle"],
    ["Min", "The shortest wall time"],
    ["p50", "The median wall time"],
    ["Max", "The longest wall time"],
    ["Incomplete", "Instances that a gap or an edge of this part cuts"],
  ];
  const byName = Map.groupBy([...slicesOf(part, "span"), ...slicesOf(part, "incomplete")], ({ name }) => name);
  return tableOf("spans", "Spans", 1, heads, [...byName].map(([name, all]) => {
    const whole = all.filter(({ begin, end, label }) => label.category === "span" && begin >= part[0] && end <= part[1]);
    const lengths = whole.map(({ begin, end }) => end - begin).sort((a, b) => a - b);
    const [net, self] = [0, 1].map((which) => total(whole.map((slice) => moreOf(slice).times?.[which] ?? slice.end - slice.begin)));
    const times = [total(lengths), self, net, lengths[0], lengths[Math.ceil(lengths.length / 2) - 1], lengths[lengths.length - 1]];
    return [total(lengths), name, grouped(whole.length), ...times.map((nanos) => (whole.length > 0 ? duration(nanos) : "-")), grouped(all.length - whole.length)];
  }));
}

/** @param {Part} part */
function locksOfPart(part) {
  const heads = [["Lock", "All locks of one name"], ["Held", "For how much of this part"], ["Waited for", "The sum of the waits, as far as they lie in this part"]];
  const waits = Map.groupBy(rowsOfKind("waits").flatMap((row) => slicesIn(row, ...part)), ({ label }) => label.awaited);
  /** @type {[number, ...string[]][]} */
  const lines = [...Map.groupBy(rowsOfKind("lock"), ({ name }) => name)].map(([name, rows]) => {
    const [held, awaited] = [rows.flatMap((row) => slicesIn(row, ...part)), rows.flatMap(({ track }) => waits.get(track.object) ?? [])].map((own) => timeIn(own, part));
    return [held + awaited, name, unlessNone(held), unlessNone(awaited)];
  });
  return tableOf("locks", "Locks", 1, heads, lines.filter(([weight]) => weight > 0));
}

/** @param {Part} part */
function wakersOfPart([from, to]) {
  const heads = [["Waker", "The task or interrupt that made the other ready"], ["Wakes", "The task that was woken"], ["Count", "How often"]];
  const inside = state.layout.wakeUps.filter(({ slice }) => slice.begin >= from && slice.begin <= to);
  const routes = [...Map.groupBy(inside, ({ row, slice }) => `${row.track.id} ${slice.label.peer}`).values()];
  return tableOf("wakers", "Who wakes whom", 2, heads, routes.map((own) => [own.length, wakerOf(own[0]), state.layout.byTrack.get(own[0].slice.label.peer ?? 0)?.name ?? "", grouped(own.length)]));
}

/**
 * The flame graph of the samples in `part`, in the same form as a run's `flames`, and the number of those samples.
 * @param {Part} part
 * @returns {[Run["flames"], number]}
 */
export function flamesOfPart(part) {
  const stacks = slicesOf(part, "sample").map((slice) => {
    /** @type {string[]} */
    const names = [];
    for (let call = moreOf(slice).call ?? null; call !== null; call = report.shared.calls[call][1]) names.unshift(report.shared.calls[call][0]);
    return names.length > 0 ? names : ["callers left out", slice.name];
  });
  /** @type {(inside: string[][], depth: number) => Run["flames"]} */
  const flamesOf = (inside, depth) => {
    const callees = [...Map.groupBy(inside.filter((names) => names.length > depth), (names) => names[depth])].sort(([a], [b]) => (a < b ? -1 : 1));
    return callees.filter(([, own]) => own.length * FINEST_FLAME >= stacks.length).flatMap(([name, own]) => [[name, depth, own.length], ...flamesOf(own, depth + 1)]);
  };
  return [flamesOf(stacks, 0), stacks.length];
}
