// What tracehost puts in the page. The summary is that of `--format json`.

export interface Report {
  title: string;
  summary: { runs: Run[]; warnings: { code: string; message: string; count: number }[] };
  histograms: ({ logarithmic: boolean; counts: number[] } | null)[][];
  omissions: string[];
  /** What was added to each run's times to put all runs on one axis. */
  offsets: number[];
  tracks: Track[];
  labels: Label[];
  sliceCount: number;
}

export interface Run {
  fault: Fault | null;
  start_ns: number;
  duration_ns: number;
  events: number;
  closed: boolean;
  imported: string | null;
  loss: { dropped: number; ringless: number; overwritten: number; in_transit: number; damaged_frames: number };
  clock: { name: string; hz: number } | null;
  overhead: { share: number } | null;
  cores: { name: string; busy_ns: number; idle_ns: number; unknown_ns: number }[];
  contexts: { name: string; kind: string; core: string; priority: number | null; run_ns: number; wall_ns: number | null }[];
  spans: Span[];
  timing: Timing[];
  buses: { name: string; transactions: number; errors: number; bytes: number; utilisation: number }[];
  flows: { name: string; count: number; min_ns: number; p50_ns: number; max_ns: number }[];
  stages: { name: string; core: string; start_ns: number; duration_ns: number; gap_before_ns: number; gap_is_known: boolean; certainty: "exact" | "about" | "at_least" | "at_most"; is_prompt: boolean }[];
}

export interface Fault {
  ts_ns: number;
  core: string;
  context: string;
  cause: string;
  pc: number | null;
  function: string | null;
  file: string | null;
  line: number | null;
  open_spans: { core: string; context: string; spans: string[] }[];
  last_events: { ts_ns: number; context: string; kind: string; text: string }[];
}

export type Span = { name: string } & Record<
  "count" | "incomplete" | "total_ns" | "self_ns" | "net_ns" | "min_ns" | "p50_ns" | "p99_ns" | "max_ns",
  number
>;

export interface Timing {
  name: string;
  kind: string;
  core: string | null;
  period: { mean_ns: number } | null;
  jitter_ns: number | null;
  latency: Distribution | null;
  response: Distribution | null;
  worst: Instance[];
}

export type Distribution = Record<"count" | "min_ns" | "p50_ns" | "max_ns" | "unfinished_ns", number>;

export interface Instance {
  start_ns: number;
  duration_ns: number;
  core: string;
  context: string;
  parts: { kind: string; name: string; ns: number; count: number }[];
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
  category: "span" | "incomplete" | "activity" | "instant" | "state";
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
