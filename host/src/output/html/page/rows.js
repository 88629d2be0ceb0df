// Lays one run's slices out in rows and lanes.

/** @import { Chunk, Lane, Layout, Place, Report, Row, Slice, Stored, Track } from "./types.js" */

const LANE_HEIGHTS = { running: 8, slices: 19, instants: 12, counter: 38 };
const ROW_PADDING = 3;
const LEAST_ROW_HEIGHT = 24;

/**
 * @param {Report} report
 * @param {Chunk[]} chunks
 * @param {number} run
 * @returns {Layout}
 */
export function layOut(report, chunks, run) {
  const offset = report.offsets[run];
  const tracks = report.tracks.filter((track) => track.run === run);
  const slices = gather(report, chunks, tracks, offset);
  const groups = tracks.filter((track) => track.kind === "group");
  /** @type {Row[]} */
  const rows = [];
  let top = 0;
  for (const group of groups.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }))) {
    const own = tracks.filter((track) => track.group === group.id && track !== group);
    // The row of what a core ran is its heading too.
    const heading = own.find((track) => track.kind === "core") ?? group;
    for (const track of [heading, ...own.filter((track) => track !== heading).sort((a, b) => a.rank - b.rank)]) {
      const row = makeRow(track, slices.get(track.id) ?? [], top);
      const name = track === heading ? group.name.replace(/, run \d+$/, "") : track.name;
      rows.push({ ...row, name, isHeading: track === heading });
      top += row.height;
    }
  }
  /** @type {[number, number][]} */
  const between = chunks.slice(1).map((chunk, index) => [chunks[index].to - offset, chunk.from - offset]);
  const { start_ns, duration_ns } = report.runs[run];
  const omitted = between.filter(([from, to]) => from < to && to > start_ns && from < start_ns + duration_ns);
  return { rows, height: top, offset, omitted, flows: joinFlows(rows) };
}

/**
 * The index of the first of `slices` that ends after `time`.
 * @param {Slice[]} slices
 * @param {number} time
 */
export function firstAfter(slices, time, low = 0) {
  // A painter's next slice is seldom far from its last.
  let high = low;
  for (let step = 1; high < slices.length && slices[high].end <= time; step *= 2) {
    low = high + 1;
    high = Math.min(high + step, slices.length);
  }
  while (low < high) {
    const middle = (low + high) >> 1;
    if (slices[middle].end > time) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * Each track's slices. A stretch of a core's time also goes to what ran in it.
 * @param {Report} report
 * @param {Chunk[]} chunks
 * @param {Track[]} tracks
 * @param {number} offset
 */
function gather(report, chunks, tracks, offset) {
  const byTrack = new Map(tracks.map((track) => [track.id, /** @type {Slice[]} */ ([])]));
  const names = new Map(tracks.map((track) => [track.id, track.name]));
  /** @type {(stored: Stored, origin: number) => void} */
  const add = ([track, number, since, length, more], origin) => {
    const label = typeof more === "number" ? COUNTED : report.labels[number];
    const own = typeof more === "object" ? more.name : undefined;
    const name = own ?? label.name ?? names.get(label.runner ?? track) ?? "";
    const slice = { begin: since + origin, end: since + origin + length, name, label, more };
    byTrack.get(track)?.push(slice);
    if (label.runner) byTrack.get(label.runner)?.push(slice);
  };
  for (const chunk of chunks) {
    for (const stored of chunk.slices) add(stored, chunk.from - offset);
    for (const stored of chunk.crossing) add(stored, -offset);
  }
  return byTrack;
}

/** @type {Slice["label"]} */
const COUNTED = { name: null, category: "instant", source: null, runner: null };

/**
 * @param {Track} track
 * @param {Slice[]} slices
 * @param {number} top
 */
function makeRow(track, slices, top) {
  slices.sort((a, b) => a.begin - b.begin || b.end - a.end);
  /** @type {Record<"running" | "instants" | "counter", Slice[]>} */
  const flat = { running: [], instants: [], counter: [] };
  /** @type {Slice[][]} */
  const depths = [];
  for (const slice of slices) {
    if (track.kind === "counter") flat.counter.push(slice);
    else if (["instant", "sample"].includes(slice.label.category)) flat.instants.push(slice);
    else if (slice.label.runner && track.kind === "context") flat.running.push(slice);
    else {
      const free = depths.findIndex((depth) => depth[depth.length - 1].end <= slice.begin);
      if (free < 0) depths.push([slice]);
      else depths[free].push(slice);
    }
  }
  /** @type {[Lane["kind"], Slice[]][]} */
  const all = [["running", flat.running], ...depths.map(asSlices), ["instants", flat.instants], ["counter", flat.counter]];
  const used = all.filter(([, own]) => own.length > 0);
  let bottom = top + ROW_PADDING;
  const lanes = used.map(([kind, own]) => {
    const height = kind === "running" && depths.length === 0 ? LANE_HEIGHTS.slices : LANE_HEIGHTS[kind];
    const before = new Float64Array(own.length + 1);
    own.forEach((slice, index) => (before[index + 1] = before[index] + slice.end - slice.begin));
    bottom += height;
    return { kind, slices: own, before, top: bottom - height, height: height - 1 };
  });
  const values = track.overview.ranges.flatMap((range) => range ?? []);
  /** @type {[number, number]} */
  const range = [Math.min(0, ...values), Math.max(0, ...values)];
  return { track, lanes, top, height: Math.max(LEAST_ROW_HEIGHT, bottom + ROW_PADDING - top), range };
}

/** @type {(slices: Slice[]) => ["slices", Slice[]]} */
const asSlices = (slices) => ["slices", slices];

/** @param {Row[]} rows */
function joinFlows(rows) {
  const places = rows.flatMap((row) =>
    row.lanes.flatMap((lane) =>
      lane.slices.filter(({ more }) => typeof more === "object" && (more.starts || more.ends)).map((slice) => ({ row, lane, slice })),
    ),
  );
  /** @type {Map<string, Place>} */
  const causes = new Map();
  /** @type {[Place, Place][]} */
  const flows = [];
  for (const place of places.sort((a, b) => a.slice.begin - b.slice.begin)) {
    const { starts = [], ends = [] } = /** @type {import("./types.js").More} */ (place.slice.more);
    for (const id of ends) {
      const cause = causes.get(id);
      if (cause && causes.delete(id)) flows.push([cause, place]);
    }
    for (const id of starts) causes.set(id, place);
  }
  return flows;
}
