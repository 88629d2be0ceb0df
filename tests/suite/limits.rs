//! Past each limit in `docs/limits.md` the refusal is clear, and comes within 512 MiB.

use crate::cli::{command, finish, prepared};
use crate::post_mortem::RECORDER;
use harness::frames;
use harness::target::{SCRIPT, advance};
use std::io::Write;
use tempfile::TempDir;
use tracecore_wire::metadata::{self, Setup, SiteChunk};
use tracecore_wire::{Body, Checkpoint, Id, MAX_SITES, Operand, PacketHeader, Values, code};

/// The exit code and stderr of `decode`, with so many MiB of address space.
fn decode_within(mebibytes: u64, input: &[u8], arguments: &str) -> (i32, String) {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("input"), input).unwrap();
    let decode = command(folder.path(), &format!("decode input -o /dev/null {arguments}"));
    let limit = libc::rlimit { rlim_cur: mebibytes << 20, rlim_max: mebibytes << 20 };
    // SAFETY: the limit outlives the call.
    let cap = move || _ = unsafe { libc::setrlimit(libc::RLIMIT_AS, &raw const limit) };
    let (code, _, stderr) = finish(&mut prepared(decode, cap));
    (code, stderr)
}

#[track_caller]
fn assert_refused(input: &[u8], message: &str) {
    let (code, stderr) = decode_within(512, input, "--format json");
    assert!(code == 2 && stderr.contains(message), "{code}: {stderr}");
}

#[track_caller]
fn assert_decoded(input: &[u8], format: &str) {
    let (code, stderr) = decode_within(512, input, &format!("--format {format}"));
    assert_eq!(code, 0, "{stderr}");
}

/// Writes packets that no recorder would.
struct Forger {
    header: PacketHeader,
    checkpoint: Checkpoint,
    setup: Setup,
    capture: Vec<u8>,
}

impl Forger {
    fn new() -> Self {
        let checkpoint = Checkpoint { generation: 1, ..Default::default() };
        let setup = Setup {
            generation: 1,
            rate_ticks: 1000,
            rate_seconds: 1,
            cores: 1,
            ..Default::default()
        };
        Self { header: PacketHeader::default(), checkpoint, setup, capture: Vec::new() }
    }

    /// A packet with the setup and `records`, of which `events` are events.
    fn send(&mut self, records: &[u8], events: u64) {
        let setup = describe(metadata::SETUP, bytemuck::bytes_of(&self.setup));
        let checkpoint = frames::encoded(0, Body::Checkpoint(self.checkpoint));
        self.capture.extend(frames::build(&self.header, &[&checkpoint, &setup, records].concat()));
        self.header.sequence += 1;
        self.header.events += events;
        self.checkpoint.ticks += 1000;
    }

    /// One packet for each number.
    fn repeat(mut self, count: u32, each: impl Fn(&mut Self, u32)) -> Vec<u8> {
        (0..count).for_each(|number| each(&mut self, number));
        self.capture
    }
}

fn switch(task: u32) -> Vec<u8> {
    let operand = Operand::Id(Id { bits: task.into(), width: 2 });
    frames::encoded(1, Body::System { code: code::TASK_SWITCH, detail: 0, operand })
}

fn describe(kind: u32, payload: &[u8]) -> Vec<u8> {
    frames::encoded(
        0,
        Body::System { code: code::METADATA, detail: kind, operand: Operand::Bytes(payload) },
    )
}

/// Edge 0 begins a span, and 1 ends it a tick later.
fn edge(site: u32, edge: u32) -> Vec<u8> {
    frames::encoded(2 + edge as u16, Body::Site { site, edge, values: Values::None })
}

#[test]
fn cores_and_runs() {
    let cores = |count| {
        Forger::new().repeat(count, |forger, core| {
            forger.header.core = core;
            forger.send(&[], 0)
        })
    };
    assert_decoded(&cores(4096), "html");
    assert_refused(&cores(4097), "more than 4,096 cores");
    let runs = |count| {
        Forger::new().repeat(count, |forger, run| {
            forger.header = PacketHeader { run, ..Forger::new().header };
            forger.send(&[edge(0, 0), edge(0, 1)].concat(), 2)
        })
    };
    assert_decoded(&runs(20_000), "summary");
    assert_refused(&runs(20_001), "more than 20,000 runs. Decode a part at a time");
}

#[test]
fn tasks() {
    let tasks = |count| Forger::new().repeat(count, |forger, task| forger.send(&switch(task), 1));
    assert_decoded(&tasks(131_072), "json");
    assert_refused(&tasks(131_073), "more than 131,072 tasks and interrupts");
}

#[test]
fn threads() {
    let import = |count: u32| -> String {
        let span = |thread| format!(r#"{{"ph":"X","ts":1,"dur":1,"tid":{thread}}},"#);
        ["[".into()].into_iter().chain((0..count).map(span)).collect()
    };
    assert_decoded(import(70_000).as_bytes(), "json");
    assert_refused(import(131_073).as_bytes(), "more than 131,072 threads");
}

#[test]
fn sites_and_rows() {
    let spans = |count| {
        Forger::new()
            .repeat(count, |forger, site| forger.send(&[edge(site, 0), edge(site, 1)].concat(), 2))
    };
    assert_decoded(&spans(99_999), "json");
    let everywhere = |tasks: u32| {
        let mut forger = Forger::new();
        forger.setup.cores = 64;
        let mut capture = Vec::new();
        for core in 0..64 {
            forger.header = PacketHeader { core, ..Forger::new().header };
            forger.checkpoint.ticks = u64::from(core) * 10_000_000;
            (1..=tasks).chain([0]).for_each(|task| forger.send(&switch(task), 1));
            capture.append(&mut forger.capture);
        }
        capture
    };
    assert_decoded(&everywhere(2000), "summary");
    assert_refused(&everywhere(3200), "more than 200,000 rows");
    let mut forger = Forger::new();
    forger.setup.flags = Setup::TOO_MANY_SITES;
    assert_refused(
        &forger.repeat(1, |forger, _| forger.send(&[], 0)),
        "more than 262144 tracepoints",
    );
    let instant = |name| format!(r#"{{"ph":"i","ts":1,"name":{name}}},"#);
    let import: String = (0..=MAX_SITES).map(instant).collect();
    assert_refused(format!("[{import}").as_bytes(), "more than 262,144 sites");
}

#[test]
fn names() {
    let endless = Forger::new().repeat(1000, |forger, piece| {
        let bytes = &[0xFF; 100];
        let chunk = SiteChunk { identity: 0, site_count: 1, site: 0, offset: piece * 100, bytes };
        forger.send(&describe(metadata::SITE_TEXT, &postcard::to_allocvec(&chunk).unwrap()), 0)
    });
    assert_refused(&endless, "more than 65,536 bytes in one name");
    let import =
        |length| format!(r#"[{{"ph":"X","ts":1,"dur":1,"name":"{}"}}]"#, "x".repeat(length));
    assert_decoded(import(65_536).as_bytes(), "html");
    assert_refused(import(65_537).as_bytes(), "more than 65,536 bytes in one name");
    assert_refused(import(17 << 20).as_bytes(), "longer than 16 MiB");
}

#[test]
fn nesting() {
    let unending = Forger::new().repeat(2000, |forger, _| forger.send(&edge(0, 0), 1));
    let (code, stderr) = decode_within(512, &unending, "--strict");
    assert!(code == 3 && stderr.contains("more than 1024 spans were open"), "{stderr}");
    let begins = r#"{"ph":"B","ts":1,"name":"a"},"#.repeat(1025);
    assert_refused(format!("[{begins}").as_bytes(), "more than 1024 spans are open");
    for args in ["[".repeat(100_000) + &"]".repeat(100_000), format!("[{}0]", "0,".repeat(7 << 20))]
    {
        assert_decoded(
            format!(r#"[{{"ph":"i","ts":1,"args":{{"a":{args}}}}}]"#).as_bytes(),
            "jsonl",
        );
    }
    // An instant whose value is a map whose key is a map whose key is a map...
    let keys = [&[2, 1, 0x80 | 2, 4][..], &[11; 128]].concat();
    assert_decoded(&Forger::new().repeat(2, |forger, _| forger.send(&keys, 1)), "jsonl");
}

#[test]
fn what_is_within_each_limit_and_too_much_together() {
    let builds = Forger::new().repeat(1000, |forger, build| {
        (forger.setup.identity, forger.header.run) = (build, build);
        forger.send(&edge(MAX_SITES as u32 - 1, 0), 1)
    });
    assert_refused(&builds, "more than 256 MiB of names, figures and open spans");
    let args = format!("[{}0]", "0,".repeat(100_000));
    let open = format!(r#"{{"ph":"B","ts":1,"args":{{"a":{args}}}}},"#).repeat(100);
    assert_refused(format!("[{open}").as_bytes(), "more than 256 MiB of names");
}

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    gzip.write_all(bytes).and_then(|()| gzip.finish()).unwrap()
}

#[test]
fn decompression() {
    let a_hundred_gibibytes = gzip(&gzip(&gzip(&[0xFF; 1 << 20]).repeat(1000)).repeat(100));
    assert_refused(&a_hundred_gibibytes, "unpacks to more than 256 MiB");
    assert_refused(&gzip(&gzip(&a_hundred_gibibytes)), "compressed more than 4 times over");

    let mut header = RECORDER.start().image()[..tracecore_wire::ring::HEADER_BYTES].to_vec();
    header[44..46].copy_from_slice(&[16, 240]); // the most pages that a ring can have, and the longest
    let line = |(at, row): (usize, &[u8])| {
        format!("{at:08x}: {}\n", row.iter().map(|byte| format!(" {byte:02x}")).collect::<String>())
    };
    let dump: String = (0..).step_by(16).zip(header.chunks(16)).map(line).collect();
    assert_refused(dump.repeat(1000).as_bytes(), "its rings are longer than 256 MiB");
    let repeats = "00000000: 00 00 00 00\n*\nfffffff0: 01 01 01 01\n".repeat(1000);
    assert_refused(repeats.as_bytes(), "there is no trace");
}

#[test]
fn ten_million_events_need_no_more_memory_than_a_few() {
    let mut target = SCRIPT.start();
    let _whole = tracecore::span!("all along");
    for _ in 0..5_000_000 {
        let _span = tracecore::span!("step");
        advance(100);
        target.drain();
    }
    let (code, stderr) = decode_within(256, &target.flush_with_names(), "--format perfetto");
    assert_eq!(code, 0, "{stderr}");
}
