//! The one error type of the runtime.

use std::fmt::{self, Display};

use serde_json::Value;

/// Why a call failed, or why a server could not start.
///
/// A handler may return any error that implements [`Display`]. Return this one to choose the
/// [`ErrorKind`], or to pass on a failure of the runtime with `?`. It keeps its kind when it is
/// wrapped in `anyhow::Error`, boxed, or named as another error's source.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    data: Option<Value>,
}

/// What sort of failure an [`Error`] is.
///
/// When a tool fails, the model reads the message in an `isError` result, except for the kinds that
/// say otherwise. A resource or a prompt always fails with a JSON-RPC error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The handler's own failure. The only kind that [`mask_errors`](crate::Server::mask_errors) rewrites.
    Failed,
    /// The arguments, or the answer to a question, do not fit their schema.
    InvalidArguments,
    /// The thing asked for does not exist.
    NotFound,
    /// A policy forbids the call.
    Denied,
    /// The user answered a question with no.
    Declined,
    /// The user dismissed a question without choosing, or the call was cancelled.
    Cancelled,
    /// The call ran past its time limit.
    TimedOut,
    /// The handler panicked, or the runtime failed. The detail is in the log alone.
    Internal,
    /// The client cannot be asked this sort of question. Always a JSON-RPC error.
    MissingCapability,
    /// The caller's token lacks a scope. Always a JSON-RPC error, with status 403 on HTTP.
    InsufficientScope,
    /// A limit on load was reached. Always a JSON-RPC error, with status 429 on HTTP.
    Overloaded,
    /// Always a JSON-RPC error, with this code.
    Protocol(i32),
    /// The server's definition or settings are wrong, or its transport could not be opened.
    Setup,
}

impl Error {
    /// A handler's own failure.
    pub fn new(message: impl Display) -> Self {
        Self::of(ErrorKind::Failed, message)
    }

    /// Arguments that are wrong in a way that their schema cannot state.
    pub fn invalid_arguments(message: impl Display) -> Self {
        Self::of(ErrorKind::InvalidArguments, message)
    }

    /// Something that does not exist.
    pub fn not_found(message: impl Display) -> Self {
        Self::of(ErrorKind::NotFound, message)
    }

    /// A call that a policy forbids.
    pub fn denied(message: impl Display) -> Self {
        Self::of(ErrorKind::Denied, message)
    }

    /// A JSON-RPC error with a code of your choice, which goes to the client and not to the model.
    pub fn protocol(code: i32, message: impl Display) -> Self {
        Self::of(ErrorKind::Protocol(code), message)
    }

    /// Sets the `data` member of the JSON-RPC error.
    #[must_use]
    pub fn with_data(mut self, data: Value) -> Self {
        self.0.data = Some(data);
        self
    }

    /// What sort of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The `data` member of the JSON-RPC error.
    pub fn data(&self) -> Option<&Value> {
        self.0.data.as_ref()
    }

    pub(crate) fn of(kind: ErrorKind, message: impl Display) -> Self {
        Self(Box::new(Details {
            kind,
            // The alternate form makes anyhow print its whole chain.
            message: format!("{message:#}"),
            data: None,
        }))
    }

    pub(crate) fn setup(message: impl Display) -> Self {
        Self::of(ErrorKind::Setup, message)
    }

    pub(crate) fn internal(message: impl Display) -> Self {
        Self::of(ErrorKind::Internal, message)
    }

    pub(crate) fn cancelled(message: impl Display) -> Self {
        Self::of(ErrorKind::Cancelled, message)
    }

    pub(crate) fn message(&self) -> &str {
        &self.0.message
    }

    /// The runtime's error somewhere in a chain of sources, unless it is only a handler's failure,
    /// for which the whole chain says more.
    pub(crate) fn find_in(error: &(dyn std::error::Error + 'static)) -> Option<Self> {
        std::iter::successors(Some(error), |error| error.source())
            .filter_map(|error| error.downcast_ref::<Self>())
            .find(|error| error.kind() != ErrorKind::Failed)
            .cloned()
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.message())
    }
}

impl std::error::Error for Error {}

macro_rules! failure_from {
    ($($source:ty),*) => {$(
        impl From<$source> for Error {
            fn from(error: $source) -> Self {
                Self::new(error)
            }
        }
    )*};
}

failure_from!(&str, String, std::io::Error, serde_json::Error);
