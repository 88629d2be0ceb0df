//! The inputs from which each fuzz target starts: the golden files in several encodings, and short samples of text.

use crate::Elf;
use std::io::Write;
use std::path::Path;
use std::sync::LazyLock;

/// A longer seed only slows the search.
const LONGEST: usize = 1500;

pub(super) static ELVES: LazyLock<Vec<Elf>> = LazyLock::new(|| {
    golden("elf").into_iter().map(|elf| Elf::parse("elf", elf).expect("it is an ELF")).collect()
});

/// Short captures whose names are in `ELVES`.
pub(super) static NAMED: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    golden("trace").iter().map(|trace| trace[..trace.len().min(LONGEST)].into()).collect()
});

/// The seeds for the fuzz target of this name.
pub fn seeds(target: &str) -> Vec<Vec<u8>> {
    let texts = |texts: &[&str]| texts.iter().map(|&text| text.into()).collect();
    match target {
        "packets" => golden("trace").iter().flat_map(|trace| unframed(trace)).collect(),
        "rings" => [golden("ram"), vec![rtt_block(&NAMED[0][..400])]].concat(),
        "names" => golden("elf"),
        "dumps" => [&golden("ram")[0][..], &NAMED[0][..500]].into_iter().flat_map(forms).collect(),
        "imports" => texts(&[CHROME, TT_METAL]),
        "boots" => vec![
            BOOT.into(),
            [BOOT.as_bytes(), &NAMED[0][..500], BOOT.as_bytes()].concat(),
            TO_LOGIN.into(),
            CAST.into(),
        ],
        "ftrace" => texts(&[FTRACE, IN_SESSION]),
        "systemview" => vec![
            [b";\n; Version SEGGER SystemViewer V2.42\n;\n", SYSTEMVIEW].concat(),
            SYSTEMVIEW.into(),
            [
                b"\x03\x05",
                SYSTEMVIEW,
                b"\x0D\xFF\xFF\x7F\0\x01",
                SYSTEMVIEW,
                b"\x0D\xFF\xFF\x0F\0\x01",
            ]
            .concat(),
        ],
        "ctf" => CTF
            .map(|(metadata, stream)| [metadata.as_bytes(), &[0], &stream.repeat(12)].concat())
            .into(),
        "uris" => texts(&["gdb://[::1]:3333?via=rtt&ram=0x10_00..0x2000", "serial?baud=1", "-"]),
        "gdb" => texts(&[GDB]),
        _ => golden("toml"),
    }
}

fn golden(extension: &str) -> Vec<Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/golden");
    let entries = ["v1", "v2", "v3"]
        .into_iter()
        .flat_map(|version| folder.join(version).read_dir().expect("this is a checkout").flatten());
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|own| own == extension));
    paths.sort();
    paths.iter().flat_map(std::fs::read).collect()
}

/// Two seeds for the target `packets`: the first eight packets of `trace` and the last eight, each after its length.
fn unframed(trace: &[u8]) -> [Vec<u8>; 2] {
    let with_length =
        |packet: Vec<u8>| [&(packet.len() as u16).to_le_bytes()[..], &packet].concat();
    let packets: Vec<_> =
        crate::read::native::unframed(trace).into_iter().map(with_length).collect();
    let count = packets.len().min(8);
    [packets[..count].concat(), packets[packets.len() - count..].concat()]
}

/// A RAM image for address 0x1000, with an RTT control block whose channel `tracecore` holds `unread`.
fn rtt_block(unread: &[u8]) -> Vec<u8> {
    let length = unread.len() as u32;
    let words = [1, 0, 0x1030, 0x103C, length + 1, length, 0, 0];
    let header = [b"SEGGER RTT\0\0\0\0\0\0", bytemuck::cast_slice(&words)].concat();
    [&header, &b"tracecore\0\0\0"[..], unread, &[0]].concat()
}

fn forms(bytes: &[u8]) -> Vec<Vec<u8>> {
    use base64ct::{Base64Unpadded, Encoding};
    let hex = |bytes: &mut dyn Iterator<Item = &u8>| -> String {
        bytes.map(|byte| format!("{byte:02x}")).collect()
    };
    let lines = |line: &dyn Fn(usize, &[u8]) -> String| -> String {
        (0..).step_by(16).zip(bytes.chunks(16)).map(|(at, row)| line(at, row) + "\r\n").collect()
    };
    let words = |row: &[u8], size| -> String {
        row.chunks(size).map(|word| format!(" {}", hex(&mut word.iter().rev()))).collect()
    };
    let intel = |at: usize, row: &[u8]| {
        let record = [&[row.len() as u8, (at >> 8) as u8, at as u8, 0], row].concat();
        let sum = record.iter().copied().fold(0, u8::wrapping_sub);
        format!(":{}{sum:02x}", hex(&mut record.iter()))
    };
    let text_safe = |_, row: &[u8]| {
        format!("~tc~{}~", Base64Unpadded::encode(row, &mut [0; 32]).unwrap_or_default())
    };
    let texts = [
        lines(&|at, row| format!("{at:08x} {}  |..|", words(row, 1))) + "*\n00002000\n",
        lines(&|at, row| format!("[12:00] {:#x} <ring+{at}>:{}", at + 0x2000, words(row, 4))),
        lines(&|at, row| format!("{at:07o}{}", words(row, 2))),
        lines(&intel),
        lines(&text_safe),
    ];
    let utf16 = texts[4].encode_utf16().flat_map(u16::to_le_bytes).collect();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    let gzip = gzip.write_all(bytes).and_then(|()| gzip.finish()).unwrap_or_default();
    texts.map(Vec::from).into_iter().chain([utf16, gzip, bytes.into()]).collect()
}

const CHROME: &str = r#"{"tracehost":1,"baseTimeNanoseconds":5,"traceEvents":[
{"ph":"M","pid":1,"tid":2,"name":"thread_name","args":{"name":"t"}},
{"ph":"X","pid":1,"tid":2,"name":"a","cat":"span","ts":1.5,"dur":4e2,"net":2,"self":1,"args":{"x":NaN}},
{"ph":"B","pid":1,"name":"b\n","ts":"2","bind_id":1,"flow_out":true},{"ph":"E","pid":1,"ts":300},
{"ph":"b","id":7,"name":"c","ts":3},{"ph":"e","id2":{"global":7},"name":"c","ts":9},
{"ph":"s","id":1,"ts":2},{"ph":"f","id":1,"bp":"e","ts":4},{"ph":"i","name":"d","ts":4},
{"ph":"C","name":"e","ts":5,"args":{"value":1.5}}],"inconclusive":true}"#;

const TT_METAL: &str = "ARCH: a, CHIP_FREQ[MHz]: 1000
PCIe slot, core_x, core_y, RISC processor type, time[cycles since reset], data, zone name, type
0,1,1,BRISC,100,0,\"a,b\",ZONE_START
0,1,2,NCRISC,150,7,,TS_DATA
0,1,1,BRISC,300000,0,\"a,b\",ZONE_END
";

const BOOT: &str = "[0.1 0.1] U-Boot SPL 2024.01\r\n[12:00:01.5] OpenSBI v1.4\nU-Boot 2024.01\n=> boot
Timer summary in microseconds (3 records):\n  0  0  reset\n  9,000  9,000  SPL\n  7  7  board_init_f
  8  1  cli_loop\n  20  12  start_kernel\nAccumulated time:\n  5  dm_f
[    0.000000] Linux version 6.12\n[    0.100000][    T1] calling  a+0x0/0x1 @ 1
[    0.200000] probe of b returned 517 after 50[    0.200001] other\n00 usecs
[    0.300000] initcall a+0x0/0x1 returned 0 after 190000 usecs\n[    0.400000] calling  c @ 9
[    0.500000] Run /init as init process\n[    0.600000] Kernel panic - not syncing: x
[    0.700000] Dumping ftrace buffer:\n[    0.700000] -----
[    0.700000]  sh-7  0d..2. 100us : sched_switch: sh:7 [120] S ==> a:8 [120]\n[    0.800000] -----\n";

const TO_LOGIN: &str = "[20]HELLO! BOOT0 is starting!\nU-Boot 2024.01\n[00.500]a\n[00.100]b\n[00.200]Starting kernel ...
[Mar 3 09:00] Linux version 6.1\n[  +0.100000] VFS: Mounted root\n[    2.000000]  [0: a: 1] systemd[1]: Starting A...
[    3.000000] systemd[1]: Started A.\nStarting b: OK\n[    9.000000] Oops [#1]\n[    4.000000] epc : f+0x1/0x2\nb login: root
# dmesg\n[    0.050000] Run /init as init process\n# \nStartup finished in 1s (kernel) + 1min 2s (userspace)\n";

const CAST: &str = r#"{"version":2,"width":80}
[0.5,"o","U-Boot 2024.01\r\nStarting kernel ...\r\n"]
[1.5,"o","[    0.100000] Run /init as init process\r\nStarting a: "]
[2.5,"o","OK\r\nb login: "]
"#;

const IN_SESSION: &str = "$ a\n$ b\n$ c\n$ d\n$ e\n$ f\n$ g\n$ h\n$ perf script
 a 1 [000] 1.000001: sched:sched_switch: prev_comm=a prev_pid=1 prev_state=1 next_comm=b next_pid=2
 b-2 [000] 1.000002: sys_read(fd: 3)\n b-2 [000] 1.000003: sys_read -> 0x1\n b-2 [000] 1.000004: sys_enter: NR 1 (2)
         | f() {\n 0) b-2 => a-1\n 1.0 us | }\n";

const FTRACE: &str = "# tracer: nop\n# entries-in-buffer/entries-written: 5/9
 a-1 [000] d..2. 1.000001: sched_switch: prev_comm=a prev_pid=1 prev_prio=1 prev_state=S ==> next_comm=b next_pid=2 next_prio=1
 b-2 (2) [000] d.h1. 1.000002: irq_handler_entry: irq=1 name=u\n b-2 [000] 1.000003: sched_wakeup: a:1 [120] CPU:001
 b-2 [000] 1.000004: irq_handler_exit: irq=1\n b-2 [000] 1.000005: tracing_mark_write: B|2|x\nCPU:0 [LOST 3 EVENTS]
 c-3 [001] 1.000006: tracing_mark_write: S|2|y|1\n c-3 [001] 1.000007: funcgraph_entry:  1.5 us |  f();
 c-3 [001] 1.000008: sched_switch: c:3 [120] X ==> swapper:0 [120]\n 1.00001 |  1)  d-4  |  |  g() {\n 1) + 12.5 us |  }\n";

const SYSTEMVIEW: &[u8] = b"\0\0\0\0\0\0\0\0\0\0\x0A\x01\x18\x05\xE8\x07\x01\x10\x02\x01\x0E\x05I#5=t\x01\
    \x09\x01\x02\x01a\x01\x04\x01\x05\x02\x05\x01\x06\x02\x01\x12\x01\x07\x01\x04\x01\x04\x02\x01\x21\x01\x07\x01\x1C\x01\x21\x01\
    \x0F\x01\x01\x10\x01\x01\x13\x03\x01\x14\x01\x1A\x06\x02%d\x01\x01\x07\x01\x1F\x04\x03\x01\x02\x03\x01\x01\x03\x09\x11\x01\x0B\x01";

const CTF: [(&str, &[u8]); 2] = [
    (
        "typealias integer{size=8;}:=b;typealias integer{size=8;encoding=ASCII;}:=c;stream{event.header:=struct{b timestamp;enum:b{A} id;};};\
         event{name=thread_switched_in;id=1;fields:=struct{b thread_id;c name[2];};};event{name=isr_enter;id=2;};event{name=isr_exit;id=3;};\
         event{name=mutex_lock_blocking;id=4;fields:=struct{b id;};};event{name=mutex_lock_exit;id=5;fields:=struct{b id;b ret;};};",
        b"\x01\x01\x07ab\x02\x02\x03\x03\x04\x05\x09\0\x05\x01\x08cd\x06\x04\x09",
    ),
    (
        "typealias integer{size=8;}:=b;trace{byte_order=be;};clock{freq=9;};stream{packet.context:=struct{b packet_size;b events_discarded;};\
         event.header:=struct{integer{size=5;}timestamp;}align(8);};event{name=\"a\";fields:=struct{b n;b list[n];string s;};};",
        b"\x40\x01\x10\x02\x03\x04a\0",
    ),
];

const GDB: &str = "PacketSize=100;QStartNoAckMode+\nOK\n!+junk$T05#00\nT05thread:1;\n\nO6869\n\
                   0*|0*|\n12345678f*D\nOK\nE01\nOK\nOK\nOK";
