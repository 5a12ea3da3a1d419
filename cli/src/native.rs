//! The operating system as a [`Host`].

use std::env;
use std::fs::{self, File, Permissions};
use std::io::{self, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use tempfile::{TempDir, TempPath};

use crate::host::{Host, Process, ProcessOutput, Stream};

/// The operating system.
#[derive(Debug)]
pub struct NativeHost {
    start: Instant,
}

impl Default for NativeHost {
    fn default() -> Self {
        Self { start: Instant::now() }
    }
}

impl Host for NativeHost {
    /// A temporary file and where it goes. A device or a pipe has neither: it is written at once.
    type StagedFile = Option<(TempPath, PathBuf)>;
    type TemporaryDirectory = TempDir;

    fn read_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        fs::read(path)
    }

    fn stage_file(&self, path: &Path, bytes: &[u8]) -> io::Result<Self::StagedFile> {
        // A rename would replace a read-only file, a link or a device without asking.
        let (target, permissions) = match File::options().write(true).open(path) {
            Ok(mut file) => {
                let metadata = file.metadata()?;
                if !metadata.is_file() {
                    return file.write_all(bytes).map(|()| None);
                }
                (fs::canonicalize(path)?, Some(metadata.permissions()))
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => (follow_link(path), None),
            Err(error) => return Err(error),
        };
        Ok(Some((write_temporary_file(&target, bytes, permissions)?, target)))
    }

    fn commit_file(&self, staged: Self::StagedFile) -> io::Result<()> {
        staged.map_or(Ok(()), |(temporary, target)| Ok(temporary.persist(target)?))
    }

    fn set_executable(&self, path: &Path) -> io::Result<()> {
        cfg_select! {
            unix => fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755)),
            _ => Err(io::Error::other(format!("{} needs a POSIX shell", path.display()))),
        }
    }

    fn create_directory(&self, path: &Path) -> io::Result<()> {
        fs::create_dir_all(path)
    }

    fn create_temporary_directory(&self) -> io::Result<TempDir> {
        TempDir::with_prefix("wasm-suspend-")
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        fs::canonicalize(path)
    }

    fn read_stdin(&self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn write_stdout(&self, bytes: &[u8]) -> io::Result<()> {
        let mut stdout = io::stdout().lock();
        stdout.write_all(bytes)?;
        stdout.flush()
    }

    fn write_stderr(&self, text: &str) {
        let _ = io::stderr().write_all(text.as_bytes());
    }

    fn is_terminal(&self, stream: Stream) -> bool {
        match stream {
            Stream::Stdin => io::stdin().is_terminal(),
            Stream::Stdout => io::stdout().is_terminal(),
            Stream::Stderr => io::stderr().is_terminal(),
        }
    }

    fn run_process(&self, process: &Process) -> io::Result<ProcessOutput> {
        let mut command = Command::new(process.program);
        command.args(process.arguments).envs([process.variable]).stderr(Stdio::inherit());
        if !process.captures_stdout {
            command.stdin(Stdio::inherit()).stdout(Stdio::inherit());
        }
        let output = command.output()?;
        Ok(ProcessOutput { status: convert_status(output.status), stdout: output.stdout })
    }

    fn list_path_candidates(&self, name: &str) -> Vec<PathBuf> {
        let file_name = format!("{name}{}", env::consts::EXE_SUFFIX);
        let path = env::var_os("PATH").unwrap_or_default();
        // An empty entry is the working directory, and a bare name would be searched for again.
        env::split_paths(&path)
            .map(|directory| Path::new(".").join(directory).join(&file_name))
            .collect()
    }

    fn get_opt_command(&self) -> io::Result<Vec<PathBuf>> {
        let file_name = format!("wasm-suspend-opt{}", env::consts::EXE_SUFFIX);
        Ok(vec![fs::canonicalize(env::current_exe()?.with_file_name(file_name))?])
    }

    fn get_variable(&self, name: &str) -> Option<String> {
        env::var(name).ok()
    }

    fn get_elapsed_time(&self) -> Duration {
        self.start.elapsed()
    }
}

/// Encodes a terminating signal as a shell does.
fn convert_status(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal as u8;
    }
    status.code().and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX)
}

/// Where a link to a file that does not exist yet points.
fn follow_link(path: &Path) -> PathBuf {
    fs::read_link(path).map_or_else(|_| path.to_owned(), |to| follow_link(&path.with_file_name(to)))
}

/// Writes a temporary file in the target's directory, since a rename cannot cross file systems.
fn write_temporary_file(
    target: &Path,
    bytes: &[u8],
    permissions: Option<Permissions>,
) -> io::Result<TempPath> {
    let directory = target.parent().unwrap_or(target);
    // Opened by us, so that it gets the usual mode and errors do not mention its random name.
    let (mut file, path) = tempfile::Builder::new()
        .prefix(".wasm-suspend-")
        .make_in(directory, |path| File::create_new(path))?
        .into_parts();
    if let Some(permissions) = permissions {
        file.set_permissions(permissions)?;
    }
    file.write_all(bytes)?;
    Ok(path)
}
