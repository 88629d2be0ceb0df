//! The crate's one error type, which says why an input or an output cannot be used.

use std::fmt::{self, Display};

/// An error whose message names the cause and what the user can do next.
///
/// Damaged or lost events are not errors: decoding goes on, and the summary reports them.
#[derive(Debug)]
pub struct Error(String);

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    /// Puts `subject`, such as a file's name, before the message: `a.trace: there is no such file`.
    pub(crate) fn about(self, subject: impl Display) -> Self {
        Self(format!("{subject}: {}", self.0))
    }

    pub(crate) fn cannot_write(cause: std::io::Error) -> Self {
        Self(format!("cannot write the result: {cause}. Free some space, or choose another -o"))
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// Returns an [`Error`] with a formatted message.
macro_rules! fail {
    ($($message:tt)*) => {
        return Err($crate::error::Error::new(format!($($message)*)))
    };
}
pub(crate) use fail;
