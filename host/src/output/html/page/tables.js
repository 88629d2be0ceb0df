// The run's tables, each in a section of its own.

import { chooseRow, chooseTiming } from "./choice.js";
import { byId, element, fill } from "./dom.js";
import { shownRun } from "./state.js";
import { tableElement } from "./table.js";

/** @import { Table, TableRow } from "./types.js" */

/** @param {Table} table */
function section(table) {
  const actionOf = (/** @type {TableRow} */ row) => {
    const { timing, moment } = row;
    if (timing !== undefined) return () => chooseTiming(timing);
    return moment ? () => chooseRow(table.id, table.rows.indexOf(row), moment) : null;
  };
  return Object.assign(element("section", element("h2", table.title), tableElement(table, actionOf)), { id: table.id });
}

export function showTables() {
  const { tables } = shownRun();
  // The table of boot stages goes above the timeline, since it is what the reader of a boot's trace wants first.
  fill(byId("first-tables"), ...tables.filter(({ id }) => id === "boot").map(section));
  fill(byId("tables"), ...tables.filter(({ id }) => id !== "boot").map(section));
}
