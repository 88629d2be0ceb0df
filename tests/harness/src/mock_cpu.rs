//! QEMU's Cortex-M4, behind the mock core's debug registers. Its gdb stub halts it, resets it and has its registers.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

/// Any `bkpt`. QEMU would take a fault there, so it gets a breakpoint of the stub's.
const BREAKPOINT: u8 = 0xBE;
const PC: usize = 15;

/// It starts halted.
#[derive(Debug)]
pub(crate) struct Cpu {
    stub: BufReader<TcpStream>,
    is_running: bool,
    is_at_breakpoint: bool,
}

impl Cpu {
    pub(crate) fn connect(address: &str) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_nodelay(true).unwrap();
        let mut cpu =
            Self { stub: BufReader::new(stream), is_running: false, is_at_breakpoint: false };
        // QEMU gives single registers only to a client that has asked for their description.
        cpu.ask("qXfer:features:read:target.xml:0,10");
        cpu
    }

    /// Leaves it halted, at the first instruction of what is in `flash`.
    pub(crate) fn reset(&mut self, flash: &[u8]) {
        let hex = |bytes: &[u8]| String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")));
        self.halt();
        for (address, piece) in (0..).step_by(1024).zip(flash.chunks(1024)) {
            self.ask(&format!("M{address:x},{:x}:{}", piece.len(), hex(piece)));
        }
        for (address, halfword) in (0..).step_by(2).zip(flash.chunks(2)) {
            if halfword.get(1) == Some(&BREAKPOINT) {
                self.ask(&format!("Z0,{address:x},2"));
            }
        }
        self.ask(&format!("qRcmd,{}", hex(b"system_reset")));
        // The reset comes a moment after its command.
        let entry =
            flash.get(4..8).map_or(0, |word| u32::from_le_bytes(word.try_into().unwrap()) & !1);
        crate::waiting::until(|| (self.register(PC) == entry).then_some(()));
        self.is_at_breakpoint = false;
    }

    pub(crate) fn run(&mut self) {
        if !std::mem::replace(&mut self.is_running, true) {
            self.is_at_breakpoint = false;
            self.send("c");
        }
    }

    pub(crate) fn halt(&mut self) {
        if !self.is_at_breakpoint() && std::mem::take(&mut self.is_running) {
            self.stub.get_mut().write_all(&[3]).unwrap();
            self.receive();
        }
    }

    pub(crate) fn is_at_breakpoint(&mut self) -> bool {
        if self.is_running {
            self.stub.get_ref().set_nonblocking(true).unwrap();
            let has_stopped = self.stub.fill_buf().is_ok_and(|bytes| bytes.contains(&b'$'));
            self.stub.get_ref().set_nonblocking(false).unwrap();
            if has_stopped {
                self.receive();
                (self.is_running, self.is_at_breakpoint) = (false, true);
            } else {
                self.stub.consume(self.stub.buffer().len());
            }
        }
        self.is_at_breakpoint
    }

    pub(crate) fn register(&mut self, index: usize) -> u32 {
        u32::from_str_radix(&self.ask(&format!("p{index:x}")), 16).unwrap().swap_bytes()
    }

    pub(crate) fn set_register(&mut self, index: usize, value: u32) {
        self.ask(&format!("P{index:x}={:08x}", value.swap_bytes()));
    }

    fn ask(&mut self, request: &str) -> String {
        self.send(request);
        self.receive()
    }

    fn send(&mut self, request: &str) {
        let packet = format!("${request}#{:02x}", request.bytes().fold(0, u8::wrapping_add));
        self.stub.get_mut().write_all(packet.as_bytes()).unwrap();
    }

    fn receive(&mut self) -> String {
        let mut reply = Vec::new();
        self.stub.skip_until(b'$').unwrap();
        self.stub.read_until(b'#', &mut reply).unwrap();
        self.stub.get_mut().write_all(b"+").unwrap();
        String::from_utf8_lossy(&reply).trim_end_matches('#').into()
    }
}
