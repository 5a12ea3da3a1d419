//! Modules that are extreme in one way, at any size. Each exports `big`, which calls `env.pause`.

use std::fmt::Write;

fn module(definitions: &str, locals: usize, code: &str) -> String {
    format!(
        r#"(module
          (import "env" "pause" (func $pause (result i32)))
          (memory (export "memory") 1)
          (func $big (export "big") (result i32) (local {}) {code})
          {definitions})"#,
        "i32 ".repeat(locals)
    )
}

fn each(count: usize, text: impl Fn(usize) -> String) -> String {
    (0..count).fold(String::new(), |mut all, index| {
        writeln!(all, "{}", text(index)).unwrap();
        all
    })
}

const ADD_PAUSE: &str = "call $pause local.get 0 i32.add local.set 0 ";

fn nested(count: usize, definitions: &str, open: &str, close: &str) -> String {
    let opens = format!("{open} {ADD_PAUSE}").repeat(count);
    module(definitions, 1, &format!("{opens} {} local.get 0", format!("{close} ").repeat(count)))
}

pub fn additions(count: usize) -> String {
    module(
        "",
        1,
        &format!("local.get 0 {} call $pause i32.add", "i32.const 3 i32.add ".repeat(count)),
    )
}

pub fn calls(count: usize) -> String {
    nested(count, "", "", "")
}

/// The calls that run come after many that do not.
pub fn skipped_calls(count: usize) -> String {
    let skipped = ADD_PAUSE.repeat(count);
    module("", 1, &format!("i32.const 0 if {skipped} end {ADD_PAUSE} {ADD_PAUSE} local.get 0"))
}

pub fn nested_blocks(count: usize) -> String {
    nested(count, "", "block", "local.get 0 br_if 0 end")
}

pub fn nested_loops(count: usize) -> String {
    nested(count, "", "loop", "i32.const 0 br_if 0 end")
}

pub fn nested_ifs(count: usize) -> String {
    nested(count, "", "i32.const 1 if", "else i32.const 1 local.set 0 end")
}

pub fn nested_try_tables(count: usize) -> String {
    nested(count, "", "block try_table (catch_all 0)", "end end")
}

pub fn nested_legacy_handlers(count: usize) -> String {
    nested(count, "(tag $tag)", "try throw $tag catch_all", "local.get 0 if rethrow 1 end end")
}

fn fill_locals(count: usize) -> String {
    each(count, |local| format!("i32.const {local} local.set {local}"))
}

fn sum_locals(count: usize, between: &str) -> String {
    each(count, |local| format!("local.get {local} i32.add {between}"))
}

pub fn live_locals(count: usize) -> String {
    module("", count, &format!("{} call $pause {}", fill_locals(count), sum_locals(count, "")))
}

/// Every call has all the locals live.
pub fn locals_across_calls(count: usize) -> String {
    let calls = "call $pause drop ".repeat(count);
    module(
        "",
        count,
        &format!("{} {calls} i32.const 0 {}", fill_locals(count), sum_locals(count, "")),
    )
}

/// Every call has another set of locals live.
pub fn locals_dying_between_calls(count: usize) -> String {
    let sum = sum_locals(count, "call $pause i32.add");
    module("", count, &format!("{} i32.const 0 {sum}", fill_locals(count)))
}

pub fn operands(count: usize) -> String {
    let pushes = each(count, |value| format!("i32.const {value} i32.load"));
    module("", 0, &format!("{pushes} call $pause {}", "i32.add ".repeat(count)))
}

/// Every call has one more operand under it.
pub fn operands_under_calls(count: usize) -> String {
    module("", 0, &("call $pause ".repeat(count) + &"i32.add ".repeat(count - 1)))
}

/// A loop around a `br_table` with a call in each case.
pub fn switch_cases(count: usize) -> String {
    let (blocks, targets) = ("block ".repeat(count), each(count, |case| case.to_string()));
    let cases = format!("end {ADD_PAUSE} br $next ").repeat(count);
    let again = "local.get 1 i32.const 1 i32.add local.tee 1 i32.const 9 i32.lt_u br_if 0";
    let code =
        format!("loop block $next {blocks} local.get 1 br_table {targets} {cases} end {again} end");
    module("", 2, &(code + " local.get 0"))
}

/// A chain in which each function calls the one before. The count includes `big` and the import.
pub fn functions(count: usize) -> String {
    let callee = |index| if index == 0 { 0 } else { index + 1 };
    let chain = each(count - 2, |index| format!("(func (type 0) call {} i32.eqz)", callee(index)));
    module(&chain, 0, &format!("call {}", count - 1))
}

/// Functions of as many types, each of which calls the next through a table.
pub fn indirect_types(count: usize) -> String {
    let bits = |index: usize| (0..16).map(move |bit| ["i32", "i64"][index >> bit & 1]);
    let params = |index| bits(index).collect::<Vec<_>>().join(" ");
    let call = |index: usize| {
        let args: String = bits(index).map(|ty| format!("{ty}.const 1 ")).collect();
        format!(
            "{args} i32.const {index} call_indirect (param {}) (result i32) i32.eqz",
            params(index)
        )
    };
    let chain = each(count, |index| {
        let code = if index + 1 == count { "call $pause".into() } else { call(index + 1) };
        format!("(func (param {}) (result i32) {code})", params(index))
    });
    let table = format!("(table funcref (elem {}))", each(count, |index| (index + 2).to_string()));
    module(&(chain + &table), 0, &call(0))
}

/// A function with as many parameters and results, all live.
pub fn parameters(count: usize) -> String {
    let (types, gets) = ("i32 ".repeat(count), each(count, |local| format!("local.get {local}")));
    let wide = format!("(func $wide (param {types}) (result {types}) {gets} call $pause i32.add)");
    let args = each(count, |value| format!("i32.const {value}"));
    module(&wide, 0, &format!("{args} call $wide call $wide {}", "i32.xor ".repeat(count - 1)))
}

/// A function of about as many bytes.
pub fn code_bytes(count: usize) -> String {
    let filler = "v128.const i64x2 1 2 drop ".repeat((count - 20) / 19);
    module("", 0, &format!("call $pause {filler} call $pause i32.add"))
}
