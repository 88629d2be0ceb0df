//! Fuzzes the parser that `FUZZ_TARGET` names, after putting its seeds in the folder `FUZZ_CORPUS`.
#![no_main]

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};
use tracehost::fuzzing::{Parser, TARGETS, seeds};

static PARSER: LazyLock<Parser> = LazyLock::new(|| {
    let (name, corpus) = (env::var("FUZZ_TARGET").unwrap(), env::var("FUZZ_CORPUS").unwrap());
    for (index, seed) in seeds(&name).iter().enumerate() {
        fs::write(Path::new(&corpus).join(format!("seed-{index}")), seed).unwrap();
    }
    TARGETS.iter().find(|(own, _)| *own == name).expect("there is such a target").1
});

libfuzzer_sys::fuzz_target!(init: LazyLock::force(&PARSER), |input: &[u8]| {
    PARSER(input);
});
