//! A scheduler with fixed priorities and mutexes, in which seeds plant deadlocks and starvation.

use super::{Hindrance, carry, for_each_seed};
use fastrand::Rng;
use harness::decoding::{decode, options};
use harness::target::{SCRIPT, Script, advance, on_core};
use std::collections::BTreeSet;
use tracecore::rtos::{self, Wait};
use tracecore::{name_task, task_ready, task_switch};
use tracehost::{Finding, Format};

const MUTEXES: usize = 3;
/// In steps, which are milliseconds.
const STARVATION: u32 = 100;

#[derive(Clone, Copy)]
enum Step {
    Lock(usize),
    Unlock(usize),
    Work,
    Sleep(u32),
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Runnable,
    SleepsFor(u32),
    WaitsFor(usize),
}

/// An earlier one has a higher priority.
struct Task {
    /// The next is the last.
    plan: Vec<Step>,
    state: State,
    without_core: u32,
    longest_without_core: u32,
}

struct Scheduler {
    tasks: Vec<Task>,
    running: Vec<Option<usize>>,
    holders: [Option<usize>; MUTEXES],
    locks_in_any_order: bool,
    has_hogs: bool,
}

fn id(index: usize) -> u64 {
    index as u64 + 1
}

fn name(task: usize) -> String {
    format!("task-{task}")
}

impl Scheduler {
    fn job(&self, random: &mut Rng) -> Vec<Step> {
        let mut mutexes: Vec<_> = (0..MUTEXES).filter(|_| random.bool()).collect();
        if self.locks_in_any_order {
            random.shuffle(&mut mutexes);
        }
        let mut plan = Vec::new();
        for &mutex in &mutexes {
            plan.extend([
                Step::Lock(mutex),
                if random.bool() { Step::Work } else { Step::Sleep(1) },
            ]);
        }
        plan.extend(mutexes.into_iter().map(Step::Unlock));
        let work = if self.has_hogs && random.u8(..6) == 0 { random.usize(50..200) } else { 1 };
        plan.extend([Step::Work].repeat(work).into_iter().chain([Step::Sleep(random.u32(1..40))]));
        plan.into_iter().rev().collect()
    }

    fn wake(&mut self, task: usize) {
        self.tasks[task].state = State::Runnable;
        task_ready(id(task));
    }

    fn schedule(&mut self, core: usize) {
        let is_free =
            |task: usize| self.running[core] == Some(task) || !self.running.contains(&Some(task));
        let best = (0..self.tasks.len())
            .find(|&task| self.tasks[task].state == State::Runnable && is_free(task));
        if std::mem::replace(&mut self.running[core], best) != best {
            task_switch(best.map_or(0, id));
            best.is_none().then(tracecore::idle_begin);
        }
    }

    /// Lets the core's tasks go on until one works, or none can.
    fn act(&mut self, core: usize, random: &mut Rng) {
        loop {
            self.schedule(core);
            let Some(task) = self.running[core] else { return };
            // It has had a core, if only for a moment.
            self.tasks[task].without_core = 0;
            match self.tasks[task].plan.pop() {
                None => self.tasks[task].plan = self.job(random),
                Some(Step::Work) => return,
                Some(Step::Sleep(steps)) => {
                    self.tasks[task].state = State::SleepsFor(steps);
                    rtos::task_wait(Wait::Delay);
                }
                Some(Step::Lock(mutex)) if self.holders[mutex].is_some() => {
                    self.tasks[task].plan.push(Step::Lock(mutex));
                    self.tasks[task].state = State::WaitsFor(mutex);
                    rtos::task_wait_for_ever(Wait::Mutex(id(mutex)));
                }
                Some(Step::Lock(mutex)) => {
                    self.holders[mutex] = Some(task);
                    rtos::mutex_lock(id(mutex));
                }
                Some(Step::Unlock(mutex)) => {
                    self.holders[mutex] = None;
                    rtos::mutex_unlock(id(mutex));
                    self.tasks
                        .iter()
                        .position(|own| own.state == State::WaitsFor(mutex))
                        .inspect(|&waiter| self.wake(waiter));
                }
            }
        }
    }

    fn pass_a_step(&mut self) {
        advance(1_000_000);
        for index in 0..self.tasks.len() {
            let task = &mut self.tasks[index];
            let lacks_core = task.state == State::Runnable && !self.running.contains(&Some(index));
            task.without_core = if lacks_core { task.without_core + 1 } else { 0 };
            task.longest_without_core = task.longest_without_core.max(task.without_core);
            match task.state {
                State::SleepsFor(1) => self.wake(index),
                State::SleepsFor(steps) => task.state = State::SleepsFor(steps - 1),
                _ => {}
            }
        }
    }

    fn is_deadlocked(&self, task: usize) -> bool {
        let behind = |&own: &usize| match self.tasks[own].state {
            State::WaitsFor(mutex) => self.holders[mutex],
            _ => None,
        };
        std::iter::successors(behind(&task), behind).take(MUTEXES).any(|other| other == task)
    }
}

fn simulate(hindrance: Hindrance, random: &mut Rng) -> (Scheduler, Vec<Finding>) {
    let cores = random.usize(1..=2);
    let mut target = Script { cores, ..SCRIPT }.start();
    let sleeper = |_| Task {
        plan: Vec::new(),
        state: State::SleepsFor(1),
        without_core: 0,
        longest_without_core: 0,
    };
    let (tasks, running) = ((0..random.usize(3..7)).map(sleeper).collect(), vec![None; cores]);
    let mut scheduler = Scheduler {
        tasks,
        running,
        holders: [None; _],
        locks_in_any_order: random.bool(),
        has_hogs: random.bool(),
    };
    (0..scheduler.tasks.len()).for_each(|task| name_task(id(task), &name(task)));
    for core in 0..cores {
        on_core(core);
        (core > 0).then(tracecore::start_core);
        tracecore::idle_begin();
    }
    for _ in 0..random.u32(200..600) {
        for core in 0..cores {
            on_core(core);
            // So that the cores' events have an order.
            advance(1);
            scheduler.act(core, random);
        }
        target.drain();
        scheduler.pass_a_step();
    }
    let capture = carry(&target.flush(), hindrance, random);
    let runs = decode([&capture[..]], options(), Format::Json)
        .map_or(Vec::new(), |(summary, _)| summary.runs);
    (scheduler, runs.into_iter().flat_map(|run| run.findings).collect())
}

#[test]
fn no_deadlock_or_starvation_is_missed_and_none_is_invented() {
    let (mut deadlocks, mut starvations) = (0, 0);
    for_each_seed(|random| {
        let hindrance = if random.u8(..4) == 0 { Hindrance::LostPackets } else { Hindrance::None };
        let (scheduler, findings) = simulate(hindrance, random);
        let those = |is_one: &dyn Fn(usize) -> bool| -> BTreeSet<_> {
            (0..scheduler.tasks.len()).filter(|&task| is_one(task)).collect()
        };
        let named = |code: &str| {
            // A deadlock must be certain. The others never are, and are withheld across a gap.
            let own = || {
                findings
                    .iter()
                    .filter(|own| own.code == code && own.certain == (code == "deadlock"))
            };
            those(&|task| own().any(|finding| finding.subjects.contains(&name(task))))
        };
        let deadlocked = those(&|task| scheduler.is_deadlocked(task));
        let starved_for =
            |steps| those(&|task| scheduler.tasks[task].longest_without_core >= steps);
        let (named_deadlocked, named_starved) = (named("deadlock"), named("starved"));
        // A task has one finding, and a lock that it is stuck on comes first.
        let explained = &(&named_starved | &named_deadlocked) | &named("stuck");
        let is_invented = !named_deadlocked.is_subset(&deadlocked)
            || !named_starved.is_subset(&starved_for(STARVATION));
        let is_missed =
            named_deadlocked != deadlocked || !starved_for(STARVATION + 1).is_subset(&explained);
        deadlocks += named_deadlocked.len().min(1);
        starvations += named_starved.len();
        if is_invented || (is_missed && hindrance == Hindrance::None) {
            return Err(format!(
                "{hindrance:?}: deadlocked {deadlocked:?}, starved {:?}, but {findings:?}",
                starved_for(STARVATION)
            ));
        }
        Ok(())
    });
    println!("{deadlocks} deadlocks and {starvations} starved tasks were named");
    assert!(deadlocks > 60 && starvations > 180);
}
