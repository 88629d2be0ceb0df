//! The driver for a TCP server that sends the trace, such as QEMU's serial port or an RTT server.

use super::{Driver, READ_TIMEOUT, Source, Target, Uri, read_some, read_to_end_of_frame};
use crate::error::{Error, Result, fail};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

pub(super) const DRIVER: Driver = Driver {
    name: "tcp",
    description: "a server that sends the trace: tcp://127.0.0.1:19021",
    parameters: &[],
    can_reset: false,
    open,
    list: Vec::new,
};

fn open(uri: &Uri, _: &Target) -> Result<Box<dyn Source>> {
    Ok(Box::new(connect(uri, READ_TIMEOUT)?))
}

pub(super) fn connect(uri: &Uri, read_timeout: Duration) -> Result<TcpStream> {
    let address = uri.address();
    let address = address.trim_end_matches('/');
    if address
        .rsplit_once(':')
        .is_none_or(|(host, port)| host.is_empty() || port.parse::<u16>().is_err())
    {
        fail!("it needs a host and a port, as in {}://127.0.0.1:3333", uri.driver);
    }
    let connect = || {
        let mut result = Err(std::io::ErrorKind::AddrNotAvailable.into());
        for address in address.to_socket_addrs()? {
            result =
                result.or_else(|_| TcpStream::connect_timeout(&address, Duration::from_secs(5)));
        }
        let stream = result?;
        stream.set_read_timeout(Some(read_timeout))?;
        stream.set_nodelay(true).map(|()| stream)
    };
    connect().map_err(|cause| {
        Error::new(format!(
            "cannot connect: {cause}. Check that the server is running, and its port"
        ))
    })
}

impl Source for TcpStream {
    /// A server that dies may reset the connection, which ends the stream like a close.
    fn read(&mut self, bytes: &mut Vec<u8>) -> Result<bool> {
        Ok(read_some(self, bytes).unwrap_or(false))
    }

    fn finish(&mut self, bytes: &mut Vec<u8>) {
        read_to_end_of_frame(self, bytes);
    }
}
