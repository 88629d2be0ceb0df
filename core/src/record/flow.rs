//! Links a cause to its effect.

use super::argument::{Argument, Payload, Sealed};
use tracecore_wire::Value;

/// A value that draws an arrow from one event to another, on any core.
///
/// Give `Flow::start(id)` to the cause and `Flow::end(id)` to the effect, as a value of any span or
/// instant. The host reports the latencies under the effect's name. Give each flow an id of its own.
#[derive(Clone, Copy, Debug)]
pub struct Flow(Value<'static>);

impl Flow {
    /// For the cause.
    pub const fn start(id: u64) -> Self {
        Self(Value::FlowStart(id))
    }

    /// For the effect.
    pub const fn end(id: u64) -> Self {
        Self(Value::FlowEnd(id))
    }
}

impl Sealed for Flow {}
impl Argument for Flow {
    fn encode(&self, payload: &mut Payload) {
        payload.push(self.0);
    }
}
