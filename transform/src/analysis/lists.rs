//! Applies the user's add, remove and only lists to the call graph.

use crate::abi::Conventions;
use crate::analysis::call_graph::{CallGraph, Edge, MaySuspendSet};
use crate::analysis::reason::Reason;
use crate::error::{Error, ErrorKind, Result};
use crate::input::module::Module;
use crate::input::names;
use crate::options::Options;
use crate::util::glob;
use crate::util::index::{FuncIndex, IndexVec};

/// What may suspend if the lists are right, and which functions they name for instrumenting.
pub(crate) fn apply_lists(
    module: &Module,
    options: &Options,
    conventions: Conventions,
    graph: &CallGraph,
    mut roots: IndexVec<FuncIndex, Option<Reason>>,
    free: &dyn Fn(FuncIndex) -> bool,
    warnings: &mut Vec<String>,
) -> Result<Option<(MaySuspendSet, IndexVec<FuncIndex, bool>)>> {
    let lists = &options.lists;
    let (only, others) =
        (!lists.only.is_empty(), !lists.remove.is_empty() || !lists.add.is_empty());
    if only && others {
        let message = "an only list cannot be combined with an add list or a remove list";
        return Err(Error::new(ErrorKind::Options, message).with_help(
            "put the added functions on the only list, and take the removed ones off it",
        ));
    }
    if !only && !others && !lists.ignore_indirect {
        return Ok(None);
    }
    let names = match &lists.function_names {
        None => names::name_functions(module),
        Some(names) if names.len() == module.functions.len() => IndexVec::from_vec(names.clone()),
        Some(names) => {
            let (name_count, function_count) = (names.len(), module.functions.len());
            let message =
                format!("there are {name_count} function names for {function_count} functions");
            return Err(Error::new(ErrorKind::Options, message));
        }
    };
    let mut select = |list| {
        glob::match_patterns(list, &names.raw, "function", conventions.strict_patterns, warnings)
            .map(IndexVec::<FuncIndex, _>::from_vec)
    };
    let removed = select(&lists.remove)?;
    let mut listed = select(if only { &lists.only } else { &lists.add })?;
    if conventions.has_intrinsics
        && let Some(function) = listed.indices().find(|&f| listed[f] && removed[f])
    {
        let message = format!("`{}` is on both the add list and the remove list", names[function]);
        return Err(Error::new(ErrorKind::Options, message));
    }
    for (function, listed) in listed.iter_mut_enumerated() {
        *listed &= !module.is_import(function) && free(function);
    }
    let add = |reasons: &mut IndexVec<FuncIndex, Option<Reason>>| {
        for (reason, _) in reasons.iter_mut().zip(&listed).filter(|(_, listed)| **listed) {
            reason.get_or_insert(Reason::Listed);
        }
    };
    if lists.propagate_add {
        add(&mut roots);
    }
    let mut assumed = graph.propagate(roots, |Edge { caller, indirect, .. }| {
        let barred = only || removed[caller] || indirect && lists.ignore_indirect;
        !barred && free(caller)
    });
    add(&mut assumed.functions);
    Ok(Some((assumed, listed)))
}
