//! The handles of the linker's tables.

// The macro of `index_vec` also compares ids with `usize`, which would upset type inference in users' crates.
macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(super) struct $name(u32);

        impl $name {
            pub const fn new(index: usize) -> $name {
                $name(index as u32)
            }

            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl index_vec::Idx for $name {
            fn from_usize(index: usize) -> $name {
                $name::new(index)
            }

            fn index(self) -> usize {
                $name::index(self)
            }
        }
    )*};
}

ids! {
    /// An entry point that some pipeline uses.
    ShaderId;
    /// Where the outputs of some shaders meet the inputs of others.
    BoundaryId;
    /// One scalar of a boundary.
    LaneId;
    /// Variables of a boundary that share locations.
    GroupId;
    /// One location of a boundary after packing.
    SlotId;
    /// An operation in the graph of code motion. It comes after its operands.
    NodeId;
    /// A way in which a consumer sees a per-vertex value.
    ViewId;
}
