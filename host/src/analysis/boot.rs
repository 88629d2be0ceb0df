//! The boot waterfall: the stages of a boot on each core, the spans and stages inside each, and the boot's total
//! time.

use super::contract::Analysis;
use super::summary::{Boot, Part, PartKind, Run, Stage};
use crate::model::rows::{Rows, Span};
use crate::model::view::{ClosedRun, View};
use crate::trace::catalog::{CoreId, NameId};
use crate::trace::event::{Certainty, Event, Kind, Nanos, NewStage, Topics};
use crate::trace::facts::BootFacts;
use crate::trace::units::{duration, grouped};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

const MAX_STAGES: usize = 10_000;
/// The most outermost spans that are kept. The time of any later ones counts as their stage's own.
const MAX_PIECES: usize = 100_000;
/// How many of the spans and stages inside a stage are listed by name.
const NAMED: usize = 10;

/// An outermost span, or a stage.
#[derive(Clone, Copy)]
struct Piece {
    core: CoreId,
    name: NameId,
    begin: Nanos,
    end: Nanos,
    is_stage: bool,
}

#[derive(Clone, Default)]
pub(super) struct Waterfall {
    stages: Vec<(Piece, Stage)>,
    /// For each core: the index in `stages` of its latest stage, and whether that stage is still open.
    latest: FxHashMap<CoreId, (usize, bool)>,
    spans: Vec<Piece>,
    has_too_many_stages: bool,
}

impl Waterfall {
    fn follow(&mut self, &View { window, catalog, .. }: &View, event: &Event) {
        let core = event.core;
        match event.kind {
            Kind::StageBegin(_) if self.stages.len() == MAX_STAGES => {
                self.has_too_many_stages = true;
                self.end(core, event.time, true);
            }
            Kind::StageBegin(ref stage) => {
                let NewStage { name, lead, doubts } = **stage;
                let begin = window.clip(event.time.saturating_sub_unsigned(lead.unwrap_or(0)));
                let earlier_end = self.end(core, begin, true);
                self.latest.insert(core, (self.stages.len(), true));
                let stage = Stage {
                    name: catalog[name].into(),
                    core: catalog[core].name.clone(),
                    start_ns: begin,
                    gap_before_ns: (begin - earlier_end.unwrap_or(window.clip(0))).max(0) as u64,
                    gap_is_known: !doubts.follows_unknown_gap,
                    complete: matches!(doubts.length, Certainty::Exact | Certainty::About),
                    certainty: doubts.length,
                    is_prompt: doubts.is_prompt,
                    is_after_init: doubts.is_after_init,
                    ..Stage::default()
                };
                self.stages.push((Piece { core, name, begin, end: begin, is_stage: true }, stage));
            }
            Kind::StageEnd => _ = self.end(core, event.time, true),
            // The gap may hide the open stage's end, and whole stages after it, so its length is only an upper bound.
            Kind::Gap { cause, .. } if !cause.is_end() => {
                if let Some(&(index, true)) = self.latest.get(&core) {
                    let (_, stage) = &mut self.stages[index];
                    stage.complete = false;
                    stage.certainty = Certainty::AtMost;
                }
            }
            _ => {}
        }
    }

    /// Ends the core's latest stage at `time`, if it is still open. Returns when that stage ended.
    fn end(&mut self, core: CoreId, time: Nanos, was_seen: bool) -> Option<Nanos> {
        let (index, is_open) = self.latest.get_mut(&core)?;
        let (piece, stage) = &mut self.stages[*index];
        if std::mem::take(is_open) {
            piece.end = time.max(piece.begin);
            stage.duration_ns = (piece.end - piece.begin) as u64;
            if !was_seen && std::mem::take(&mut stage.complete) {
                stage.certainty = Certainty::AtLeast;
            }
        }
        Some(piece.end)
    }
}

impl Analysis for Waterfall {
    fn take(&mut self, view: &View, rows: &Rows) {
        // The beginning of a stage starts a new batch. So stages can be followed first: no span of this batch ended
        // before a stage that begins in it.
        rows.events_of(Topics::MILESTONE | Topics::UNCOUNTED)
            .for_each(|row| self.follow(view, row.event));
        if self.stages.is_empty() {
            return;
        }
        let piece = |span: &Span| Piece {
            core: span.start.core,
            name: view.catalog[span.site].name,
            begin: span.begin,
            end: span.end,
            is_stage: false,
        };
        let outermost = rows.spans.iter().filter(|span| span.depth == 0);
        self.spans.extend(outermost.map(piece).take(MAX_PIECES - self.spans.len()));
    }

    fn finish(mut self: Box<Self>, view: &View, closed: &ClosedRun, run: &mut Run) {
        for core in self.latest.keys().copied().collect::<Vec<_>>() {
            let until = view.cores[core].latest.map_or(closed.end, |own| own.min(closed.end));
            self.end(core, if view.window.to == closed.end { closed.end } else { until }, false);
        }
        if self.has_too_many_stages {
            run.left_out.push(format!(
                "only the first {} boot stages are counted",
                grouped(MAX_STAGES as u64)
            ));
        }
        if self.spans.len() == MAX_PIECES {
            run.left_out.push(format!(
                "the time of outermost spans after the first {} counts as their boot stage's own",
                grouped(MAX_PIECES as u64)
            ));
        }
        self.stages.sort_by_key(|(piece, _)| (piece.begin, !view.catalog[piece.core].is_lane));
        let is_prompt = |(piece, stage): &(Piece, Stage)| stage.is_prompt.then_some(*piece);
        let prompts: Vec<_> = self.stages.iter().filter_map(is_prompt).collect();

        // A stage on a core contains only that core's spans. A stage from a boot log is on a lane, not a core, and
        // contains all spans and stages that ran in its time.
        let mut by_core = FxHashMap::<_, Vec<_>>::default();
        self.spans.sort_by_key(|span| span.begin);
        self.spans.iter().for_each(|span| by_core.entry(span.core).or_default().push(*span));
        self.spans
            .extend(self.stages.iter().filter(|(_, own)| own.complete).map(|(piece, _)| *piece));
        self.spans.sort_by_key(|piece| piece.begin);
        for (piece, stage) in &mut self.stages {
            let is_lane = view.catalog[piece.core].is_lane;
            let pieces = if is_lane { Some(&self.spans) } else { by_core.get(&piece.core) };
            fill(stage, piece, pieces.map_or(&[], Vec::as_slice), view);
            let overlap =
                |own: &Piece| (own.end.min(piece.end) - own.begin.max(piece.begin)).max(0) as u64;
            stage.prompt_ns = prompts.iter().map(overlap).sum::<u64>().min(stage.duration_ns);
        }
        run.stages = self.stages.into_iter().map(|(_, stage)| stage).collect();
        let is_unbounded = (view.window.from, view.window.to) == (Nanos::MIN, Nanos::MAX);
        let has_every_stage = is_unbounded && !self.has_too_many_stages;
        run.boot =
            whole(&run.stages, closed.facts.boot.clone().unwrap_or_default(), has_every_stage);
    }
}

/// Fills in the self time of `stage`, and the longest of the `pieces` inside it. `own` is the stage's own extent.
/// `pieces` must be sorted by their beginnings.
fn fill(stage: &mut Stage, own: &Piece, pieces: &[Piece], view: &View) {
    let first = pieces.partition_point(|piece| piece.begin < own.begin);
    let (mut covered_until, mut by_name) = (own.begin, FxHashMap::<_, (u64, u64)>::default());
    stage.self_ns = stage.duration_ns;
    for piece in pieces[first..].iter().take_while(|piece| piece.begin < own.end) {
        let is_around = piece.end > own.end || (piece.begin, piece.end) == (own.begin, own.end);
        if piece.is_stage && is_around {
            continue;
        }
        let end = piece.end.min(own.end);
        let fresh = (end - piece.begin.max(covered_until)).max(0) as u64;
        covered_until = covered_until.max(end);
        stage.self_ns -= fresh;
        let (nanos, count) = by_name.entry((piece.name, piece.is_stage)).or_default();
        *nanos += fresh;
        *count += 1;
    }
    let part = |((name, is_stage), (ns, count))| {
        let kind = if is_stage { PartKind::Stage } else { PartKind::Child };
        Part::new(kind, &view.catalog[name as NameId], ns, count)
    };
    let mut parts: Vec<_> = by_name.into_iter().filter(|(_, (ns, _))| *ns > 0).collect();
    parts.sort_unstable_by_key(|(key, (ns, _))| (Reverse(*ns), *key));
    stage.longest_inside = parts.into_iter().take(NAMED).map(part).collect();
}

/// The figures of the boot as a whole. `has_every_stage` is false if a window or `MAX_STAGES` may have left some out.
fn whole(stages: &[Stage], facts: BootFacts, has_every_stage: bool) -> Option<Boot> {
    let first = stages.first()?;
    let is_any_about = stages.iter().any(|stage| stage.certainty == Certainty::About);
    let stages: Vec<_> = stages.iter().filter(|stage| !stage.is_after_init).collect();
    let end =
        stages.iter().map(|stage| stage.start_ns + stage.duration_ns as i64).max().unwrap_or(0);
    let prompts = stages.iter().filter(|stage| stage.is_prompt);
    let prompt_ns = prompts.clone().map(|stage| stage.duration_ns).sum();
    let has_ended =
        has_every_stage && facts.has_ended.unwrap_or(stages.iter().all(|stage| stage.complete));
    let has_gap = facts.has_unknown_gap
        || facts.is_end_untimed
        || stages.iter().any(|stage| !stage.gap_is_known);
    let mut notes = facts.notes;
    if !facts.untraced.is_empty() {
        notes.push(format!(
            "The console shows {}, with no times. The first traced stage begins at {}.",
            facts.untraced.join(" and "),
            duration(first.start_ns.max(0) as u64)
        ));
    }
    let is_about = stages.iter().any(|stage| stage.certainty == Certainty::About);
    Some(Boot {
        known_ns: (end.max(0) as u64).saturating_sub(prompt_ns),
        certainty: match has_ended && !has_gap && prompts.count() == 0 {
            true if is_about => Certainty::About,
            true => Certainty::Exact,
            false => Certainty::AtLeast,
        },
        has_ended,
        is_end_untimed: facts.is_end_untimed,
        last_landmark: facts.last_landmark,
        prompt_ns,
        uncertainty_ns: if is_any_about { facts.uncertainty_ns } else { 0 },
        notes,
        silences: facts.silences,
        accumulated: facts.accumulated,
    })
}
