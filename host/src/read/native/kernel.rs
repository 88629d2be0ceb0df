//! Decodes the records that only a kernel writes: traps, system calls, masking of interrupts, and time in the
//! firmware beneath it.

use super::addresses::Addresses;
use super::faults::riscv_exception;
use super::records::{depth_above, unknown};
use super::values::from_zigzag;
use crate::trace::args::Args;
use crate::trace::catalog::{Catalog, NameId, Role};
use crate::trace::event::{Interrupt, Kind};
use tracecore_wire::metadata::Setup;
use tracecore_wire::{code, crossing, firmware};

/// The extensions of the SBI, each with its functions in the order of their numbers.
const SBI_EXTENSIONS: [(u32, &str); 8] = [
    (
        0x10,
        "get_spec_version get_impl_id get_impl_version probe_extension get_mvendorid get_marchid get_mimpid",
    ),
    (0x5449_4D45, "set_timer"),
    (0x73_5049, "send_ipi"),
    (0x5246_4E43, "remote_fence_i remote_sfence_vma remote_sfence_vma_asid"),
    (0x48_534D, "hart_start hart_stop hart_get_status hart_suspend"),
    (
        0x50_4D55,
        "pmu_num_counters pmu_counter_get_info pmu_counter_config_matching pmu_counter_start pmu_counter_stop pmu_counter_fw_read",
    ),
    (0x4442_434E, "debug_console_write debug_console_read debug_console_write_byte"),
    (0x4657_4654, "fwft_set fwft_get"),
];
/// The legacy extensions have one function each. These are in the order of their ids.
const LEGACY_SBI_CALLS: &str = "set_timer console_putchar console_getchar clear_ipi send_ipi remote_fence_i remote_sfence_vma remote_sfence_vma_asid";

/// Decodes a record whose code is [`code::CROSSING`] or higher. `operand` is the record's id, or 0 if it has none.
pub(super) fn record(
    (code, detail, operand): (u32, u8, u64),
    setup: &Setup,
    addresses: &mut Addresses,
    catalog: &mut Catalog,
) -> (Kind, Args) {
    let kind = match (code, detail) {
        (code::CROSSING, crossing::KERNEL) => Kind::UserMode(false),
        (code::CROSSING, crossing::USER) => Kind::UserMode(true),
        (code::CROSSING, crossing::EXCEPTION_END) => Kind::End(catalog.trap(Role::Exception, None)),
        (code::INTERRUPTS_OFF, _) => Kind::InterruptsOff(addresses.caller(operand, catalog)),
        (code::INTERRUPTS_ON, _) => Kind::InterruptsOn { address: operand, is_exact: detail == 1 },
        (code::ON_BEHALF, _) => Kind::OnBehalf(operand),
        (code::LOCK_CALLER, _) => Kind::LockCaller(addresses.caller(operand, catalog)),
        (code::SYSTEM_CALL, 0) => Kind::Begin(addresses.system_call(operand, catalog)),
        (code::SYSTEM_CALL, 1) => {
            let result = from_zigzag(operand);
            return (
                Kind::End(catalog.trap(Role::SystemCall, None)),
                Args::Signed(NameId::RESULT, result),
            );
        }
        (code::EXCEPTION, _) => {
            let name = match detail.checked_sub(code::RISCV_CAUSE) {
                Some(cause) => riscv_exception(cause.into()),
                None => format!("exception {detail}"),
            };
            let site = catalog.trap(Role::Exception, Some(&name));
            return (Kind::Begin(site), Args::Unsigned(NameId::ADDRESS, operand));
        }
        (code::FIRMWARE, _) => Kind::Enter {
            interrupt: Interrupt::Firmware(catalog.name(&firmware_trap(detail >> 4, operand))),
            depth: depth_above((detail & 15).into()),
            priority: None,
        },
        (code::EMULATED_READS, _) => {
            let scaled = u128::from(operand >> 32) * 1_000_000_000 * u128::from(setup.rate_seconds);
            let nanos = scaled.checked_div(setup.rate_ticks.into()).unwrap_or(0);
            Kind::EmulatedReads {
                count: operand as u32,
                nanos: nanos.try_into().unwrap_or(u64::MAX),
            }
        }
        _ => unknown(code, detail.into(), catalog),
    };
    (kind, Args::None)
}

fn firmware_trap(kind: u8, id: u64) -> String {
    match (kind, id) {
        (firmware::SBI_CALL, _) => sbi_call(id as u32, (id >> 32) as usize),
        (firmware::INTERRUPT, 3) => "machine software interrupt".into(),
        (firmware::INTERRUPT, 7) => "machine timer interrupt".into(),
        (firmware::INTERRUPT, 11) => "machine external interrupt".into(),
        (firmware::INTERRUPT, _) => format!("machine interrupt {id}"),
        _ => riscv_exception(id),
    }
}

fn sbi_call(extension: u32, function: usize) -> String {
    let functions = SBI_EXTENSIONS.iter().find(|(own, _)| *own == extension);
    let name = match functions {
        Some((_, names)) => names.split(' ').nth(function),
        None => LEGACY_SBI_CALLS.split(' ').nth(extension as usize),
    };
    name.map_or_else(|| format!("sbi {extension:#x}.{function}"), |name| format!("sbi_{name}"))
}
