// Builds the element for a table whose cells are already text, and lets the reader sort it by a column.

import { box, button, element } from "./dom.js";
import { grouped } from "./format.js";
import { colourOf } from "./palette.js";

/** @import { Table, TableRow } from "./types.js" */

/** @type {Record<string, number>} */
const UNITS = { ns: 1, us: 1e3, ms: 1e6, s: 1e9, min: 6e10, h: 36e11 };

/**
 * The number by which a figure's cell is sorted, parsed from its text. Times are converted to nanoseconds, and a cell
 * with no number counts as the smallest.
 * @param {string} cell
 */
function sizeOf(cell) {
  const [, digits, unit] = cell.replaceAll(",", "").match(/(-?\d[\d.]*(?:e[-+]?\d+)?) ?(\w*)/) ?? [];
  return digits === undefined ? -Number.MAX_VALUE : Number(digits) * (Object.hasOwn(UNITS, unit) ? UNITS[unit] : 1);
}

/**
 * @param {Table} table
 * @param {(row: TableRow) => (() => void) | null} [actionOf] what choosing a row does
 */
export function tableElement({ columns, rows, hidden, notes }, actionOf) {
  const lines = rows.map((row) => {
    const action = actionOf?.(row);
    const cells = row.cells.map((text, index) => {
      const { content } = columns[index];
      if (content === "picture" && row.bar) return element("td", bar(row.bar, colourOf(row.cells[0].replace(/^(span|stage|preempted by) /, ""))));
      const cell = element(`td.${content}`, index === 0 && action ? button(text || '""', action) : text);
      // The style cuts long text short, so the tooltip has the whole of it.
      if (content === "text") cell.title = cell.textContent ?? "";
      return cell;
    });
    return { row, line: element("tr", ...cells) };
  });
  const body = element("tbody", ...lines.map(({ line }) => line));
  const heads = columns.map(({ title, help, content }, index) => {
    const sort = () => {
      const isAscending = head.ariaSort ? head.ariaSort === "descending" : content === "text";
      heads.forEach((other) => (other.ariaSort = null));
      head.ariaSort = isAscending ? "ascending" : "descending";
      lines.sort((a, b) => {
        const [left, right] = (isAscending ? [a, b] : [b, a]).map(({ row }) => row.cells[index]);
        return content === "text" ? left.localeCompare(right) : sizeOf(left) - sizeOf(right);
      });
      body.append(...lines.map(({ line }) => line));
    };
    /** @type {HTMLElement} */
    const head = element(content === "figure" ? "th" : "th.text", content === "picture" ? title : button(title.trim(), sort));
    head.title = help;
    return head;
  });
  const rest = hidden > 0 ? [`${grouped(hidden)} more rows are left out. A filter chooses others.`] : [];
  return element(
    "div",
    rows.length > 0 && element("div.scrolls", element("table", element("thead", element("tr", ...heads)), body)),
    ...[...rest, ...notes].map((note) => element("p.soft.note", note)),
  );
}

/** @type {(place: [number, number], background: string) => HTMLElement} */
const bar = ([start, share], background) => box("div.span-bar", { marginLeft: `${start * 100}%`, width: `${share * 100}%`, background });
