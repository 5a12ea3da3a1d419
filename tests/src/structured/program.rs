//! The declarations of a generated program, and its text around the function bodies.

use super::profile::{Exceptions, Profile};
use super::types::{Signature, Type, clause};
use crate::random::RandomSource;
use std::fmt::Write;

/// What a function may call, which is what makes programs end.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// The host provides it.
    Import,
    /// Only the host calls it. It fills up the fuel, and may call anything.
    Main,
    /// It returns at once if the fuel is gone, and else may call anything.
    Fuelled,
    /// It calls only imports and later functions, and those directly.
    Forward,
}

pub struct Function {
    pub role: Role,
    /// Its position in [`Program::signatures`].
    pub signature: usize,
}

/// The declarations that function bodies refer to.
pub struct Program {
    pub profile: Profile,
    /// The value types in use, with repeats for the likelier ones.
    pub palette: Vec<Type>,
    pub signatures: Vec<Signature>,
    /// Function `N` is `$fN`.
    pub functions: Vec<Function>,
    /// The functions in `$table`, those of one signature together.
    pub slots: Vec<usize>,
    /// The payload of `$tagN`.
    pub tags: Vec<Vec<Type>>,
    /// The type of the table's indices and the memory's addresses.
    pub address: Type,
}

impl Program {
    pub fn declare(random: &mut RandomSource, profile: Profile) -> Self {
        let mut palette = random.several(2 + profile.steps / 4, &Type::all(profile));
        palette.extend(palette.first().and_then(|ty| ty.supertype()));
        palette.push(Type::I32);
        let for_host: Vec<Type> =
            palette.iter().copied().filter(|ty| ty.suits_host(profile)).collect();
        let signature = |random: &mut RandomSource, types: &[Type]| Signature {
            params: random.several(3, types),
            results: random.several(2, types),
        };
        // The first two suit the host. Sharing so few gives tail calls and tables many targets.
        let mut signatures = vec![signature(random, &for_host), signature(random, &for_host)];
        signatures.push(signature(random, &palette));
        // A tail call may give a subtype of what its caller promises.
        let widened = signatures[2].results.iter().map(|&ty| ty.supertype().unwrap_or(ty));
        signatures.push(Signature { results: widened.collect(), ..signature(random, &palette) });
        signatures[0].params.push(Type::I32);

        let mut functions = vec![Function { role: Role::Import, signature: 0 }];
        for _ in 0..random.below(3) {
            functions.push(Function { role: Role::Import, signature: random.below(2) });
        }
        functions.push(Function { role: Role::Main, signature: random.below(2) });
        for _ in 0..random.between(0, 1 + profile.steps / 6) {
            let role = random.pick(&[Role::Fuelled, Role::Forward]);
            functions.push(Function { role, signature: random.below(4) });
        }

        let mut slots: Vec<usize> = (0..functions.len())
            .filter(|&index| functions[index].role != Role::Main && !random.one_in(3))
            .collect();
        slots.sort_by_key(|&index| functions[index].signature);
        let tags = match profile.exceptions {
            Exceptions::None => vec![],
            _ => vec![vec![Type::I32], random.several(3, &palette)],
        };
        let wide = profile.gc && !profile.javascript && random.one_in(4);
        let address = if wide { Type::I64 } else { Type::I32 };
        Self { profile, palette, signatures, functions, slots, tags, address }
    }

    pub fn signature(&self, function: usize) -> &Signature {
        &self.signatures[self.functions[function].signature]
    }

    /// Function `index`'s type: under GC, every other one has a subtype of its signature.
    pub fn type_use(&self, index: usize) -> String {
        let prefix = if self.profile.gc && index % 2 == 1 { "sub" } else { "sig" };
        format!("(type ${prefix}{})", self.functions[index].signature)
    }

    /// The module around `bodies`. It declares only what they use, to save compile time.
    pub fn text(&self, random: &mut RandomSource, bodies: &str) -> String {
        let mut text = String::from("(module\n");
        let mut line = |line: &str| writeln!(text, "{line}").unwrap();
        let mut if_used = |name: &str, definition: &str| {
            if bodies.contains(name) {
                line(definition);
            }
        };
        if_used("$wrap", r#"(import "env" "wrap" (func $wrap (param i32) (result (ref extern))))"#);
        if_used(
            "$unwrap",
            r#"(import "env" "unwrap" (func $unwrap (param externref) (result i32)))"#,
        );
        if_used(
            "$identify",
            r#"(import "env" "identify" (func $identify (param funcref) (result i32)))"#,
        );

        line("(type $leaf (func (result i32)))");
        if self.profile.gc {
            line(super::types::GC_DEFINITIONS);
        }
        for (index, signature) in self.signatures.iter().enumerate() {
            let ty = format!("(func{})", signature.text());
            if self.profile.gc {
                line(&format!("(type $sig{index} (sub {ty}))"));
                line(&format!("(type $sub{index} (sub $sig{index} {ty}))"));
            } else {
                line(&format!("(type $sig{index} {ty})"));
            }
        }
        for (index, function) in self.functions.iter().enumerate() {
            if function.role == Role::Import {
                // A JavaScript host cannot ask for the results, so the name lists them.
                let name = format!("f{index}{}", clause("result", &self.signature(index).results));
                line(&format!(
                    r#"(import "env" "{name}" (func $f{index} {}))"#,
                    self.type_use(index)
                ));
            }
        }
        let address = self.address.text();
        let reach = random.pick(&["", r#"(export "table")"#, r#"(import "env" "table")"#]);
        line(&format!("(table $table {reach} {address} 16 funcref)"));
        let names = |functions: &mut dyn Iterator<Item = usize>| -> String {
            functions.map(|index| format!(" $f{index}")).collect()
        };
        let slots = names(&mut self.slots.iter().copied());
        line(&format!("(elem (table $table) ({address}.const 0) func{slots})"));
        let mut referenced = (0..self.functions.len())
            .filter(|index| bodies.contains(&format!("ref.func $f{index} ")));
        line(&format!("(elem declare func{})", names(&mut referenced)));
        line(&format!(r#"(memory (export "memory") {address} 1)"#));
        line("(global $fuel (mut i32) (i32.const 4))");
        line(r#"(global $sum (export "sum") (mut i32) (i32.const 1))"#);
        for (index, payload) in self.tags.iter().enumerate() {
            line(&format!(
                r#"(tag $tag{index} (export "tag{index}"){})"#,
                clause("param", payload)
            ));
        }
        if bodies.contains("$externs") {
            line("(table $externs 4 externref)");
        }
        if bodies.contains("$leaves") {
            line(
                "(table $leaves 4 funcref) (elem (table $leaves) (i32.const 0) func $one $two $one)",
            );
            line(r#"(func $one (export "one") (type $leaf) i32.const 1)"#);
            line(r#"(func $two (export "two") (type $leaf) i32.const 2)"#);
        }
        for (index, function) in self.functions.iter().enumerate() {
            if function.role == Role::Main || function.signature < 2 && random.one_in(4) {
                let name = format!("f{index}{}", clause("param", &self.signature(index).params));
                line(&format!(r#"(export "{name}" (func $f{index}))"#));
            }
        }
        text + bodies + ")\n"
    }
}
