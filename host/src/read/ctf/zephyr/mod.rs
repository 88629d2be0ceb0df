//! Turns Zephyr's CTF events into task switches, interrupts, waits and operations on kernel objects. Any other event,
//! and every event of another tracer, becomes an instant with its fields as arguments.

mod classes;
mod objects;
mod stamps;
mod survey;

use super::fields::Datum;
use super::layout::Layout;
use super::stream::Item;
use crate::read::Settings;
use crate::read::native::Elf;
use crate::read::rtos::Rtos;
use crate::trace::args::Args;
use crate::trace::catalog::{Catalog, CoreId, NameId, SiteId};
use crate::trace::event::{Event, GapCause, Interrupt, Kind, Nanos};
use crate::trace::facts::RunFacts;
use crate::trace::warning::Code;
use classes::{Class, Meaning, is_idle_thread};
use objects::Objects;
use rustc_hash::FxHashMap;
use stamps::{Stamps, Step};
use survey::Survey;

pub(super) struct Converter {
    classes: Vec<Class>,
    survey: Survey,
    /// Whether the stream holds several cores' events without saying which is whose. Every event is then only an
    /// instant, since a timeline made of them would be wrong.
    mixes_cores: bool,
    /// Detects resets and jumps in Zephyr's 32-bit stamps. `None` for a trace with any other kind of stamp.
    stamps: Option<Stamps>,
    device: Option<u32>,
    elves: Vec<Elf>,
    functions: FxHashMap<u64, SiteId>,
    /// The number of the latest event's core, and that core.
    cpu: u32,
    core: Option<CoreId>,
    /// The events of the runs that are over.
    ready: Vec<Event>,

    // The fields below describe the run that is under way.
    rtos: Rtos,
    objects: Objects,
    pub(super) origin: Option<Nanos>,
    dropped: u64,
}

impl Converter {
    /// `number` is the stream's index in its trace. It is taken as the core's number, unless the packets or the
    /// events name their core.
    pub(super) fn new(
        layout: &Layout,
        settings: &Settings,
        number: u32,
        catalog: &mut Catalog,
    ) -> Self {
        let classes = classes::classes(layout, catalog);
        let has_short_stamps = classes.iter().any(|class| class.meaning == Meaning::SwitchedIn)
            && settings.clock_hz.or(layout.hz).is_none_or(|hz| hz == 1_000_000_000)
            && layout.stamp_bits() == Some(32);
        Self {
            classes,
            survey: Survey::default(),
            mixes_cores: false,
            stamps: has_short_stamps.then(Stamps::default),
            device: settings.device,
            elves: settings.elves.clone(),
            functions: FxHashMap::default(),
            cpu: number,
            core: None,
            ready: Vec::new(),
            rtos: Rtos::default(),
            objects: Objects::default(),
            origin: None,
            dropped: 0,
        }
    }

    /// Call it for each of the stream's first items, before any is converted.
    pub(super) fn preview(&mut self, item: Item) {
        if let Item::Event { class, cpu, data, .. } = item {
            self.survey.note(&self.classes[class], cpu.is_some(), data);
            self.mixes_cores = self.survey.mixes_cores();
            self.rtos.untold = self.survey.untold();
        }
    }

    pub(super) fn release(&mut self, events: &mut Vec<Event>) {
        events.append(&mut self.ready);
        self.rtos.release(events);
    }

    pub(super) fn has_had_events(&self) -> bool {
        self.core.is_some()
    }

    pub(super) fn end_run(&mut self, closed: bool, catalog: &mut Catalog) {
        if self.mixes_cores {
            catalog.warnings.add(Code::CORES_MIXED, || {
                "the stream mixes the events of several cores, and does not say which is whose. So it has no load \
                 and no timing. Add a field `cpu` to the events, or trace with CONFIG_SMP off"
                    .into()
            });
        }
        let facts = RunFacts {
            cores: self.rtos.finish(&mut self.ready),
            closed,
            dropped: std::mem::take(&mut self.dropped),
            imported: Some("CTF trace"),
            untold: if self.mixes_cores { Default::default() } else { self.survey.untold() },
            origin_ns: self.origin,
            ..RunFacts::default()
        };
        self.ready.push(Event::new(0, CoreId(0), Kind::RunEnd(Box::new(facts))));
    }

    fn restart(&mut self, catalog: &mut Catalog) {
        if self.origin.is_some() {
            self.end_run(true, catalog);
            self.origin = None;
            self.objects = Objects::default();
        }
    }

    pub(super) fn convert(&mut self, item: Item, catalog: &mut Catalog) {
        let (index, time, cpu, data) = match item {
            Item::Event { class, time, cpu, data } => (class, time, cpu, data),
            Item::Loss(count) => {
                self.dropped = self.dropped.saturating_add(count);
                return self
                    .lose(if count > 0 { GapCause::Dropped } else { GapCause::InTransit }, count);
            }
            Item::Restart => return self.restart(catalog),
        };
        let time = self.true_time(time, index, data, catalog);
        let class = &self.classes[index];
        let cpu = class.cpu.map(|place| data[place].number() as u32).or(cpu).unwrap_or(self.cpu);
        let core = self
            .core
            .filter(|_| cpu == self.cpu)
            .unwrap_or_else(|| catalog.core(self.device, cpu, false));
        self.cpu = cpu;
        self.core = Some(core);
        let meaning = if self.mixes_cores { Meaning::Plain } else { class.meaning };
        let time = time - *self.origin.get_or_insert(time);
        if meaning == Meaning::SwitchedOut {
            self.check_runs(core, class.thread(data), catalog);
        }
        self.rtos.go_to(core, time);
        if meaning == Meaning::Plain || self.follow(index, data, catalog).is_none() {
            let class = &self.classes[index];
            // If the event only names the running thread, its arguments are dropped: the timeline already shows which
            // thread that is.
            let args = match class.only_names_a_thread && self.rtos.running() == class.thread(data)
            {
                true => Args::default(),
                false => arguments(class.labels.iter().copied(), data),
            };
            self.rtos.emit_with(Kind::Instant(class.site), args);
        }
    }

    #[inline(always)]
    fn true_time(
        &mut self,
        time: Nanos,
        index: usize,
        data: &[Datum],
        catalog: &mut Catalog,
    ) -> Nanos {
        let (Some(stamps), class) = (&mut self.stamps, &self.classes[index]) else { return time };
        let may_begin_boot = match class.meaning {
            Meaning::Created => true,
            Meaning::SwitchedIn | Meaning::SwitchedOut => {
                class.name.is_some_and(|place| matches!(data[place], Datum::Text(b"main")))
            }
            _ => false,
        };
        let (time, step) = stamps.follow(time, may_begin_boot);
        match step {
            Step::Onward => {}
            Step::Reset => self.restart(catalog),
            Step::Jump => {
                catalog.warnings.add(Code::CLOCK_JUMPED, || {
                    "the stamps jump, as Zephyr's do when its 32-bit cycle count wraps. The step across that is \
                     unknown time, and may have been longer. Leave it out with --from or --to, or record 64-bit stamps"
                        .into()
                });
                self.lose(GapCause::Unmeasured, 0);
            }
        }
        time
    }

    fn lose(&mut self, cause: GapCause, count: u64) {
        self.objects.forget_holders();
        self.core.inspect(|&core| self.rtos.lose(core, cause, count));
    }

    /// Call it when `thread` is switched out of `core`. If another thread was running there, events were lost, and
    /// this marks a gap.
    fn check_runs(&mut self, core: CoreId, thread: Option<u64>, catalog: &mut Catalog) {
        if self.rtos.running_on(core).zip(thread).is_some_and(|(running, thread)| running != thread)
        {
            catalog.warnings.add(Code::MISSING_HOOK, || {
                "events are missing: a thread left a core that another had. Enlarge CONFIG_TRACING_BUFFER_SIZE, or use a faster backend".into()
            });
            self.lose(GapCause::MissingHook, 0);
        }
    }

    /// Applies an event of the class `index`. Returns `None` if the caller should show it as a plain instant, because
    /// it changes no state or lacks a field.
    fn follow(&mut self, index: usize, data: &[Datum], catalog: &mut Catalog) -> Option<()> {
        let (class, rtos) = (&self.classes[index], &mut self.rtos);
        if self.survey.note_hook(class.meaning) {
            rtos.untold = self.survey.untold();
        }
        let (thread, name) = (class.thread(data), class.name(data));
        if let Some(thread) =
            thread.filter(|_| !matches!(class.meaning, Meaning::Ends | Meaning::SwitchedOut))
        {
            match name {
                Some(name) => rtos.name(thread, name, catalog),
                None if class.meaning == Meaning::SwitchedIn && !rtos.is_named(thread) => {
                    symbol_of_thread(thread, &self.elves)
                        .inspect(|name| rtos.name(thread, name, catalog));
                }
                None => {}
            }
        }
        let subject = || Some(data[class.subject?].number());
        match class.meaning {
            Meaning::SwitchedIn => {
                rtos.switch(thread?, catalog);
                // The idle thread counts as idling from the moment it is switched in. Zephyr's event `idle` comes
                // only when that thread puts the core to sleep, which it may never do.
                if name.is_some_and(is_idle_thread) {
                    rtos.begin_idling();
                }
            }
            Meaning::Ready => rtos.wake(thread?),
            Meaning::Stops(reason) => rtos.suspend(thread?, reason).then_some(())?,
            Meaning::Ends => rtos.end(thread?),
            Meaning::InterruptEnter if rtos.untold.handlers.is_some() => return None,
            Meaning::InterruptEnter => {
                rtos.enter(Interrupt::Named(catalog.name("interrupt")), catalog)
            }
            Meaning::InterruptExit => rtos.exit().then_some(())?,
            Meaning::Idle => rtos.begin_idling(),
            Meaning::Named => {
                let labels = class.labels.iter().enumerate();
                let labels =
                    labels.map(|(place, label)| label.filter(|_| Some(place) != class.name));
                rtos.emit_with(
                    Kind::Instant(catalog.site(name?, "named")),
                    arguments(labels, data),
                );
            }
            Meaning::Function { is_begin } => {
                thread
                    .filter(|&thread| rtos.running() != Some(thread))
                    .inspect(|&thread| rtos.switch(thread, catalog));
                let site = self.function(subject()?, catalog);
                self.rtos.emit(if is_begin { Kind::Begin(site) } else { Kind::End(site) });
            }
            Meaning::Plain | Meaning::SwitchedOut | Meaning::Created | Meaning::Renamed => {
                return None;
            }
            Meaning::Timer { is_begin } => {
                self.objects.introduce(class, data, &self.elves, rtos, catalog);
                rtos.emit(Kind::TimerCallback { timer: subject()?, is_begin })
            }
            _ => {
                self.objects.introduce(class, data, &self.elves, rtos, catalog);
                self.objects.follow(class, data, rtos)?
            }
        }
        Some(())
    }

    fn function(&mut self, address: u64, catalog: &mut Catalog) -> SiteId {
        *self.functions.entry(address).or_insert_with(|| {
            let name = self.elves.iter().find_map(|elf| elf.function_at(address));
            catalog.site(&name.unwrap_or_else(|| format!("{address:#x}")), "function")
        })
    }
}

/// Names a thread after the variable that holds it, for a build without CONFIG_THREAD_NAME.
/// `K_THREAD_DEFINE(name, ...)` calls that variable `_k_thread_obj_name`.
fn symbol_of_thread(thread: u64, elves: &[Elf]) -> Option<String> {
    let symbol = elves.iter().find_map(|elf| elf.variable_at(thread))?;
    Some(symbol.trim_start_matches("_k_thread_obj_").into())
}

#[inline(always)]
fn arguments(labels: impl Iterator<Item = Option<NameId>>, data: &[Datum]) -> Args {
    let mut args = Args::default();
    for (label, datum) in labels.zip(data) {
        label.inspect(|&label| args.push(label, datum.to_value()));
    }
    args
}
