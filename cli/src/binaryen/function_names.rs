//! The names by which Binaryen's lists and passes refer to functions.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use anyhow::{Context, Result};
use wasmparser::{KnownCustom, Name, Parser, Payload, TypeRef};

/// Returns the name that Binaryen gives each function when it reads `wasm`, by function index.
///
/// A function without a name is `fimport$N` or `N`, where imports and definitions are counted
/// separately. A duplicate gets a numeric suffix.
pub fn assign_names(wasm: &[u8]) -> Result<Vec<String>> {
    let (mut import_count, mut definition_count) = (0, 0);
    let (mut declared_names, mut used_names) = (HashMap::new(), HashSet::new());
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::ImportSection(section) => {
                for import in section.into_imports() {
                    let ty = import?.ty;
                    import_count +=
                        u32::from(matches!(ty, TypeRef::Func(_) | TypeRef::FuncExact(_)));
                }
            }
            Payload::CodeSectionEntry(_) => definition_count += 1,
            Payload::CustomSection(section) => {
                let KnownCustom::Name(subsections) = section.as_known() else { continue };
                for subsection in subsections.map_while(Result::ok) {
                    let Name::Function(namings) = subsection else { continue };
                    for naming in namings.into_iter().map_while(Result::ok) {
                        let name = make_unique(naming.name, &mut used_names);
                        declared_names.insert(naming.index, name);
                    }
                }
            }
            _ => {}
        }
    }
    let default_names = (0..import_count)
        .map(|index| format!("fimport${index}"))
        .chain((0..definition_count).map(|index: u32| index.to_string()));
    let names = (0..).zip(default_names).map(|(index, default_name)| {
        declared_names.remove(&index).unwrap_or_else(|| make_unique(&default_name, &mut used_names))
    });
    Ok(names.collect())
}

/// Binaryen's suffix starts at the number of names that are in use.
fn make_unique(name: &str, used_names: &mut HashSet<String>) -> String {
    let (mut candidate, mut suffix) = (name.to_owned(), used_names.len());
    while !used_names.insert(candidate.clone()) {
        candidate = format!("{name}_{suffix}");
        suffix += 1;
    }
    candidate
}

/// Parses the output of `wasm-opt --symbolmap`, which has an `INDEX:NAME` line for each function.
pub fn parse_symbol_map(text: &str) -> Result<Vec<String>> {
    let parse_line = |line: &str| {
        let (_, name) = line.split_once(':').with_context(|| {
            format!("wasm-opt --symbolmap wrote `{line}`, which is not INDEX:NAME")
        })?;
        Ok(unescape_name(name))
    };
    text.lines().map(parse_line).collect()
}

/// Writes each byte that a WAT identifier cannot contain as `\XX`. Some versions of Binaryen use
/// this form internally.
pub fn escape_name(name: &str) -> String {
    name.bytes().fold(String::new(), |mut escaped, byte| {
        if byte.is_ascii_graphic() && !br#""(),;[\]{}"#.contains(&byte) {
            escaped.push(byte.into());
        } else {
            _ = write!(escaped, "\\{byte:02x}");
        }
        escaped
    })
}

/// The inverse of [`escape_name`]. A backslash that starts no escape sequence is kept.
pub fn unescape_name(name: &str) -> String {
    let mut parts = name.split('\\');
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        match part.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].iter().chain(&part.as_bytes()[2..])),
            None => bytes.extend(b"\\".iter().chain(part.as_bytes())),
        }
    }
    String::from_utf8(bytes).unwrap_or_else(|_| name.to_owned())
}
