//! Runs both pipelines in software, on the same made-up inputs, and compares every result.
//!
//! | Module | Job |
//! |---|---|
//! | `compile`, `code` | turn a stage into steps over cells |
//! | `machine` | runs the invocations of one stage |
//! | `pipeline`, `draw`, `raster`, `system` | take one primitive through all stages, and then a quad of its fragments |
//! | `inputs`, `scenario`, `steering` | make up inputs, and change them to reach more code |
//! | `novelty`, `pursuit` | notice what only the new pipeline computes, and vary the runs that had such a thing or met a rare goal |
//! | `tie` | makes the sides of a novel comparison equal |
//! | `trace`, `trial`, `discrepancy`, `explain` | record a run, compare two, and put a difference into words |
//! | `search`, `examiner`, `evidence` | decide which runs to make, how strictly each is compared, and the verdict |
//! | `replay` | checks the interpreter itself, against what a device computes |

mod code;
mod compile;
mod discrepancy;
mod draw;
mod evidence;
mod examiner;
mod explain;
mod inputs;
mod machine;
mod memory;
mod novelty;
mod number;
mod pipeline;
mod pursuit;
mod raster;
mod replay;
mod resources;
mod scenario;
mod search;
mod steering;
mod system;
mod tie;
mod trace;
mod trial;
mod world;

pub use replay::{Agreement, replay};
pub use search::{Report, search};
