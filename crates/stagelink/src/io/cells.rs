//! The components of an interface, and a map keyed by them.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHashMap;

use crate::ir::{BuiltIn, Io, Module, Semantics};

/// One component of an interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cell {
    pub built_in: Option<BuiltIn>,
    /// Patch values and the second source of a blend may be numbered apart from the rest.
    pub apart: bool,
    pub location: u32,
    pub component: u32,
}

impl Hash for Cell {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let built_in = self.built_in.map_or(0, |built_in| u64::from(built_in.0) + 1);
        state.write_u64(
            built_in << 32 ^ u64::from(self.location) << 3 ^ u64::from(self.component) << 1 ^ u64::from(self.apart),
        );
    }
}

impl Cell {
    /// The cell where a lane of an access starts, before any offset.
    #[inline]
    pub fn of(module: &Module, io: &Io, lane: u32) -> Cell {
        let (location, component) = io.cell(module, lane);
        let apart = io.semantics.has(Semantics::PATCH | Semantics::SECOND_SOURCE);
        Cell { built_in: io.built_in, apart, location, component }
    }
}

/// The first slots of the built-ins up to `CullDistance`, and the locations that devices have, lie in an array.
const DENSE_BUILT_INS: u32 = 5;
const DENSE_LOCATIONS: u32 = 32;

#[derive(Clone, Debug)]
pub(crate) struct CellMap<V> {
    dense: Vec<Option<V>>,
    rest: FxHashMap<Cell, V>,
}

impl<V> Default for CellMap<V> {
    fn default() -> CellMap<V> {
        CellMap { dense: Vec::new(), rest: FxHashMap::default() }
    }
}

#[inline]
fn dense_index(cell: Cell) -> Option<usize> {
    let slot = match cell.built_in {
        _ if cell.apart => return None,
        None if cell.location < DENSE_LOCATIONS => DENSE_BUILT_INS + cell.location,
        Some(BuiltIn(number)) if number < DENSE_BUILT_INS && cell.location == 0 => number,
        _ => return None,
    };
    Some((4 * slot + cell.component) as usize)
}

impl<V: Copy> CellMap<V> {
    #[inline]
    pub fn get(&self, cell: Cell) -> Option<V> {
        match dense_index(cell) {
            Some(index) => *self.dense.get(index)?,
            None => self.get_rare(cell),
        }
    }

    #[cold]
    fn get_rare(&self, cell: Cell) -> Option<V> {
        self.rest.get(&cell).copied()
    }

    /// Returns what the cell had before.
    pub fn insert(&mut self, cell: Cell, value: V) -> Option<V> {
        let Some(index) = dense_index(cell) else { return self.rest.insert(cell, value) };
        if index >= self.dense.len() {
            self.dense.resize((index + 1).next_multiple_of(48), None);
        }
        self.dense[index].replace(value)
    }
}
