// Colours. Slices have Paul Tol's light scheme, which colour-blind readers can tell apart, under dark text.

const FILLS = ["#77aadd", "#ee8866", "#44bb99", "#eedd88", "#ffaabb", "#99ddff", "#bbcc33"];
export const SLICE_INK = "#14171c";
export const PALE = "#c4c9d1";

/** @type {Map<string, string>} */
const given = new Map();
let turn = 0;
/** @type {Map<string, CanvasPattern | string>} */
const hatchings = new Map();

/**
 * `cc#17` is one of the tasks that are called `cc`.
 * @param {string} name
 */
export function familyOf(name) {
  return name.replace(/#\w+$/, "");
}

/**
 * Names get the colours in turn, so that the first few never share one. Tasks of one name do.
 * @param {string} name
 * @returns {string}
 */
export function colourOf(name) {
  let colour = given.get(name);
  if (!colour) given.set(name, (colour = familyOf(name) === name ? FILLS[turn++ % FILLS.length] : colourOf(familyOf(name))));
  return colour;
}

/**
 * Starts the turns again, with these.
 * @param {string[]} names
 */
export function dealColours(names) {
  given.clear();
  turn = 0;
  names.forEach((name) => colourOf(name));
}

/**
 * A task's or a mutex's state has a colour by its meaning. An ordinary wait is pale.
 * @param {string} state
 */
export function colourOfState(state) {
  if (state.startsWith("held by ")) return colourOf(state.slice("held by ".length));
  if (/^(blocked on an? (delay|event)|suspended)$/.test(state)) return PALE;
  return state.startsWith("blocked") ? FILLS[1] : FILLS[3];
}

/** The page's own colours, for a canvas. */
export function theme() {
  const style = getComputedStyle(document.documentElement);
  const names = ["card", "ink", "soft", "line", "stripe", "accent", "bad", "veil", "chosen"];
  return Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`)]));
}

/**
 * Stripes, which stand for unknown time.
 * @param {CanvasRenderingContext2D} pen
 * @param {string} colour
 */
export function hatching(pen, colour) {
  const known = hatchings.get(colour);
  if (known) return known;
  const tile = new OffscreenCanvas(6, 6);
  const tilePen = /** @type {OffscreenCanvasRenderingContext2D} */ (tile.getContext("2d"));
  tilePen.fillStyle = colour;
  for (let step = 0; step < 6; step++) tilePen.fillRect(step, 5 - step, 1, 1);
  const pattern = pen.createPattern(tile, "repeat") ?? colour;
  hatchings.set(colour, pattern);
  return pattern;
}
