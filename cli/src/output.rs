//! Writes results so that a failure changes no file.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::host::Host;

/// Returns the path that denotes standard input or output.
pub fn get_standard_stream_path() -> &'static Path {
    Path::new("-")
}

/// Writes all results. No file changes until every one has been stored in full.
pub fn write_all(host: &impl Host, results: &[(PathBuf, Vec<u8>)]) -> Result<()> {
    let (printed, files): (Vec<_>, Vec<_>) =
        results.iter().partition(|(path, _)| path == get_standard_stream_path());
    let mut staged_files = Vec::new();
    for (path, bytes) in files {
        let staged = host.stage_file(path, bytes).with_context(|| format_write_error(path))?;
        staged_files.push((path, staged));
    }
    for (_, bytes) in printed {
        write_stdout(host, bytes)?;
    }
    staged_files.into_iter().try_for_each(|(path, staged)| {
        host.commit_file(staged).with_context(|| format_write_error(path))
    })
}

pub fn write_file(host: &impl Host, path: &Path, bytes: &[u8]) -> Result<()> {
    let result = host.stage_file(path, bytes).and_then(|staged| host.commit_file(staged));
    result.with_context(|| format_write_error(path))
}

/// A closed pipe is not an error.
pub fn write_stdout(host: &impl Host, bytes: &[u8]) -> Result<()> {
    match host.write_stdout(bytes) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result.with_context(|| format_write_error(get_standard_stream_path())),
    }
}

pub fn create_directory(host: &impl Host, path: &Path) -> Result<()> {
    host.create_directory(path)
        .with_context(|| format!("cannot create the directory {}", path.display()))
}

fn format_write_error(path: &Path) -> String {
    format!("cannot write {}", describe_path(path))
}

/// Returns the name of an output for a message.
pub fn describe_path(path: &Path) -> String {
    if path == get_standard_stream_path() {
        "standard output".into()
    } else {
        path.display().to_string()
    }
}
