//! Finds a module's interface version and numbered exports.

use std::sync::Arc;

use wasmtime::{Module, Result};

use super::version1;
use crate::abi::{EXPORT_PREFIX, VERSION, get_marker_version};
use crate::error::Error;
use crate::state::instance::ModuleLayout;

/// Returns `None` if `module` is not transformed.
pub fn read_layout(module: &Module) -> Result<Option<Arc<ModuleLayout>>> {
    let Some(marker) = module.imports().find_map(|import| get_marker_version(&import)) else {
        return Ok(None);
    };
    let version = marker.parse().ok().filter(|version| (1..=VERSION).contains(version));
    let version = version.ok_or_else(|| Error::Version(marker.to_owned()))?;
    let mut layout = ModuleLayout { version, ..ModuleLayout::default() };
    for export in module.exports() {
        let Some(name) = export.name().strip_prefix(EXPORT_PREFIX) else { continue };
        let stem = name.trim_end_matches(|character: char| character.is_ascii_digit());
        let Ok(number) = name[stem.len()..].parse() else { continue };
        let Some(index) = module.get_export_index(export.name()) else { continue };
        let stem = if version == 1 { version1::translate_name(stem) } else { stem };
        match (stem, export.ty().func().cloned()) {
            ("result", Some(ty)) => layout.result_getters.0.push((ty, index)),
            ("dummy", Some(ty)) => layout.dummy_getters.0.push((ty, index)),
            ("import", Some(_)) => layout.reexported_imports.push((number, index)),
            ("lane", None) => layout.lanes.push((number, index)),
            _ => {}
        }
    }
    Ok(Some(Arc::new(layout)))
}
