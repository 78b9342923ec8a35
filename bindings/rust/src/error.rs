use std::fmt;

use crate::{ffi, sys};

/// What a call of gpukit gives.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kind of a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A value is out of range, or does not fit the others.
    InvalidArgument,
    /// A handle is destroyed, or of another kind.
    InvalidHandle,
    /// Not now: in a capture, after a fork, or at exit.
    InvalidState,
    /// No such device, file, kernel or name.
    NotFound,
    /// This device, driver or compiler cannot do that.
    Unsupported,
    /// A driver, library or tool is missing or unusable.
    Unavailable,
    /// On the device or on the host.
    OutOfMemory,
    /// The message holds the compiler's or linker's log.
    Compile,
    /// The bytes are damaged, or made for another device.
    InvalidImage,
    /// A kernel went wrong.
    DeviceFault,
    /// The system forbids it.
    Permission,
    /// Something else holds the device or the profiler.
    Busy,
    /// The time ran out; the work goes on.
    Timeout,
    /// Debug mode saw a write outside a buffer.
    Overrun,
    /// The checker found a mistake.
    Check,
    /// A rank was too late or is lost, or the communicator was aborted.
    Communicator,
    /// Any other failure of the driver or the system.
    Driver,
}

/// A failure, which displays as gpukit's message.
#[derive(Clone)]
pub struct Error {
    status: sys::gpukit_status,
    message: String,
    native_code: i64,
}

impl Error {
    pub(crate) fn new(status: sys::gpukit_status, message: String) -> Self {
        Self { status, message, native_code: 0 }
    }

    pub(crate) fn invalid(message: String) -> Self {
        Self::new(sys::GPUKIT_ERROR_INVALID_ARGUMENT, message)
    }

    #[cold]
    fn last(status: sys::gpukit_status) -> Self {
        // SAFETY: The text lives until this thread's next failure.
        unsafe {
            let message = ffi::text(sys::gpukit_last_error_message());
            Self { status, message, native_code: sys::gpukit_last_error_native_code() }
        }
    }

    /// What went wrong, to match on.
    pub fn kind(&self) -> ErrorKind {
        match self.status {
            sys::GPUKIT_ERROR_INVALID_ARGUMENT => ErrorKind::InvalidArgument,
            sys::GPUKIT_ERROR_INVALID_HANDLE => ErrorKind::InvalidHandle,
            sys::GPUKIT_ERROR_INVALID_STATE => ErrorKind::InvalidState,
            sys::GPUKIT_ERROR_NOT_FOUND => ErrorKind::NotFound,
            sys::GPUKIT_ERROR_UNSUPPORTED => ErrorKind::Unsupported,
            sys::GPUKIT_ERROR_UNAVAILABLE => ErrorKind::Unavailable,
            sys::GPUKIT_ERROR_OUT_OF_MEMORY => ErrorKind::OutOfMemory,
            sys::GPUKIT_ERROR_COMPILE => ErrorKind::Compile,
            sys::GPUKIT_ERROR_INVALID_IMAGE => ErrorKind::InvalidImage,
            sys::GPUKIT_ERROR_DEVICE_FAULT => ErrorKind::DeviceFault,
            sys::GPUKIT_ERROR_PERMISSION => ErrorKind::Permission,
            sys::GPUKIT_ERROR_BUSY => ErrorKind::Busy,
            sys::GPUKIT_ERROR_TIMEOUT => ErrorKind::Timeout,
            sys::GPUKIT_ERROR_OVERRUN => ErrorKind::Overrun,
            sys::GPUKIT_ERROR_CHECK => ErrorKind::Check,
            sys::GPUKIT_ERROR_COMMUNICATOR => ErrorKind::Communicator,
            _ => ErrorKind::Driver,
        }
    }

    /// The `CUresult`, `nvrtcResult`, `cl_int` or `errno` behind it; 0 if there is none.
    pub fn native_code(&self) -> i64 {
        self.native_code
    }
}

impl fmt::Display for Error {
    fn fmt(&self, to: &mut fmt::Formatter<'_>) -> fmt::Result {
        to.write_str(&self.message)
    }
}

// `main` and `unwrap` print this, and a compiler's log must keep its lines.
impl fmt::Debug for Error {
    fn fmt(&self, to: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(to, "{:?}: {}", self.kind(), self.message)
    }
}

impl std::error::Error for Error {}

#[inline]
pub(crate) fn check(status: sys::gpukit_status) -> Result<()> {
    match status {
        sys::GPUKIT_OK => Ok(()),
        _ => Err(Error::last(status)),
    }
}
