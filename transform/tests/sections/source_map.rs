use wasm_suspend::ErrorKind;

use super::*;

const DIGITS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const URL: &str = "sourceMappingURL";

/// Mappings that give each marker its number as its line.
fn mappings(wasm: &[u8]) -> String {
    let number = |value: u32| {
        let digits = (0..=(value * 2).max(1).ilog2() / 5).map(|i| (value * 2) >> (5 * i));
        let digit = |rest: u32| DIGITS.as_bytes()[(rest % 32 + 32 * u32::from(rest > 31)) as usize];
        digits.map(|rest| char::from(digit(rest))).collect::<String>()
    };
    let mut last = (0, 0);
    let segment = |(line, offset)| {
        let (last_line, last_offset) = std::mem::replace(&mut last, (line, offset));
        format!("{}A{}A", number(offset - last_offset), number(line - last_line))
    };
    markers(wasm).into_iter().map(segment).collect::<Vec<_>>().join(",")
}

fn map_of(wasm: &[u8]) -> String {
    format!(r#"{{"version":3,"sources":["a.c"],"names":[],"mappings":"{}"}}"#, mappings(wasm))
}

/// The offset of each mapping, and its line if it has one.
fn decode(map: &str) -> Vec<(u32, Option<u32>)> {
    let mappings = map.split(r#""mappings":""#).last().unwrap().split('"').next().unwrap();
    let mut fields = [0_i32; 5];
    let decode = |segment: &str| {
        let digits: Vec<i32> = segment.chars().map(|c| DIGITS.find(c).unwrap() as i32).collect();
        let numbers: Vec<_> = digits.split_inclusive(|&digit| digit < 32).collect();
        for (field, digits) in fields.iter_mut().zip(&numbers) {
            let number = digits.iter().rev().fold(0, |number, digit| number * 32 + digit % 32);
            *field += if number % 2 == 0 { number / 2 } else { -(number / 2) };
        }
        (fields[0] as u32, (numbers.len() > 1).then_some(fields[2] as u32))
    };
    mappings.split(',').map(decode).collect()
}

fn with_map(map: impl Into<String>) -> Options {
    let mut options = Options::default();
    options.source_map = Some(map.into());
    options
}

#[test]
fn every_copy_of_an_instruction_keeps_its_line() {
    // Sections before the code move it, by another amount once they are rewritten.
    let early =
        r#"(@custom "a" (before first) "padding") (@custom "build_id" (before code) "\01x")"#;
    for (mode, more) in MODES.into_iter().flat_map(|mode| [(mode, ""), (mode, early)]) {
        let input = module(more);
        let mut options = with_map(map_of(&input));
        options.optimize = mode;
        let output = transformed(&input, &options);
        let rows = decode(&output.source_map.unwrap());
        assert!(rows.is_sorted_by(|a, b| a.0 < b.0));
        let markers = markers(&output.wasm);
        assert!(markers.len() >= if mode == Optimize::Speed { 13 } else { 8 });
        for (line, offset) in markers {
            assert!(rows.contains(&(offset, Some(line))), "{line} at {offset} in {rows:?}");
        }
    }
}

#[test]
fn added_functions_have_no_position() {
    let input = module("");
    let output = transformed(&input, &with_map(map_of(&input)));
    let rows = decode(&output.source_map.unwrap());
    let markers = markers(&output.wasm);
    let mut added = 0;
    for payload in payloads(&output.wasm) {
        let Payload::CodeSectionEntry(body) = payload else { continue };
        if !markers.iter().any(|&(_, offset)| body.range().contains(&offset.into())) {
            let row = rows.iter().rfind(|&&(offset, _)| u64::from(offset) < body.range().end);
            assert_eq!(row.and_then(|row| row.1), None);
            added += 1;
        }
    }
    assert!(added > 0);
}

#[test]
fn maps_work_as_people_save_them() {
    let input = module("");
    let map = map_of(&input);
    let expected = transformed(&input, &with_map(&map)).source_map;
    let spread =
        map.replace("{", "{\r\n\t").replace("\":", "\" : ").replace(",\"", " ,\r\n\r\n \"");
    let guarded = format!(")]}}'\r\n{map}");
    for saved in [format!("\u{feff}{map}"), spread + "\r\n", guarded, map.replace("\"}", ";\"}")] {
        assert_eq!(transformed(&input, &with_map(&saved)).source_map, expected, "{saved}");
    }
}

#[test]
fn other_members_keep_their_text() {
    let input = module("");
    let members =
        r#""sourcesContent":["\"mappings\": \"é\" ]} \\"],"x_tool":{"mappings":[1, null]},"#;
    let map = map_of(&input).replacen('{', &format!("{{{members}\"scopes\":\"AA\","), 1);
    let output = transformed(&input, &with_map(map));
    assert_warned(&output, &["dropped", "scopes"]);
    let map = output.source_map.unwrap();
    assert!(map.starts_with(&format!(r#"{{{members}"version":3,"sources":["a.c"]"#)), "{map}");
}

#[test]
fn a_bad_map_is_an_error_that_names_the_cause() {
    for (map, cause) in [
        ("", "ends early"),
        (r#"{"version":3,"mappings":"AAAA"#, "ends early"),
        ("\n\n<html>", "not a JSON object (line 3)"),
        (r#"{"mappings":""} x"#, "not a JSON object"),
        (r#"{"version":3,"sections":[]}"#, "no `mappings`"),
        (r#"{"mappings":null}"#, "not a string"),
        (r#"{"mappings":"AAAA;AACA"}"#, "several lines"),
        (r#"{"mappings":"AA"}"#, "malformed"),
        (r#"{"mappings":"AAAg"}"#, "malformed"),
        (r#"{"mappings":"AAAé"}"#, "malformed"),
        (r#"{"mappings":"ggggggggggggggggB"}"#, "malformed"),
        (r#"{"mappings":"ggggBAAA"}"#, "another module's"),
    ] {
        let error = transform(&module(""), &with_map(map)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::SourceMap);
        assert!(error.message().contains(cause), "{map}: {error}");
    }
}

#[test]
fn the_url_is_kept_replaced_or_added() {
    for (old, new, expected) in [
        (Some("old.map"), None, Some("old.map")),
        (Some("old.map"), Some("new.map"), Some("new.map")),
        (Some("data:,{}"), Some("new.map"), Some("new.map")),
        (Some("data:,{}"), None, None),
        (None, Some("new.map"), Some("new.map")),
        (None, None, None),
    ] {
        let old = old.map(encoded);
        let input = module_with(old.as_deref().map(|url| (URL, url)).as_slice());
        let mut options = with_map(map_of(&input));
        options.source_map_url = new.map(String::from);
        let output = transformed(&input, &options);
        assert_eq!(section(&output.wasm, URL), expected.map(encoded).as_deref());
        assert_eq!(output.report.warnings.is_empty(), old.is_none() || expected.is_some());
    }
}

#[test]
fn a_url_without_a_map_is_an_error() {
    let mut options = Options::default();
    options.source_map_url = Some("new.map".into());
    assert_eq!(transform(&module(""), &options).unwrap_err().kind(), ErrorKind::Options);
}
