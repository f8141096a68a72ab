//! The handles of the IR, and dense tables keyed by them.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// An [`Id`], a [`Block`] or a [`Func`].
pub trait Handle: Copy {
    /// Its number. Those of one kind are dense, so they can index a table.
    fn index(self) -> usize;
}

macro_rules! handle {
    ($(#[$doc:meta])* $name:ident $sigil:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(crate) u32);

        impl Handle for $name {
            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}{}", $sigil, self.0)
            }
        }
    };
}

handle! {
    /// An instruction of a [`Module`](super::Module), and the value, type or variable that it defines.
    ///
    /// Like [`Block`] and [`Func`], it means something only to its own module and to clones of that. Another may panic.
    Id "%"
}
handle! {
    /// A basic block.
    Block "@"
}
handle! {
    /// A function.
    Func "fn"
}

impl Id {
    /// No instruction. Its operation is `Nop`, and it is the type of instructions that have none.
    pub(crate) const NONE: Id = Id(0);

    #[inline]
    pub(crate) fn some(self) -> Option<Id> {
        (self != Id::NONE).then_some(self)
    }
}

impl Block {
    /// Where types, constants and global variables are.
    pub(crate) const NONE: Block = Block(0);
}

/// A value for every handle. Handles that were never set have the default, so the IR may grow meanwhile.
#[derive(Clone, Debug)]
pub(crate) struct Table<K, V> {
    values: Vec<V>,
    default: V,
    key: PhantomData<K>,
}

impl<K: Handle, V: Clone> Table<K, V> {
    pub fn new(len: usize, default: V) -> Table<K, V> {
        Table { values: vec![default.clone(); len], default, key: PhantomData }
    }

    #[cold]
    fn grow(&mut self, index: usize) {
        self.values.resize((index + 1).max(2 * self.values.len()), self.default.clone());
    }
}

impl<K: Handle, V> Index<K> for Table<K, V> {
    type Output = V;

    #[inline]
    fn index(&self, key: K) -> &V {
        self.values.get(key.index()).unwrap_or(&self.default)
    }
}

impl<K: Handle, V: Clone> IndexMut<K> for Table<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        if key.index() >= self.values.len() {
            self.grow(key.index());
        }
        &mut self.values[key.index()]
    }
}

/// Defines a set of named bits.
macro_rules! bit_set {
    ($(#[$doc:meta])* $visibility:vis $name:ident($word:ty) { $($(#[doc = $bit_doc:literal])* $bit:ident = $shift:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(pub(crate) $word);

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                if self.0 == 0 { f.write_str("NONE") } else { bitflags::parser::to_writer(self, f) }
            }
        }

        bitflags::bitflags! {
            impl $name: $word {
                $($(#[doc = $bit_doc])* const $bit = 1 << $shift;)*
            }
        }

        #[allow(dead_code)]
        impl $name {
            /// The empty set.
            pub const NONE: $name = $name(0);
            pub(crate) const NAMES: &'static [(&'static str, $name)] = &[$((stringify!($bit), $name::$bit),)*];

            /// Whether any of `bits` is in the set.
            #[inline]
            pub fn has(self, bits: $name) -> bool {
                self.0 & bits.0 != 0
            }

            /// The set with `bits` taken out.
            #[must_use]
            pub fn without(self, bits: $name) -> $name {
                $name(self.0 & !bits.0)
            }
        }
    };
}

pub(crate) use bit_set;
