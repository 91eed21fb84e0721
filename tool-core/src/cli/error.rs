/// Why a command does not exit with 0.
pub(super) enum Error {
    /// A refusal or a failure. Each line of it is shown as one error.
    Failed(String),
    /// A refusal or a failure that the command's output has already told of.
    Reported,
    Usage(String),
}

impl Error {
    pub(super) fn usage(message: impl Into<String>) -> Self {
        Self::Usage(message.into())
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Self::Failed(error.to_string())
    }
}
