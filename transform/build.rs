//! Assembles the companion from the WAT templates in `companion/`.
//!
//! | Template | Expands to |
//! |---|---|
//! | `;; @define NAME 4`, then `{NAME}` or `{NAME\|OTHER}` | the number, or the bitwise or of several |
//! | `;; @for count 1..=8 type i32 suffix w` up to `;; @end` | one copy for each count; `\|` adds more |
//! | `{count}`, `{bytes}`, `{type}`, `{suffix}` | their values in that copy. A suffix of `_` is empty |
//! | `{each TEXT}` | `TEXT` for each word, with its `<index>` and `<offset>` |
//! | `{bytes+8}`, `<offset+8>` | the same past a frame's header |

use std::collections::HashMap;
use std::{env, fs, path::Path};

const FILES: [&str; 5] = ["module", "frames", "heap", "callees", "c_stack"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=companion");
    let sources = FILES.iter().map(|name| fs::read_to_string(format!("companion/{name}.wat")));
    let source = sources.collect::<Result<String, _>>()?;
    let text = format!("(module {})", substitute_constants(&expand_loops(&source)));
    let wasm = wat::parse_str(text)?;
    fs::write(Path::new(&env::var("OUT_DIR")?).join("companion.wasm"), strip_names(&wasm)?)?;
    Ok(())
}

fn expand_loops(source: &str) -> String {
    let mut parts = source.split(";; @for ");
    let mut output = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (header, rest) = part.split_once('\n').expect("`@for` is followed by a line");
        let (body, rest) = rest.split_once(";; @end").expect("`@for` has an `@end`");
        for variant in header.split('|') {
            let ["count", range, "type", ty, "suffix", suffix] =
                variant.split_whitespace().collect::<Vec<_>>()[..]
            else {
                panic!("malformed `@for {header}`");
            };
            let (first, last) = range.split_once("..=").expect("`count` is an inclusive range");
            let word_bytes = if ty == "i64" { 8 } else { 4 };
            for count in parse_number(first)..=parse_number(last) {
                let body = body
                    .replace("{count}", &count.to_string())
                    .replace("{bytes+8}", &(count * word_bytes + 8).to_string())
                    .replace("{bytes}", &(count * word_bytes).to_string())
                    .replace("{type}", ty)
                    .replace("{suffix}", suffix.trim_matches('_'));
                output += &replace_placeholders(&body, "{each ", |text| {
                    let expand_word = |index: u32| {
                        text.replace("<index>", &index.to_string())
                            .replace("<offset+8>", &(index * word_bytes + 8).to_string())
                            .replace("<offset>", &(index * word_bytes).to_string())
                    };
                    (0..count).map(expand_word).collect::<Vec<_>>().join(" ")
                });
            }
        }
        output += rest;
    }
    output
}

fn substitute_constants(source: &str) -> String {
    let definitions = source.lines().filter_map(|line| line.strip_prefix(";; @define "));
    let constants: HashMap<_, _> = definitions.filter_map(|line| line.split_once(' ')).collect();
    replace_placeholders(source, "{", |names| {
        let values = names.split('|').map(|name| parse_number(constants[name]));
        values.fold(0, |all, value| all | value).to_string()
    })
}

/// Replaces each `opening`, the text after it and the next `}` with what `expand` makes of that text.
fn replace_placeholders(source: &str, opening: &str, expand: impl Fn(&str) -> String) -> String {
    let mut parts = source.split(opening);
    let mut output = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (text, rest) = part.split_once('}').expect("a placeholder ends with `}`");
        output.extend([&expand(text), rest]);
    }
    output
}

fn parse_number(text: &str) -> u32 {
    text.trim().parse().expect("a template's numbers are decimal")
}

/// The name section comes last, and every app that uses the JavaScript shim would download it.
fn strip_names(wasm: &[u8]) -> wasmparser::Result<&[u8]> {
    wasmparser::validate(wasm)?;
    let mut end = 0;
    for payload in wasmparser::Parser::new(0).parse_all(wasm) {
        if let Some((1.., range)) = payload?.as_section() {
            end = range.end as usize;
        }
    }
    Ok(&wasm[..end])
}
