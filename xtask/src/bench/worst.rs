//! The longest paths and the deepest stacks in a program that takes every path.

use super::recorder::BENCH;
use super::steps::{self, Step};
use crate::examples::Example;
use crate::paths;
use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSymbol};
use std::fs;

/// One call, from its first instruction to its return. Handlers that preempt it are left out.
struct Call {
    instructions: u32,
    stack_bytes: u32,
    preemptions: u32,
}

pub(super) fn measure() -> Result<Vec<(&'static str, f64)>> {
    let (steps, contents) = build_and_follow(&Example { binary: "tracecore-steps", ..BENCH })?;
    let file = object::File::parse(&*contents)?;
    let calls_to = |name: &str| -> Result<Vec<Call>> {
        let entry = file.symbol_by_name(name).with_context(|| format!("no function {name}"))?;
        let calls = calls(&steps, entry.address() as u32 & !1);
        ensure!(!calls.is_empty(), "{name} was never called");
        Ok(calls)
    };
    let (preempted, edges): (Vec<_>, Vec<_>) =
        calls_to("tracecore_needs_exactly_one_recorder_macro__site")?
            .into_iter()
            .partition(|call| call.preemptions != 0);
    let (records, polls) = (calls_to("longest")?, calls_to("poll")?);
    let most =
        |calls: &[Call], of: fn(&Call) -> u32| f64::from(calls.iter().map(of).max().unwrap_or(0));
    let shortest = edges.iter().map(|call| call.instructions).min().context("no quiet edge")?;
    let added =
        preempted.iter().map(|call| (call.instructions - shortest) / call.preemptions).max();
    Ok(vec![
        ("masked", steps::longest_masked(&steps, &file)?.into()),
        ("worst_edge", most(&edges, |call| call.instructions)),
        ("worst_record", most(&records, |call| call.instructions)),
        ("worst_poll", most(&polls, |call| call.instructions)),
        ("worst_preemption", added.context("no edge was preempted")?.into()),
        ("stack_edge", most(&edges, |call| call.stack_bytes)),
        ("stack_record", most(&records, |call| call.stack_bytes)),
        ("stack_poll", most(&polls, |call| call.stack_bytes)),
    ])
}

/// The most instructions in a row that `example` runs with interrupts masked.
pub(super) fn longest_masked(example: &Example) -> Result<f64> {
    let (steps, contents) = build_and_follow(example)?;
    Ok(steps::longest_masked(&steps, &object::File::parse(&*contents)?)?.into())
}

/// Each instruction that `example` runs, and the contents of its ELF file.
fn build_and_follow(example: &Example) -> Result<(Vec<Step>, Vec<u8>)> {
    let folder = paths::target().join("bench").join(example.binary);
    let elf = example.build(&folder)?;
    Ok((steps::follow(example, &elf, &folder)?, fs::read(&elf)?))
}

/// The calls to `entry` that were made outside any handler.
fn calls(steps: &[Step], entry: u32) -> Vec<Call> {
    let (mut calls, mut rest) = (Vec::new(), steps.iter());
    while let Some(first) = rest.find(|step| step.pc() == entry && !step.is_in_handler) {
        let (mut call, mut last) =
            (Call { instructions: 1, stack_bytes: 0, preemptions: 0 }, first);
        let mut was_in_handler = false;
        for step in
            rest.by_ref().take_while(|step| step.is_in_handler || step.pc() != first.lr() & !1)
        {
            call.preemptions += u32::from(step.is_in_handler && !was_in_handler);
            was_in_handler = step.is_in_handler;
            // QEMU logs an instruction again if it had to start it over.
            if !step.is_in_handler && step.pc() != std::mem::replace(&mut last, step).pc() {
                call.instructions += 1;
                call.stack_bytes = call.stack_bytes.max(first.sp().saturating_sub(step.sp()));
            }
        }
        calls.push(call);
    }
    calls
}
