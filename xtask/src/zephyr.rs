//! A made-up kernel's trace, in the layout of Zephyr's CTF, for tests and benchmarks.

use std::fmt::Write;

/// Each event's name and fields. Its id is its place, plus 0x10.
const EVENTS: [(&str, &str); 12] = [
    ("thread_switched_out", THREAD),
    ("thread_switched_in", THREAD),
    ("thread_ready", THREAD),
    ("thread_pending", THREAD),
    ("isr_enter", ""),
    ("isr_exit", ""),
    ("semaphore_give_enter", "uint32_t id;"),
    ("semaphore_take_blocking", "uint32_t id; uint32_t timeout;"),
    ("semaphore_take_exit", RETURN),
    ("mutex_lock_exit", RETURN),
    ("mutex_unlock_enter", "uint32_t id;"),
    ("named_event", "letter_t name[20]; uint32_t arg0; uint32_t arg1;"),
];
const THREAD: &str = "uint32_t thread_id; letter_t name[20];";
const RETURN: &str = "uint32_t id; uint32_t timeout; int32_t ret;";

/// So many events make one round, which takes 10 ms.
pub const EVENTS_A_ROUND: u64 = 14;

/// Ids have 8 bits in older releases, and 16 in later ones.
pub fn metadata(id_bits: u32) -> String {
    let mut text = format!(
        "/* CTF 1.8 */
typealias integer {{ size = 32; align = 8; signed = false; }} := uint32_t;
typealias integer {{ size = 32; align = 8; signed = true; }} := int32_t;
typealias integer {{ size = {id_bits}; align = 8; signed = false; }} := id_t;
typealias integer {{ size = 8; align = 8; signed = false; encoding = ASCII; }} := letter_t;
struct event_header {{ uint32_t timestamp; id_t id; }};
trace {{ major = 1; minor = 8; byte_order = le; }};
stream {{ event.header := struct event_header; }};
"
    );
    for (id, (name, fields)) in (0x10..).zip(EVENTS) {
        let fields = if fields.is_empty() {
            String::new()
        } else {
            format!("fields := struct {{ {fields} }};")
        };
        let _ = writeln!(text, "event {{ name = {name}; id = {id:#x}; {fields} }};");
    }
    text
}

/// In each round an interrupt of 20 us wakes `worker`, which starts 40 us later and runs for 1 ms,
/// with a mutex for 300 us of that. The time wraps after 25 ms, and then every 4.29 s.
pub fn stream(id_bits: u32, rounds: u32) -> Vec<u8> {
    let words =
        |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let text = |text: &str| format!("{text:\0<20}").into_bytes();
    let [idle, worker] = [(0x2000_0100, "idle"), (0x2000_0200, "worker")]
        .map(|(id, name)| [words(&[id]), text(name)].concat());
    let (semaphore, mutex) = (0x2000_0300, 0x2000_0400);
    let mut stream = Vec::new();
    for round in 0..rounds {
        let events: [(u32, u16, &[u8]); EVENTS_A_ROUND as usize] = [
            (0, 4, &[]),
            (5, 6, &words(&[semaphore])),
            (10, 2, &worker),
            (20, 5, &[]),
            (45, 0, &idle),
            (50, 1, &worker),
            (60, 8, &words(&[semaphore, u32::MAX, 0])),
            (100, 9, &words(&[mutex, u32::MAX, 0])),
            (200, 11, &[text("reading"), words(&[round, 0])].concat()),
            (400, 10, &words(&[mutex])),
            (1030, 7, &words(&[semaphore, u32::MAX])),
            (1035, 3, &worker),
            (1045, 0, &worker),
            (1050, 1, &idle),
        ];
        for (micros, kind, fields) in events {
            stream.extend(
                round
                    .wrapping_mul(10_000_000)
                    .wrapping_add(1000 * micros)
                    .wrapping_sub(25_000_000)
                    .to_le_bytes(),
            );
            stream.extend(&(0x10 + kind).to_le_bytes()[..id_bits as usize / 8]);
            stream.extend(fields);
        }
    }
    stream
}
