//! Puts the output together: finds the helpers that are used, numbers everything, writes the sections.

use crate::runtime::backend::Backend;
mod code;
mod layout;
mod sections;

use crate::error::Result;
use crate::link::layout::Layout;
use crate::object::offset_map::OffsetMap;
use crate::object::symbol::Helper;
use crate::rewrite::Rewritten;
use crate::runtime::context::Context;

pub(crate) fn link_module(
    cx: &Context,
    backend: Backend,
    functions: Vec<Rewritten>,
) -> Result<Linked> {
    let layout = Layout::new(cx, backend, &functions)?;
    let (wasm, offsets) = sections::write_sections(cx, &layout, functions)?;

    let module = cx.module;
    // Imports come first, and each kind is in order already.
    let helpers = [false, true].into_iter().flat_map(|defined| {
        let helpers =
            layout.helpers().filter(move |(_, definition)| definition.code.is_some() == defined);
        helpers.map(|(helper, definition)| {
            (layout.resolve_function(helper.into()), helper, definition)
        })
    });
    let helpers: Vec<_> = helpers.collect();
    let function_names =
        helpers.iter().map(|(index, _, d)| (*index, add_name_prefix(&d.name))).collect();
    let traps = helpers.iter().filter(|(_, helper, _)| matches!(helper, Helper::Trap(_)));
    let fixed = cx
        .fixed_globals
        .iter()
        .map(|global| (cx.get_fixed_global(global.name), add_name_prefix(global.name)));
    let added = (layout.first_global..).zip(&layout.globals);
    Ok(Linked {
        wasm,
        offsets,
        functions: layout.inputs.raw.clone(),
        globals: module.globals.indices().map(|global| cx.map_global(global)).collect(),
        tags: module.tags.indices().map(|tag| cx.map_tag(tag)).collect(),
        function_names: deduplicate_names(function_names),
        global_names: deduplicate_names(
            fixed
                .chain(added.map(|(index, &g)| (index, add_name_prefix(cx.describe_global(g).0))))
                .collect(),
        ),
        traps: traps.map(|&(index, ..)| index).collect(),
        features: backend.list_features(cx, !layout.tables.is_empty()),
        sections: backend.build_custom_sections(cx, &layout.get_numbering()),
    })
}

fn add_name_prefix(name: &str) -> String {
    format!("wasm-suspend.{name}")
}

/// Text tools need names to differ.
fn deduplicate_names(mut names: Vec<(u32, String)>) -> Vec<(u32, String)> {
    let mut seen = std::collections::HashSet::new();
    for (index, name) in &mut names {
        if !seen.insert(name.clone()) {
            *name = format!("{name}.{index}");
        }
    }
    names
}

/// The output's standard sections, and how they relate to the input's.
pub(crate) struct Linked {
    /// A complete module without custom sections.
    pub wasm: Vec<u8>,
    /// Offsets in `wasm`.
    pub offsets: OffsetMap,
    /// New index by old index. Only removed imports are `None`. Other index spaces keep their
    /// numbers, and so do locals.
    pub functions: Vec<Option<u32>>,
    pub globals: Vec<u32>,
    pub tags: Vec<u32>,
    /// Names of the generated functions except resume clones, ascending by new index.
    pub function_names: Vec<(u32, String)>,
    pub global_names: Vec<(u32, String)>,
    /// Added functions whose name is the message of a trap, so it must be there in any case.
    pub traps: Vec<u32>,
    /// What the added code uses, as `target_features` spells it.
    pub features: Vec<&'static str>,
    /// The custom sections that the backend adds.
    pub sections: Vec<(&'static str, Vec<u8>)>,
}
