// Formats numbers and names in the same way as tracehost does for the terminal.

/**
 * For each unit: the least duration that is shown in it and its own length, both in nanoseconds, and its name.
 * @type {[number, number, string][]}
 */
const SCALES = [[36e12, 36e11, "h"], [1e12, 6e10, "min"], [1e9, 1e9, "s"], [1e6, 1e6, "ms"], [1e3, 1e3, "us"]];

/** @param {number} nanos */
export function duration(nanos) {
  const size = Math.abs(nanos);
  const [, scale, unit] = SCALES.find(([least]) => size >= least * 0.99995) ?? [];
  if (!scale) return `${Math.round(nanos)} ns`;
  const value = size / scale;
  return `${(nanos / scale).toFixed(value < 9.9995 ? 3 : value < 99.995 ? 2 : 1)} ${unit}`;
}

/**
 * A time with no rounding, in the form that `--from` and `--to` take, such as `1.5ms`.
 * @param {number} nanos
 */
export function typed(nanos) {
  return moment(Math.round(nanos), 1, Math.min(nanos, 1e9)).replace(/(\.\d*?)0* /, "$1 ").replace(/\.? /, "");
}

/**
 * A point in time, with enough digits to tell it from a time that is `step` away. From 1,000 s on, it is given in
 * hours, minutes and seconds.
 * @param {number} nanos
 * @param {number} step
 * @param {number} [largest] chooses the unit
 */
export function moment(nanos, step, largest = nanos) {
  const digits = [9, 6, 3].find((digits) => Math.abs(largest) >= 10 ** digits) ?? 0;
  const decimals = Math.min(digits, Math.max(0, digits - Math.floor(Math.log10(step))));
  const text = (nanos / 10 ** digits).toFixed(decimals);
  if (largest < 1e12) return `${text} ${["ns", "us", "ms", "s"][digits / 3]}`;
  const seconds = Math.floor(Number(text));
  const [minute, second] = [Math.floor(seconds / 60) % 60, seconds % 60].map((part) => String(part).padStart(2, "0"));
  return `${Math.floor(seconds / 3600)}:${minute}:${second}${text.slice(String(seconds).length)}`;
}

/** @param {number} count */
export function grouped(count) {
  return count.toLocaleString("en");
}

/** @param {number} share */
export function percent(share) {
  if (!Number.isFinite(share)) return "–";
  return share > 0 && share < 0.00005 ? "<0.01%" : `${(share * 100).toFixed(2)}%`;
}

/**
 * Replaces control characters, and characters that break a line or change its direction, with visible escapes.
 * @param {string} text
 */
export function printable(text) {
  return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (letter) => `\\u{${letter.charCodeAt(0).toString(16)}}`);
}
