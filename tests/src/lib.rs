//! Generators and properties that look for faults in the transformer. See `docs/testing.md`.

#[cfg(feature = "execution")]
pub mod differential;
pub mod harness;
pub mod inject;
#[cfg(feature = "execution")]
pub mod mock_shim;
pub mod node;
pub mod properties;
pub mod random;
#[cfg(feature = "execution")]
pub mod run;
pub mod shrink;
pub mod smith;
pub mod structured;
pub mod tools;
