//! Prints errors, warnings, progress and the summary.

use std::ffi::OsString;
use std::fmt::Display;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use clap::builder::StyledStr;
use clap::builder::styling::{AnsiColor, Style};
use clap::{ColorChoice, CommandFactory};
use wasm_suspend::{ErrorKind, Report};

use crate::args::{Args, find_flag_value};
use crate::host::{Host, Stream};
use crate::output;

const FAILURE_STATUS: u8 = 1;
const USAGE_STATUS: u8 = 2;
const PROGRESS_DELAY: Duration = Duration::from_secs(1);

/// An error in the command line itself.
pub fn usage_error(message: impl Display) -> anyhow::Error {
    Args::command().error(clap::error::ErrorKind::ArgumentConflict, message).into()
}

pub struct Console<'a, H> {
    host: &'a H,
    color: ColorChoice,
}

impl<'a, H: Host> Console<'a, H> {
    /// Finds `--color` without the parser, whose own errors and help obey it.
    pub fn new(host: &'a H, arguments: &[OsString]) -> Self {
        let color = find_flag_value(arguments, "--color").and_then(|value| value.parse().ok());
        Self { host, color: color.unwrap_or_default() }
    }

    /// Prints the help or the version, which clap delivers as errors.
    pub fn print_help(&self, help: &clap::Error) -> Result<()> {
        output::write_stdout(self.host, self.render_text(&help.render(), Stream::Stdout).as_bytes())
    }

    /// Prints an error with its causes, and returns the exit status.
    pub fn print_error(&self, error: &anyhow::Error) -> u8 {
        if let Some(error) = error.downcast_ref::<clap::Error>() {
            self.host.write_stderr(&self.render_text(&error.render(), Stream::Stderr));
            return USAGE_STATUS;
        }
        self.print_labeled("error", AnsiColor::Red, &format!("{error:#}"));
        match error.downcast_ref().map(wasm_suspend::Error::kind) {
            Some(ErrorKind::Options) => USAGE_STATUS,
            _ => FAILURE_STATUS,
        }
    }

    pub fn print_warning(&self, message: &str) {
        self.print_labeled("warning", AnsiColor::Yellow, message);
    }

    /// Runs `work`, showing the progress that it reports once it has taken a while.
    pub fn run_with_progress<T>(
        &self,
        args: &Args,
        work: impl FnOnce(&(dyn Fn(f32) + Sync)) -> T,
    ) -> T {
        if !self.is_interactive(args) {
            return work(&|_| ());
        }
        let shown: Mutex<Option<u8>> = Mutex::new(None);
        let result = work(&|fraction| {
            let percent = (fraction * 100.0) as u8;
            if self.host.get_elapsed_time() > PROGRESS_DELAY
                && let Ok(mut shown) = shown.try_lock()
                && *shown < Some(percent)
            {
                *shown = Some(percent);
                self.host.write_stderr(&format!("\r{}", format_progress(percent)));
            }
        });
        if let Ok(Some(percent)) = shown.into_inner() {
            self.host.write_stderr(&format!("\r{}\r", " ".repeat(format_progress(percent).len())));
        }
        result
    }

    pub fn print_summary(&self, args: &Args, prefix: &str, report: &Report) {
        if args.verbose {
            self.host.write_stderr(&report.reasons());
        } else if !self.is_interactive(args) {
            return;
        }
        let growth = (report.output_bytes as f64 / report.input_bytes as f64 - 1.0) * 100.0;
        let imports = report.imports.len();
        self.host.write_stderr(&format!(
            "{prefix}instrumented {} of {} functions for {imports} import{}: {} -> {} bytes ({growth:+.0}%)\n",
            report.instrumented,
            report.defined,
            if imports == 1 { "" } else { "s" },
            report.input_bytes,
            report.output_bytes,
        ));
    }

    fn is_interactive(&self, args: &Args) -> bool {
        !args.quiet && self.host.is_terminal(Stream::Stderr)
    }

    fn print_labeled(&self, label: &str, color: AnsiColor, message: &str) {
        let style =
            if self.is_colored(Stream::Stderr) { color.on_default().bold() } else { Style::new() };
        self.host.write_stderr(&format!("{style}{label}:{style:#} {message}\n"));
    }

    fn render_text(&self, text: &StyledStr, stream: Stream) -> String {
        if self.is_colored(stream) { text.ansi().to_string() } else { text.to_string() }
    }

    fn is_colored(&self, stream: Stream) -> bool {
        match self.color {
            ColorChoice::Always => true,
            ColorChoice::Never => false,
            ColorChoice::Auto => {
                self.host.is_terminal(stream)
                    && self.host.get_variable("NO_COLOR").is_none_or(|value| value.is_empty())
                    && self.host.get_variable("TERM").is_none_or(|value| value != "dumb")
            }
        }
    }
}

fn format_progress(percent: u8) -> String {
    format!("transforming: {percent}%")
}
