use super::*;

/// Custom sections by name, the code section as "code" and the data section as "data".
fn order(wasm: &[u8]) -> Vec<&str> {
    let name = |payload| match payload {
        Payload::CustomSection(custom) => Some(custom.name()),
        Payload::CodeSectionStart { .. } => Some("code"),
        Payload::DataSection(_) => Some("data"),
        _ => None,
    };
    payloads(wasm).filter_map(name).filter(|name| !name.starts_with("wasm-suspend")).collect()
}

#[test]
fn unknown_sections_keep_their_bytes_and_places() {
    let input = module(
        r#"(memory 1) (data "x")
        (@custom "a" (before first) "1") (@custom "b" (after import) "22")
        (@custom "a" (after import) "") (@custom "ü" (before code) "\00\ff")
        (@custom "c" (after code) "333") (@custom "d" (after last) "4444")"#,
    );
    let output = transformed(&input, &Options::default());
    assert_eq!(order(&output.wasm), order(&input));
    for name in ["a", "b", "ü", "c", "d"] {
        assert_eq!(section(&output.wasm, name), section(&input, name), "{name}");
    }
    assert!(output.report.warnings.is_empty());
}

#[test]
fn dylink_stays_first() {
    let input = module(r#"(@dylink.0 (mem-info (memory 16 2)))"#);
    let output = transformed(&input, &Options::default());
    let first = payloads(&output.wasm).nth(1).unwrap();
    assert!(matches!(first, Payload::CustomSection(custom) if custom.name() == "dylink.0"));
    assert_eq!(section(&output.wasm, "dylink.0"), section(&input, "dylink.0"));
}

#[test]
fn names_follow_the_code_that_we_add_to_a_module_without_any() {
    let input = wat::parse_str(r#"(module (import "a" "b" (func $b)) (export "b" (func $b)))"#);
    let output = transform(&input.unwrap(), &Options::default()).unwrap();
    assert_eq!(order(&output.wasm).last(), Some(&"name"));
}

#[test]
fn sections_about_the_old_code_are_dropped_with_a_warning() {
    for name in ["external_debug_info", "sourceMappingURL", "metadata.code.trace_inst"] {
        let output = transformed(&module_with(&[(name, b"\x01x")]), &Options::default());
        assert_eq!(section(&output.wasm, name), None);
        assert_warned(&output, &["dropped", name]);
    }
}

#[test]
fn malformed_sections_are_dropped_with_a_warning() {
    for name in ["name", "producers", "target_features", "metadata.code.branch_hint"] {
        let data = b"\x01\x7f\xff\xff";
        let output = transformed(&module_with(&[(name, data)]), &Options::default());
        let plain = transformed(&module_with(&[]), &Options::default());
        assert_eq!(output.wasm, plain.wasm);
        assert_warned(&output, &["malformed", name]);
    }
}

#[test]
fn a_second_section_of_a_known_name_is_dropped() {
    let input = module_with(&[("producers", &[0]), ("producers", &[0])]);
    let output = transformed(&input, &Options::default());
    assert_eq!(order(&output.wasm).iter().filter(|&&name| name == "producers").count(), 1);
    assert_warned(&output, &["producers", "earlier"]);
}

#[test]
fn no_damage_to_a_name_section_fails_the_module() {
    let named = module("");
    let names = section(&named, "name").unwrap();
    for position in 0..names.len() {
        transformed(&module_with(&[("name", &names[..position])]), &optimizing(Optimize::Speed));
        for byte in [0, 9, 0x7f, 0xff] {
            let mut damaged = names.to_vec();
            damaged[position] = byte;
            transformed(&module_with(&[("name", &damaged)]), &optimizing(Optimize::Speed));
        }
    }
}
