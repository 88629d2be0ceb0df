// The types of the page. The first half describes the JSON that tracehost puts in the page, and must be kept in step by
// hand with the Rust in the folder above. All times are in nanoseconds.

export interface Report {
  title: string;
  isFiltered: boolean;
  runs: Run[];
  warnings: { code: string; message: string; count: number }[];
  omissions: string[];
  /** What was added to each run's times to put all runs on one axis. */
  offsets: number[];
  tracks: Track[];
  /** False if some tracks were left out because the report had too many. */
  hasAllTracks: boolean;
  /** False if some waits do not say which object they are for. */
  hasAllObjects: boolean;
  /** The lists that slices refer to by index. A call is a function's name and the index in `calls` of its caller. */
  shared: { labels: Label[]; calls: [string, number | null][] };
  /** The command line that decodes the same capture again, with the same filter. */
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
  /** Each entry is a waker, the task that it woke, and how often. Both are given as a name and a context id. */
  wakings: [[string, number | null], [string, number], number][];
  /** Keyed by the `timing` of a table's row. */
  timings: Record<number, Timing>;
  /** The flame graph: each function's name, depth and number of samples. A caller comes before its callees. */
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
  /** The ids of the tracks of the tasks, locks and queues that the finding is about. */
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
  /** The beginning, the length and the context id of each complete instance, or of a selection if there are many. */
  dots: [number, number, number][];
  worst: { start_ns: number; duration_ns: number; complete: boolean; context: number; place: string; tables: Table[] }[];
}

export interface Track {
  id: number;
  group: number;
  run: number;
  kind: "group" | "core" | "context" | "waits" | "lock" | "counter" | "other";
  /** The context id of the task or the interrupt handler that the track belongs to. */
  context: number | null;
  isOfATask: boolean;
  /** The key of the track's lock or queue. A wait for that object has the same key in `Label.awaited`. */
  object: string | null;
  rank: number;
  name: string;
  overview: Overview;
  gaps: Overview;
}

/** A whole track in buckets of `width` from `from` on, for where the report lacks the slices. */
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
  /** For a slice that shows what a core was running, the track of the task or the handler that ran. */
  runner: number | null;
  /** For a hold of a lock, the track of the holder. For a wake-up, the track of the task that was woken. */
  peer: number | null;
  /**
   * For a task that is blocked or spins, the key of the object that it waits for. It is set even for a wait that has no
   * object, such as a delay, so the page also uses it to tell a blocked task from one that could run.
   */
  awaited: string | null;
}

/** What a slice has of its own, beside the label that it shares with other slices. */
export interface More {
  name?: string;
  args?: string[];
  starts?: string[];
  ends?: string[];
  /** A span's net and self time, unless both are its length. */
  times?: [number, number];
  /** For a wake-up, how long it took until the woken task ran. */
  latency?: number;
  /** For a sample, the index in `shared.calls` of its innermost call. */
  call?: number;
}

/**
 * A slice as the file holds it: its track's id, its label's index, its beginning, its length, and its `More`. For a
 * counter, the last element is the value and the label's index means nothing.
 */
export type Stored = [number, number, number, number, (More | number)?];

/**
 * The slices of one interval. If `from` is later than the `to` of the chunk before, the slices between were dropped.
 */
export interface Chunk {
  from: number;
  to: number;
  /** The beginnings of these slices count from `from`. */
  slices: Stored[];
  /** The slices that reach into this chunk from an earlier time. Their beginnings are absolute. */
  crossing: Stored[];
}

// The second half describes what the page builds from that JSON. Its times count from the start of the run.

/** The state that is kept in the URL's fragment. An empty string means that the field is not set. */
export interface Address {
  run: number;
  from: number;
  to: number;
  /** `a` and `b` are the marks A and B, which enclose a part of the run. `at` is the cursor. */
  a: number | null;
  b: number | null;
  at: number | null;
  search: string;
  /** `finding.INDEX`, `row.TABLE.INDEX`, `timing.ID` or `context.ID`. */
  choice: string;
  /** The chosen instance of the chosen timing, as `CONTEXT_BEGIN_LENGTH`. */
  instance: string;
  /** The selected slice, as `TRACK.LANE.INDEX`. */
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
  /** The track on which the slice was stored. For a turn in a task's row, this is the track of the core that ran it. */
  track: number;
  /** The slice's position in the file. It breaks ties, so that log lines with the same time stay in their order. */
  serial: number;
}

/** Slices that do not overlap, in order. */
export interface Lane {
  kind: "running" | "slices" | "instants" | "counter";
  slices: Slice[];
  /** `before[i]` is the total length of the slices before index `i`, so that any range is summed by one subtraction. */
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
  /** Whether the row stays at the top while the other rows scroll. */
  isPinned: boolean;
  /** Whether the row is one of those that the current choice is about. */
  isChosen: boolean;
  lanes: Lane[];
  top: number;
  height: number;
  /** The range of a counter's axis: its least and greatest value, widened to include 0. */
  range: [number, number];
}

/** A slice, with the row and the lane in which it is drawn. */
export interface Place {
  row: Row;
  lane: Lane;
  slice: Slice;
}

export interface Layout {
  rows: Row[];
  byTrack: Map<number, Row>;
  /** All wake-up marks, in order of time. */
  wakeUps: Place[];
  height: number;
  offset: number;
  /** The intervals whose slices were dropped, so that the file has only the overview of them. */
  omitted: [number, number][];
  flows: [Place, Place][];
}
