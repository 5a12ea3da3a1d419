//! The validator's view of the module. It is large, so it lives only until the bodies are scanned.

use wasmparser::types::{CoreTypeId, TypesRef};
use wasmparser::{
    FuncToValidate, FuncValidator, FuncValidatorAllocations, HeapType, UnpackedIndex, ValType,
    Validator, ValidatorResources, WasmFeatures,
};

use crate::input::types::make_concrete_ref;
use crate::util::hash::HashMap;
use crate::util::index::{FuncIndex, IndexVec, TypeIndex};

pub(crate) const FEATURES: WasmFeatures = WasmFeatures::WASM3
    .union(WasmFeatures::THREADS)
    .union(WasmFeatures::LEGACY_EXCEPTIONS)
    .union(WasmFeatures::WIDE_ARITHMETIC)
    .union(WasmFeatures::CUSTOM_PAGE_SIZES);

#[derive(Default)]
pub(crate) struct Validation {
    pub resources: Option<ValidatorResources>,
    /// The first type index for each of the validator's types.
    indices: HashMap<CoreTypeId, TypeIndex>,
}

impl Validation {
    /// For each type, the first one that is the same type.
    pub fn canonicalize(&mut self, types: TypesRef) -> IndexVec<TypeIndex, TypeIndex> {
        let first = |index| {
            *self
                .indices
                .entry(types.core_type_at_in_module(index))
                .or_insert(TypeIndex::from_raw(index))
        };
        (0..types.core_type_count_in_module()).map(first).collect()
    }

    pub fn validator(
        &self,
        function: FuncIndex,
        ty: TypeIndex,
        allocations: FuncValidatorAllocations,
    ) -> FuncValidator<&ValidatorResources> {
        let resources = self.resources.as_ref().expect("the module has a body");
        FuncToValidate { resources, index: function.raw(), ty: ty.raw(), features: FEATURES }
            .into_validator(allocations)
    }

    /// Restates a type from the validator in terms of the module's type indices.
    pub fn localize(&self, ty: ValType) -> ValType {
        match ty.as_reference_type().map(|reference| (reference, reference.heap_type())) {
            Some((reference, HeapType::Concrete(UnpackedIndex::Id(id))))
            | Some((reference, HeapType::Exact(UnpackedIndex::Id(id)))) => {
                make_concrete_ref(reference.is_nullable(), self.indices[&id])
            }
            _ => ty,
        }
    }
}

/// Panics if the transformer has produced an invalid module.
pub(crate) fn assert_valid(output: &[u8]) {
    if let Err(error) = Validator::new_with_features(FEATURES).validate_all(output) {
        panic!("the output is invalid: {error}");
    }
}
