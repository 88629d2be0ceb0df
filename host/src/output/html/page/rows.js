// Lays one run's slices out in rows and lanes, and finds slices in them. A row shows one track, and a lane is one line
// of slices in a row. A *turn* is a slice in which a task or a handler ran on a core. The cores' rows come first, and
// all rows of one task stay together.
//
// What must stay true: the slices of a lane are in order of time and do not overlap, since `firstAfter` searches them
// by bisection.

/** @import { Chunk, Lane, Layout, Place, Report, Row, Slice, Stored, Track } from "./types.js" */

const LANE_HEIGHTS = { running: 8, slices: 19, instants: 12, counter: 38 };
const ROW_PADDING = 3;
const LEAST_ROW_HEIGHT = 24;
/** The cores' rows do not scroll, unless they would take more pixels than this. */
const MOST_PINNED = 230;
const INSTANTS = ["instant", "sample", "wake-up", "untimed"];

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
  const byTrack = new Map(tracks.map((track) => [track.id, makeRow(track, slices.get(track.id) ?? [])]));
  const rows = inOrder([...byTrack.values()]);
  /** @type {[number, number][]} */
  const between = chunks.slice(1).map((chunk, index) => [chunks[index].to - offset, chunk.from - offset]);
  const { start_ns, duration_ns } = report.runs[run];
  const omitted = between.filter(([from, to]) => from < to && to > start_ns && from < start_ns + duration_ns);
  // Where detail was dropped, a cause's own effect may be gone, and a later one with the same id would take its place.
  const flows = joinFlows(rows).filter(([cause, effect]) => !overlapsAny(omitted, cause.slice.begin, effect.slice.begin));
  const wakeUps = placesIn(rows, ({ label }) => label.category === "wake-up");
  return { rows, byTrack, height: heightOf(rows), offset, omitted, flows, wakeUps };
}

/**
 * Whether any of `intervals` overlaps the time from `from` to `to`.
 * @type {(intervals: [number, number][], from: number, to: number) => boolean}
 */
export function overlapsAny(intervals, from, to) {
  return intervals.some(([begin, end]) => begin < to && from < end);
}

/** @param {Row[]} rows */
function heightOf(rows) {
  return rows.reduce((sum, row) => sum + row.height, 0);
}

/** @param {Row[]} all */
function inOrder(all) {
  const groups = all.filter(({ track }) => track.kind === "group").sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  for (const group of groups) group.name = group.name.replace(/, run \d+$/, "");
  const membersOf = (/** @type {Row} */ group) => all.filter((row) => row.track.group === group.track.id && row !== group);
  const cores = groups.flatMap((group) => {
    if (groups.length > 1) membersOf(group).forEach((row) => (row.core = group.name));
    return membersOf(group).filter(({ track }) => track.kind === "core").map((row) => Object.assign(row, { name: group.name }));
  });
  for (const core of cores) core.isPinned = heightOf(cores) <= MOST_PINNED;

  // A task that has run on several cores is listed under a heading of its own, whose made-up track has the id 0.
  const moving = { ...makeRow({ ...groups[0]?.track, id: 0 }, []), name: "tasks on any core" };
  const homes = new Map(all.filter(({ track }) => track.kind === "context").map((row) => [row.track.context, hasMoved(row) ? 0 : row.track.group]));
  const rest = all.filter(({ track }) => !["group", "core"].includes(track.kind)).sort((a, b) => a.track.rank - b.track.rank);
  const needsHeadings = groups.length > 1 || cores.length === 0;
  const others = [moving, ...groups].flatMap((heading) => {
    const own = rest.filter(({ track }) => (homes.get(track.context) ?? track.group) === heading.track.id);
    return own.length > 0 && needsHeadings ? [heading, ...own] : own;
  });
  return [...cores, ...others];
}

/** @param {Row} row */
function hasMoved({ track: { isOfATask }, lanes }) {
  const turns = lanes.find(({ kind }) => kind === "running")?.slices ?? [];
  return isOfATask && turns.some(({ track }) => track !== turns[0].track);
}

/**
 * Gives each row and lane its place on the canvas, and returns the rows from the top down.
 * @param {Layout} layout
 * @param {Row[]} chosen the rows to put directly under the pinned rows
 * @param {number} top
 * @param {number} scroll
 */
export function arrange({ rows }, chosen, top, scroll) {
  const ordered = [...new Set([...rows.filter((row) => row.isPinned), ...chosen, ...rows])];
  for (const row of ordered) {
    const shift = top - (row.isPinned ? 0 : scroll) - row.top;
    for (const own of [row, ...row.lanes]) own.top += shift;
    row.isChosen = chosen.includes(row);
    top += row.height;
  }
  return ordered;
}

/**
 * The id by which the URL names a slice: `TRACK.LANE.INDEX`. `placeOf` is the inverse.
 * @param {Place} place
 */
export function idOf({ row, lane, slice }) {
  return [row.track.id, row.lanes.indexOf(lane), lane.slices.indexOf(slice)].join(".");
}

/** @type {(layout: Layout, id: string) => Place | null} */
export function placeOf({ byTrack }, id) {
  const [track, laneIndex, index] = id.split(".").map(Number);
  const row = byTrack.get(track);
  const lane = row?.lanes[laneIndex];
  return row && lane?.slices[index] ? { row, lane, slice: lane.slices[index] } : null;
}

/**
 * The slices of `rows` that `isWanted` accepts, each with its row and lane, in the order of their beginnings.
 * @type {(rows: Row[], isWanted: (slice: Slice, lane: Lane) => unknown) => Place[]}
 */
export function placesIn(rows, isWanted) {
  const places = rows.flatMap((row) => row.lanes.flatMap((lane) => lane.slices.filter((slice) => isWanted(slice, lane)).map((slice) => ({ row, lane, slice }))));
  return places.sort((a, b) => a.slice.begin - b.slice.begin || a.slice.serial - b.slice.serial);
}

/**
 * A row's slices that overlap the interval. If `from` equals `to`, these are the slices under way at that time.
 * @param {Row} row
 * @param {number} from
 * @param {number} to
 */
export function slicesIn({ lanes }, from, to) {
  return lanes.flatMap(({ slices }) => {
    const first = firstAfter(slices, from - 1);
    const near = slices.slice(first, firstAfter(slices, to, first) + 1);
    return near.filter(({ begin, end }) => (begin === end ? begin <= to : end > from && (begin < to || begin <= from)));
  });
}

/** @type {(slice: Slice) => import("./types.js").More} */
export function moreOf({ more }) {
  return typeof more === "object" ? more : {};
}

/**
 * The index of the first of `slices` that ends after `time`.
 * @param {Slice[]} slices
 * @param {number} time
 */
export function firstAfter(slices, time, low = 0) {
  // The painter's next slice is seldom far from its last, so the search steps out from `low` in doubling strides before
  // it bisects.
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
 * Unpacks the chunks into a list of slices for each track. A turn is stored only on its core's track, and is added here
 * to the list of the task or the handler that ran as well.
 * @param {Report} report
 * @param {Chunk[]} chunks
 * @param {Track[]} tracks
 * @param {number} offset
 */
function gather(report, chunks, tracks, offset) {
  const byTrack = new Map(tracks.map((track) => [track.id, /** @type {Slice[]} */ ([])]));
  const names = new Map(tracks.map((track) => [track.id, track.name]));
  let serial = 0;
  /** @type {(stored: Stored, origin: number) => void} */
  const add = ([track, number, since, length, more], origin) => {
    const label = typeof more === "number" ? COUNTED : report.shared.labels[number];
    const own = typeof more === "object" ? more.name : undefined;
    const name = own ?? label.name ?? names.get(label.runner ?? track) ?? "";
    const slice = { begin: since + origin, end: since + origin + length, name, label, more, track, serial: serial++ };
    byTrack.get(track)?.push(slice);
    if (label.runner) byTrack.get(label.runner)?.push(slice);
  };
  for (const chunk of chunks) {
    for (const stored of chunk.slices) add(stored, chunk.from - offset);
    for (const stored of chunk.crossing) add(stored, -offset);
  }
  return byTrack;
}

/**
 * The label for a counter's values, which have none in the file.
 * @type {Slice["label"]}
 */
const COUNTED = { name: null, category: "instant", source: null, runner: null, peer: null, awaited: null };

/**
 * @param {Track} track
 * @param {Slice[]} slices
 * @returns {Row}
 */
function makeRow(track, slices) {
  slices.sort((a, b) => a.begin - b.begin || b.end - a.end);
  /** @type {Record<"running" | "instants" | "counter", Slice[]>} */
  const flat = { running: [], instants: [], counter: [] };
  /** @type {Slice[][]} */
  const depths = [];
  for (const slice of slices) {
    if (track.kind === "counter") flat.counter.push(slice);
    else if (INSTANTS.includes(slice.label.category)) flat.instants.push(slice);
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
  let bottom = ROW_PADDING;
  const lanes = used.map(([kind, own]) => {
    const height = kind === "running" && depths.length === 0 ? LANE_HEIGHTS.slices : LANE_HEIGHTS[kind];
    const before = new Float64Array(own.length + 1);
    own.forEach((slice, index) => (before[index + 1] = before[index] + slice.end - slice.begin));
    bottom += height;
    return { kind, slices: own, before, top: bottom - height, height: height - 1 };
  });
  const values = (track.overview?.ranges ?? []).flatMap((range) => range ?? []);
  /** @type {[number, number]} */
  const range = [Math.min(0, ...values), Math.max(0, ...values)];
  const height = Math.max(LEAST_ROW_HEIGHT, bottom + ROW_PADDING);
  const isHeading = ["group", "core"].includes(track.kind);
  return { track, name: track.name, core: "", isHeading, isPinned: false, isChosen: false, lanes, top: 0, height, range };
}

/** @type {(slices: Slice[]) => ["slices", Slice[]]} */
const asSlices = (slices) => ["slices", slices];

/**
 * Pairs each slice that ends a flow with the latest slice that started a flow with the same id.
 * @param {Row[]} rows
 */
function joinFlows(rows) {
  /** @type {Map<string, Place>} */
  const causes = new Map();
  /** @type {[Place, Place][]} */
  const flows = [];
  for (const place of placesIn(rows, (slice) => moreOf(slice).starts || moreOf(slice).ends)) {
    const { starts = [], ends = [] } = moreOf(place.slice);
    for (const id of ends) {
      const cause = causes.get(id);
      if (cause && causes.delete(id)) flows.push([cause, place]);
    }
    for (const id of starts) causes.set(id, place);
  }
  return flows;
}
