//! Turns one run's packets into events, whose times are still in ticks, and counts exactly what is missing.
//!
//! Each packet's header has its core's running totals of events sent and events dropped. Comparing those with what
//! has arrived shows every loss, which becomes a gap on that core.

use super::classes::ClassFilter;
use super::clock_check::Checked;
use super::naming::Naming;
use super::packet::{Header, Packet};
use super::records;
use super::sites::SiteTable;
use super::ticked::{ClockPair, Note, Ticked};
use super::{kernel, logs, v2, values};
use crate::trace::args::Args;
use crate::trace::catalog::{Catalog, CoreId, Role};
use crate::trace::event::{Event, GapCause, Kind, Phase};
use crate::trace::facts::{Counter, DRAIN_PATIENCE, RunFacts};
use crate::trace::warning::Code;
use std::collections::BTreeMap;
use tracecore_wire::metadata::{self, Close, Ringless, Setup, SlowPair};
use tracecore_wire::{Body, Context, Id, Operand, Values, code, edge, message};

/// A ring cannot hold more run-time names than this.
const MAX_EARLY_NAMES: usize = 1 << 16;

/// What has been decoded of one core's packets.
struct CoreStream {
    core: CoreId,
    next_sequence: u32,
    /// The values that `Run::packets` and `Run::elapsed` had at this core's latest packet. They show how long the
    /// core has been silent.
    packets_by_then: u64,
    elapsed_by_then: u64,
    first_ticks: Option<u64>,
    /// Whether any packet is missing before the first packet that had a time.
    has_missed_start: bool,
    events: u64,
    dropped: u64,
    /// The time of the last record; `None` before the first.
    ticks: Option<u64>,
    setup: Option<Setup>,
    close: Option<Close>,
    phase: Phase,
    classes: ClassFilter,
    /// Whether a record was abandoned, begun but never finished, between the latest event and the next.
    is_after_abandoned: bool,
    /// Names that arrived in packets with no time. They are emitted with the core's next packet that has one.
    early_names: Vec<Kind>,
}

#[derive(Default)]
pub(super) struct Run {
    /// The device's number. `None` unless several devices are decoded together.
    device: Option<u32>,
    streams: BTreeMap<u32, CoreStream>,
    version: u8,
    packets: u64,
    /// The most ticks that any core has counted since its first packet.
    elapsed: u64,
    naming: Naming,
    /// The latest setup of any core, with the flags of all setups so far ORed together.
    setup: Option<Setup>,
    checked: Checked,
    has_begun_flush: bool,
    pub(super) facts: RunFacts,
}

impl Run {
    pub(super) fn new(device: Option<u32>) -> Self {
        Self { device, ..Self::default() }
    }

    /// Takes this run, and leaves an empty one for the same device in its place.
    pub(super) fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.device))
    }

    /// The events that have arrived, and those known to be lost.
    pub(super) fn counts(&self) -> (u64, u64) {
        let sent = self.streams.values().map(|stream| stream.events).fold(0, u64::saturating_add);
        let RunFacts { dropped, abandoned, in_transit, before_capture, ringless, .. } = self.facts;
        let lost = [dropped, abandoned, ringless, in_transit - before_capture];
        (
            sent.saturating_sub(in_transit).saturating_sub(abandoned),
            lost.into_iter().fold(0, u64::saturating_add),
        )
    }

    pub(super) fn is_empty(&self) -> bool {
        self.streams.is_empty()
    }

    /// Takes the counts and the names from a packet that has no time: its core has recorded nothing yet, or the
    /// packet that it continues was lost.
    pub(super) fn decode_untimed(
        &mut self,
        packet: Packet,
        catalog: &mut Catalog,
        ticked: &mut Ticked,
    ) {
        let stream = self.streams.entry(packet.header.core).or_insert_with(|| {
            CoreStream::new(catalog.core(self.device, packet.header.core, false))
        });
        stream.account(&packet.header, &mut self.facts, &mut ticked.events);
        if stream.ticks.is_none() && packet.header.events > 0 {
            ticked.note(Note::Unseen(stream.core));
        }
        // The packet's events cannot be placed, so they are skipped. The next packet's header then counts them as
        // lost in transit.
        for (kind, payload) in packet.records.metadata() {
            if !self.checked.take(kind, payload)
                && !stream.take_counts(kind, payload, &mut self.facts)
                && kind == metadata::NAME_REPEATED
                && stream.early_names.len() < MAX_EARLY_NAMES
            {
                stream.early_names.extend(records::metadata(kind, payload, catalog));
            }
        }
    }

    pub(super) fn decode(
        &mut self,
        packet: Packet,
        setup: &Setup,
        sites: &mut SiteTable,
        catalog: &mut Catalog,
        ticked: &mut Ticked,
    ) {
        let Packet { header, mut records } = packet;
        let is_hosted = setup.flags & Setup::HOSTED != 0;
        let new = || CoreStream::new(catalog.core(self.device, header.core, is_hosted));
        let stream = self.streams.entry(header.core).or_insert_with(new);
        stream.account(&header, &mut self.facts, &mut ticked.events);
        self.version = header.version;
        sites.addresses.place_at(setup.anchor, header.version > 1);
        if stream.setup.is_none() && is_hosted {
            stream.core = catalog.core(self.device, header.core, true);
        }
        let (core, mut ticks) = (stream.core, header.ticks);
        if stream.setup.replace(*setup) != Some(*setup) {
            let flags = self.setup.map_or(0, |earlier| earlier.flags) | setup.flags;
            self.setup = Some(Setup { flags, ..*setup });
            let follows_loss = header.context & Context::AFTER_GAP != 0;
            // If a core with a paired clock has lost its first clock pair, its first events may be earlier than they
            // seem.
            let lacks_first_pair = setup.flags & Setup::PAIRED != 0 && stream.has_missed_start;
            let began_earlier =
                stream.ticks.is_none() && (header.events > 0 || follows_loss || lacks_first_pair);
            ticked.note(Note::Setup { core, setup: *setup, began_earlier });
        }
        let Ticked { events, notes } = ticked;
        let mut state = Some(stream.begin_packet(&header, events, catalog));
        if !stream.is_after_abandoned || stream.ticks != Some(header.ticks) {
            events.extend(state.take().map(|state| Event::new(ticks as i64, core, state)));
            stream.is_after_abandoned = false;
        }
        self.facts.is_sampled |= stream.phase != Phase::Recording;
        self.facts.classes_off.add(stream.classes.off);
        events
            .extend(stream.early_names.drain(..).map(|name| Event::new(ticks as i64, core, name)));

        records.set_period(setup.period);
        let mut in_one_tick = 0;
        records.pass_all(
            #[inline(always)]
            |now, body| {
                in_one_tick *= u32::from(now == ticks);
                ticks = now;
                let event = |kind| Event::new(ticks as i64, core, kind);
                if state.is_some() && body.is_event() {
                    events.extend(state.take().map(event));
                    stream.is_after_abandoned = false;
                }
                match body {
                    Body::Site { site, edge, values } => {
                        let site = sites.site(site, catalog);
                        let args = match values {
                            Values::Number { kind, bits } => {
                                values::number(site, (kind, bits), &sites.addresses, catalog)
                            }
                            _ => Args::None,
                        };
                        let kind = match edge {
                            edge::BEGIN => Kind::Begin(site),
                            edge::END => Kind::End(site),
                            edge::INSTANT if catalog[site].role == Role::Task => {
                                Kind::NamedTaskReady(catalog[site].name)
                            }
                            edge::INSTANT => Kind::Instant(site),
                            _ => Kind::Counter(site),
                        };
                        events.push(Event { time: ticks as i64, core, kind, args });
                        if let (Values::Many(bytes), Some(event)) = (values, events.last_mut()) {
                            values::attach(event, site, bytes, &sites.addresses, catalog)
                        }
                    }
                    // `Checkpoints::split` has already made each checkpoint the header of a packet.
                    Body::Checkpoint(_) => return,
                    Body::Handler { site, depth } => {
                        events.push(event(records::handler(site, depth, sites, catalog)))
                    }
                    Body::System {
                        code: code::METADATA,
                        detail,
                        operand: Operand::Bytes(payload),
                    } => {
                        self.has_begun_flush |= detail == metadata::FLUSH;
                        if self.checked.take(detail, payload) {
                            return;
                        }
                        if let Some(pair) = pair_in(detail, payload, setup) {
                            notes.push((events.len(), Note::Pair { core, pair, ticks }));
                        } else if !stream.take_counts(detail, payload, &mut self.facts) {
                            events.extend(records::metadata(detail, payload, catalog).map(event));
                        }
                        return;
                    }
                    Body::System {
                        code: code::PAIR,
                        detail,
                        operand: Operand::Number(elapsed),
                    } => {
                        let width = detail * code::PAIR_WIDTH_UNIT;
                        let count = ticks.wrapping_sub(width.into());
                        let pair = ClockPair::new(SlowPair { elapsed, count, width }, setup);
                        notes.push((events.len(), Note::Pair { core, pair, ticks }));
                        return;
                    }
                    Body::System {
                        detail: message::LOG, operand: Operand::Bytes(payload), ..
                    } => {
                        let mut event = event(Kind::Unknown);
                        let elf = sites.addresses.same_build(catalog);
                        let strings = elf.and_then(|elf| elf.log_strings.as_deref());
                        logs::attach(&mut event, payload, strings, catalog);
                        events.push(event);
                    }
                    Body::System { code: code::ABANDONED, detail, .. } => {
                        // In format 2 this record had no count, and stood for one event.
                        let count = u64::from(detail.max(1));
                        self.facts.abandoned += count;
                        stream.events = stream.events.wrapping_add(count - 1);
                        in_one_tick = 0;
                        stream.is_after_abandoned = true;
                        events.push(event(Kind::Gap { cause: GapCause::Abandoned, events: count }));
                    }
                    Body::System { detail, operand: Operand::Bytes(payload), .. } => {
                        let kind = records::message(detail, payload, &mut sites.addresses, catalog);
                        self.naming
                            .introduce(&kind, sites, catalog, |name| events.push(event(name)));
                        events.push(event(kind));
                    }
                    Body::System {
                        code: code @ code::CROSSING..,
                        detail,
                        operand: Operand::Number(operand) | Operand::Id(Id { bits: operand, .. }),
                    } if header.version > 2 => {
                        let record = (code, detail as u8, operand);
                        let (kind, args) =
                            kernel::record(record, setup, &mut sites.addresses, catalog);
                        events.push(Event { time: ticks as i64, core, kind, args });
                    }
                    Body::System {
                        code,
                        detail,
                        operand: Operand::Number(operand) | Operand::Id(Id { bits: operand, .. }),
                    } => {
                        let kind =
                            records::system(code, detail, operand, &mut sites.addresses, catalog);
                        self.naming
                            .introduce(&kind, sites, catalog, |name| events.push(event(name)));
                        events.push(event(kind));
                    }
                }
                if !stream.classes.off.is_empty() {
                    events.pop_if(|event| !stream.classes.admits(&event.kind, catalog));
                }
                stream.events = stream.events.wrapping_add(1);
                in_one_tick += 1;
                self.checked.note_events_in_one_tick(in_one_tick, setup);
            },
        );
        stream.ticks = Some(ticks);
        self.packets += 1;
        self.elapsed =
            self.elapsed.max(ticks.saturating_sub(*stream.first_ticks.get_or_insert(header.ticks)));
        stream.packets_by_then = self.packets;
        stream.elapsed_by_then = self.elapsed;
        // A malformed record hides the rest of its packet. The next packet's header counts those events as lost in
        // transit.
        self.facts.damaged_frames += u64::from(!records.are_finished());
        if let Some(close) = stream.close {
            let unreported = header.context & Context::AFTER_GAP != 0;
            let kind = match (unreported, close.stalled_slots) {
                (true, _) => Kind::Gap { cause: GapCause::Dropped, events: 0 },
                (_, 0) => Kind::Close,
                _ => Kind::Gap { cause: GapCause::Stalled, events: 0 },
            };
            events.push(Event::new(ticks as i64, core, kind));
        }
    }

    pub(super) fn finish(self, ticked: &mut Ticked) {
        let mut facts = self.facts;
        let has = |flag| self.setup.is_some_and(|setup| setup.flags & flag != 0);
        let declared = self.setup.map_or(0, |setup| usize::from(setup.cores));
        facts.closed = self.streams.len() >= declared
            && self.streams.values().all(|stream| stream.close.is_some());
        for close in self.streams.values().filter_map(|stream| stream.close) {
            facts.overwritten = facts.overwritten.saturating_add(close.overwritten);
            facts.stalled_slots += u64::from(close.stalled_slots);
        }
        let sent = self.streams.values().map(|stream| stream.events).fold(0, u64::saturating_add);
        facts.events = sent.saturating_sub(facts.abandoned);
        // A core that sent only packets with no time is listed if it is known to have recorded nothing. From format 3
        // on, only its close shows that: a core's first setup comes with its first records or its close, and the
        // capture may have ended between the setup and those.
        let has_recorded_nothing = |stream: &CoreStream| self.version < 3 || stream.close.is_some();
        let is_worth_listing = |stream: &&CoreStream| {
            stream.ticks.is_some() || (!has(Setup::HOSTED) && has_recorded_nothing(stream))
        };
        facts.cores =
            self.streams.values().filter(is_worth_listing).map(|stream| stream.core).collect();
        facts.is_hosted = has(Setup::HOSTED);
        facts.is_c = has(Setup::FROM_C);
        facts.identity = self.setup.map(|setup| setup.identity);
        facts.counter = self.setup.map(|setup| Counter {
            name: String::from_utf8_lossy(&setup.clock).trim_end_matches('\0').into(),
            hz: setup.rate_ticks as f64 / f64::from(setup.rate_seconds),
            period: Some(setup.period).filter(|&period| period > 1),
            reason: self.checked.reason(),
            reading: self.checked.reading(setup.rate_ticks as f64 / f64::from(setup.rate_seconds)),
        });
        facts.clock_faults.stops_in_sleep = has(Setup::STOPS_IN_SLEEP);
        facts.clock_faults.was_switched_off = has(Setup::STOPPED) || self.checked.has_stopped;
        facts.clock_faults.cores_disagree = has(Setup::PER_CORE) && facts.cores.len() > 1;
        // Format 1 does not mark where a flush begins, and a slow link may need a second to send a ring. So the last
        // second of a closed stream may be the flush.
        if self.version == 1 && facts.closed && facts.found_at.is_empty() {
            facts.flush_margin_ns = 1_000_000_000;
        }
        // A loss shows only in the next packet's header, so nothing shows that a core's last packets were lost.
        // Suspect that if the link has lost other packets, or if there was a flush, which would have closed every
        // core.
        let may_lack_last_packets = facts.in_transit > facts.before_capture
            || facts.damaged_frames > 0
            || self.has_begun_flush
            || self.streams.values().any(|stream| stream.close.is_some());
        for stream in self.streams.values() {
            let (Some(ticks), Some(setup)) = (stream.ticks, stream.setup) else { continue };
            let nanos = |ticks: u64| {
                ticks as f64 * 1e9 * f64::from(setup.rate_seconds) / setup.rate_ticks as f64
            };
            // The core had nothing more to send if the drain has since sent two packets for each core, and enough
            // time has passed. Otherwise its last events may still have been in its ring.
            let is_silent = self.packets - stream.packets_by_then >= 2 * self.streams.len() as u64
                && nanos(self.elapsed - stream.elapsed_by_then) >= DRAIN_PATIENCE as f64;
            if stream.close.is_some() || self.streams.len() == 1 {
                continue;
            }
            if is_silent && !may_lack_last_packets {
                facts.silent.push(stream.core);
            } else if !facts.is_hosted {
                let gap = Kind::Gap { cause: GapCause::Unsent, events: 0 };
                ticked.events.push(Event::new(ticks as i64, stream.core, gap));
            }
        }
        ticked.note(Note::RunEnd(Box::new(facts)));
    }
}

/// The clock pair in a record of metadata. `None` if records of this `kind` hold no pair.
fn pair_in(kind: u32, payload: &[u8], setup: &Setup) -> Option<ClockPair> {
    match kind {
        metadata::SLOW_PAIR => Some(ClockPair::new(postcard::from_bytes(payload).ok()?, setup)),
        v2::CLOCK_PAIR => postcard::from_bytes(payload).ok(),
        _ => None,
    }
}

impl CoreStream {
    fn new(core: CoreId) -> Self {
        Self {
            core,
            next_sequence: 0,
            packets_by_then: 0,
            elapsed_by_then: 0,
            first_ticks: None,
            has_missed_start: false,
            events: 0,
            dropped: 0,
            ticks: None,
            setup: None,
            close: None,
            phase: Phase::Recording,
            classes: ClassFilter::default(),
            is_after_abandoned: false,
            early_names: Vec::new(),
        }
    }

    /// Adds the gaps and the changes of class that the header tells of. Returns what the core is running.
    fn begin_packet(
        &mut self,
        header: &Header,
        events: &mut Vec<Event>,
        catalog: &mut Catalog,
    ) -> Kind {
        let has = |bit| header.context & bit != 0;
        let core = self.core;
        let event = |kind| Event::new(header.ticks as i64, core, kind);
        let phase = match (has(Context::PAUSED), has(Context::WARMING_UP)) {
            (true, _) => Phase::Paused,
            (_, true) => Phase::WarmingUp,
            _ => Phase::Recording,
        };

        if has(Context::VECTORS_REPLACED) {
            catalog.warnings.add(Code::VECTORS_REPLACED, || {
                "the vector table was replaced after `trace_all`, so handlers are not traced and count for what they \
                 interrupt. Call that after whatever sets VTOR, such as a kernel's start-up, and on each core".into()
            });
        }
        let change = self.classes.follow(header.context);
        if change.loses_track {
            // A program that switches classes before its first event has lost nothing by that, so its gap counts as
            // planned.
            let cause = if self.events > 0 { GapCause::ClassSwitched } else { GapCause::Scheduled };
            let gap = Kind::Gap { cause, events: 0 };
            events.extend(self.ticks.map(|ticks| Event::new(ticks as i64, core, gap)));
            events.extend(self.classes.name_all_tasks(core, catalog).map(event));
        }
        let switched = |class| Kind::ClassSwitched { class, is_on: !self.classes.off.has(class) };
        events.extend(change.classes.iter().map(switched).map(event));
        if std::mem::replace(&mut self.phase, phase) == Phase::Recording
            && phase != Phase::Recording
        {
            events.push(event(Kind::Gap { cause: GapCause::Scheduled, events: 0 }));
        }
        let depth = (header.context & Context::DEPTH) as u8;
        let mut state = Kind::State { task: header.task, depth, idle: has(Context::IDLE), phase };
        self.classes.correct(&mut state, self.core, catalog);
        state
    }

    /// Returns false if this kind of metadata holds no counts.
    fn take_counts(&mut self, kind: u32, payload: &[u8], facts: &mut RunFacts) -> bool {
        match kind {
            metadata::CLOSE => self.close = postcard::from_bytes(payload).ok(),
            metadata::NOT_FROZEN => facts.was_still_recording = true,
            metadata::RINGLESS => {
                if let Ok(Ringless { events, core }) = postcard::from_bytes(payload) {
                    facts.ringless = events;
                    facts.ringless_core = core;
                }
            }
            _ => return false,
        }
        true
    }

    /// How many more events have been dropped by `header`'s count than by the earlier headers'.
    fn newly_dropped(&self, header: &Header) -> u64 {
        // A closing packet has the very latest count, and a later packet's checkpoint may have an older, smaller one.
        // So a count that goes down means no new drops.
        if header.version > 1 || self.next_sequence == 0 {
            return header.dropped.saturating_sub(self.dropped);
        }
        // Format 1 counted modulo 2^32. A step that is slightly negative is such an older count, and not a wrap.
        let step = (header.dropped as u32).wrapping_sub(self.dropped as u32);
        if step > u32::MAX - (1 << 28) { 0 } else { step.into() }
    }

    /// Compares a header's cumulative counts with what has arrived, and marks any gap.
    fn account(&mut self, header: &Header, facts: &mut RunFacts, events: &mut Vec<Event>) {
        let in_transit = header.events.saturating_sub(self.events);
        let dropped = self.newly_dropped(header);
        facts.in_transit = facts.in_transit.saturating_add(in_transit);
        facts.dropped = facts.dropped.saturating_add(dropped);

        let missed_packets = header.sequence != self.next_sequence && !header.continues_frame;
        // In formats 1 and 2, a header has the time of the record before it. If that time is unchanged, the missing
        // packets covered no time, and leave no gap. A header of format 3 cannot show this.
        let may_have_passed_time = |ticks| header.version > 2 || ticks != header.ticks;
        let missing = in_transit.saturating_add(dropped);
        match self.ticks {
            None => {
                facts.before_capture = facts.before_capture.saturating_add(in_transit);
                self.has_missed_start |= missed_packets;
            }
            Some(ticks)
                if in_transit > 0
                    || (missed_packets && (dropped > 0 || may_have_passed_time(ticks))) =>
            {
                events.push(Event::new(
                    ticks as i64,
                    self.core,
                    Kind::Gap { cause: GapCause::InTransit, events: missing },
                ));
            }
            Some(ticks) if header.context & Context::AFTER_GAP != 0 => {
                events.push(Event::new(
                    ticks as i64,
                    self.core,
                    Kind::Gap { cause: GapCause::Dropped, events: missing },
                ));
            }
            Some(_) => {}
        }
        self.next_sequence = header.sequence.wrapping_add(1);
        self.events = header.events;
        self.dropped = self.dropped.wrapping_add(dropped);
        self.close = None;
    }
}
