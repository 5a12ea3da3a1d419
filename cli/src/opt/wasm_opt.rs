//! Finds and runs Binaryen's wasm-opt.
//!
//! A `wasm-opt` on `PATH` may be this command again, behind a link, a copy or a script. So each
//! child process gets [`NESTED_VARIABLE`], and a `wasm-suspend-opt` that sees it exits at once with
//! [`NESTED_STATUS`]. The search then continues with the next candidate.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::host::{Host, Process, ProcessOutput};

/// Names Binaryen's wasm-opt, and takes precedence over `PATH`.
pub const PATH_VARIABLE: &str = "WASM_SUSPEND_WASM_OPT";
pub const NESTED_VARIABLE: &str = "WASM_SUSPEND_OPT_NESTED";
/// wasm-opt itself exits with 0 or 1, or is terminated by a signal.
pub const NESTED_STATUS: u8 = 113;

const INSTALL_HELP: &str = "install Binaryen (`npm install --global binaryen`, `brew install \
    binaryen` or `apt install binaryen`), or set WASM_SUSPEND_WASM_OPT to the path of its wasm-opt";

/// Runs wasm-opt with the standard streams of this process, and returns its exit status.
pub fn run_wasm_opt(host: &impl Host, arguments: &[OsString]) -> Result<u8> {
    Ok(run_first_candidate(host, arguments, false)?.1.status)
}

/// Returns the path of wasm-opt.
pub fn find_wasm_opt(host: &impl Host) -> Result<PathBuf> {
    Ok(run_first_candidate(host, &["--version".into()], true)?.0)
}

/// Returns the `N` of `wasm-opt version N`.
pub fn get_version(host: &impl Host) -> Result<Option<u32>> {
    let (_, output) = run_first_candidate(host, &["--version".into()], true)?;
    let text = String::from_utf8_lossy(&output.stdout);
    Ok(text.split_whitespace().nth(2).and_then(|version| version.parse().ok()))
}

fn run_first_candidate(
    host: &impl Host,
    arguments: &[OsString],
    captures_stdout: bool,
) -> Result<(PathBuf, ProcessOutput)> {
    let run = |program: &Path| {
        let variable = (NESTED_VARIABLE, "1");
        host.run_process(&Process { program, arguments, variable, captures_stdout })
    };
    if let Some(path) = host.get_variable(PATH_VARIABLE).filter(|path| !path.is_empty()) {
        let output = run(Path::new(&path))
            .with_context(|| format!("cannot run `{path}`, which {PATH_VARIABLE} names"))?;
        if output.status == NESTED_STATUS {
            bail!(
                "{PATH_VARIABLE} names `{path}`, which is wasm-suspend-opt\n  help: {INSTALL_HELP}"
            );
        }
        return Ok((path.into(), output));
    }
    for candidate in host.list_path_candidates("wasm-opt") {
        use io::ErrorKind::{NotADirectory, NotFound, PermissionDenied};
        match run(&candidate) {
            Ok(output) if output.status == NESTED_STATUS => {}
            Ok(output) => return Ok((candidate, output)),
            Err(error) if matches!(error.kind(), NotFound | NotADirectory | PermissionDenied) => {}
            Err(error) => bail!("cannot run {}: {error}", candidate.display()),
        }
    }
    bail!("cannot find Binaryen's wasm-opt on PATH\n  help: {INSTALL_HELP}")
}
