//! The steps that open blocks and branch.

use super::body::{Body, Label};
use super::types::{Signature, Type};

impl Body<'_, '_> {
    /// A block type whose parameters are on the stack.
    pub fn block_type(&mut self) -> Signature {
        let stack = &self.scope.stack;
        let taken = self.random.between(0, stack.len().min(3));
        Signature { params: stack[stack.len() - taken..].to_vec(), results: self.types(2) }
    }

    /// Generates the inside of a block, which starts with `params` on its stack.
    pub fn inside(&mut self, label: Option<Label>, params: &[Type], fill: impl FnOnce(&mut Self)) {
        let outer = self.scope.clone();
        self.scope.stack = params.to_vec();
        self.scope.labels.extend(label);
        self.scope.depth += 1;
        fill(self);
        self.scope = outer;
    }

    /// Takes some steps, then gives `results` or, one time in `leaving`, goes elsewhere.
    pub fn finish(&mut self, results: &[Type], leaving: usize) {
        self.steps();
        if self.random.one_in(leaving) {
            self.leave();
            self.scope.stack.clear();
            if !self.random.one_in(4) {
                return;
            }
            // Dead code, which must not confuse the transformer.
            self.steps();
        }
        self.settle(results);
    }

    /// The label of a forward block, whose opening instruction this emits.
    pub fn open(&mut self, keyword: &str, ty: &Signature) -> Label {
        let name = self.name();
        self.emit(&format!("{keyword} {name}{}", ty.text()));
        Label { name, types: ty.results.clone() }
    }

    pub fn close(&mut self, ty: &Signature) {
        self.apply("end", ty.params.len(), &ty.results);
    }

    /// Emits a truth value for the next instruction. The transformer may invert a comparison.
    fn condition(&mut self) {
        self.selector(3);
        let comparisons =
            ["eq", "ne", "lt_s", "lt_u", "gt_s", "gt_u", "le_s", "le_u", "ge_s", "ge_u"];
        let comparison = self.random.pick(&comparisons);
        // The operand is -1, 0 or 1, which tells all of them apart.
        let operand = "i32.const 1 i32.sub";
        let code = self.random.pick(&[
            String::new(),
            "i32.eqz".into(),
            format!("{operand} i32.const 0 i32.{comparison}"),
            format!("{operand} i64.extend_i32_s i64.const 0 i64.{comparison}"),
        ]);
        self.emit(&code);
    }

    pub fn block(&mut self) {
        let ty = self.block_type();
        let label = self.open("block", &ty);
        self.inside(Some(label), &ty.params, |body| body.finish(&ty.results, 8));
        self.close(&ty);
    }

    pub fn choose(&mut self) {
        let mut ty = self.block_type();
        let has_else = self.random.one_in(2);
        if !has_else {
            ty.results = ty.params.clone();
        }
        self.condition();
        let label = self.open("if", &ty);
        self.inside(Some(label.clone()), &ty.params, |body| body.finish(&ty.results, 3));
        if has_else {
            self.emit("else");
            self.inside(Some(label), &ty.params, |body| body.finish(&ty.results, 6));
        }
        self.close(&ty);
    }

    pub fn repeat(&mut self) {
        let rounds = self.random.between(2, 4);
        if self.random.one_in(2) {
            return self.loop_tested_first(rounds, |body| body.steps());
        }
        // Only the test at the bottom may branch to this loop.
        let (ty, counter) = (self.block_type(), self.counter());
        self.emit(&format!("i32.const {rounds} local.set {counter}"));
        let name = self.open("loop", &ty).name;
        self.inside(None, &ty.params, |body| {
            body.steps();
            body.provide(&ty.params);
            body.emit(&format!("{} br_if {name}", count_down(&counter)));
            body.finish(&ty.results, 12);
        });
        self.close(&ty);
    }

    /// A loop that counts at its header, so that any branch may go there.
    fn loop_tested_first(&mut self, rounds: usize, fill: impl FnOnce(&mut Self)) {
        let (ty, counter) = (self.block_type(), self.counter());
        self.emit(&format!("i32.const {} local.set {counter}", rounds + 1));
        let exit = self.open("block", &ty);
        let header = Label { types: ty.params.clone(), ..self.open("loop", &ty) };
        self.inside(Some(header.clone()), &ty.params, |body| {
            body.provide(&ty.results);
            body.emit(&format!("{} i32.eqz br_if {}", count_down(&counter), exit.name));
            body.scope.labels.push(exit);
            fill(body);
            body.provide(&ty.params);
            body.emit(&format!("br {}", header.name));
        });
        self.emit("end");
        self.close(&ty);
    }

    /// A loop around a wide `br_table` with many calls, which earns a twin.
    pub fn interpreter(&mut self) {
        self.interpreters -= 1;
        let (rounds, cases) = (self.random.between(10, 40), self.random.between(30, 70));
        self.loop_tested_first(rounds, |body| {
            body.steps();
            body.cases(cases, 2 * cases + 10, |body| {
                body.call();
                body.budget += 2;
                body.steps();
            });
        });
    }

    pub fn switch(&mut self) {
        let cases = self.random.between(1, 4);
        self.cases(cases, cases + 1, |body| body.steps());
    }

    /// What compilers make of a `switch`: a block for each case around a `br_table`.
    fn cases(&mut self, count: usize, targets: usize, fill: impl Fn(&mut Self)) {
        let carried = if self.random.one_in(3) { self.types(2) } else { vec![] };
        let ty = Signature { params: vec![], results: carried.clone() };
        let labels: Vec<Label> = (0..=count).map(|_| self.open("block", &ty)).collect();
        self.inside(None, &[], |body| {
            body.provide(&carried);
            body.selector(targets);
            let names = labels.iter().rev().cycle().take(targets).map(|label| &label.name[..]);
            body.emit(&format!("br_table {}", names.collect::<Vec<_>>().join(" ")));
        });
        for open in (1..=count).rev() {
            self.emit("end");
            self.inside(Some(labels[0].clone()), &carried, |body| {
                body.scope.labels.push(labels[open - 1].clone());
                fill(body);
                body.settle(&carried);
                if !body.random.one_in(4) {
                    body.emit(&format!("br {}", labels[0].name));
                }
            });
        }
        self.close(&ty);
    }

    pub fn branch_if(&mut self) {
        let label = self.random.pick(&self.scope.labels);
        self.provide(&label.types);
        let name = &label.name;
        let last = label.types.last().filter(|_| self.program.profile.gc);
        match last {
            Some(ty) if ty.is_reference() && self.random.one_in(2) => {
                self.apply(&format!("br_on_non_null {name}"), 1, &[]);
            }
            Some(Type::Any) => {
                let how = self.random.pick(&["br_on_cast", "br_on_cast_fail"]);
                self.apply(
                    &format!("{how} {name} anyref (ref $cell) ref.is_null"),
                    1,
                    &[Type::I32],
                );
            }
            _ if self.program.profile.gc && self.random.one_in(3) => {
                self.push(Type::Cell);
                self.apply(&format!("br_on_null {name}"), 1, &[Type::SureCell]);
            }
            _ => {
                self.condition();
                self.emit(&format!("br_if {name}"));
            }
        }
    }

    /// Goes elsewhere, leaving any other operands after.
    pub fn leave(&mut self) {
        let label = self.random.pick(&self.scope.labels);
        match self.random.below(12) {
            0..=2 => {
                self.provide(&label.types);
                self.emit(&format!("br {}", label.name));
            }
            3..=4 => {
                self.provide(&label.types);
                let alike = self.scope.labels.iter().filter(|other| other.types == label.types);
                let names: Vec<String> = alike.map(|other| other.name.clone()).collect();
                self.selector(names.len());
                self.emit(&format!("br_table {}", names.join(" ")));
            }
            5..=7 if !self.program.tags.is_empty() => self.throw(),
            9 if self.random.one_in(8) => self.emit("unreachable"),
            8.. if self.program.profile.tail_calls && self.last_call("return_") => {}
            _ => {
                if !(self.random.one_in(3) && self.last_call("")) {
                    self.provide(&self.results());
                }
                self.emit("return");
            }
        }
    }
}

/// Code that lowers a counter and gives what is left.
fn count_down(counter: &str) -> String {
    format!("local.get {counter} i32.const 1 i32.sub local.tee {counter}")
}
