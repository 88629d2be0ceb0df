//! Decodes each record that is not a tracepoint's, such as a task switch, an interrupt, a message or a name, into an
//! event.

use super::addresses::Addresses;
use super::faults;
use super::sites::SiteTable;
use crate::trace::catalog::{Catalog, Role, Site};
use crate::trace::event::{
    CycleEdge, Interrupt, Kind, NewStage, Number, Numbering, ObjectChange, ObjectKind, Reason,
    SpinStep, TimeLimit,
};
use crate::trace::warning::Code;
use smallvec::SmallVec;
use tracecore_wire::message::{
    self, Block, CallStack, Cycle, HighLevel, ObjectMade, StackLeft, StageBegin,
};
use tracecore_wire::metadata::{self, Name};
use tracecore_wire::{Context, code, mishap, sampled, switch, wait};

/// The nesting depth once a handler or a poll has begun, if `beneath` others were already running.
pub(super) fn depth_above(beneath: u32) -> u8 {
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

/// Decodes a system record that has no payload. `operand` is its number or its id, or 0 if it has neither.
#[inline(always)]
pub(super) fn system(
    code: u32,
    detail: u32,
    operand: u64,
    addresses: &mut Addresses,
    catalog: &mut Catalog,
) -> Kind {
    match code {
        code::INTERRUPT | code::INTERRUPT_CORTEX_M | code::INTERRUPT_RISCV => Kind::Enter {
            interrupt: Interrupt::Numbered(Number(numbering(code), operand as u16)),
            depth: depth_above(detail),
            priority: None,
        },
        code::EXIT => Kind::Exit { depth: detail.min(Context::DEPTH) as u8 },
        code::IDLE_BEGIN | code::IDLE_END => Kind::Idle(code == code::IDLE_BEGIN),
        code::WAIT if detail as u8 & wait::ANNOUNCED != 0 => {
            Kind::AnnouncedWait(reason(detail as u8 & !wait::ANNOUNCED), operand)
        }
        code::SLEEP | code::WAIT => {
            Kind::TaskWait(reason(detail as u8 & wait::REASON), operand, time_limit(detail as u8))
        }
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
            level: (detail < u8::MAX.into()).then_some(detail),
        },
        code::MUTEX_LOCK | code::MUTEX_UNLOCK => {
            Kind::Mutex { mutex: operand, is_lock: code == code::MUTEX_LOCK }
        }
        // `UserCode` names a sample of user mode later, by the task's own ELF. But if the kernel's ELF has code at
        // that address, the tasks are linked into the kernel, and the sample is named here.
        code::SAMPLE if detail == u32::from(sampled::USER) && !addresses.has_code_at(operand) => {
            Kind::UserSample(operand)
        }
        code::SAMPLE => Kind::Sample {
            frame: addresses.frame(operand, None, catalog),
            is_in_sampler: detail != u32::from(sampled::RUNNING),
            is_late: false,
            pc: operand,
        },
        code::FUNCTION_ENTER => Kind::Begin(addresses.function(operand, catalog)),
        code::FUNCTION_EXIT => Kind::End(addresses.function(operand, catalog)),
        code::TASK_NOTIFY => Kind::TaskNotify(operand),
        code::SPIN_WAIT => Kind::Spin(SpinStep::Wait, operand),
        code::SPIN_LOCK => Kind::Spin(SpinStep::Lock, operand),
        code::SPIN_UNLOCK => Kind::Spin(SpinStep::Unlock, operand),
        code::TIMER_CALLBACK => Kind::TimerCallback { timer: operand, is_begin: detail == 0 },
        code::OBJECT_SIGNAL => Kind::Object(ObjectChange::Signalled, operand),
        code::OBJECT_MISHAP if let Some(change) = object_change(detail) => {
            Kind::Object(change, operand)
        }
        _ => unknown(code, detail, catalog),
    }
}

fn object_change(detail: u32) -> Option<ObjectChange> {
    match u8::try_from(detail).ok()? {
        mishap::FAILED_SEND => Some(ObjectChange::FailedSend),
        mishap::TIMEOUT => Some(ObjectChange::Timeout),
        mishap::RESET => Some(ObjectChange::Reset),
        mishap::DELETED => Some(ObjectChange::Deleted),
        _ => None,
    }
}

fn object_kind(kind: u8) -> ObjectKind {
    match kind {
        ObjectMade::QUEUE => ObjectKind::Queue,
        ObjectMade::MUTEX => ObjectKind::Mutex,
        ObjectMade::SEMAPHORE => ObjectKind::Semaphore,
        ObjectMade::SPINLOCK => ObjectKind::Spinlock,
        ObjectMade::EVENT_GROUP => ObjectKind::EventGroup,
        ObjectMade::STREAM_BUFFER => ObjectKind::StreamBuffer,
        ObjectMade::TIMER => ObjectKind::Timer,
        _ => ObjectKind::Other,
    }
}

fn numbering(code: u32) -> Numbering {
    match code {
        code::INTERRUPT_CORTEX_M => Numbering::CortexM,
        code::INTERRUPT_RISCV => Numbering::RiscV,
        _ => Numbering::Application,
    }
}

fn time_limit(detail: u8) -> TimeLimit {
    match detail & (wait::WITH_LIMIT | wait::FOR_EVER) {
        wait::WITH_LIMIT => TimeLimit::Present,
        wait::FOR_EVER => TimeLimit::Absent,
        _ => TimeLimit::Unknown,
    }
}

fn reason(detail: u8) -> Reason {
    match detail {
        wait::DELAY => Reason::Delay,
        wait::RECEIVE => Reason::Receive,
        wait::SEND => Reason::Send,
        wait::MUTEX => Reason::Mutex,
        wait::NOTIFICATION => Reason::Notification,
        _ => Reason::Event,
    }
}

pub(super) fn message(
    kind: u32,
    payload: &[u8],
    addresses: &mut Addresses,
    catalog: &mut Catalog,
) -> Kind {
    read_message(kind, payload, addresses, catalog).unwrap_or(Kind::Unknown)
}

/// `None` if it is malformed.
fn read_message(
    kind: u32,
    payload: &[u8],
    addresses: &mut Addresses,
    catalog: &mut Catalog,
) -> Option<Kind> {
    Some(match kind {
        message::STAGE_BEGIN => {
            let StageBegin { since, name } = postcard::from_bytes(payload).ok()?;
            let name = catalog.name(&cut_text(name));
            Kind::StageBegin(Box::new(NewStage { name, lead: since, doubts: Default::default() }))
        }
        message::STAGE_END => Kind::StageEnd,
        message::FAULT => Kind::Fault(Box::new(faults::fault(payload, addresses)?)),
        message::PANIC => Kind::Fault(Box::new(faults::panic(payload)?)),
        message::TRIGGER => Kind::Trigger,
        message::NAMED_BEGIN => Kind::Begin(catalog.site(&cut_text(payload), "default")),
        message::NAMED_END => Kind::End(catalog.site(&cut_text(payload), "default")),
        message::OBJECT_MADE => {
            let ObjectMade { object, kind, capacity } = postcard::from_bytes(payload).ok()?;
            Kind::Object(ObjectChange::Made(object_kind(kind), capacity), object)
        }
        message::HIGH_LEVEL => {
            let HighLevel { queue, level, is_send } = postcard::from_bytes(payload).ok()?;
            Kind::Queue { queue, is_send, level: Some(level) }
        }
        message::CYCLE => {
            let Cycle { edge, deadline_ns } = postcard::from_bytes(payload).ok()?;
            Kind::Cycle(match edge {
                Cycle::BEGIN => CycleEdge::Begin(deadline_ns),
                Cycle::END => CycleEdge::End,
                Cycle::MET => CycleEdge::Met,
                Cycle::MISSED => CycleEdge::Missed(deadline_ns),
                _ => return None,
            })
        }
        message::STACK_LEFT => {
            let StackLeft { task, left, size } = postcard::from_bytes(payload).ok()?;
            Kind::StackLeft { task, left, size }
        }
        message::ALLOCATE => {
            let Block { address, size, caller } = postcard::from_bytes(payload).ok()?;
            Kind::Allocate {
                address,
                size,
                caller: (caller != 0).then(|| addresses.call(caller, None, catalog)),
            }
        }
        message::FREE => Kind::Free(postcard::from_bytes::<Block>(payload).ok()?.address),
        message::CALL_STACK => call_stack(payload, addresses, catalog)?,
        _ => unknown(code::MESSAGE, kind, catalog),
    })
}

fn call_stack(payload: &[u8], addresses: &mut Addresses, catalog: &mut Catalog) -> Option<Kind> {
    let (CallStack { pc, whose }, mut rest) = postcard::take_from_bytes(payload).ok()?;
    let (mut returns, mut latest) = (SmallVec::<[u64; 16]>::new(), pc);
    while let Ok((step, after)) = postcard::take_from_bytes::<i64>(rest) {
        latest = latest.wrapping_add_signed(step);
        rest = after;
        returns.push(latest);
    }
    // The stack ends at the first address that is no code: 0 or 1 in the outermost frame, or the EXC_RETURN value,
    // 0xFFFFFFxx, that a Cortex-M's handler returns to.
    let is_code = |address: u64| address > 1 && (address >> 8) as u32 != 0xFF_FFFF;
    returns.truncate(returns.iter().take_while(|&&address| is_code(address)).count());
    let caller =
        returns.iter().rfold(None, |outer, &address| Some(addresses.call(address, outer, catalog)));
    Some(Kind::Sample {
        frame: addresses.frame(pc, caller, catalog),
        is_in_sampler: whose == sampled::INTERRUPTED,
        is_late: false,
        pc,
    })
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
                Name::IMAGE => Some(Kind::ImageName {
                    task: id,
                    name,
                    is_repeat: kind == metadata::NAME_REPEATED,
                }),
                Name::INTERRUPT => {
                    Some(Kind::InterruptName(Number(Numbering::Application, id as u16), name))
                }
                Name::OBJECT => Some(Kind::ObjectName {
                    object: id,
                    name,
                    is_repeat: kind == metadata::NAME_REPEATED,
                }),
                _ => None,
            }
        }
        metadata::FLUSH => Some(Kind::Flush),
        metadata::SETUP | metadata::SITE_TEXT | metadata::OVERWRITTEN | metadata::DROPPED => None,
        _ => {
            unknown(code::METADATA, kind, catalog);
            None
        }
    }
}

/// Decodes a text that the target may have cut short. It cuts at a byte, so any broken character at the end is
/// dropped.
pub(super) fn cut_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end_matches(char::REPLACEMENT_CHARACTER).into()
}

#[cold]
pub(super) fn unknown(code: u32, detail: u32, catalog: &mut Catalog) -> Kind {
    catalog.warnings.add(Code::UNKNOWN_RECORDS, || {
        format!(
            "records of the unknown kind {code}.{detail} were skipped. A newer tracehost may show them"
        )
    });
    Kind::Unknown
}
