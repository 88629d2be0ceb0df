//! A byte stream to events.
//!
//! A capture may begin anywhere, so a packet can come before the setup and the names that it
//! needs. It waits for them, and all that follows waits behind it, up to a bound.

use super::Elf;
use super::boots::{Arrival, Boots};
use super::carriers::Carriers;
use super::frames::Piece;
use super::lanes::Run;
use super::packet::{Packet, Records};
use super::setups::{Setups, names_a_build};
use super::sites::SiteTable;
use super::ticked::{Note, Ticked};
use super::v1;
use crate::error::{Error, Result, fail};
use crate::trace::catalog::Catalog;
use crate::trace::units::counted;
use crate::trace::warning::{Code, HALTED_LINE};
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use tracecore_wire::metadata::{self, Setup, SiteChunk};
use tracecore_wire::{Context, PacketHeader, VERSION};

const MAX_WAITING: usize = 32_768;

enum Item {
    /// With the bytes of its records.
    Packet(PacketHeader, Vec<u8>),
    Line(String),
    Damage(u64),
    /// Where the ring of the packet before was found.
    Place(String),
    RunEnd,
}

/// What a packet may wait for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Patience {
    Full,
    OnlyForSetup,
    None,
}

#[derive(Default)]
pub(super) struct Stream {
    /// `None` only while it is at work.
    carriers: Option<Box<Carriers>>,
    elves: Vec<Elf>,

    // What has arrived.
    boots: Boots,
    runs_arrived: u64,
    setups: Setups,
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
    pub(super) fn new(elves: Vec<Elf>, clock_hz: Option<u64>, device: Option<u32>) -> Self {
        Self {
            carriers: Some(Box::default()),
            elves,
            setups: Setups::new(clock_hz),
            run: Run::new(device),
            ..Self::default()
        }
    }

    /// The events that have arrived, and those known to be lost.
    pub(super) fn counts(&self) -> (u64, u64) {
        let (events, lost) = self.run.counts();
        (self.earlier_counts.0.saturating_add(events), self.earlier_counts.1.saturating_add(lost))
    }

    pub(super) fn declared(&self) -> impl Iterator<Item = (&'static str, String)> {
        self.tables.values().flat_map(SiteTable::declared)
    }

    pub(super) fn feed(&mut self, chunk: &[u8], catalog: &mut Catalog) -> Result<()> {
        self.bytes += chunk.len() as u64;
        let Some(mut carriers) = self.carriers.take() else { return Ok(()) };
        carriers.feed(chunk, &mut |piece| self.arrive(piece, catalog))?;
        self.carriers = Some(carriers);
        Ok(())
    }

    /// No more bytes will come.
    pub(super) fn end(&mut self, catalog: &mut Catalog) -> Result<()> {
        let Some(mut carriers) = self.carriers.take() else { return Ok(()) };
        carriers.finish(&mut |piece| self.arrive(piece, catalog));
        self.waiting.push_back(Item::RunEnd);
        self.other_version = self.other_version.or(carriers.other_ring_version());
        let mut diagnosis = None;
        for framer in carriers.framers().filter(|_| !self.is_memory) {
            diagnosis = diagnosis.or(framer.explain(&mut catalog.warnings));
        }
        let has_no_setup = self.setups.is_empty() && !self.any_decoded;
        match (self.bytes, self.packets, self.other_version) {
            (.., None) if let Some(diagnosis) = diagnosis.filter(|_| has_no_setup) => {
                fail!("too little of the capture is whole. {diagnosis}")
            }
            (0, ..) => fail!(
                "the input is empty. Check that the firmware calls `tracecore::start` and polls its drain"
            ),
            (_, 0, Some(version)) => Err(wrong_version(version)),
            (_, 0, _) if carriers.mentions_chrome_events() => fail!(
                "it looks like a Chrome trace with something before it. Delete what comes before the JSON"
            ),
            (_, 0, _) if carriers.is_elf() => fail!(
                "this ELF file holds no ring. If it is the firmware, pass it with --elf, beside a capture"
            ),
            (bytes, 0, _) => fail!(
                "there is no trace in these {}. Check that the firmware polls its drain, that the baud rate is \
                 right, and that the capture was saved as raw bytes",
                counted(bytes, "byte")
            ),
            _ if has_no_setup && !self.setups.has_users_rate() => {
                fail!(
                    "the capture is too short to hold the clock's rate. Capture for longer, or pass --clock-hz"
                )
            }
            _ => Ok(()),
        }
    }

    /// Decodes the next item that is ready. Returns false if there is none.
    pub(super) fn step(
        &mut self,
        patience: Patience,
        catalog: &mut Catalog,
        ticked: &mut Ticked,
    ) -> Result<bool> {
        let patience = if self.waiting.len() < MAX_WAITING { patience } else { Patience::None };
        if patience == Patience::Full && self.is_undecided() {
            return Ok(false);
        }
        let Some(item) = self.waiting.pop_front() else { return Ok(false) };
        match item {
            Item::Packet(header, bytes) => {
                if !self.decode(
                    Packet { header, records: Records(&bytes) },
                    patience,
                    catalog,
                    ticked,
                )? {
                    self.waiting.push_front(Item::Packet(header, bytes));
                    return Ok(false);
                }
            }
            Item::Line(line) => ticked.note(Note::Line(line)),
            Item::Place(place) => self.run.facts.found_at.push(place),
            Item::Damage(frames) => self.run.facts.damaged_frames += frames,
            Item::RunEnd => {
                self.runs_decoded += 1;
                self.setups.forget_runs_before(self.runs_decoded);
                if !self.run.is_empty() {
                    self.earlier_counts = self.counts();
                    self.run.take().finish(ticked);
                }
            }
        }
        Ok(true)
    }

    fn arrive(&mut self, piece: Piece, catalog: &mut Catalog) {
        let item = match piece {
            Piece::Ring { place, is_partial, follows_stream } => {
                // After a stream, a ring is a dump that was made on the same line, and the stream stays.
                if self.is_undecided() && !follows_stream {
                    self.forget_leftovers();
                }
                return self.begin_ring(place, is_partial, catalog);
            }
            Piece::Noise => return self.may_be_memory = true,
            Piece::RingEnd => return self.ring = None,
            _ if self.is_memory && self.ring.is_none() => return,
            Piece::Line(line) if line == HALTED_LINE => {
                return catalog.warnings.add(Code::HALTED, || {
                    "the core was halted for each read, which may have stretched any time. To measure \
                     times, capture through a UART, or through a probe on a Cortex-M"
                        .into()
                });
            }
            Piece::Line(line) => Item::Line(line),
            Piece::Damage(frames) => Item::Damage(frames),
            Piece::Packet { bytes: bytes @ &[1, ..], check } => {
                let upgraded = v1::packet::upgrade(bytes).unwrap_or_default();
                return self.receive(&upgraded, check, catalog);
            }
            Piece::Packet { bytes: &[version, ..], .. } if version != VERSION => {
                self.other_version = Some(version.into());
                catalog
                    .warnings
                    .add(Code::OTHER_VERSION, || wrong_version(version.into()).to_string());
                return;
            }
            Piece::Packet { bytes, check } => return self.receive(bytes, check, catalog),
        };
        self.queue(item);
    }

    fn receive(&mut self, bytes: &[u8], check: u32, catalog: &mut Catalog) {
        let Some(packet) = Packet::parse(bytes) else { return self.queue(Item::Damage(1)) };
        match self.boots.classify(&packet.header, check) {
            Arrival::Next => {}
            Arrival::Repeat => {
                return catalog.warnings.add(Code::REPEATED, || {
                    "packets that came twice are counted once. If the board restarted and sent the \
                     very same bytes, decode each boot apart"
                        .into()
                });
            }
            Arrival::NewRun => {
                self.runs_arrived += 1;
                self.waiting.push_back(Item::RunEnd);
            }
        }
        self.packets += 1;
        self.queue(Item::Packet(packet.header, packet.records.0.to_vec()));
        self.learn(packet, catalog);
    }

    fn queue(&mut self, item: Item) {
        self.waiting.push_back(item);
        self.waiting.extend(self.ring.as_mut().and_then(Option::take).map(Item::Place));
    }

    /// Whether the frames so far may turn out to be leftovers in an image of memory.
    fn is_undecided(&self) -> bool {
        !self.is_memory && !self.any_decoded && (self.may_be_memory || self.packets < 2)
    }

    fn forget_leftovers(&mut self) {
        self.waiting.clear();
        self.setups.forget_runs_before(u64::MAX);
        (self.is_memory, self.boots, self.runs_arrived) =
            (true, Boots::default(), self.runs_decoded);
        self.run.take();
    }

    fn begin_ring(&mut self, place: String, is_partial: bool, catalog: &mut Catalog) {
        if is_partial {
            catalog.warnings.add(Code::PARTIAL_IMAGE, || {
                format!("part of the ring at {place} is not in the dump. Dump more memory, and check that no line was lost")
            });
        }
        self.ring = Some(Some(place));
    }

    fn learn(&mut self, Packet { header, records }: Packet, catalog: &mut Catalog) {
        // A setup that has been replaced may be anywhere in a packet of its generation.
        let is_new = !self.setups.has(self.runs_arrived, &header);
        let anywhere = is_new.then(|| records.clone().metadata()).into_iter().flatten();
        for (kind, payload) in anywhere.chain(records.leading_metadata()) {
            if let (metadata::SETUP, Ok(setup)) = (kind, postcard::from_bytes::<Setup>(payload)) {
                // With its top bit set, it was read while it was being changed.
                if setup.generation <= i32::MAX as u32 {
                    self.table(setup.identity, header.version);
                    self.setups.learn(self.runs_arrived, header.core, setup);
                }
            } else if let (metadata::SITE_TEXT, Ok(chunk)) =
                (kind, postcard::from_bytes::<SiteChunk>(payload))
            {
                self.table(chunk.identity, header.version).receive(&chunk, catalog);
            }
        }
    }

    fn table(&mut self, identity: u32, version: u8) -> &mut SiteTable {
        self.tables
            .entry(identity)
            .or_insert_with(|| SiteTable::new(identity, version, &self.elves))
    }

    /// Returns false if the packet should wait.
    fn decode(
        &mut self,
        packet: Packet,
        patience: Patience,
        catalog: &mut Catalog,
        ticked: &mut Ticked,
    ) -> Result<bool> {
        if packet.header.context & Context::KNOWN == 0 {
            self.run.decode_untimed(packet, catalog, ticked);
            return Ok(true);
        }
        let (run, header) = (self.runs_decoded, &packet.header);
        let setup = match self.setups.ready(run, header) {
            // Once the next run has begun, no setup will come for this one.
            None if patience != Patience::None && run == self.runs_arrived => return Ok(false),
            ready => ready.or_else(|| self.setups.second_best(run, header)),
        };
        let Some(setup) = setup else {
            catalog.warnings.add(Code::NO_SETUP, || {
                "packets were skipped because their clock's rate never arrived. To read them, pass --clock-hz".into()
            });
            return Ok(true);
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
        if elf_unmatched && names_a_build(&setup) {
            return Err(wrong_elf(&self.elves, setup.identity, header.version));
        }
        let setup = self.setups.usable(header.core, setup)?;
        self.any_decoded = true;
        self.run.decode(packet, &setup, table, catalog, ticked);
        Ok(true)
    }
}

fn wrong_version(version: u32) -> Error {
    Error::new(format!(
        "the capture has format version {version}, and this tracehost reads versions up to {VERSION}. Update tracehost"
    ))
}

fn wrong_elf(elves: &[Elf], identity: u32, version: u8) -> Error {
    let describe = |elf: &Elf| match elf.texts.len() {
        0 => format!("{} has no tracepoints", elf.label),
        _ => format!("{} is build {:08x}", elf.label, elf.identity(version)),
    };
    let given: Vec<_> = elves.iter().map(describe).collect();
    Error::new(format!(
        "wrong ELF: the capture comes from build {identity:08x}, but {}. \
         Pass the ELF that was flashed, or none for numbered names",
        given.join(" and ")
    ))
}
