//! Resolves imports by name, suspending host functions among them.

use std::collections::HashMap;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::task::Poll;

use wasmtime::{
    AsContextMut, Engine, Extern, FuncType, ImportType, Module, Result, UnknownImportError, Val,
    ensure, format_err,
};

use super::caller::Caller;
use super::host_func::{HostDefinition, HostFunc};
use super::instance::Instance;
use super::reply::Reply;
use super::values::{Params, Results};
use crate::abi::{get_original_imports, is_added_import, is_transformed};
use crate::link::companion::CompanionModules;
use crate::link::instantiate::instantiate_module;
use crate::link::layout::read_layout;
use crate::state::instance::ModuleLayout;
use crate::store::{Context, Data};

/// A [`wasmtime::Linker`], to which it dereferences, that also holds suspending host functions
/// and instantiates transformed modules. It overrides the methods that must know about either.
///
/// A suspending host function takes precedence over a plain definition with the same name.
pub struct Linker<T: 'static> {
    plain: wasmtime::Linker<Data<T>>,
    /// By module name, then by name.
    suspending: HashMap<String, HashMap<String, Arc<HostDefinition<T>>>>,
    allows_shadowing: bool,
    companions: CompanionModules,
}

impl<T> Linker<T> {
    /// Makes an empty linker. This compiles the companion, so reuse or clone the result.
    #[cfg(feature = "cranelift")]
    pub fn new(engine: &Engine) -> Result<Self> {
        let linker = Self::create_empty(engine);
        linker.companions.get_latest_module(engine)?;
        Ok(linker)
    }

    /// Makes an empty linker from `wasm_suspend::companion()` of any version, compiled beforehand.
    pub fn with_companion(companion: Module) -> Self {
        let mut linker = Self::create_empty(companion.engine());
        linker.add_companion(companion);
        linker
    }

    fn create_empty(engine: &Engine) -> Self {
        Self {
            plain: wasmtime::Linker::new(engine),
            suspending: HashMap::new(),
            allows_shadowing: false,
            companions: CompanionModules::default(),
        }
    }

    /// Adds the compiled companion of another interface version.
    pub fn add_companion(&mut self, companion: Module) -> &mut Self {
        self.companions.insert_module(companion);
        self
    }

    /// Lets a definition replace an earlier one with the same name, plain or suspending.
    pub fn allow_shadowing(&mut self, allow: bool) -> &mut Self {
        self.allows_shadowing = allow;
        self.plain.allow_shadowing(allow);
        self
    }

    /// Defines a suspending host function. Defining one twice is an error, unless shadowing is
    /// allowed.
    pub fn func(&mut self, module: &str, name: &str, func: HostFunc<T>) -> Result<&mut Self> {
        let definition = func.create_definition(self.plain.engine())?;
        self.insert_definition(module, name, Arc::new(definition))
    }

    fn insert_definition(
        &mut self,
        module: &str,
        name: &str,
        definition: Arc<HostDefinition<T>>,
    ) -> Result<&mut Self> {
        let is_new = self.find_definition(module, name).is_none();
        ensure!(is_new || self.allows_shadowing, "import of `{module}::{name}` defined twice");
        self.suspending.entry(module.to_owned()).or_default().insert(name.to_owned(), definition);
        Ok(self)
    }

    fn find_definition(&self, module: &str, name: &str) -> Option<&Arc<HostDefinition<T>>> {
        self.suspending.get(module)?.get(name)
    }

    /// Defines a [`HostFunc::wrap_async`].
    pub fn func_wrap_async<P, F, A>(
        &mut self,
        module: &str,
        name: &str,
        body: impl Fn(Caller<'_, T>, P) -> F + Send + Sync + 'static,
    ) -> Result<&mut Self>
    where
        P: Params,
        F: Future<Output = Result<A>> + Send + 'static,
        A: Reply<T, Values: Results>,
    {
        self.func(module, name, HostFunc::wrap_async(body))
    }

    /// Defines a [`HostFunc::new_async`].
    pub fn func_new_async<F, A>(
        &mut self,
        module: &str,
        name: &str,
        ty: FuncType,
        body: impl Fn(Caller<'_, T>, &[Val]) -> F + Send + Sync + 'static,
    ) -> Result<&mut Self>
    where
        F: Future<Output = Result<A>> + Send + 'static,
        A: Reply<T, Values = Vec<Val>>,
    {
        self.func(module, name, HostFunc::new_async(ty, body))
    }

    /// Defines a [`HostFunc::wrap_stepwise`].
    pub fn func_wrap_stepwise<P: Params, R: Results>(
        &mut self,
        module: &str,
        name: &str,
        body: impl Fn(Caller<'_, T>, P) -> Result<Poll<R>> + Send + Sync + 'static,
    ) -> Result<&mut Self> {
        self.func(module, name, HostFunc::wrap_stepwise(body))
    }

    /// Defines a [`HostFunc::new_stepwise`].
    pub fn func_new_stepwise(
        &mut self,
        module: &str,
        name: &str,
        ty: FuncType,
        body: impl Fn(Caller<'_, T>, &[Val], &mut [Val]) -> Result<Poll<()>> + Send + Sync + 'static,
    ) -> Result<&mut Self> {
        self.func(module, name, HostFunc::new_stepwise(ty, body))
    }

    /// Defines every export of an instance. Calls can suspend through its functions.
    pub fn instance(
        &mut self,
        mut store: impl AsContextMut<Data = Data<T>>,
        module: &str,
        instance: Instance,
    ) -> Result<&mut Self> {
        for (name, item) in instance.exports(&mut store) {
            self.plain.define(&store, module, &name, item)?;
        }
        Ok(self)
    }

    /// As [`wasmtime::Linker::module`]. A transformed module must not be a command.
    pub fn module(
        &mut self,
        mut store: impl AsContextMut<Data = Data<T>>,
        name: &str,
        module: &Module,
    ) -> Result<&mut Self> {
        if !is_transformed(module) {
            self.plain.module(store, name, module)?;
            return Ok(self);
        }
        ensure!(
            module.get_export("_start").is_none(),
            "cannot define the transformed command `{name}`: calls could not suspend through the \
             new instance that each would create\n  help: use `instantiate_pre` and call `_start`"
        );
        let instance = self.instantiate(&mut store, module)?;
        if let Some(initialize) = instance.get_func(&mut store, "_initialize") {
            initialize.call(&mut store, &[], &mut [])?;
        }
        self.instance(store, name, instance)
    }

    /// The same as [`module`](Self::module), since initialization cannot suspend.
    pub async fn module_async(
        &mut self,
        store: impl AsContextMut<Data = Data<T>>,
        name: &str,
        module: &Module,
    ) -> Result<&mut Self> {
        self.module(store, name, module)
    }

    /// As [`wasmtime::Linker::alias`].
    pub fn alias(
        &mut self,
        module: &str,
        name: &str,
        as_module: &str,
        as_name: &str,
    ) -> Result<&mut Self> {
        if let Some(definition) = self.find_definition(module, name).cloned() {
            return self.insert_definition(as_module, as_name, definition);
        }
        self.plain.alias(module, name, as_module, as_name)?;
        Ok(self)
    }

    /// As [`wasmtime::Linker::alias_module`].
    pub fn alias_module(&mut self, module: &str, as_module: &str) -> Result<()> {
        for (name, definition) in self.suspending.get(module).cloned().unwrap_or_default() {
            self.insert_definition(as_module, &name, definition)?;
        }
        self.plain.alias_module(module, as_module)
    }

    /// As [`wasmtime::Linker::define_unknown_imports_as_default_values`].
    pub fn define_unknown_imports_as_default_values(
        &mut self,
        mut store: impl AsContextMut<Data = Data<T>>,
        module: &Module,
    ) -> Result<()> {
        for import in get_original_imports(module) {
            if self.try_get_by_import(&mut store, &import)?.is_none() {
                let (module, name) = (import.module(), import.name());
                let value = import.ty().default_value(&mut store).map_err(|error| {
                    error.context(format!("no default value exists for `{module}::{name}`"))
                })?;
                self.plain.define(&store, module, name, value)?;
            }
        }
        Ok(())
    }

    /// As [`wasmtime::Linker::get`].
    pub fn get(
        &self,
        mut store: impl AsContextMut<Data = Data<T>>,
        module: &str,
        name: &str,
    ) -> Result<Extern> {
        match self.find_definition(module, name) {
            Some(definition) => Ok(definition.add_to_store(&mut store.as_context_mut())?.into()),
            None => self.plain.get(store, module, name),
        }
    }

    /// As [`wasmtime::Linker::get_by_import`].
    pub fn get_by_import(
        &self,
        store: impl AsContextMut<Data = Data<T>>,
        import: &ImportType<'_>,
    ) -> Option<Extern> {
        self.try_get_by_import(store, import).ok().flatten()
    }

    /// As [`wasmtime::Linker::try_get_by_import`].
    pub fn try_get_by_import(
        &self,
        store: impl AsContextMut<Data = Data<T>>,
        import: &ImportType<'_>,
    ) -> Result<Option<Extern>> {
        match self.find_definition(import.module(), import.name()) {
            Some(_) => self.get(store, import.module(), import.name()).map(Some),
            None => self.plain.try_get_by_import(store, import),
        }
    }

    /// As [`wasmtime::Linker::iter`].
    pub fn iter(
        &self,
        mut store: impl AsContextMut<Data = Data<T>>,
    ) -> impl Iterator<Item = (String, String, Extern)> {
        let plain = self.plain.iter(&mut store).filter(|(module, name, _)| {
            !is_added_import(module) && self.find_definition(module, name).is_none()
        });
        let mut items: Vec<_> =
            plain.map(|(module, name, item)| (module.to_owned(), name.to_owned(), item)).collect();
        for (module, definitions) in &self.suspending {
            items.extend(definitions.keys().filter_map(|name| {
                Some((module.clone(), name.clone(), self.get(&mut store, module, name).ok()?))
            }));
        }
        items.into_iter()
    }

    /// Instantiates a module, transformed or not. Its start function cannot suspend.
    pub fn instantiate(
        &self,
        mut store: impl AsContextMut<Data = Data<T>>,
        module: &Module,
    ) -> Result<Instance> {
        let store = &mut store.as_context_mut();
        let imports = self.resolve_imports(store, module)?;
        self.instantiate_with(store, module, &imports)
    }

    /// The same as [`instantiate`](Self::instantiate), since a start function cannot suspend.
    pub async fn instantiate_async(
        &self,
        store: impl AsContextMut<Data = Data<T>>,
        module: &Module,
    ) -> Result<Instance> {
        self.instantiate(store, module)
    }

    /// As [`wasmtime::Instance::new`]: takes the original module's imports in order, and ignores
    /// the definitions.
    pub fn instantiate_with(
        &self,
        mut store: impl AsContextMut<Data = Data<T>>,
        module: &Module,
        imports: &[Extern],
    ) -> Result<Instance> {
        let layout = read_layout(module)?;
        self.link_module(&mut store.as_context_mut(), module, layout.as_ref(), imports)
    }

    /// Checks that every import of `module` is defined, and prepares to instantiate it in many
    /// stores. The imports' types are checked on instantiation.
    pub fn instantiate_pre(&self, module: &Module) -> Result<InstancePre<T>> {
        let layout = read_layout(module)?;
        // Without a store, only `instantiate_pre` can ask a wasmtime linker for a definition. It
        // reports the first unknown import, and the added ones come last.
        let mut plain = self.plain.clone();
        plain.allow_shadowing(true);
        for import in get_original_imports(module) {
            if let (Some(_), Some(ty)) =
                (self.find_definition(import.module(), import.name()), import.ty().func())
            {
                plain.func_new(import.module(), import.name(), ty.clone(), |_, _, _| Ok(()))?;
            }
        }
        if let Err(error) = plain.instantiate_pre(module) {
            let unknown = error.downcast_ref::<UnknownImportError>();
            if !unknown.is_some_and(|import| is_added_import(import.module())) {
                return Err(error);
            }
        }
        Ok(InstancePre(Arc::new((self.clone(), module.clone(), layout))))
    }

    fn resolve_imports(&self, store: &mut Context<'_, T>, module: &Module) -> Result<Vec<Extern>> {
        ensure!(
            Engine::same(self.plain.engine(), store.engine()),
            "the linker and the store belong to different engines"
        );
        let imports = get_original_imports(module).map(|import| {
            self.try_get_by_import(&mut *store, &import)?.ok_or_else(|| {
                let (module, name) = (import.module(), import.name());
                format_err!("unknown import: `{module}::{name}` has not been defined")
            })
        });
        imports.collect()
    }

    fn link_module(
        &self,
        store: &mut Context<'_, T>,
        module: &Module,
        layout: Option<&Arc<ModuleLayout>>,
        imports: &[Extern],
    ) -> Result<Instance> {
        let (inner, id) = instantiate_module(store, &self.companions, module, layout, imports)?;
        Ok(Instance { inner, id })
    }
}

impl<T> Clone for Linker<T> {
    fn clone(&self) -> Self {
        Self {
            plain: self.plain.clone(),
            suspending: self.suspending.clone(),
            allows_shadowing: self.allows_shadowing,
            companions: self.companions.clone(),
        }
    }
}

impl<T> Deref for Linker<T> {
    type Target = wasmtime::Linker<Data<T>>;

    fn deref(&self) -> &Self::Target {
        &self.plain
    }
}

impl<T> DerefMut for Linker<T> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.plain
    }
}

/// As [`wasmtime::InstancePre`]: a module with its imports, to instantiate in many stores. Clones
/// are cheap.
pub struct InstancePre<T: 'static>(Arc<(Linker<T>, Module, Option<Arc<ModuleLayout>>)>);

impl<T> InstancePre<T> {
    /// The module.
    pub fn module(&self) -> &Module {
        &self.0.1
    }

    /// As [`Linker::instantiate`].
    pub fn instantiate(&self, mut store: impl AsContextMut<Data = Data<T>>) -> Result<Instance> {
        let (store, (linker, module, layout)) = (&mut store.as_context_mut(), &*self.0);
        let imports = linker.resolve_imports(store, module)?;
        linker.link_module(store, module, layout.as_ref(), &imports)
    }

    /// The same as [`instantiate`](Self::instantiate), since a start function cannot suspend.
    pub async fn instantiate_async(
        &self,
        store: impl AsContextMut<Data = Data<T>>,
    ) -> Result<Instance> {
        self.instantiate(store)
    }
}

impl<T> Clone for InstancePre<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
