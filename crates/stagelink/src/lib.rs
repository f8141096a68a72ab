//! Link-time optimization for SPIR-V shader pipelines, and a library of shader IO passes.
//!
//! [`link`] takes the stages of a pipeline, finds the smallest interface that connects them, and returns stages that
//! draw the same picture. They replace the old ones as a set, with no other change to the application.
//!
//! ```
//! # use stagelink::ir::Module;
//! # let head = "stagelink-ir 1 \n spirv 1.0 \n Capability Shader \n MemoryModel Logical GLSL450 \n";
//! # let assemble = |text: &str| Module::parse(&[head, text].concat())?.write();
//! # let vertex = assemble(r#"EntryPoint Vertex %main "main" %in %uv %fog
//! #     %in = Variable ptr<Input, f32x2> [Location 0]
//! #     %uv = Variable ptr<Output, f32x2> [Location 0]
//! #     %fog = Variable ptr<Output, f32> [Location 1]
//! #     %main = Function void {
//! #       CopyMemory %uv %in
//! #       Store %fog 0.5
//! #       Return
//! #     }"#)?;
//! # let fragment = assemble(r#"EntryPoint Fragment %main "main" %uv %fog %color
//! #     ExecutionMode %main OriginUpperLeft
//! #     %uv = Variable ptr<Input, f32x2> [Location 0]
//! #     %fog = Variable ptr<Input, f32> [Location 1]
//! #     %color = Variable ptr<Output, f32x3> [Location 0]
//! #     %main = Function void {
//! #       %0 = Load f32x2 %uv
//! #       %1 = Load f32 %fog
//! #       %2 = CompositeConstruct f32x3 %0 %1
//! #       Store %color %2
//! #       Return
//! #     }"#)?;
//! // Both are SPIR-V as `Vec<u32>`. The vertex stage hands on `vec2 uv`, and `float fog`, which it sets to 0.5.
//! let linked = stagelink::link([&vertex, &fragment], &stagelink::Options::default())?;
//! let (vertex, fragment) = (&linked.modules[0], &linked.modules[1]);
//!
//! assert_eq!((linked.report.before().slots, linked.report.after().slots), (2, 1));
//! let fog = &linked.report.boundaries[0].varyings[1];
//! assert_eq!(format!("{}: {}", fog.name, fog.lanes[0].fate), "fog: removed: always 0.5");
//! # Ok::<(), stagelink::Error>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | link one pipeline, or several that share stages | [`link`], [`link_shared`], [`link_group`], [`Options`] |
//! | set options by name | [`settings`] |
//! | learn what became of each varying | [`report`] |
//! | read, write, print or parse one module | [`ir::Module`] |
//! | lower, split or merge the IO of one stage | [`io`] |
//! | run passes by name, or write your own | [`passes`], [`ir`] |
//! | take stages to a driver's code generator | `backend`, a default feature |
//!
//! The library opens no file, prints nothing and starts no thread. The same input and options give the same bytes.

#![forbid(unsafe_code)]
// The IR and the analyses have helpers that only the back end calls.
#![cfg_attr(not(feature = "backend"), allow(dead_code, unused_imports))]

mod analysis;
#[cfg(feature = "backend")]
pub mod backend;
mod error;
mod forms;
mod grammar;
pub mod io;
pub mod ir;
mod link;
mod opt;
pub mod passes;
pub mod report;
mod runner;
mod semantics;
pub mod settings;
mod spirv;
mod stage;
#[cfg(test)]
mod testing;
mod validate;

pub use error::{Error, ErrorKind};
#[doc(hidden)]
pub use link::link_group_to_spirv;
pub use link::{
    Input, Linked, LinkedSet, Options, Pipeline, Specialization, StageRef, Target, Uniform, Visibility, link,
    link_group, link_shared,
};
pub use spirv::MAX_MODULE_BYTES;
pub use stage::Stage;

/// The pages of the manual whose Rust is compiled as doc tests.
#[cfg(all(doctest, feature = "backend"))]
mod manual {
    #[doc = include_str!("../../../docs/backend.md")]
    struct Backend;
    #[doc = include_str!("../../../docs/passes.md")]
    struct Passes;
}
