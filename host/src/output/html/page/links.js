// Follows the links between the timeline's rows: who waits for which lock or queue, who holds it, and who woke whom.
// Links are followed by ids and never by names, since several tasks or locks may have the same name.

import { overlapsAny, placesIn, slicesIn } from "./rows.js";

/** @import { Layout, Place, Row } from "./types.js" */

/** More rows than this would not be seen side by side anyway. */
const MOST_RELATED = 24;

/**
 * All rows of a task or a handler: its main row first, and then those of its extra spans, waits, priority and samples.
 * @type {(layout: Layout, context: number | null) => Row[]}
 */
export function rowsOfContext({ rows }, context) {
  return context === null ? [] : rows.filter(({ track }) => track.context === context);
}

/** @type {(layout: Layout, context: number | null) => Row | undefined} */
export function mainRowOf(layout, context) {
  return rowsOfContext(layout, context).find(({ track }) => track.kind === "context");
}

/**
 * The rows that explain what happened to `subjects` between `from` and `to`. First come the locks and queues that are
 * subjects, that a subject waited for, or that a subject held and some task waited for. Then come the subjects' own
 * tasks, and every other task that held or waited for one of those objects.
 * @type {(layout: Layout, subjects: Row[], from: number, to: number) => Row[]}
 */
export function relatedRows(layout, subjects, from, to) {
  const contextOf = (/** @type {number | null} */ track) => layout.byTrack.get(track ?? 0)?.track.context ?? null;
  const uses = layout.rows.flatMap((row) => {
    const { kind, context, object } = row.track;
    const slices = ["waits", "lock"].includes(kind) ? slicesIn(row, from, to) : [];
    return slices.map(({ label }) => ({ context: context ?? contextOf(label.peer), object: object ?? label.awaited, isWait: kind === "waits" }));
  });
  const contexts = new Set(subjects.flatMap(({ track }) => track.context ?? []));
  const awaited = new Set(uses.filter(({ isWait }) => isWait).map(({ object }) => object));
  const own = uses.filter(({ context, object }) => contexts.has(context ?? -1) && awaited.has(object));
  // One row of a table may stand for many locks of one name, of which few were in use at that time.
  const used = new Set(uses.map(({ object }) => object));
  const inUse = subjects.filter(({ track }) => track.kind === "lock" && used.has(track.object));
  const kept = subjects.filter((row) => inUse.includes(row) || !inUse.some(({ name }) => row.track.kind === "lock" && name === row.name));
  const objects = new Set([...kept.map(({ track }) => track), ...own].map(({ object }) => object));
  const objectRows = layout.rows.filter(({ track }) => track.object !== null && objects.has(track.object));
  const drawn = new Set(objectRows.map(({ track }) => track.object));
  for (const { context, object } of uses) if (context !== null && drawn.has(object)) contexts.add(context);
  const queues = subjects.filter(({ track }) => track.kind === "counter" && track.object !== null);
  for (const context of queues.flatMap((queue) => usersOf(layout, queue))) if (context !== null) contexts.add(context);
  const all = [...objectRows, ...[...contexts].flatMap((context) => rowsOfContext(layout, context)), ...kept];
  return [...new Set(all)].slice(0, MOST_RELATED);
}

/**
 * The contexts at the two ends of a queue: each task that ever waited for it, and whoever ended its first such wait.
 * The whole run is searched, since often nobody waits for a queue at the moment at which it is fullest.
 * @type {(layout: Layout, queue: Row) => (number | null)[]}
 */
function usersOf(layout, queue) {
  return layout.rows.flatMap((row) => {
    const wait = row.track.kind === "waits" && placesIn([row], ({ label }) => label.awaited === queue.track.object)[0];
    return wait ? [row.track.context, wakeUpBehind(layout, wait)?.row.track.context ?? null] : [];
  });
}

/**
 * The wake-up that explains a slice. For a time in which a task was blocked, this is the wake-up that ended it. For a
 * turn on a core, or a wait for one, it is the task's latest wake-up before then. For a wake-up, it is the latest
 * wake-up of the waker, so that the reader can follow a chain of wake-ups backwards.
 * @type {(layout: Layout, place: Place) => Place | undefined}
 */
export function wakeUpBehind(layout, { row, lane, slice }) {
  const task = slice.label.runner ?? mainRowOf(layout, row.track.context)?.track.id;
  const latestUpTo = (/** @type {number} */ time) => layout.wakeUps.findLast((own) => own.slice.label.peer === task && own.slice.begin <= time && own.slice !== slice);
  const isBlocked = slice.label.awaited !== null;
  const isTurn = slice.label.runner !== null || (row.track.kind === "waits" && lane.kind === "slices");
  if (!isBlocked && !isTurn && slice.label.category !== "wake-up") return undefined;
  const found = latestUpTo(isBlocked ? slice.end : slice.begin);
  // Two results would mislead. A wake-up from before a blocked task's wait began did not end that wait, which must have
  // been cut off. And if slices were dropped after the wake-up that was found, a later one may be among them.
  const isHidden = found && overlapsAny(layout.omitted, found.slice.begin, slice.begin);
  return isHidden || (isBlocked && found && found.slice.begin <= slice.begin) ? undefined : found;
}
