// Helpers that build the page's elements. Text from a trace must only ever become a text node, and never be parsed as
// HTML, or a name in the trace could inject markup.

import { printable } from "./format.js";

/** @typedef {Node | string | null | false} Child */

/**
 * @param {string} tag with any classes, as in `div.alert.bad`
 * @param {Child[]} children
 */
export function element(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const made = document.createElement(name);
  made.classList.add(...classes);
  return fill(made, ...children);
}

/**
 * @param {HTMLElement} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flatMap((child) => (typeof child === "string" ? printable(child) : child || [])));
  return parent;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} text
 * @param {() => void} act
 */
export function button(text, act) {
  const made = element("button", text);
  made.addEventListener("click", act);
  return made;
}

/**
 * @param {string} tag
 * @param {Partial<CSSStyleDeclaration>} style
 */
export function box(tag, style) {
  const made = element(tag);
  Object.assign(made.style, style);
  return made;
}

/**
 * Sizes a canvas for the screen's pixels, and clears it.
 * @param {HTMLElement} canvas
 * @param {number} height
 */
export function prepare(canvas, height) {
  const own = /** @type {HTMLCanvasElement} */ (canvas);
  own.style.height = `${height}px`;
  const size = [own.clientWidth, height].map((length) => Math.round(length * devicePixelRatio));
  if (own.width !== size[0] || own.height !== size[1]) [own.width, own.height] = size;
  const pen = /** @type {CanvasRenderingContext2D} */ (own.getContext("2d"));
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";
  return pen;
}
