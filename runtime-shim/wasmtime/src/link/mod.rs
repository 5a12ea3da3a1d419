//! Instantiates modules, and links transformed ones to the companion and to each other.
//!
//! Everything is read from imports and exports, since a compiled module has no custom sections.

pub mod companion;
mod exports;
mod imports;
pub mod instantiate;
pub mod layout;
mod services;
mod version1;
mod version2;
