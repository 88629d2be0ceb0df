//! What each system record means.

use super::faults;
use super::sites::SiteTable;
use crate::trace::bytes::little_endian;
use crate::trace::catalog::Catalog;
use crate::trace::event::{Interrupt, Kind};
use crate::trace::warning::Code;
use tracecore::wire::{StageBegin, change, code, subject};

pub(super) fn context_change(
    change: u32,
    operand: u32,
    depth: u8,
    sites: &mut SiteTable,
    catalog: &mut Catalog,
) -> Kind {
    match change {
        change::ENTER_SITE => {
            let site = sites.site(operand, catalog);
            Kind::Enter { interrupt: Interrupt::Named(catalog[site].name), depth }
        }
        change::ENTER_NUMBER => Kind::Enter { interrupt: Interrupt::Numbered(operand), depth },
        change::EXIT => Kind::Exit { depth },
        _ => Kind::Idle(operand != 0),
    }
}

pub(super) fn system_event(
    code: u32,
    payload: &[u8],
    sites: &SiteTable,
    catalog: &mut Catalog,
) -> Kind {
    match code {
        code::TASK_SWITCH => Kind::TaskSwitch(little_endian(payload)),
        code::TASK_READY => Kind::TaskReady(little_endian(payload)),
        code::STAGE_BEGIN => {
            postcard::from_bytes(payload).map_or(Kind::Unknown, |StageBegin { since, name }| {
                Kind::StageBegin { name: catalog.name(&cut_text(name)), lead: since }
            })
        }
        code::STAGE_END => Kind::StageEnd,
        code::FAULT => faults::fault(payload, sites.elf())
            .map_or(Kind::Unknown, |fault| Kind::Fault(Box::new(fault))),
        code::PANIC => {
            faults::panic(payload).map_or(Kind::Unknown, |panic| Kind::Fault(Box::new(panic)))
        }
        code::TRIGGER => Kind::Trigger,
        _ => {
            warn_of_unknown(code, catalog);
            Kind::Unknown
        }
    }
}

pub(super) fn metadata(code: u32, payload: &[u8], catalog: &mut Catalog) -> Option<Kind> {
    match code {
        code::NAME => {
            let (key, text) = payload.split_at_checked(9)?;
            let name = catalog.name(&cut_text(text));
            match key[0] {
                subject::TASK => Some(Kind::TaskName(little_endian(&key[1..]), name)),
                subject::INTERRUPT => {
                    Some(Kind::InterruptName(little_endian(&key[1..]) as u32, name))
                }
                _ => None,
            }
        }
        code::CLOCK_PAIR => {
            postcard::from_bytes(payload).ok().map(|pair| Kind::ClockPair(Box::new(pair)))
        }
        code::SETUP | code::SITE_TEXT => None,
        _ => {
            warn_of_unknown(code, catalog);
            None
        }
    }
}

/// The target cuts a long name at a byte, which may be inside a character.
pub(super) fn cut_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches(char::REPLACEMENT_CHARACTER).into()
}

fn warn_of_unknown(code: u32, catalog: &mut Catalog) {
    catalog.warnings.add(Code::UNKNOWN_RECORDS, || {
        format!("records of the unknown kind {code} were skipped. A newer tracehost may show them")
    });
}
