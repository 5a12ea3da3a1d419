//! Runs each file of `tests/cli`, which tests the command, and of `tests/codegen`, which shows the
//! generated code. `tests/cli/readme.wat` explains their format.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Result, ensure};
use libtest_mimic::{Arguments, Trial};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn main() -> Result<()> {
    let mut trials = Vec::new();
    for directory in ["cli", "codegen"] {
        for entry in fs::read_dir(Path::new(ROOT).join("tests").join(directory))? {
            let path = entry?.path();
            if let Some(name) =
                path.file_name().and_then(|name| name.to_str()?.strip_suffix(".wat"))
            {
                trials.push(Trial::test(format!("{directory}/{name}"), move || Ok(check(&path)?)));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

fn check(case: &Path) -> Result<()> {
    let directory = tempfile::tempdir()?;
    let app = Path::new(ROOT).join("tests/app.wat");
    fs::copy(case, directory.path().join("case.wat"))?;
    fs::copy(&app, directory.path().join("app.wat"))?;
    fs::write(directory.path().join("app.wasm"), wat::parse_file(app)?)?;

    let mut transcript = String::new();
    for line in fs::read_to_string(case)?.lines() {
        if let Some((verb @ (";; RUN" | ";; FAIL"), command)) = line.split_once(": ") {
            transcript += &run(command, verb == ";; RUN", directory.path())?;
        }
    }
    ensure!(!transcript.is_empty(), "it has no RUN or FAIL line");

    let expectation = case.with_extension("out");
    if env::var_os("BLESS").is_some() {
        fs::write(&expectation, &transcript)?;
    }
    let expected = fs::read_to_string(&expectation).unwrap_or_default();
    ensure!(
        transcript == expected,
        "expected:\n{expected}\ngot (BLESS=1 accepts it):\n{transcript}"
    );
    Ok(())
}

/// Runs a command, and returns it with what it printed.
fn run(command: &str, should_succeed: bool, directory: &Path) -> Result<String> {
    let mut path = vec![PathBuf::from(env!("CARGO_BIN_EXE_wasm-suspend")).with_file_name("")];
    path.push(Path::new(ROOT).join("tests/bin"));
    path.extend(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    let output = Command::new("bash")
        .args(["-e", "-o", "pipefail", "-c", command])
        .current_dir(directory)
        .env("PATH", env::join_paths(path)?)
        .env("DOCS", Path::new(ROOT).join("../docs"))
        .stdin(Stdio::null())
        .output()?;

    let mut text = format!("$ {command}\n{}", String::from_utf8_lossy(&output.stdout));
    for line in String::from_utf8_lossy(&output.stderr).lines() {
        text += format!("! {line}").trim_end();
        text.push('\n');
    }
    if !output.status.success() {
        text += &format!("[{}]\n", output.status);
    }
    ensure!(output.status.success() == should_succeed, "it ended the wrong way:\n{text}");
    Ok(text.replace(env!("CARGO_PKG_VERSION"), "VERSION"))
}
