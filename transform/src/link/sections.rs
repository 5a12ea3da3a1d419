//! Writes the standard sections: the input's entries with their indices renumbered, then the
//! generated ones.

use wasm_encoder::{
    ConstExpr, ElementSection, Elements, Encode, EntityType, ExportSection, GlobalType,
    ImportSection, SectionId, StorageType, TagKind, TagType, TypeSection,
};
use wasmparser::{BinaryReader, ExternalKind, FuncType, RefType, TypeRef, ValType};

use crate::abi::IMPORT_MODULE;
use crate::error::{Error, ErrorKind, Result};
use crate::input::module::InputRelocation;
use crate::limits;
use crate::link::layout::{Layout, NewType};
use crate::object::code::{Code, to_encoder_type};
use crate::object::offset_map::OffsetMap;
use crate::object::packed::PackedCode;
use crate::object::symbol::{Helper, Service, Table, Tag};
use crate::rewrite::Rewritten;
use crate::runtime::context::Context;
use crate::runtime::definition::Export;
use crate::util::encode::encode_to_vec;
use crate::util::index::{FuncIndex, GlobalIndex, TagIndex};

/// A section's entries.
#[derive(Default)]
struct Entries {
    count: u32,
    bytes: Vec<u8>,
}

impl Entries {
    /// Starts another entry.
    fn add(&mut self) -> &mut Vec<u8> {
        self.count += 1;
        &mut self.bytes
    }
}

struct Writer<'a> {
    cx: &'a Context<'a>,
    layout: &'a Layout<'a>,
    out: Vec<u8>,
}

pub(super) fn write_sections(
    cx: &Context,
    layout: &Layout,
    functions: Vec<Rewritten>,
) -> Result<(Vec<u8>, OffsetMap)> {
    let size = |code: &PackedCode| code.size() + 4;
    let code: usize =
        functions.iter().map(|f| size(&f.code) + f.resume_clone.as_deref().map_or(0, size)).sum();
    // Generous, since pages that are never written cost nothing and growing would copy.
    let mut out = Vec::with_capacity(code + cx.module.bytes.len() + (64 << 10));
    out.extend(wasm_encoder::Module::HEADER);
    let mut w = Writer { cx, layout, out };

    w.extend(SectionId::Type, w.build_types()?);
    if layout.inputs.contains(&None) {
        w.replace(SectionId::Import, w.build_imports(true));
    } else {
        w.extend(SectionId::Import, w.build_imports(false));
    }
    w.replace(SectionId::Function, w.build_functions(&functions));
    w.extend(SectionId::Table, w.build_tables());
    w.extend(SectionId::Memory, w.build_memories());
    w.extend(SectionId::Tag, w.build_tags());
    w.extend(SectionId::Global, w.build_globals());
    w.replace(SectionId::Export, w.build_exports()?);
    if let Some(start) = cx.module.start {
        w.replace(
            SectionId::Start,
            Entries {
                count: layout.resolve_function(cx.resolve_callee(start, || false)),
                bytes: Vec::new(),
            },
        );
    }
    w.extend(SectionId::Element, w.build_elements());
    w.extend(SectionId::DataCount, Entries::default());
    let offsets = super::code::write_code_section(cx, layout, functions, &mut w.out)?;
    w.extend(SectionId::Data, Entries::default());
    limits::check("the output", w.out.len(), limits::MODULE_BYTES)?;
    Ok((w.out, offsets))
}

impl Entries {
    /// The entries of a section that wasm-encoder has built.
    fn of(section: &impl wasm_encoder::Section) -> Self {
        let bytes = encode_to_vec(section);
        let mut reader = BinaryReader::new(&bytes, 0);
        let [_size, count] = [(); 2].map(|()| reader.read_var_u32().unwrap_or_default());
        Self { count, bytes: bytes[reader.current_position()..].to_vec() }
    }
}

impl Writer<'_> {
    fn write_section(&mut self, id: SectionId, count: u32, parts: &[&[u8]]) {
        let mut head = Vec::new();
        count.encode(&mut head);
        self.out.push(id.into());
        (head.len() + parts.iter().map(|part| part.len()).sum::<usize>()).encode(&mut self.out);
        self.out.extend(head);
        parts.iter().for_each(|part| self.out.extend_from_slice(part));
    }

    fn replace(&mut self, id: SectionId, entries: Entries) {
        if entries.count > 0 || id == SectionId::Start {
            self.write_section(id, entries.count, &[&entries.bytes]);
        }
    }

    /// Writes the input's section with more entries at its end.
    fn extend(&mut self, id: SectionId, added: Entries) {
        let module = self.cx.module;
        let Some(range) = module.sections[id as usize].clone() else {
            return self.replace(id, added);
        };
        let index_at = |offset: usize| {
            let mut reader = BinaryReader::new(&module.bytes[offset..], 0);
            (reader.read_var_u32().unwrap_or_default(), offset + reader.current_position())
        };
        let (count, mut copied) = index_at(range.start);
        let mut patched = Vec::new();
        for &(offset, relocation) in module.find_relocations(range.clone()) {
            patched.extend_from_slice(&module.bytes[copied..offset as usize]);
            match relocation {
                InputRelocation::Function(function) => {
                    self.layout.resolve_function(self.cx.resolve_reference(function))
                }
                InputRelocation::Global(global) => self.cx.map_global(global),
            }
            .encode(&mut patched);
            copied = index_at(offset as usize).1;
        }
        self.write_section(
            id,
            count + added.count,
            &[&patched, &module.bytes[copied..range.end], &added.bytes],
        );
    }

    /// A helper has one value more than the call that it serves, so the fault lies with a type of
    /// the input that is at the limit.
    fn check_arity(
        &self,
        count: usize,
        limit: limits::Limit,
        values: fn(&FuncType) -> &[ValType],
    ) -> Result<()> {
        if count <= limit.0 {
            return Ok(());
        }
        let module = self.cx.module;
        let at_limit = |&function: &FuncIndex| values(module.signature(function)).len() == limit.0;
        let callee = module.functions.indices().find(at_limit);
        let subject = callee.map_or("an indirect call".into(), |function| {
            format!("a call of {}", crate::input::names::describe_function(module, function))
        });
        limits::check(&format!("once transformed, {subject}"), count, limit)
    }

    fn build_types(&self) -> Result<Entries> {
        let mut section = TypeSection::new();
        for ty in &self.layout.types {
            match ty {
                NewType::Func(ty) => {
                    self.check_arity(ty.params().len(), limits::PARAMS, FuncType::params)?;
                    self.check_arity(ty.results().len(), limits::RESULTS, FuncType::results)?;
                    let [params, results] = [ty.params(), ty.results()]
                        .map(|types| types.iter().copied().map(to_encoder_type));
                    section.ty().function(params, results);
                }
                NewType::EmptyStruct => section.ty().struct_([]),
                NewType::ByteArray => section.ty().array(&StorageType::I8, false),
            }
        }
        Ok(Entries::of(&section))
    }

    /// The generated imports. If `all`, the remaining imports of the input come first.
    fn build_imports(&self, all: bool) -> Entries {
        let mut section = ImportSection::new();
        let mut add =
            |module: &str, name: &str, ty: EntityType| _ = section.import(module, name, ty);
        let mut kept = self.layout.inputs.iter().map(Option::is_some);
        for import in self.cx.module.imports().take_while(|_| all) {
            if !matches!(import.ty, TypeRef::Func(_)) || kept.next() == Some(true) {
                add(
                    import.module,
                    import.name,
                    import.ty.try_into().expect("it uses module indices"),
                );
            }
        }
        for global in &self.cx.fixed_globals {
            if let Some((module, name)) = global.import {
                add(module, name, global_type(global.ty).into());
            }
        }
        for (_, definition) in
            self.layout.helpers().filter(|(_, definition)| definition.code.is_none())
        {
            add(
                IMPORT_MODULE,
                &definition.name,
                EntityType::Function(self.layout.resolve_signature(&definition.signature)),
            );
        }
        if self.cx.imports_host_tag {
            add(IMPORT_MODULE, "host_tag", self.tag_type(Tag::Host).into());
        }
        Entries::of(&section)
    }

    fn build_functions(&self, functions: &[Rewritten]) -> Entries {
        let mut entries = Entries::default();
        for (function, rewritten) in self.cx.module.defined_functions().zip(functions) {
            let ty = self.cx.module.functions[function];
            (0..=rewritten.resume_clone.iter().count())
                .for_each(|_| ty.raw().encode(entries.add()));
        }
        for (_, definition) in
            self.layout.helpers().filter(|(_, definition)| definition.code.is_some())
        {
            self.layout.resolve_signature(&definition.signature).encode(entries.add());
        }
        entries
    }

    fn build_tables(&self) -> Entries {
        let mut entries = Entries::default();
        let count = self.cx.escaping_functions.len() as u64;
        for &table in &self.layout.tables {
            let (ty, minimum, maximum) = match table {
                Table::EscapingFunctions => (RefType::FUNCREF, count, Some(count)),
                Table::SavedRefs(ty) => (ty, 0, None),
                Table::Services => (RefType::FUNCREF, Service::NAMES.len() as u64, None),
                Table::Callee => (RefType::FUNCREF, 1, Some(1)),
            };
            let element_type = ty.try_into().expect("it uses module indices");
            wasm_encoder::TableType {
                element_type,
                table64: false,
                minimum,
                maximum,
                shared: false,
            }
            .encode(entries.add());
        }
        entries
    }

    fn build_memories(&self) -> Entries {
        let mut entries = Entries::default();
        self.layout
            .backend
            .added_memory(self.cx.plan.options)
            .into_iter()
            .for_each(|ty| wasm_encoder::MemoryType::from(ty).encode(entries.add()));
        entries
    }

    fn tag_type(&self, tag: Tag) -> TagType {
        TagType { kind: TagKind::Exception, func_type_idx: self.layout.resolve_tag_type(tag) }
    }

    fn build_tags(&self) -> Entries {
        let mut entries = Entries::default();
        if self.layout.has_placeholder {
            self.tag_type(Tag::Placeholder).encode(entries.add());
        }
        entries
    }

    fn build_globals(&self) -> Entries {
        let fixed = self.cx.fixed_globals.iter().filter(|global| global.import.is_none());
        let added = self.layout.globals.iter().map(|&global| {
            let (_, ty, value) = self.cx.describe_global(global);
            (ty, value)
        });
        let mut entries = Entries::default();
        for (ty, value) in fixed.map(|global| (global.ty, 0)).chain(added) {
            let mut init = Code::default();
            if ty == ValType::I32 {
                init.i32_const(value)
            } else {
                init.push_zero(ty)
            };
            let out = entries.add();
            global_type(ty).encode(out);
            out.extend(&init.end().bytes);
        }
        entries
    }

    fn build_exports(&self) -> Result<Entries> {
        use wasm_encoder::ExportKind as Kind;
        let (cx, layout) = (self.cx, self.layout);
        let own = cx.module.exports.iter().map(|export| {
            let index = match export.kind {
                ExternalKind::Func | ExternalKind::FuncExact => {
                    layout.resolve_function(cx.resolve_reference(FuncIndex::from_raw(export.index)))
                }
                ExternalKind::Global => cx.map_global(GlobalIndex::from_raw(export.index)),
                ExternalKind::Tag => cx.map_tag(TagIndex::from_raw(export.index)),
                ExternalKind::Table | ExternalKind::Memory => export.index,
            };
            (export.name, (export.kind.into(), index))
        });
        let added = layout.exports.iter().map(|(name, export)| {
            let entity = match *export {
                Export::Func(function) => (Kind::Func, layout.resolve_function(function)),
                Export::Global(global) => (Kind::Global, layout.resolve_global(global)),
                Export::GlobalAt(index) => (Kind::Global, index),
                Export::Table(table) => (Kind::Table, layout.resolve_table(table)),
                Export::Memory(index) => (Kind::Memory, index),
            };
            (name.as_str(), entity)
        });
        let (mut section, mut names) = (ExportSection::new(), std::collections::HashSet::new());
        for (name, (kind, index)) in own.chain(added) {
            if !names.insert(name) {
                let message = format!("the input already exports `{name}`, which the output needs");
                return Err(Error::new(ErrorKind::AlreadyTransformed, message)
                    .with_help("rename that export, or transform the original module"));
            }
            section.export(name, kind, index);
        }
        Ok(Entries::of(&section))
    }

    fn build_elements(&self) -> Entries {
        let layout = self.layout;
        let mut section = ElementSection::new();
        let functions =
            self.cx.escaping_functions.iter().map(|&entry| self.cx.resolve_reference(entry));
        let functions: Vec<u32> =
            functions.map(|function| layout.resolve_function(function)).collect();
        if !functions.is_empty() {
            let table = Some(layout.resolve_table(Table::EscapingFunctions));
            section.active(table, &ConstExpr::i32_const(0), Elements::Functions(functions.into()));
        }
        let stubs = layout.helpers().filter(|(helper, _)| matches!(helper, Helper::Stub(_)));
        let stubs: Vec<u32> =
            stubs.map(|(helper, _)| layout.resolve_function(helper.into())).collect();
        if !stubs.is_empty() {
            // `ref.func` requires a declaration.
            section.declared(Elements::Functions(stubs.into()));
        }
        Entries::of(&section)
    }
}

fn global_type(ty: ValType) -> GlobalType {
    GlobalType { val_type: to_encoder_type(ty), mutable: true, shared: false }
}
