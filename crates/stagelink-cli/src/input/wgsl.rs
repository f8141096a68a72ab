//! Compiling WGSL with naga.
