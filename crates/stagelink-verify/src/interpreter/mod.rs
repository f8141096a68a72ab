//! Runs both pipelines in software, on the same made-up inputs, and compares every result.
//!
//! | Module | Job |
//! |---|---|
//! | `compile`, `code` | turn a stage into steps over cells |
//! | `machine` | runs the invocations of one stage |
//! | `pipeline`, `draw`, `raster`, `system` | take one primitive through all stages, and then a quad of its fragments |
//! | `inputs`, `scenario`, `steering` | make up inputs, and change them to reach more code |
//! | `trace`, `discrepancy`, `explain` | record a run, compare two, and put a difference into words |
//! | `search` | decides which runs to make, and gives the verdict |

mod code;
mod compile;
mod discrepancy;
mod draw;
mod explain;
mod inputs;
mod machine;
mod memory;
mod number;
mod pipeline;
mod raster;
mod resources;
mod scenario;
mod search;
mod steering;
mod system;
mod trace;
mod world;

pub use search::{Report, search};
