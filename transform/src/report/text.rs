//! The report as text: why functions may suspend.

use std::fmt::Write;

use crate::analysis::reason::Reason;
use crate::error::Error;
use crate::report::types::{FunctionReport, Report};
use crate::util::glob::match_patterns;

impl Report {
    /// The shortest call chain from a function to a suspending import, a step on each line.
    /// `function` is a pattern or an index of the input. Needs [`Options::explain`].
    pub fn why(&self, function: &str) -> Result<String, Error> {
        let mut text = String::new();
        for mut function in self.find_matching(function)? {
            text += &function.name;
            if function.reason.is_none() {
                text += " is not instrumented";
            }
            while let Some(reason) = function.reason {
                let _ = write!(text, "\n  {}", self.describe(reason));
                let Some(index) = reason.callee() else { break };
                function = &self.functions[index];
            }
            text.push('\n');
        }
        Ok(text)
    }

    /// Why each function may suspend, one on each line. Needs [`Options::explain`].
    pub fn reasons(&self) -> String {
        self.list_suspending().fold(String::new(), |mut text, (_, function, reason)| {
            let _ = writeln!(text, "{} {}", function.name, self.describe(reason));
            text
        })
    }

    pub(super) fn list_suspending(&self) -> impl Iterator<Item = (usize, &FunctionReport, Reason)> {
        let functions = self.functions.iter().enumerate();
        functions.filter_map(|(index, function)| Some((index, function, function.reason?)))
    }

    fn find_matching(&self, pattern: &str) -> Result<Vec<&FunctionReport>, Error> {
        if let Some(function) = pattern.parse().ok().and_then(|i: usize| self.functions.get(i)) {
            return Ok(vec![function]);
        }
        let names: Vec<_> = self.functions.iter().map(|function| function.name.clone()).collect();

        let found = match_patterns(&[pattern.into()], &names, "function", true, &mut Vec::new())?;
        Ok(self.functions.iter().zip(found).filter_map(|(f, found)| found.then_some(f)).collect())
    }

    fn describe(&self, reason: Reason) -> String {
        let name = |index: u32| &self.functions[index as usize].name;
        match reason {
            Reason::Import => "is an import that may suspend".into(),
            Reason::Intrinsic => "calls asyncify.start_unwind or asyncify.stop_rewind".into(),
            Reason::Listed => "is on the add list or the only list".into(),
            Reason::Calls(index) => format!("calls {}", name(index)),
            Reason::CallsIndirectly(index) => format!("may call {} indirectly", name(index)),
            Reason::CallsForeign => "may call a function from outside the module indirectly".into(),
        }
    }
}
