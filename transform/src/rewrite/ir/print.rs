//! Prints the IR of a function, for tests and for debugging.
//!
//! Each line is one op: its index, its instructions with `;` between them, and then what the passes
//! have attached to it. Labels are `L0`, `L1`, ..., and the instructions keep their branch depths.

use std::fmt::{self, Write};

use crate::input::instr::Instr;
use crate::rewrite::ir::body::{Body, Op, Reload, Spill, UnwindCheck};
use crate::util::index::SuspendPointId;

/// The text of each instruction of the input module, by ascending offset.
pub(crate) struct Disassembly(Vec<(u32, String)>);

impl Disassembly {
    pub fn new(wasm: &[u8]) -> Self {
        let mut storage = String::new();
        let lines = wasmprinter::Config::new().offsets_and_lines(wasm, &mut storage);
        let lines = lines.expect("the input was validated").filter_map(|(offset, line)| {
            let instruction = line.split(" ;;").next()?.split(" (;@").next()?.trim();
            Some((offset? as u32, instruction.to_owned()))
        });
        Self(lines.collect())
    }

    fn format_op(&self, op: &Op) -> String {
        let count_before = |end| self.0.partition_point(|&(offset, _)| offset < end);
        let lines = &self.0[count_before(op.prefix)..count_before(op.end)];
        let texts = lines.iter().map(|(_, text)| if text == ")" { "end" } else { text });
        texts.collect::<Vec<_>>().join("; ")
    }
}

pub(crate) fn print_body(out: &mut String, body: &Body, disassembly: &Disassembly) -> fmt::Result {
    let mut suspend_point = SuspendPointId::default();
    for (index, op) in body.ops.iter_enumerated() {
        write!(out, "  {:>3}: {}", index.raw(), disassembly.format_op(op))?;
        if let Instr::Block(label)
        | Instr::Loop(label)
        | Instr::If(label)
        | Instr::Try(label)
        | Instr::TryTable(label)
        | Instr::Catch(label)
        | Instr::End(label) = op.instr
        {
            write!(out, "  [L{label}]")?;
        }
        match op.unwind_check {
            UnwindCheck::None => {}
            UnwindCheck::SaveFrame => {
                write!(out, "  [suspend point {suspend_point}]")?;
                suspend_point += 1;
            }
            UnwindCheck::Frameless => out.push_str("  [unwinds without a frame]"),
            UnwindCheck::Excluded => out.push_str("  [traps on unwind]"),
        }
        if op.rematerialized {
            out.push_str("  [rematerialized]");
        }
        for reload in body.reloads(op) {
            match reload {
                Reload::Local(local) => write!(out, "  [reload local {local}]")?,
                Reload::Constant(producer) => write!(out, "  [reload op {producer}]")?,
            }
        }
        for spill in body.spills(op) {
            match spill {
                Spill::Local(local) => write!(out, "  [spill to local {local}]")?,
                Spill::Drop => out.push_str("  [drop]"),
            }
        }
        out.push('\n');
    }
    Ok(())
}
