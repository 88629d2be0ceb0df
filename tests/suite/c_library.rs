//! The archive and the headers, as a C or C++ project meets them.

use harness::decoding::{span, warns};
use harness::programs::Recording;
use object::{Object, ObjectSymbol};
use serde_json::json;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;
use tracehost::Class;
use xtask::{board, c, examples, paths, process};

const TIMER: [(&str, &str); 2] = [("CLOCK", "0x40001004"), ("COUNTS_DOWN", "1")];

fn gcc(arguments: &str) -> Command {
    let mut gcc = Command::new("arm-none-eabi-gcc");
    gcc.current_dir(paths::root())
        .args("-mcpu=cortex-m4 -mthumb -O2 -g -Wall -Wextra -Werror -Icore/include".split(' '));
    gcc.args(arguments.split(' '));
    gcc
}

fn archive(folder: &Path) -> std::path::PathBuf {
    c::build_library("thumbv7em-none-eabi", &TIMER, &folder.join("libtracecore_c.a")).unwrap();
    folder.join("libtracecore_c.a")
}

/// Builds a program with the compiler's `arguments`, and runs it in QEMU.
pub(crate) fn run_on_the_board(arguments: &str) -> Recording {
    let recording = Recording::empty();
    let mut link = gcc(&format!(
        "-Ifirmware-examples/freertos -mno-unaligned-access -nostartfiles --specs=nano.specs -Wl,--gc-sections \
         -Tfirmware-examples/freertos/board.ld firmware-examples/freertos/board.c {arguments}"
    ));
    process::output(link.arg(archive(recording.folder.path())).arg("-o").arg(&recording.elf))
        .unwrap();
    let emulator = examples::find("freertos").unwrap().emulator(&recording.elf).unwrap();
    board::capture(emulator, &recording.capture).unwrap();
    recording
}

#[test]
fn a_vector_table_that_is_replaced_after_trace_all_is_named() {
    let summary = run_on_the_board("tests/c/replaced_vectors.c").events().0;
    assert!(warns(&summary, "vectors_replaced") && summary.inconclusive, "{:?}", summary.warnings);
}

#[test]
fn the_archive_exports_only_its_own_names_and_replaces_nothing_of_the_c_library() {
    let built = Recording::empty();
    let archive = archive(built.folder.path());
    let listed = process::output(
        Command::new("arm-none-eabi-nm").args(["--extern-only", "--just-symbols"]).arg(&archive),
    )
    .unwrap();
    let foreign: Vec<_> =
        listed.lines().filter(|name| !name.contains("tracecore") && !name.is_empty()).collect();
    assert!(listed.contains("tracecore_start\n") && foreign.is_empty(), "{foreign:?}");

    let sizes = |switch: &str| {
        let mut link =
            gcc(&format!("{switch} --specs=nosys.specs -Wl,--gc-sections tests/c/library_calls.c"));
        process::output(link.arg(&archive).args(["-lm", "-o"]).arg(&built.elf)).unwrap();
        let contents = fs::read(&built.elf).unwrap();
        let functions = object::File::parse(&*contents)
            .unwrap()
            .symbols()
            .filter(|own| own.is_global())
            .map(|own| (own.name().unwrap().to_owned(), own.size()))
            .collect::<BTreeMap<_, _>>();
        functions.into_iter().filter(|(name, _)| name != "main").collect::<BTreeMap<_, _>>()
    };
    let (without, with) = (sizes("-DTRACECORE_OFF"), sizes("-DTRACED"));
    for name in ["memcpy", "memset", "strlen", "sqrt", "fmod", "__aeabi_dadd", "__aeabi_uldivmod"] {
        assert!(without.contains_key(name), "the program does not call {name}");
    }
    assert!(
        with.contains_key("tracecore_flush")
            && without.iter().all(|(name, size)| with.get(name) == Some(size))
    );
}

#[test]
fn cpp_records_from_inline_functions_and_templates_with_values_flows_and_names_at_run_time() {
    let recording = run_on_the_board("-fno-exceptions tests/c/everything.cpp");
    let (summary, events) = recording.events();
    let run = &summary.runs[0];
    assert_eq!(
        ["inline", "template", "open", "read"].map(|name| span(run, name).count),
        [1, 2, 1, 2]
    );
    let request = events.iter().find(|event| event["name"] == "request").unwrap();
    assert_eq!(
        request["args"],
        json!({"path": "/etc", "found": true, "handler": "board_exit", "flow_start": 7})
    );
    assert_eq!((&request["domain"], run.flows.len()), (&json!("net"), 1));
    let last_instant = events.iter().rfind(|event| event["kind"] == "instant").unwrap();
    assert_eq!(last_instant["name"], "reply");
    assert_eq!(run.classes_off, [Class::Spinlocks, Class::Samples]);
    assert_eq!((run.locks.len(), run.samples, run.queues[0].sends), (0, 0, 1));
}

#[test]
fn a_table_of_sites_that_lands_in_a_chips_settings_stops_the_link_with_the_cure() {
    let built = Recording::empty();
    let script = "MEMORY { FLASH : ORIGIN = 0, LENGTH = 1M  RAM : ORIGIN = 0x20000000, LENGTH = 64K  UICR : ORIGIN = 0x10001000, LENGTH = 4K }
        SECTIONS { .text : { *(.text* .rodata* .ARM.exidx*) } > FLASH  .uicr : { *(.ARM.extab*) LONG(1) } > UICR
          tracecore_sites : { *(tracecore_sites) } > PLACE  .data : { *(.data* .bss*) } > RAM }";
    let archive = archive(built.folder.path());
    let link = |place: &str| {
        fs::write(built.folder.path().join("chip.ld"), script.replace("PLACE", place)).unwrap();
        let mut link = gcc(
            "-nostartfiles --specs=nosys.specs -Wl,--gc-sections,-e,main tests/c/library_calls.c core/link/tracecore-place.x -T",
        );
        process::output(
            link.arg(built.folder.path().join("chip.ld"))
                .arg(&archive)
                .args(["-lm", "-o"])
                .arg(&built.elf),
        )
    };
    link("FLASH").unwrap();
    assert!(link("UICR").unwrap_err().to_string().contains("add this line after .rodata"));
}

#[test]
fn the_freertos_header_compiles_into_an_smp_kernel() {
    let (kernel, built) =
        (c::package_folder("freertos-next").unwrap().join("FreeRTOS-Kernel"), Recording::empty());
    let settings =
        fs::read_to_string(paths::firmware().join("freertos-bugs/FreeRTOSConfig.h")).unwrap();
    let smp = "#define configNUMBER_OF_CORES 2\n#define configUSE_PASSIVE_IDLE_HOOK 0\n#define configUSE_PORT_OPTIMISED_TASK_SELECTION 0\n";
    fs::write(built.folder.path().join("FreeRTOSConfig.h"), smp.to_owned() + &settings).unwrap();
    for file in ["tasks.c", "queue.c", "timers.c", "event_groups.c", "stream_buffer.c"] {
        let mut compile = gcc("-c -Wno-unused -Wno-overflow");
        let board = paths::firmware().join("freertos");
        for folder in [
            built.folder.path(),
            &board,
            &kernel.join("include"),
            &kernel.join("portable/template"),
        ] {
            compile.arg("-I").arg(folder);
        }
        process::output(compile.arg(kernel.join(file)).arg("-o").arg(&built.elf)).unwrap();
        assert!(
            fs::read(&built.elf).unwrap().windows(10).any(|bytes| bytes == b"tracecore_"),
            "{file}"
        );
    }
}
