// Numbers and names as text, as the terminal shows them.

/** @param {number} nanos */
export function duration(nanos) {
  const size = Math.abs(nanos);
  /** @type {[number, string][]} */
  const scales = [[1e9, "s"], [1e6, "ms"], [1e3, "us"]];
  const found = scales.find(([scale]) => size >= scale * 0.99995);
  if (!found) return `${Math.round(nanos)} ns`;
  const value = size / found[0];
  return `${(nanos / found[0]).toFixed(value < 9.9995 ? 3 : value < 99.995 ? 2 : 1)} ${found[1]}`;
}

/**
 * A time with the digits that tell it from one `step` away.
 * @param {number} nanos
 * @param {number} step
 * @param {number} [largest] chooses the unit
 */
export function moment(nanos, step, largest = nanos) {
  const digits = [9, 6, 3].find((digits) => Math.abs(largest) >= 10 ** digits) ?? 0;
  const decimals = Math.min(digits, Math.max(0, digits - Math.floor(Math.log10(step))));
  return `${(nanos / 10 ** digits).toFixed(decimals)} ${["ns", "us", "ms", "s"][digits / 3]}`;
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
 * With control characters, and those that reorder a line, as escapes.
 * @param {string} text
 */
export function printable(text) {
  return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (letter) => `\\u{${letter.charCodeAt(0).toString(16)}}`);
}
