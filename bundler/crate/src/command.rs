//! The commands, with the services of `bundler/src/cli/services.ts` as their [`Host`].

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{io, iter};

use wasm_suspend_cli::{Host, Process, ProcessOutput, Stream};

use crate::bridge::{self, ask, ask_text, tell};

/// Runs the command that the host names, and returns its exit status.
#[unsafe(no_mangle)]
extern "C" fn command() -> u32 {
    bridge::report_panics();
    let arguments = iter::from_fn(|| ask_text("takeArgument", &[])).map(OsString::from);
    match ask_text("getCommandName", &[]).as_deref() {
        Some("wasm-suspend-opt") => wasm_suspend_cli::run_opt(arguments, &NodeHost).into(),
        _ => wasm_suspend_cli::run(arguments, &NodeHost).into(),
    }
}

struct NodeHost;

/// The host's handle for staged contents.
struct StagedFile(Vec<u8>);

impl Drop for StagedFile {
    fn drop(&mut self) {
        tell("discardFile", &[&self.0]);
    }
}

impl Host for NodeHost {
    type StagedFile = StagedFile;
    /// The host deletes it when the command exits.
    type TemporaryDirectory = PathBuf;

    fn read_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        call_fallible("readFile", &[encode(path)])
    }

    fn stage_file(&self, path: &Path, bytes: &[u8]) -> io::Result<StagedFile> {
        call_fallible("stageFile", &[encode(path), bytes]).map(StagedFile)
    }

    fn commit_file(&self, staged: StagedFile) -> io::Result<()> {
        call_fallible("commitFile", &[&staged.0]).map(drop)
    }

    fn set_executable(&self, path: &Path) -> io::Result<()> {
        call_fallible("setExecutable", &[encode(path)]).map(drop)
    }

    fn create_directory(&self, path: &Path) -> io::Result<()> {
        call_fallible("createDirectory", &[encode(path)]).map(drop)
    }

    fn create_temporary_directory(&self) -> io::Result<PathBuf> {
        call_fallible("createTemporaryDirectory", &[]).map(|reply| decode_path(&reply))
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        call_fallible("canonicalize", &[encode(path)]).map(|reply| decode_path(&reply))
    }

    fn read_stdin(&self) -> io::Result<Vec<u8>> {
        call_fallible("readStdin", &[])
    }

    fn write_stdout(&self, bytes: &[u8]) -> io::Result<()> {
        call_fallible("writeStdout", &[bytes]).map(drop)
    }

    fn write_stderr(&self, text: &str) {
        tell("writeStderr", &[text.as_bytes()]);
    }

    fn is_terminal(&self, stream: Stream) -> bool {
        let descriptor = match stream {
            Stream::Stdin => b"0",
            Stream::Stdout => b"1",
            Stream::Stderr => b"2",
        };
        ask("isTerminal", &[descriptor]).is_some()
    }

    fn run_process(&self, process: &Process) -> io::Result<ProcessOutput> {
        let stdout_mode = if process.captures_stdout { "pipe" } else { "inherit" };
        let (name, value) = process.variable;
        let mut parts =
            vec![encode(stdout_mode), encode(name), encode(value), encode(process.program)];
        parts.extend(process.arguments.iter().map(encode));
        // The reply is the status, followed by standard output.
        let mut stdout = call_fallible("runProcess", &parts)?;
        Ok(ProcessOutput { status: stdout.remove(0), stdout })
    }

    fn list_path_candidates(&self, name: &str) -> Vec<PathBuf> {
        decode_paths(&ask("listPathCandidates", &[name.as_bytes()]).unwrap_or_default())
    }

    fn get_opt_command(&self) -> io::Result<Vec<PathBuf>> {
        call_fallible("getOptCommand", &[]).map(|reply| decode_paths(&reply))
    }

    fn get_variable(&self, name: &str) -> Option<String> {
        ask_text("getVariable", &[name.as_bytes()])
    }

    fn get_elapsed_time(&self) -> Duration {
        let milliseconds =
            ask_text("getElapsedMilliseconds", &[]).and_then(|text| text.parse().ok());
        Duration::from_millis(milliseconds.unwrap_or(0))
    }
}

fn encode(text: &(impl AsRef<OsStr> + ?Sized)) -> &[u8] {
    text.as_ref().as_encoded_bytes()
}

fn decode_path(bytes: &[u8]) -> PathBuf {
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// Decodes a list whose separator is NUL.
fn decode_paths(bytes: &[u8]) -> Vec<PathBuf> {
    bytes.split(|&byte| byte == 0).map(decode_path).collect()
}

/// Calls a service that signals an error by giving no reply.
fn call_fallible(service: &str, arguments: &[&[u8]]) -> io::Result<Vec<u8>> {
    ask(service, arguments).ok_or_else(|| {
        let kind = match ask_text("getErrorCode", &[]).as_deref() {
            Some("EPIPE") => io::ErrorKind::BrokenPipe,
            Some("ENOENT") => io::ErrorKind::NotFound,
            Some("ENOTDIR") => io::ErrorKind::NotADirectory,
            Some("EACCES") => io::ErrorKind::PermissionDenied,
            _ => io::ErrorKind::Other,
        };
        io::Error::new(kind, ask_text("getErrorMessage", &[]).unwrap_or_default())
    })
}
