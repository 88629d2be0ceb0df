//! Collects the dots of the report's scatter plot of duration against time. A dot is one instance of a *subject*: a
//! span name, a task or an interrupt handler.
//!
//! A subject with too many dots is thinned: its time is divided into equal intervals, and each interval keeps only its
//! longest and its shortest instance. Unlike sampling, this always keeps a rare spike.

use crate::model::contexts::ContextId;
use crate::output::timeline::Moment;
use crate::trace::event::Nanos;
use rustc_hash::FxHashMap;

/// The most dots that the report shows for one subject, which is about one for each pixel of the plot's width.
pub(super) const MOST_OF_A_SUBJECT: usize = 1000;
/// How many dots all subjects together should hold while the capture is read. This is a target and no hard limit, since
/// a subject is only thinned when a dot is added to it.
const MOST_IN_MEMORY: usize = 400_000;
/// The lowest limit that a subject is ever thinned to, however many subjects there are.
const FEWEST: usize = 8;

/// An instance's beginning, its length, and the id of the context in which it ran.
pub(super) type Dot = (Nanos, Nanos, u32);

/// The dots of all subjects, keyed by the subject and the number of the run.
#[derive(Default)]
pub(super) struct Dots {
    all: FxHashMap<(Moment, usize), Vec<Dot>>,
}

impl Dots {
    pub(super) fn add(
        &mut self,
        key: (Moment, usize),
        context: ContextId,
        begin: Nanos,
        end: Nanos,
    ) {
        // A subject is thinned to its share once it has twice as many. The share falls as subjects grow in number.
        let share = (MOST_IN_MEMORY / 2 / self.all.len().max(1)).clamp(FEWEST, MOST_OF_A_SUBJECT);
        let dots = self.all.entry(key).or_default();
        dots.push((begin, end - begin, context.0));
        if dots.len() >= 2 * share {
            thin(dots, share);
        }
    }

    /// The dots of all `keys` together, in order of time, thinned to at most `most` or `FEWEST`, whichever is more.
    pub(super) fn of(&self, keys: impl Iterator<Item = (Moment, usize)>, most: usize) -> Vec<Dot> {
        let mut dots: Vec<_> =
            keys.filter_map(|key| self.all.get(&key)).flatten().copied().collect();
        thin(&mut dots, most.max(FEWEST));
        dots
    }
}

/// Sorts `dots` by time. If there are more than `most`, keeps the shortest and the longest in each of `most / 2` equal
/// intervals.
fn thin(dots: &mut Vec<Dot>, most: usize) {
    dots.sort_unstable();
    let Some([first, last]) = (dots.len() > most).then(|| [dots[0].0, dots[dots.len() - 1].0])
    else {
        return;
    };
    let width = (last - first) / (most / 2) as Nanos + 1;
    let stretches = dots.chunk_by(|a, b| (a.0 - first) / width == (b.0 - first) / width);
    let extremes = |own: &[Dot]| {
        let length = |dot: &Dot| dot.1;
        [own.iter().copied().min_by_key(length), own.iter().copied().max_by_key(length)]
    };
    *dots = stretches.flat_map(extremes).flatten().collect();
    dots.sort_unstable();
    dots.dedup();
}
