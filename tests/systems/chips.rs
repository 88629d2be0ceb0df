//! Ordinary projects on real HALs link, with all that is ours in ordinary memory.

use harness::programs::Recording;
use object::{Object, ObjectSection, ObjectSymbol};
use std::ops::Range;
use xtask::examples::{MESSAGES, build_and_copy};

/// From the datasheets: where constants are read, and the main RAM.
fn memory_of(chip: &str) -> [Range<u64>; 2] {
    match chip {
        "nrf52840" => [0..0x10_0000, 0x2000_0000..0x2004_0000],
        "rp2040" => [0x1000_0100..0x1020_0000, 0x2000_0000..0x2004_2000],
        "rp2350" => [0x1000_0000..0x1020_0000, 0x2000_0000..0x2008_0000],
        _ => [0x3C00_0000..0x3C40_0000, 0x3FC8_0000..0x3FCE_0000],
    }
}

#[test]
fn every_byte_of_ours_is_in_flash_or_in_the_main_ram() {
    for chip in xtask::chips::LINKED {
        let (built, name) = (Recording::empty(), chip.package);
        let contents = std::fs::read(
            build_and_copy(chip.cargo("build").unwrap().arg(MESSAGES), &built.elf).unwrap(),
        )
        .unwrap();
        let (elf, [flash, ram]) = (object::File::parse(&*contents).unwrap(), memory_of(name));
        // The ESP32-C3 runs the same flash at another address.
        let code = if name == "esp32c3" { 0x4200_0000..0x4240_0000 } else { flash.clone() };
        let sites = elf.section_by_name("tracecore_sites").unwrap();
        let is_inside = |memory: &Range<u64>, start: u64, size: u64| {
            memory.start <= start && start + size <= memory.end
        };
        assert!(sites.size() > 0, "{name}");
        assert!(
            is_inside(&flash, sites.address(), sites.size()),
            "{name}: the sites are at {:#x}",
            sites.address()
        );

        let mut rings = 0;
        for symbol in elf.symbols().filter(|symbol| symbol.size() > 0 && symbol.is_definition()) {
            let (text, place) = (symbol.name().unwrap(), |memory| {
                is_inside(memory, symbol.address(), symbol.size())
            });
            if text.contains("__RINGS") {
                rings += symbol.size();
                assert!(place(&ram), "{name}: {text}");
            } else if text.contains("tracecore") {
                assert!(
                    [&flash, &code, &ram].into_iter().any(place),
                    "{name}: {text} is at {:#x}",
                    symbol.address()
                );
            }
        }
        assert!(rings >= 8192, "{name}");
        let is_loaded = |section: object::Section| matches!(section.flags(), object::SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(object::elf::SHF_ALLOC));
        assert!(!is_loaded(elf.section_by_name(".tracecore.text").unwrap()), "{name}");
        assert_eq!(built.options().elves.len(), 1);
    }
}
