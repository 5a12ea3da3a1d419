use super::*;

/// The text of the function with this name. The printer refuses names that are out of order.
fn function(wasm: &[u8], name: &str) -> String {
    let text = wasmprinter::print_bytes(wasm).unwrap();
    let found = text.split("\n  (").find(|field| field.starts_with(&format!("func ${name} ")));
    found.unwrap_or_else(|| panic!("no function {name} in {text}")).into()
}

#[track_caller]
fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in {text}");
    }
}

#[test]
fn names_follow_what_they_name() {
    for mode in MODES {
        let wasm = transformed(&module(""), &optimizing(mode)).wasm;
        assert_contains(&wasmprinter::print_bytes(&wasm).unwrap(), &[r#""wait" (func $wait "#]);
        assert_contains(&function(&wasm, "plain"), &["7000001", "local.get $a"]);
        assert_contains(
            &function(&wasm, "work"),
            &["call $plain", "local.tee $n", "global.set $counter"],
        );
        assert_contains(&function(&wasm, "work"), &["loop $again", "br_if $again", "$odd"]);
    }
}

#[test]
fn a_twin_has_the_names_of_its_original() {
    let wasm = transformed(&module(""), &optimizing(Optimize::Speed)).wasm;
    let twin = function(&wasm, "work.twin");
    assert_contains(&twin, &["7000007", "local.tee $n", "local.get $sum", "br_if $again"]);
}

#[test]
fn the_twin_of_a_nameless_function_goes_by_the_old_index() {
    let input = module_with(&[("name", &[])]);
    let wasm = transformed(&input, &optimizing(Optimize::Speed)).wasm;
    assert_contains(&function(&wasm, "2.twin"), &["7000007"]);
}

#[test]
fn tags_keep_their_names() {
    let input = module(
        r#"(tag $oops (param i32))
        (func $guarded (export "guarded")
          try (throw $oops (call $wait (i32.const 1)))
          catch_all (drop (call $wait (i32.const 2))) rethrow 0 end)"#,
    );
    let wasm = transformed(&input, &Options::default()).wasm;
    assert_contains(&function(&wasm, "guarded"), &["throw $oops"]);
}

#[test]
fn what_we_add_is_named() {
    for mode in MODES {
        let wasm = transformed(&module(""), &optimizing(mode)).wasm;
        let text = wasmprinter::print_bytes(wasm).unwrap();
        let nameless = |line: &&str| line.contains("(func (;") || line.contains("(global (;");
        let types = |line: &&str| !line.trim_start().starts_with("(type");
        assert_eq!(text.lines().filter(types).find(nameless), None);
    }
}

#[test]
fn a_stripped_module_gets_only_the_names_of_traps() {
    let mut options = Options::default();
    options.abi = wasm_suspend::Abi::Asyncify;
    let memory = wat::parse_str(
        r#"(module (import "env" "wait" (func)) (memory (export "memory") 1)
          (func (export "f") (local i32) (call 0) (call 0) (drop (local.get 0)))
          (@custom "producers" "\00"))"#,
    );
    let wasm = transformed(&memory.unwrap(), &options).wasm;
    let text = wasmprinter::print_bytes(&wasm).unwrap();
    let named: Vec<_> = text.split("\n  (").filter(|field| field.starts_with("func $")).collect();
    assert!(!named.is_empty(), "{text}");
    assert!(named.iter().all(|function| function.contains("unreachable")), "{text}");
    let offset = |name| section(&wasm, name).unwrap().as_ptr();
    assert!(offset("name") < offset("producers"));
}
