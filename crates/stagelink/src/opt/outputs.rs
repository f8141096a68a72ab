//! Follows, within one block, what is stored in the output variables that no other invocation sees.
//!
//! A colour that is written twice, or lane by lane, ends in one store, and reading it back gives the value itself.

use smallvec::SmallVec;

use crate::ir::{Builder, Entry, Flags, Func, Id, Lane, Lanes, Module, Op, StorageClass};
use crate::semantics::stage::{is_computable, shares_outputs};

/// More variables than this are not followed at once.
const MOST_VARIABLES: usize = 8;

/// A scalar or vector output.
struct Output {
    variable: Id,
    values: [Option<Lane>; 4],
    /// The store that each lane has its value from, unless that may have been read.
    stores: [Option<Id>; 4],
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
fn place_of(module: &Module, access: Id) -> Option<(Id, Option<u32>)> {
    let pointer = module.arg(access, 0);
    let (variable, lane) = match module.is_access_chain(pointer) && module.arg_count(pointer) == 2 {
        true => (module.arg(pointer, 0), Some(module.constant_u32(module.arg(pointer, 1))?)),
        false => (pointer, None),
    };
    let ty = module.pointee(variable).filter(|_| module.op(variable) == Op::Variable)?;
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
        let op = module.op(inst);
        if !matches!(op, Op::Load | Op::Store) {
            self.forget();
            return Change::None;
        }
        if module.storage_class(module.arg(inst, 0)) != Some(StorageClass::Output) {
            return Change::None;
        }
        let is_sealed = op == Op::Store && module.must_be_stored_as_it_is(module.arg(inst, 1));
        match place_of(module, inst).filter(|_| !is_sealed) {
            Some((variable, lane)) if op == Op::Store => self.store(module, inst, variable, lane),
            Some((variable, lane)) => self.load(module, inst, variable, lane),
            None => {
                self.forget();
                Change::None
            }
        }
    }

    fn load(&mut self, module: &mut Module, inst: Id, variable: Id, lane: Option<u32>) -> Change {
        let Some(output) = self.known.iter_mut().find(|output| output.variable == variable) else {
            return Change::None;
        };
        let read = &output.values[lane.unwrap_or(0) as usize..][..module.width(inst) as usize];
        let Some(lanes) = current(module, read) else {
            output.stores = [None; 4];
            return Change::None;
        };
        rewrite(module, inst, |b| {
            let (value, ty) = (b.gather(&lanes), b.ty(inst));
            b.redefine(inst, Op::CopyObject, ty, &[value], &[]);
        })
    }

    fn store(&mut self, module: &mut Module, inst: Id, variable: Id, lane: Option<u32>) -> Change {
        let position = self.known.iter().position(|output| output.variable == variable);
        if position.is_none() {
            self.known.truncate(MOST_VARIABLES - 1);
            self.known.push(Output { variable, values: [None; 4], stores: [None; 4] });
        }
        let position = position.unwrap_or(self.known.len() - 1);
        let (output, value) = (&mut self.known[position], module.arg(inst, 1));
        let earlier = output.stores;
        for index in 0..module.width(value) {
            let at = (lane.unwrap_or(0) + index) as usize;
            (output.values[at], output.stores[at]) = (Some(Lane::new(value, index)), Some(inst));
        }
        let width = module.pointee(variable).map_or(1, |ty| module.lane_count(ty)) as usize;
        let whole = current(module, &output.values[..width]).filter(|_| lane.is_some());
        if whole.is_some() {
            output.stores[..width].fill(Some(inst));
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

/// The lanes, if all are known.
fn current(module: &Module, values: &[Option<Lane>]) -> Option<Lanes> {
    values.iter().map(|lane| lane.map(|lane| Lane::new(module.resolve(lane.value), lane.index))).collect()
}

fn rewrite(module: &mut Module, inst: Id, edit: impl FnOnce(&mut Builder<'_>)) -> Change {
    let previous = module.previous(inst);
    edit(&mut module.before(inst));
    let first = previous.map_or(module.first(module.block_of(inst)), |previous| module.next(previous));
    Change::Rewritten(first.unwrap_or(inst))
}
