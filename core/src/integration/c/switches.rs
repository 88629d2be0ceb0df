//! The C functions that switch a class of event, the default domain, or all recording on and off.

use crate::DEFAULT;
use crate::record::class::{switch_class, switch_everything};
use core::ffi::c_uint;
use tracecore_wire::event_class;

export! {
    fn tracecore_enable(enabled: bool) { switch_everything(enabled) }
    fn tracecore_enable_default_domain(enabled: bool) { if enabled { DEFAULT.enable() } else { DEFAULT.disable() } }
    fn tracecore_enable_classes(classes: c_uint, enabled: bool) {
        for class in (0..event_class::COUNT).filter(|class| classes & (1 << class) != 0) {
            switch_class(class, enabled);
        }
    }
}
