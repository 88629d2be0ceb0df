//! A probe for the real probe-rs to drive. It forwards memory accesses to a running QEMU through
//! the file that holds its RAM, and plays the few debug registers of a Cortex-M.

use object::{Object, ObjectSegment};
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
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub(crate) const RAM_VARIABLE: &str = "TEST_PROBE_RAM";
const RAM: std::ops::Range<u64> = 0x2100_0000..0x2200_0000;
const DHCSR: u64 = 0xE000_EDF0;
const DEMCR: u64 = 0xE000_EDFC;
/// In DEMCR. The DWT counts only while it is set.
const TRACE_ENABLED: u32 = 1 << 24;

#[derive(Debug)]
pub(crate) struct Factory;

impl std::fmt::Display for Factory {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("test probe")
    }
}

impl ProbeFactory for Factory {
    fn open(&self, _: &DebugProbeSelector) -> Result<Box<dyn DebugProbe>, DebugProbeError> {
        let ram = File::options()
            .read(true)
            .write(true)
            .open(std::env::var_os(RAM_VARIABLE).unwrap())
            .unwrap();
        ram.try_lock().map_err(|_| DebugProbeError::Other("it is in use".into()))?;
        Ok(Box::new(Forwarder { ram, control: 0, monitor: TRACE_ENABLED }))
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
struct Forwarder {
    ram: File,
    /// The control bits of DHCSR. QEMU runs on, whatever they say.
    control: u32,
    /// DEMCR, as firmware that uses the DWT has set it.
    monitor: u32,
}

impl Forwarder {
    /// Puts both registers in a file beside the RAM's, for the test to see how they were left.
    fn publish_registers(&self) {
        let text = format!("DHCSR {:#x} DEMCR {:#x}", self.control, self.monitor);
        std::fs::write(beside_ram("registers"), text).unwrap();
    }
}

fn beside_ram(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os(RAM_VARIABLE).unwrap()).with_file_name(name)
}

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
        set_speed(&mut self, _: u32) -> Result<u32, DebugProbeError> = Ok(1000);
        attach(&mut self) -> Result<(), DebugProbeError> = Ok(());
        detach(&mut self) -> Result<(), probe_rs::Error> = Ok(());
        target_reset(&mut self) -> Result<(), DebugProbeError> = Ok(());
        target_reset_assert(&mut self) -> Result<(), DebugProbeError> = Ok(());
        target_reset_deassert(&mut self) -> Result<(), DebugProbeError> = Ok(());
        select_protocol(&mut self, _: WireProtocol) -> Result<(), DebugProbeError> = Ok(());
        active_protocol(&self) -> Option<WireProtocol> = Some(WireProtocol::Swd);
        has_arm_interface(&self) -> bool = true;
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
        swj_pins(&mut self, _: u32, _: u32, _: u32) -> Result<u32, DebugProbeError> = Ok(0);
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
        read_raw_ap_register(&mut self, _: &Ap, _: u64) -> Result<u32, ArmError> = Err(ABSENT);
        write_raw_ap_register(&mut self, _: &Ap, _: u64, _: u32) -> Result<(), ArmError> = Err(ABSENT);
        try_dap_probe(&self) -> Option<&dyn DapProbe> = None;
        try_dap_probe_mut(&mut self) -> Option<&mut dyn DapProbe> = None;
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

/// Only 32-bit accesses, so the driver is caught if it makes any other.
impl MemoryInterface<ArmError> for Bus<'_> {
    answer! {
        supports_native_64bit_access(&mut self) -> bool = false;
        supports_8bit_transfers(&self) -> Result<bool, ArmError> = Ok(false);
        flush(&mut self) -> Result<(), ArmError> = Ok(());
        read_8(&mut self, _: u64, _: &mut [u8]) -> Result<(), ArmError> = Err(ABSENT);
        read_16(&mut self, _: u64, _: &mut [u16]) -> Result<(), ArmError> = Err(ABSENT);
        read_64(&mut self, _: u64, _: &mut [u64]) -> Result<(), ArmError> = Err(ABSENT);
        write_8(&mut self, _: u64, _: &[u8]) -> Result<(), ArmError> = Err(ABSENT);
        write_16(&mut self, _: u64, _: &[u16]) -> Result<(), ArmError> = Err(ABSENT);
        write_64(&mut self, _: u64, _: &[u64]) -> Result<(), ArmError> = Err(ABSENT);
    }

    fn read_32(&mut self, address: u64, words: &mut [u32]) -> Result<(), ArmError> {
        const HALT_OR_STEP: u32 = 0b110;
        const REGISTER_READY: u32 = 1 << 16;
        match address {
            _ if RAM.contains(&address) => self
                .0
                .ram
                .read_exact_at(bytemuck::cast_slice_mut(words), address - RAM.start)
                .unwrap(),
            DHCSR => {
                words[0] = self.0.control
                    | REGISTER_READY
                    | u32::from(self.0.control & HALT_OR_STEP != 0) << 17
            }
            DEMCR => words[0] = self.0.monitor,
            // The names of RTT channels are in flash, which the ELF beside the RAM's file holds.
            ..0x40_0000 => read_flash(address, bytemuck::cast_slice_mut(words)),
            _ => words.fill(0),
        }
        Ok(())
    }

    fn write_32(&mut self, address: u64, words: &[u32]) -> Result<(), ArmError> {
        match address {
            _ if RAM.contains(&address) => {
                self.0.ram.write_all_at(bytemuck::cast_slice(words), address - RAM.start).unwrap()
            }
            DHCSR => self.0.control = words[0] & 0xF,
            DEMCR => self.0.monitor = words[0],
            _ => {}
        }
        if [DHCSR, DEMCR].contains(&address) {
            self.0.publish_registers();
        }
        Ok(())
    }
}

fn read_flash(address: u64, bytes: &mut [u8]) {
    let contents = std::fs::read(beside_ram("firmware.elf")).unwrap();
    let elf = object::File::parse(&*contents).unwrap();
    for (address, byte) in (address..).zip(bytes) {
        *byte = elf
            .segments()
            .find_map(|segment| segment.data_range(address, 1).ok()?)
            .map_or(0xFF, |found| found[0]);
    }
}
