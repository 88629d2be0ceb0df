// Shows a table of what every task is doing at the time of the cursor: its state, its locks and its open spans.

import { extent } from "./address.js";
import { fullName } from "./describe.js";
import { byId, element, fill } from "./dom.js";
import { duration, moment } from "./format.js";
import { rowsOfContext } from "./links.js";
import { slicesIn } from "./rows.js";
import { commandFor, lacksDetail, report, shownRun, state } from "./state.js";
import { tableElement } from "./table.js";

/** @import { Row, Table } from "./types.js" */

/** @type {Table["columns"]} */
const CURSOR_COLUMNS = [
  { title: "Task", help: "Each task, and any handler that runs", content: "text" },
  { title: "State", help: "Running on a core, ready, preempted by a task, or blocked", content: "text" },
  { title: "For", help: "How long it has been so. > marks a state that began before the report does", content: "figure" },
  { title: "Holds", help: "Its locks", content: "text" },
  { title: "In", help: "Its open spans, the outermost first", content: "text" },
];
/**
 * Where the report has no slices at the cursor, the page suggests a command that decodes this many nanoseconds on each
 * side of it.
 */
const ROUND_THE_CURSOR = 10e6;

export function showCursor() {
  const { at, layout } = state;
  const hasTasks = layout.rows.some(({ track, lanes }) => track.isOfATask && lanes.some(({ kind }) => kind === "running"));
  const [first, last] = extent(shownRun());
  if (at === null || at < first || at > last || !hasTasks) return void fill(byId("cursor"));
  const heading = element("h2", `Each task at the cursor ▼, ${moment(at, 1000)}`);
  if (lacksDetail(at)) {
    const command = element("code", commandFor(at - ROUND_THE_CURSOR, at + ROUND_THE_CURSOR));
    return void fill(byId("cursor"), heading, element("p.alert", "This file has only an overview here. For the detail: ", command));
  }
  const contexts = layout.rows.filter(({ track }) => track.kind === "context");
  const rows = contexts.flatMap((row) => stateOf(row, at)).sort((a, b) => a.rank - b.rank);
  const isComplete = rows.filter(({ isTask }) => isTask).length === contexts.filter(({ track }) => track.isOfATask).length;
  const notes = isComplete ? [] : ["A task is left out before it is first seen, and after it is last seen to run or to wait."];
  fill(byId("cursor"), heading, tableElement({ id: "", title: "", columns: CURSOR_COLUMNS, rows, hidden: 0, notes }));
}

/**
 * The table's row for one task or handler, as a list of one or none. There is none for a handler that is not running,
 * nor for a task whose slices all lie before or all lie after `at`.
 * @param {Row} row
 * @param {number} at
 */
function stateOf(row, at) {
  const { rows, byTrack } = state.layout;
  const lasting = (/** @type {Row} */ own) => slicesIn(own, at, at).filter(({ begin, end }) => begin < end);
  const own = rowsOfContext(state.layout, row.track.context);
  const turn = lasting(row).find(({ label }) => label.runner !== null);
  const wait = own.filter(({ track }) => track.kind === "waits").flatMap(lasting)[0];
  const lanes = own.flatMap(({ lanes }) => lanes);
  const isAlive = lanes.some(({ slices }) => slices[0].begin <= at) && lanes.some(({ slices }) => slices[slices.length - 1].end > at);
  if (!turn && !(row.track.isOfATask && isAlive)) return [];

  // A task can have both a wait and a turn on a core: it runs while it spins, and for a moment after it blocks. The
  // wait says more, so the wait is shown.
  const running = turn && `running on ${byTrack.get(turn.track)?.name}`;
  const since = (wait ?? turn)?.begin;
  const locks = rows.filter((lock) => lock.track.kind === "lock" && lasting(lock).some(({ label }) => label.peer === row.track.id));
  const spans = own.flatMap(lasting).filter(({ label }) => ["span", "incomplete"].includes(label.category));
  const cells = [
    fullName(row),
    wait?.name ?? running ?? (isLastCoreIdle(row, at) ? "idle" : "not running"),
    since === undefined ? "-" : `${since <= shownRun().start_ns ? ">" : ""}${duration(at - since)}`,
    locks.map(({ name }) => name).join(", ") || "-",
    spans.map(({ name }) => name).join(" > ") || "-",
  ];
  return [{ cells, isTask: row.track.isOfATask, rank: turn ? 0 : !wait ? 3 : wait.label.awaited === null ? 1 : 2 }];
}

/**
 * Whether the core on which the task last ran is idle. A kernel's idle task has no turn while it idles, and must not
 * be called "not running" then. A filter removes turns, so a filtered report cannot tell.
 * @type {(row: Row, at: number) => boolean}
 */
function isLastCoreIdle({ lanes }, at) {
  const lastTurn = lanes.find(({ kind }) => kind === "running")?.slices.findLast(({ end }) => end <= at);
  const core = lastTurn && state.layout.byTrack.get(lastTurn.track);
  return !report.isFiltered && core !== undefined && slicesIn(core, at, at).every(({ label }) => label.category !== "activity");
}
