//! The HTML report: one self-contained file that holds the page's style and script, the summary and the timeline.
//!
//! The data goes into two JSON elements, whose shapes `page/types.d.ts` describes. `#detail` has the timeline's slices,
//! and `#report` has everything else.
//!
//! What must stay true:
//!
//! - The file stays small enough for a browser, however long the capture is. Where a limit leaves out runs, tracks or
//!   slices, the page says so.
//! - Text from the trace reaches the page only as JSON with every `<` escaped, so that it cannot become markup.

mod detail;
mod dots;
mod labels;
mod overview;
mod runs;

use super::timeline::{Category, Moment, Slice, Timeline, Track, TrackKind};
use super::{Sink, Style};
use crate::analysis::summary::Summary;
use crate::model::contexts::ContextId;
use crate::model::view::View;
use crate::trace::catalog::NameId;
use crate::trace::event::Nanos;
use crate::trace::text::shortened;
use crate::trace::units::grouped;
use detail::Detail;
use dots::Dots;
use labels::{Labels, object_key};
use overview::Overview;
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;

const MAX_RUNS: usize = 32;
const MAX_TRACKS: usize = 600;
const TEXT_WIDTH: usize = 200;

macro_rules! page {
    ($($file:literal),+) => { [$(include_str!(concat!("page/", $file))),+] };
}

/// The page's JavaScript modules. `finish` joins them into one script, and removes their `import` lines and `export`
/// keywords. So each module must come after the modules that it imports, each import must fit on one line, and no two
/// modules may declare the same top-level name.
const MODULES: [&str; 26] = page!(
    "format.js",
    "dom.js",
    "rows.js",
    "links.js",
    "address.js",
    "state.js",
    "palette.js",
    "batch.js",
    "describe.js",
    "paint.js",
    "table.js",
    "choice.js",
    "search.js",
    "timeline.js",
    "load.js",
    "dots.js",
    "chosen.js",
    "flames.js",
    "figures.js",
    "part.js",
    "cursor.js",
    "wakers.js",
    "events.js",
    "headline.js",
    "tables.js",
    "main.js"
);

pub(super) struct Html {
    sink: Sink,
    style: Style,
    tracks: BTreeMap<u32, Row>,
    /// For each finished run, what was added to its times to put all runs on one axis. The length of this list is
    /// therefore the number of the current run.
    offsets: Vec<Nanos>,
    labels: Labels,
    dots: Dots,
    detail: Detail,
    /// Whether a track was left out because the report already had `MAX_TRACKS`.
    has_more_tracks: bool,
}

/// A track as the page receives it. This is `Track` in `page/types.d.ts`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row {
    id: u32,
    group: u32,
    run: usize,
    kind: &'static str,
    rank: i32,
    name: String,
    /// The context id of the task or the interrupt handler that the track belongs to.
    context: Option<u32>,
    is_of_a_task: bool,
    /// For the track of a lock or a queue, the key from `object_key`. The label of a wait has the same key in
    /// `awaited`, which is how the page finds the track that a task waits for.
    object: Option<String>,
    overview: Overview,
    /// For a core's track, the times at which it is not known what the core was running.
    gaps: Overview,
}

impl Html {
    pub(super) fn new(sink: Sink, style: Style) -> Self {
        Self {
            sink,
            style,
            tracks: BTreeMap::new(),
            offsets: Vec::new(),
            labels: Labels::default(),
            dots: Dots::default(),
            detail: Detail::default(),
            has_more_tracks: false,
        }
    }
}

impl Timeline for Html {
    const IS_REPORT: bool = true;

    fn track(&mut self, track: Track, name: &str) {
        let (name, run) = (shortened(name, TEXT_WIDTH), self.offsets.len());
        if let Some(row) = self.tracks.get_mut(&track.id) {
            row.name = name;
        } else if run < MAX_RUNS && self.tracks.len() < MAX_TRACKS {
            let kind = match track.kind {
                TrackKind::Group => "group",
                TrackKind::Activity if !track.is_of_a_lane => "core",
                TrackKind::Spans(_, 0) => "context",
                TrackKind::Waits(_) => "waits",
                TrackKind::Lock(_) => "lock",
                kind if kind.is_counter() => "counter",
                _ => "other",
            };
            let (overview, gaps) = (Overview::new(track.since), Overview::new(track.since));
            self.tracks.insert(
                track.id,
                Row {
                    id: track.id,
                    group: track.group,
                    run,
                    kind,
                    rank: track.kind.rank(),
                    name,
                    context: track.kind.context().map(|context| context.0),
                    is_of_a_task: track.is_of_a_task,
                    object: match track.kind {
                        TrackKind::Lock(id) | TrackKind::Queue(id) => {
                            Some(object_key(track.device, id))
                        }
                        _ => None,
                    },
                    overview,
                    gaps,
                },
            );
        } else {
            self.has_more_tracks |= run < MAX_RUNS;
        }
    }

    fn begin(&mut self, view: &View, slice: Slice) {
        let Some(row) = self.tracks.get_mut(&slice.track.id) else { return };
        let (begin, end, runner) = (slice.begin, slice.end, slice.origin.runner);
        let is_gap = slice.track.kind == TrackKind::Activity
            && slice.category == Category::Activity
            && runner.is_none();
        // The overview of a task or a handler shows when it ran, so its spans must not be counted as well. For a thread
        // on a lane it is not known when it ran, so its overview shows its outermost spans instead.
        let is_spans_of_a_runner = matches!(slice.track.kind, TrackKind::Spans(context, 0) if !view.catalog[view.contexts[context].core].is_lane);
        if !slice.origin.is_inner && !is_spans_of_a_runner {
            if is_gap { &mut row.gaps } else { &mut row.overview }.cover(begin, end);
        }
        if let Some(row) = runner.and_then(|runner| self.tracks.get_mut(&runner.id)) {
            row.overview.cover(begin, end);
        }

        let (label, shared) = self.labels.of(view, &slice, |id| self.tracks.contains_key(id));
        let mut more = serde_json::Map::new();
        if shared.name.is_none() && shared.runner.is_none() {
            more.insert("name".into(), shortened(slice.name, TEXT_WIDTH).into());
        }
        let call = slice.origin.frame.and_then(|frame| self.labels.call(view, frame));
        more.extend(call.map(|call| ("call".into(), call.into())));
        more.extend(slice.origin.latency.map(|nanos| ("latency".into(), nanos.into())));
        // The page takes missing net and self times to equal the span's length. Leaving those out saves room.
        let times = slice.origin.times.filter(|&times| times != (end - begin, end - begin));
        more.extend(times.map(|times| ("times".into(), json!(times))));
        for (label, value) in slice.args.values().take(32) {
            let (key, text) = match label {
                // A flow's id is written as text, since a JavaScript number has only 53 bits and would round it.
                NameId::FLOW_START => ("starts", value.to_string()),
                NameId::FLOW_END => ("ends", value.to_string()),
                _ => {
                    ("args", shortened(&format!("{} = {value}", &view.catalog[label]), TEXT_WIDTH))
                }
            };
            more.entry(key)
                .or_insert(json!([]))
                .as_array_mut()
                .into_iter()
                .for_each(|list| list.push(text.clone().into()));
        }
        self.detail.add(
            slice.track.id,
            label,
            begin,
            end,
            (!more.is_empty()).then_some(Value::Object(more)),
        );
    }

    fn end(&mut self, _: Track, _: Nanos) {}

    fn counter(&mut self, track: Track, _: &str, time: Nanos, value: &serde_json::Number) {
        if let Some(row) = self.tracks.get_mut(&track.id) {
            row.overview.plot(time, value.as_f64().unwrap_or(0.0));
            self.detail.add(track.id, 0, time, time, Some(Value::Number(value.clone())));
        }
    }

    fn moment(&mut self, moment: Moment, begin: Nanos, end: Nanos) {
        if self.offsets.len() < MAX_RUNS {
            self.detail.note((moment, self.offsets.len()), begin, end);
        }
    }

    fn instance(&mut self, of: Moment, context: ContextId, begin: Nanos, end: Nanos) {
        self.moment(of, begin, end);
        if self.offsets.len() < MAX_RUNS {
            self.dots.add((of, self.offsets.len()), context, begin, end);
        }
    }

    fn withdraw(&mut self, track: Track) {
        self.tracks.remove(&track.id);
    }

    fn end_run(&mut self, offset: Nanos) {
        self.offsets.push(offset);
    }

    fn finish(&mut self, summary: &Summary) {
        let (shown, mut omissions) =
            (&summary.runs[..summary.runs.len().min(MAX_RUNS)], Vec::new());
        if shown.len() < summary.runs.len() {
            omissions.push(format!(
                "The report has only the first {MAX_RUNS} of {} runs.",
                grouped(summary.runs.len() as u64)
            ));
        }
        omissions.extend(self.has_more_tracks.then(|| {
            format!("The timeline has only the first {MAX_TRACKS} rows. A filter chooses others.")
        }));
        let data = json!({
            "title": self.style.title,
            "isFiltered": !self.style.filter.is_empty(),
            "runs": Vec::from_iter((0..shown.len()).map(|number| runs::describe(self, shown, number))),
            "command": format!("{} {}", self.style.command, self.style.filter).trim_end(),
            "hasAllTracks": !self.has_more_tracks,
            "hasAllObjects": !self.labels.has_lost_objects,
            "warnings": summary.warnings,
            "omissions": omissions,
            "offsets": self.offsets[..self.offsets.len().min(MAX_RUNS)],
            "tracks": self.tracks.values().collect::<Vec<_>>(),
            "shared": self.labels,
            "sliceCount": self.detail.count,
        });
        let [html, css] = page!("page.html", "page.css");
        let script = MODULES
            .iter()
            .flat_map(|module| module.lines())
            .filter(|line| !line.starts_with("import "));
        let script: Vec<_> =
            script.map(|line| line.strip_prefix("export ").unwrap_or(line)).collect();
        // Every `<` is escaped. Otherwise a name in the trace that contains `</script>` would end the JSON element.
        let inert = |json: &str| json.replace('<', "\\u003c");
        write!(self.sink, "{}", html.replace("/* style */", css));
        writeln!(
            self.sink,
            "<script type=\"application/json\" id=\"report\">{}</script>",
            inert(&data.to_string())
        );
        writeln!(
            self.sink,
            "<script type=\"application/json\" id=\"detail\">{}</script>",
            inert(&self.detail.finish())
        );
        writeln!(self.sink, "<script type=\"module\">\n{}\n</script>", script.join("\n"));
    }

    fn sink(&mut self) -> &mut Sink {
        &mut self.sink
    }
}
