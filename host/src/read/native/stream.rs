//! Turns the bytes of a native capture into events whose times are still in ticks.
//!
//! It works in two halves, with the queue `waiting` between them. `feed` finds the packets and learns the setups and
//! names in them. `step` decodes the packets in order.
//!
//! The queue is needed because a capture may begin anywhere, so a packet can arrive before the setup that gives its
//! clock's rate, or before its sites' names. Such a packet waits, and all that follows waits behind it, until the
//! queue has `MAX_WAITING` items.

use super::Elf;
use super::awaits::MAX_TASKS;
use super::boots::{Arrival, Boots};
use super::checkpoints::{Checkpoints, own_header};
use super::cores::Run;
use super::encodings::{Encoding, Finder};
use super::frames::Piece;
use super::packet::{Header, Packet, Records, Syntax};
use super::setups::{Setups, names_a_build};
use super::sites::SiteTable;
use super::ticked::{ConsoleLine, Note, Ticked};
use super::{v1, v2};
use crate::error::{Error, Result, fail};
use crate::read::refusals;
use crate::trace::awaits::{AwaitsLack, Parked};
use crate::trace::catalog::Catalog;
use crate::trace::event::Nanos;
use crate::trace::facts::Watch;
use crate::trace::remark::Remark;
use crate::trace::subject::SubjectKind;
use crate::trace::warning::Code;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use tracecore_wire::metadata::{self, Setup, SiteChunk};
use tracecore_wire::{PacketHeader, VERSION};

const MAX_WAITING: usize = 32_768;

enum Item {
    /// A packet, with the bytes of its records.
    Packet(Header, Syntax, Vec<u8>),
    Line(ConsoleLine),
    Damage(u64),
    /// Where in memory a ring was found. It follows that ring's first packet, and so any `RunEnd` which that packet
    /// causes.
    Place(String),
    Watch(Watch),
    Tasks(Vec<Parked>),
    RunEnd,
}

/// What a packet may still wait for: its setup and its names, only its setup, or nothing.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Patience {
    Full,
    OnlyForSetup,
    None,
}

/// Whether the input is a stream or an image of memory. That must depend only on the order of its pieces, and not on
/// how it is cut into chunks.
#[derive(Clone, Copy, Default, PartialEq)]
enum Nature {
    /// Not known yet. Packets wait, since they may turn out to be stale bytes in a transmit buffer in an image of
    /// memory.
    #[default]
    Undecided,
    Stream,
    /// An image of memory in this encoding. Only its rings count: frames outside them are stale bytes in buffers.
    Memory(Encoding),
}

#[derive(Default)]
pub(super) struct Stream {
    /// It is taken out while it runs, so that its callback can borrow the rest of `self`, and for good at the end.
    finder: Option<Box<Finder>>,
    elves: Vec<Elf>,
    device: u32,
    pub(super) is_only_text: bool,
    /// When the bytes that are being fed reached the host.
    pub(super) arrival: Option<Nanos>,
    /// When the first byte of a line arrived, if that line has not ended yet.
    line_began: Option<Nanos>,
    /// When the host stopped listening, if that is known.
    pub(super) watched_until: Option<Nanos>,

    // The state of the arriving half, at the back of `waiting`.
    boots: Boots,
    checkpoints: Checkpoints,
    runs_arrived: u64,
    setups: Setups,
    tables: FxHashMap<u32, SiteTable>,
    waiting: VecDeque<Item>,
    bytes: u64,
    packets: u64,
    /// When the first packet and the latest reached the host.
    packets_arrived: Option<(Nanos, Nanos)>,
    other_version: Option<u32>,
    has_seen_frames: bool,
    /// Whether there has been noise, as in memory.
    may_be_memory: bool,
    nature: Nature,
    /// The encoding of the latest packet outside a ring.
    packets_in: Option<Encoding>,
    /// `Some` while a ring's packets are arriving. The inner value is where the ring was found, until that has been
    /// queued.
    ring: Option<Option<String>>,

    // The state of the decoding half, at the front of `waiting`.
    run: Run,
    runs_decoded: u64,
    earlier_counts: (u64, u64),
    any_decoded: bool,
    /// What is missing to show where the run's async tasks are parked: a dump of RAM, or debug information.
    awaits_lack: Option<AwaitsLack>,
}

impl Stream {
    pub(super) fn new(elves: Vec<Elf>, clock_hz: Option<u64>, device: Option<u32>) -> Self {
        Self {
            finder: Some(Box::new(Finder::new(&elves))),
            device: device.unwrap_or(0),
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

    pub(super) fn has_packets(&self) -> bool {
        self.packets > 0
    }

    /// Whether anything in the input looked like a frame, even a damaged one. It is known once the input has ended.
    pub(super) fn has_seen_frames(&self) -> bool {
        self.has_seen_frames
    }

    pub(super) fn declared(&self) -> impl Iterator<Item = (SubjectKind, String)> {
        self.tables.values().flat_map(SiteTable::declared)
    }

    /// Whether `elf` is of a boot stage in this capture. The identity alone is not enough: a user program has the
    /// same empty table of sites as a kernel with no tracepoints, but it has no recorder.
    pub(super) fn uses(&self, elf: &Elf) -> bool {
        let is_of_a_stage =
            |identity: &u32| (1..=VERSION).any(|version| elf.identity(version) == *identity);
        self.elves.len() == 1 || (elf.has_recorder() && self.tables.keys().any(is_of_a_stage))
    }

    pub(super) fn feed(&mut self, chunk: &[u8], catalog: &mut Catalog) -> Result<()> {
        self.bytes += chunk.len() as u64;
        let Some(mut finder) = self.finder.take() else { return Ok(()) };
        finder.feed(chunk, &mut |encoding, piece| self.arrive(encoding, piece, catalog))?;
        if let Some(refusal) = refusals::of_known_file(finder.first_bytes()) {
            return Err(refusal);
        }
        // Rings are reported early only if the input is known to be raw memory. In a stream they wait for its end,
        // since their place among the packets would otherwise depend on the size of the chunks.
        if self.nature == Nature::Memory(Encoding::Raw) {
            finder.report(&mut |encoding, piece| self.arrive(encoding, piece, catalog));
        }
        if chunk.last().is_some_and(|byte| !b"\r\n".contains(byte)) {
            self.line_began = self.line_began.or(self.arrival);
        }
        self.finder = Some(finder);
        Ok(())
    }

    /// No more bytes will come.
    pub(super) fn end(&mut self, catalog: &mut Catalog) -> Result<()> {
        let Some(mut finder) = self.finder.take() else { return Ok(()) };
        finder.finish(&mut |encoding, piece| self.arrive(encoding, piece, catalog));
        self.has_seen_frames = finder.framers().any(|framer| framer.has_seen_frames());
        self.waiting.extend(self.watch().map(Item::Watch));
        self.waiting.push_back(Item::RunEnd);
        self.other_version = self.other_version.or(finder.other_ring_version());
        let mut diagnosis = None;
        for framer in finder
            .framers()
            .filter(|_| !matches!(self.nature, Nature::Memory(_)) && !self.is_only_text)
        {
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
            (bytes, 0, _) => Err(refusals::of_nothing_found(finder.first_bytes(), bytes)),
            _ if has_no_setup && !self.setups.has_users_rate() => {
                fail!(
                    "the capture is too short to hold the clock's rate. Capture for longer, or pass --clock-hz"
                )
            }
            _ => Ok(()),
        }
    }

    /// What the host's clock says of the last run, by when its packets came.
    fn watch(&self) -> Option<Watch> {
        let ((first, latest), until) = self.packets_arrived.zip(self.watched_until)?;
        // A saved capture has too few arrival times to say when a later run began.
        let heard_for = (self.runs_arrived == 0).then_some(latest - first);
        Some(Watch { heard_for, silent_for: until - latest, reads_rings: false })
    }

    /// Decodes the next item that is ready. Returns false if there is none.
    pub(super) fn step(
        &mut self,
        patience: Patience,
        catalog: &mut Catalog,
        ticked: &mut Ticked,
    ) -> Result<bool> {
        let patience = if self.waiting.len() < MAX_WAITING { patience } else { Patience::None };
        if patience == Patience::Full && self.nature == Nature::Undecided {
            return Ok(false);
        }
        let Some(item) = self.waiting.pop_front() else { return Ok(false) };
        match item {
            Item::Packet(header, syntax, bytes) => {
                if !self.decode(
                    Packet { header, records: Records { bytes: &bytes, syntax } },
                    patience,
                    catalog,
                    ticked,
                )? {
                    self.waiting.push_front(Item::Packet(header, syntax, bytes));
                    return Ok(false);
                }
            }
            Item::Line(line) => ticked.note(Note::Line(line)),
            Item::Place(place) => self.run.facts.found_at.push(place),
            Item::Damage(frames) => self.run.facts.damaged_frames += frames,
            // If the tool that read the rings has left its own account in the capture, that came earlier and is more
            // exact. So the first account is kept.
            Item::Watch(watch) => _ = self.run.facts.watch.get_or_insert(watch),
            Item::Tasks(tasks) => {
                let parked = &mut self.run.facts.parked;
                parked.extend(tasks.into_iter().map(|task| Parked { device: self.device, ..task }));
                parked.truncate(MAX_TASKS);
                self.awaits_lack = None;
            }
            Item::RunEnd => {
                self.run.facts.awaits_lack = self.awaits_lack.take();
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

    fn arrive(&mut self, encoding: Encoding, piece: Piece, catalog: &mut Catalog) {
        let is_undecided = self.nature == Nature::Undecided;
        let is_leftover = self.ring.is_none()
            && [Nature::Memory(encoding), Nature::Memory(Encoding::Raw)].contains(&self.nature);
        let is_line = matches!(piece, Piece::Line(_) | Piece::Numbers(_));
        let (arrival, began) =
            (self.arrival, self.line_began.take_if(|_| is_line).or(self.arrival));
        let line = |text, is_shown| Item::Line(ConsoleLine { text, arrival, began, is_shown });
        let item = match piece {
            _ if self.is_only_text && !is_line => return,
            Piece::Signature if is_undecided => return self.forget_leftovers(encoding),
            Piece::Signature => return,
            Piece::Ring { .. }
                if encoding != Encoding::Raw && self.nature == Nature::Memory(Encoding::Raw) =>
            {
                return;
            }
            Piece::Ring { place, is_partial } => {
                if is_undecided {
                    self.forget_leftovers(encoding);
                }
                return self.begin_ring(place, is_partial, catalog);
            }
            Piece::Noise => return self.may_be_memory = true,
            Piece::RingEnd => return self.ring = None,
            Piece::Tasks(tasks) => Item::Tasks(tasks),
            _ if is_leftover => return,
            Piece::Numbers(text) => line(text, false),
            Piece::Line(line) if let Some(remark) = Remark::parse(&line) => match remark {
                Remark::Watched { heard_for, silent_for } => {
                    Item::Watch(Watch { heard_for: Some(heard_for), silent_for, reads_rings: true })
                }
                Remark::Parked(task) => Item::Tasks(vec![*task]),
                Remark::Halted => {
                    return catalog.warnings.add(Code::HALTED, || {
                        "the core was halted for each read or for semihosting, which may have stretched any time. To measure \
                         times, print by RTT, and capture through a UART, or through a probe that need not halt"
                            .into()
                    });
                }
            },
            Piece::Line(text) => line(
                text,
                self.nature != Nature::Memory(Encoding::Dump) || self.packets_in.is_some(),
            ),
            Piece::Damage(frames) => Item::Damage(frames),
            Piece::Packet { version: 1, bytes, check } => {
                let upgraded = v1::packet::upgrade(bytes).unwrap_or_default();
                return self.receive_old(encoding, &upgraded, check, catalog);
            }
            Piece::Packet { version: 2, bytes, check } => {
                return self.receive_old(encoding, bytes, check, catalog);
            }
            Piece::Packet { version, .. } if version != VERSION => {
                self.other_version = Some(version.into());
                catalog
                    .warnings
                    .add(Code::OTHER_VERSION, || wrong_version(version.into()).to_string());
                return;
            }
            Piece::Packet { bytes, check, .. } => {
                return self.receive(encoding, bytes, check, catalog);
            }
        };
        self.queue(item);
    }

    fn receive(&mut self, encoding: Encoding, bytes: &[u8], check: u32, catalog: &mut Catalog) {
        let Some((header, records)) = PacketHeader::split(bytes) else { return };
        if self.admit(encoding, &own_header(header, records), check, catalog) {
            for packet in self.checkpoints.split(header, records) {
                self.queue_packet(packet, catalog);
            }
        }
    }

    /// A packet in the syntax of format 2.
    fn receive_old(&mut self, encoding: Encoding, bytes: &[u8], check: u32, catalog: &mut Catalog) {
        let Some(packet) = v2::parse(bytes) else { return self.queue(Item::Damage(1)) };
        if self.admit(encoding, &packet.header, check, catalog) {
            self.queue_packet(packet, catalog);
        }
    }

    /// Counts a frame, and notices a new run. False if the frame has come before.
    fn admit(
        &mut self,
        encoding: Encoding,
        header: &Header,
        check: u32,
        catalog: &mut Catalog,
    ) -> bool {
        match self.boots.classify(header, check) {
            Arrival::Next => {}
            Arrival::Repeat => {
                catalog.warnings.add(Code::REPEATED, || {
                    "packets that came twice are counted once. If the board restarted and sent the \
                     very same bytes, decode each boot apart"
                        .into()
                });
                return false;
            }
            Arrival::NewRun => {
                self.runs_arrived += 1;
                self.checkpoints = Checkpoints::default();
                self.waiting.push_back(Item::RunEnd);
            }
        }
        self.packets += 1;
        if let Some(now) = self.arrival {
            self.packets_arrived.get_or_insert((now, now)).1 = now;
        }
        if self.packets_in.is_none() && self.ring.is_none() {
            self.packets_in = Some(encoding);
        }
        true
    }

    fn queue_packet(&mut self, packet: Packet, catalog: &mut Catalog) {
        let Records { bytes, syntax } = packet.records;
        self.queue(Item::Packet(packet.header, syntax, bytes.to_vec()));
        self.learn(packet, catalog);
    }

    fn queue(&mut self, item: Item) {
        self.waiting.push_back(item);
        self.waiting.extend(self.ring.as_mut().and_then(Option::take).map(Item::Place));
        let is_stream =
            (self.packets >= 2 && !self.may_be_memory) || self.waiting.len() >= MAX_WAITING;
        if self.nature == Nature::Undecided && is_stream {
            self.nature = Nature::Stream;
        }
    }

    /// Notes that the input in `encoding` is an image of memory, and discards the packets so far as stale bytes in
    /// its buffers. Packets in another encoding than a hex dump's are kept: they are a real stream on the console
    /// that the dump was later printed on.
    fn forget_leftovers(&mut self, encoding: Encoding) {
        self.nature = Nature::Memory(encoding);
        if self.any_decoded
            || (encoding != Encoding::Raw && self.packets_in.is_some_and(|own| own != encoding))
        {
            return;
        }
        self.waiting.retain_mut(|item| match item {
            Item::Line(line) => {
                line.is_shown = false;
                encoding != Encoding::Raw
            }
            _ => false,
        });
        self.setups.forget_runs_before(u64::MAX);
        self.packets = 0;
        self.packets_in = None;
        self.boots = Boots::default();
        self.checkpoints = Checkpoints::default();
        self.runs_arrived = self.runs_decoded;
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
        // Setups usually come at a packet's start. But a setup that a later generation has replaced may be anywhere
        // in a packet of its own generation. So the whole packet is searched while its setup is unknown.
        let is_new = !self.setups.has(self.runs_arrived, &header);
        let anywhere = is_new.then(|| records.clone().metadata()).into_iter().flatten();
        for (kind, payload) in anywhere.chain(records.leading_metadata()) {
            if let (metadata::SETUP, Some(setup)) = (kind, Setup::parse(payload)) {
                // The top bit of the generation marks a setup that was read while the target was changing it.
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
        if !packet.header.is_timed {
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
        // A capture may begin with the last packets of an older build. So the ELF is wrong only if it matches no
        // build in the capture.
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
        self.awaits_lack =
            table.elf().filter(|elf| elf.symbols.has_tasks()).map(|elf| match elf.tasks {
                Some(_) => AwaitsLack::Ram,
                None => AwaitsLack::DebugInformation,
            });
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
