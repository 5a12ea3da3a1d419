//! Operations on value types.

use wasmparser::{HeapType, RefType, UnpackedIndex, ValType};

use crate::util::index::TypeIndex;

pub(crate) fn make_concrete_ref(nullable: bool, ty: TypeIndex) -> ValType {
    let heap = HeapType::Concrete(UnpackedIndex::Module(ty.raw()));
    ValType::Ref(RefType::new(nullable, heap).expect("a valid module's type index fits"))
}

pub(crate) fn get_type_index(ty: RefType) -> Option<TypeIndex> {
    ty.type_index()?.as_module_index().map(TypeIndex::from_raw)
}

pub(crate) fn make_nullable(ty: ValType) -> ValType {
    ty.as_reference_type().map_or(ty, |reference| ValType::Ref(reference.nullable()))
}
