//! Emits the OSR entries, where a resume clone continues in its ramp function.

use wasmparser::ValType;

use crate::input::types::make_nullable;
use crate::object::symbol::Global;
use crate::rewrite::emit::emitter::Emitter;
use crate::rewrite::passes::split::OsrEntry;
use crate::util::index::{LabelId, LocalIndex};

impl Emitter<'_> {
    /// The global that transfers each live local.
    pub fn assign_osr_globals(&self, osr_entry: &OsrEntry) -> Vec<(LocalIndex, Global)> {
        let mut types: Vec<ValType> = Vec::new();
        let assign_global = |&local: &LocalIndex| {
            let ty = make_nullable(self.body.locals[local]);
            let earlier = types.iter().filter(|&&other| other == ty).count();
            types.push(ty);
            (local, Global::OsrValue(ty, earlier as u16))
        };
        osr_entry.live.iter().map(assign_global).collect()
    }

    /// At a loop header in the resume clone: stores the live locals and leaves for the ramp
    /// function.
    pub fn emit_osr_exit(&mut self, position: u8) {
        for (local, global) in self.assign_osr_globals(&self.osr_entries[usize::from(position)]) {
            self.code.local_get(local).set(global);
        }
        self.code.i32_const(i32::from(position) + 1).set(Global::SuspendIndex);
        self.br(self.osr_exit.unwrap_or_default());
    }

    /// At the start of a scope in the ramp function: branches towards the requested loop header.
    pub fn emit_osr_dispatch(&mut self, scope: LabelId) {
        let body = self.body;
        for (position, osr_entry) in (1..).zip(self.osr_entries) {
            let regions = std::iter::once(osr_entry.label).chain(body.ancestors(osr_entry.label));
            let inside = |&id: &LabelId| {
                id != LabelId::FUNCTION
                    && body.label(id).kind.is_dispatch_scope()
                    && body.get_outer_scope(id) == scope
            };
            let Some(next) = regions.into_iter().find(inside) else { continue };
            self.code.get(Global::SuspendIndex).i32_const(position).i32_eq();
            self.open_if();
            if next == osr_entry.label {
                self.emit_osr_entry(osr_entry);
            }
            self.br(self.labels[next].entry);
            self.close_block();
        }
        self.code.unreachable();
    }

    pub fn emit_osr_entry(&mut self, osr_entry: &OsrEntry) {
        for (local, global) in self.assign_osr_globals(osr_entry) {
            let ty = self.body.get_declared_type(local);
            self.code.get(global);
            if !ty.is_defaultable() {
                self.code.ref_as_non_null();
            }
            self.code.local_set(local);
            if ty.is_reference_type() {
                self.code.push_zero(ty).set(global);
            }
        }
        self.code.i32_const(0).global_set(self.cx.state);
        if self.cx.conventions.rewinds_from_outermost {
            self.code.i32_const(0).set(Global::SuspendIndex);
        }
    }
}
