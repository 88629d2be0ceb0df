// Chooses the page's colours. Slices are filled from Paul Tol's light scheme, whose colours colour-blind readers can
// tell apart, and their text is dark in both themes.

const FILLS = ["#77aadd", "#ee8866", "#44bb99", "#eedd88", "#ffaabb", "#99ddff", "#bbcc33"];
export const SLICE_INK = "#14171c";
export const PALE = "#c4c9d1";

/** @type {Map<string, string>} */
const given = new Map();
let turn = 0;
/** @type {Map<string, CanvasPattern | string>} */
const hatchings = new Map();

/**
 * A task's name without the id that tells it from other tasks of that name: `cc#17` gives `cc`.
 * @param {string} name
 */
export function familyOf(name) {
  return name.replace(/#\w+$/, "");
}

/**
 * The colour of a name. Each new name gets the next colour, so the first few names never share one. Tasks of one name,
 * such as `cc#17` and `cc#18`, have the same colour.
 * @param {string} name
 * @returns {string}
 */
export function colourOf(name) {
  let colour = given.get(name);
  if (!colour) given.set(name, (colour = familyOf(name) === name ? FILLS[turn++ % FILLS.length] : colourOf(familyOf(name))));
  return colour;
}

/**
 * Forgets which name has which colour, and gives the first colours to `names`, in order.
 * @param {string[]} names
 */
export function dealColours(names) {
  given.clear();
  turn = 0;
  names.forEach((name) => colourOf(name));
}

/**
 * The colour for a state of a task or a lock, chosen from the state's text. A hold has its holder's colour. Delays,
 * waits for an event and suspensions are ordinary, so they are pale and other waits stand out.
 * @param {string} state
 */
export function colourOfState(state) {
  if (state.startsWith("held by ")) return colourOf(state.slice("held by ".length));
  if (/^(blocked on an? (delay|event)|suspended)$/.test(state)) return PALE;
  return state.startsWith("blocked") ? FILLS[1] : FILLS[3];
}

/** The current theme's colours, read from the CSS variables, which a canvas cannot use directly. */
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
