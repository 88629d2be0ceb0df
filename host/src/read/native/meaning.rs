//! What each record means, but for those of a tracepoint.

use super::faults;
use super::sites::SiteTable;
use crate::trace::catalog::{Catalog, Role, Site};
use crate::trace::event::{Interrupt, Kind, Number, Numbering, Reason};
use crate::trace::warning::Code;
use tracecore_wire::message::{self, StageBegin};
use tracecore_wire::metadata::{self, Name};
use tracecore_wire::{Context, code, switch, wait};

/// The depth once a handler or a poll has begun, above `beneath` others.
fn depth_above(beneath: u32) -> u8 {
    beneath.saturating_add(1).min(Context::DEPTH) as u8
}

pub(super) fn handler(
    site: u32,
    beneath: u8,
    sites: &mut SiteTable,
    catalog: &mut Catalog,
) -> Kind {
    let site = sites.site(site, catalog);
    let Site { name, role, labels, .. } = &catalog[site];
    let interrupt = if *role == Role::Task { Interrupt::Task } else { Interrupt::Named };
    let priority = labels.first().and_then(|&priority| catalog[priority].parse().ok());
    Kind::Enter { interrupt: interrupt(*name), depth: depth_above(beneath.into()), priority }
}

/// A system record with no bytes. `operand` is its number or its id, and 0 if it has neither.
#[inline(always)]
pub(super) fn system(code: u32, detail: u32, operand: u64, catalog: &mut Catalog) -> Kind {
    match code {
        code::INTERRUPT | code::INTERRUPT_CORTEX_M | code::INTERRUPT_RISCV => Kind::Enter {
            interrupt: Interrupt::Numbered(Number(numbering(code), operand as u16)),
            depth: depth_above(detail),
            priority: None,
        },
        code::EXIT => Kind::Exit { depth: detail.min(Context::DEPTH) as u8 },
        code::IDLE_BEGIN | code::IDLE_END => Kind::Idle(code == code::IDLE_BEGIN),
        code::SLEEP | code::WAIT => Kind::TaskWait(reason(detail as u8), operand),
        code::TASK_SWITCH => {
            Kind::TaskSwitch { task: operand, is_now: detail == u32::from(switch::NOW) }
        }
        code::TASK_READY => Kind::TaskReady(operand),
        code::TASK_POLL => Kind::TaskEnter { task: operand, depth: depth_above(detail) },
        code::TASK_SUSPEND | code::TASK_END => {
            Kind::TaskStop { task: operand, is_end: code == code::TASK_END }
        }
        code::TASK_PRIORITY | code::TASK_INHERIT => Kind::TaskPriority {
            task: operand,
            priority: detail as u8,
            is_inherited: code == code::TASK_INHERIT,
        },
        code::QUEUE_SEND | code::QUEUE_RECEIVE => Kind::Queue {
            queue: operand,
            is_send: code == code::QUEUE_SEND,
            level: (detail < u8::MAX.into()).then_some(detail as u8),
        },
        code::MUTEX_LOCK | code::MUTEX_UNLOCK => {
            Kind::Mutex { mutex: operand, is_lock: code == code::MUTEX_LOCK }
        }
        _ => unknown(code, detail, catalog),
    }
}

fn numbering(code: u32) -> Numbering {
    match code {
        code::INTERRUPT_CORTEX_M => Numbering::CortexM,
        code::INTERRUPT_RISCV => Numbering::RiscV,
        _ => Numbering::Firmware,
    }
}

fn reason(detail: u8) -> Reason {
    match detail {
        wait::DELAY => Reason::Delay,
        wait::RECEIVE => Reason::Receive,
        wait::SEND => Reason::Send,
        wait::MUTEX => Reason::Mutex,
        _ => Reason::Event,
    }
}

pub(super) fn message(kind: u32, payload: &[u8], sites: &SiteTable, catalog: &mut Catalog) -> Kind {
    match kind {
        message::STAGE_BEGIN => {
            postcard::from_bytes(payload).map_or(Kind::Unknown, |StageBegin { since, name }| {
                Kind::StageBegin {
                    name: catalog.name(&cut_text(name)),
                    lead: since,
                    doubts: Default::default(),
                }
            })
        }
        message::STAGE_END => Kind::StageEnd,
        message::FAULT => faults::fault(payload, sites.elf())
            .map_or(Kind::Unknown, |fault| Kind::Fault(Box::new(fault))),
        message::PANIC => {
            faults::panic(payload).map_or(Kind::Unknown, |panic| Kind::Fault(Box::new(panic)))
        }
        message::TRIGGER => Kind::Trigger,
        _ => unknown(code::MESSAGE, kind, catalog),
    }
}

pub(super) fn metadata(kind: u32, payload: &[u8], catalog: &mut Catalog) -> Option<Kind> {
    match kind {
        metadata::NAME | metadata::NAME_REPEATED => {
            let (Name { subject, id }, text) = postcard::take_from_bytes(payload).ok()?;
            let name = catalog.name(&cut_text(text));
            match subject {
                Name::TASK => Some(Kind::TaskName {
                    task: id,
                    name,
                    is_repeat: kind == metadata::NAME_REPEATED,
                }),
                Name::INTERRUPT => {
                    Some(Kind::InterruptName(Number(Numbering::Firmware, id as u16), name))
                }
                Name::OBJECT => Some(Kind::ObjectName(id, name)),
                _ => None,
            }
        }
        metadata::FLUSH => Some(Kind::Flush),
        metadata::SETUP | metadata::SITE_TEXT => None,
        _ => {
            unknown(code::METADATA, kind, catalog);
            None
        }
    }
}

/// The target cuts a long name at a byte, which may be inside a character.
pub(super) fn cut_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches(char::REPLACEMENT_CHARACTER).into()
}

#[cold]
fn unknown(code: u32, detail: u32, catalog: &mut Catalog) -> Kind {
    catalog.warnings.add(Code::UNKNOWN_RECORDS, || {
        format!(
            "records of the unknown kind {code}.{detail} were skipped. A newer tracehost may show them"
        )
    });
    Kind::Unknown
}
