//! The driver for a serial port. The port is set to raw 8N1, so that no byte is changed or echoed.

use super::{
    Device, Driver, READ_TIMEOUT, Source, Target, Uri, only, read_some, read_to_end_of_frame,
};
use crate::error::{Error, Result};
use serialport::{ErrorKind, SerialPort, SerialPortInfo, SerialPortType};
use std::io::ErrorKind::{NotFound, PermissionDenied};
use std::path::Path;

pub(super) const DRIVER: Driver = Driver {
    name: "serial",
    description: "a UART: serial:/dev/ttyUSB0?baud=921600 (115200 if left out)",
    parameters: &["baud"],
    can_reset: false,
    open,
    list,
};

fn open(uri: &Uri, _: &Target) -> Result<Box<dyn Source>> {
    let baud =
        uri.parameter("baud", "921600", |text| text.parse().ok().filter(|&baud| baud > 0))?;
    let path = match uri.address() {
        path if path.is_empty() => only(ports(), "serial port")?.port_name,
        path => path,
    };
    let settings = serialport::new(&path, baud.unwrap_or(115_200)).timeout(READ_TIMEOUT);
    // A board's own USB port may send nothing until DTR is set. Other systems set it on opening, but Windows does
    // not.
    let settings = if cfg!(windows) { settings.dtr_on_open(true) } else { settings };
    Ok(Box::new(settings.open().map_err(|cause| explain(&cause, !exists(&path)))?))
}

/// Tells a missing port from a busy one, for which Windows gives the same error.
fn exists(path: &str) -> bool {
    Path::new(path).exists() || ports().iter().any(|port| port.port_name.eq_ignore_ascii_case(path))
}

fn explain(cause: &serialport::Error, is_missing: bool) -> Error {
    Error::new(match cause.kind() {
        ErrorKind::Io(PermissionDenied) => "permission denied. Join the group that owns the port, often `dialout`, and log in again".into(),
        kind if is_missing || kind == ErrorKind::Io(NotFound) => "there is no such port. Choose one from `tracehost devices`".into(),
        ErrorKind::NoDevice => "the port is busy. Close the program that has it open".into(),
        _ => format!("cannot use it as a serial port: {cause}. Choose one from `tracehost devices`"),
    })
}

impl Source for Box<dyn SerialPort> {
    /// An error means that the port was unplugged.
    fn read(&mut self, bytes: &mut Vec<u8>) -> Result<bool> {
        Ok(read_some(self, bytes).unwrap_or(false))
    }

    fn finish(&mut self, bytes: &mut Vec<u8>) {
        read_to_end_of_frame(self, bytes);
    }
}

fn ports() -> Vec<SerialPortInfo> {
    // Linux has nodes for UARTs that are not there, and gives them the type 0.
    let is_real = |port: &SerialPortInfo| {
        let kind = Path::new("/sys/class/tty")
            .join(port.port_name.trim_start_matches("/dev/"))
            .join("type");
        std::fs::read_to_string(kind).ok().is_none_or(|kind| kind.trim() != "0")
    };
    let mut ports: Vec<_> =
        serialport::available_ports().unwrap_or_default().into_iter().filter(is_real).collect();
    ports.sort_by(|a, b| a.port_name.cmp(&b.port_name));
    ports
}

fn list() -> Vec<Device> {
    let describe = |port: SerialPortInfo| Device {
        uri: format!("serial:{}", port.port_name),
        detail: match port.port_type {
            SerialPortType::UsbPort(usb) => {
                format!("USB {:04x}:{:04x} {}", usb.vid, usb.pid, usb.product.unwrap_or_default())
            }
            _ => "a serial port".into(),
        },
    };
    ports().into_iter().map(describe).collect()
}
