//! Determines, for each call, whether its function can still return after it.
//!
//! Many functions suspend only to report a failure, and then trap or throw. Nothing returns to
//! their callers, which therefore need no frames. In `no-return.wat`, `(call $pause) (unreachable)`
//! gives [`ReturnPath::NoReturn`].
//!
//! Invariant: `NoReturn` is reported only if no path leads from the call to a return. A branch to a
//! loop is assumed to lead to one, if the function has any.
//!
//! Cost: one backward pass over the control instructions.

use crate::input::instr;
use crate::input::instr::{CallTarget, Instr};

/// How a function may return after a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ReturnPath {
    /// By way of a handler, and perhaps otherwise too.
    ViaHandler,
    /// Only if the call returns.
    Normal,
    /// Not at all.
    NoReturn,
}

/// Follows one function at a time.
#[derive(Default)]
pub(crate) struct ReturnPathFinder {
    /// The offset of each control instruction, with that of the start of its block if it ends one.
    steps: Vec<(u32, u32)>,
    open: Vec<u32>,
    scopes: Vec<Scope>,
}

/// From where a return can be reached, for one block.
#[derive(Clone, Copy)]
struct Scope {
    label: bool,
    end: bool,
    /// The second arm of an `if`.
    other: bool,
    /// What catches an exception thrown here.
    handler: bool,
}

impl ReturnPathFinder {
    pub fn step(&mut self, offset: u32, instr: Instr) {
        match instr {
            Instr::Plain
            | Instr::TableWrite(_)
            | Instr::Const
            | Instr::GlobalGet(_)
            | Instr::GlobalSet(_) => return,
            Instr::End(_) | Instr::Delegate(_) => {
                return self.steps.extend(self.open.pop().map(|start| (offset, start)));
            }
            Instr::Block(_) | Instr::Loop(_) | Instr::If(_) => self.open.push(offset),
            Instr::Try(_) | Instr::TryTable(_) => self.open.push(offset),
            _ => {}
        }
        self.steps.push((offset, 0));
    }

    /// Gives each call to `found`. `returns` is false only if the function certainly never does.
    pub fn finish(
        &mut self,
        bytes: &[u8],
        returns: bool,
        mut found: impl FnMut(CallTarget, ReturnPath),
    ) {
        let scopes = &mut self.scopes;
        scopes.clear();
        scopes.push(Scope { label: true, end: true, other: true, handler: false });
        let mut reaches = true;
        for (offset, start) in self.steps.drain(..).rev() {
            let (code, top) = (&bytes[offset as usize..], scopes.len() - 1);
            let (scope, label) = (scopes[top], |depth: u32| scopes[top - depth as usize].label);
            match instr::read(code) {
                Instr::End(_) | Instr::Delegate(_) => {
                    let mut inner = Scope { label: reaches, end: reaches, other: reaches, ..scope };
                    let opener = &bytes[start as usize..];
                    match instr::read(opener) {
                        Instr::Loop(_) => inner.label = returns,
                        Instr::TryTable(_) => {
                            inner.handler |=
                                instr::read_clauses(opener).1.any(|it| label(it.depth));
                        }
                        _ => {}
                    }
                    scopes.push(inner);
                }
                Instr::Else(_) => (scopes[top].other, reaches) = (reaches, scope.end),
                Instr::Catch(_) => {
                    (scopes[top].handler, reaches) = (scope.handler || reaches, scope.end);
                }
                Instr::If(_) => reaches |= scopes.pop().is_some_and(|scope| scope.other),
                Instr::Block(_) | Instr::Loop(_) | Instr::Try(_) | Instr::TryTable(_) => {
                    scopes.pop();
                }
                Instr::Br(depth) => reaches = label(depth),
                Instr::BrIf(depth) => reaches |= label(depth),
                Instr::BrTable(..) => reaches = instr::read_br_table(code).any(label),
                Instr::Return => reaches = true,
                Instr::Unreachable => reaches = false,
                Instr::Throw(_) | Instr::ThrowRef | Instr::Rethrow(_) => reaches = scope.handler,
                Instr::TailCall(target) => {
                    found(target, ReturnPath::Normal);
                    reaches = true;
                }
                Instr::Call(target) => {
                    let return_path = match (scope.handler, reaches) {
                        (true, _) => ReturnPath::ViaHandler,
                        (false, true) => ReturnPath::Normal,
                        (false, false) => ReturnPath::NoReturn,
                    };
                    found(target, return_path);
                    reaches |= scope.handler;
                }
                _ => {}
            }
        }
    }
}
