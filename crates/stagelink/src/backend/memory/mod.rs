//! Explicit memory: byte offsets in place of pointers, and accesses in the sizes that the hardware likes.

mod barriers;
mod layout;
mod lower;
mod pointers;
mod raise;
mod scopes;
mod split;
mod tables;
#[cfg(test)]
mod tests;
mod uniform_atomics;
mod uniform_loads;
mod variables;
mod vectorize;

pub use barriers::combine_barriers;
pub use lower::{lower_memory, lower_scratch};
pub(super) use raise::raise_memory;
pub use split::{shrink_loads, split_memory};
pub use vectorize::vectorize_memory;

pub use tables::{lower_constant_data, share_constant_tables};
pub use uniform_atomics::reduce_uniform_atomics;
pub use uniform_loads::mark_uniform_loads;

pub(super) use lower::{expand_copies, spill_locals};
pub(super) use tables::constant_data;
pub(super) use variables::size_of;
