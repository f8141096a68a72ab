//! Running passes: by name or your own, with cached analyses and a check of each result.
//!
//! ```
//! use stagelink::ir::Module;
//! use stagelink::passes::PassManager;
//!
//! # fn main() -> Result<(), stagelink::Error> {
//! let mut module = Module::parse(
//!     r#"stagelink-ir 1
//!     spirv 1.0
//!     Capability Shader
//!     MemoryModel Logical GLSL450
//!     EntryPoint Vertex %main "main" %uv
//!     %uv = Variable ptr<Output, f32x2> [Location 0]
//!     %main = Function void {
//!       Store %uv f32x2(0.0, 1.0)
//!       Return
//!     }"#,
//! )?;
//! PassManager::new(&mut module).run(&"scalarize-io=outputs".parse()?)?;
//! assert!(module.to_string().contains("store_output 1.0 location=0 component=1"));
//! let words: Vec<u32> = module.write()?;
//! # Ok(()) }
//! ```

mod analyses;
#[cfg(feature = "backend")]
mod backend_table;
mod list;
mod manager;
mod named;
mod table;
#[cfg(test)]
mod tests;

pub use analyses::Analyses;
pub use list::list;
pub use manager::PassManager;
pub use named::{Pass, PassInfo};

use crate::ir::{Func, Module, Progress};
use crate::opt;

/// Real shaders settle in two or three. The limit bounds how far unrolling can grow a function.
const MOST_ROUNDS: usize = 8;

/// Inlines calls, turns variables into values, folds, and removes what is dead or repeated. The pass `optimize`.
///
/// With `exact`, no rule is applied that can change the value of a float.
pub fn optimize(module: &mut Module, exact: bool) -> Progress {
    let mut progress = Progress::NONE;
    // Cleaning up can bring a call within the budget for inlining, leave a function without callers, or stop one
    // simplification short.
    for _ in 0..MOST_ROUNDS {
        let flattened = opt::flatten(module);
        let functions = module.functions();
        let clean_up = |sum: Progress, func: Func| {
            sum | opt::clean_up(module, func, opt::Settings { exact }) | opt::simplify_correlated_branches(module, func)
        };
        let cleaned = functions.iter().copied().fold(Progress::NONE, clean_up);
        progress |= flattened | cleaned;
        if !cleaned.changed() {
            break;
        }
    }
    progress
}
