//! A system call is a span from its entry to its exit, whichever tool printed those.

use super::line::{Line, digits};
use crate::trace::args::Args;
use crate::trace::catalog::{Catalog, SiteId};
use crate::trace::event::Kind;
use rustc_hash::FxHashMap;
use std::borrow::Cow;

pub(super) struct Edge<'a> {
    name: Cow<'a, str>,
    pub(super) is_entry: bool,
    /// The arguments, or the result.
    values: &'a str,
}

impl<'a> Edge<'a> {
    /// The kernel prints `sys_read(fd: 3)` and `sys_read -> 0x5`, and trace-cmd `sys_enter_read: fd: 3`.
    /// The raw events have only a number: `sys_enter: NR 63 (3)` and `sys_exit: NR 63 = 5`.
    pub(super) fn parse(&Line { name, fields, .. }: &Line<'a>) -> Option<Self> {
        let rest = name.strip_prefix("sys_")?;
        let (name, is_entry, values) = if let Some(arguments) = fields.strip_prefix('(') {
            (name.into(), true, arguments.trim_end_matches(')'))
        } else if let Some(result) = fields.strip_prefix("-> ") {
            (name.into(), false, result)
        } else if let Some((edge @ ("enter" | "exit"), call)) = rest.split_once('_') {
            (format!("sys_{call}").into(), edge == "enter", fields)
        } else {
            let (number, values) = digits(fields.strip_prefix("NR ")?)?;
            let values = values.trim_matches([' ', '=', '(', ')']);
            (format!("syscall {number}").into(), rest == "enter", values)
        };
        Some(Self { name, is_entry, values })
    }
}

#[derive(Default)]
pub(super) struct Syscalls {
    /// The open call of each thread. The key also says whether it comes from the raw events, since the raw and the
    /// named events may both be enabled, and then report every call twice.
    open: FxHashMap<(u32, bool), SiteId>,
}

impl Syscalls {
    pub(super) fn read(
        &mut self,
        thread: u32,
        edge: &Edge,
        catalog: &mut Catalog,
        mut emit: impl FnMut(Kind, Args),
    ) {
        let is_raw = edge.name.starts_with("syscall ");
        let (site, key) = (catalog.site(&edge.name, "syscall"), (thread, is_raw));
        let open = if edge.is_entry { self.open.insert(key, site) } else { self.open.remove(&key) };
        // A thread is in one call at a time. If another call is still open, its exit was not traced.
        if let Some(unended) = open.filter(|&own| edge.is_entry || own != site) {
            emit(Kind::Cut(unended), Args::default());
        }
        let mut args = Args::default();
        if !edge.values.is_empty() {
            let label = catalog.name(if edge.is_entry { "arguments" } else { "result" });
            args.push(label, edge.values.into());
        }
        emit(if edge.is_entry { Kind::Begin(site) } else { Kind::End(site) }, args);
    }
}
