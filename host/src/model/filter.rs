//! Applies `--name`, `--context`, `--core` and `--domain`, by removing rows before the analyses and outputs see them.
//!
//! The model itself must still see every event. Otherwise hiding a handler would add its time to the task beneath it.

use super::contexts::ContextId;
use super::describe::describe;
use super::rows::{EventRow, Rows};
use super::view::View;
use crate::trace::catalog::{CoreId, SiteId};
use crate::trace::event::Kind;
use crate::trace::text::{matches, with_id};
use crate::trace::warning::{Code, Warnings};
use std::cell::Cell;

const FLAGS: [&str; 4] = ["name", "context", "core", "domain"];

/// What to keep. Each list is of patterns, in which `*` stands for anything. An empty list keeps all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Filter {
    /// Of spans and events.
    pub names: Vec<String>,
    /// The tasks and interrupts. `worker#2` is the one of that name with the id 2.
    pub contexts: Vec<String>,
    /// By name or number.
    pub cores: Vec<String>,
    /// For an imported trace, its categories.
    pub domains: Vec<String>,
}

impl Filter {
    /// As its flags would be typed. Empty if it keeps all.
    pub(crate) fn describe(&self) -> String {
        let lists =
            FLAGS.into_iter().zip([&self.names, &self.contexts, &self.cores, &self.domains]);
        let flags = lists
            .flat_map(|(flag, list)| list.iter().map(move |pattern| format!("--{flag} {pattern}")));
        flags.collect::<Vec<_>>().join(" ")
    }
}

#[derive(Clone)]
pub(crate) struct Sieve {
    names: Patterns,
    contexts: Patterns,
    names_an_id: bool,
    cores: Patterns,
    domains: Patterns,
}

/// The patterns of one flag. Each notes whether it has ever matched, for the warning about those that never do.
#[derive(Clone)]
struct Patterns(Vec<(String, Cell<bool>)>);

impl Patterns {
    fn keep<T: AsRef<str>>(&self, text: impl FnOnce() -> Option<T>) -> bool {
        if self.0.is_empty() {
            return true;
        }
        let Some(text) = text() else { return false };
        let matching = self.0.iter().filter(|(pattern, _)| matches(pattern, text.as_ref()));
        matching.inspect(|(_, has_matched)| has_matched.set(true)).count() > 0
    }
}

impl Sieve {
    /// `None` if it would keep everything.
    pub(crate) fn new(filter: &Filter) -> Option<Self> {
        let patterns = |list: Vec<String>| {
            Patterns(list.into_iter().map(|text| (text, Cell::new(false))).collect())
        };
        let Filter { names, contexts, mut cores, domains } = filter.clone();
        cores
            .iter_mut()
            .filter(|core| core.parse::<u32>().is_ok())
            .for_each(|core| core.insert_str(0, "*core "));
        let is_any = [&names, &contexts, &cores, &domains].iter().any(|list| !list.is_empty());
        is_any.then(|| Self {
            names_an_id: contexts.iter().any(|pattern| pattern.contains('#')),
            names: patterns(names),
            contexts: patterns(contexts),
            cores: patterns(cores),
            domains: patterns(domains),
        })
    }

    /// Removes the rows that the filter rejects. `runnings` are filtered only by core, since a core's load must
    /// account for all of its time.
    pub(crate) fn sift(&self, view: &View, rows: &mut Rows) {
        let keeps =
            |core, context| self.keeps_core(view, core) && self.keeps_context(view, context);
        rows.retain_events(|rows, row| self.keeps_event(view, rows, row));
        rows.runnings.retain(|row| self.keeps_core(view, row.core));
        rows.spans
            .retain(|row| self.keeps_site(view, row.site) && keeps(row.start.core, row.context));
        rows.activations.retain(|row| keeps(row.core, row.context));
        rows.waits.retain(|row| keeps(row.core, row.context));
        rows.holds.retain(|row| keeps(row.core, row.context));
        rows.wake_ups.retain(|row| {
            keeps(row.core, row.task) && row.waker.is_none_or(|own| keeps(own.core, own.context))
        });
        rows.messages.retain(|row| {
            keeps(row.core, row.sender) || row.receiver.is_some_and(|own| keeps(row.core, own))
        });
        rows.masked.retain(|row| self.keeps_core(view, row.core));
        rows.awakenings.retain(|row| self.keeps_core(view, row.core));
    }

    pub(crate) fn keeps_core(&self, view: &View, core: CoreId) -> bool {
        self.cores.keep(|| Some(&view.catalog[core].name))
    }

    pub(crate) fn keeps_context(&self, view: &View, context: ContextId) -> bool {
        let name = || view.name(context);
        let by_id = || Some(with_id(&name(), view.contexts[context].own_id()?));
        self.contexts.keep(|| Some(name())) | (self.names_an_id && self.contexts.keep(by_id))
    }

    fn keeps_site(&self, View { catalog, .. }: &View, site: SiteId) -> bool {
        let is_named = |site| self.names.keep(|| Some(catalog.site_name(site)));
        (is_named(site) | is_named(catalog[site].whole))
            & self.domains.keep(|| Some(&catalog[catalog[site].domain?]))
    }

    /// A fault is always kept. An event about the trace itself, such as a gap, is filtered only by core.
    fn keeps_event(&self, view: &View, rows: &Rows, row: EventRow) -> bool {
        let (event, context) = (row.event, row.seen.context);
        let is_wanted = match event.kind.site() {
            _ if matches!(event.kind, Kind::Fault(_)) => return true,
            _ if !event.kind.is_counted() && !matches!(event.kind, Kind::Console { .. }) => {
                return self.keeps_core(view, event.core);
            }
            Some(site) => self.keeps_site(view, site),
            None if matches!(event.kind, Kind::Sample { .. }) => self.keeps_sample(view, rows, row),
            None => {
                self.domains.0.is_empty()
                    && self.names.keep(|| Some(describe(view, event, context)?.1))
            }
        };
        is_wanted
            & self.keeps_core(view, event.core)
            & context.map_or(self.contexts.0.is_empty(), |id| self.keeps_context(view, id))
    }

    /// A sample is kept if its boot stage, or any span that was open when it was taken, passes the filter.
    fn keeps_sample(&self, view: &View, rows: &Rows, row: EventRow) -> bool {
        let mut open = rows.open_spans(row.seen.setting).iter();
        let stage = view.cores[row.event.core].stage.map(|stage| &view.catalog[stage]);
        (self.domains.0.is_empty() && self.names.keep(|| stage))
            || open.any(|span| self.keeps_site(view, span.site))
    }

    /// For the rows of locks and queues.
    pub(crate) fn keeps_name(&self, name: &str) -> bool {
        self.domains.0.is_empty() && self.names.keep(|| Some(name))
    }

    /// For the rows of the heap and the stacks.
    pub(crate) fn keeps_context_name(&self, name: &str) -> bool {
        self.contexts.keep(|| Some(name))
    }

    pub(crate) fn warn_of_misses(&self, warnings: &mut Warnings) {
        let lists =
            FLAGS.into_iter().zip([&self.names, &self.contexts, &self.cores, &self.domains]);
        for (flag, patterns) in lists {
            for (pattern, _) in patterns.0.iter().filter(|(_, has_matched)| !has_matched.get()) {
                let message = || {
                    format!(
                        "--{flag} {pattern} matches nothing. Decode without it to see the names"
                    )
                };
                warnings.add(Code::NO_MATCH, message);
            }
        }
    }
}
