//! An Arm debug port in front of the mock core, served to the real OpenOCD and pyOCD.

use crate::mock_core::MockCore;
use serde_json::{Value, json};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

const CONTROL: u32 = 4;
const SELECT: u32 = 8;

/// With one access port, for memory.
pub struct DebugPort {
    core: MockCore,
    control: u32,
    select: u32,
    /// The access port's CSW and TAR.
    settings: u32,
    address: u32,
}

impl DebugPort {
    /// Powered down.
    pub fn new(core: MockCore) -> Self {
        Self { core, control: 0, select: 0, settings: 2, address: 0 }
    }

    /// Reads one of its own registers, or with a `value` writes it.
    fn own(&mut self, register: u32, value: Option<u32>) -> u32 {
        const POWER_REQUESTS: u32 = 0x5000_0000;
        match (register, value) {
            (0, None) => return 0x2BA0_1477,
            (CONTROL, None) => return self.control | self.control << 1,
            (CONTROL, Some(value)) => self.control = value & POWER_REQUESTS,
            (SELECT, Some(value)) => self.select = value,
            _ => {}
        }
        0
    }

    /// The same for an access port's, whose number is the top byte.
    fn access(&mut self, register: u32, value: Option<u32>) -> u32 {
        const PACKED: u32 = 1 << 5;
        const ENABLED: u32 = 1 << 6;
        match (register, value) {
            (0, None) => return self.settings | ENABLED,
            (0, Some(value)) => self.settings = value & !PACKED,
            (4, None) => return self.address,
            (4, Some(value)) => self.address = value,
            (0xC, _) => {
                let (address, size) = (self.address, 1 << (self.settings & 3));
                self.address = address.wrapping_add(size * (self.settings >> 4 & 1));
                return self.transfer(address, size, value);
            }
            (0x10..0x20, _) => {
                return self.transfer(self.address & !0xF | register & 0xC, 4, value);
            }
            (0xF8, _) => return 0xE00F_F003,
            (0xFC, _) => return 0x2477_0011,
            _ => {}
        }
        0
    }

    fn transfer(&mut self, address: u32, size: u32, value: Option<u32>) -> u32 {
        // A table of components that lists the system control space, and the ids of both.
        let (page, offset) = (address & !0xFFF, address & 0xFFC);
        match (page, offset, value) {
            (0xE00F_F000, 0, None) => 0xFFF0_F003,
            (0xE00F_F000 | 0xE000_E000, 0xFD0.., None) => {
                let (part, class) =
                    if page == 0xE00F_F000 { (0xB4C4, 0x10) } else { (0xB00C, 0xE0) };
                [4, 0, 0, 0, part & 0xFF, part >> 8, 0x0B, 0, 0x0D, class, 0x05, 0xB1]
                    [(offset as usize - 0xFD0) / 4]
            }
            (_, _, None) => self.core.read(address & !3),
            (_, _, Some(value)) => {
                let lanes = (u32::MAX >> (32 - 8 * size.min(4))) << (8 * (address % 4));
                let others = if size < 4 { self.core.read(address & !3) & !lanes } else { 0 };
                self.core.write(address & !3, others | value & lanes);
                0
            }
        }
    }

    /// OpenOCD's adapter `remote_bitbang` sends a letter for each change of the JTAG pins.
    pub fn serve_jtag(mut self, mut stream: TcpStream) -> io::Result<()> {
        use Tap::*;
        const IDCODE: u64 = 0xE;
        const DPACC: u64 = 0xA;
        const APACC: u64 = 0xB;
        const DONE: u64 = 0b010;
        let (mut state, mut is_instruction, mut instruction) = (Reset, false, IDCODE);
        let (mut bits, mut length, mut result, mut clock) = (0, 1, 0, false);
        let mut letters = [0; 1 << 14];
        stream.set_nodelay(true)?;
        while let count @ 1.. = stream.read(&mut letters)? {
            let mut answers = Vec::new();
            for &letter in &letters[..count] {
                answers.extend((letter == b'R').then_some(b'0' + (bits & 1) as u8));
                let Some(pins) = char::from(letter).to_digit(8) else { continue };
                if std::mem::replace(&mut clock, pins & 4 != 0) || !clock {
                    continue;
                }
                if state == Shift {
                    bits = bits >> 1 | u64::from(pins & 1) << (length - 1);
                }
                state = state.next(pins & 2 != 0);
                match (state, is_instruction, instruction) {
                    (Reset, ..) => instruction = IDCODE,
                    (SelectData | SelectInstruction, ..) => {
                        is_instruction = state == SelectInstruction
                    }
                    (Capture, true, _) => (bits, length) = (1, 4),
                    (Capture, _, IDCODE) => (bits, length) = (0x4BA0_0477, 32),
                    (Capture, _, DPACC | APACC) => {
                        (bits, length) = (u64::from(result) << 3 | DONE, 35)
                    }
                    (Capture, ..) => (bits, length) = (0, 1),
                    (Update, true, _) => instruction = bits,
                    (Update, _, DPACC | APACC) => {
                        let (register, value) = (
                            (bits as u32 & 0b110) << 1,
                            (bits & 1 == 0).then_some((bits >> 3) as u32),
                        );
                        result = match instruction {
                            DPACC => self.own(register, value),
                            _ => self.access(self.select & 0xFF00_00F0 | register, value),
                        };
                    }
                    _ => {}
                }
            }
            stream.write_all(&answers)?;
        }
        Ok(())
    }

    /// pyOCD's remote probe sends a line of JSON for each request.
    pub fn serve_remote_probe(mut self, mut stream: TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        for line in BufReader::new(stream.try_clone()?).lines() {
            let request: Value = serde_json::from_str(&line?)?;
            let [first, second] = [0, 1].map(|index| &request["arguments"][index]);
            let number = |value: &Value| value.as_u64().map(|number| number as u32);
            let register = number(first).unwrap_or(0);
            let result = match (request["request"].as_str().unwrap_or_default(), first.as_str()) {
                (_, Some("supported_wire_protocols")) => json!(["DEFAULT", "SWD"]),
                (_, Some("wire_protocol")) => json!("SWD"),
                (_, Some("capabilities")) => json!(["MANAGED_AP_SELECTION", "MANAGED_DPBANKSEL"]),
                ("readprop", _) => json!("mock"),
                ("read_dp" | "write_dp", _) => json!(self.own(register, number(second))),
                ("read_ap" | "write_ap", _) => json!(self.access(register, number(second))),
                ("read_ap_multiple", _) => {
                    (0..number(second).unwrap_or(0)).map(|_| self.access(register, None)).collect()
                }
                ("write_ap_multiple", _) => second
                    .as_array()
                    .into_iter()
                    .flatten()
                    .map(|word| self.access(register, number(word)))
                    .collect(),
                _ => Value::Null,
            };
            stream.write_all(
                format!("{}\n", json!({"id": request["id"], "status": 0, "result": result}))
                    .as_bytes(),
            )?;
        }
        Ok(())
    }
}

/// The states of JTAG. Those for instructions and for data are alike, after the choice between them.
#[derive(Clone, Copy, PartialEq)]
enum Tap {
    Reset,
    Idle,
    SelectData,
    SelectInstruction,
    Capture,
    Shift,
    FirstExit,
    Pause,
    SecondExit,
    Update,
}

impl Tap {
    fn next(self, mode: bool) -> Self {
        use Tap::*;
        let ways = match self {
            Reset => [Idle, Reset],
            Idle | Update => [Idle, SelectData],
            SelectData => [Capture, SelectInstruction],
            SelectInstruction => [Capture, Reset],
            Capture | Shift => [Shift, FirstExit],
            FirstExit => [Pause, Update],
            Pause => [Pause, SecondExit],
            SecondExit => [Shift, Update],
        };
        ways[usize::from(mode)]
    }
}
