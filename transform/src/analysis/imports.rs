//! Decides which imports may suspend.

use crate::abi::{Conventions, Intrinsic};
use crate::analysis::plan::FunctionKind;
use crate::error::{Error, ErrorKind, Result};
use crate::input::module::{Module, is_builtin};
use crate::input::names;
use crate::options::Options;
use crate::util::glob;
use crate::util::index::{FuncIndex, IndexVec, index_vec};

/// Returns the kind of each import, and [`FunctionKind::Plain`] for each defined function.
pub(super) fn classify_imports(
    module: &Module,
    options: &Options,
    conventions: Conventions,
    warnings: &mut Vec<String>,
) -> Result<IndexVec<FuncIndex, FunctionKind>> {
    let names: Vec<_> =
        module.imported_functions().map(|f| names::name_import(module, f)).collect();
    let mut pattern_warnings = Vec::new();
    let mut selected = match &options.imports {
        None => vec![true; names.len()],
        Some(patterns) => {
            let strict = conventions.strict_patterns;
            glob::match_patterns(patterns, &names, "import", strict, &mut pattern_warnings)?
        }
    };
    for (from, field) in &options.exact_imports {
        let imports = module.function_imports.iter().zip(&mut selected);
        let matches = imports.filter(|(import, _)| **import == (from.as_str(), field.as_str()));
        // A shim would report the import that was meant, when it links the module.
        if matches.map(|(_, is_selected)| *is_selected = true).count() == 0
            && conventions.has_intrinsics
        {
            let message = format!("the module does not import a function `{field}` from `{from}`");
            return Err(report_no_match(message, &format!("{from}.{field}"), &names));
        }
    }

    let mut kinds = index_vec![FunctionKind::Plain; module.functions.len()];
    for (function, &(from, field)) in module.function_imports.iter_enumerated() {
        if conventions.has_intrinsics && from == "asyncify" {
            kinds[function] = FunctionKind::Intrinsic(Intrinsic::from_import_name(field)?);
        } else if !is_builtin(from) && selected[function.index()] {
            kinds[function] = FunctionKind::SuspendRoot;
        }
    }
    if options.asyncify.optional_imports {
        return Ok(kinds);
    }
    if let Some([first, ..]) = options.imports.as_deref()
        && !pattern_warnings.is_empty()
        && kinds.iter().all(|&kind| kind == FunctionKind::Plain)
    {
        let message =
            format!("no import matches `{first}` or any other pattern, so nothing could suspend");
        return Err(report_no_match(message, first, &names));
    }
    warnings.append(&mut pattern_warnings);
    Ok(kinds)
}

fn report_no_match(message: String, pattern: &str, names: &[String]) -> Error {
    Error::new(ErrorKind::NoMatch, message).with_help(glob::suggest_name(pattern, names, "import"))
}
