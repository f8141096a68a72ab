//! Follows, within one block, what is stored in the output variables that no other invocation sees.
//!
//! A colour that is written twice, or lane by lane, ends in one store, and reading it back gives the value itself.

use std::ops::Range;

use smallvec::SmallVec;

use crate::ir::{Builder, Entry, Flags, Func, Id, Lane, Lanes, Module, Op, StorageClass, StoredLanes};
use crate::semantics::stage::{is_computable, shares_outputs};

/// More variables than this are not followed at once.
const MOST_VARIABLES: usize = 8;

/// A scalar or vector output.
struct Output {
    variable: Id,
    values: StoredLanes,
    /// The store that each lane has its value from, unless that may have been read.
    stores: [Option<Id>; 4],
}

impl Output {
    /// These lanes, if all of them were written.
    fn written(&self, module: &Module, lanes: Range<u32>) -> Option<Lanes> {
        let current = |lane: Lane| Lane::new(module.resolve(lane.value), lane.index);
        lanes.map(|lane| self.values.0[lane as usize].map(current)).collect()
    }
}

pub(super) struct Outputs {
    known: SmallVec<[Output; 2]>,
}

/// What became of an access.
pub(super) enum Change {
    None,
    /// Earlier stores went.
    Removed,
    /// It was rewritten, with new instructions in front of it from this one on.
    Rewritten(Id),
}

/// The variable of a plain access to a whole scalar or vector, or to this lane of it.
fn target_of(module: &Module, access: Id, pointer: Id) -> Option<(Id, Option<u32>)> {
    let (variable, lane) = match module.as_chain(pointer) {
        Some(chain) if chain.indices(module).len() == 1 => {
            (chain.base, Some(module.constant_u32(chain.indices(module).next()?)?))
        }
        _ => (pointer, None),
    };
    if module.op(variable) != Op::Variable {
        return None;
    }
    let ty = module.pointee(variable)?;
    // It may be rewritten, which would lose its operands and decorations.
    let is_bare = module.literals(access).is_empty() && !module.flags(access).has(Flags::DECORATED);
    let fits = is_computable(module, ty) && lane.is_none_or(|lane| lane < module.lane_count(ty));
    (is_bare && module.is_plain_access(access) && fits).then_some((variable, lane))
}

impl Outputs {
    /// `None` unless the function is an entry point with outputs of its own.
    pub fn new(module: &Module, func: Func) -> Option<Outputs> {
        let mut entries = module.entries.iter().filter(|entry| entry.func == func).peekable();
        let is_own = |entry: &Entry| !shares_outputs(entry.stage);
        (entries.peek().is_some() && entries.all(is_own)).then(|| Outputs { known: SmallVec::new() })
    }

    pub fn forget(&mut self) {
        self.known.clear();
    }

    /// Takes in an instruction that may read or write memory.
    #[inline]
    pub fn visit(&mut self, module: &mut Module, inst: Id) -> Change {
        let (pointer, stored) = match (module.as_load(inst), module.as_store(inst)) {
            (Some(load), _) => (load.pointer, None),
            (_, Some(store)) => (store.pointer, Some(store.value)),
            _ => {
                self.forget();
                return Change::None;
            }
        };
        if module.storage_class(pointer) != Some(StorageClass::Output) {
            return Change::None;
        }
        match (target_of(module, inst, pointer), stored) {
            (Some((variable, lane)), None) => self.load(module, inst, variable, lane),
            (Some((variable, lane)), Some(value)) if !module.must_be_stored_as_it_is(value) => {
                self.store(module, inst, variable, lane, value)
            }
            _ => {
                self.forget();
                Change::None
            }
        }
    }

    fn load(&mut self, module: &mut Module, inst: Id, variable: Id, lane: Option<u32>) -> Change {
        let Some(output) = self.known.iter_mut().find(|output| output.variable == variable) else {
            return Change::None;
        };
        let first = lane.unwrap_or(0);
        let Some(lanes) = output.written(module, first..first + module.width(inst)) else {
            output.stores = [None; 4];
            return Change::None;
        };
        rewrite(module, inst, |b| {
            let (value, ty) = (b.gather(&lanes), b.ty(inst));
            b.redefine(inst, Op::CopyObject, ty, &[value], &[]);
        })
    }

    fn store(&mut self, module: &mut Module, inst: Id, variable: Id, lane: Option<u32>, value: Id) -> Change {
        let position = self.known.iter().position(|output| output.variable == variable);
        if position.is_none() {
            self.known.truncate(MOST_VARIABLES - 1);
            self.known.push(Output { variable, values: StoredLanes::default(), stores: [None; 4] });
        }
        let position = position.unwrap_or(self.known.len() - 1);
        let (output, first) = (&mut self.known[position], lane.unwrap_or(0));
        let earlier = output.stores;
        output.values.store(module, first, value, u32::MAX);
        output.stores[first as usize..][..module.width(value) as usize].fill(Some(inst));
        let width = module.pointee(variable).map_or(1, |ty| module.lane_count(ty));
        // The store of the last missing lane becomes a store of all.
        let whole = if lane.is_some() { output.written(module, 0..width) } else { None };
        if whole.is_some() {
            output.stores[..width as usize].fill(Some(inst));
        }
        let mut change = Change::None;
        for hidden in earlier.into_iter().flatten().filter(|&store| !output.stores.contains(&Some(store))) {
            module.remove(hidden);
            change = Change::Removed;
        }
        let Some(lanes) = whole else { return change };
        rewrite(module, inst, |b| {
            let value = b.gather(&lanes);
            b.set_args(inst, &[variable, value]);
        })
    }
}

fn rewrite(module: &mut Module, inst: Id, edit: impl FnOnce(&mut Builder<'_>)) -> Change {
    let previous = module.previous(inst);
    edit(&mut module.before(inst));
    let first = previous.map_or(module.first(module.block_of(inst)), |previous| module.next(previous));
    Change::Rewritten(first.unwrap_or(inst))
}
