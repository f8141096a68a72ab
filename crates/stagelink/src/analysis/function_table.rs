//! A value for each instruction of one function, at a cost that follows the function's size and not the module's.

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;

use crate::ir::{Func, Handle, Id, Module};

/// A function with at least this share of the module's ids gets an array for all of them.
const DENSE_SHARE: usize = 128;

pub(crate) struct FunctionTable<V> {
    dense: Vec<V>,
    /// The ids past the end of `dense`.
    sparse: FxHashMap<Id, V>,
    default: V,
}

/// The number of ids in the module, or 0 if the function is too small a part of it to pay for an array of them.
pub(crate) fn dense_length(module: &Module, func: Func) -> usize {
    let is_large = module.func_insts(func).nth(module.id_count() / DENSE_SHARE).is_some();
    if is_large { module.id_count() } else { 0 }
}

impl<V: Copy> FunctionTable<V> {
    pub fn new(module: &Module, func: Func, default: V) -> FunctionTable<V> {
        FunctionTable::with_dense(dense_length(module, func), default)
    }

    /// A table with an array for the first `length` ids.
    pub fn with_dense(length: usize, default: V) -> FunctionTable<V> {
        FunctionTable { dense: vec![default; length], sparse: FxHashMap::default(), default }
    }

    #[cold]
    fn find(&self, id: Id) -> &V {
        self.sparse.get(&id).unwrap_or(&self.default)
    }

    #[cold]
    fn find_or_add(&mut self, id: Id) -> &mut V {
        self.sparse.entry(id).or_insert(self.default)
    }
}

impl<V: Copy> Index<Id> for FunctionTable<V> {
    type Output = V;

    #[inline]
    fn index(&self, id: Id) -> &V {
        self.dense.get(id.index()).unwrap_or_else(|| self.find(id))
    }
}

impl<V: Copy> IndexMut<Id> for FunctionTable<V> {
    #[inline]
    fn index_mut(&mut self, id: Id) -> &mut V {
        if id.index() < self.dense.len() { &mut self.dense[id.index()] } else { self.find_or_add(id) }
    }
}
