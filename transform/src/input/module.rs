//! The input, parsed and validated up to its function bodies.

use std::collections::HashMap;
use std::ops::Range;

use wasm_encoder::SectionId;
use wasmparser::{
    AbstractHeapType, BinaryReader, CompositeInnerType, ConstExpr, DataKind, Element, ElementItems,
    ElementKind, Export, FuncType, FunctionBody, GlobalType, HeapType, Import, ImportSectionReader,
    MemoryType, Operator, Parser, Payload, RefType, SubType, TableInit, TableType, TypeRef,
    ValType, ValidPayload, Validator,
};

use crate::error::{Error, ErrorKind, Result};
use crate::input::types::get_type_index;
use crate::input::validation::{FEATURES, Validation};
use crate::limits;
use crate::util::index::{
    FuncIndex, GlobalIndex, IndexVec, TableIndex, TagIndex, TypeIndex, index_range,
};

/// An index outside the code section that the output may have to renumber.
#[derive(Clone, Copy)]
pub(crate) enum InputRelocation {
    Function(FuncIndex),
    Global(GlobalIndex),
}

/// How many entities of each kind are imported.
#[derive(Clone, Copy, Default)]
pub(crate) struct Imported {
    pub all: u32,
    pub functions: u32,
    pub tables: u32,
    pub globals: u32,
    pub tags: u32,
}

#[derive(Default)]
pub(crate) struct Module<'a> {
    pub bytes: &'a [u8],
    /// The contents of each standard section, by id.
    pub sections: [Option<Range<usize>>; 14],
    pub custom_sections: Vec<CustomSection<'a>>,
    pub types: IndexVec<TypeIndex, SubType>,
    /// For each type, the first one that is the same type.
    pub canonical: IndexVec<TypeIndex, TypeIndex>,
    /// For each function type, the first one with the same results.
    pub same_results: IndexVec<TypeIndex, TypeIndex>,
    /// Whether it defines a struct or an array.
    pub has_gc_types: bool,
    pub imported: Imported,
    /// The module and field name of each imported function.
    pub function_imports: IndexVec<FuncIndex, (&'a str, &'a str)>,
    /// The type of each function.
    pub functions: IndexVec<FuncIndex, TypeIndex>,
    pub tables: IndexVec<TableIndex, TableType>,
    /// The tables that start out filled with something.
    pub filled_tables: Vec<TableIndex>,
    pub memories: Vec<MemoryType>,
    pub globals: IndexVec<GlobalIndex, GlobalType>,
    /// The globals that start as an integer constant, with that value.
    pub global_values: Vec<(GlobalIndex, u64)>,
    /// The type of each tag.
    pub tags: IndexVec<TagIndex, TypeIndex>,
    pub exports: Vec<Export<'a>>,
    pub start: Option<FuncIndex>,
    pub elements: Vec<Element<'a>>,
    /// Where each active data segment with a constant address ends.
    pub data_ends: Vec<u64>,
    /// With the offset of each, ascending.
    pub relocations: Vec<(u32, InputRelocation)>,
    /// Where the body of each defined function lies.
    spans: Vec<Range<u32>>,
}

pub(crate) fn parse(bytes: &[u8]) -> Result<(Module<'_>, Validation)> {
    limits::check("the input", bytes.len(), limits::MODULE_BYTES)?;
    if Parser::is_component(bytes) {
        return Err(Error::new(
            ErrorKind::Component,
            "the input is a component, not a core module",
        )
        .with_help(
            "transform the core module before it is wrapped, \
             or take it out with `wasm-tools component unbundle`",
        ));
    }
    if !bytes.starts_with(b"\0asm") {
        return Err(Error::new(ErrorKind::Invalid, "the input is not a WebAssembly module")
            .with_help("a module starts with the bytes `\\0asm`"));
    }
    let mut module = Module { bytes, ..Module::default() };
    let validation = module.read().map_err(Error::invalid)?;

    Ok((module, validation))
}

impl<'a> Module<'a> {
    fn read(&mut self) -> wasmparser::Result<Validation> {
        let mut validation = Validation::default();
        let mut validator = Validator::new_with_features(FEATURES);
        let mut parser = Parser::new(0);
        parser.set_features(FEATURES);
        let mut last = 0;
        for payload in parser.parse_all(self.bytes) {
            let payload = payload?;
            match validator.payload(&payload)? {
                ValidPayload::Func(function, body) => {
                    validation.resources.get_or_insert(function.resources);
                    self.spans.push(body.range().start as u32..body.range().end as u32);
                }
                ValidPayload::End(types) => {
                    self.canonical = validation.canonicalize(types.as_ref())
                }
                _ => {}
            }
            if let Some((id @ 1..=13, range)) = payload.as_section() {
                self.sections[usize::from(id)] = Some(range.start as usize..range.end as usize);
                last = id;
            }
            self.read_section(payload, last)?;
        }
        self.index_types();
        Ok(validation)
    }

    fn read_section(&mut self, payload: Payload<'a>, after: u8) -> wasmparser::Result<()> {
        match payload {
            Payload::TypeSection(groups) => {
                for group in groups {
                    self.types.extend(group?.into_types());
                }
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    self.add_import(import?);
                }
            }
            Payload::FunctionSection(types) => {
                for ty in types {
                    self.functions.push(TypeIndex::from_raw(ty?));
                }
            }
            Payload::TableSection(tables) => {
                for table in tables {
                    let table = table?;
                    if let TableInit::Expr(init) = &table.init {
                        self.record_relocations(init)?;
                        self.filled_tables.push(self.tables.next_idx());
                    }
                    self.tables.push(table.ty);
                }
            }
            Payload::MemorySection(memories) => {
                for memory in memories {
                    self.memories.push(memory?);
                }
            }
            Payload::TagSection(tags) => {
                for tag in tags {
                    self.tags.push(TypeIndex::from_raw(tag?.func_type_idx));
                }
            }
            Payload::GlobalSection(globals) => {
                for global in globals {
                    let global = global?;
                    self.record_relocations(&global.init_expr)?;
                    let index = self.globals.next_idx();
                    self.global_values
                        .extend(evaluate_constant(&global.init_expr).map(|it| (index, it)));
                    self.globals.push(global.ty);
                }
            }
            Payload::ExportSection(exports) => {
                self.exports = exports.into_iter().collect::<Result<_, _>>()?;
            }
            Payload::StartSection { func, .. } => self.start = Some(FuncIndex::from_raw(func)),
            Payload::ElementSection(elements) => {
                for element in elements {
                    self.add_element(element?)?;
                }
            }
            Payload::DataSection(segments) => {
                for segment in segments {
                    let segment = segment?;
                    if let DataKind::Active { offset_expr, .. } = &segment.kind {
                        self.record_relocations(offset_expr)?;
                        let end = |start: u64| start.saturating_add(segment.data.len() as u64);
                        self.data_ends.extend(evaluate_constant(offset_expr).map(end));
                    }
                }
            }
            Payload::CustomSection(section) => {
                self.custom_sections.push(CustomSection {
                    name: section.name(),
                    data: section.data(),
                    after,
                });
            }
            _ => {}
        }
        Ok(())
    }

    fn add_import(&mut self, import: Import<'a>) {
        match import.ty {
            TypeRef::Func(ty) | TypeRef::FuncExact(ty) => {
                self.functions.push(TypeIndex::from_raw(ty));
                self.function_imports.push((import.module, import.name));
            }
            TypeRef::Table(ty) => _ = self.tables.push(ty),
            TypeRef::Memory(ty) => self.memories.push(ty),
            TypeRef::Global(ty) => _ = self.globals.push(ty),
            TypeRef::Tag(ty) => _ = self.tags.push(TypeIndex::from_raw(ty.func_type_idx)),
        }
        self.imported = Imported {
            all: self.imported.all + 1,
            functions: self.functions.len() as u32,
            tables: self.tables.len() as u32,
            globals: self.globals.len() as u32,
            tags: self.tags.len() as u32,
        };
    }

    fn add_element(&mut self, element: Element<'a>) -> wasmparser::Result<()> {
        if let ElementKind::Active { offset_expr, .. } = &element.kind {
            self.record_relocations(offset_expr)?;
        }
        match element.items.clone() {
            ElementItems::Functions(functions) => {
                for function in functions.into_iter_with_offsets() {
                    let (offset, function) = function?;
                    self.relocations.push((
                        offset as u32,
                        InputRelocation::Function(FuncIndex::from_raw(function)),
                    ));
                }
            }
            ElementItems::Expressions(_, items) => {
                for item in items {
                    self.record_relocations(&item?)?;
                }
            }
        }
        self.elements.push(element);
        Ok(())
    }

    fn record_relocations(&mut self, expr: &ConstExpr) -> wasmparser::Result<()> {
        for operator in expr.get_operators_reader().into_iter_with_offsets() {
            let (relocation, offset) = match operator? {
                (Operator::RefFunc { function_index }, at) => {
                    (InputRelocation::Function(FuncIndex::from_raw(function_index)), at)
                }
                (Operator::GlobalGet { global_index }, at) => {
                    (InputRelocation::Global(GlobalIndex::from_raw(global_index)), at)
                }
                _ => continue,
            };
            self.relocations.push((offset as u32 + 1, relocation));
        }
        Ok(())
    }

    fn index_types(&mut self) {
        let mut by_results = HashMap::new();
        for (index, ty) in self.types.iter_enumerated() {
            self.same_results.push(match &ty.composite_type.inner {
                CompositeInnerType::Func(ty) => *by_results.entry(ty.results()).or_insert(index),
                _ => {
                    self.has_gc_types = true;
                    index
                }
            });
        }
    }

    /// The indices of the functions that have a body.
    pub fn defined_functions(&self) -> impl ExactSizeIterator<Item = FuncIndex> + use<> {
        index_range(self.function_imports.len()..self.functions.len())
    }

    pub fn imported_functions(&self) -> impl Iterator<Item = FuncIndex> + use<> {
        index_range(0..self.function_imports.len())
    }

    pub fn is_import(&self, function: FuncIndex) -> bool {
        function < self.function_imports.len()
    }

    /// Read anew each time, since a module may import tens of thousands of constants.
    pub fn imports(&self) -> impl Iterator<Item = Import<'a>> {
        let section = self.sections[SectionId::Import as usize].clone();
        let imports = section.and_then(|range| ImportSectionReader::new(self.reader(range)).ok());
        imports.into_iter().flat_map(|imports| imports.into_imports().flatten())
    }

    /// Where a function's body lies in the input.
    pub fn get_body_range(&self, function: FuncIndex) -> Range<usize> {
        let Range { start, end } = self.spans[function.index() - self.function_imports.len()];
        start as usize..end as usize
    }

    pub fn body(&self, function: FuncIndex) -> FunctionBody<'a> {
        FunctionBody::new(self.reader(self.get_body_range(function)))
    }

    fn reader(&self, range: Range<usize>) -> BinaryReader<'a> {
        BinaryReader::new_features(&self.bytes[range.clone()], range.start as u64, FEATURES)
    }

    pub fn func_type(&self, ty: TypeIndex) -> &FuncType {
        self.types[ty].unwrap_func()
    }

    pub fn signature(&self, function: FuncIndex) -> &FuncType {
        self.func_type(self.functions[function])
    }

    pub fn canonical_type(&self, function: FuncIndex) -> TypeIndex {
        self.canonical[self.functions[function]]
    }

    pub fn get_payload(&self, tag: TagIndex) -> &[ValType] {
        self.func_type(self.tags[tag]).params()
    }

    /// The canonical index of a type and of each of its supertypes.
    pub fn supertypes(&self, ty: TypeIndex) -> impl Iterator<Item = TypeIndex> {
        let parent = |&ty: &TypeIndex| {
            self.types[ty].supertype_idxs.first()?.as_module_index().map(TypeIndex::from_raw)
        };
        std::iter::successors(Some(ty), parent).map(|ty| self.canonical[ty])
    }

    /// The top of a reference type's hierarchy.
    pub fn get_top_type(&self, ty: RefType) -> RefType {
        use AbstractHeapType::{Exn, Extern, Func, NoExn, NoExtern, NoFunc};
        match ty.heap_type() {
            HeapType::Abstract { ty: Func | NoFunc, .. } => RefType::FUNCREF,
            HeapType::Abstract { ty: Extern | NoExtern, .. } => RefType::EXTERNREF,
            HeapType::Abstract { ty: Exn | NoExn, .. } => RefType::EXNREF,
            _ => match get_type_index(ty).map(|ty| &self.types[ty].composite_type.inner) {
                Some(CompositeInnerType::Func(_)) => RefType::FUNCREF,
                _ => RefType::ANYREF,
            },
        }
    }

    /// The relocations within a range of the input.
    pub fn find_relocations(&self, range: Range<usize>) -> &[(u32, InputRelocation)] {
        let before = |end: usize| self.relocations.partition_point(|&(at, _)| (at as usize) < end);
        &self.relocations[before(range.start)..before(range.end)]
    }
}

/// The only instruction of a constant expression.
pub(crate) fn get_sole_operator<'a>(expr: &ConstExpr<'a>) -> Option<Operator<'a>> {
    let mut reader = expr.get_operators_reader();
    reader.read().ok().filter(|_| reader.is_end_then_eof())
}

/// The value of an expression that is one integer constant.
pub(crate) fn evaluate_constant(expr: &ConstExpr) -> Option<u64> {
    match get_sole_operator(expr)? {
        Operator::I32Const { value } => Some(u64::from(value as u32)),
        Operator::I64Const { value } => Some(value as u64),
        _ => None,
    }
}

/// One custom section of the input.
pub(crate) struct CustomSection<'a> {
    pub name: &'a str,
    pub data: &'a [u8],
    /// The id of the last standard section before it, or 0.
    pub after: u8,
}

impl CustomSection<'_> {
    pub fn is_dwarf(&self) -> bool {
        self.name.starts_with(".debug_")
    }
}

/// `wasm:js-string` and its kin are part of the engine: they neither suspend nor call back.
pub(crate) fn is_builtin(module: &str) -> bool {
    module.starts_with("wasm:")
}

pub(crate) fn count_items(items: &ElementItems) -> u32 {
    match items {
        ElementItems::Functions(items) => items.count(),
        ElementItems::Expressions(_, items) => items.count(),
    }
}

pub(crate) fn list_functions(
    relocations: &[(u32, InputRelocation)],
) -> impl Iterator<Item = FuncIndex> {
    relocations.iter().filter_map(|&(_, relocation)| match relocation {
        InputRelocation::Function(function) => Some(function),
        InputRelocation::Global(_) => None,
    })
}
