// Draws the timeline on its canvas. Slices that are too narrow to see alone are drawn together as columns, so that the
// drawing for a lane grows with its width in pixels, and not with its number of slices.

import { Batch } from "./batch.js";
import { fullName } from "./describe.js";
import { duration, moment } from "./format.js";
import { wakeUpBehind } from "./links.js";
import { SLICE_INK, colourOf, colourOfState, hatching, theme } from "./palette.js";
import { firstAfter, moreOf } from "./rows.js";
import { shownRun, state } from "./state.js";

/** @import { Lane, Overview, Place, Row, Slice } from "./types.js" */

/** The width in pixels of the column of row names, on the left. */
export const GUTTER = 168;
/** The height in pixels of the time axis, at the top. */
export const AXIS = 22;
/** The width of a column in pixels. Several slices that fall in one column are drawn as one rectangle. */
const COLUMN = 2;
const MAX_ARROWS = 200;
const MAX_WAKE_UPS = 30;
/** The steps of an axis of minutes and hours, in seconds. */
const LONG_STEPS = [15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400];

/**
 * The index of the longest of a lane's slices from `first` up to, but not including, `next`.
 * @type {(lane: Lane, first: number, next: number) => number}
 */
function longest({ before }, first, next) {
  let best = first;
  for (let index = first + 1; index < next; index++) {
    if (before[index + 1] - before[index] > before[best + 1] - before[best]) best = index;
  }
  return best;
}

export class Painter {
  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {{ width: number, height: number }} frame
   * @param {(slice: Pick<Slice, "name" | "more">) => boolean} isFound whether a slice matches the search
   */
  constructor(pen, frame, isFound) {
    this.pen = pen;
    this.frame = frame;
    this.isFound = isFound;
    this.colours = theme();
    this.stripes = hatching(pen, this.colours.soft);
    // Slices are light in both themes, so the stripes on them are always dark.
    this.sliceStripes = hatching(pen, SLICE_INK);
    this.scale = Math.max(frame.width - GUTTER, 1) / (state.to - state.from);
    this.omitted = this.omittedInView();
    this.firstScrolled = AXIS;
  }

  /**
   * The intervals in view for which the overview is drawn in place of slices. Two of them are joined if less than a
   * column lies between, since the slices there would show only as a slit in the overview.
   */
  omittedInView() {
    /** @type {number[][]} */
    const joined = [];
    for (const [from, to] of state.layout.omitted.filter(([from, to]) => to > state.from && from < state.to)) {
      const last = joined.at(-1);
      if (last && (from - last[1]) * this.scale < COLUMN) last[1] = to;
      else joined.push([from, to]);
    }
    return joined;
  }

  /** @param {Row[]} all from the top down */
  paint(all) {
    const visible = all.filter((row) => row.top + row.height > AXIS && row.top < this.frame.height);
    const layers = [false, true].map((isPinned) => visible.filter((row) => row.isPinned === isPinned));
    this.firstScrolled = Math.max(AXIS, ...layers[1].map((row) => row.top + row.height));
    // The pinned rows cover those that have scrolled up.
    for (const rows of layers.filter((rows) => rows.length > 0)) {
      rows.forEach((row) => this.fill(row.isHeading ? this.colours.stripe : this.colours.card, 0, row.top, this.frame.width, row.height));
      const [top, last] = [rows[0].top, rows[rows.length - 1]];
      this.ticks().forEach((time) => this.fill(this.colours.line, Math.round(this.x(time)), top, 1, last.top + last.height - top));
      rows.forEach((row) => this.row(row));
      this.selection(rows);
      rows.forEach((row) => this.name(row));
    }
    this.arrows();
    this.axis();
  }

  /** @param {number} time */
  x(time) {
    return Math.min(Math.max(GUTTER + (time - state.from) * this.scale, -1e4), 1e5);
  }

  /** @type {(style: string | CanvasPattern, x: number, y: number, width: number, height: number, alpha?: number) => void} */
  fill(style, x, y, width, height, alpha = 1) {
    this.pen.globalAlpha = alpha;
    this.pen.fillStyle = style;
    this.pen.fillRect(x, y, width, height);
    this.pen.globalAlpha = 1;
  }

  /** @type {(text: string, x: number, y: number, room: number, colour: string) => void} */
  text(text, x, y, room, colour) {
    let shown = text.slice(0, Math.ceil(room / 3));
    while (shown.length > 2 && this.pen.measureText(shown).width > room) shown = `${shown.slice(0, -2 - (shown.length >> 4))}…`;
    this.pen.fillStyle = colour;
    if (shown.length > 2 || shown === text) this.pen.fillText(shown, x, y);
  }

  /** The time between two ticks of the axis: a round number that puts them at least 110 pixels apart. */
  step() {
    const least = Math.max(1, 110 / this.scale);
    const power = 10 ** Math.floor(Math.log10(least));
    const long = least > 1e10 && state.to >= 1e12 ? LONG_STEPS.find((seconds) => seconds * 1e9 >= least) : undefined;
    return long ? long * 1e9 : power * ([1, 2, 5].find((factor) => power * factor >= least) ?? 10);
  }

  ticks() {
    const step = this.step();
    const first = Math.ceil(state.from / step);
    return Array.from({ length: Math.max(0, Math.floor(state.to / step) - first + 1) }, (_, index) => (first + index) * step);
  }

  axis() {
    const { frame, colours } = this;
    this.fill(colours.card, 0, 0, frame.width, AXIS);
    this.text(`${duration(state.to - state.from)} shown`, 0, AXIS / 2, GUTTER, colours.soft);
    const flags = [state.a, state.b, state.at, shownRun().fault?.ts_ns ?? null].flatMap((time) => (time === null ? [] : this.x(time)));
    for (const time of this.ticks()) {
      const [x, label] = [this.x(time), moment(time, this.step(), state.to)];
      this.fill(colours.soft, Math.round(x), AXIS - 6, 1, 6);
      const right = x + 4 + this.pen.measureText(label).width;
      const isCovered = flags.some((flag) => flag > x - 20 && flag < right + 20);
      if (right < frame.width && !isCovered) this.text(label, x + 4, AXIS / 2, 110, colours.soft);
    }
    this.flag(state.at, "▼", colours.ink);
    this.flag(shownRun().fault?.ts_ns ?? null, "FAULT", colours.bad);
    this.flag(state.a, "A", colours.accent);
    this.flag(state.b, "B", colours.accent);
  }

  /** @type {(time: number | null, name: string, colour: string) => void} */
  flag(time, name, colour) {
    if (time === null || time < state.from || time > state.to) return;
    const [x, width] = [Math.round(this.x(time)), this.pen.measureText(name).width + 8];
    const left = Math.min(x - width / 2, this.frame.width - width);
    this.fill(colour, x - 1, AXIS - 3, 2, this.frame.height);
    this.fill(colour, left, 3, width, AXIS - 6);
    this.text(name, left + 4, AXIS / 2 + 1, width, this.colours.card);
  }

  /** @param {Row} row */
  name(row) {
    const { pen, colours } = this;
    this.fill(row.isChosen ? colours.chosen : row.isHeading ? colours.stripe : colours.card, 0, row.top, GUTTER, row.height);
    this.fill(colours.line, 0, row.top, this.frame.width, 1, row.isHeading ? 1 : 0.5);
    pen.font = `${row.isHeading ? "600 " : ""}12px system-ui, sans-serif`;
    const [indent, isMinor] = [row.isHeading ? 6 : 16, ["other", "waits"].includes(row.track.kind)];
    const room = row.isHeading && row.lanes.length === 0 ? this.frame.width : GUTTER - indent - 6;
    this.text(row.isChosen ? fullName(row) : row.name, indent, row.top + 13, room, isMinor ? colours.soft : colours.ink);
    if (row.track.kind === "counter") {
      this.text(row.range.map((value) => Number(value.toPrecision(5))).join(" to "), indent, row.top + 30, room, colours.soft);
    }
    pen.font = "12px system-ui, sans-serif";
  }

  /** @param {Row} row */
  row(row) {
    const running = row.lanes.find((lane) => lane.kind === "running");
    for (const lane of row.lanes) {
      if (lane.kind === "counter") this.counter(row, lane);
      else this.lane(lane, lane.kind === "slices" ? running : undefined);
    }
    for (const [from, to] of this.omitted) {
      this.fill(this.colours.stripe, this.x(from), row.top, this.x(to) - this.x(from), row.height);
      this.overview(row, row.track.overview, from, to, row.track.kind === "context" ? colourOf(row.name) : this.colours.accent);
      this.overview(row, row.track.gaps, from, to, this.stripes);
    }
  }

  /**
   * Calls `wide` for each visible slice that is drawn alone, and `crowd` for each column that holds several slices.
   * `crowd` gets the range of their indices, and the share of the column that they cover.
   * @param {Lane} lane
   * @param {(slice: Slice, x: number, width: number) => void} wide
   * @param {(slices: [number, number], x: number, share: number) => void} crowd
   */
  visit({ slices, before }, wide, crowd) {
    let index = firstAfter(slices, state.from - 8 / this.scale);
    while (index < slices.length && slices[index].begin <= state.to) {
      const [x, right] = [this.x(slices[index].begin), this.x(slices[index].end)];
      const left = Math.floor(x / COLUMN) * COLUMN;
      const next = firstAfter(slices, state.from + (left + COLUMN - GUTTER) / this.scale, index);
      if (next <= index + 1) wide(slices[index], x, right - x);
      else crowd([index, next], left, ((before[next] - before[index]) * this.scale) / COLUMN);
      index = Math.max(next, index + 1);
    }
  }

  /** @param {Slice} slice */
  style({ name, label }) {
    if (label.category === "activity" && name === "unknown" && !label.runner) return this.stripes;
    return label.category === "state" ? colourOfState(name) : colourOf(name);
  }

  /**
   * @param {Lane} lane
   * @param {Lane | undefined} running when the row's task ran; a span is pale where it was preempted or waiting
   */
  lane(lane, running) {
    const { top, height, slices } = lane;
    /** @type {[Slice, number, number][]} */
    const named = [];
    const [batch, hatched] = [new Batch(), new Batch()];
    this.visit(
      lane,
      (slice, x, width) => {
        const alpha = this.isFound(slice) ? 1 : 0.18;
        if (lane.kind === "instants") return this.marker(slice, x, lane, alpha);
        batch.add(this.style(slice), x, top, Math.max(width - (width > 4 ? 0.5 : 0), 1), height, alpha);
        if (slice.label.category === "incomplete") hatched.add(this.sliceStripes, x, top, width, height, alpha / 2);
        if (width > 24 && height > 12) named.push([slice, Math.max(x, GUTTER), x + width]);
      },
      ([first, next], x, share) => {
        // Only the column's first few slices are looked at to choose its colour. Looking at all of them would make
        // painting slow, and a column is too narrow to show more than a hint.
        const found = state.search
          ? slices.slice(first, Math.min(next, first + 16)).find((slice) => this.isFound(slice))
          : slices[longest(lane, first, Math.min(next, first + 8))];
        // The cover is rounded to eighths, so that neighbouring columns are often alike and the batch can merge them.
        const cover = Math.round(Math.min(share, 1) * 8) / 8;
        batch.add(this.style(found ?? slices[first]), x, top, COLUMN, height, found ? 0.45 + 0.55 * cover : 0.15);
      },
    );
    [batch, hatched].forEach((own) => own.draw(this.pen));
    if (running) this.veil(running, lane, named.filter(([slice]) => this.isFound(slice)).map(([, left, right]) => [left, right]));
    for (const [slice, left, right] of named) {
      const ink = this.style(slice) === this.stripes || !this.isFound(slice) ? this.colours.ink : SLICE_INK;
      this.text(slice.name, left + 4, top + height / 2 + 1, Math.min(right, this.frame.width) - left - 6, ink);
    }
  }

  /**
   * Makes pale those parts of `spans`, each a left and a right edge in pixels, in which their task was not running.
   * @type {(running: Lane, lane: Lane, spans: number[][]) => void}
   */
  veil({ slices }, { top, height }, spans) {
    for (const [left, right] of spans) {
      for (let x = left; x < Math.min(right, this.frame.width); ) {
        const next = slices[firstAfter(slices, state.from + (x + 0.01 - GUTTER) / this.scale)];
        const until = next ? Math.min(this.x(next.begin), right) : right;
        if (until - x >= 1) this.fill(this.colours.veil, x, top, until - x, height, 0.65);
        x = next ? Math.max(this.x(next.end), x + 1) : right;
      }
    }
  }

  /** @type {(slice: Slice, x: number, lane: Lane, alpha: number) => void} */
  marker({ name, label }, x, { top, height }, alpha) {
    const { pen } = this;
    pen.globalAlpha = alpha;
    pen.fillStyle = name.startsWith("FAULT") ? this.colours.bad : ["wake-up", "untimed"].includes(label.category) ? this.colours.soft : colourOf(name);
    pen.beginPath();
    [[x, top + 1], [x + 4, top + height], [x - 4, top + height]].forEach(([x, y]) => pen.lineTo(x, y));
    pen.fill();
    pen.globalAlpha = 1;
  }

  /** @type {(row: Row, value: number) => number} */
  level({ top, height, range: [least, most] }, value) {
    return top + height - 4 - ((value - least) / (most - least || 1)) * (height - 9);
  }

  /** @type {(row: Row, lane: Lane) => void} */
  counter(row, { slices }) {
    const { pen } = this;
    const [area, base] = [new Path2D(), this.level(row, 0)];
    const runEnd = shownRun().start_ns + shownRun().duration_ns;
    pen.beginPath();
    let index = Math.max(0, firstAfter(slices, state.from) - 1);
    while (index < slices.length && slices[index].begin <= state.to) {
      const x = this.x(slices[index].begin);
      const next = Math.max(firstAfter(slices, state.from + (Math.floor(x) + 1 - GUTTER) / this.scale, index), index + 1);
      let [high, low] = [Infinity, -Infinity];
      for (; index < next; index++) {
        const y = this.level(row, Number(slices[index].more));
        [high, low] = [Math.min(high, y), Math.max(low, y)];
      }
      const [y, right] = [this.level(row, Number(slices[next - 1].more)), this.x(slices[next]?.begin ?? runEnd)];
      [[x, high], [x, low], [x, y], [right, y]].forEach(([x, y]) => pen.lineTo(x, y));
      area.rect(x, Math.min(y, base), right - x, Math.abs(base - y));
    }
    const alpha = this.isFound({ name: row.name, more: undefined }) ? 1 : 0.2;
    [pen.strokeStyle, pen.fillStyle, pen.globalAlpha] = [this.colours.accent, this.colours.accent, alpha];
    pen.stroke();
    pen.globalAlpha = alpha * 0.15;
    pen.fill(area);
    pen.globalAlpha = 1;
  }

  /** @type {(row: Row, overview: Overview, from: number, to: number, style: string | CanvasPattern) => void} */
  overview(row, { from: origin, width, shares, ranges }, from, to, style) {
    const [start, batch] = [origin - state.layout.offset, new Batch()];
    const edge = (/** @type {number} */ index) => Math.round(this.x(Math.min(Math.max(start + index * width, from), to)));
    const [first, last] = [Math.max(from, state.from), Math.min(to, state.to)].map((time) => Math.floor((time - start) / width));
    for (let index = Math.max(first, 0); index <= last && index < Math.max(shares.length, ranges.length); index++) {
      const [x, right] = [edge(index), edge(index + 1)];
      const [range, height] = [ranges[index], Math.max(1, Math.round((shares[index] / 1000) * (row.height - 6)))];
      if (range) batch.add(style, x, this.level(row, range[1]), right - x, this.level(row, range[0]) - this.level(row, range[1]) + 1, 0.6);
      else if (shares[index]) batch.add(style, x, row.top + row.height - 2 - height, right - x, height, 0.6);
    }
    batch.draw(this.pen);
  }

  /**
   * Draws the arrows of the flows and of the wake-ups in view. Each kind is left out if it has too many to read. The
   * arrow of the selected wake-up, or of the wake-up behind the selected slice, is always drawn.
   */
  arrows() {
    const { layout, selected } = state;
    this.pen.save();
    this.pen.beginPath();
    this.pen.rect(GUTTER, AXIS, this.frame.width, this.frame.height);
    this.pen.clip();
    const flows = layout.flows.filter(([cause, effect]) => effect.slice.begin >= state.from && cause.slice.begin <= state.to);
    for (const [cause, effect] of flows.length > MAX_ARROWS ? [] : flows) {
      this.arrow([this.x(cause.slice.begin), this.y(cause.row, cause.lane)], [this.x(effect.slice.begin), this.y(effect.row, effect.lane)], this.colours.ink, 1);
    }
    const isInSight = (/** @type {Row | undefined} */ row) => row && (row.isPinned || (row.top >= this.firstScrolled && row.top < this.frame.height));
    const wakeUps = layout.wakeUps.filter(({ row, slice }) => slice.begin >= state.from && slice.begin <= state.to && isInSight(row) && isInSight(layout.byTrack.get(slice.label.peer ?? 0)));
    (wakeUps.length > MAX_WAKE_UPS ? [] : wakeUps).forEach((own) => this.wakeUp(own, this.colours.soft, 1));
    const own = selected?.slice.label.category === "wake-up" ? selected : selected && wakeUpBehind(layout, selected);
    if (own) this.wakeUp(own, this.colours.accent, 2.5, selected?.slice.label.awaited ? selected : null);
    this.pen.restore();
  }

  /**
   * The height at which an arrow meets a lane or a row. If the row has scrolled out of sight, the arrow ends at the
   * edge of the scrolling area.
   * @type {(row: Row, lane: Lane | undefined) => number}
   */
  y(row, lane) {
    const { top, height } = lane ?? row;
    return row.isPinned ? top + height / 2 : Math.min(Math.max(top + height / 2, this.firstScrolled), this.frame.height);
  }

  /**
   * Draws a wake-up's arrow, from the waker to the end of `wait` if that is given, or else to where the task then ran.
   * @type {(wakeUp: Place, colour: string, width: number, wait?: Place | null) => void}
   */
  wakeUp({ row, lane, slice }, colour, width, wait) {
    const task = state.layout.byTrack.get(slice.label.peer ?? 0);
    if (!task) return;
    const ran = slice.begin + (moreOf(slice).latency ?? 0);
    const end = wait ? [this.x(wait.slice.end), this.y(wait.row, wait.lane)] : [this.x(ran), this.y(task, task.lanes[0])];
    this.arrow([this.x(slice.begin), this.y(row, lane)], end, colour, width);
  }

  /** @type {(from: number[], to: number[], colour: string, width: number) => void} */
  arrow([x0, y0], [x1, y1], colour, width) {
    const { pen } = this;
    Object.assign(pen, { strokeStyle: colour, fillStyle: colour, lineWidth: width, globalAlpha: width > 1 ? 1 : 0.6 });
    pen.beginPath();
    pen.moveTo(x0, y0);
    pen.bezierCurveTo(x0 + 16, y0, x1 - 20, y1, x1 - 5, y1);
    pen.stroke();
    pen.beginPath();
    [[x1, y1], [x1 - 5 - width, y1 - 2 - width], [x1 - 5 - width, y1 + 2 + width]].forEach(([x, y]) => pen.lineTo(x, y));
    pen.fill();
  }

  /** @param {Row[]} rows */
  selection(rows) {
    if (!state.selected || !rows.includes(state.selected.row)) return;
    const { slice, lane } = state.selected;
    const margin = lane.kind === "instants" ? 5 : 0;
    [this.pen.strokeStyle, this.pen.lineWidth] = [this.colours.ink, 2];
    this.pen.strokeRect(this.x(slice.begin) - margin, lane.top, this.x(slice.end) - this.x(slice.begin) + 2 * margin, lane.height);
    this.pen.lineWidth = 1;
  }
}
