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
 * The rows of `subjects`, of the objects that those wait for or hold in a stretch, and of the other tasks that do.
 * @type {(layout: Layout, subjects: Row[], from: number, to: number) => Row[]}
 */
export function relatedRows(layout, subjects, from, to) {
  const contextOf = (/** @type {number | null} */ track) => layout.byTrack.get(track ?? 0)?.track.context ?? null;
  // Each pair is a context and an object.
  const uses = layout.rows.flatMap((row) => {
    const slices = ["waits", "lock"].includes(row.track.kind) ? slicesIn(row, from, to) : [];
    return slices.map(({ label }) => ({ context: row.track.context ?? contextOf(label.peer), object: row.track.object ?? label.awaited }));
  });
  const contexts = new Set(subjects.map(({ track }) => track.context));
  const objects = new Set([...subjects.map(({ track }) => track.object), ...uses.filter(({ context }) => context !== null && contexts.has(context)).map(({ object }) => object)]);
  const objectRows = layout.rows.filter(({ track }) => track.object !== null && objects.has(track.object));
  const drawn = new Set(objectRows.map(({ track }) => track.object));
  for (const { context, object } of uses) if (drawn.has(object)) contexts.add(context);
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
