//! The system calls and the exceptions of each name.

use super::contract::Analysis;
use super::summary::{Run, Trap};
use crate::model::rows::{Rows, Span};
use crate::model::view::{ClosedRun, View};
use crate::trace::args::Args;
use crate::trace::catalog::{NameId, Role, SiteId};
use rustc_hash::FxHashMap;
use std::ops::RangeInclusive;

/// The results by which Linux and similar kernels report an error. Any other negative result may be an address.
const ERRORS: RangeInclusive<i64> = -4095..=-1;

#[derive(Clone, Default)]
pub(super) struct Traps(FxHashMap<SiteId, Trap>);

fn add(trap: &mut Trap, span: &Span, [before, after]: &[Args; 2]) {
    let is_failure =
        matches!(after, Args::Signed(NameId::RESULT, result) if ERRORS.contains(result));
    trap.failures += u64::from(is_failure);
    if !span.complete {
        trap.incomplete += 1;
        return;
    }
    let length = (span.end - span.begin) as u64;
    if trap.count == 0 || length > trap.max_ns {
        trap.max_ns = length;
        trap.worst_ns = Some([span.begin, span.end]);
        if let &Args::Unsigned(NameId::ADDRESS, address) = before {
            trap.address = Some(address);
        }
    }
    trap.count += 1;
    trap.total_ns = trap.total_ns.saturating_add(length);
    trap.net_ns = trap.net_ns.saturating_add(span.net as u64);
}

impl Analysis for Traps {
    fn take(&mut self, View { catalog, .. }: &View, rows: &Rows) {
        if !catalog.remarks.has_traps {
            return;
        }
        for span in rows.spans.iter().filter(|span| catalog[span.site].role.is_trap()) {
            add(self.0.entry(span.site).or_default(), span, rows.args(span));
        }
    }

    fn finish(self: Box<Self>, View { catalog, .. }: &View, _: &ClosedRun, run: &mut Run) {
        for (site, trap) in self.0 {
            let is_call = catalog[site].role == Role::SystemCall;
            let list = if is_call { &mut run.system_calls } else { &mut run.exceptions };
            list.push(Trap { name: catalog.site_name(site).into(), ..trap });
        }
        for list in [&mut run.system_calls, &mut run.exceptions] {
            list.sort_by(|a, b| (b.net_ns, &a.name).cmp(&(a.net_ns, &b.name)));
        }
    }

    fn rows(&self) -> usize {
        self.0.len()
    }
}
