//! Compares small pipelines with right and wrong versions of themselves, on a real device.

mod allowances;
mod bad_input;
mod pipelines;
mod resources;
mod stages;
mod verdicts;
