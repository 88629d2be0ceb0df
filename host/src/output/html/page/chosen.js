// What choosing a row or a finding shows: its moment and, for a span or a task, its longest instances.

import { box, button, byId, element, fill } from "./dom.js";
import { duration, grouped, moment } from "./format.js";
import { jump, shownRun, state, update } from "./state.js";
import { tableElement } from "./table.js";

/**
 * Shows a stretch, with the cursors at its ends.
 * @param {number} a
 * @param {number} b
 */
export function goTo(a, b) {
  const margin = b > a ? (b - a) / 4 : shownRun().duration_ns / 200;
  jump(a - margin, b + margin);
  update({ a, b: b > a ? b : null, selected: null });
  byId("view").scrollIntoView({ block: "start" });
}

/**
 * @param {number} chosen the timing's number
 * @param {number} [rank] which of its longest instances
 */
export function choose(chosen, rank = 0) {
  const { name, worst } = shownRun().timings[chosen];
  if (worst[rank]) {
    const [a, b] = [worst[rank].start_ns, worst[rank].start_ns + worst[rank].duration_ns];
    const places = state.layout.rows.flatMap((row) =>
      row.lanes.flatMap((lane) => lane.slices.filter((slice) => slice.begin >= a && slice.end <= b && slice.name === name).map((slice) => ({ row, lane, slice }))),
    );
    goTo(a, b);
    // A task's cycle is no one slice, so its last stretch stands for it.
    update({ selected: places.findLast(({ slice }) => slice.begin === a && slice.end === b) ?? places.at(-1) ?? null });
  }
  update({ chosen, rank });
  requestAnimationFrame(() => /** @type {HTMLElement | null} */ (byId("chosen").querySelector("[aria-pressed=true]"))?.focus({ preventScroll: true }));
}

export function showChosen() {
  const { chosen } = state;
  const timing = chosen === null ? undefined : shownRun().timings[chosen];
  if (chosen === null || !timing?.response || !timing.bins) {
    return void fill(byId("chosen"), timing ? element("p", element("b", timing.name), " has no complete instance.") : null);
  }
  const { name, bins, worst } = timing;
  const { count, min_ns, p50_ns, max_ns } = timing.response;
  // By the logarithm, so that a lone outlier shows beside thousands.
  const height = (/** @type {number} */ own) => `${(Math.log1p(own) / Math.log1p(Math.max(...bins.counts))) * 100}%`;
  const bars = bins.counts.map((own) => Object.assign(box("div.fill", { height: height(own) }), { title: grouped(own) }));
  const scales = `${bins.logarithmic ? "time and count" : "count"} on a log scale`;

  const instance = worst[state.rank] ?? worst[0];
  const tabs = worst.map((own, rank) => Object.assign(button(`${own.complete ? "" : ">"}${duration(own.duration_ns)}`, () => choose(chosen, rank)), { ariaPressed: String(own === instance) }));
  const blame = instance ? [element("p.soft", `At ${moment(instance.start_ns, 1000)}, ${instance.place}`), ...instance.tables.map((table) => tableElement(table))] : [];
  fill(
    byId("chosen"),
    element("h2", name),
    element(
      "div.panes",
      element(
        "div",
        element("p", `${grouped(count)} complete, with a median of ${duration(p50_ns)}`),
        element("div.histogram", ...bars),
        element("p.ends", element("span", duration(min_ns)), element("span", scales), element("span", duration(max_ns))),
      ),
      element("div", element("div.bar", element("h3", "The longest"), ...tabs), ...blame),
    ),
  );
}
