//! What a transformation did and why: the public types, their construction and their formats.

pub(crate) mod build;
pub(crate) mod json;
pub(crate) mod text;
pub(crate) mod types;
