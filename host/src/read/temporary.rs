//! What a reader says when it cannot put events in order on disk.

use crate::error::Error;
use std::fmt::Display;

pub(super) fn cannot_spill(cause: impl Display) -> Error {
    Error::new(format!(
        "cannot sort it in a temporary file: {cause}. Set TMPDIR to a folder with room"
    ))
}
