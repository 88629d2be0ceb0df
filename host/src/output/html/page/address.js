// Reads and writes the *address*: the URL's fragment, which holds the page's whole state, so that Back, a reload and a
// link all bring the same view.
//
// The address refers to findings, rows and slices by their ids and indices, so it fits only the report that made it.

/** @import { Address, Report } from "./types.js" */

/** The narrowest view, in nanoseconds. */
export const NARROWEST = 20;

/**
 * The widest view of a run: its whole time, and a little after it so that its last event can be seen.
 * @param {import("./types.js").Run} run
 * @returns {[number, number]}
 */
export function extent({ start_ns, duration_ns }) {
  return [start_ns, start_ns + Math.max(Math.ceil(duration_ns * 1.005), NARROWEST)];
}

/**
 * Parses an address. By default the view is the whole of the first run that has a finding, or else of the first run.
 * @param {Report} report
 * @param {string} [hash]
 * @returns {Address}
 */
export function readAddress({ runs }, hash = location.hash) {
  const fields = new URLSearchParams(hash.slice(1));
  const text = (/** @type {string} */ name) => fields.get(name) ?? "";
  const number = (/** @type {string} */ name) => (text(name) && Number.isFinite(Number(text(name))) ? Number(text(name)) : null);
  const run = runs[number("run") ?? -1] ? Number(number("run")) : Math.max(0, runs.findIndex((run) => run.findings.length > 0));
  const [left, right] = [number("from"), number("to")];
  const [from, to] = left !== null && right !== null && left < right ? [left, right] : extent(runs[run]);
  return {
    run,
    from,
    to,
    a: number("a"),
    b: number("b"),
    at: number("at"),
    search: text("search"),
    choice: text("choice"),
    instance: text("instance"),
    slice: text("slice"),
    flame: text("flame"),
    theme: text("theme"),
  };
}

/**
 * @param {Address} address
 * @param {boolean} isJump whether Back returns to the address before
 */
export function writeAddress({ run, from, to, a, b, at, search, choice, instance, slice, flame, theme }, isJump) {
  const fields = Object.entries({ run, from: Math.round(from), to: Math.round(to), a, b, at, search, choice, instance, slice, flame, theme });
  const given = fields.filter(([, value]) => value !== null && value !== "").map(([name, value]) => [name, String(value)]);
  history[isJump ? "pushState" : "replaceState"](null, "", `#${new URLSearchParams(given)}`);
}
