// The run's tables, each in a section of its own.

import { choose, goTo } from "./chosen.js";
import { byId, element, fill } from "./dom.js";
import { shownRun } from "./state.js";
import { tableElement } from "./table.js";

/** @import { Table, TableRow } from "./types.js" */

/** @param {TableRow} row */
function actionOf({ timing, moment }) {
  if (timing !== undefined) return () => choose(timing);
  return moment ? () => goTo(...moment) : null;
}

/** @param {Table} table */
function section(table) {
  return Object.assign(element("section", element("h2", table.title), tableElement(table, actionOf)), { id: table.id });
}

export function showTables() {
  const { tables } = shownRun();
  // A waterfall is what a boot's reader has come for.
  fill(byId("first-tables"), ...tables.filter(({ id }) => id === "boot").map(section));
  fill(byId("tables"), ...tables.filter(({ id }) => id !== "boot").map(section));
}
