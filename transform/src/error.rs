//! Why a transformation failed.

use std::fmt;

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The input is not a valid module.
    Invalid,
    /// The input is a component.
    Component,
    /// The input is an object file.
    ObjectFile,
    /// The input has been transformed before.
    AlreadyTransformed,
    /// A pattern matches nothing.
    NoMatch,
    /// The options contradict each other or do not fit the module.
    Options,
    /// The output would pass a limit that engines set.
    Limit,
    /// The source map cannot be read.
    SourceMap,
}

/// Why a transformation failed.
///
/// ```
/// use wasm_suspend::{ErrorKind, Options, transform};
///
/// let error = transform(b"not wasm", &Options::default()).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Invalid);
/// ```
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    help: Option<String>,
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), help: None }
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Not a `From` impl, which would put a parser type in the public API.
    pub(crate) fn invalid(error: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Invalid, format!("invalid module: {error}"))
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The cause, without the help.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.help.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, "\n  help: {help}"))
    }
}

impl std::error::Error for Error {}
