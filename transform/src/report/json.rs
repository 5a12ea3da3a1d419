//! The report as JSON.

use serde::Serialize;

use crate::analysis::c_stack::CStackReport;
use crate::analysis::reason::Reason;
use crate::options::Options;
use crate::report::types::{Cause, Report};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Document<'a> {
    version: &'static str,
    options: serde_json::Value,
    input_bytes: usize,
    output_bytes: usize,
    imports: &'a [String],
    defined: usize,
    instrumented: usize,
    twins: usize,
    c_stack: &'a Option<CStackReport>,
    warnings: &'a [String],
    causes: &'a [Cause],
    functions: Vec<FunctionRow<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct FunctionRow<'a> {
    index: usize,
    name: &'a str,
    reason: &'static str,
    callee: Option<usize>,
    sites: usize,
    twin: bool,
    added_bytes: isize,
}

impl Report {
    /// The report as JSON, with the version and the options that led to it. It lists the functions
    /// that may suspend and the causes of growth if [`Options::explain`] was set.
    ///
    /// ```
    /// let options = wasm_suspend::Options::default();
    /// let output = wasm_suspend::transform(b"\0asm\x01\0\0\0", &options)?;
    /// assert!(output.report.to_json(&options).contains(r#""inputBytes": 8"#));
    /// # Ok::<(), wasm_suspend::Error>(())
    /// ```
    pub fn to_json(&self, options: &Options) -> String {
        let functions = self.list_suspending().map(|(index, function, reason)| FunctionRow {
            index,
            name: &function.name,
            reason: name_reason(reason),
            callee: reason.callee(),
            sites: function.sites,
            twin: function.twin,
            added_bytes: function.added_bytes,
        });
        let mut options = serde_json::to_value(options).expect("all keys are strings");
        // These do not affect the module, and a source map is large.
        options.as_object_mut().into_iter().for_each(|options| {
            options.retain(|name, _| !matches!(name.as_str(), "sourceMap" | "explain"))
        });
        let document = Document {
            version: env!("CARGO_PKG_VERSION"),
            options,
            input_bytes: self.input_bytes,
            output_bytes: self.output_bytes,
            imports: &self.imports,
            defined: self.defined,
            instrumented: self.instrumented,
            twins: self.twins,
            c_stack: &self.c_stack,
            warnings: &self.warnings,
            causes: &self.causes,
            functions: functions.collect(),
        };
        serde_json::to_string_pretty(&document).expect("all keys are strings") + "\n"
    }
}

fn name_reason(reason: Reason) -> &'static str {
    match reason {
        Reason::Import => "import",
        Reason::Intrinsic => "intrinsic",
        Reason::Listed => "listed",
        Reason::Calls(_) => "calls",
        Reason::CallsIndirectly(_) => "callsIndirectly",
        Reason::CallsForeign => "callsForeign",
    }
}
