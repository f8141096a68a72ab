//! Runs both pipelines in software, on the same made-up inputs, and compares every result.
//!
//! | Module | Job |
//! |---|---|
//! | `compile`, `code` | turn a stage into steps over cells |
//! | `machine` | runs the invocations of one stage |
//! | `pipeline`, `draw`, `raster`, `system` | take one primitive through all stages, and then a quad of its fragments |
//! | `inputs`, `scenario`, `steering` | make up inputs, and change them to reach more code |
//! | `novelty`, `pursuit` | notice floats that only the new pipeline computes, and vary the runs that had one or met a rare goal |
//! | `trace`, `trial`, `discrepancy`, `explain` | record a run, compare two, and put a difference into words |
//! | `search` | decides which runs to make, and gives the verdict |
//! | `replay` | checks the interpreter itself, against what a device computes |

mod code;
mod compile;
mod discrepancy;
mod draw;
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
mod trace;
mod trial;
mod world;

pub use replay::{Agreement, replay};
pub use search::{Report, search};
