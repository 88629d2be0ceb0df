//! Traces `DelayNs`. Each span carries the nanoseconds that were asked for.

use super::Traced;
use crate::record::span::AsyncSpan;
use core::pin::pin;

macro_rules! delays {
    ($($method:ident: $nanos:literal),+) => {
        impl<T: embedded_hal::delay::DelayNs> embedded_hal::delay::DelayNs for Traced<T> {$(
            fn $method(&mut self, amount: u32) {
                let _span = self.begin(u64::from(amount) * $nanos, None);
                self.inner.$method(amount);
            }
        )+}

        impl<T: embedded_hal_async::delay::DelayNs> embedded_hal_async::delay::DelayNs for Traced<T> {$(
            async fn $method(&mut self, amount: u32) {
                let mut span = AsyncSpan::new(self.begin(u64::from(amount) * $nanos, None));
                span.drive(pin!(self.inner.$method(amount))).await;
            }
        )+}
    };
}

delays!(delay_ns: 1, delay_us: 1_000, delay_ms: 1_000_000);
