// The tables, and what choosing one of their rows shows.

import { box, button, byId, element, fill } from "./dom.js";
import { duration, grouped, moment, percent } from "./format.js";
import { PALE, colourOf } from "./palette.js";
import { report, show, shownRun, state, update } from "./state.js";

/** @import { Instance, Timing } from "./types.js" */

/**
 * A title, each row's value, and how a number is written.
 * @template Item
 * @typedef {[string, (item: Item) => string | number | HTMLElement | null | undefined, ((value: number) => string)?]} Column
 */

/**
 * @template Item
 * @param {Item[]} items
 * @param {Column<Item>[]} wanted a column in which no row has a value is left out
 * @param {(item: Item) => Timing | undefined} [timingOf] what choosing a row chooses
 */
function table(items, wanted, timingOf) {
  const columns = wanted.filter(([, value]) => items.some((item) => (value(item) ?? null) !== null));
  const rows = items.map((item) => {
    const timing = timingOf?.(item);
    const cells = columns.map(([, value, write], index) => {
      const cell = value(item) ?? "–";
      const content = typeof cell === "number" ? (write ?? String)(cell) : cell;
      return element(write ? "td" : "td.text", index === 0 && timing ? button(String(content) || '""', () => choose(timing)) : content);
    });
    const row = element("tr", ...cells);
    if (timing) row.dataset.key = keyOf(timing);
    return { item, row };
  });
  const body = element("tbody", ...rows.map(({ row }) => row));
  const heads = columns.map(([title, value, write]) => {
    const sort = () => {
      const isAscending = head.ariaSort ? head.ariaSort === "descending" : !write;
      heads.forEach((other) => (other.ariaSort = null));
      head.ariaSort = isAscending ? "ascending" : "descending";
      rows.sort((a, b) => {
        const [left, right] = isAscending ? [value(a.item), value(b.item)] : [value(b.item), value(a.item)];
        return write ? Number(left ?? -1) - Number(right ?? -1) : String(left).localeCompare(String(right));
      });
      body.append(...rows.map(({ row }) => row));
    };
    /** @type {HTMLElement} */
    const head = element(write ? "th" : "th.text", title && button(title, sort));
    return head;
  });
  return element("div.scrolls", element("table", element("thead", element("tr", ...heads)), body));
}

/** @type {<Item>(id: string, title: string, items: Item[], columns: Column<Item>[], timingOf?: (item: Item) => Timing | undefined) => void} */
const section = (id, title, items, columns, timingOf) =>
  void fill(byId(id), ...(items.length > 0 ? [element("h2", title), table(items, columns, timingOf)] : []));

export function showTables() {
  const run = shownRun();
  const spanTimings = run.timing.filter((timing) => timing.kind === "span");
  /** @type {[string, "total_ns" | "self_ns" | "net_ns" | "min_ns" | "p50_ns" | "p99_ns" | "max_ns"][]} */
  const times = [["Total", "total_ns"], ["Self", "self_ns"], ["Net", "net_ns"], ["Min", "min_ns"], ["p50", "p50_ns"], ["p99", "p99_ns"], ["Max", "max_ns"]];
  /** @type {Column<(typeof run.spans)[number]>[]} */
  const timeColumns = times.map(([title, field]) => [title, (span) => (span.count > 0 ? span[field] : null), duration]);
  section("spans", "Spans", run.spans, [
    ["Name", (span) => span.name],
    ["Count", (span) => span.count, grouped],
    ...timeColumns,
    ["Incomplete", (span) => span.incomplete || null, grouped],
  ], (span) => spanTimings[run.spans.indexOf(span)]);

  /** @type {(context: (typeof run.contexts)[number]) => Timing | undefined} */
  const timingOf = ({ name, kind, core }) =>
    run.timing.find((own) => own.name === name && own.kind === kind && (kind !== "interrupt" || own.core === core));
  section("contexts", "Tasks and interrupts", run.contexts, [
    ["Name", (own) => own.name],
    ["Kind", (own) => own.kind],
    ["Core", (own) => (run.cores.length > 1 ? own.core : null)],
    ["Priority", (own) => own.priority, String],
    ["Time", (own) => own.wall_ns ?? own.run_ns, duration],
    ["Share", (own) => (own.wall_ns ?? own.run_ns) / run.duration_ns, percent],
    ["Period", (own) => timingOf(own)?.period?.mean_ns, duration],
    ["Jitter", (own) => timingOf(own)?.jitter_ns, duration],
    ["Latency max", (own) => timingOf(own)?.latency?.max_ns, duration],
    ["Response max", (own) => timingOf(own)?.response?.max_ns || null, duration],
  ], timingOf);

  section("buses", "Buses", run.buses, [
    ["Name", (bus) => bus.name],
    ["Transactions", (bus) => bus.transactions, grouped],
    ["Errors", (bus) => bus.errors, grouped],
    ["Bytes", (bus) => bus.bytes, grouped],
    ["Utilisation", (bus) => bus.utilisation, percent],
  ]);
  section("flows", "Flows", run.flows, [
    ["To", (flow) => flow.name],
    ["Count", (flow) => flow.count, grouped],
    ["Min", (flow) => flow.min_ns, duration],
    ["p50", (flow) => flow.p50_ns, duration],
    ["Max", (flow) => flow.max_ns, duration],
  ]);

  const first = run.stages[0]?.start_ns;
  const length = Math.max(1, ...run.stages.map((stage) => stage.start_ns + stage.duration_ns - first));
  section("boot", "Boot", run.stages, [
    ["Stage", (stage) => stage.name + (stage.is_prompt ? " (prompt)" : "")],
    ["Core", (stage) => stage.core],
    ["", (stage) => bar((stage.start_ns - first) / length, stage.duration_ns / length, colourOf(stage.name))],
    ["Gap before", (stage) => (stage.gap_is_known ? stage.gap_before_ns : "unknown"), duration],
    ["Start", (stage) => stage.start_ns, duration],
    ["Time", (stage) => (stage.certainty === "exact" ? stage.duration_ns : SIGNS[stage.certainty] + duration(stage.duration_ns)), duration],
  ]);
}

const SIGNS = { about: "~ ", at_least: "≥ ", at_most: "≤ " };

/** @type {(start: number, share: number, background: string) => HTMLElement} */
const bar = (start, share, background) => box("div.span-bar", { marginLeft: `${start * 100}%`, width: `${share * 100}%`, background });

/** @param {Timing} timing */
function keyOf(timing) {
  return `${timing.kind === "interrupt" ? `${timing.core} ` : ""}${timing.kind}:${timing.name}`;
}

/** @param {Timing} timing */
function choose(timing) {
  update({ chosen: keyOf(timing) });
  if (timing.worst.length > 0) jumpTo(timing.worst[0], timing);
  requestAnimationFrame(() => {
    byId("chosen").querySelector("button")?.focus({ preventScroll: true });
    byId("view").scrollIntoView({ block: "start" });
  });
}

/**
 * @param {Instance} instance
 * @param {Timing} timing
 */
function jumpTo({ start_ns: a, duration_ns }, { name }) {
  const b = a + duration_ns;
  const places = state.layout.rows.flatMap((row) =>
    row.lanes.flatMap((lane) => lane.slices.filter((slice) => slice.begin === a && slice.end === b && slice.name === name).map((slice) => ({ row, lane, slice }))),
  );
  show(a - duration_ns / 4, b + duration_ns / 4);
  update({ a, b, selected: places.at(-1) ?? null });
}

export function showChosen() {
  const index = shownRun().timing.findIndex((timing) => keyOf(timing) === state.chosen);
  const [timing, bins] = [shownRun().timing[index], report.histograms[state.run][index]];
  document.querySelectorAll("tr").forEach((row) => (row.ariaCurrent = row.dataset.key === state.chosen ? "true" : null));
  if (!timing?.response?.count || !bins) {
    return void fill(byId("chosen"), timing && element("p", element("b", timing.name), " has no complete instance."));
  }
  const { count, min_ns, p50_ns, max_ns } = timing.response;
  // By the logarithm, so that a lone outlier shows beside thousands.
  const height = (/** @type {number} */ own) => `${(Math.log1p(own) / Math.log1p(Math.max(...bins.counts))) * 100}%`;
  const bars = bins.counts.map((own) => Object.assign(box("div.fill", { height: height(own) }), { title: grouped(own) }));
  const scales = `${bins.logarithmic ? "time and count" : "count"} on a log scale`;

  const blame = element("div");
  const tabs = timing.worst.map((instance, rank) =>
    button(duration(instance.duration_ns), () => {
      explain(rank);
      jumpTo(instance, timing);
    }),
  );
  const explain = (/** @type {number} */ rank) => {
    tabs.forEach((tab, other) => (tab.ariaPressed = String(other === rank)));
    fill(blame, ...split(timing.worst[rank]));
  };
  if (tabs.length > 0) explain(0);
  fill(
    byId("chosen"),
    element("h2", timing.name),
    element(
      "div.panes",
      element(
        "div",
        element("p", `${grouped(count)} complete, with a median of ${duration(p50_ns)}`),
        element("div.histogram", ...bars),
        element("p.ends", element("span", duration(min_ns)), element("span", scales), element("span", duration(max_ns))),
      ),
      element("div", element("div.bar", element("h3", "The longest"), ...tabs), blame),
    ),
  );
}

/** @param {Instance} instance */
function split({ parts, start_ns, duration_ns, context, core }) {
  const rest = duration_ns - parts.reduce((sum, part) => sum + part.ns, 0);
  const all = rest > 0 ? [...parts, { kind: "rest", name: "", ns: rest, count: 1 }] : parts;
  /** @type {Record<string, (name: string) => string>} */
  const wording = {
    own: () => "its own code",
    child: (name) => (name ? `span ${name}` : "spans that cross its edge"),
    preempted: (name) => `preempted by ${name}`,
    waiting: (name) => (name ? `waiting, ${name}` : "waiting"),
    rest: () => "smaller parts",
  };
  return [
    element("p.soft", `At ${moment(start_ns, 1000)}, in ${context} on ${core}`),
    table(all, [
      ["Spent on", (part) => wording[part.kind](part.name) + (part.count > 1 ? ` (${grouped(part.count)}×)` : "")],
      ["", (part) => bar(0, part.ns / duration_ns, part.name && part.kind !== "waiting" ? colourOf(part.name) : PALE)],
      ["Time", (part) => part.ns, duration],
      ["Share", (part) => part.ns / duration_ns, percent],
    ]),
  ];
}
