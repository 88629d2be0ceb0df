//! When each instance of a span, a task or a handler began and how long it took, for the picture of them over the run.
//!
//! Their number is bounded. Of too many, the longest and the shortest in each stretch of time stay, so a rare spike always does.

use crate::model::contexts::ContextId;
use crate::output::timeline::Moment;
use crate::trace::event::Nanos;
use rustc_hash::FxHashMap;

/// About one for each pixel of the picture.
pub(super) const MOST_OF_A_SUBJECT: usize = 1000;
/// While the capture is read, for all subjects together.
const MOST_IN_MEMORY: usize = 400_000;
/// No subject is thinned below this.
const FEWEST: usize = 8;

/// A beginning, a length, and the model's number for the context.
pub(super) type Dot = (Nanos, Nanos, u32);

/// By their subject and their run.
pub(super) struct Dots {
    all: FxHashMap<(Moment, usize), Vec<Dot>>,
    /// How many stay when a subject is thinned. It falls as subjects grow in number.
    share: usize,
}

impl Dots {
    pub(super) fn new() -> Self {
        Self { all: FxHashMap::default(), share: MOST_OF_A_SUBJECT }
    }

    pub(super) fn add(
        &mut self,
        key: (Moment, usize),
        context: ContextId,
        begin: Nanos,
        end: Nanos,
    ) {
        let dots = self.all.entry(key).or_default();
        dots.push((begin, end - begin, context.0));
        if dots.len() >= 2 * self.share {
            thin(dots, self.share);
            self.share = (MOST_IN_MEMORY / 2 / self.all.len()).clamp(FEWEST, MOST_OF_A_SUBJECT);
        }
    }

    /// At most `most` of those of all `keys`, in order.
    pub(super) fn of(&self, keys: impl Iterator<Item = (Moment, usize)>, most: usize) -> Vec<Dot> {
        let mut dots: Vec<_> =
            keys.filter_map(|key| self.all.get(&key)).flatten().copied().collect();
        thin(&mut dots, most.max(FEWEST));
        dots
    }
}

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
