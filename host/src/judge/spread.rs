//! How a figure varies from one capture of a build to the next.
//!
//! The instances within one capture share the state of the caches, the memory layout and chance. So their variance
//! understates how much the figure varies between captures.

/// The one-sided critical values of Student's t at p = 0.001, each with the fewest degrees of freedom for which it holds.
const CRITICAL_T: [(usize, f64); 12] = [
    (1, 318.3),
    (2, 22.33),
    (3, 10.21),
    (4, 7.17),
    (5, 5.89),
    (6, 5.21),
    (7, 4.79),
    (8, 4.50),
    (10, 4.14),
    (14, 3.79),
    (20, 3.55),
    (40, 3.31),
];

/// The values of one figure, one from each capture that has it.
#[derive(Clone, Default)]
pub(super) struct Spread(Vec<f64>);

impl Spread {
    pub(super) fn add(&mut self, figure: f64) {
        self.0.push(figure);
    }

    pub(super) fn count(&self) -> usize {
        self.0.len()
    }

    pub(super) fn least(&self) -> f64 {
        self.0.iter().copied().fold(f64::INFINITY, f64::min)
    }

    pub(super) fn most(&self) -> f64 {
        self.0.iter().copied().fold(f64::NEG_INFINITY, f64::max)
    }

    pub(super) fn mean(&self) -> f64 {
        self.0.iter().sum::<f64>() / self.0.len() as f64
    }

    fn squared_deviations(&self) -> f64 {
        let mean = self.mean();
        self.0.iter().map(|figure| (figure - mean).powi(2)).sum()
    }

    /// Whether chance could explain the difference of the two means, by Student's t-test. Also true if there are too
    /// few values to tell.
    pub(super) fn may_equal(&self, other: &Self) -> bool {
        let freedom = (self.count() + other.count()).saturating_sub(2);
        let critical = CRITICAL_T.iter().rfind(|(least, _)| *least <= freedom);
        let Some((_, critical)) = critical.filter(|_| self.count().min(other.count()) > 0) else {
            return true;
        };
        let variance = (self.squared_deviations() + other.squared_deviations()) / freedom as f64;
        let error = (variance / self.count() as f64 + variance / other.count() as f64).sqrt();
        (other.mean() - self.mean()).abs() <= critical * error
    }
}
