//! Parses the name of an input: a path, `-` for stdin, or `driver[:[//]path][?key=value&...]`.

use crate::error::{Error, Result, fail};
use std::ffi::OsStr;
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Uri {
    pub(crate) driver: String,
    pub(crate) path: PathBuf,
    parameters: Vec<(String, String)>,
    /// As the user wrote it.
    text: String,
}

impl Uri {
    /// Reads a path, `-`, or a URI. A file that exists is a file, whatever its name.
    pub(crate) fn parse(input: &OsStr) -> Self {
        let text = input.to_string_lossy();
        let (address, query) = text.split_once('?').unwrap_or((&text, ""));
        let (driver, path) = address.split_once(':').unwrap_or((address, ""));
        // A single letter before the colon is a Windows drive, not a driver.
        let is_name = driver.len() > 1 && driver.bytes().all(|letter| letter.is_ascii_alphabetic());
        let is_uri = is_name && (address.contains(':') || super::driver(driver).is_ok());
        if !is_uri || Path::new(input).is_file() {
            return Self {
                driver: "file".into(),
                path: input.into(),
                parameters: Vec::new(),
                text: text.into(),
            };
        }
        let pairs = query
            .split('&')
            .filter(|pair| !pair.is_empty())
            .map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        Self {
            driver: driver.to_lowercase(),
            path: path.strip_prefix("//").unwrap_or(path).into(),
            parameters: pairs.map(|(key, value)| (key.into(), value.into())).collect(),
            text: text.clone().into(),
        }
    }

    /// Whether the input is a live link, rather than a file or stdin.
    pub(crate) fn is_live(&self) -> bool {
        self.driver != "file"
    }

    pub(super) fn address(&self) -> String {
        self.path.to_string_lossy().into()
    }

    pub(super) fn check_parameters(&self, known: &[&str]) -> Result<()> {
        match self.parameters.iter().find(|(key, _)| !known.contains(&key.as_str())) {
            None => Ok(()),
            Some((key, _)) if known.is_empty() => {
                fail!("this driver takes no parameter. Leave out `{key}`")
            }
            Some((key, _)) => {
                fail!("this driver has no parameter `{key}`. Choose from: {}", known.join(", "))
            }
        }
    }

    /// The parameter `key`, if it is given. `example` shows a value that `parse` accepts.
    pub(super) fn parameter<T>(
        &self,
        key: &str,
        example: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let Some((_, value)) = self.parameters.iter().rfind(|(own, _)| own == key) else {
            return Ok(None);
        };
        parse(value).map(Some).ok_or_else(|| {
            Error::new(format!(
                "`{value}` will not do for `{key}`. Write, for example, {key}={example}"
            ))
        })
    }
}

impl Display for Uri {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(if self.text == "-" { "stdin" } else { &self.text })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_splits_into_its_driver_and_path() {
        let cases = [
            ("file:/tmp/a.trace", "file", "/tmp/a.trace"),
            ("file:///tmp/a.trace", "file", "/tmp/a.trace"),
            ("tcp://[::1]:19021", "tcp", "[::1]:19021"),
            ("serial?baud=9600", "serial", ""),
            ("probe://0483:374b:AB:CD?chip=x", "probe", "0483:374b:AB:CD"),
            ("capture", "file", "capture"),
            ("logs/12:30?.trace", "file", "logs/12:30?.trace"),
            (r"C:\a.trace", "file", r"C:\a.trace"),
        ];
        for (text, driver, path) in cases {
            let uri = Uri::parse(text.as_ref());
            assert_eq!((uri.driver.as_str(), uri.address().as_str()), (driver, path), "{text}");
        }
    }
}
