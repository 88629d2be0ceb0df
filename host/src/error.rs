//! Why an input or an output cannot be used.

use std::fmt::{self, Display};

/// Names the cause and the next step. Damage and loss are not errors: they are in the summary.
#[derive(Debug)]
pub struct Error(String);

pub(crate) type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    /// Says what the error is about.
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
