//! Runs the `stagelink` binary as a user would, in folders outside the checkout.
#![cfg(unix)]

mod bad_input;
mod batch;
mod build_systems;
mod cmake;
mod installing;
mod interruptions;
mod link;
mod manifests;
mod manual;
mod naming;
mod options;
mod outputs;
mod passes;
mod project;
mod reports;
mod run;
mod shared_stages;
mod sources;
mod verify;
mod wgsl;
