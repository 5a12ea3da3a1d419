//! Links a module of the current interface version, in either frame form.

use std::sync::Arc;

use wasmtime::error::Context as _;
use wasmtime::{
    AsContextMut, Extern, ExternType, Func, Instance, Memory, Module, Ref, Result, Table,
};

use super::companion::CompanionModules;
use super::exports::{get_function, get_i32_global, get_integer_global};
use super::imports::{LinkRequest, collect_stacks, create_instance, find_or_add_stack};
use super::services::create_service;
use crate::abi::{VERSION, is_added_import};
use crate::error::create_interface_error;
use crate::state::instance::{CStack, Companion, Globals, LinkedInstance, StackId};
use crate::store::{Context, RawCaller};

pub fn link_instance<T>(
    store: &mut Context<'_, T>,
    companions: &CompanionModules,
    request: &LinkRequest<'_>,
) -> Result<LinkedInstance> {
    let LinkRequest { module, globals, .. } = *request;
    let companion_module = companions.get_latest_module(module.engine())?;
    let shared_companion = match module.get_export_index("~s.memory") {
        Some(_) => None,
        None => Some(get_shared_companion(store, companion_module, globals)?),
    };

    let mut imports = request.imports.to_vec();
    for import in module.imports().filter(|import| is_added_import(import.module())) {
        let from_companion = shared_companion.as_ref().map(|(instance, _)| instance);
        imports.push(match import.name() {
            "barrier" => globals.barrier.0.into(),
            "version" => globals.version.into(),
            "classify_import" => create_classify_import(store, request).into(),
            name => match from_companion.and_then(|it| it.get_export(&mut *store, name)) {
                Some(export) => export,
                None => create_service(store, name, import.ty(), &request.importer)?,
            },
        });
    }
    let instance = create_instance(store, module, &imports)?;

    let (_, companion) = match shared_companion {
        Some(companion) => companion,
        None => instantiate_companion(store, companion_module, globals, Some(instance))?,
    };
    let id = store.data().runtime.instances.get_next_id();
    let init = get_function::<i32, i32>(&mut *store, instance, "~s.init")?;
    let has_handlers = init.call(&mut *store, id.to_wasm())? == 1;
    let own_stack = link_stack(store, request, instance, &companion)?;
    Ok(LinkedInstance {
        id,
        instance,
        layout: request.layout.clone(),
        globals,
        companion,
        resume: get_function(&mut *store, instance, "~s.resume")?,
        state: get_i32_global(&mut *store, instance, "~s.state")?,
        has_handlers,
        start_unwind: None,
        stacks: collect_stacks(store, request, own_stack),
        first_import_barrier: request.function_imports.first_barrier,
    })
}

fn create_classify_import<T>(store: &mut Context<'_, T>, request: &LinkRequest<'_>) -> Func {
    let imports = request.function_imports.clone();
    Func::wrap(store, move |mut caller: RawCaller<'_, T>, index: u32, instrumented: i32| {
        imports.classify_import(
            &caller.as_context_mut(),
            VERSION,
            index as usize,
            instrumented != 0,
        )
    })
}

fn link_stack<T>(
    store: &mut Context<'_, T>,
    request: &LinkRequest<'_>,
    instance: Instance,
    companion: &Arc<Companion>,
) -> Result<Option<StackId>> {
    if store.data().runtime.is_stack_protection_disabled
        || request.module.get_export_index("~s.enter_stack").is_none()
    {
        return Ok(None);
    }
    let pointer = get_integer_global(&mut *store, instance, "~s.stack_pointer")?;
    let id = find_or_add_stack(store, request, pointer, |store| {
        Ok(CStack {
            pointer,
            enter: get_function(&mut *store, instance, "~s.enter_stack")?,
            leave: get_function(&mut *store, instance, "~s.leave_stack")?,
            companion: companion.clone(),
        })
    });
    id.map(Some)
}

fn get_shared_companion<T>(
    store: &mut Context<'_, T>,
    module: &Module,
    globals: Globals,
) -> Result<(Instance, Arc<Companion>)> {
    if let Some(companion) = &store.data().runtime.shared_companion {
        return Ok(companion.clone());
    }
    let companion = instantiate_companion(store, module, globals, None)?;
    Ok(store.data_mut().runtime.shared_companion.insert(companion).clone())
}

/// Instantiates the companion on the frame memory and the table of `owner`, or on new ones.
fn instantiate_companion<T>(
    store: &mut Context<'_, T>,
    module: &Module,
    globals: Globals,
    owner: Option<Instance>,
) -> Result<(Instance, Arc<Companion>)> {
    let imports = module.imports().map(|import| match (import.name(), owner, import.ty()) {
        ("barrier", ..) => Ok(globals.barrier.0.into()),
        ("version", ..) => Ok(globals.version.into()),
        (name, Some(owner), _) => owner
            .get_export(&mut *store, &format!("~s.{name}"))
            .ok_or_else(|| create_interface_error(format_args!("no export `~s.{name}`"))),
        (_, None, ExternType::Memory(ty)) => Memory::new(&mut *store, ty).map(Extern::from),
        (_, None, ExternType::Table(ty)) => {
            Table::new(&mut *store, ty, Ref::Func(None)).map(Extern::from)
        }
        (name, ..) => Err(wasmtime::format_err!("the companion has no import `{name}`")),
    });
    let imports =
        imports.collect::<Result<Vec<Extern>>>().context("cannot create the frame memory")?;
    let instance =
        Instance::new(&mut *store, module, &imports).context("cannot instantiate the companion")?;
    let companion = Companion {
        memory: imports.into_iter().find_map(Extern::into_memory),
        commit: instance.get_typed_func(&mut *store, "commit")?,
        discard: instance.get_typed_func(&mut *store, "discard")?,
        open: instance.get_typed_func(&mut *store, "open")?,
        release: instance.get_typed_func(&mut *store, "release")?,
        get_used_bytes: instance.get_typed_func(&mut *store, "get_used_bytes")?,
        create_stack: instance.get_typed_func(&mut *store, "create_stack")?,
        release_record: instance.get_typed_func(&mut *store, "release_record")?,
    };
    Ok((instance, Arc::new(companion)))
}
