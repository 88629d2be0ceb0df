// Draws the scatter plot of the chosen span, task or handler: a dot for each instance, at its start time and its
// duration. This shows patterns that a histogram hides, such as a spike that comes every ten seconds.

import { extent } from "./address.js";
import { element, prepare } from "./dom.js";
import { duration, moment } from "./format.js";
import { theme } from "./palette.js";
import { shownRun } from "./state.js";

/** @import { Instance } from "./choice.js" */

const DOTS_HEIGHT = 160;
const DOTS_AXIS = 68;
const DOTS_MARGIN = 8;
/** A click finds a dot from up to this many pixels away. */
const DOT_REACH = 12;

/**
 * Returns the plot's canvas, and a function that draws it. Call that function only once the canvas is in the document,
 * since the canvas has no width before then.
 * @param {Instance[]} instances
 * @param {Instance | null} chosen
 * @param {(instance: Instance) => void} choose
 * @returns {[HTMLElement, () => void]}
 */
export function dotsOf(instances, chosen, choose) {
  const plot = Object.assign(element("canvas.dots"), { role: "img", ariaLabel: "Each instance's time, over the run" });
  const [[first, last], longest] = [extent(shownRun()), Math.max(1, ...instances.map(({ length }) => length))];
  const base = DOTS_HEIGHT - 20;
  const pointOf = (/** @type {Instance} */ { begin, length }) => [
    DOTS_AXIS + ((begin - first) / (last - first)) * (plot.clientWidth - DOTS_AXIS),
    base - (length / longest) * (base - DOTS_MARGIN),
  ];
  const nearest = (/** @type {MouseEvent} */ { offsetX, offsetY }) => {
    const distances = instances.map(pointOf).map(([x, y]) => Math.hypot(x - offsetX, y - offsetY));
    const least = Math.min(...distances);
    return least <= DOT_REACH ? instances[distances.indexOf(least)] : null;
  };
  plot.addEventListener("click", (event) => [nearest(event)].forEach((own) => own && choose(own)));
  plot.addEventListener("pointermove", (event) => {
    const own = nearest(event);
    plot.title = own ? `${duration(own.length)} at ${moment(own.begin, 1000)}` : "";
    plot.style.cursor = own ? "pointer" : "";
  });

  const draw = () => {
    const [pen, colours] = [prepare(plot, DOTS_HEIGHT), theme()];
    pen.textAlign = "right";
    for (const share of [0, 0.5, 1]) {
      const y = Math.round(base - share * (base - DOTS_MARGIN));
      pen.fillStyle = colours.line;
      pen.fillRect(DOTS_AXIS, y, plot.clientWidth, 1);
      pen.fillStyle = colours.soft;
      pen.fillText(duration(longest * share), DOTS_AXIS - 8, y);
    }
    pen.fillText(moment(last, (last - first) / 1000), plot.clientWidth, DOTS_HEIGHT - 8);
    pen.textAlign = "left";
    pen.fillText(moment(first, (last - first) / 1000, last), DOTS_AXIS, DOTS_HEIGHT - 8);
    Object.assign(pen, { fillStyle: colours.accent, strokeStyle: colours.ink, lineWidth: 2 });
    /** @type {(instance: Instance, radius: number) => void} */
    const circle = (instance, radius) => {
      const [x, y] = pointOf(instance);
      pen.beginPath();
      pen.arc(x, y, radius, 0, 2 * Math.PI);
    };
    for (const instance of instances) {
      circle(instance, 2.2);
      pen.fill();
    }
    if (!chosen) return;
    circle(chosen, 6);
    pen.stroke();
  };
  return [plot, draw];
}
