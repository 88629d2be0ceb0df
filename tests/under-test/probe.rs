//! A probe for the real probe-rs to drive, in front of the mock core, and a chip whose flash that can program.

use harness::mock_core::{MockCore, RAM};
use probe_rs::MemoryInterface;
use probe_rs::architecture::arm::ap::CSW;
use probe_rs::architecture::arm::dp::{DpAddress, DpRegisterAddress};
use probe_rs::architecture::arm::memory::ArmMemoryInterface;
use probe_rs::architecture::arm::sequences::ArmDebugSequence;
use probe_rs::architecture::arm::{
    ArmDebugInterface, ArmError, DapAccess, FullyQualifiedApAddress as Ap, SwoAccess, SwoConfig,
};
use probe_rs::architecture::arm::{DapProbe, SwdSequence};
use probe_rs::probe::list::ProbeListItem;
use probe_rs::probe::{
    DebugProbe, DebugProbeError, DebugProbeInfo, DebugProbeSelector, Probe, ProbeFactory,
    WireProtocol,
};
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

pub(crate) const FOLDER_VARIABLE: &str = "TEST_PROBE_FOLDER";

/// QEMU's board, as if its code were in flash.
pub(crate) fn chip() -> probe_rs::config::ChipFamily {
    let description = serde_json::json!({
        "name": "Emulated",
        "variants": [{
            "name": "mps2",
            "cores": [{"name": "main", "type": "armv7em", "core_access_options": {"Arm": {"ap": {"v1": 0}}}}],
            "memory_map": [
                {"Nvm": {"range": {"start": 0, "end": 0x40_0000}, "cores": ["main"], "access": {"boot": true}}},
                {"Ram": {"range": {"start": RAM.start, "end": RAM.start + 0x1_0000}, "cores": ["main"]}},
            ],
            "flash_algorithms": ["mock"],
        }],
        "flash_algorithms": [{
            "name": "mock", "description": "", "default": true, "stack_overflow_check": false, "instructions": "AL4AvgC+AL4=", "cores": ["main"],
            "pc_init": 1, "pc_uninit": 3, "pc_program_page": 5, "pc_erase_sector": 7, "data_section_offset": 8,
            "flash_properties": {
                "address_range": {"start": 0, "end": 0x40_0000}, "page_size": 4096, "erased_byte_value": 255,
                "program_page_timeout": 10_000, "erase_sector_timeout": 10_000, "sectors": [{"size": 4096, "address": 0}],
            },
        }],
    });
    serde_json::from_str(&description.to_string()).unwrap()
}

#[derive(Debug)]
pub(crate) struct Factory;

impl std::fmt::Display for Factory {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("test probe")
    }
}

impl ProbeFactory for Factory {
    fn open(&self, _: &DebugProbeSelector) -> Result<Box<dyn DebugProbe>, DebugProbeError> {
        let core = MockCore::attach(Path::new(&std::env::var_os(FOLDER_VARIABLE).unwrap()));
        Ok(Box::new(Forwarder(core.ok_or(DebugProbeError::Other("it is in use".into()))?)))
    }

    fn list_probes(&self) -> Vec<ProbeListItem> {
        vec![ProbeListItem::accessible(DebugProbeInfo::new(
            "Forwarder",
            0x1209,
            0x0001,
            Some("A:1".into()),
            &Self,
            None,
            false,
        ))]
    }
}

#[derive(Debug)]
struct Forwarder(MockCore);

/// Methods that have nothing to do here.
macro_rules! answer {
    ($($name:ident($($receiver:tt)*) -> $result:ty = $value:expr;)*) => {$(
        fn $name($($receiver)*) -> $result {
            $value
        }
    )*};
}

impl DebugProbe for Forwarder {
    answer! {
        get_name(&self) -> &str = "Forwarder";
        speed_khz(&self) -> u32 = 1000;
        attach(&mut self) -> Result<(), DebugProbeError> = Ok(());
        detach(&mut self) -> Result<(), probe_rs::Error> = Ok(());
        target_reset(&mut self) -> Result<(), DebugProbeError> = Ok(());
        target_reset_deassert(&mut self) -> Result<(), DebugProbeError> = Ok(());
        active_protocol(&self) -> Option<WireProtocol> = Some(WireProtocol::Swd);
        has_arm_interface(&self) -> bool = true;
    }

    fn set_speed(&mut self, khz: u32) -> Result<u32, DebugProbeError> {
        self.0.note(&format!("at-{khz}-khz"));
        Ok(khz)
    }

    fn select_protocol(&mut self, protocol: WireProtocol) -> Result<(), DebugProbeError> {
        self.0.note(&format!("by-{protocol}"));
        Ok(())
    }

    fn target_reset_assert(&mut self) -> Result<(), DebugProbeError> {
        self.0.note("held-in-reset");
        Ok(())
    }

    fn into_probe(self: Box<Self>) -> Box<dyn DebugProbe> {
        self
    }

    fn try_get_arm_debug_interface<'probe>(
        self: Box<Self>,
        _: Arc<dyn ArmDebugSequence>,
    ) -> Result<Box<dyn ArmDebugInterface + 'probe>, (Box<dyn DebugProbe>, ArmError)> {
        Ok(self)
    }
}

const ABSENT: ArmError = ArmError::NotImplemented("not in the test probe");

impl ArmDebugInterface for Forwarder {
    answer! {
        reinitialize(&mut self) -> Result<(), ArmError> = Ok(());
        access_ports(&mut self, _: DpAddress) -> Result<BTreeSet<Ap>, ArmError> = Ok([Ap::v1_with_default_dp(0)].into());
        select_debug_port(&mut self, _: DpAddress) -> Result<(), ArmError> = Ok(());
        current_debug_port(&self) -> Option<DpAddress> = Some(DpAddress::Default);
    }

    fn close(self: Box<Self>) -> Probe {
        Probe::new(*self)
    }

    fn memory_interface(&mut self, _: &Ap) -> Result<Box<dyn ArmMemoryInterface + '_>, ArmError> {
        Ok(Box::new(Bus(self)))
    }
}

impl SwdSequence for Forwarder {
    answer! {
        swj_sequence(&mut self, _: u8, _: u64) -> Result<(), DebugProbeError> = Ok(());
    }

    /// Only called to let go of the reset pin.
    fn swj_pins(&mut self, levels: u32, _: u32, _: u32) -> Result<u32, DebugProbeError> {
        self.0.reset();
        Ok(levels)
    }
}

impl SwoAccess for Forwarder {
    answer! {
        enable_swo(&mut self, _: &SwoConfig) -> Result<(), ArmError> = Err(ABSENT);
        disable_swo(&mut self) -> Result<(), ArmError> = Ok(());
        read_swo_timeout(&mut self, _: Duration) -> Result<Vec<u8>, ArmError> = Err(ABSENT);
    }
}

impl DapAccess for Forwarder {
    answer! {
        read_raw_dp_register(&mut self, _: DpAddress, _: DpRegisterAddress) -> Result<u32, ArmError> = Err(ABSENT);
        write_raw_dp_register(&mut self, _: DpAddress, _: DpRegisterAddress, _: u32) -> Result<(), ArmError> = Err(ABSENT);
        try_dap_probe(&self) -> Option<&dyn DapProbe> = None;
        try_dap_probe_mut(&mut self) -> Option<&mut dyn DapProbe> = None;
    }

    // These two are the control port of an nRF52.

    fn read_raw_ap_register(&mut self, _: &Ap, register: u64) -> Result<u32, ArmError> {
        const IS_UNLOCKED: u64 = 0xC;
        Ok((register == IS_UNLOCKED && (!self.0.is_told("locked") || self.0.is_told("erased")))
            .into())
    }

    fn write_raw_ap_register(&mut self, _: &Ap, register: u64, value: u32) -> Result<(), ArmError> {
        const ERASE_ALL: u64 = 4;
        if (register, value) == (ERASE_ALL, 1) {
            self.0.note("erased");
        }
        Ok(())
    }
}

struct Bus<'a>(&'a mut Forwarder);

impl ArmMemoryInterface for Bus<'_> {
    answer! {
        fully_qualified_address(&self) -> Ap = Ap::v1_with_default_dp(0);
        base_address(&mut self) -> Result<u64, ArmError> = Err(ABSENT);
        generic_status(&mut self) -> Result<CSW, ArmError> = Err(ABSENT);
    }

    fn get_arm_debug_interface(&mut self) -> Result<&mut dyn ArmDebugInterface, DebugProbeError> {
        Ok(self.0)
    }
}

/// Only 32-bit accesses while the core runs, so the driver is caught if it makes any other.
impl MemoryInterface<ArmError> for Bus<'_> {
    answer! {
        supports_native_64bit_access(&mut self) -> bool = false;
        supports_8bit_transfers(&self) -> Result<bool, ArmError> = Ok(false);
        flush(&mut self) -> Result<(), ArmError> = Ok(());
        read_16(&mut self, _: u64, _: &mut [u16]) -> Result<(), ArmError> = Err(ABSENT);
        read_64(&mut self, _: u64, _: &mut [u64]) -> Result<(), ArmError> = Err(ABSENT);
        write_16(&mut self, _: u64, _: &[u16]) -> Result<(), ArmError> = Err(ABSENT);
        write_64(&mut self, _: u64, _: &[u64]) -> Result<(), ArmError> = Err(ABSENT);
    }

    fn read_8(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), ArmError> {
        assert!(self.0.0.is_halted());
        for (address, byte) in (address as u32..).zip(bytes) {
            *byte = self.0.0.read(address & !3).to_le_bytes()[address as usize % 4];
        }
        Ok(())
    }

    fn write_8(&mut self, address: u64, bytes: &[u8]) -> Result<(), ArmError> {
        assert!(self.0.0.is_halted());
        for (address, byte) in (address as u32..).zip(bytes) {
            let mut word = self.0.0.read(address & !3).to_le_bytes();
            word[address as usize % 4] = *byte;
            self.0.0.write(address & !3, u32::from_le_bytes(word));
        }
        Ok(())
    }

    fn read_32(&mut self, address: u64, words: &mut [u32]) -> Result<(), ArmError> {
        (address as u32..)
            .step_by(4)
            .zip(words)
            .for_each(|(address, word)| *word = self.0.0.read(address));
        Ok(())
    }

    fn write_32(&mut self, address: u64, words: &[u32]) -> Result<(), ArmError> {
        (address as u32..)
            .step_by(4)
            .zip(words)
            .for_each(|(address, word)| self.0.0.write(address, *word));
        Ok(())
    }
}
