//! Turns SystemView's packets into events. `Rtos` keeps track of the running task and handlers.

use super::description::Description;
use super::packet::*;
use super::survey::{DataType, Survey};
use crate::read::rtos::Rtos;
use crate::trace::args::Args;
use crate::trace::catalog::{Catalog, CoreId, SiteId};
use crate::trace::event::{Event, GapCause, Interrupt, Kind, Nanos, Number, Numbering, Reason};
use crate::trace::facts::{RunFacts, Untold};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// At most this many of a call's arguments are kept.
const MAX_ARGUMENTS: usize = 10;

#[derive(Default)]
struct Core {
    /// The latest count of dropped packets. The recorder sends a running total, which it never resets.
    dropped: u32,
    timers: Vec<u64>,
    has_stopped: bool,
}

pub(super) struct Converter {
    pub(super) rtos: Rtos,
    survey: Survey,
    description: Arc<Description>,
    cores: FxHashMap<CoreId, Core>,
    calls: FxHashMap<u32, SiteId>,
    /// How many exits from a handler had no entry, while the running task was known.
    stray_exits: u32,
    /// The id of FreeRTOS's idle task, if the port sends no `IDLE` packets. Running that task then counts as idling.
    idle_task: Option<u64>,
}

impl Converter {
    pub(super) fn new(survey: Survey, description: Arc<Description>) -> Self {
        let mut rtos = Rtos::default();
        rtos.untold = survey.untold();
        let (cores, calls) = Default::default();
        Self { rtos, survey, description, cores, calls, stray_exits: 0, idle_task: None }
    }

    /// Moves the rest of the run's events to `ready`.
    pub(super) fn end_run(&mut self, ready: &mut Vec<Event>) -> RunFacts {
        // One stray exit is normal, since the recording may have begun inside a handler. More show that some handler
        // does not record its entry.
        let entries = (self.stray_exits > 1)
            .then_some("Begin each handler with SEGGER_SYSVIEW_RecordEnterISR");
        RunFacts {
            dropped: self.cores.drain().map(|(_, core)| u64::from(core.dropped)).sum(),
            untold: self.rtos.untold.or(Untold { handlers: entries, ..Untold::default() }),
            cores: self.rtos.finish(ready),
            ..RunFacts::default()
        }
    }

    pub(super) fn convert(
        &mut self,
        core: CoreId,
        time: Nanos,
        packet: &Packet,
        catalog: &mut Catalog,
    ) {
        let (own, mut fields) = (self.cores.entry(core).or_default(), packet.fields());
        match packet.id {
            OVERFLOW => {
                let before = own.dropped;
                own.dropped = fields.next().unwrap_or(0).max(before);
                own.timers.clear();
                self.rtos.lose(core, GapCause::Dropped, (own.dropped - before).into());
            }
            TRACE_STOP => own.has_stopped = true,
            // A start after a stop ends a pause in the recording. Any other start is only one of the syncs that
            // post-mortem mode repeats.
            TRACE_START if std::mem::take(&mut own.has_stopped) => {
                self.rtos.lose(core, GapCause::Scheduled, 0)
            }
            _ => {}
        }
        self.rtos.go_to(core, time);
        self.follow(core, packet.id, &mut fields, catalog);
    }

    /// `None` if the payload lacks something.
    fn follow(
        &mut self,
        core: CoreId,
        id: u32,
        fields: &mut Fields,
        catalog: &mut Catalog,
    ) -> Option<()> {
        let (base, shift) = self.survey.ids;
        // Turn a packed id back into an address. Task 0 means no task to `Rtos`, so the address 0 becomes 2^32.
        let mut address = || match (fields.next()? << shift).wrapping_add(base) {
            0 => Some(1 << 32),
            address => Some(u64::from(address)),
        };
        let rtos = &mut self.rtos;
        match id {
            INTERRUPT_ENTER if rtos.untold.handlers.is_some() => {
                let site = catalog.site(&format!("interrupt {}", fields.next()?), "kernel");
                rtos.emit(Kind::Instant(site));
            }
            INTERRUPT_ENTER => rtos.enter(Interrupt::Numbered(numbered(fields.next()?)), catalog),
            INTERRUPT_EXIT => {
                let is_stray = !rtos.exit() && rtos.running().is_some();
                self.stray_exits = self.stray_exits.saturating_add(is_stray.into());
            }
            // FreeRTOS records this outside any handler too, when a task yields.
            INTERRUPT_TO_SCHEDULER => _ = rtos.exit(),
            TASK_RUNS => {
                let task = address()?;
                rtos.switch(task, catalog);
                if self.idle_task == Some(task) {
                    rtos.begin_idling();
                }
            }
            TASK_LEAVES => rtos.leave(catalog),
            TASK_READY => rtos.wake(address()?),
            TASK_BLOCKS => _ = rtos.suspend(address()?, Reason::Event),
            TASK_ENDED => rtos.end(address()?),
            TASK_CREATED => {
                let args = labelled(["task"], address(), catalog);
                rtos.emit_with(Kind::Instant(catalog.site("task created", "kernel")), args);
            }
            TASK_INFO => {
                let (task, priority) = (address()?, fields.next()?);
                let name = fields.text()?;
                rtos.name(task, &name, catalog);
                if (&*name, priority) == ("IDLE", 0) && !self.survey.has(IDLE) {
                    self.idle_task = Some(task);
                }
                rtos.emit(Kind::TaskPriority {
                    task,
                    priority: priority.try_into().ok()?,
                    is_inherited: false,
                });
            }
            IDLE => {
                rtos.leave(catalog);
                rtos.begin_idling();
            }
            TRACE_STOP => rtos.emit(Kind::Close),
            TIMER_ENTER => {
                let (timer, open) = (address()?, &mut self.cores.get_mut(&core)?.timers);
                open.truncate(MAX_ARGUMENTS);
                open.push(timer);
                rtos.emit(Kind::TimerCallback { timer, is_begin: true });
            }
            TIMER_EXIT => rtos.emit(Kind::TimerCallback {
                timer: self.cores.get_mut(&core)?.timers.pop()?,
                is_begin: false,
            }),
            RESOURCE_NAME => {
                let (object, name) = (address()?, catalog.name(&fields.text()?));
                rtos.emit(Kind::ObjectName { object, name, is_repeat: false });
            }
            DESCRIPTION => {
                for (number, name) in fields.text()?.split(',').filter_map(interrupt_name) {
                    rtos.emit(Kind::InterruptName(number, catalog.name(name)));
                }
            }
            _ => self.follow_application(id, fields, catalog)?,
        }
        Some(())
    }

    fn follow_application(
        &mut self,
        id: u32,
        fields: &mut Fields,
        catalog: &mut Catalog,
    ) -> Option<()> {
        let Survey { ids: (base, shift), heap, .. } = self.survey;
        let block =
            |fields: &mut Fields| Some(u64::from((fields.nth(1)? << shift).wrapping_add(base)));
        let mut args = Args::default();
        let kind = match id {
            MARKER_START => Kind::Begin(self.site(MARKER_NAME, fields.next()?, catalog)),
            MARKER_STOP => Kind::End(self.site(MARKER_NAME, fields.next()?, catalog)),
            DATA_SAMPLE => {
                let (id, bits) = (fields.next()?, fields.next()?);
                let value = match self.survey.data_types.get(&id).copied().unwrap_or_default() {
                    DataType::Unsigned => bits.into(),
                    DataType::Signed => (bits as i32).into(),
                    DataType::Float => f32::from_bits(bits).into(),
                };
                args.push(catalog.name("value"), value);
                Kind::Counter(self.site(DATA_NAME, id, catalog))
            }
            MESSAGE => {
                let (format, level) = (fields.text()?, fields.next()?);
                let level = ["info", "warn", "error", "info"][level as usize % 4];
                args.push(catalog.name("level"), level.into());
                Kind::Log(Box::new(formatted(format.trim_end(), fields.skip(1))))
            }
            EXTENDED => match fields.next()? {
                MARK => Kind::Instant(self.site(MARKER_NAME, fields.next()?, catalog)),
                ALLOCATE | ALLOCATE_WITH_TAG => Kind::Allocate {
                    address: block(fields)?,
                    size: u64::from(fields.next()?) << shift,
                    caller: None,
                },
                FREE => Kind::Free(block(fields)?),
                _ => return None,
            },
            END_OF_CALL => {
                let site = self.call(fields.next()?, catalog);
                args = labelled(["result"], fields.map(u64::from), catalog);
                Kind::End(site)
            }
            ..FIRST_CALL => return None,
            _ if heap == Some(id) => Kind::Allocate {
                address: fields.next()?.into(),
                size: fields.next()?.into(),
                caller: None,
            },
            _ if heap == Some(id - 1) => Kind::Free(fields.next()?.into()),
            _ => {
                let given = self.description.calls.get(&id).map_or(&[][..], |call| &call.labels);
                let label = |index: usize| match given.get(index) {
                    Some(label) if !label.is_empty() => label.clone(),
                    _ => format!("arg{index}"),
                };
                args = labelled((0..MAX_ARGUMENTS).map(label), fields.map(u64::from), catalog);
                let site = self.call(id, catalog);
                if self.survey.calls_with_ends.contains(&id) {
                    Kind::Begin(site)
                } else {
                    Kind::Instant(site)
                }
            }
        };
        self.rtos.emit_with(kind, args);
        Some(())
    }

    fn site(&self, kind: u32, id: u32, catalog: &mut Catalog) -> SiteId {
        let domain = if kind == MARKER_NAME { "marker" } else { "data" };
        match self.survey.names.get(&(kind, id)) {
            Some(name) => catalog.site(name, domain),
            None => catalog.site(&format!("{domain} {id}"), domain),
        }
    }

    fn call(&mut self, id: u32, catalog: &mut Catalog) -> SiteId {
        *self.calls.entry(id).or_insert_with(|| match self.description.calls.get(&id) {
            Some(call) => catalog.site(&call.name, "call"),
            None => catalog.site(&format!("call {id}"), "call"),
        })
    }
}

fn numbered(number: u32) -> Number {
    Number(Numbering::Application, number as u16)
}

/// Parses an entry of the system's description that names an interrupt, such as `I#15=SysTick`.
fn interrupt_name(entry: &str) -> Option<(Number, &str)> {
    let (number, name) = entry.trim().strip_prefix("I#")?.split_once('=')?;
    Some((numbered(number.parse().ok()?), name))
}

fn labelled(
    labels: impl IntoIterator<Item: AsRef<str>>,
    values: impl IntoIterator<Item = u64>,
    catalog: &mut Catalog,
) -> Args {
    let mut args = Args::default();
    for (value, label) in values.into_iter().zip(labels) {
        args.push(catalog.name(label.as_ref()), value.into());
    }
    args
}

/// Fills `numbers` into a `printf` format, which the recorder may leave to the host. Widths are ignored.
fn formatted(format: &str, numbers: impl Iterator<Item = u32>) -> String {
    let (mut text, mut rest, mut numbers) = (String::new(), format, numbers.peekable());
    while let Some((before, after)) = rest.split_once('%').filter(|_| numbers.peek().is_some()) {
        text += before;
        let mut letters =
            after.trim_start_matches(|letter| "0123456789.-+#lh".contains(letter)).chars();
        text += &match (letters.next(), &mut numbers) {
            (Some('%'), _) => "%".into(),
            (Some('d' | 'i'), numbers) => (numbers.next().unwrap_or(0) as i32).to_string(),
            (Some('u'), numbers) => numbers.next().unwrap_or(0).to_string(),
            (Some('c'), numbers) => char::from(numbers.next().unwrap_or(0) as u8).into(),
            (_, numbers) => format!("{:X}", numbers.next().unwrap_or(0)),
        };
        rest = letters.as_str();
    }
    text + rest
}
