//! What the command does on a terminal and in a slow run, on a host that pretends both.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use wasm_suspend_cli::{Host, Process, ProcessOutput, Stream};

/// Every stream is a terminal, every file holds `app.wat`, and files written are lost.
#[derive(Default)]
struct Terminal {
    variables: Vec<(&'static str, &'static str)>,
    elapsed: Duration,
    screen: Mutex<String>,
}

impl Terminal {
    fn run(self, command: &str) -> (u8, String) {
        let status = wasm_suspend_cli::run(command.split_whitespace().map(Into::into), &self);
        (status, self.screen.into_inner().unwrap())
    }
}

impl Host for Terminal {
    type StagedFile = ();
    type TemporaryDirectory = PathBuf;

    fn read_file(&self, _: &Path) -> io::Result<Vec<u8>> {
        Ok(include_bytes!("app.wat").into())
    }
    fn stage_file(&self, _: &Path, _: &[u8]) -> io::Result<()> {
        Ok(())
    }
    fn commit_file(&self, (): ()) -> io::Result<()> {
        Ok(())
    }
    fn set_executable(&self, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
    fn create_directory(&self, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
    fn create_temporary_directory(&self) -> io::Result<PathBuf> {
        Err(io::ErrorKind::Unsupported.into())
    }
    fn run_process(&self, _: &Process) -> io::Result<ProcessOutput> {
        Err(io::ErrorKind::Unsupported.into())
    }
    fn get_opt_command(&self) -> io::Result<Vec<PathBuf>> {
        Err(io::ErrorKind::Unsupported.into())
    }
    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(path.into())
    }
    fn list_path_candidates(&self, _: &str) -> Vec<PathBuf> {
        Vec::new()
    }
    fn read_stdin(&self) -> io::Result<Vec<u8>> {
        panic!("it would wait for the user to type a module")
    }
    fn write_stdout(&self, bytes: &[u8]) -> io::Result<()> {
        self.write_stderr(&String::from_utf8_lossy(bytes));
        Ok(())
    }
    fn write_stderr(&self, text: &str) {
        self.screen.lock().unwrap().push_str(text);
    }
    fn is_terminal(&self, _: Stream) -> bool {
        true
    }
    fn get_variable(&self, name: &str) -> Option<String> {
        self.variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string())
    }
    fn get_elapsed_time(&self) -> Duration {
        self.elapsed
    }
}

fn slow() -> Terminal {
    Terminal { elapsed: Duration::from_secs(2), ..Terminal::default() }
}

#[test]
fn prints_a_summary_of_one_line() {
    let (status, screen) = Terminal::default().run("in -o out --import env.sleep");
    assert_eq!((status, screen.lines().count()), (0, 1));
    assert!(screen.starts_with("instrumented 3 of 6 functions for 1 import: "), "{screen}");
}

#[test]
fn shows_progress_in_a_slow_run_and_then_erases_it() {
    let (_, screen) = slow().run("in -o out");
    assert!(screen.starts_with("\rtransforming: "), "{screen:?}");
    assert!(screen.contains("   \rinstrumented "), "{screen:?}");
}

#[test]
fn quiet_says_nothing() {
    assert_eq!(slow().run("in -o out --quiet"), (0, String::new()));
}

#[test]
fn prints_wat_but_never_wasm() {
    for command in ["in", "in -o -", "--companion -"] {
        let (status, screen) = Terminal::default().run(command);
        assert_eq!(status, 2);
        assert!(screen.contains("will not write wasm to a terminal"), "{screen}");
    }
    assert!(Terminal::default().run("in -t").1.starts_with("(module"));
}

#[test]
fn does_not_wait_for_a_module_to_be_typed() {
    let (status, screen) = Terminal::default().run("");
    assert_eq!(status, 2);
    assert!(screen.contains("no input"), "{screen}");
}

#[test]
fn colours_unless_told_not_to() {
    for command in ["in -o out --import nothing", "--no-such-flag", "--help"] {
        for (variables, flag, coloured) in [
            (vec![], "", true),
            (vec![], "--color never", false),
            (vec![("NO_COLOR", "1")], "", false),
            (vec![("NO_COLOR", "")], "", true),
            (vec![("NO_COLOR", "1")], "--color=always", true),
            (vec![("TERM", "dumb")], "", false),
        ] {
            let host = Terminal { variables, ..Terminal::default() };
            let (_, screen) = host.run(&format!("{flag} {command}"));
            assert_eq!(screen.contains('\x1b'), coloured, "{flag} {command}: {screen:?}");
        }
    }
}
