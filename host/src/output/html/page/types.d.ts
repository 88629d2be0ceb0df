// What tracehost puts in the page.

export interface Report {
  title: string;
  isFiltered: boolean;
  runs: Run[];
  warnings: { code: string; message: string; count: number }[];
  omissions: string[];
  /** What was added to each run's times to put all runs on one axis. */
  offsets: number[];
  tracks: Track[];
  /** False if there was no room for some. */
  hasAllTracks: boolean;
  /** A call is a function, and the place in the same list of its caller. */
  shared: { labels: Label[]; calls: [string, number | null][] };
  /** It decodes the same capture again. */
  command: string;
  sliceCount: number;
}

export interface Run {
  start_ns: number;
  duration_ns: number;
  heading: string[];
  findings: Finding[];
  fault: { ts_ns: number; details: string[]; last_events: Table } | null;
  loss: string;
  has_loss: boolean;
  overhead: string | null;
  cores: { name: string; busy_ns: number; idle_ns: number; unknown_ns: number }[];
  tables: Table[];
  /** A waker and a task, each by its name and its context, and how often. */
  wakings: [[string, number | null], [string, number], number][];
  /** By the numbers that the tables' rows have. */
  timings: Record<number, Timing>;
  /** A name, a depth and the samples of each function, after its caller. */
  flames: [string, number, number][];
  samples: number;
}

export interface Finding {
  code: string;
  message: string;
  from_ns: number;
  to_ns: number;
  /** The time that its message gives. */
  ts_ns: number;
  /** Those of the tasks and objects that it is about. */
  tracks: number[];
  certain: boolean;
}

export interface Table {
  id: string;
  title: string;
  columns: { title: string; help: string; content: "text" | "figure" | "picture" }[];
  rows: TableRow[];
  hidden: number;
  notes: string[];
}

export interface TableRow {
  cells: string[];
  moment?: [number, number];
  tracks?: number[];
  timing?: number;
  /** Where a bar begins and how long it is, from 0 to 1. */
  bar?: [number, number];
}

export interface Timing {
  name: string;
  isSpan: boolean;
  response: (Record<"count" | "min_ns" | "p50_ns" | "max_ns", number> & { bins: { logarithmic: boolean; counts: number[] } }) | null;
  /** The beginning, the length and the context of its instances, or of some. */
  dots: [number, number, number][];
  worst: { start_ns: number; duration_ns: number; complete: boolean; context: number; place: string; tables: Table[] }[];
}

export interface Track {
  id: number;
  group: number;
  run: number;
  kind: "group" | "core" | "context" | "waits" | "lock" | "counter" | "other";
  /** The id of the task or the handler that it belongs to. */
  context: number | null;
  isOfATask: boolean;
  /** The id of its lock or queue. */
  object: string | null;
  rank: number;
  name: string;
  overview: Overview;
  gaps: Overview;
}

export interface Overview {
  from: number;
  width: number;
  /** The covered thousandths of each bucket. */
  shares: number[];
  ranges: ([number, number] | null)[];
}

export interface Label {
  name: string | null;
  category: "span" | "incomplete" | "activity" | "instant" | "sample" | "state" | "wake-up" | "untimed";
  source: string | null;
  /** For a stretch of a core's time, the track of what ran. */
  runner: number | null;
  /** For a hold, the track of the holder. For a wake-up, that of the task. */
  peer: number | null;
  /** For a task that is blocked or spins, the id of the object. It is given even if there is no such object. */
  awaited: string | null;
}

export interface More {
  name?: string;
  args?: string[];
  starts?: string[];
  ends?: string[];
  /** A span's net and self time, unless both are its length. */
  times?: [number, number];
  /** From a wake-up until its task ran. */
  latency?: number;
  /** A sample's innermost. */
  call?: number;
}

/** A track, a label, a beginning, a length, and more: for a counter, its value. */
export type Stored = [number, number, number, number, (More | number)?];

export interface Chunk {
  from: number;
  to: number;
  /** Their beginnings count from `from`. */
  slices: Stored[];
  crossing: Stored[];
}

// What the page makes of it. Times count from the start of the run.

/** An empty text is none. */
export interface Address {
  run: number;
  from: number;
  to: number;
  /** The ends of the marked part, and the cursor. */
  a: number | null;
  b: number | null;
  at: number | null;
  search: string;
  /** `finding.INDEX`, `row.TABLE.INDEX`, `timing.ID` or `context.ID`. */
  choice: string;
  /** Of a timing: `CONTEXT_BEGIN_LENGTH`. */
  instance: string;
  /** The selected one: `TRACK.LANE.INDEX`. */
  slice: string;
  /** The samples that the flame graph is widened to: `FIRST.COUNT`. */
  flame: string;
  theme: string;
}

export interface Slice {
  begin: number;
  end: number;
  name: string;
  label: Label;
  more: More | number | undefined;
  /** Where it was stored. For a turn in a task's row, that is the core. */
  track: number;
  /** It keeps lines with one time in their order. */
  serial: number;
}

/** Slices that do not overlap, in order. */
export interface Lane {
  kind: "running" | "slices" | "instants" | "counter";
  slices: Slice[];
  /** How long the slices before each one last together. */
  before: Float64Array;
  top: number;
  height: number;
}

export interface Row {
  track: Track;
  name: string;
  /** The name of its core, if there are several. */
  core: string;
  isHeading: boolean;
  /** It does not scroll. */
  isPinned: boolean;
  /** What is chosen is about it. */
  isChosen: boolean;
  lanes: Lane[];
  top: number;
  height: number;
  /** A counter's least and most. */
  range: [number, number];
}

export interface Place {
  row: Row;
  lane: Lane;
  slice: Slice;
}

export interface Layout {
  rows: Row[];
  byTrack: Map<number, Row>;
  /** In order. */
  wakeUps: Place[];
  height: number;
  offset: number;
  /** The stretches of which only the overview is in the file. */
  omitted: [number, number][];
  flows: [Place, Place][];
}
