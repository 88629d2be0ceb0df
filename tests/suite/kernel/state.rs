//! The simulated kernel's tasks and cores, and how time passes for them.

use super::books::{Books, Interval, Running, Who};
use super::chains::{Ender, LifeId, Waker};
use super::hooks::Hook;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use tracecore::Span;

/// What kind of kernel it is.
#[derive(Clone, Copy, Debug)]
pub(super) struct Design {
    pub(super) cores: usize,
    /// Otherwise a switch takes effect once the core's handlers have ended.
    pub(super) switches_in_trap: bool,
    pub(super) moves_tasks: bool,
    pub(super) has_polls: bool,
    pub(super) missing: Option<Hook>,
}

/// A thread, a handler or a poll.
pub(super) struct Frame {
    pub(super) who: Who,
    /// `None` for a handler.
    pub(super) life: Option<LifeId>,
    /// A span that is cut off must not record its end.
    pub(super) spans: Vec<(&'static str, Interval, ManuallyDrop<Span>)>,
    pub(super) activation: Option<Interval>,
    /// From the release before that one.
    pub(super) period: Option<u64>,
    pub(super) was_switched_out: bool,
}

impl Frame {
    pub(super) fn new(kind: &'static str, id: u64, name: String) -> Self {
        Self {
            who: Who { kind, id, name },
            life: None,
            spans: Vec::new(),
            activation: None,
            period: None,
            was_switched_out: false,
        }
    }

    /// Enters its activation in the books, if one is under way.
    pub(super) fn end_activation(&mut self, books: &mut Books, is_finished: bool) {
        let Some(activation) = self.activation.take() else { return };
        let activation = Interval { end: books.now, ..activation };
        let account = books.of(&self.who);
        account.periods.extend(self.period.take());
        let list = if is_finished { &mut account.finished } else { &mut account.unfinished };
        list.push(activation);
    }

    pub(super) fn cut_off(mut self, books: &mut Books) {
        self.end_activation(books, false);
        for (name, span, _) in self.spans {
            let span = Interval { end: books.now, ..span };
            books.spans.entry(name).or_default().unfinished.push(span);
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum State {
    Runnable,
    Woken { at: u64 },
    Blocked,
    WaitsForMutex { since: u64 },
    Ended,
}

pub(super) struct Task {
    /// Its thread, and then its polls and the traps that are its own. Empty once its id is free.
    pub(super) frames: Vec<Frame>,
    pub(super) state: State,
    /// Where it is pinned, or last ran.
    pub(super) core: usize,
    pub(super) releases: Vec<u64>,
}

impl Task {
    pub(super) fn new(thread: Frame, state: State, core: usize) -> Self {
        Self { frames: vec![thread], state, core, releases: Vec::new() }
    }

    pub(super) fn can_run(&self) -> bool {
        matches!(self.state, State::Runnable | State::Woken { .. })
    }
}

#[derive(Default)]
pub(super) struct Core {
    pub(super) task: usize,
    /// Where switches are deferred, handlers stay with their core.
    pub(super) handlers: Vec<Frame>,
    /// Since those began.
    pub(super) switches_in_handlers: u32,
    pub(super) is_idle: bool,
    /// Its own task is inside a sleep, and says `idle_end` when it goes on.
    pub(super) must_end_idling: bool,
    /// By interrupt number.
    pub(super) latest_entries: BTreeMap<u64, u64>,
}

/// A future that threads poll.
#[derive(Default)]
pub(super) struct Polled {
    pub(super) life: LifeId,
    pub(super) woken_at: Option<u64>,
    pub(super) is_polled: bool,
    pub(super) releases: Vec<u64>,
}

pub(super) struct Kernel {
    pub(super) design: Design,
    pub(super) books: Books,
    pub(super) cores: Vec<Core>,
    /// Each core's own comes first.
    pub(super) tasks: Vec<Task>,
    /// One for each core.
    pub(super) futures: Vec<Polled>,
    pub(super) mutex_holder: Option<usize>,
    /// The start of each, by its id.
    pub(super) open_flows: BTreeMap<u64, u64>,
    pub(super) has_moved_a_task: bool,
    /// How often the missing hook should have been called.
    pub(super) omissions: Cell<u32>,
}

/// A task's first release is its start-up, and begins no period.
pub(super) fn note_release(releases: &mut Vec<u64>, release: u64) -> Option<u64> {
    let earlier = releases.last().copied().filter(|_| releases.len() > 1);
    releases.push(release);
    earlier.map(|earlier| release - earlier)
}

impl Kernel {
    /// What `core` runs, unless it idles.
    pub(super) fn top(&mut self, core: usize) -> &mut Frame {
        let core = &mut self.cores[core];
        core.handlers.last_mut().or(self.tasks[core.task].frames.last_mut()).unwrap()
    }

    /// What `core` runs, as the one that wakes a task.
    pub(super) fn waker(&mut self, core: usize) -> Waker {
        let thread = &self.tasks[self.cores[core].task].frames[0];
        let carrier = thread.life.map(|life| (thread.who.id, life));
        let top = self.top(core);
        let carrier = carrier.filter(|_| top.was_switched_out);
        Waker { ender: Ender::of(&top.who), life: top.life, carrier }
    }

    pub(super) fn depth(&self, core: usize) -> usize {
        let core = &self.cores[core];
        core.handlers.len() + self.tasks[core.task].frames.len() - 1
    }

    pub(super) fn is_asleep(&self, core: usize) -> bool {
        self.cores[core].is_idle && self.depth(core) == 0
    }

    pub(super) fn is_on_a_core(&self, task: usize) -> bool {
        self.cores.iter().any(|core| core.task == task)
    }

    pub(super) fn pass_time(&mut self, step: u64) {
        for core in 0..self.cores.len() {
            if self.is_asleep(core) {
                self.books.spend(core, None, step);
                continue;
            }
            let frame = self.top(core);
            frame.spans.iter_mut().for_each(|(_, span, _)| span.net += step);
            if let Some((_, innermost, _)) = frame.spans.last_mut() {
                innermost.own += step;
            }
            if let Some(activation) = &mut frame.activation {
                activation.net += step;
            }
            let (who, is_carried) = (frame.who.clone(), frame.was_switched_out);
            if let Some(life) = frame.life {
                self.books.lives.run(life, self.books.now..self.books.now + step);
            }
            let carrier =
                is_carried.then(|| self.tasks[self.cores[core].task].frames[0].who.clone());
            self.books.spend(core, Some(Running { who, carrier }), step);
        }
        self.books.now += step;
    }

    /// A task that was woken stops waiting once it has a core to itself.
    pub(super) fn start_woken_tasks(&mut self) {
        for core in self.cores.iter().filter(|core| core.handlers.is_empty()) {
            let task = &mut self.tasks[core.task];
            let State::Woken { at } = task.state else { continue };
            task.state = State::Runnable;
            let (thread, now) = (&mut task.frames[0], self.books.now);
            self.books.of(&thread.who).latencies.push(now - at);
            if thread.activation.is_none() {
                thread.activation = Some(Interval::at(at));
                thread.period = note_release(&mut task.releases, at);
            }
        }
    }

    pub(super) fn close_books(mut self) -> Books {
        let now = self.books.now;
        for task in &self.tasks {
            if let State::Woken { at } = task.state {
                self.books.of(&task.frames[0].who).unfinished_latencies.push(now - at);
            }
        }
        for (index, future) in self.futures.iter().enumerate() {
            let waits = &mut self.books.of(&future_frame(index).who).unfinished_latencies;
            waits.extend(future.woken_at.map(|at| now - at));
        }
        self.books.unanswered_flows.extend(self.open_flows.values().map(|start| now - start));
        let on_cores = self.cores.into_iter().flat_map(|core| core.handlers);
        let frames = self.tasks.into_iter().flat_map(|task| task.frames).chain(on_cores);
        frames.for_each(|frame| frame.cut_off(&mut self.books));
        self.books
    }
}

pub(super) fn future_frame(index: usize) -> Frame {
    let id = 100 + index as u64;
    Frame::new("task", id, format!("task {id}"))
}
