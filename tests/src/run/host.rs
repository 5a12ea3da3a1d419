//! A host for any module. It logs what it sees, and its responses depend on nothing but how many
//! import calls came before, so that two runs get the same ones whether they suspend or not.

use super::values::{self, StoredValue};
use crate::inject::PROBES;
use fastrand::Rng;
use std::hash::{DefaultHasher, Hash, Hasher};
use wasm_suspend_wasmtime::Data;
use wasmtime::{
    ExnRef, ExnRefPre, ExnType, Func, FuncType, ImportType, Result, StoreContextMut, Trap, Val,
    bail,
};

/// A store of [`Host`].
pub type Context<'a> = StoreContextMut<'a, Data<Host>>;

pub use super::values::Exports;

/// Calls an export to its end, through any suspensions.
pub type Call<'a> = &'a dyn Fn(&mut Context, Func, &[Val]) -> Result<Vec<Val>>;

/// The host fails the import calls after this many, which bounds every run.
const MAX_IMPORT_CALLS: u64 = 600;
const MAX_REENTRIES: usize = 2;
const HOST_ERROR: &str = "the host refuses";

/// When the imports that may suspend do so.
#[derive(Clone, Copy, Debug, Default)]
pub enum Schedule {
    /// At no call.
    #[default]
    Never,
    /// At every call.
    Always,
    /// At one call in three, by this seed.
    Random(u64),
}

/// The state of one run.
#[derive(Default)]
pub struct Host {
    /// What the host has seen, in order.
    pub log: Vec<String>,
    /// The original module's exports.
    pub exports: Exports,
    /// False in the start function, and in calls made from inside a host function.
    pub may_suspend: bool,
    /// The import call that is suspending, until the driver takes it.
    pub suspending: Option<Request>,
    /// How many import calls have suspended.
    pub suspensions: u64,
    schedule: Schedule,
    seed: u64,
    import_calls: u64,
    reentries: usize,
}

/// A function import.
#[derive(Clone)]
pub struct Import {
    name: String,
    is_probe: bool,
    /// Whether the transformer was told that it may suspend.
    pub is_suspending: bool,
    /// Its type.
    pub ty: FuncType,
}

/// An import call that awaits its answer.
#[derive(Clone)]
pub struct Request {
    /// The import and its arguments, as logged.
    pub summary: String,
    import: Import,
    args: Vec<StoredValue>,
    number: u64,
}

impl Host {
    /// A host whose responses follow from `seed`.
    pub fn new(seed: u64, schedule: Schedule) -> Self {
        Self { schedule, seed, ..Self::default() }
    }

    /// Decides whether this call suspends, and counts it if so.
    pub fn suspends(&mut self, request: &Request) -> bool {
        let due = match self.schedule {
            Schedule::Never => false,
            Schedule::Always => true,
            Schedule::Random(seed) => create_rng(seed, request.number).u8(..3) == 0,
        };
        let suspends = due && self.may_suspend && request.import.is_suspending;
        self.suspensions += u64::from(suspends);
        suspends
    }
}

fn create_rng(seed: u64, number: u64) -> Rng {
    Rng::with_seed(hash(&(seed, number)))
}

/// A hash that is the same in every run.
pub fn hash(value: &(impl Hash + ?Sized)) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Import {
    /// Describes `import` if it is a function. `chosen` lists imports as `module.name`.
    pub fn new(import: &ImportType, suspending_imports: &[String]) -> Option<Self> {
        let name = format!("{}.{}", import.module(), import.name());
        let ty = import.ty().func()?.clone();
        Some(Self {
            is_suspending: suspending_imports.contains(&name),
            name,
            is_probe: import.module() == PROBES,
            ty,
        })
    }

    /// Describes a call without logging it.
    pub fn summarize(&self, store: &mut Context, args: &[Val]) -> Result<String> {
        Ok(format!("{}{}", self.name, values::describe(store, args)?))
    }

    /// Logs a call.
    pub fn receive(&self, store: &mut Context, args: &[Val]) -> Result<Request> {
        let summary = self.summarize(store, args)?;
        let held =
            self.ty.params().zip(args).map(|(ty, arg)| StoredValue::new(&mut *store, ty, *arg));
        let args = held.collect::<Result<_>>()?;
        let host = store.data_mut();
        host.log.push(summary.clone());
        host.import_calls += 1;
        Ok(Request { summary, import: self.clone(), args, number: host.import_calls })
    }
}

impl Request {
    /// Gives the import's results, or throws. Now and then it runs an export first, with `call`.
    pub fn respond(&self, store: &mut Context, call: Call) -> Result<Vec<Val>> {
        if self.number > MAX_IMPORT_CALLS {
            bail!(HOST_ERROR);
        }
        let mut rng = create_rng(store.data().seed, self.number);
        match rng.u8(..48) {
            0 if store.data().reentries < MAX_REENTRIES => {
                store.data_mut().reentries += 1;
                if let Some((name, function)) =
                    rng.choice(values::list_functions(&store.data().exports))
                {
                    invoke(store, &name, function, &mut rng, call)?;
                }
            }
            1..=3 => throw(store, &mut rng)?,
            // Only while suspended: with wasm frames on the stack, a collection in wasmtime 48 can
            // change what even an untransformed module computes.
            4 if store.data().may_suspend => store.gc(None)?,
            _ => {}
        }
        let types = self.import.ty.results();
        if self.import.is_probe {
            return Ok(self.args[..types.len()].iter().map(|arg| arg.get(&mut *store)).collect());
        }
        // Results depend on the arguments too, so that a wrong one spreads.
        let mut rng = Rng::with_seed(rng.u64(..) ^ hash(&self.summary));
        values::make_all(store, types, &mut rng).map_or_else(|| bail!(HOST_ERROR), Ok)
    }

    /// Answers from inside the host function.
    pub fn respond_immediately(&self, store: &mut Context) -> Result<Vec<Val>> {
        let could_suspend = std::mem::replace(&mut store.data_mut().may_suspend, false);
        let response = self.respond(store, &call_plainly);
        store.data_mut().may_suspend = could_suspend;
        response
    }
}

/// Throws an exception of one of the exported tags, if there are any.
fn throw(store: &mut Context, rng: &mut Rng) -> Result<()> {
    let tags = store.data().exports.iter().filter_map(|(_, export)| export.clone().into_tag());
    let Some(tag) = rng.choice(tags.collect::<Vec<_>>()) else { return Ok(()) };
    let ty = tag.ty(&*store);
    let Some(payload) = values::make_all(store, ty.ty().params(), rng) else { return Ok(()) };
    let allocator = ExnRefPre::new(&mut *store, ExnType::from_tag_type(&ty)?);
    let exception = ExnRef::new(&mut *store, &allocator, &tag, &payload)?;
    store.throw(exception)
}

/// Calls a function that does not suspend.
pub fn call_plainly(store: &mut Context, function: Func, args: &[Val]) -> Result<Vec<Val>> {
    let mut results = vec![Val::I32(0); function.ty(&*store).results().len()];
    function.call(&mut *store, args, &mut results)?;
    Val::ensure_all_rooted(store, &mut results)?;
    Ok(results)
}

/// Calls an export with random arguments, if the host can make them, and logs how it ends.
pub fn invoke(
    store: &mut Context,
    name: &str,
    function: Func,
    rng: &mut Rng,
    call: Call,
) -> Result<()> {
    let ty = function.ty(&*store);
    let Some(args) = values::make_all(store, ty.params(), rng) else { return Ok(()) };
    let ending = match call(store, function, &args) {
        Ok(results) => values::describe(store, &results)?,
        Err(error) => describe_failure(store, &error)?,
    };
    store.data_mut().log.push(format!("{name:?} gave {ending}"));
    Ok(())
}

/// Describes a trap, an exception or another error.
pub fn describe_failure(store: &mut Context, error: &wasmtime::Error) -> Result<String> {
    match (store.take_pending_exception(), error.downcast_ref::<Trap>()) {
        (Some(exception), _) => values::describe(store, &[exception.into()]),
        (None, Some(trap)) => Ok(format!("{trap:?}")),
        (None, None) => Ok(error.root_cause().to_string()),
    }
}

impl AsRef<Exports> for Host {
    fn as_ref(&self) -> &Exports {
        &self.exports
    }
}
