//! Translates the flags of `wasm-opt --asyncify` into those of `wasm-suspend`.

use std::ffi::OsString;

use anyhow::Result;
use clap::CommandFactory;

use super::pass_arguments::PassArguments;
use crate::args::{Args, find_flag_value};
use crate::console::usage_error;

/// Flags that we have under another name.
const RENAMED_FLAGS: [(&str, &str); 6] = [
    ("--asyncify", "--abi=asyncify"),
    ("-S", "--wat"),
    ("--emit-text", "--wat"),
    ("-ism", "--input-source-map"),
    ("-osm", "--output-source-map"),
    ("-osu", "--output-source-map-url"),
];

pub struct Translation {
    pub arguments: Vec<OsString>,
    /// Whether a function list is a `--pass-arg`, and so refers to functions as Binaryen does.
    pub uses_binaryen_names: bool,
}

/// Rewrites wasm-opt's spellings. A command line that does not ask for its ABI is left alone.
pub fn translate_arguments(arguments: Vec<OsString>) -> Result<Translation> {
    let asyncify = arguments.iter().any(|argument| argument == "--asyncify")
        || find_flag_value(&arguments, "--abi") == Some("asyncify");
    if !asyncify {
        return match find_flag_value(&arguments, "--pass-arg") {
            Some(_) => Err(usage_error("--pass-arg needs --asyncify")),
            None => Ok(Translation { arguments, uses_binaryen_names: false }),
        };
    }

    let mut translated = Vec::new();
    let mut pass_arguments = PassArguments::default();
    let mut rest = arguments.into_iter();
    while let Some(argument) = rest.next() {
        let Some(text) = argument.to_str().filter(|text| text.starts_with('-') && *text != "-")
        else {
            translated.push(argument);
            continue;
        };
        let (flag, attached) = text.split_once('=').map_or((text, None), |(f, v)| (f, Some(v)));
        let mut value = || {
            let next = || rest.next()?.into_string().ok();
            let value = attached.map(String::from).or_else(next);
            value.ok_or_else(|| usage_error(format!("{flag} needs a value")))
        };
        match flag {
            "--" => {
                translated.push(argument);
                translated.extend(rest.by_ref());
            }
            "--pass-arg" | "-pa" => {
                let value = value()?;
                if !pass_arguments.insert(&value) {
                    let key = value.split('@').next().unwrap_or_default();
                    return Err(reject_flag(&format!("--pass-arg={key}")));
                }
            }
            "--optimize-level" | "-ol" | "--shrink-level" | "-s" => drop(value()?),
            _ if is_ignored(flag) => {}
            _ => match RENAMED_FLAGS.iter().find(|(binaryen_flag, _)| *binaryen_flag == flag) {
                Some((_, name)) => translated.push(text.replacen(flag, name, 1).into()),
                None if is_native_flag(flag) => translated.push(argument),
                None => return Err(reject_flag(flag)),
            },
        }
    }
    if let Some(message) = pass_arguments.describe_unknown_keys().next() {
        return Err(usage_error(message));
    }
    let flags = pass_arguments.to_flags().map_err(usage_error)?;
    Ok(Translation {
        arguments: flags.into_iter().map(OsString::from).chain(translated).collect(),
        uses_binaryen_names: pass_arguments.has_function_list(),
    })
}

/// We need no feature flags, do not optimise, and always keep names and debug information.
fn is_ignored(flag: &str) -> bool {
    flag.starts_with("--enable-")
        || flag.starts_with("--disable-")
        || matches!(
            flag,
            "--all-features" | "-all" | "--mvp-features" | "-mvp" | "--detect-features"
        )
        || matches!(flag, "-O" | "-O0" | "-O1" | "-O2" | "-O3" | "-O4" | "-Os" | "-Oz")
        || matches!(flag, "-g" | "--debuginfo")
}

/// wasm-opt has long flags with one dash, such as `-tnh`, which must not be read as `-t -n -h`.
fn is_native_flag(flag: &str) -> bool {
    let mut command = Args::command();
    command.build();
    command.get_arguments().any(|argument| {
        argument.get_long().is_some_and(|long| flag.strip_prefix("--") == Some(long))
            || argument.get_short().is_some_and(|short| flag == format!("-{short}"))
    })
}

fn reject_flag(flag: &str) -> anyhow::Error {
    usage_error(format!(
        "`{flag}` is not supported\n  \
         help: of wasm-opt's passes only --asyncify is; wasm-suspend-opt takes all of them"
    ))
}
