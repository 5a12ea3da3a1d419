//! The arguments of Binaryen's Asyncify pass: `--pass-arg=asyncify-KEY@VALUE`.

use std::collections::BTreeMap;

use anyhow::Result;
use wasm_suspend::Options;

use super::function_names::unescape_name;
use crate::lists;

/// The keys whose value is a list, with the equivalent flag.
const IMPORT_LIST: (&str, &str) = ("imports", "--import");
const FUNCTION_LISTS: [(&str, &str); 3] =
    [("removelist", "--remove"), ("addlist", "--add"), ("onlylist", "--only")];

/// The keys without a value, with the equivalent flag.
const SWITCHES: [(&str, &str); 6] = [
    ("propagate-addlist", "--propagate-add"),
    ("ignore-imports", "--ignore-imports"),
    ("ignore-indirect", "--ignore-indirect"),
    ("import-globals", "--import-globals"),
    ("export-globals", "--export-globals"),
    ("verbose", "--verbose"),
];

/// `asserts` is the default here, and a suspension in a `catch` block needs no exemption.
const OTHER_KEYS: [&str; 5] = [
    "memory",
    "in-secondary-memory",
    "secondary-memory-size",
    "asserts",
    "ignore-unwind-from-catch",
];

/// Values by key, without the `asyncify-` prefix.
#[derive(Default)]
pub struct PassArguments(BTreeMap<String, String>);

impl PassArguments {
    /// Records a `KEY@VALUE`, or returns `false` if it is for another pass. As in wasm-opt, the last
    /// value for a key takes effect.
    pub fn insert(&mut self, argument: &str) -> bool {
        let (name, value) = argument.split_once('@').unwrap_or((argument, ""));
        let key = match name.strip_prefix("asyncify-") {
            Some("blacklist") => "removelist",
            Some("whitelist") => "onlylist",
            Some("relocatable") => "import-globals",
            Some(key) => key,
            None => return false,
        };
        self.0.insert(key.into(), value.into());
        true
    }

    pub fn contains(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn has_function_list(&self) -> bool {
        FUNCTION_LISTS.iter().any(|(key, _)| self.0.get(*key).is_some_and(|list| !list.is_empty()))
    }

    /// Returns a message for each key that Binaryen does not define.
    pub fn describe_unknown_keys(&self) -> impl Iterator<Item = String> {
        let is_known = |key: &str| {
            let mut with_flags = FUNCTION_LISTS.iter().chain(&SWITCHES).chain([&IMPORT_LIST]);
            with_flags.any(|&(known_key, _)| known_key == key) || OTHER_KEYS.contains(&key)
        };
        let unknown_keys = self.0.keys().filter(move |key| !is_known(key));
        unknown_keys.map(|key| format!("`asyncify-{key}` is not an argument of --asyncify"))
    }

    /// Returns the equivalent flags of `wasm-suspend`.
    pub fn to_flags(&self) -> Result<Vec<String>> {
        let mut flags = Vec::new();
        for (key, flag) in FUNCTION_LISTS.into_iter().chain([IMPORT_LIST]) {
            if let Some(list) = self.0.get(key) {
                flags.extend(convert_list(flag, list)?);
            }
        }
        let switches = SWITCHES.into_iter().filter(|(key, _)| self.contains(key));
        flags.extend(switches.map(|(_, flag)| flag.to_owned()));
        flags.extend(self.0.get("memory").map(|name| format!("--memory={name}")));
        if self.contains("in-secondary-memory") {
            let page_count = self.0.get("secondary-memory-size").map_or("1", String::as_str);
            flags.push(format!("--secondary-memory={page_count}"));
        }
        Ok(flags)
    }
}

fn convert_list(flag: &str, list: &str) -> Result<Vec<String>> {
    if list.starts_with('@') {
        return Ok(vec![format!("{flag}={list}")]);
    }
    let to_flag = |pattern: &str| {
        let escape = if pattern.starts_with('@') { "@" } else { "" };
        format!("{flag}={escape}{pattern}")
    };
    Ok(lists::split_list(list)?.into_iter().map(to_flag).collect())
}

/// Makes the function lists match `function_names`, which are Binaryen's, in either of its spellings.
pub fn set_function_names(options: &mut Options, function_names: Vec<String>) {
    let lists = &mut options.lists;
    for pattern in lists.remove.iter_mut().chain(&mut lists.add).chain(&mut lists.only) {
        *pattern = unescape_name(pattern);
    }
    lists.function_names = Some(function_names);
}
