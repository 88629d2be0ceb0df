//! Names from an ELF's symbols, for what the firmware knows only by number or by address.

use crate::trace::bytes::little_endian;
use crate::trace::subject::SubjectKind;
use object::{Architecture, Object, ObjectSection, ObjectSymbol, SymbolKind};
use std::collections::BTreeMap;
use std::ops::Range;

const MAX_VECTORS: usize = 512;

#[derive(Debug)]
pub(super) struct Symbols {
    /// The names of the interrupt handlers, by their index in a Cortex-M's vector table.
    handlers: BTreeMap<u32, String>,
    pub(super) pools: Vec<Pool>,
    has_main: bool,
    /// The address of the vtable that each of Embassy's wakers points to, and the size of a pointer in bytes.
    pub(super) waker_table: Option<(u64, usize)>,
}

/// A static in which Embassy keeps the tasks of one function.
#[derive(Debug)]
pub(super) struct Pool {
    pub(super) range: Range<u64>,
    /// The path of the task's function, beginning with its crate.
    pub(super) path: String,
    name: String,
}

impl Symbols {
    pub(super) fn new(file: &object::File) -> Self {
        let pool = |symbol: object::Symbol| {
            let mangled = symbol.name().ok().filter(|name| name.contains("4POOL"))?;
            let path = addr2line::demangle_auto(mangled.into(), None);
            let path = path.strip_suffix("::POOL")?;
            let name = path.rsplit("::").next()?;
            let name = if name.ends_with("embassy_main") { "main" } else { name };
            let range = symbol.address()..symbol.address().saturating_add(symbol.size());
            Some(Pool { range, path: path.into(), name: name.into() })
        };
        let pools: Vec<_> = file.symbols().filter_map(pool).collect();
        let has_main = pools.iter().any(|pool| pool.name == "main");
        let is_table = |name: &str| name.contains("embassy_executor3raw5waker6VTABLE");
        let table = file.symbols().find(|symbol| symbol.name().is_ok_and(is_table));
        let waker_table = table.map(|own| (own.address(), if file.is_64() { 8 } else { 4 }));
        Self { handlers: handlers(file).unwrap_or_default(), pools, has_main, waker_table }
    }

    pub(super) fn declared(&self) -> impl Iterator<Item = (SubjectKind, String)> {
        let handlers = self.handlers.values().map(|name| (SubjectKind::Interrupt, name.clone()));
        handlers.chain(self.pools.iter().map(|pool| (SubjectKind::Task, pool.name.clone())))
    }

    /// Whether one of Embassy's tasks is called `main`.
    #[inline]
    pub(super) fn has_main(&self) -> bool {
        self.has_main
    }

    pub(super) fn handler(&self, exception: u32) -> Option<String> {
        self.handlers.get(&exception).cloned()
    }

    pub(super) fn has_tasks(&self) -> bool {
        !self.pools.is_empty()
    }

    /// The name of the Embassy task at `address`. Later tasks of the same pool get their offset in it too, as in
    /// `blink+0x40`.
    pub(super) fn task(&self, address: u64) -> Option<String> {
        let Pool { range, name, .. } =
            self.pools.iter().find(|pool| pool.range.contains(&address))?;
        Some(match address - range.start {
            0 => name.clone(),
            offset => format!("{name}+{offset:#x}"),
        })
    }
}

fn handlers(file: &object::File) -> Option<BTreeMap<u32, String>> {
    // The vector table's section has many names, so it is recognised by its second word, the reset vector, which is
    // the entry point.
    let is_table = |bytes: &&[u8]| bytes.get(4..8).map(little_endian) == Some(file.entry() | 1);
    let sections = file.sections().filter(|_| file.architecture() == Architecture::Arm);
    let table = sections.filter_map(|section| section.data().ok()).find(is_table)?;
    let vectors: Vec<_> = table.chunks_exact(4).take(MAX_VECTORS).map(little_endian).collect();
    let mut names: BTreeMap<u64, Vec<&str>> =
        vectors.iter().map(|&to| (to | 1, Vec::new())).collect();
    for symbol in file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text) {
        names.entry(symbol.address() | 1).and_modify(|names| names.extend(symbol.name()));
    }
    // Name a vector only if its address has one symbol and no other vector shares it. A default handler, or two
    // handlers that the linker merged, would otherwise get the name of some other interrupt.
    let own_name = |(index, to): (u32, &u64)| match names[&(to | 1)][..] {
        [name] if vectors.iter().filter(|other| *other == to).count() == 1 => {
            Some((index, addr2line::demangle_auto(name.into(), None).into()))
        }
        _ => None,
    };
    Some((0..).zip(&vectors).filter_map(own_name).collect())
}
