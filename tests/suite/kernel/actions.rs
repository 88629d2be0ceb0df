//! What the simulated kernel does at each step. Each action changes its state, and calls the hooks.

use super::books::{Books, Interval};
use super::hooks::{self, Hook};
use super::state::{Core, Design, Frame, Kernel, Polled, State, Task, future_frame, note_release};
use fastrand::Rng;
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use tracecore::rtos::{self, Wait};
use tracecore::{Flow, instant};

const TASKS: usize = 6;
const NAMES: [&str; 3] = ["sh", "cc", "make"];
const MUTEX: u64 = 0x8000_4000;

impl Kernel {
    pub(super) fn boot(design: Design) -> Self {
        let cores = design.cores;
        let mut books = Books::new(cores);
        let own = |core| {
            let life = Some(books.lives.begin(0, 0));
            Task::new(Frame { life, ..Frame::new("task", 0, "main".into()) }, State::Runnable, core)
        };
        let free = |slot| Task {
            frames: Vec::new(),
            state: State::Ended,
            core: slot % cores,
            releases: Vec::new(),
        };
        let tasks = (0..cores).map(own).chain((0..TASKS).map(free)).collect();
        let future = |index| {
            let life = books.lives.begin(future_frame(index).who.id, 0);
            Polled { life, ..Polled::default() }
        };
        let futures = (0..cores).map(future).collect();
        Self {
            design,
            books,
            cores: (0..cores).map(|task| Core { task, ..Core::default() }).collect(),
            tasks,
            futures,
            mutex_holder: None,
            open_flows: BTreeMap::new(),
            has_moved_a_task: false,
            omissions: 0.into(),
        }
    }

    fn call(&self, hook: Hook, record: impl FnOnce()) {
        if self.design.missing == Some(hook) {
            self.omissions.update(|count| count + 1);
        } else {
            record();
        }
    }

    /// An action that does not fit the moment does nothing.
    pub(super) fn act(&mut self, core: usize, random: &mut Rng) {
        let (task, is_bare) = (self.cores[core].task, self.depth(core) == 0);
        let choice = random.u8(..32);
        if !self.tasks[task].can_run() && self.cores[core].handlers.is_empty() {
            // Where switches are deferred, an interrupt may come between a wait and its switch.
            match choice < 8 && !self.design.switches_in_trap {
                true => self.enter_handler(core, random),
                false => self.switch(core, random),
            }
        } else if is_bare && self.cores[core].is_idle && choice < 16 {
            self.enter_handler(core, random);
        } else if is_bare && task == core && self.cores[core].must_end_idling {
            self.cores[core].must_end_idling = false;
            // After a switch has ended the idling, the call tells nothing.
            if std::mem::take(&mut self.cores[core].is_idle) || self.design.missing.is_none() {
                self.call(Hook::IdleEnd, tracecore::idle_end);
            }
        } else {
            match choice {
                0..4 => self.begin_span(core, random),
                4..12 => self.leave(core),
                12..14 => self.enter_handler(core, random),
                14..18 => self.switch(core, random),
                18..21 => self.wake(core, random.usize(..self.tasks.len())),
                21..23 => self.block_or_idle(core, random),
                23..25 => self.use_mutex(core),
                25..27 => self.use_future(core, random),
                27..29 => self.use_flow(core, random),
                _ => self.manage_tasks(core, random),
            }
        }
        self.start_woken_tasks();
    }

    fn begin_span(&mut self, core: usize, random: &mut Rng) {
        let index = random.usize(..2) + if self.design.moves_tasks { 0 } else { 2 * core };
        let (name, span) = (hooks::SPANS[index], Interval::at(self.books.now));
        self.books.begin_span(name);
        self.top(core).spans.push((name, span, ManuallyDrop::new(hooks::begin_span(index))));
    }

    /// Ends the innermost span, or else the handler or the poll.
    fn leave(&mut self, core: usize) {
        if let Some((name, span, guard)) = self.top(core).spans.pop() {
            drop(ManuallyDrop::into_inner(guard));
            let span = Interval { end: self.books.now, ..span };
            self.books.spans.entry(name).or_default().finished.push(span);
        } else if self.depth(core) > 0 {
            let Core { handlers, task, .. } = &mut self.cores[core];
            let mut frame = handlers.pop().or_else(|| self.tasks[*task].frames.pop()).unwrap();
            frame.end_activation(&mut self.books, true);
            if frame.who.kind == "task" {
                let future = &mut self.futures[frame.who.id as usize - 100];
                future.is_polled = false;
                if future.woken_at.is_none() {
                    self.books.lives.block(future.life, self.books.now, false);
                }
                rtos::task_exit();
            } else {
                self.call(Hook::InterruptExit, tracecore::interrupt_exit);
            }
        }
    }

    /// There are two numbers, so handlers often nest in themselves.
    fn enter_handler(&mut self, core: usize, random: &mut Rng) {
        if self.depth(core) >= 3 {
            return;
        }
        let (number, now) = (random.u16(1..3), self.books.now);
        self.call(Hook::InterruptEnter, || tracecore::interrupt_enter(number));
        let mut frame = Frame::new("interrupt", number.into(), format!("interrupt {number}"));
        frame.activation = Some(Interval::at(now));
        let core = &mut self.cores[core];
        frame.period = core.latest_entries.insert(number.into(), now).map(|earlier| now - earlier);
        match self.design.switches_in_trap {
            true => self.tasks[core.task].frames.push(frame),
            false if core.handlers.is_empty() => {
                (core.handlers, core.switches_in_handlers) = (vec![frame], 0)
            }
            false => core.handlers.push(frame),
        }
    }

    fn switch(&mut self, core: usize, random: &mut Rng) {
        let Core { handlers, switches_in_handlers, .. } = &mut self.cores[core];
        if !handlers.is_empty() && *switches_in_handlers == 3 {
            return;
        }
        *switches_in_handlers += u32::from(!handlers.is_empty());
        let may_run = |&task: &usize| {
            let is_allowed = self.tasks[task].core == core
                || (self.design.moves_tasks && task >= self.cores.len());
            is_allowed && self.tasks[task].can_run() && !self.is_on_a_core(task)
        };
        let candidates: Vec<_> = (0..self.tasks.len()).filter(may_run).collect();
        let Some(new) = random.choice(candidates) else { return };
        let id = self.tasks[new].frames[0].who.id;
        match self.design.switches_in_trap {
            true => self.call(Hook::Switch, || tracecore::task_switch_now(id)),
            false => self.call(Hook::Switch, || tracecore::task_switch(id)),
        }
        let has_run = !self.tasks[new].releases.is_empty();
        self.has_moved_a_task |= has_run && self.tasks[new].core != core;
        self.tasks[new].core = core;
        self.cores[core].is_idle = false;
        let old = std::mem::replace(&mut self.cores[core].task, new);
        self.tasks[old].frames[1..].iter_mut().for_each(|frame| frame.was_switched_out = true);
        if self.tasks[old].state == State::Ended {
            self.tasks[old].frames.drain(..).for_each(|frame| frame.cut_off(&mut self.books));
        }
    }

    fn wake(&mut self, core: usize, task: usize) {
        // A kernel that switches in its trap holds a lock from a wait to the switch.
        let is_locked = self.design.switches_in_trap && self.is_on_a_core(task);
        let now = self.books.now;
        match self.tasks[task].state {
            _ if is_locked => return,
            State::Blocked => {}
            State::WaitsForMutex { since } if self.mutex_holder.is_none() => {
                self.books.of(&self.tasks[task].frames[0].who).mutex_waits.push(now - since);
            }
            _ => return,
        }
        self.tasks[task].state = State::Woken { at: now };
        let waker = self.waker(core);
        self.books.lives.wake(self.tasks[task].frames[0].life.unwrap(), now, waker);
        self.call(Hook::Ready, || tracecore::task_ready(self.tasks[task].frames[0].who.id));
    }

    /// The running task, if it is where it may block: in its thread, or in a trap of its own.
    fn caller(&self, core: usize) -> Option<usize> {
        let Core { task, handlers, .. } = &self.cores[core];
        let is_polling = self.tasks[*task].frames[1..].iter().any(|frame| frame.who.kind == "task");
        (*task != core && handlers.is_empty() && !is_polling).then_some(*task)
    }

    fn block_or_idle(&mut self, core: usize, random: &mut Rng) {
        if let Some(task) = self.caller(core) {
            let waits = [Wait::Event, Wait::Delay, Wait::Receive(7), Wait::EventOf(9)];
            let (life, now) = (self.tasks[task].frames[0].life.unwrap(), self.books.now);
            let mut is_delayed = false;
            self.call(Hook::Wait, || {
                let wait = waits[random.usize(..waits.len())];
                is_delayed = matches!(wait, Wait::Delay);
                rtos::task_wait(wait)
            });
            self.books.lives.block(life, now, is_delayed);
            self.tasks[task].state = State::Blocked;
            self.books.has_had_a_wait = true;
            self.tasks[task].frames[0].end_activation(&mut self.books, true);
        } else if self.cores[core].task == core && self.depth(core) == 0 {
            (self.cores[core].is_idle, self.cores[core].must_end_idling) = (true, true);
            self.call(Hook::IdleBegin, tracecore::idle_begin);
        }
    }

    fn use_mutex(&mut self, core: usize) {
        let Some(task) = self.caller(core) else { return };
        match self.mutex_holder {
            None => {
                self.mutex_holder = Some(task);
                rtos::mutex_lock(MUTEX);
            }
            Some(holder) if holder == task => {
                self.mutex_holder = None;
                rtos::mutex_unlock(MUTEX);
            }
            Some(_) => {
                self.tasks[task].state = State::WaitsForMutex { since: self.books.now };
                let life = self.tasks[task].frames[0].life.unwrap();
                self.books.lives.block(life, self.books.now, false);
                self.call(Hook::Wait, || rtos::task_wait(Wait::Mutex(MUTEX)));
            }
        }
    }

    /// Wakes a future, or has the running thread poll it.
    fn use_future(&mut self, core: usize, random: &mut Rng) {
        let index = if self.design.moves_tasks { random.usize(..self.futures.len()) } else { core };
        let (mut frame, now, is_bare) =
            (future_frame(index), self.books.now, self.depth(core) == 0);
        let waker = self.waker(core);
        let future = &mut self.futures[index];
        frame.life = Some(future.life);
        match future.woken_at {
            _ if !self.design.has_polls => {}
            None => {
                future.woken_at = Some(now);
                self.books.lives.wake(future.life, now, waker);
                tracecore::task_ready(frame.who.id);
            }
            Some(at) if is_bare && !future.is_polled => {
                rtos::task_enter(frame.who.id);
                (future.woken_at, future.is_polled) = (None, true);
                self.books.of(&frame.who).latencies.push(now - at);
                frame.activation = Some(Interval::at(at));
                frame.period = note_release(&mut future.releases, at);
                self.tasks[self.cores[core].task].frames.push(frame);
            }
            Some(_) => {}
        }
    }

    /// Ids are few, so they come back.
    fn use_flow(&mut self, core: usize, random: &mut Rng) {
        let id = random.u64(..2) + if self.design.moves_tasks { 0 } else { 2 * core as u64 };
        match self.open_flows.remove(&id) {
            Some(start) => {
                instant!("reply", Flow::end(id));
                self.books.flows.push(self.books.now - start);
            }
            None => {
                instant!("request", Flow::start(id));
                self.open_flows.insert(id, self.books.now);
            }
        }
    }

    /// Forks into a free slot, or has the caller exec or exit.
    fn manage_tasks(&mut self, core: usize, random: &mut Rng) {
        let slot = random.usize(self.cores.len()..self.tasks.len());
        let name = NAMES[random.usize(..NAMES.len())];
        if self.tasks[slot].frames.is_empty() {
            let id = 0xFFFF_FFC0_8000_0000 + 0x400 * slot as u64;
            let life = Some(self.books.lives.begin(id, self.books.now));
            let thread = Frame { life, ..Frame::new("task", id, name.into()) };
            self.tasks[slot] = Task::new(thread, State::Blocked, self.tasks[slot].core);
            tracecore::name_task(id, name);
            return self.wake(core, slot);
        }
        let Some(task) = self.caller(core) else { return };
        let id = self.tasks[task].frames[0].who.id;
        if random.bool() {
            self.tasks[task].frames[0].who.name = name.into();
            tracecore::name_task(id, name);
        } else if self.mutex_holder != Some(task) {
            self.tasks[task].state = State::Ended;
            self.tasks[task].frames[0].end_activation(&mut self.books, true);
            self.call(Hook::End, || rtos::task_end(id));
        }
    }
}
