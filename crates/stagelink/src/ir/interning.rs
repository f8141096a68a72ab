//! Finds the type or constant that has given operands, so that each is declared once.

use std::hash::Hasher;

use rustc_hash::FxHasher;

use super::{Id, Module, Op};

/// A global, with the hash that its operands had when it was entered.
pub(super) type Interned = (u64, Id);

impl Module {
    /// The undecorated global with these operands, made if there is none.
    pub(crate) fn intern(&mut self, op: Op, ty: Id, args: &[Id], literals: &[u32]) -> Id {
        self.find_interned(op, ty, args.iter().copied(), literals).unwrap_or_else(|hash| {
            let id = self.add_global(op, ty, args, literals);
            self.enter_interned(hash, id);
            id
        })
    }

    /// Lets `intern` find a global that was added with an identity. Returns its earlier twin, if it has one.
    pub(crate) fn offer_for_interning(&mut self, id: Id) -> Option<Id> {
        self.interned_twin(id).map_err(|hash| self.enter_interned(hash, id)).ok()
    }

    /// Whether `intern` would give this very global.
    pub(crate) fn is_interned(&self, id: Id) -> bool {
        self.interned_twin(id) == Ok(id)
    }

    fn interned_twin(&self, id: Id) -> Result<Id, u64> {
        self.find_interned(self.op(id), self.ty(id), self.args(id), self.literals(id))
    }

    fn enter_interned(&mut self, hash: u64, id: Id) {
        self.interned.insert_unique(hash, (hash, id), |entry| entry.0);
    }

    /// The global, or the hash to enter it under.
    #[inline(always)]
    fn find_interned(
        &self,
        op: Op,
        ty: Id,
        args: impl Iterator<Item = Id> + Clone,
        literals: &[u32],
    ) -> Result<Id, u64> {
        let mut hasher = FxHasher::default();
        hasher.write_u64((op.index() as u64) << 32 | u64::from(ty.0));
        args.clone().for_each(|arg| hasher.write_u32(arg.0));
        literals.iter().for_each(|&word| hasher.write_u32(word));
        let hash = hasher.finish();
        let is_twin = |&(known, id): &Interned| {
            let same_head = known == hash && self.op(id) == op && self.ty(id) == ty;
            same_head && self.literals(id).iter().eq(literals) && self.args(id).eq(args.clone())
        };
        self.interned.find(hash, is_twin).map(|entry| entry.1).ok_or(hash)
    }
}
