// What the report opens with: a fault, loss, warnings, and each core's load.

import { box, button, byId, element, fill } from "./dom.js";
import { duration, grouped, percent } from "./format.js";
import { chunks, report, show, shownRun, state } from "./state.js";

/** @import { Fault, Run } from "./types.js" */

export function showHeadline() {
  const run = shownRun();
  const facts = [
    `${grouped(run.events)} events in ${duration(run.duration_ns)}`,
    run.imported && `from a ${run.imported}`,
    run.clock && `${run.clock.name} at ${Number((run.clock.hz / 1e6).toPrecision(6))} MHz`,
    !lossOf(run) && (run.closed ? "nothing lost" : "nothing lost up to the last packet"),
    run.overhead && `recording took about ${percent(run.overhead.share)}`,
  ];
  fill(byId("subtitle"), facts.filter(Boolean).join(" · "));

  /** @type {(kind: string, title: string, text: string) => HTMLElement} */
  const alert = (kind, title, text) => element(`p.alert${kind}`, element("b", `${title} `), ...withCode(text));
  const sentence = (/** @type {string} */ text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
  fill(
    byId("alerts"),
    run.fault && faultCard(run.fault),
    lossOf(run) ? alert(run.loss.dropped + run.loss.ringless + run.loss.in_transit + run.loss.damaged_frames > 0 ? ".bad" : "", "Loss:", lossOf(run)) : null,
    ...report.summary.warnings.map((warning) => alert(".warn", "Warning:", sentence(warning.message))),
    ...[...omittedDetail(), ...report.omissions].map((note) => alert("", "Left out:", note)),
  );
  fill(byId("cores"), ...run.cores.filter((core) => core.busy_ns > 0 || !isThreads(run)).map((core) => coreCard(core, run)));
}

/**
 * Messages quote commands and names in backticks.
 * @param {string} text
 */
function withCode(text) {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", part) : part));
}

/** @param {Run} run */
function isThreads(run) {
  return run.imported !== null || run.contexts.some((context) => context.wall_ns !== null);
}

/** @param {Run} run */
function lossOf({ loss, closed }) {
  /** @type {[number, string][]} */
  const counts = [
    [loss.dropped, "events dropped on the target"],
    [loss.overwritten, "older events overwritten"],
    [loss.ringless, "events on cores with no ring"],
    [loss.in_transit, "events lost in transit"],
    [loss.damaged_frames, "damaged frames"],
  ];
  const parts = counts.filter(([count]) => count > 0).map(([count, what]) => `${grouped(count)} ${what}`);
  return parts.length === 0 ? "" : `${closed ? "" : "at least "}${parts.join(", ")}.`;
}

function omittedDetail() {
  if (state.layout.omitted.length === 0) return [];
  const kept = chunks.reduce((count, chunk) => count + chunk.slices.length + chunk.crossing.length, 0);
  return [
    `The timeline has ${grouped(kept)} of ${grouped(report.sliceCount)} slices: the start, the end, and those round the ` +
      "worst instances and any fault. Shaded stretches show only an overview; decode one with --from and --to. " +
      "The tables cover everything.",
  ];
}

/** @param {Fault} fault */
function faultCard(fault) {
  const place = [fault.function, fault.file && `${fault.file}:${fault.line}`].filter(Boolean).join(", ");
  const lastEvents = fault.last_events.map((event) =>
    element("tr", element("td", duration(event.ts_ns - fault.ts_ns)), ...[event.context, event.kind, event.text].map((text) => element("td.text", text))),
  );
  const reach = Math.max(fault.ts_ns - (fault.last_events[0]?.ts_ns ?? 0), 100);
  return element(
    "div.alert.bad",
    element("h2", `Fault: ${fault.cause}`),
    element("p", `At ${duration(fault.ts_ns)}, in ${fault.context} on ${fault.core}`, place && ": ", place && element("b", place)),
    ...fault.open_spans.map((open) => element("p", `Open in ${open.context}: ${open.spans.join(" › ")}`)),
    element("div.scrolls", element("table", element("caption.text.soft", "\u00a0 The last events"), element("tbody", ...lastEvents))),
    button("Show on the timeline", () => {
      show(fault.ts_ns - 2 * reach, fault.ts_ns + reach / 5);
      byId("view").scrollIntoView({ block: "nearest" });
    }),
  );
}

/**
 * @param {Run["cores"][number]} core
 * @param {Run} run
 */
function coreCard(core, run) {
  const [busy, idle, unknown] = [core.busy_ns, core.idle_ns, core.unknown_ns].map((nanos) => nanos / run.duration_ns);
  const width = (/** @type {number} */ share) => ({ width: `${share * 100}%` });
  return element(
    "div.core",
    element("p", element("b", core.name), element("b", `${percent(busy)} busy`)),
    element("div.stack", box("div.fill", width(busy)), box("div", width(idle)), box("div.unknown", width(unknown))),
    element("p.soft", element("span"), element("span", `${percent(idle)} idle`), unknown > 0 && element("span", `${percent(unknown)} unknown`)),
  );
}
