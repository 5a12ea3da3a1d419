//! The steps that call: directly, through the table, through a reference, and in tail position.

use super::body::Body;
use super::program::Role;
use super::types::{Type, fit};

impl Body<'_, '_> {
    fn may_call_anything(&self) -> bool {
        self.program.functions[self.index].role != Role::Forward
    }

    fn callees(&self) -> Vec<usize> {
        let allowed = |&callee: &usize| match self.program.functions[callee].role {
            Role::Import => true,
            Role::Main => false,
            _ => self.may_call_anything() || callee > self.index,
        };
        (0..self.program.functions.len()).filter(allowed).collect()
    }

    pub fn call(&mut self) {
        let callee = self.random.pick(&self.callees());
        self.call_like(callee, "");
    }

    /// Calls a function with this one's results, if there is one, and says whether there was.
    /// `prefix` is `return_` for a tail call.
    pub fn last_call(&mut self, prefix: &str) -> bool {
        let (program, results) = (self.program, self.results());
        let fitting =
            self.callees().into_iter().filter(|&f| fit(&program.signature(f).results, &results));
        self.random.any(fitting).map(|callee| self.call_like(callee, prefix)).is_some()
    }

    /// Calls `callee`, or through the table any function of its signature.
    fn call_like(&mut self, callee: usize, prefix: &str) {
        let program = self.program;
        let (signature, ty) = (program.signature(callee), program.functions[callee].signature);
        self.provide(&signature.params);
        let code = if self.may_call_anything() && self.random.one_in(2) && self.slot(ty) {
            if program.profile.gc && self.random.one_in(3) {
                format!("table.get $table ref.cast (ref $sig{ty}) {prefix}call_ref $sig{ty}")
            } else {
                format!("{prefix}call_indirect $table (type $sig{ty})")
            }
        } else if program.profile.gc && self.random.one_in(4) {
            format!("ref.func $f{callee} {prefix}call_ref $sig{ty}")
        } else {
            format!("{prefix}call $f{callee}")
        };
        self.apply(&code, signature.params.len(), &signature.results);
    }

    /// Emits the index of a slot with this signature, if the table has one.
    fn slot(&mut self, signature: usize) -> bool {
        let program = self.program;
        let fits = |function: &&usize| program.functions[**function].signature == signature;
        let Some(first) = program.slots.iter().position(|function| fits(&function)) else {
            return false;
        };
        self.selector(program.slots.iter().filter(fits).count());
        let widen = if program.address == Type::I64 { "i64.extend_i32_u" } else { "" };
        self.emit(&format!("i32.const {first} i32.add {widen}"));
        true
    }

    /// Replaces a slot, perhaps one that a suspended call went through.
    pub fn write_table(&mut self) {
        let function = self.random.pick(&self.callees());
        if self.program.profile.references && self.slot(self.program.functions[function].signature)
        {
            self.emit(&format!("ref.func $f{function} table.set $table"));
        }
    }
}
