//! The steps that throw and catch, in both kinds of exception handling.

use super::body::Body;
use super::profile::Exceptions;
use super::types::{Signature, Type};

impl Body<'_, '_> {
    pub fn throw(&mut self) {
        if let Some(handler) = self.random.any(self.scope.handlers.clone())
            && !self.random.one_in(4)
        {
            self.emit(&format!("rethrow {handler}"));
        } else if self.program.profile.exceptions == Exceptions::Exnref && self.random.one_in(2) {
            self.provide(&[Type::Exn]);
            self.emit("throw_ref");
        } else {
            let tag = self.random.below(self.program.tags.len());
            self.provide(&self.program.tags[tag]);
            self.emit(&format!("throw $tag{tag}"));
        }
    }

    /// A block with handlers.
    pub fn protect(&mut self) {
        match self.program.profile.exceptions {
            Exceptions::None => self.step(),
            Exceptions::Exnref => self.try_table(),
            Exceptions::Legacy => self.try_catch(),
        }
    }

    /// The inside of a `try`, which is likely to call and to throw.
    fn risk(&mut self, results: &[Type]) {
        self.steps();
        if !self.random.one_in(3) {
            self.call();
        }
        if self.random.one_in(3) {
            self.throw();
        } else {
            self.finish(results, 4);
        }
    }

    /// A tag and its payload, or no tag for a handler of all.
    fn caught(&mut self) -> (Option<usize>, Vec<Type>) {
        let tag = self.random.below(self.program.tags.len() + 1);
        self.program.tags.get(tag).map_or((None, vec![]), |payload| (Some(tag), payload.clone()))
    }

    fn try_table(&mut self) {
        let ty = self.block_type();
        let (tag, mut received) = self.caught();
        let with_reference = self.random.one_in(2);
        received.extend(with_reference.then_some(Type::Exn));

        let done = self.open("block", &ty);
        let handler = self.open("block", &Signature { results: received.clone(), ..ty.clone() });
        let mut catches = vec![catch(tag, with_reference, &handler.name)];
        // Another clause goes to any enclosing label that fits, perhaps a loop's.
        let (other, payload) = self.caught();
        let fitting = self.scope.labels.iter().filter(|label| label.types == payload);
        if let Some(label) = self.random.any(fitting) {
            catches.insert(self.random.below(2), catch(other, false, &label.name));
        }
        let label = self.open("try_table", &ty);
        self.emit(&catches.join(" "));
        self.inside(Some(label), &ty.params, |body| body.risk(&ty.results));
        self.emit(&format!("end br {} end", done.name));
        self.inside(Some(done), &received, |body| {
            if body.random.one_in(2) {
                body.call();
            }
            body.finish(&ty.results, 4);
        });
        self.close(&ty);
    }

    fn try_catch(&mut self) {
        let ty = self.block_type();
        let label = self.open("try", &ty);
        self.inside(Some(label.clone()), &ty.params, |body| body.risk(&ty.results));
        if self.random.one_in(5) {
            let target = self.random.pick(&self.scope.labels).name;
            return self.apply(&format!("delegate {target}"), ty.params.len(), &ty.results);
        }
        for _ in 0..self.random.pick(&[1, 1, 2, 2, 3, 0]) {
            let (tag, payload) = self.caught();
            self.emit(&tag.map_or("catch_all".into(), |tag| format!("catch $tag{tag}")));
            self.inside(Some(label.clone()), &payload, |body| {
                body.scope.handlers.push(label.name.clone());
                body.risk(&ty.results);
            });
            if tag.is_none() {
                break;
            }
        }
        self.close(&ty);
    }
}

/// A clause of `try_table`.
fn catch(tag: Option<usize>, with_reference: bool, label: &str) -> String {
    let suffix = if with_reference { "_ref" } else { "" };
    match tag {
        Some(tag) => format!("(catch{suffix} $tag{tag} {label})"),
        None => format!("(catch_all{suffix} {label})"),
    }
}
