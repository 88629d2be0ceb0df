//! The report: one file that holds the page's style and script, the summary and a bounded timeline.

mod detail;
mod overview;
mod runs;

use super::timeline::{Category, Moment, Slice, Timeline, Track, TrackKind};
use super::{Sink, Style};
use crate::analysis::summary::Summary;
use crate::model::view::View;
use crate::trace::catalog::{NameId, SiteId};
use crate::trace::event::Nanos;
use crate::trace::text::shortened;
use crate::trace::units::grouped;
use detail::Detail;
use overview::Overview;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;

const MAX_RUNS: usize = 32;
const MAX_TRACKS: usize = 600;
const MAX_LABELS: usize = 8192;
const TEXT_WIDTH: usize = 200;

macro_rules! page {
    ($($file:literal),+) => { [$(include_str!(concat!("page/", $file))),+] };
}

/// Each after those that it imports.
const MODULES: [&str; 17] = page!(
    "format.js",
    "dom.js",
    "rows.js",
    "state.js",
    "palette.js",
    "batch.js",
    "paint.js",
    "search.js",
    "timeline.js",
    "load.js",
    "table.js",
    "chosen.js",
    "flames.js",
    "events.js",
    "headline.js",
    "tables.js",
    "main.js"
);

pub(super) struct Html {
    sink: Sink,
    style: Style,
    tracks: BTreeMap<u32, Row>,
    /// What each run's times were moved by.
    offsets: Vec<Nanos>,
    labels: Vec<Label>,
    label_numbers: FxHashMap<(u8, Option<SiteId>, Option<u32>), usize>,
    detail: Detail,
    has_more_tracks: bool,
}

#[derive(Serialize)]
struct Row {
    id: u32,
    group: u32,
    run: usize,
    kind: &'static str,
    rank: i32,
    name: String,
    overview: Overview,
    /// Of a core: where its time is unknown.
    gaps: Overview,
}

/// What many slices share.
#[derive(Serialize)]
struct Label {
    /// `None` if each slice has its own.
    name: Option<String>,
    category: &'static str,
    source: Option<String>,
    runner: Option<u32>,
}

impl Html {
    pub(super) fn new(sink: Sink, style: Style) -> Self {
        Self {
            sink,
            style,
            tracks: BTreeMap::new(),
            offsets: Vec::new(),
            labels: Vec::new(),
            label_numbers: FxHashMap::default(),
            detail: Detail::default(),
            has_more_tracks: false,
        }
    }

    fn label(&mut self, view: &View, slice: &Slice) -> usize {
        let runner =
            slice.origin.runner.map(|runner| runner.id).filter(|id| self.tracks.contains_key(id));
        let mut key = (slice.category as u8, slice.origin.site, runner);
        if self.labels.len() >= MAX_LABELS && !self.label_numbers.contains_key(&key) {
            key.1 = None;
        }
        *self.label_numbers.entry(key).or_insert_with(|| {
            self.labels.push(Label {
                name: key.1.map(|site| shortened(view.catalog.site_name(site), TEXT_WIDTH)),
                category: slice.category.name(),
                source: key
                    .1
                    .and_then(|site| view.catalog[site].source.as_deref())
                    .map(|source| shortened(source, TEXT_WIDTH)),
                runner,
            });
            self.labels.len() - 1
        })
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
                TrackKind::Activity => "core",
                TrackKind::Spans(_, 0) => "context",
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
        // A context's row tells when it ran, unless it is a thread, of which only the spans are known.
        let is_spans_of_a_runner = matches!(slice.track.kind, TrackKind::Spans(context, 0) if !view.catalog[view.contexts[context].core].is_lane);
        if !slice.origin.is_inner && !is_spans_of_a_runner {
            if is_gap { &mut row.gaps } else { &mut row.overview }.cover(begin, end);
        }
        if let Some(row) = runner.and_then(|runner| self.tracks.get_mut(&runner.id)) {
            row.overview.cover(begin, end);
        }

        let label = self.label(view, &slice);
        let mut more = serde_json::Map::new();
        if self.labels[label].name.is_none() && self.labels[label].runner.is_none() {
            more.insert("name".into(), shortened(slice.name, TEXT_WIDTH).into());
        }
        for (label, value) in slice.args.values().take(32) {
            let (key, text) = match label {
                // As text, since the page's numbers have only 53 bits.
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
            "runs": shown.iter().map(|run| runs::describe(run, shown.len(), &self.style.filter)).collect::<Vec<_>>(),
            "warnings": summary.warnings,
            "omissions": omissions,
            "offsets": self.offsets[..self.offsets.len().min(MAX_RUNS)],
            "tracks": self.tracks.values().collect::<Vec<_>>(),
            "labels": self.labels,
            "sliceCount": self.detail.count,
        });
        let [html, css] = page!("page.html", "page.css");
        let script = MODULES
            .iter()
            .flat_map(|module| module.lines())
            .filter(|line| !line.starts_with("import "));
        let script: Vec<_> =
            script.map(|line| line.strip_prefix("export ").unwrap_or(line)).collect();
        // With no `<` in them, no name can end the elements that hold the data.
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
