//! What each system record means.

use super::faults;
use super::sites::SiteTable;
use crate::trace::bytes::little_endian;
use crate::trace::catalog::{Catalog, Site};
use crate::trace::event::{Interrupt, Kind, Reason};
use crate::trace::warning::Code;
use tracecore::wire::{Context, SiteText, StageBegin, change, code, subject, wait};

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
            let Site { name, kind, labels, .. } = &catalog[site];
            let interrupt =
                if *kind == SiteText::TASK { Interrupt::Task } else { Interrupt::Named };
            let priority = labels.first().and_then(|&priority| catalog[priority].parse().ok());
            Kind::Enter { interrupt: interrupt(*name), depth, priority }
        }
        change::ENTER_NUMBER => {
            Kind::Enter { interrupt: Interrupt::Numbered(operand), depth, priority: None }
        }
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
        _ => scheduler_event(code, payload).unwrap_or_else(|| {
            warn_of_unknown(code, catalog);
            Kind::Unknown
        }),
    }
}

fn scheduler_event(code: u32, payload: &[u8]) -> Option<Kind> {
    let (detail, id) = payload.split_first().map(|(&detail, id)| (detail, little_endian(id)))?;
    Some(match code {
        code::TASK_ENTER => Kind::TaskEnter { task: id, depth: detail & Context::DEPTH as u8 },
        code::TASK_WAIT => {
            let reason = match detail {
                wait::DELAY => Reason::Delay,
                wait::RECEIVE => Reason::Receive,
                wait::SEND => Reason::Send,
                wait::MUTEX => Reason::Mutex,
                _ => Reason::Event,
            };
            Kind::TaskWait(reason, id)
        }
        code::TASK_STOP => Kind::TaskStop { task: id, is_end: detail == 1 },
        code::TASK_PRIORITY | code::TASK_INHERIT => Kind::TaskPriority {
            task: id,
            priority: detail,
            is_inherited: code == code::TASK_INHERIT,
        },
        code::QUEUE_SEND | code::QUEUE_RECEIVE => Kind::Queue {
            queue: id,
            is_send: code == code::QUEUE_SEND,
            level: (detail < u8::MAX).then_some(detail),
        },
        code::MUTEX => Kind::Mutex { mutex: id, is_lock: detail == 1 },
        _ => return None,
    })
}

pub(super) fn metadata(code: u32, payload: &[u8], catalog: &mut Catalog) -> Option<Kind> {
    match code {
        code::NAME => {
            let (key, text) = payload.split_at_checked(9)?;
            let name = catalog.name(&cut_text(text));
            match key[0] {
                subject::TASK => Some(Kind::TaskName(little_endian(&key[1..]), name)),
                subject::INTERRUPT => {
                    Some(Kind::InterruptName((little_endian(&key[1..]) as u32) << 2, name))
                }
                subject::OBJECT => Some(Kind::ObjectName(little_endian(&key[1..]), name)),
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
