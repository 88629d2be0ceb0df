//! The wrappers round QEMU's SPI and I2C controllers, and a LED that follows a span.
#![no_std]
#![no_main]

mod i2c;
mod spi;

use embedded_hal::delay::DelayNs;
use embedded_hal::digital::{ErrorType, OutputPin};
use embedded_hal::i2c::I2c;
use embedded_hal::spi::SpiBus;
use mps2::{Register, Uart};
use tracecore::hal::{self, Marker};

tracecore::recorder! { clock: mps2::CLOCK, bytes: 16 << 10 }

static MARKER: Marker<Led> = Marker::new("sample");

const THERMOMETER: u8 = 0x48;
// SAFETY: it only lights the LEDs.
const LEDS: Register = unsafe { Register::at(0x4002_8000) };

#[cortex_m_rt::entry]
fn main() -> ! {
    mps2::start_clock();
    tracecore::start();
    let mut flash = hal::spi!("flash", spi::Pl022::in_loopback());
    let mut sensors = hal::i2c!("sensors", i2c::TwoWire::new());
    let mut delay = hal::delay!("settle", Spin);
    MARKER.follow(Led, &tracecore::DEFAULT).unwrap();

    for round in 0..20 {
        assert_eq!(LEDS.read(), 0);
        let _span = tracecore::span!("sample");
        let (mut limit, mut page) = ([0; 2], [0; 64]);
        // The TMP105's upper limit is 80 degrees after a reset.
        sensors.write_read(THERMOMETER, &[3], &mut limit).unwrap();
        flash.transfer(&mut page, &[round; 64]).unwrap();
        delay.delay_us(100);
        assert_eq!((limit, page, LEDS.read()), ([80, 0], [round; 64], 1));
    }
    let mut page = [0; 8];
    let transfer = embedded_hal_async::spi::SpiBus::transfer(&mut flash, &mut page, &[7; 8]);
    assert_eq!((embassy_futures::block_on(transfer), page), (Ok(()), [7; 8]));

    assert_eq!(sensors.write(0x13, &[0]), Err(i2c::NoAnswer { byte: 0 }));
    flash.inner_mut().disable();
    assert_eq!(flash.write(&[1, 2]), Err(spi::Silent { word: 1 }));

    let mut drain = tracecore::Drain::take().unwrap();
    let Ok(()) = drain.flush(&mut Uart::open());
    mps2::exit(0)
}

/// When an instruction takes a nanosecond.
struct Spin;

impl DelayNs for Spin {
    fn delay_ns(&mut self, nanos: u32) {
        mps2::spend(nanos);
    }
}

struct Led;

impl ErrorType for Led {
    type Error = core::convert::Infallible;
}

impl OutputPin for Led {
    fn set_low(&mut self) -> Result<(), Self::Error> {
        LEDS.write(0);
        Ok(())
    }

    fn set_high(&mut self) -> Result<(), Self::Error> {
        LEDS.write(1);
        Ok(())
    }
}
