//! Collects the symbols that the code refers to, and assigns their indices in the output.
//!
//! Generated entities follow those of the input in the order of first use, so the result does not
//! depend on the thread count.

use wasmparser::FuncType;

use crate::abi::SUSPEND_INDEX_BITS;
use crate::analysis::plan::FunctionKind;
use crate::error::Result;
use crate::input::module::InputRelocation;
use crate::limits;
use crate::object::packed::PackedCode;
use crate::object::symbol::{Func, Global, Helper, Symbol, Table, Tag, Type};
use crate::rewrite::Rewritten;
use crate::runtime::backend::Backend;
use crate::runtime::context::Context;
use crate::runtime::definition::{Definition, Export, Numbering, Signature};
use crate::runtime::dispatcher::ResumeEntry;
use crate::util::hash::{HashMap, IndexSet};
use crate::util::index::{FuncIndex, IndexVec};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum NewType {
    Func(FuncType),
    EmptyStruct,
    ByteArray,
}

pub(super) struct Layout<'a> {
    cx: &'a Context<'a>,
    pub backend: Backend,
    /// By the number that [`PackedCode`] has for each.
    used: Vec<Option<Symbol>>,
    helpers: IndexSet<Helper>,
    /// By position among the helpers, as is the next.
    definitions: Vec<Definition<PackedCode>>,
    helper_indices: Vec<u32>,
    /// The new index of each function of the input, and of each resume clone.
    pub inputs: IndexVec<FuncIndex, Option<u32>>,
    resume_clones: HashMap<FuncIndex, u32>,
    pub types: IndexSet<NewType>,
    type_indices: HashMap<Type, u32>,
    pub globals: IndexSet<Global>,
    pub first_global: u32,
    pub tables: IndexSet<Table>,
    pub has_placeholder: bool,
    pub exports: Vec<(String, Export)>,
    resume_entries: Vec<ResumeEntry>,
    /// By function index of the input, and then by position among the helpers.
    first_resume_ids: Vec<Option<u32>>,
}

impl<'a> Layout<'a> {
    pub fn new(cx: &'a Context, backend: Backend, functions: &[Rewritten]) -> Result<Self> {
        let mut layout = Self {
            cx,
            backend,
            used: Vec::new(),
            helpers: IndexSet::default(),
            definitions: Vec::new(),
            helper_indices: Vec::new(),
            inputs: IndexVec::new(),
            resume_clones: HashMap::default(),
            types: IndexSet::default(),
            type_indices: HashMap::default(),
            globals: IndexSet::default(),
            first_global: (cx.module.globals.len() + cx.fixed_globals.len()) as u32,
            tables: IndexSet::default(),
            has_placeholder: false,
            exports: backend.list_exports(cx),
            resume_entries: Vec::new(),
            first_resume_ids: Vec::new(),
        };
        layout.collect_symbols(functions);
        layout.number_functions(functions);
        layout.check_limits()?;
        Ok(layout)
    }

    fn collect_symbols(&mut self, functions: &[Rewritten]) {
        let (cx, module) = (self.cx, self.cx.module);
        // The dispatcher needs all resume ids, so it is defined after the other helpers.
        self.helpers.insert(Helper::Dispatcher);
        self.definitions.push(self.define_packed(Helper::Stub(None)));
        // These are used so often that they should get short indices.
        self.add_symbol(Symbol::Global(Global::SuspendIndex));
        for rewritten in functions {
            self.add_code_symbols(&rewritten.code);
            rewritten
                .resume_clone
                .iter()
                .for_each(|resume_clone| self.add_code_symbols(resume_clone));
        }
        let referenced =
            module.relocations.iter().filter_map(|&(_, relocation)| match relocation {
                InputRelocation::Function(function) => Some(function),
                InputRelocation::Global(_) => None,
            });
        let exported = module.functions.indices().filter(|&f| cx.plan.indirect.exported[f]);
        for function in referenced.chain(exported) {
            self.add_symbol(Symbol::Func(cx.resolve_reference(function)));
        }
        if let Some(start) = module.start {
            self.add_symbol(Symbol::Func(cx.resolve_callee(start, || false)));
        }
        for index in 0..self.exports.len() {
            self.add_export_symbol(self.exports[index].1);
        }
        self.define_helpers();
        self.assign_resume_ids(functions);
        self.definitions[0] = self.define(Helper::Dispatcher);
        self.define_helpers();
        let exports = self.globals.iter().filter_map(|&global| self.backend.get_export_for(global));
        for (name, export) in exports.collect::<Vec<_>>() {
            self.add_export_symbol(export);
            self.exports.push((name, export));
        }
        self.define_helpers();
        let tags = [(cx.imports_host_tag, Tag::Host), (self.has_placeholder, Tag::Placeholder)];
        for (_, tag) in tags.into_iter().filter(|&(present, _)| present) {
            self.types.insert(self.tag_signature(tag));
        }
    }

    fn add_export_symbol(&mut self, export: Export) {
        match export {
            Export::Func(function) => self.add_symbol(Symbol::Func(function)),
            Export::Global(global) => self.add_symbol(Symbol::Global(global)),
            Export::Table(table) => self.add_symbol(Symbol::Table(table)),
            Export::GlobalAt(_) | Export::Memory(_) => {}
        }
    }

    fn define_helpers(&mut self) {
        while let Some(&helper) = self.helpers.get_index(self.definitions.len()) {
            let definition = self.define(helper);
            self.definitions.push(definition);
        }
    }

    fn define_packed(&self, helper: Helper) -> Definition<PackedCode> {
        let Definition { name, signature, code } =
            self.backend.define_helper(self.cx, helper, &self.resume_entries);
        Definition { name, signature, code: code.map(|code| self.cx.symbols.pack(code)) }
    }

    fn define(&mut self, helper: Helper) -> Definition<PackedCode> {
        let definition = self.define_packed(helper);
        match &definition.signature {
            Signature::Like(ty) => self.add_symbol(Symbol::Type(*ty)),
            Signature::New(ty) => _ = self.types.insert(NewType::Func(ty.clone())),
        }
        definition.code.iter().for_each(|code| self.add_code_symbols(code));
        definition
    }

    fn add_code_symbols(&mut self, code: &PackedCode) {
        for number in code.others() {
            if self.used.len() <= number as usize {
                self.used.resize(number as usize + 1, None);
            }
            if self.used[number as usize].is_none() {
                let symbol = self.cx.symbols.get(number);
                self.used[number as usize] = Some(symbol);
                self.add_symbol(symbol);
            }
        }
    }

    fn add_symbol(&mut self, symbol: Symbol) {
        match symbol {
            Symbol::Func(Func::Helper(helper)) => _ = self.helpers.insert(helper),
            Symbol::Global(global) => _ = self.globals.insert(global),
            Symbol::Table(table) => _ = self.tables.insert(table),
            Symbol::Tag(tag) => self.has_placeholder |= tag == Tag::Placeholder,
            Symbol::Type(ty) | Symbol::SignedType(ty) => self.add_type(ty),
            Symbol::Func(_) | Symbol::ResumeId => {}
        }
    }

    fn add_type(&mut self, ty: Type) {
        self.type_indices.entry(ty).or_insert_with(|| {
            let new = match ty {
                Type::Input(index) => return index.raw(),
                Type::EmptyStruct => NewType::EmptyStruct,
                Type::ByteArray => NewType::ByteArray,
                _ => NewType::Func(self.cx.func_type(ty)),
            };
            (self.cx.module.types.len() + self.types.insert_full(new).0) as u32
        });
    }

    /// Sorted by type, because the dispatcher groups functions by type.
    fn assign_resume_ids(&mut self, functions: &[Rewritten]) {
        let module = self.cx.module;
        let inputs = module.defined_functions().zip(functions).map(
            |(input, Rewritten { code, resume_clone })| {
                let ty = Type::Input(module.canonical_type(input));
                match resume_clone {
                    Some(resume_clone) => {
                        (Func::ResumeClone(input), ty, resume_clone.suspend_point_count)
                    }
                    None => (Func::Input(input), ty, code.suspend_point_count),
                }
            },
        );
        let helpers = self.helpers().filter_map(|(helper, definition)| match definition {
            Definition { signature: Signature::Like(ty), code: Some(code), .. } => {
                Some((helper.into(), *ty, code.suspend_point_count))
            }
            _ => None,
        });
        let pages = |(function, ty, suspend_point_count): (Func, Type, u32)| {
            (0..suspend_point_count.div_ceil(1 << SUSPEND_INDEX_BITS))
                .map(move |page| ResumeEntry { function, ty, page })
        };
        let mut resume_entries: Vec<ResumeEntry> = inputs.chain(helpers).flat_map(pages).collect();
        resume_entries
            .sort_by_key(|entry| if let Type::Input(ty) = entry.ty { ty.raw() } else { u32::MAX });
        self.first_resume_ids = vec![None; module.functions.len() + self.helpers.len()];
        for (index, entry) in (0..).zip(&resume_entries) {
            let position = self.get_position(entry.function);
            self.first_resume_ids[position].get_or_insert(index);
        }
        self.resume_entries = resume_entries;
    }

    /// Where a function is in `first_resume_ids`.
    fn get_position(&self, function: Func) -> usize {
        match function {
            Func::Input(input) | Func::ResumeClone(input) => input.index(),
            Func::Helper(helper) => {
                self.cx.module.functions.len() + find_position(&self.helpers, &helper) as usize
            }
        }
    }

    /// A resume clone follows its ramp function, so that compression finds the repeated code.
    fn number_functions(&mut self, functions: &[Rewritten]) {
        let module = self.cx.module;
        let mut indices = 0..;
        let mut next = || indices.next().unwrap_or_default();
        let is_intrinsic = |import: FuncIndex| {
            matches!(self.cx.plan.function_kinds[import], FunctionKind::Intrinsic(_))
        };
        self.inputs = module
            .imported_functions()
            .map(|import| (!is_intrinsic(import)).then(&mut next))
            .collect();
        self.helper_indices =
            self.definitions.iter().map(|d| if d.code.is_none() { next() } else { 0 }).collect();
        for (function, rewritten) in module.defined_functions().zip(functions) {
            self.inputs.push(Some(next()));
            if rewritten.resume_clone.is_some() {
                self.resume_clones.insert(function, next());
            }
        }
        for (index, _) in
            self.helper_indices.iter_mut().zip(&self.definitions).filter(|(_, d)| d.code.is_some())
        {
            *index = next();
        }
    }

    fn check_limits(&self) -> Result<()> {
        let (cx, module) = (self.cx, self.cx.module);
        let imported =
            self.definitions.iter().filter(|definition| definition.code.is_none()).count();
        let imports =
            imported + cx.fixed_globals.iter().filter(|global| global.import.is_some()).count();
        let counts = [
            (module.types.len(), self.types.len(), limits::TYPES),
            (
                module.functions.len(),
                self.resume_clones.len() + self.definitions.len(),
                limits::FUNCTIONS,
            ),
            (module.globals.len(), cx.fixed_globals.len() + self.globals.len(), limits::GLOBALS),
            (
                module.tags.len(),
                usize::from(cx.imports_host_tag) + usize::from(self.has_placeholder),
                limits::TAGS,
            ),
            (module.tables.len(), self.tables.len(), limits::TABLES),
            (
                module.memories.len(),
                self.backend.added_memory(cx.plan.options).iter().count(),
                limits::MEMORIES,
            ),
            (module.elements.len(), 2, limits::ELEMENTS),
            (
                module.imported.all as usize,
                imports + usize::from(cx.imports_host_tag),
                limits::IMPORTS,
            ),
            (module.exports.len(), self.exports.len(), limits::EXPORTS),
            (0, self.resume_entries.len(), limits::RESUME_IDS),
        ];
        // An input that is past a limit already is meant for an engine with a higher one.
        for (own, added, limit) in counts.into_iter().filter(|&(own, _, limit)| own <= limit.0) {
            limits::check("the output", own + added, limit)?;
        }
        Ok(())
    }

    pub fn get_numbering(&self) -> Numbering<'_> {
        // A stack trace names the function that the user wrote, and not its clone.
        let get_index = |entry: &ResumeEntry| match entry.function {
            Func::ResumeClone(function) => self.resolve_function(Func::Input(function)),
            function => self.resolve_function(function),
        };
        Numbering {
            functions: &self.inputs,
            resume_functions: self.resume_entries.iter().map(get_index).collect(),
            added_export_count: self.exports.len(),
        }
    }

    pub fn helpers(&self) -> impl Iterator<Item = (Helper, &Definition<PackedCode>)> {
        self.helpers.iter().copied().zip(&self.definitions)
    }

    pub fn resolve_function(&self, function: Func) -> u32 {
        match function {
            Func::Input(function) => self.inputs[function].expect("nothing names an intrinsic"),
            Func::ResumeClone(function) => self.resume_clones[&function],
            Func::Helper(helper) => {
                self.helper_indices[find_position(&self.helpers, &helper) as usize]
            }
        }
    }

    /// The symbol that some code has this number for.
    pub fn get_symbol(&self, number: u32) -> Symbol {
        self.used[number as usize].expect("all code has been noted")
    }

    pub fn resolve_global(&self, global: Global) -> u32 {
        self.first_global + find_position(&self.globals, &global)
    }

    pub fn resolve_table(&self, table: Table) -> u32 {
        self.cx.module.tables.len() as u32 + find_position(&self.tables, &table)
    }

    pub fn resolve_tag(&self, tag: Tag) -> u32 {
        match tag {
            Tag::Input(tag) => self.cx.map_tag(tag),
            Tag::Host => self.cx.module.imported.tags,
            Tag::Placeholder => {
                self.cx.module.tags.len() as u32 + u32::from(self.cx.imports_host_tag)
            }
        }
    }

    fn tag_signature(&self, tag: Tag) -> NewType {
        NewType::Func(FuncType::new(self.cx.payload(tag).iter().copied(), []))
    }

    fn resolve_new_type(&self, ty: &NewType) -> u32 {
        self.cx.module.types.len() as u32 + find_position(&self.types, ty)
    }

    pub fn resolve_tag_type(&self, tag: Tag) -> u32 {
        self.resolve_new_type(&self.tag_signature(tag))
    }

    pub fn resolve_type(&self, ty: Type) -> u32 {
        self.type_indices[&ty]
    }

    pub fn resolve_signature(&self, signature: &Signature) -> u32 {
        match signature {
            Signature::Like(ty) => self.resolve_type(*ty),
            Signature::New(ty) => self.resolve_new_type(&NewType::Func(ty.clone())),
        }
    }

    /// The first resume id of `function`.
    pub fn get_resume_id(&self, function: Func) -> u32 {
        self.first_resume_ids[self.get_position(function)]
            .expect("a function that saves frames has one")
    }
}

fn find_position<T: Eq + std::hash::Hash>(set: &IndexSet<T>, item: &T) -> u32 {
    set.get_index_of(item).expect("every symbol in use has been collected") as u32
}
