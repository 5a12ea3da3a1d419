//! Lists of patterns, in Binaryen's format: one a line, or on one line with commas between.

use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::console::Console;
use crate::host::Host;
use crate::input;

/// The patterns given to a flag, with each `@FILE` replaced by those in the file.
pub fn expand_patterns<H: Host>(
    host: &H,
    console: &Console<H>,
    values: &[String],
) -> Result<Vec<String>> {
    let mut patterns = Vec::new();
    for value in values {
        match value.strip_prefix('@') {
            Some(escaped) if escaped.starts_with('@') => patterns.push(escaped.into()),
            Some(path) => {
                let listed =
                    read_list(host, path).with_context(|| format!("in the list `{value}`"))?;
                if listed.is_empty() {
                    console
                        .print_warning(&format!("the list `{value}` is empty, so it is ignored"));
                }
                patterns.extend(listed);
            }
            None => patterns.push(value.clone()),
        }
    }
    Ok(patterns)
}

fn read_list(host: &impl Host, path: &str) -> Result<Vec<String>> {
    Ok(split_list(&input::read_text(host, Path::new(path))?)?
        .into_iter()
        .map(String::from)
        .collect())
}

/// Splits a list, dropping blank entries and the spaces around each.
pub fn split_list(list: &str) -> Result<Vec<&str>> {
    const LINE_ENDS: [char; 2] = ['\n', '\r'];
    let list = list.trim();
    let entries =
        if list.contains(LINE_ENDS) { list.split(LINE_ENDS).collect() } else { split_line(list)? };
    Ok(entries.into_iter().map(str::trim).filter(|entry| !entry.is_empty()).collect())
}

/// Splits at the commas outside brackets, so that a C++ signature stays whole.
fn split_line(line: &str) -> Result<Vec<&str>> {
    let mut depth = 0_usize;
    let entries: Vec<&str> = line
        .split(|character| {
            match character {
                '(' | '<' | '[' | '{' => depth += 1,
                ')' | '>' | ']' | '}' => depth = depth.saturating_sub(1),
                _ => {}
            }
            character == ',' && depth == 0
        })
        .collect();
    match entries.last() {
        Some(last) if depth > 0 && last.contains(',') => bail!(
            "cannot tell which commas separate the names in `{last}`: a bracket is not closed\n  \
             help: put one name on each line"
        ),
        _ => Ok(entries),
    }
}
