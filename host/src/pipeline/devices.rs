//! Puts several devices on one timeline, as one run.
//!
//! Each device's times get an offset, from a shared instant or from when its bytes arrived. Its
//! events wait until every offset is known, and are then merged in bounded memory.

use crate::error::{Result, fail};
use crate::trace::catalog::{Catalog, CoreId};
use crate::trace::event::{Event, GapCause, Kind, Nanos, limited};
use crate::trace::facts::RunFacts;
use crate::trace::warning::Code;
use std::collections::VecDeque;

const MAX_QUEUED: usize = 400_000;
/// With `Alignment::Arrival`, each device's bytes are timed for this long before the offsets are fixed.
const SETTLING: Nanos = 1_000_000_000;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Alignment {
    /// Each device's run starts at zero.
    Starts,
    /// The first instant of this name happened at the same moment on every device.
    Instant(String),
    Arrival,
    /// The inputs are the streams of one CTF trace, and so share a clock.
    OneClock,
}

#[derive(Default)]
struct Device {
    queue: VecDeque<Event>,
    has_ended: bool,
    has_had_a_run: bool,
    /// The latest time of any event in the device's current run.
    latest: Option<Nanos>,
    /// What is added to the times of the current run, so that it comes after the device's earlier runs.
    restart: Nanos,
    /// When the device's previous run ended. It is cleared when the next run's first event sets `restart`.
    ended_at: Option<Nanos>,
    /// The device's own time at the moment that all devices share: the `--align` instant, or the shared clock's zero.
    anchor: Option<Nanos>,
    /// The least and the greatest difference between a chunk's arrival and the time of its latest event. The least
    /// becomes the offset, since that chunk was delayed least. The spread is the offset's uncertainty.
    delays: Option<(Nanos, Nanos)>,
    first_arrival: Option<Nanos>,
    /// When the bytes that are now being decoded arrived at the host.
    arrival: Nanos,
    offset: Nanos,
}

pub(super) struct Devices {
    alignment: Alignment,
    devices: Vec<Device>,
    are_placed: bool,
    facts: RunFacts,
}

impl Devices {
    pub(super) fn new(count: usize, alignment: Alignment) -> Self {
        let facts = RunFacts { closed: true, ..RunFacts::default() };
        Self {
            alignment,
            devices: (0..count).map(|_| Device::default()).collect(),
            are_placed: false,
            facts,
        }
    }

    /// The device to read next: one that has yet to show its anchor, or else the one with the fewest queued events.
    pub(super) fn next_to_read(&self) -> Option<usize> {
        let need = |(_, device): &(usize, &Device)| {
            (!self.are_placed && device.anchor.is_some(), device.queue.len())
        };
        self.devices
            .iter()
            .enumerate()
            .filter(|(_, device)| !device.has_ended)
            .min_by_key(need)
            .map(|(index, _)| index)
    }

    pub(super) fn note_arrival(&mut self, index: usize, arrival: Nanos) {
        self.devices[index].arrival = arrival;
    }

    pub(super) fn note_origin(&mut self, index: usize, origin: Option<Nanos>) {
        if self.alignment == Alignment::OneClock {
            self.devices[index].anchor = origin.map(|origin| -origin);
        }
    }

    pub(super) fn push(&mut self, index: usize, events: &mut Vec<Event>, catalog: &mut Catalog) {
        let (device, had_events) = (&mut self.devices[index], !events.is_empty());
        for mut event in events.drain(..) {
            match &event.kind {
                Kind::RunEnd(facts) => {
                    let end = device.latest.take().or(device.ended_at).unwrap_or(0);
                    device.ended_at = Some(end);
                    device.queue.extend(facts.cores.iter().map(|&core| {
                        Event::new(end, core, Kind::Gap { cause: GapCause::Ended, events: 0 })
                    }));
                    self.facts.absorb(facts);
                    self.facts.restarts +=
                        u64::from(std::mem::replace(&mut device.has_had_a_run, true));
                    continue;
                }
                Kind::Introduction(_) => {
                    event.time = device.queue.back().map_or(Nanos::MIN / 2, |last| last.time)
                }
                kind => {
                    if let Some(end) = device.ended_at.take() {
                        device.restart =
                            device.restart_after(end, &self.alignment, catalog) - event.time;
                    }
                    event.time = limited(i128::from(event.time) + i128::from(device.restart));
                    device.latest = device.latest.max(Some(event.time));
                    if let (Kind::Instant(site), Alignment::Instant(name), None) =
                        (kind, &self.alignment, device.anchor)
                    {
                        device.anchor = (catalog.site_name(*site) == name).then_some(event.time);
                    }
                }
            }
            device.queue.push_back(event);
        }
        if let Some(latest) = device.latest.filter(|_| had_events) {
            let delay = device.arrival - latest;
            device.delays = Some(
                device
                    .delays
                    .map_or((delay, delay), |(least, most)| (least.min(delay), most.max(delay))),
            );
            device.first_arrival.get_or_insert(device.arrival);
        }
    }

    pub(super) fn end(&mut self, index: usize) {
        self.devices[index].has_ended = true;
    }

    /// Moves events to `merged` in order of time, as long as no device can still send an earlier one.
    ///
    /// A device with an empty queue holds up the others, but only until `MAX_QUEUED` events are waiting or, with
    /// `max_lag`, until the oldest of them is that far behind the newest.
    pub(super) fn release(
        &mut self,
        max_lag: Option<Nanos>,
        merged: &mut Vec<Event>,
    ) -> Result<()> {
        let mut queued: usize = self.devices.iter().map(|device| device.queue.len()).sum();
        if !self.are_placed && !self.place(queued > MAX_QUEUED)? {
            return Ok(());
        }
        let time_of = |device: &Device, event: Option<&Event>| Some(event?.time + device.offset);
        let newest = self
            .devices
            .iter()
            .filter_map(|device| time_of(device, device.queue.back()))
            .max()
            .unwrap_or(0);
        loop {
            let is_certain =
                self.devices.iter().all(|device| device.has_ended || !device.queue.is_empty());
            let fronts = self
                .devices
                .iter_mut()
                .filter_map(|device| Some((time_of(device, device.queue.front())?, device)));
            let Some((time, device)) = fronts.min_by_key(|(time, _)| *time) else { break };
            if !is_certain && queued <= MAX_QUEUED && max_lag.is_none_or(|lag| newest - time < lag)
            {
                break;
            }
            merged.extend(device.queue.pop_front().map(|event| Event { time, ..event }));
            queued -= 1;
        }
        Ok(())
    }

    /// Fixes the devices' offsets once all can be known, or at once if `is_urgent`. Returns whether it has done so.
    fn place(&mut self, is_urgent: bool) -> Result<bool> {
        let is_ready = |device: &Device| match self.alignment {
            Alignment::Starts => true,
            Alignment::Instant(_) | Alignment::OneClock => device.anchor.is_some(),
            Alignment::Arrival => {
                device.first_arrival.is_some_and(|first| device.arrival - first >= SETTLING)
            }
        };
        if !is_urgent && !self.devices.iter().all(|device| device.has_ended || is_ready(device)) {
            return Ok(false);
        }
        let any_anchor = self.devices.iter().find_map(|device| device.anchor);
        for (index, device) in self.devices.iter_mut().enumerate() {
            device.offset = match (&self.alignment, device.anchor) {
                (Alignment::Instant(_), Some(anchor)) => -anchor,
                (Alignment::Instant(name), None) => {
                    fail!(
                        "device {index} has no instant `{name}` among its first events. Record one on each, or leave out --align"
                    )
                }
                (Alignment::Arrival, _) => device.delays.map_or(device.arrival, |(least, _)| least),
                (Alignment::Starts, _) => 0,
                (Alignment::OneClock, anchor) => -anchor.or(any_anchor).unwrap_or(0),
            };
        }
        // The earliest run starts at zero.
        let earliest = self.devices.iter().map(|device| device.offset).min().unwrap_or(0);
        self.devices.iter_mut().for_each(|device| device.offset -= earliest);
        self.are_placed = true;
        Ok(true)
    }

    /// Returns the `RunEnd` event of the merged run.
    pub(super) fn finish(&mut self, catalog: &mut Catalog) -> Event {
        let mut facts = std::mem::take(&mut self.facts);
        if self.alignment == Alignment::Arrival {
            let spread =
                |device: &Device| device.delays.map_or(0, |(least, most)| most.abs_diff(least));
            facts.device_uncertainty_ns = self.devices.iter().map(spread).max();
        }
        // Several files may hold the cores of one device, and those need no alignment.
        let are_apart = self.alignment == Alignment::Starts
            && facts
                .cores
                .windows(2)
                .any(|pair| catalog[pair[0]].device != catalog[pair[1]].device);
        if are_apart {
            warn_of_no_alignment(catalog);
        }
        facts.devices_disagree = match self.alignment {
            Alignment::Starts => are_apart,
            Alignment::Instant(_) => facts.restarts > 0,
            Alignment::Arrival | Alignment::OneClock => false,
        };
        facts.cores.sort_unstable();
        facts.cores.dedup();
        Event::new(0, CoreId(0), Kind::RunEnd(Box::new(facts)))
    }
}

impl Device {
    /// When a run that follows a reset began, on the axis of the device's first run.
    fn restart_after(&self, end: Nanos, alignment: &Alignment, catalog: &mut Catalog) -> Nanos {
        match (alignment, self.delays) {
            (Alignment::Arrival, Some((least, _))) => end.max(self.arrival - least),
            _ => {
                warn_of_no_alignment(catalog);
                end
            }
        }
    }
}

fn warn_of_no_alignment(catalog: &mut Catalog) {
    catalog.warnings.add(Code::DEVICES_UNALIGNED, || {
        "nothing ties a run to the other devices, so times cannot be compared between them. \
         Record the same instant in one run of each, and pass --align with its name"
            .into()
    });
}
