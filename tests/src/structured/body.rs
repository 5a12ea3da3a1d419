//! Generates one function, as random steps on a stack of typed operands.

use super::program::{Program, Role};
use super::types::{Type, clause, fit};
use crate::random::RandomSource;

/// Stands for the function's own label, which the text format can only give as a depth.
const FUNCTION_LABEL: &str = "$function";

/// A block that a branch may target.
#[derive(Clone)]
pub struct Label {
    pub name: String,
    pub types: Vec<Type>,
}

/// What holds only until the end of the innermost block.
#[derive(Clone, Default)]
pub struct Scope {
    /// The block's own operands.
    pub stack: Vec<Type>,
    /// The locals that may be read.
    pub readable: Vec<usize>,
    pub labels: Vec<Label>,
    /// The legacy handlers that `rethrow` may name.
    pub handlers: Vec<String>,
    pub depth: usize,
}

pub struct Body<'a, 'b> {
    pub random: &'a mut RandomSource<'b>,
    pub program: &'a Program,
    pub index: usize,
    pub scope: Scope,
    /// Parameters and locals that any step may use.
    locals: Vec<Type>,
    /// How many labels and loop counters have been named.
    names: usize,
    counters: Vec<String>,
    /// How many more steps to take.
    pub budget: usize,
    /// How many more interpreter's loops it may have.
    pub interpreters: usize,
    code: String,
    /// How many blocks are open at its end.
    open: usize,
}

pub fn generate(random: &mut RandomSource, program: &Program, index: usize) -> String {
    let signature = program.signature(index);
    let steps = program.profile.steps;
    let extra = random.several(2 + steps / 2, &program.palette);
    let locals = [&signature.params[..], &extra].concat();
    let readable = (0..locals.len())
        .filter(|&local| local < signature.params.len() || locals[local].has_default())
        .collect();
    let budget = random.between(steps / 4, 2 * steps);
    let labels = vec![Label { name: FUNCTION_LABEL.into(), types: signature.results.clone() }];
    let is_main = program.functions[index].role == Role::Main;
    let interpreters = usize::from(program.profile.interpreter)
        * (usize::from(is_main) + usize::from(random.one_in(3)));
    let scope = Scope { readable, labels, ..Scope::default() };
    let (names, counters, code, open) = Default::default();
    let mut body = Body {
        random,
        program,
        index,
        scope,
        locals,
        names,
        counters,
        budget,
        interpreters,
        code,
        open,
    };
    body.function();

    let mut scratch = String::from("(local $acc i32) (local $t i32)");
    for (name, ty) in [("$v ", "v128"), ("$x ", "exnref")] {
        if body.code.contains(name) {
            scratch += &format!(" (local {name}{ty})");
        }
    }
    scratch.extend(body.counters.iter().map(|counter| format!(" (local {counter} i32)")));
    let ty = program.type_use(index);
    format!("(func $f{index} {ty}{} {scratch}\n{})\n", clause("local", &extra), body.code)
}

impl Body<'_, '_> {
    fn function(&mut self) {
        let results = self.results();
        let role = self.program.functions[self.index].role;
        if role == Role::Main {
            self.emit("i32.const 6 global.set $fuel");
        } else if role == Role::Fuelled {
            self.emit("global.get $fuel i32.eqz if");
            self.leave_with(&results, "return");
            self.emit("end global.get $fuel i32.const 1 i32.sub global.set $fuel");
        }
        // The other locals are read while they still have their default.
        for local in self.program.signature(self.index).params.len()..self.locals.len() {
            if !self.random.one_in(4) {
                self.fresh(self.locals[local]);
                self.set_local(local, "set");
            }
        }
        if role == Role::Main {
            self.call();
        }
        while self.budget > 0 {
            self.step();
        }
        if role == Role::Main && self.interpreters > 0 {
            self.interpreter();
        }
        self.drain();
        for local in self.scope.readable.clone() {
            if !self.random.one_in(3) {
                self.get_local(local);
                self.absorb();
            }
        }
        self.emit("local.get $acc global.get $sum i32.add global.set $sum");
        if role != Role::Main && self.random.one_in(6) {
            return self.leave();
        }
        if self.random.one_in(3) {
            self.last_call("");
        }
        self.settle(&results);
    }

    pub fn results(&self) -> Vec<Type> {
        self.program.signature(self.index).results.clone()
    }

    pub fn emit(&mut self, code: &str) {
        for word in code.split(' ') {
            match word {
                "block" | "loop" | "if" | "try" | "try_table" => self.open += 1,
                "end" | "delegate" => self.open -= 1,
                _ => {}
            }
        }
        // A clause of `try_table` counts from outside of it.
        let depth = self.open - usize::from(code.starts_with("(catch"));
        self.code += &code.replace(FUNCTION_LABEL, &depth.to_string());
        self.code += " \n";
    }

    /// Emits code that takes `taken` operands and gives `given`.
    pub fn apply(&mut self, code: &str, taken: usize, given: &[Type]) {
        self.emit(code);
        self.scope.stack.truncate(self.scope.stack.len() - taken);
        self.scope.stack.extend(given);
    }

    pub fn name(&mut self) -> String {
        self.names += 1;
        format!("$n{}", self.names)
    }

    /// A new `i32` local that no step will write.
    pub fn counter(&mut self) -> String {
        let name = self.name();
        self.counters.push(name.clone());
        name
    }

    pub fn types(&mut self, max_count: usize) -> Vec<Type> {
        self.random.several(max_count, &self.program.palette)
    }

    /// Takes a few steps.
    pub fn steps(&mut self) {
        for _ in 0..self.random.between(0, 5) {
            if self.budget > 0 {
                self.step();
            }
        }
    }

    pub fn step(&mut self) {
        self.budget = self.budget.saturating_sub(1);
        let may_nest = self.scope.depth < 6;
        match self.random.below(24) {
            0..=2 => {
                let ty = self.random.pick(&self.program.palette);
                self.push(ty);
            }
            3..=5 => self.assign(),
            6 => self.absorb(),
            7 => self.store(),
            8 => self.branch_if(),
            9 => self.write_table(),
            10..=18 if self.interpreters > 0 && self.random.one_in(6) => self.interpreter(),
            10 if may_nest => self.block(),
            11..=12 if may_nest => self.repeat(),
            13..=14 if may_nest => self.choose(),
            15 if may_nest => self.switch(),
            16..=18 if may_nest => self.protect(),
            _ => self.call(),
        }
    }

    /// Pushes an `i32` that depends on the run so far, and stirs the accumulator.
    pub fn number(&mut self) {
        let salt = self.random.bits() | 1;
        let code =
            format!("local.get $acc i32.const 13 i32.rotl i32.const {salt} i32.add local.tee $acc");
        self.apply(&code, 0, &[Type::I32]);
    }

    /// Emits a number below `count`, for the next instruction to take.
    pub fn selector(&mut self, count: usize) {
        self.push(Type::I32);
        self.apply(&format!("local.get $acc i32.add i32.const {count} i32.rem_u"), 1, &[]);
    }

    fn fresh(&mut self, ty: Type) {
        if ty == Type::Extern && self.random.one_in(2) {
            // The table that these are made from starts out empty.
            self.selector(4);
            self.push(ty);
            self.apply("table.set $externs", 1, &[]);
        }
        if self.random.one_in(4) {
            let constant = self.random.bits();
            self.apply(&format!("i32.const {constant}"), 0, &[Type::I32]);
        } else {
            self.number();
        }
        self.apply(&ty.make(), 1, &[ty]);
    }

    fn get_local(&mut self, local: usize) {
        self.apply(&format!("local.get {local}"), 0, &[self.locals[local]]);
    }

    fn set_local(&mut self, local: usize, how: &str) {
        self.apply(&format!("local.{how} {local}"), usize::from(how == "set"), &[]);
        if !self.scope.readable.contains(&local) {
            self.scope.readable.push(local);
        }
    }

    pub fn push(&mut self, ty: Type) {
        let candidates = self.scope.readable.iter().filter(|&&local| self.locals[local] == ty);
        match self.random.any(candidates.copied()) {
            Some(local) if !self.random.one_in(4) => self.get_local(local),
            _ if ty == Type::I32 && self.random.one_in(3) => {
                self.apply("global.get $sum", 0, &[ty]);
            }
            _ => self.fresh(ty),
        }
    }

    /// Puts `types` on top of the stack, using what is there already as far as it fits.
    pub fn provide(&mut self, types: &[Type]) {
        let stack = &self.scope.stack;
        let fits = |&count: &usize| fit(&stack[stack.len() - count..], &types[..count]);
        let present = (0..=types.len().min(stack.len())).rfind(fits).unwrap_or(0);
        self.complete(present, types);
    }

    /// Pushes the rest of `types`, of which the first `present` are there.
    fn complete(&mut self, present: usize, types: &[Type]) {
        self.apply("", present, &types[..present]);
        types[present..].iter().for_each(|&ty| self.push(ty));
    }

    /// Folds the top operand, if there is one, into the accumulator.
    pub fn absorb(&mut self) {
        if let Some(&ty) = self.scope.stack.last() {
            let mix = "local.get $acc i32.const 31 i32.mul i32.add local.set $acc";
            self.apply(&format!("{} {mix}", ty.fold()), 1, &[]);
        }
    }

    pub fn drain(&mut self) {
        self.settle(&[]);
    }

    /// Makes the stack exactly `types`.
    pub fn settle(&mut self, types: &[Type]) {
        while !fit(&self.scope.stack, &types[..types.len().min(self.scope.stack.len())]) {
            self.absorb();
        }
        self.complete(self.scope.stack.len(), types);
    }

    /// Emits an instruction that does not fall through, with new operands for it.
    pub fn leave_with(&mut self, types: &[Type], code: &str) {
        types.iter().for_each(|&ty| self.push(ty));
        self.apply(code, types.len(), &[]);
    }

    fn assign(&mut self) {
        let top = self.scope.stack.last().copied();
        let fitting = (0..self.locals.len()).filter(|&local| Some(self.locals[local]) == top);
        let fitting = self.random.any(fitting);
        if let Some(local) = fitting.or_else(|| self.random.any(0..self.locals.len())) {
            self.provide(&[self.locals[local]]);
            let how = self.random.pick(&["set", "set", "tee"]);
            self.set_local(local, how);
        }
    }

    /// Changes the memory, a global or an object, which running twice would show.
    fn store(&mut self) {
        let address =
            format!("{}.const {}", self.program.address.text(), 4 * self.random.below(16));
        if self.scope.stack.last() == Some(&Type::SureCell) {
            self.number();
            self.apply("struct.set $cell 0", 2, &[]);
        } else if self.random.one_in(2) {
            self.provide(&[Type::I32]);
            self.apply("global.get $sum i32.add global.set $sum", 1, &[]);
        } else {
            self.apply(&address, 0, &[self.program.address]);
            self.apply(&format!("{address} i32.load"), 0, &[Type::I32]);
            self.push(Type::I32);
            self.apply("i32.add i32.store", 3, &[]);
        }
    }
}
