//! One run's packets, to events and exact counts of what is missing.

use super::packet::{Packet, Record, fixed, little_endian};
use super::sites::SiteTable;
use super::values;
use crate::trace::catalog::{Catalog, CoreId};
use crate::trace::event::{Event, GapCause, Interrupt, Kind, RunFacts};
use crate::trace::warning::Code;
use std::collections::BTreeMap;
use tracecore::wire::{Close, Context, PacketHeader, Setup, change, code, edge, subject};

/// How far one core's packets have come.
struct Lane {
    core: CoreId,
    next_sequence: u32,
    events: u64,
    dropped: u32,
    /// The time of the last record; `None` before the first.
    ticks: Option<u64>,
    setup: Option<Setup>,
    close: Option<Close>,
}

#[derive(Default)]
pub(super) struct Run {
    lanes: BTreeMap<u32, Lane>,
    pub(super) facts: RunFacts,
}

impl Run {
    pub(super) fn is_empty(&self) -> bool {
        self.lanes.is_empty()
    }

    /// A packet of a core that has recorded nothing yet.
    pub(super) fn decode_untimed(
        &mut self,
        packet: Packet,
        catalog: &mut Catalog,
        events: &mut Vec<Event>,
    ) {
        let lane = self
            .lanes
            .entry(packet.header.core)
            .or_insert_with(|| Lane::new(packet.header.core, catalog));
        lane.account(&packet.header, &mut self.facts, events);
        lane.close = packet
            .records
            .leading_metadata()
            .find(|(code, _)| *code == code::CLOSE)
            .and_then(|(_, close)| fixed(close));
    }

    pub(super) fn decode(
        &mut self,
        packet: Packet,
        setup: &Setup,
        sites: &mut SiteTable,
        catalog: &mut Catalog,
        events: &mut Vec<Event>,
    ) {
        let Packet { header, mut records } = packet;
        let lane = self.lanes.entry(header.core).or_insert_with(|| Lane::new(header.core, catalog));
        lane.account(&header, &mut self.facts, events);
        let (core, mut ticks) = (lane.core, header.ticks);
        if lane.setup.replace(*setup) != Some(*setup) {
            self.facts.setup = Some(*setup);
            events.push(Event::new(ticks as i64, core, Kind::Setup(Box::new(*setup))));
        }
        let (depth, idle) =
            ((header.context & Context::DEPTH) as u8, header.context & Context::IDLE != 0);
        events.push(Event::new(ticks as i64, core, Kind::State { task: header.task, depth, idle }));

        for (delta, record) in records.by_ref() {
            ticks = ticks.wrapping_add(delta.into());
            let event = |kind| Event::new(ticks as i64, core, kind);
            match record {
                Record::Site { index, edge, values } => {
                    let site = sites.site(index, catalog);
                    let mut event = event(match edge {
                        edge::BEGIN => Kind::Begin(site),
                        edge::END => Kind::End(site),
                        edge::INSTANT => Kind::Instant(site),
                        _ => Kind::Counter(site),
                    });
                    if !values.is_empty() {
                        values::attach(&mut event, site, values, catalog);
                    }
                    events.push(event);
                }
                Record::Context { change, operand, depth } => {
                    events.push(event(context_change(change, operand, depth, sites, catalog)));
                }
                Record::System { code, payload } if code & code::METADATA != 0 => {
                    if code == code::CLOSE {
                        lane.close = fixed(payload);
                    }
                    events.extend(metadata(code, payload, catalog).map(event));
                    continue;
                }
                Record::System { code, payload } => {
                    events.push(event(system_event(code, payload, catalog)))
                }
            }
            lane.events = lane.events.wrapping_add(1);
        }
        lane.ticks = Some(ticks);
        // The events that it hides count as lost in transit when the next packet comes.
        self.facts.damaged_frames += u64::from(!records.are_finished());
        if let Some(close) = lane.close {
            let unreported = header.context & Context::AFTER_GAP != 0;
            let kind = match (unreported, close.stalled_slots) {
                (true, _) => Kind::Gap { cause: GapCause::Dropped, events: 0 },
                (_, 0) => Kind::Close,
                _ => Kind::Gap { cause: GapCause::Stalled, events: 0 },
            };
            events.push(Event::new(ticks as i64, core, kind));
        }
    }

    pub(super) fn finish(self, events: &mut Vec<Event>) {
        let mut facts = self.facts;
        let declared = facts.setup.map_or(0, |setup| usize::from(setup.cores));
        facts.closed =
            self.lanes.len() >= declared && self.lanes.values().all(|lane| lane.close.is_some());
        for close in self.lanes.values().filter_map(|lane| lane.close) {
            facts.overwritten = facts.overwritten.saturating_add(close.overwritten);
            facts.stalled_slots += u64::from(close.stalled_slots);
        }
        facts.events = self.lanes.values().map(|lane| lane.events).fold(0, u64::saturating_add);
        facts.cores = self.lanes.values().map(|lane| lane.core).collect();
        events.push(Event::new(0, CoreId(0), Kind::RunEnd(Box::new(facts))));
    }
}

impl Lane {
    fn new(number: u32, catalog: &mut Catalog) -> Self {
        let core = catalog.core(format!("core {number}"));
        Self {
            core,
            next_sequence: 0,
            events: 0,
            dropped: 0,
            ticks: None,
            setup: None,
            close: None,
        }
    }

    /// Compares a header's cumulative counts with what has arrived, and marks any gap.
    fn account(&mut self, header: &PacketHeader, facts: &mut RunFacts, events: &mut Vec<Event>) {
        let in_transit = header.events.saturating_sub(self.events);
        // A closing packet tells the latest count, which a later packet's checkpoint may be behind.
        let dropped = (header.dropped.wrapping_sub(self.dropped) as i32).max(0) as u32;
        let dropped = if self.next_sequence == 0 { header.dropped } else { dropped };
        facts.in_transit = facts.in_transit.saturating_add(in_transit);
        facts.dropped += u64::from(dropped);

        let missed_packets = header.sequence != self.next_sequence;
        let missing = in_transit.saturating_add(dropped.into());
        match self.ticks {
            None => facts.before_capture = facts.before_capture.saturating_add(in_transit),
            Some(ticks)
                if in_transit > 0 || (missed_packets && (dropped > 0 || ticks != header.ticks)) =>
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

fn context_change(
    change: u32,
    operand: u32,
    depth: u8,
    sites: &mut SiteTable,
    catalog: &mut Catalog,
) -> Kind {
    match change {
        change::ENTER_SITE => {
            let site = sites.site(operand, catalog);
            Kind::Enter { interrupt: Interrupt::Named(catalog[site].name), depth }
        }
        change::ENTER_NUMBER => Kind::Enter { interrupt: Interrupt::Numbered(operand), depth },
        change::EXIT => Kind::Exit { depth },
        _ => Kind::Idle(operand != 0),
    }
}

fn system_event(code: u32, payload: &[u8], catalog: &mut Catalog) -> Kind {
    match code {
        code::TASK_SWITCH => Kind::TaskSwitch(little_endian(payload)),
        code::TASK_READY => Kind::TaskReady(little_endian(payload)),
        _ => {
            warn_of_unknown(code, catalog);
            Kind::Unknown
        }
    }
}

fn metadata(code: u32, payload: &[u8], catalog: &mut Catalog) -> Option<Kind> {
    match code {
        code::NAME => {
            let (key, text) = payload.split_at_checked(9)?;
            let text = String::from_utf8_lossy(text);
            // The target cuts a long name at a byte, which may be inside a character.
            let name = catalog.name(text.trim_end_matches(char::REPLACEMENT_CHARACTER));
            match key[0] {
                subject::TASK => Some(Kind::TaskName(little_endian(&key[1..]), name)),
                subject::INTERRUPT => {
                    Some(Kind::InterruptName(little_endian(&key[1..]) as u32, name))
                }
                _ => None,
            }
        }
        code::SETUP | code::SITE_TEXT | code::CLOSE => None,
        _ => {
            warn_of_unknown(code, catalog);
            None
        }
    }
}

fn warn_of_unknown(code: u32, catalog: &mut Catalog) {
    catalog.warnings.add(Code::UNKNOWN_RECORDS, || {
        format!("records of the unknown kind {code} were skipped. A newer tracehost may show them")
    });
}
