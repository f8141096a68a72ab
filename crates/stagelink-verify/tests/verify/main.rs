//! Compares small pipelines with right and wrong versions of themselves.

mod bad_input;
mod hazards;
mod pipelines;
mod resources;
mod rounding;
mod stages;
mod undefined;
mod verdicts;
