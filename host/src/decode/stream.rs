//! A byte stream to events.
//!
//! A capture may begin anywhere, so a packet can come before the setup and the names that it
//! needs. It waits for them, and all that follows waits behind it, up to a bound.

use super::Elf;
use super::boots::{Arrival, Boots};
use super::carriers::Carriers;
use super::frames::Piece;
use super::lanes::Run;
use super::packet::{Packet, fixed};
use super::sites::SiteTable;
use crate::error::{Error, Result, fail};
use crate::trace::catalog::{Catalog, CoreId};
use crate::trace::event::{Event, Kind};
use crate::trace::units::counted;
use crate::trace::warning::Code;
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, VecDeque};
use tracecore::wire::{Context, MAX_SITES, PacketHeader, Setup, SiteChunk, VERSION, code};

const MAX_WAITING: usize = 32_768;

enum Item {
    Packet(Vec<u8>),
    Line(String),
    Damage(u64),
    /// Where the ring of the packet before was found.
    Place(String),
    RunEnd,
}

/// What a packet may wait for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Patience {
    Full,
    OnlyForSetup,
    None,
}

/// The number of a run in the capture, a core, and a generation.
type SetupKey = (u64, u32, u32);

#[derive(Default)]
pub(crate) struct Stream {
    /// `None` only while it is at work.
    carriers: Option<Box<Carriers>>,
    elves: Vec<Elf>,
    /// Replaces the rate in the stream.
    clock_hz: Option<u64>,

    // What has arrived.
    boots: Boots,
    runs_arrived: u64,
    setups: BTreeMap<SetupKey, Setup>,
    tables: FxHashMap<u32, SiteTable>,
    waiting: VecDeque<Item>,
    bytes: u64,
    packets: u64,
    other_version: Option<u32>,
    may_be_memory: bool,
    /// Once a ring is found in memory, frames outside rings are leftovers in buffers.
    is_memory: bool,
    /// Inside a ring: its place, until its first packet has come.
    ring: Option<Option<String>>,

    // What has been decoded.
    run: Run,
    runs_decoded: u64,
    earlier_counts: (u64, u64),
    any_decoded: bool,
}

impl Stream {
    pub(crate) fn new(elves: Vec<Elf>, clock_hz: Option<u64>, device: Option<u32>) -> Self {
        Self {
            carriers: Some(Box::default()),
            elves,
            clock_hz,
            run: Run::new(device),
            ..Self::default()
        }
    }

    /// The events that have arrived, and those known to be lost.
    pub(crate) fn counts(&self) -> (u64, u64) {
        let (events, lost) = self.run.counts();
        (self.earlier_counts.0.saturating_add(events), self.earlier_counts.1.saturating_add(lost))
    }

    pub(crate) fn feed(&mut self, chunk: &[u8], catalog: &mut Catalog) {
        self.bytes += chunk.len() as u64;
        let Some(mut carriers) = self.carriers.take() else { return };
        carriers.feed(chunk, &mut |piece| self.arrive(piece, catalog));
        self.carriers = Some(carriers);
    }

    /// No more bytes will come.
    pub(crate) fn end(&mut self, catalog: &mut Catalog) -> Result<()> {
        let Some(mut carriers) = self.carriers.take() else { return Ok(()) };
        carriers.finish(&mut |piece| self.arrive(piece, catalog));
        self.waiting.push_back(Item::RunEnd);
        self.other_version = self.other_version.or(carriers.other_ring_version());
        let mut diagnosis = None;
        for framer in carriers.framers().filter(|_| !self.is_memory) {
            diagnosis = diagnosis.or(framer.explain(&mut catalog.warnings));
        }
        match (self.bytes, self.packets, self.other_version) {
            (.., None) if let Some(diagnosis) = diagnosis.filter(|_| self.setups.is_empty()) => {
                fail!("too little of the capture is whole. {diagnosis}")
            }
            (0, ..) => fail!(
                "the input is empty. Check that the firmware calls `tracecore::start` and polls its drain"
            ),
            (_, 0, Some(version)) => Err(wrong_version(version)),
            (_, 0, _) if carriers.is_elf() => fail!(
                "this ELF file holds no ring. If it is the firmware, pass it with --elf, beside a capture"
            ),
            (bytes, 0, _) => fail!(
                "there is no trace in these {}. Check that the firmware polls its drain, that the baud rate is \
                 right, and that the capture was saved as raw bytes",
                counted(bytes, "byte")
            ),
            _ if self.setups.is_empty() && self.clock_hz.is_none() => {
                fail!(
                    "the capture is too short to hold the clock's rate. Capture for longer, or pass --clock-hz"
                )
            }
            _ => Ok(()),
        }
    }

    /// Decodes the next item that is ready. Returns false if there is none.
    pub(crate) fn step(
        &mut self,
        patience: Patience,
        catalog: &mut Catalog,
        events: &mut Vec<Event>,
    ) -> Result<bool> {
        let patience = if self.waiting.len() < MAX_WAITING { patience } else { Patience::None };
        if patience == Patience::Full && self.is_undecided() {
            return Ok(false);
        }
        let Some(item) = self.waiting.pop_front() else { return Ok(false) };
        match item {
            Item::Packet(bytes) => {
                if !self.decode(&bytes, patience, catalog, events)? {
                    self.waiting.push_front(Item::Packet(bytes));
                    return Ok(false);
                }
            }
            Item::Line(line) => {
                events.push(Event::new(0, CoreId(0), Kind::Console(Box::new(line))))
            }
            Item::Place(place) => self.run.facts.found_at.push(place),
            Item::Damage(frames) => self.run.facts.damaged_frames += frames,
            Item::RunEnd => {
                self.runs_decoded += 1;
                self.setups = self.setups.split_off(&(self.runs_decoded, 0, 0));
                if !self.run.is_empty() {
                    self.earlier_counts = self.counts();
                    self.run.take().finish(events);
                }
            }
        }
        Ok(true)
    }

    fn arrive(&mut self, piece: Piece, catalog: &mut Catalog) {
        let item = match piece {
            Piece::Ring { place, is_partial } => {
                return self.begin_ring(place, is_partial, catalog);
            }
            Piece::Noise => return self.may_be_memory = true,
            Piece::RingEnd => return self.ring = None,
            _ if self.is_memory && self.ring.is_none() => return,
            Piece::Line(line) => Item::Line(line),
            Piece::Damage(frames) => Item::Damage(frames),
            Piece::Packet { bytes: &[version, ..], .. } if version != VERSION => {
                self.other_version = Some(version.into());
                catalog
                    .warnings
                    .add(Code::OTHER_VERSION, || wrong_version(version.into()).to_string());
                return;
            }
            Piece::Packet { bytes, crc } => match Packet::parse(bytes) {
                None => Item::Damage(1),
                Some(packet) => {
                    match self.boots.classify(&packet.header, crc) {
                        Arrival::Next => {}
                        Arrival::Repeat => {
                            let message =
                                || "packets that the link delivered twice are counted once".into();
                            return catalog.warnings.add(Code::REPEATED, message);
                        }
                        Arrival::NewRun => {
                            self.runs_arrived += 1;
                            self.waiting.push_back(Item::RunEnd);
                        }
                    }
                    self.packets += 1;
                    self.learn(packet, catalog);
                    Item::Packet(bytes.to_vec())
                }
            },
        };
        self.waiting.push_back(item);
        self.waiting.extend(self.ring.as_mut().and_then(Option::take).map(Item::Place));
    }

    /// Whether the frames so far may turn out to be leftovers in an image of memory.
    fn is_undecided(&self) -> bool {
        !self.is_memory && !self.any_decoded && (self.may_be_memory || self.packets < 2)
    }

    fn begin_ring(&mut self, place: String, is_partial: bool, catalog: &mut Catalog) {
        // After a stream, a ring is a dump that was made on the same line, and the stream stays.
        if self.is_undecided() {
            self.waiting.clear();
            self.setups.clear();
            (self.is_memory, self.boots, self.runs_arrived) =
                (true, Boots::default(), self.runs_decoded);
            self.run.take();
        }
        if is_partial {
            catalog.warnings.add(Code::PARTIAL_IMAGE, || {
                format!("part of the ring at {place} is not in the dump. Dump more memory, and check that no line was lost")
            });
        }
        self.ring = Some(Some(place));
    }

    fn learn(&mut self, Packet { header, records }: Packet, catalog: &mut Catalog) {
        // A setup that has been replaced may be anywhere in a packet of its generation.
        let is_new =
            !self.setups.contains_key(&(self.runs_arrived, header.core, header.generation));
        let anywhere = is_new.then(|| records.clone().metadata()).into_iter().flatten();
        for (code, payload) in anywhere.chain(records.leading_metadata()) {
            if let (code::SETUP, Some(setup)) = (code, fixed::<Setup>(payload)) {
                self.learn_setup(header.core, setup);
            } else if let (code::SITE_TEXT, Ok(chunk)) =
                (code, postcard::from_bytes::<SiteChunk>(payload))
            {
                self.table(chunk.identity).receive(&chunk, catalog);
            }
        }
    }

    fn learn_setup(&mut self, core: u32, setup: Setup) {
        let run = self.runs_arrived;
        if setup.generation > i32::MAX as u32 {
            return; // It was read while it was being changed.
        }
        self.table(setup.identity);
        let known = self.setups.entry((run, core, setup.generation)).or_insert(setup);
        if setup.rate_ticks != 0 {
            *known = setup;
            // The first rate that a run learns holds from its start.
            let earlier =
                self.setups.range_mut((run, core, 0)..(run, core, setup.generation)).rev();
            for (_, earlier) in earlier.take_while(|(_, earlier)| earlier.rate_ticks == 0) {
                (earlier.rate_ticks, earlier.rate_seconds) = (setup.rate_ticks, setup.rate_seconds);
            }
        }
    }

    fn table(&mut self, identity: u32) -> &mut SiteTable {
        self.tables.entry(identity).or_insert_with(|| SiteTable::new(identity, &self.elves))
    }

    /// Returns false if the packet should wait.
    fn decode(
        &mut self,
        bytes: &[u8],
        patience: Patience,
        catalog: &mut Catalog,
        events: &mut Vec<Event>,
    ) -> Result<bool> {
        let Some(packet) = Packet::parse(bytes) else { return Ok(true) };
        if packet.header.context & Context::KNOWN == 0 {
            self.run.decode_untimed(packet, catalog, events);
            return Ok(true);
        }
        let patient = patience != Patience::None;
        let key = (self.runs_decoded, packet.header.core, packet.header.generation);
        if let Some((&stale, _)) = self.setups.range((key.0, key.1, 0)..key).next() {
            self.setups.remove(&stale);
        }
        let setup = match self.setups.get(&key) {
            Some(setup) if patient && setup.rate_ticks == 0 && self.clock_hz.is_none() => {
                return Ok(false);
            }
            Some(setup) => *setup,
            None if patient => return Ok(false),
            None => match self.stand_in_setup(&packet.header) {
                Some(setup) => *self.setups.entry(key).or_insert(setup),
                None => {
                    catalog.warnings.add(Code::NO_SETUP, || {
                        "packets were skipped because their clock's rate never arrived. To read them, pass --clock-hz".into()
                    });
                    return Ok(true);
                }
            },
        };
        // A capture may begin with the end of an older build, so any match will do.
        let elf_unmatched = !self.any_decoded
            && !self.elves.is_empty()
            && !self.tables.values().any(SiteTable::has_elf);
        let table = self.tables.entry(setup.identity).or_default();
        let names_to_come = setup.flags & Setup::NAMES_IN_STREAM != 0 && !table.is_complete();
        if patience == Patience::Full
            && (elf_unmatched || (names_to_come && !table.has_been_used()))
        {
            return Ok(false);
        }
        if elf_unmatched && setup.period != STAND_IN {
            return Err(wrong_elf(&self.elves, setup.identity));
        }
        if setup.flags & Setup::TOO_MANY_SITES != 0 {
            fail!(
                "the firmware has more than {MAX_SITES} tracepoints. Compile some domains out with TRACECORE_OFF"
            );
        }
        let setup = match self.clock_hz {
            Some(hz) => {
                // The run's age at a change of rate was reckoned by the rate that is being replaced.
                let origin =
                    *self.run.origins.entry(packet.header.core).or_insert(setup.since_ticks);
                let since_ticks = if setup.since_ns == 0 { setup.since_ticks } else { origin };
                Setup { rate_ticks: hz, rate_seconds: 1, since_ticks, since_ns: 0, ..setup }
            }
            None if setup.rate_ticks == 0 || setup.rate_seconds == 0 => {
                fail!(
                    "the firmware never gave its clock's rate. Call `tracecore::set_rate`, or pass --clock-hz"
                )
            }
            None => setup,
        };
        self.any_decoded = true;
        self.run.decode(packet, &setup, table, catalog, events);
        Ok(true)
    }

    /// For a packet whose own setup never came: another core's first one, or the user's rate.
    fn stand_in_setup(&self, header: &PacketHeader) -> Option<Setup> {
        let mut this_run =
            self.setups.range((self.runs_decoded, 0, 0)..(self.runs_decoded + 1, 0, 0));
        let shared =
            this_run.find(|((.., generation), _)| (*generation, header.generation) == (1, 1));
        let from_user = || {
            self.clock_hz.map(|_| Setup {
                since_ticks: header.ticks,
                period: STAND_IN,
                ..Setup::default()
            })
        };
        shared.map(|(_, setup)| *setup).or_else(from_user)
    }
}

/// No clock has this period, so it marks a setup that was made up and names no build.
const STAND_IN: u64 = 1;

fn wrong_version(version: u32) -> Error {
    Error::new(format!(
        "the capture has format version {version}, and this tracehost reads version {VERSION}. Update tracehost"
    ))
}

fn wrong_elf(elves: &[Elf], identity: u32) -> Error {
    let describe = |elf: &Elf| match elf.texts.len() {
        0 => format!("{} has no tracepoints", elf.label),
        _ => format!("{} is build {:08x}", elf.label, elf.identity),
    };
    let given: Vec<_> = elves.iter().map(describe).collect();
    Error::new(format!(
        "wrong ELF: the capture comes from build {identity:08x}, but {}. \
         Pass the ELF that was flashed, or none for numbered names",
        given.join(" and ")
    ))
}
