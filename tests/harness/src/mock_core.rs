//! A Cortex-M4 as a debugger sees it. Its RAM is the file that a running QEMU shares. QEMU runs on
//! whatever the debug registers say, unless the file `stub` has the address of its gdb stub.
//!
//! Files in the same folder are its other ends. It reads `flash.bin`, and stops once `breakpoint`,
//! `hard-fault`, `lockup`, `watchdog` or `failed-exit` exists. It is locked while `locked` exists.
//! It writes `flash.bin`, `registers`, `halts` and, when the firmware is let run, `started`.

use crate::mock_cpu::Cpu;
use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

/// Where the board has it.
pub const RAM: Range<u32> = 0x2100_0000..0x2200_0000;
const CPUID: u32 = 0xE000_ED00;
const ICSR: u32 = 0xE000_ED04;
const AIRCR: u32 = 0xE000_ED0C;
const DFSR: u32 = 0xE000_ED30;
const DHCSR: u32 = 0xE000_EDF0;
const DCRSR: u32 = 0xE000_EDF4;
const DCRDR: u32 = 0xE000_EDF8;
const DEMCR: u32 = 0xE000_EDFC;
/// In DHCSR.
const DEBUG_ENABLED: u32 = 1;
const HALT: u32 = 1 << 1;
const STEP: u32 = 1 << 2;
/// In DEMCR. The DWT counts only while it is set.
const TRACE_ENABLED: u32 = 1 << 24;
const CATCH_RESET: u32 = 1;
const PC: usize = 15;
/// Where a failed exit stops: past the firmware's own flash.
const EXIT_CALL: u32 = 0x3F_FFF0;

/// Whole words only.
#[derive(Debug)]
pub struct MockCore {
    folder: PathBuf,
    ram: File,
    flash: Vec<u8>,
    control: u32,
    monitor: u32,
    registers: [u32; 128],
    register_data: u32,
    has_been_reset: bool,
    halts: u32,
    cpu: Option<Cpu>,
    /// Whether the registers are those of the flash routine, which is only played.
    is_in_flash_routine: bool,
}

impl MockCore {
    /// `None` if another debugger has it.
    pub fn attach(folder: &Path) -> Option<Self> {
        let ram = File::options().read(true).write(true).open(folder.join("ram")).unwrap();
        ram.try_lock().ok()?;
        let flash = fs::read(folder.join("flash.bin")).unwrap_or_default();
        // Its status register says Thumb.
        let registers = std::array::from_fn(|index| u32::from(index == 16) << 24);
        Some(Self {
            folder: folder.into(),
            ram,
            flash,
            control: 0,
            monitor: TRACE_ENABLED,
            registers,
            register_data: 0,
            has_been_reset: false,
            halts: 0,
            cpu: fs::read_to_string(folder.join("stub")).ok().map(|address| Cpu::connect(&address)),
            is_in_flash_routine: true,
        })
    }

    /// By the debugger, or at a breakpoint.
    pub fn is_halted(&mut self) -> bool {
        self.control & (HALT | STEP) != 0
            || self.is_at_breakpoint()
            || self.has_caught_reset()
            || self.is_told("breakpoint")
            || self.is_told("failed-exit")
    }

    /// Whether `file` exists.
    pub fn is_told(&self, file: &str) -> bool {
        self.folder.join(file).exists()
    }

    /// Leaves a file that says what a debugger has done.
    pub fn note(&self, file: &str) {
        self.publish(file, "");
    }

    fn is_at_breakpoint(&mut self) -> bool {
        self.cpu.as_mut().is_some_and(Cpu::is_at_breakpoint)
    }

    fn has_caught_reset(&self) -> bool {
        self.monitor & CATCH_RESET != 0 && self.is_told("watchdog")
    }

    /// QEMU's CPU, if the register is one of its own.
    fn cpu_with(&mut self, register: usize) -> Option<&mut Cpu> {
        self.cpu.as_mut().filter(|_| register <= PC && !self.is_in_flash_routine)
    }

    fn set_register(&mut self, index: usize, value: u32) {
        self.is_in_flash_routine |= index == PC && RAM.contains(&value);
        self.registers[index] = value;
        self.cpu_with(index).into_iter().for_each(|cpu| cpu.set_register(index, value));
    }

    fn register(&mut self, index: usize) -> u32 {
        if let Some(cpu) = self.cpu_with(index) {
            return cpu.register(index);
        }
        match index {
            // Semihosting's call to exit, for a run-time error.
            0 if self.is_told("failed-exit") => 0x18,
            1 if self.is_told("failed-exit") => 0x2_0023,
            PC if self.is_told("failed-exit") => EXIT_CALL,
            _ => self.registers[index],
        }
    }

    /// What has no memory reads as 0.
    pub fn read(&mut self, address: u32) -> u32 {
        let mut word = [0; 4];
        match address {
            _ if RAM.contains(&address) => {
                self.ram.read_exact_at(&mut word, (address - RAM.start).into()).unwrap()
            }
            // The breakpoint that semihosting uses.
            EXIT_CALL => return 0xBEAB,
            ..0x40_0000 => {
                word = std::array::from_fn(|index| {
                    *self.flash.get(address as usize + index).unwrap_or(&0xFF)
                })
            }
            CPUID => return 0x410F_C241,
            ICSR if self.is_told("hard-fault") => return 3,
            DFSR if self.is_told("failed-exit") => return 1 << 1,
            DFSR if self.is_at_breakpoint() => return 1 << 1,
            DFSR if self.has_caught_reset() => return 1 << 3,
            DFSR => return 1,
            DHCSR => {
                const REGISTER_READY: u32 = 1 << 16;
                let was_reset = std::mem::take(&mut self.has_been_reset);
                return self.control
                    | REGISTER_READY
                    | u32::from(self.is_halted()) << 17
                    | u32::from(self.is_told("lockup")) << 19
                    | u32::from(was_reset) << 25;
            }
            DCRDR => return self.register_data,
            DEMCR => return self.monitor,
            _ => {}
        }
        u32::from_le_bytes(word)
    }

    /// What has no memory takes anything.
    pub fn write(&mut self, address: u32, word: u32) {
        match address {
            _ if RAM.contains(&address) => {
                return self
                    .ram
                    .write_all_at(&word.to_le_bytes(), (address - RAM.start).into())
                    .unwrap();
            }
            AIRCR if word & 0b101 != 0 => self.reset(),
            DHCSR => self.set_control(word & 0xF),
            DCRSR if word >> 16 == 0 => self.register_data = self.register(word as usize % 128),
            DCRSR => self.set_register(word as usize % 128, self.register_data),
            DCRDR => self.register_data = word,
            DEMCR => self.monitor = word,
            _ => {}
        }
        self.publish("registers", format!("DHCSR {:#x} DEMCR {:#x}", self.control, self.monitor));
    }

    /// By a register, or by the pin.
    pub fn reset(&mut self) {
        (self.registers[PC], self.has_been_reset) = (0, true);
        self.control |= (self.monitor & CATCH_RESET) * (HALT | DEBUG_ENABLED);
        if let Some(cpu) = self.cpu.as_mut().filter(|_| !self.flash.is_empty()) {
            cpu.reset(&self.flash);
            self.is_in_flash_routine = false;
        }
        let _ = fs::remove_file(self.folder.join("started"));
    }

    fn set_control(&mut self, control: u32) {
        let [was_halted, is_halted] = [std::mem::replace(&mut self.control, control), control]
            .map(|own| own & (HALT | STEP) != 0);
        if let Some(cpu) = self.cpu.as_mut().filter(|_| !self.is_in_flash_routine) {
            // A step does nothing, as at a `bkpt`. The debugger then moves the program counter itself.
            if is_halted {
                cpu.halt()
            } else if was_halted {
                cpu.run()
            }
        }
        if is_halted && !was_halted {
            self.halts += 1;
            self.publish("halts", self.halts.to_string());
        } else if was_halted && !is_halted && RAM.contains(&self.registers[PC]) {
            self.play_flash_routine();
        } else if was_halted && !is_halted {
            self.publish("started", "");
        }
    }

    /// Only the routine that programs a page has a buffer as its third argument.
    fn play_flash_routine(&mut self) {
        let [address, length, buffer, ..] = self.registers;
        if RAM.contains(&buffer) && length > 0 {
            let page = address as usize..(address + length) as usize;
            self.flash.resize(self.flash.len().max(page.end), 0xFF);
            self.ram.read_exact_at(&mut self.flash[page], (buffer - RAM.start).into()).unwrap();
            self.publish("flash.bin", &self.flash);
            self.note("programmed");
        }
        self.registers[..3].fill(0);
        self.control |= HALT;
    }

    /// The test may have ended, and its folder gone.
    fn publish(&self, file: &str, contents: impl AsRef<[u8]>) {
        let _ = fs::write(self.folder.join(file), contents);
    }
}
