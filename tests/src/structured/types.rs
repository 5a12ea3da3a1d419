//! The value types of structured programs. Each can be made from an `i32` and folded into one, so any
//! value can flow into any other and a wrong one shows in the end.

use super::profile::{Exceptions, Profile};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    I32,
    I64,
    F32,
    F64,
    V128,
    Extern,
    Func,
    Exn,
    SureExn,
    Any,
    SureI31,
    SureExtern,
    Cell,
    SureCell,
    SureWords,
    SureLeaf,
}

use Type::*;

/// What the types below refer to, given garbage collection.
pub const GC_DEFINITIONS: &str = "(rec (type $cell (sub (struct (field (mut i32)))))
  (type $pair (sub $cell (struct (field (mut i32)) (field (ref null $cell))))))
(type $words (array (mut i32)))";

impl Type {
    /// The types that a profile allows.
    pub fn all(profile: Profile) -> Vec<Type> {
        let mut types = vec![I32, I64, F32, F64, V128];
        if profile.references {
            types.extend([Extern, Func]);
        }
        if profile.exceptions == Exceptions::Exnref {
            types.push(Exn);
            types.extend(profile.gc.then_some(SureExn));
        }
        if profile.gc {
            types.extend([Any, SureI31, SureExtern, Cell, SureCell, SureWords, SureLeaf]);
        }
        types
    }

    pub fn text(self) -> &'static str {
        match self {
            I32 => "i32",
            I64 => "i64",
            F32 => "f32",
            F64 => "f64",
            V128 => "v128",
            Extern => "externref",
            Func => "funcref",
            Exn => "exnref",
            SureExn => "(ref exn)",
            Any => "anyref",
            SureI31 => "(ref i31)",
            SureExtern => "(ref extern)",
            Cell => "(ref null $cell)",
            SureCell => "(ref $cell)",
            SureWords => "(ref $words)",
            SureLeaf => "(ref $leaf)",
        }
    }

    pub fn has_default(self) -> bool {
        !matches!(self, SureExn | SureI31 | SureExtern | SureCell | SureWords | SureLeaf)
    }

    pub fn is_reference(self) -> bool {
        !matches!(self, I32 | I64 | F32 | F64 | V128)
    }

    pub fn supertype(self) -> Option<Type> {
        match self {
            SureCell => Some(Cell),
            Cell | SureI31 | SureWords => Some(Any),
            SureExtern => Some(Extern),
            SureExn => Some(Exn),
            SureLeaf => Some(Func),
            _ => None,
        }
    }

    fn is_subtype(self, other: Type) -> bool {
        self == other || self.supertype().is_some_and(|parent| parent.is_subtype(other))
    }

    /// Whether the host can take and give such a value.
    pub fn suits_host(self, profile: Profile) -> bool {
        match self {
            I32 | I64 | F32 | F64 | Extern | Func | SureExtern | SureI31 => true,
            V128 | Any => !profile.javascript,
            _ => false,
        }
    }

    /// Code of type `[i32] -> [self]`. The local `$t` is scratch.
    pub fn make(self) -> String {
        let or_null = |heap: &str, sure: Type| {
            format!(
                "local.tee $t {} ref.null {heap} local.get $t i32.const 7 i32.and select (result {})",
                sure.make(),
                self.text()
            )
        };
        match self {
            I32 => String::new(),
            I64 => "i64.extend_i32_s i64.const 0x9e3779b97f4a7c15 i64.mul".into(),
            // Half of these are NaNs, whose payloads must survive too.
            F32 => "i32.const 0x7f000000 i32.or f32.reinterpret_i32".into(),
            F64 => I64.make() + " i64.const 0x7fe0000000000000 i64.or f64.reinterpret_i64",
            V128 => "i32x4.splat v128.const i32x4 3 5 7 11 i32x4.mul".into(),
            Extern => "i32.const 3 i32.and table.get $externs".into(),
            Func => "i32.const 3 i32.and table.get $leaves".into(),
            Exn | SureExn => format!(
                "block (param i32) (result {}) try_table (param i32) (catch_all_ref 0) \
                 throw $tag0 end unreachable end",
                self.text()
            ),
            Any => or_null("any", SureCell),
            SureI31 => "ref.i31".into(),
            SureExtern => "call $wrap".into(),
            Cell => or_null("$cell", SureCell),
            SureCell => "ref.null $cell struct.new $pair".into(),
            SureWords => "i32.const 2 array.new $words".into(),
            SureLeaf => "i32.const 1 i32.and table.get $leaves ref.cast (ref $leaf)".into(),
        }
    }

    /// Code of type `[self] -> [i32]`.
    pub fn fold(self) -> String {
        let unless_null = |code: &str| {
            format!(
                "block (param {0}) (result i32) block (param {0}) br_on_null 0 {code} br 1 end \
                 i32.const -1 end",
                self.text()
            )
        };
        match self {
            I32 => String::new(),
            I64 => "i64.const 0xfffffffb i64.rem_u i32.wrap_i64".into(),
            F32 => "i32.reinterpret_f32".into(),
            F64 => format!("i64.reinterpret_f64 {}", I64.fold()),
            V128 => "local.tee $v i32x4.extract_lane 0 local.get $v i32x4.extract_lane 1 i32.add \
                     local.get $v i32x4.extract_lane 2 i32.xor \
                     local.get $v i32x4.extract_lane 3 i32.add"
                .into(),
            Extern | SureExtern => "call $unwrap".into(),
            Func => "call $identify".into(),
            Exn | SureExn => "local.tee $x ref.is_null if (result i32) i32.const -1 else block \
                              try_table (catch $tag0 1) (catch_all 0) local.get $x throw_ref end \
                              end i32.const -2 end"
                .into(),
            Any => "block (param anyref) (result i32) block (param anyref) (result anyref) \
                    br_on_cast_fail 0 anyref (ref $cell) struct.get $cell 0 br 1 end \
                    ref.test (ref i31) end"
                .into(),
            SureI31 => "i31.get_s".into(),
            Cell => unless_null("struct.get $cell 0"),
            SureCell => "struct.get $cell 0".into(),
            SureWords => "i32.const 1 array.get $words".into(),
            SureLeaf => "call_ref $leaf".into(),
        }
    }
}

/// Whether values of the types `given` will do where `expected` are required.
pub fn fit(given: &[Type], predicate: &[Type]) -> bool {
    given.len() == predicate.len() && given.iter().zip(predicate).all(|(a, b)| a.is_subtype(*b))
}

/// For example `(param i32 f64)`, or nothing for no types.
pub fn clause(keyword: &str, types: &[Type]) -> String {
    let names: Vec<&str> = types.iter().map(|ty| ty.text()).collect();
    if names.is_empty() { String::new() } else { format!(" ({keyword} {})", names.join(" ")) }
}

/// The type of a function or block.
#[derive(Clone, Default, PartialEq)]
pub struct Signature {
    pub params: Vec<Type>,
    pub results: Vec<Type>,
}

impl Signature {
    pub fn text(&self) -> String {
        clause("param", &self.params) + &clause("result", &self.results)
    }
}
