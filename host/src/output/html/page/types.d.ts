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
  labels: Label[];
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
  timing?: number;
  /** Where a bar begins and how long it is, from 0 to 1. */
  bar?: [number, number];
}

export interface Timing {
  name: string;
  response: Record<"count" | "min_ns" | "p50_ns" | "max_ns", number> | null;
  bins: { logarithmic: boolean; counts: number[] } | null;
  worst: { start_ns: number; duration_ns: number; complete: boolean; place: string; tables: Table[] }[];
}

export interface Track {
  id: number;
  group: number;
  run: number;
  kind: "group" | "core" | "context" | "counter" | "other";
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
  category: "span" | "incomplete" | "activity" | "instant" | "sample" | "state";
  source: string | null;
  /** For a stretch of a core's time, the track of what ran. */
  runner: number | null;
}

export interface More {
  name?: string;
  args?: string[];
  starts?: string[];
  ends?: string[];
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

export interface Slice {
  begin: number;
  end: number;
  name: string;
  label: Label;
  more: More | number | undefined;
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
  isHeading: boolean;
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
  height: number;
  offset: number;
  /** The stretches of which only the overview is in the file. */
  omitted: [number, number][];
  flows: [Place, Place][];
}
