//! Rejects valid modules that cannot be transformed.

use crate::abi::{
    Conventions, EXPORT_PREFIX, IMPORT_MODULE, INTRINSIC_EXPORT_PREFIX, Intrinsic, MARKER_PREFIX,
};
use crate::error::{Error, ErrorKind, Result};
use crate::input::module::Module;
use crate::limits;

/// How many functions every output has besides the input's.
const MIN_HELPER_COUNT: usize = 6;

pub(crate) fn reject_unsupported(module: &Module, conventions: Conventions) -> Result<()> {
    if module.custom_sections.iter().any(|c| c.name == "linking" || c.name.starts_with("reloc.")) {
        return Err(Error::new(ErrorKind::ObjectFile, "the input is an object file")
            .with_help("link it first, without `--emit-relocs`, and transform the linked module"));
    }
    // The linker would find this too, but only after all the work.
    if module.functions.len() + MIN_HELPER_COUNT > limits::FUNCTIONS.0 {
        let (count, maximum) = (module.functions.len(), limits::FUNCTIONS.0);
        let message = format!(
            "the input has {count} functions, which leaves no room for the generated ones: \
             engines take at most {maximum}"
        );
        return Err(Error::new(ErrorKind::Limit, message));
    }
    let mut imports = module.imports().map(|import| import.module);
    let mut exports = module.exports.iter().map(|export| export.name);
    let marker = imports
        .find(|name| name.starts_with(MARKER_PREFIX) || *name == IMPORT_MODULE)
        .map(|name| format!("imports from `{name}`"))
        .or_else(|| {
            // To any other ABI, a module that uses Asyncify is ordinary input.
            let intrinsic = |name: &str| {
                let suffix = name.strip_prefix(INTRINSIC_EXPORT_PREFIX);
                conventions.has_intrinsics
                    && Intrinsic::ALL.iter().any(|i| suffix == Some(i.name()))
            };
            let name = exports.find(|name| name.starts_with(EXPORT_PREFIX) || intrinsic(name))?;
            Some(format!("exports `{name}`"))
        });
    match marker {
        None => Ok(()),
        Some(sign) => Err(Error::new(
            ErrorKind::AlreadyTransformed,
            format!("the input is already transformed: it {sign}"),
        )
        .with_help("transform the original module instead")),
    }
}
