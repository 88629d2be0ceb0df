//! What an analysis is, and how several make one.

use super::summary::Run;
use crate::model::observer::{ClosedRun, Observer, View};

/// It sees one run, and then fills in its part of that run's figures.
pub(super) trait Analysis: Observer + Clone + Default {
    /// The analyses before it in the list have filled in theirs.
    fn finish(self, view: &View, closed: &ClosedRun, run: &mut Run);

    /// How many rows it will give, so far.
    fn rows(&self) -> usize {
        0
    }
}

/// Makes one analysis of several. Calls to them are inlined, as they would not be through a `dyn`.
macro_rules! analyses {
    ($all:ident { $($field:ident: $analysis:ty,)* }) => {
        #[derive(Clone, Default)]
        pub(crate) struct $all {
            $($field: $analysis,)*
        }

        impl Observer for $all {
            #[inline(always)]
            fn event(&mut self, view: &View, event: &Event, context: Option<ContextId>) {
                $(self.$field.event(view, event, context);)*
            }

            fn event_before_window(&mut self, view: &View, event: &Event, context: Option<ContextId>) {
                $(self.$field.event_before_window(view, event, context);)*
            }

            #[inline(always)]
            fn segment(&mut self, view: &View, segment: Segment) {
                $(self.$field.segment(view, segment);)*
            }

            #[inline(always)]
            fn span(&mut self, view: &View, span: &ClosedSpan) {
                $(self.$field.span(view, span);)*
            }

            #[inline(always)]
            fn activation(&mut self, view: &View, activation: Activation) {
                $(self.$field.activation(view, activation);)*
            }

            #[inline(always)]
            fn interval(&mut self, view: &View, interval: Interval) {
                $(self.$field.interval(view, interval);)*
            }

            #[inline(always)]
            fn takeover(&mut self, view: &View, takeover: Takeover) {
                $(self.$field.takeover(view, takeover);)*
            }

            fn cut(&mut self, view: &View, context: ContextId, time: Nanos) {
                $(self.$field.cut(view, context, time);)*
            }
        }

        impl Analysis for $all {
            fn finish(self, view: &View, closed: &ClosedRun, run: &mut Run) {
                $(self.$field.finish(view, closed, run);)*
            }

            fn rows(&self) -> usize {
                0 $(+ self.$field.rows())*
            }
        }
    };
}

pub(super) use analyses;
