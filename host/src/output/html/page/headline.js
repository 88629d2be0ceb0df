// What the report opens with: the findings, loss, warnings, and each core's load.

import { chooseFinding } from "./choice.js";
import { box, button, byId, element, fill } from "./dom.js";
import { grouped, percent } from "./format.js";
import { keptSlices, report, shownRun, state } from "./state.js";
import { tableElement } from "./table.js";

/** @import { Finding, Run } from "./types.js" */

export function showHeadline() {
  const run = shownRun();
  const facts = [...run.heading, ...(run.has_loss ? [] : [run.loss]), ...(run.overhead ? [run.overhead] : [])];
  fill(byId("subtitle"), ...facts.map((fact) => element("span", ...withCode(fact))));

  /** @type {(kind: string, title: string, text: string) => HTMLElement} */
  const alert = (kind, title, text) => element(`p.alert${kind}`, element("b", title), ...withCode(text));
  const sentence = (/** @type {string} */ text) => ` ${text[0].toUpperCase()}${text.slice(1)}.`;
  fill(
    byId("alerts"),
    ...run.findings.map((finding, index) => findingCard(finding, index, run)),
    run.has_loss && alert(".bad", run.loss, ""),
    ...report.warnings.map((warning) => alert(".warn", "Warning:", sentence(warning.message))),
    ...[...omittedDetail(), ...report.omissions].map((note) => alert("", "Left out:", ` ${note}`)),
  );
  fill(byId("cores"), ...run.cores.map((core) => coreCard(core, run)));
}

/**
 * Splits a message into text and `code` elements. tracehost's messages quote commands and names in backticks.
 * @param {string} text
 */
function withCode(text) {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", part) : part));
}

function omittedDetail() {
  if (state.layout.omitted.length === 0) return [];
  return [
    `The timeline has ${grouped(keptSlices())} of ${grouped(report.sliceCount)} slices: the start, the end, and those round the ` +
      "worst instances, each instant's first and any fault. Shaded stretches show only an overview; decode one with --from and --to. " +
      "The tables cover everything.",
  ];
}

/**
 * @param {Finding} finding
 * @param {number} index
 * @param {Run} run
 */
function findingCard({ code, message, certain }, index, { fault }) {
  const details = code === "fault" && fault ? [...fault.details.map((line) => element("p", line)), tableElement(fault.last_events)] : [];
  const show = button("Show", () => chooseFinding(index));
  return element(`div.alert.finding${certain ? ".bad" : ".suspicion"}`, element("div.bar", element(certain ? "b" : "span", message), show), ...details);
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
    element("p", element("b", core.name), element("b", `${percent(busy)} busy${report.isFiltered ? " in all" : ""}`)),
    element("div.stack", box("div.fill", width(busy)), box("div", width(idle)), box("div.unknown", width(unknown))),
    element("p.soft", element("span"), element("span", `${percent(idle)} idle`), unknown > 0 && element("span", `${percent(unknown)} unknown`)),
  );
}
