// The details of the span, task or handler that is chosen: all its instances, and where the time of the longest went.

import { chooseTiming, chosenTiming } from "./choice.js";
import { box, button, byId, element, fill } from "./dom.js";
import { dotsOf } from "./dots.js";
import { duration, grouped, moment } from "./format.js";
import { commandFor, lacksDetail } from "./state.js";
import { tableElement } from "./table.js";

/** @import { Instance } from "./choice.js" */
/** @import { Timing } from "./types.js" */

export function showChosen() {
  const [section, chosen] = [byId("chosen"), chosenTiming()];
  if (!chosen) return void fill(section);
  const { id, timing, instance } = chosen;
  const { name, response, worst } = timing;
  const longest = worst.map(({ start_ns, duration_ns, context }) => ({ begin: start_ns, length: duration_ns, context }));
  const rank = longest.findIndex(({ begin, context }) => begin === instance?.begin && context === instance.context);

  const tabs = worst.map((own, index) => {
    const tab = button(`${own.complete ? "" : ">"}${duration(own.duration_ns)}`, () => chooseTiming(id, longest[index]));
    return Object.assign(tab, { ariaPressed: String(index === rank) });
  });
  const dots = timing.dots.map(([begin, length, context]) => ({ begin, length, context }));
  const [plot, draw] = dotsOf([...dots, ...longest], instance, (own) => chooseTiming(id, own));
  const isThinned = response !== null && dots.length < response.count;
  const caption = isThinned ? `${grouped(dots.length)} of them over the run: the longest and the shortest of each stretch.` : "Each of them over the run.";
  const isAlone = worst.length === 1 && (response?.count ?? 0) === Number(worst[0].complete);
  const hadFocus = section.contains(document.activeElement);
  fill(
    section,
    element("h2", name),
    element(
      "div.panes",
      !isAlone && element("div", histogramOf(timing), element("p.soft.caption", `${caption} Choose a dot to go there.`), plot),
      element("div", element("div.bar", element("h3", "The longest"), ...tabs), ...explain(worst[rank], instance)),
    ),
  );
  draw();
  if (hadFocus) tabs[rank]?.focus({ preventScroll: true });
}

/** @param {Timing} timing */
function histogramOf({ response }) {
  if (!response) return element("p", "It has no complete instance.");
  const { count, min_ns, p50_ns, max_ns, bins } = response;
  // A bar's height follows the logarithm of its count, so that a lone outlier shows beside a bar of thousands.
  const height = (/** @type {number} */ own) => `${(Math.log1p(own) / Math.log1p(Math.max(...bins.counts))) * 100}%`;
  const bars = bins.counts.map((own) => Object.assign(box("div.fill", { height: height(own) }), { title: grouped(own) }));
  const scales = `${bins.logarithmic ? "time and count" : "count"} on a log scale`;
  return element(
    "div",
    element("p", `${grouped(count)} complete, with a median of ${duration(p50_ns)}`),
    element("div.histogram", ...bars),
    element("p.ends", element("span", duration(min_ns)), element("span", scales), element("span", duration(max_ns))),
  );
}

/** @type {(longest: Timing["worst"][number] | undefined, instance: Instance | null) => HTMLElement[]} */
function explain(longest, instance) {
  if (longest) {
    const end = longest.complete ? "" : ". Its end was not seen";
    return [element("p.soft", `At ${moment(longest.start_ns, 1000)}, ${longest.place}${end}`), ...longest.tables.map((table) => tableElement(table))];
  }
  if (!instance) return [];
  const { begin, length } = instance;
  const command = lacksDetail(begin, begin + length) ? [element("p", "The timeline has only an overview here. For the detail: ", element("code", commandFor(begin - length, begin + 2 * length)))] : [];
  return [element("p", `The chosen one took ${duration(length)}, at ${moment(begin, 1000)}.`), ...command];
}
