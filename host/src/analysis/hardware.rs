//! What the hardware counters gained during the spans of one name.

use super::summary::HardwareCount;
use crate::trace::args::{Reading, counter_name};
use std::collections::BTreeMap;

const CYCLES: u8 = 0;
const INSTRUCTIONS: u8 = 2;
/// The number of the last hardware counter. Higher numbers are counters of the operating system's kernel, for which a
/// reading of zero is a real count, and no sign that the counter is absent.
const LAST_CSR: u8 = 31;

#[derive(Clone, Default)]
struct Total {
    spans: u64,
    gained: u64,
    has_counted: bool,
}

#[derive(Clone, Default)]
pub(super) struct Hardware(BTreeMap<u8, Total>);

impl Hardware {
    pub(super) fn add(&mut self, begin: &[Reading], end: &[Reading]) {
        for &(counter, after) in end {
            let before =
                begin.iter().find(|(other, _)| *other == counter).and_then(|(_, count)| *count);
            let total = self.0.entry(counter).or_default();
            if let Some(gained) =
                after.zip(before).and_then(|(after, before)| after.checked_sub(before))
            {
                total.spans += 1;
                total.gained = total.gained.saturating_add(gained);
                // An absent counter reads as zero, and a frozen cycle counter never gains.
                total.has_counted |= counter > LAST_CSR
                    || gained > 0
                    || (counter > INSTRUCTIONS && after != Some(0));
            }
        }
    }

    pub(super) fn counts(&self) -> Vec<HardwareCount> {
        let count = |(&counter, total): (&u8, &Total)| HardwareCount {
            name: counter_name(counter),
            spans: total.spans,
            total: total.has_counted.then_some(total.gained),
        };
        self.0.iter().map(count).collect()
    }

    pub(super) fn instructions_per_cycle(&self) -> Option<f64> {
        let mean = |counter| {
            self.0
                .get(&counter)
                .filter(|total| total.has_counted)
                .map(|total| total.gained as f64 / total.spans as f64)
        };
        Some(mean(INSTRUCTIONS)? / mean(CYCLES)?)
    }
}
