//! What the commands need from the system that they run on.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// A standard stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Standard input.
    Stdin,
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
}

/// A child process to run. It inherits the environment and the standard streams.
#[derive(Debug)]
pub struct Process<'a> {
    /// The executable.
    pub program: &'a Path,
    /// The arguments, without the program's name.
    pub arguments: &'a [OsString],
    /// The name and value of an environment variable to add.
    pub variable: (&'a str, &'a str),
    /// Whether to return standard output instead, and give the process no standard input.
    pub captures_stdout: bool,
}

/// The result of a [`Process`].
#[derive(Debug)]
pub struct ProcessOutput {
    /// The exit status, or 128 plus the number of the signal that terminated the process.
    pub status: u8,
    /// Standard output, if it was captured.
    pub stdout: Vec<u8>,
}

/// The files, streams, processes, environment and clock of a system.
pub trait Host: Sync {
    /// New contents for a file, not yet committed. Dropping it deletes them.
    type StagedFile;

    /// A directory that is deleted with its contents when this is dropped.
    type TemporaryDirectory: AsRef<Path>;

    /// Reads a whole file.
    fn read_file(&self, path: &Path) -> io::Result<Vec<u8>>;

    /// Stores `bytes` for `path` without changing the file at `path`.
    fn stage_file(&self, path: &Path, bytes: &[u8]) -> io::Result<Self::StagedFile>;

    /// Atomically replaces a file with its staged contents.
    fn commit_file(&self, staged: Self::StagedFile) -> io::Result<()>;

    /// Lets everyone execute a file.
    fn set_executable(&self, path: &Path) -> io::Result<()>;

    /// Creates a directory and its missing ancestors.
    fn create_directory(&self, path: &Path) -> io::Result<()>;

    /// Creates an empty directory for intermediate files.
    fn create_temporary_directory(&self) -> io::Result<Self::TemporaryDirectory>;

    /// Returns the absolute path of an existing file, with symbolic links resolved.
    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf>;

    /// Reads standard input to its end.
    fn read_stdin(&self) -> io::Result<Vec<u8>>;

    /// Writes and flushes standard output. A closed pipe is [`io::ErrorKind::BrokenPipe`].
    fn write_stdout(&self, bytes: &[u8]) -> io::Result<()>;

    /// Writes standard error. There is nowhere to report a failure.
    fn write_stderr(&self, text: &str);

    /// Whether a stream is a terminal.
    fn is_terminal(&self, stream: Stream) -> bool;

    /// Runs a process and waits for it to exit.
    fn run_process(&self, process: &Process) -> io::Result<ProcessOutput>;

    /// Returns the path that the executable `name` would have in each directory of `PATH`.
    fn list_path_candidates(&self, name: &str) -> Vec<PathBuf>;

    /// Returns the command line that starts `wasm-suspend-opt`, as absolute paths.
    fn get_opt_command(&self) -> io::Result<Vec<PathBuf>>;

    /// Returns the value of an environment variable.
    fn get_variable(&self, name: &str) -> Option<String>;

    /// Returns the time since the command started.
    fn get_elapsed_time(&self) -> Duration;
}
