//! Reads what programs write to `trace_marker`, in the forms that systrace defines: `B|PID|NAME` and `E` for a span,
//! `S` and `F` for an async span, `I` for an instant and `C` for a counter. Any other text becomes a log message.

use crate::trace::args::Args;
use crate::trace::catalog::{Catalog, SiteId};
use crate::trace::event::Kind;
use rustc_hash::FxHashMap;
use serde_json::Number;

const MAX_OPEN: usize = 1024;

#[derive(Default)]
pub(super) struct Markers {
    /// The stack of open spans of each thread. It is needed because an `E` does not name its span.
    open: FxHashMap<u32, Vec<SiteId>>,
}

impl Markers {
    /// Emits the events for the marker `text`, which `thread` wrote.
    pub(super) fn read(
        &mut self,
        thread: u32,
        text: &str,
        catalog: &mut Catalog,
        mut emit: impl FnMut(Kind, Args),
    ) {
        let mut parts = text.splitn(3, '|');
        let (kind, _process, rest) = (parts.next(), parts.next(), parts.next());
        let named_number = rest.and_then(|rest| {
            let mut parts = rest.split('|');
            Some((parts.next()?, parts.next()?.trim().parse::<Number>().ok()?))
        });
        let mut plain = |kind| emit(kind, Args::default());
        match (kind, rest, named_number) {
            (Some("B"), Some(name), _) => {
                let (site, open) =
                    (catalog.site(name, "marker"), self.open.entry(thread).or_default());
                if open.len() <= MAX_OPEN {
                    open.push(site);
                }
                plain(Kind::Begin(site));
            }
            (Some("E"), ..) => {
                self.open
                    .get_mut(&thread)
                    .and_then(Vec::pop)
                    .inspect(|&site| plain(Kind::End(site)));
            }
            (Some("I"), Some(name), _) => plain(Kind::Instant(catalog.site(name, "marker"))),
            (Some(edge @ ("S" | "F")), _, Some((name, cookie))) => {
                let (site, id) =
                    (catalog.site(name, "marker"), cookie.as_i64().unwrap_or(0) as u64);
                let kinds = match edge {
                    "S" => [Kind::Begin(site), Kind::Suspend(site, id)],
                    _ => [Kind::Resume(site, id), Kind::End(site)],
                };
                kinds.into_iter().for_each(plain);
            }
            (Some("C"), _, Some((name, value))) => {
                let mut args = Args::default();
                args.push(catalog.name("value"), value.into());
                emit(Kind::Counter(catalog.site(name, "marker")), args);
            }
            _ => plain(Kind::Log(Box::new(text.into()))),
        }
    }
}
