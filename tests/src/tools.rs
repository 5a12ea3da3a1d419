//! Finds the pinned tools, and runs programs under a time limit.

use anyhow::{Context, Result, bail, ensure};
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use wait_timeout::ChildExt;

/// A path in the checkout.
pub fn get_checkout_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// The path of a tool that `scripts/tool` knows, installed on first use.
pub fn find_tool(name: &str) -> Result<PathBuf> {
    let mut command = Command::new(get_checkout_path("scripts/tool"));
    let output = command.arg(name).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8(output.stdout)?.trim().into())
}

/// Runs a program and gives what it printed. A failure is an error with that text.
pub fn run_command(command: &mut Command, timeout: Duration) -> Result<String> {
    let mut log = tempfile::tempfile()?;
    command.stdout(log.try_clone()?).stderr(log.try_clone()?);
    let mut child = command.spawn().with_context(|| format!("cannot run {command:?}"))?;
    let Some(status) = child.wait_timeout(timeout)? else {
        child.kill()?;
        child.wait()?;
        bail!("it did not finish in {timeout:?}: {command:?}");
    };
    let mut text = String::new();
    log.rewind()?;
    log.read_to_string(&mut text)?;
    ensure!(status.success(), "{text}");
    Ok(text)
}
