//! The error that a reader gives when it cannot use the temporary file in which it sorts or holds its input.

use crate::error::Error;
use std::fmt::Display;

pub(super) fn cannot_spill(cause: impl Display) -> Error {
    Error::new(format!(
        "cannot sort it in a temporary file: {cause}. Set TMPDIR to a folder with room"
    ))
}
