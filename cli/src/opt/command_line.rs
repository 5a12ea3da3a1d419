//! Parses a wasm-opt command line that contains `--asyncify`.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::binaryen::pass_arguments::PassArguments;

/// Which of several invocations of wasm-opt gets an option.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    First,
    All,
    Last,
}

/// The options that are forwarded unchanged: names, whether a value follows, and scope. Any other
/// flag with two dashes is a pass, except for `--enable-*` and `--disable-*`.
const FORWARDED_OPTIONS: [(&str, bool, Scope); 6] = [
    (
        "--mvp-features -mvp --all-features -all --detect-features --quiet -q --debug -d \
         --emit-module-names --no-validation -n --closed-world -cw --preserve-type-order \
         --generate-stack-ir --optimize-stack-ir --no-stack-ir --converge -c --emit-exnref \
         --experimental-new-eh --inline-functions-with-loops -ifwl --ignore-implicit-traps -iit \
         --traps-never-happen -tnh --low-memory-unused -lmu --fast-math -ffm \
         --zero-filled-memory -uim --expect-later-toolchain-opts",
        false,
        Scope::All,
    ),
    (
        "--always-inline-max-function-size -aimfs --flexible-inline-max-function-size -fimfs \
         --one-caller-inline-max-function-size -ocimfs --inline-max-combined-binary-size -imcbs \
         --partial-inlining-ifs -pii --skip-pass -sp",
        true,
        Scope::All,
    ),
    (
        "--translate-to-fuzz -ttf --fuzz-passes -fp --no-fuzz-memory --no-fuzz-oob \
         --fuzz-preserve-imports-exports --fuzz-against-js --fuzz-no-invokes --experimental-poppy",
        false,
        Scope::First,
    ),
    ("--initial-fuzz -if --fuzz-import --fuzz-hang-limit", true, Scope::First),
    // The first two are passes, but each invocation reads its features from that section.
    (
        "--strip-target-features --emit-target-features --print-stack-ir \
         --fuzz-exec-before -feh --fuzz-exec -fe",
        false,
        Scope::Last,
    ),
    (
        "--output-source-map-url -osu --fuzz-exec-second --extra-fuzz-command -efc \
         --emit-spec-wrapper --emit-wasm2c-wrapper -esw",
        true,
        Scope::Last,
    ),
];

/// A pass or an `-O` flag.
#[derive(Clone)]
pub struct Pass {
    /// The flag without its `=VALUE`.
    pub flag: String,
    /// The flag as it was given, and each `--pass-arg` whose key is the name of this pass.
    pub arguments: Vec<OsString>,
}

impl Pass {
    pub fn new(argument: &str) -> Self {
        let flag = argument.split_once('=').map_or(argument, |(flag, _)| flag);
        Self { flag: flag.into(), arguments: vec![argument.into()] }
    }

    /// Whether it is an `-O` flag, which runs the default optimization pipeline.
    pub fn is_pipeline(&self) -> bool {
        get_levels(&self.flag).is_some()
    }
}

#[derive(Default)]
pub struct CommandLine {
    pub input: Option<PathBuf>,
    pub output: Option<PathBuf>,
    pub input_source_map: Option<PathBuf>,
    pub output_source_map: Option<PathBuf>,
    pub emit_text: bool,
    pub debug_info: bool,
    /// The last level that is given applies to every pass outside an `-O` pipeline.
    pub optimize_level: u32,
    pub shrink_level: u32,
    pub options: Vec<(Scope, OsString)>,
    pub passes_before: Vec<Pass>,
    pub passes_after: Vec<Pass>,
    pub asyncify_arguments: PassArguments,
}

impl CommandLine {
    /// Returns `None` if the command is for wasm-opt alone: it does not run Asyncify exactly once,
    /// asks for help or the version, or has an error that wasm-opt will report.
    pub fn parse(arguments: &[OsString]) -> Option<Self> {
        let mut command = Self::default();
        let mut passes = Vec::new();
        let mut remaining = arguments.iter();
        while let Some(argument) = remaining.next() {
            match argument.to_str().filter(|text| text.starts_with('-') && *text != "-") {
                Some(text) => command.parse_flag(text, &mut remaining, &mut passes)?,
                None => set_once(&mut command.input, argument.into())?,
            }
        }
        let mut sequences = passes.split(|pass| pass.flag == "--asyncify");
        command.passes_before = sequences.next()?.to_vec();
        command.passes_after = sequences.next()?.to_vec();
        sequences.next().is_none().then_some(command)
    }

    fn parse_flag<'a>(
        &mut self,
        argument: &str,
        remaining: &mut impl Iterator<Item = &'a OsString>,
        passes: &mut Vec<Pass>,
    ) -> Option<()> {
        let (flag, attached_value) = split_flag(argument);
        let mut take_value =
            || attached_value.map(OsString::from).or_else(|| remaining.next().cloned());
        let forwarded =
            FORWARDED_OPTIONS.iter().find(|(names, ..)| names.split(' ').any(|name| name == flag));
        match flag {
            "--help" | "-h" | "--version" => return None,
            "--output" | "-o" => set_once(&mut self.output, take_value()?)?,
            "--input-source-map" | "-ism" => set_once(&mut self.input_source_map, take_value()?)?,
            "--output-source-map" | "-osm" => set_once(&mut self.output_source_map, take_value()?)?,
            "--emit-text" | "-S" => self.emit_text = true,
            "--debuginfo" | "-g" => self.debug_info = true,
            "--optimize-level" | "-ol" => self.optimize_level = parse_level(take_value()?)?,
            "--shrink-level" | "-s" => self.shrink_level = parse_level(take_value()?)?,
            "--pass-arg" | "-pa" => self.add_pass_argument(take_value()?.to_str()?, passes),
            _ if let Some(&(_, takes_value, scope)) = forwarded => {
                self.options.push((scope, flag.into()));
                if takes_value {
                    let value = take_value()?;
                    if matches!(flag, "--skip-pass" | "-sp") && value == "asyncify" {
                        return None;
                    }
                    self.options.push((scope, value));
                }
            }
            _ if flag.starts_with("--enable-") || flag.starts_with("--disable-") => {
                self.options.push((Scope::All, argument.into()));
            }
            _ if let Some(levels) = get_levels(flag) => {
                (self.optimize_level, self.shrink_level) = levels;
                passes.push(Pass::new(argument));
            }
            _ if flag.starts_with("--") => passes.push(Pass::new(argument)),
            _ => self.options.push((Scope::All, argument.into())),
        }
        Some(())
    }

    /// A key that is the name of a pass applies to the closest preceding instance of that pass.
    fn add_pass_argument(&mut self, argument: &str, passes: &mut [Pass]) {
        if self.asyncify_arguments.insert(argument) {
            return;
        }
        let key = argument.split_once('@').map_or(argument, |(key, _)| key);
        let flag = format!("--pass-arg={argument}").into();
        match passes.iter_mut().rfind(|pass| pass.flag.strip_prefix("--") == Some(key)) {
            Some(pass) => pass.arguments.push(flag),
            None => self.options.push((Scope::All, flag)),
        }
    }

    pub fn has_option(&self, names: &[&str]) -> bool {
        self.options.iter().any(|(_, option)| names.iter().any(|name| option == name))
    }

    pub fn has_pass(&self, flags: &[&str]) -> bool {
        let mut passes = self.passes_before.iter().chain(&self.passes_after);
        passes.any(|pass| flags.contains(&pass.flag.as_str()))
    }
}

/// Splits `--flag=VALUE`.
fn split_flag(argument: &str) -> (&str, Option<&str>) {
    argument.split_once('=').map_or((argument, None), |(flag, value)| (flag, Some(value)))
}

/// Returns the optimize level and the shrink level of an `-O` flag.
fn get_levels(flag: &str) -> Option<(u32, u32)> {
    match flag.strip_prefix("-O")? {
        "" | "s" => Some((2, 1)),
        "z" => Some((2, 2)),
        level => Some((level.parse().ok()?, 0)),
    }
}

fn parse_level(value: OsString) -> Option<u32> {
    value.to_str()?.parse().ok()
}

fn set_once(path: &mut Option<PathBuf>, value: OsString) -> Option<()> {
    path.replace(value.into()).is_none().then_some(())
}
