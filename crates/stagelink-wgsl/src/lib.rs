//! WGSL in and out for [`stagelink`].
//!
//! [`link`] takes WGSL or SPIR-V and gives WGSL. [`Source::to_spirv`] gives SPIR-V for the other targets.
//!
//! ```
//! use stagelink::{Options, StageRef};
//! use stagelink_wgsl::{Input, Source};
//!
//! let source = Source::parse(
//!     "struct V { @builtin(position) p: vec4f, @location(0) u: f32, @location(1) v: f32 }
//!      @vertex fn vs(@location(0) p: vec4f) -> V { return V(p, p.x, p.y); }
//!      @fragment fn fs(in: V) -> @location(0) vec4f { return vec4f(in.u, in.v, 0, 1); }",
//! )?;
//! let linked = stagelink_wgsl::link(&[Input::Wgsl(&source)], &[vec![StageRef::new(0, None)]], &Options::default())?;
//! assert!(linked.modules[0].contains("@location(0) u_v: vec2f"));
//! # Ok::<(), stagelink_wgsl::Error>(())
//! ```

#![forbid(unsafe_code)]

mod bindings;
mod compare;
mod compile;
mod dialect;
mod error;
mod link;
mod lower;
mod source;
mod splice;
mod stack;
mod text;
mod write;

pub use compare::{Comparable, comparable};
pub use compile::SpirvOptions;
pub use error::Error;
pub use link::{Input, LinkedSet, link, link_group};
pub use source::Source;
