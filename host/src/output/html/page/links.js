// What leads from one row to another: who waits for which object, who holds it, and who woke whom. All of it goes by ids.

import { slicesIn } from "./rows.js";

/** @import { Layout, Place, Row } from "./types.js" */

/** More rows than this would not be seen side by side anyway. */
const MOST_RELATED = 24;

/**
 * Its own row first, and then those of its waits and its priority.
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
 * The rows of `subjects`, of the objects that keep those or others waiting in a stretch, and of the tasks on the other side.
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
  const objects = new Set([...subjects.map(({ track }) => track), ...own].map(({ object }) => object));
  const objectRows = layout.rows.filter(({ track }) => track.object !== null && objects.has(track.object));
  const drawn = new Set(objectRows.map(({ track }) => track.object));
  for (const { context, object } of uses) if (context !== null && drawn.has(object)) contexts.add(context);
  const all = [...objectRows, ...[...contexts].flatMap((context) => rowsOfContext(layout, context)), ...subjects];
  return [...new Set(all)].slice(0, MOST_RELATED);
}

/**
 * The wake-up that ended a wait, or that a task's turn followed. For a wake-up, it is the waker's own.
 * @type {(layout: Layout, place: Place) => Place | undefined}
 */
export function wakeUpBehind(layout, { row, lane, slice }) {
  const task = slice.label.runner ?? mainRowOf(layout, row.track.context)?.track.id;
  const latestUpTo = (/** @type {number} */ time) => layout.wakeUps.findLast((own) => own.slice.label.peer === task && own.slice.begin <= time && own.slice !== slice);
  const isBlocked = slice.label.awaited !== null;
  const isTurn = slice.label.runner !== null || (row.track.kind === "waits" && lane.kind === "slices");
  if (!isBlocked && !isTurn && slice.label.category !== "wake-up") return undefined;
  const found = latestUpTo(isBlocked ? slice.end : slice.begin);
  // A wait that was cut off has none, and a wake-up before a stretch with no detail may not be the latest.
  const isHidden = found && layout.omitted.some(([from, to]) => found.slice.begin < to && from < slice.begin);
  return isHidden || (isBlocked && found && found.slice.begin <= slice.begin) ? undefined : found;
}
