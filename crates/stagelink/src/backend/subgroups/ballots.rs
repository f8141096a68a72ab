//! Ballots as words, and the other things that the lowerings of subgroup operations are written with.

use crate::ir::{BuiltIn, Capability, Func, Id, Ids, Math, Op, Scalar, StorageClass};
use crate::semantics::subgroups::SUBGROUP;

pub(super) struct Subgroup<'a, 'b, 'm> {
    pub m: &'a Math<'b, 'm>,
    pub func: Func,
    pub size: Option<u32>,
}

impl Subgroup<'_, '_, '_> {
    /// The words of a ballot that can have a bit set.
    fn word_count(&self) -> u32 {
        self.size.map_or(4, |size| size.div_ceil(32))
    }

    fn built_in(&self, built_in: BuiltIn) -> Id {
        let value = {
            let mut b = self.m.b();
            b.add_capability(Capability::GroupNonUniform);
            let word = b.scalar_type(Scalar::U32);
            let pointer = b.built_in(self.func, StorageClass::Input, built_in, word);
            b.load(pointer)
        };
        self.m.unsigned(value)
    }

    /// The index of the invocation.
    pub fn index(&self) -> Id {
        self.built_in(BuiltIn::SubgroupLocalInvocationId)
    }

    pub fn size(&self) -> Id {
        self.size.map_or_else(|| self.built_in(BuiltIn::SubgroupSize), |size| self.m.uint(size))
    }

    /// Adds an operation whose first operand is the scope.
    pub fn emit(&self, op: Op, ty: Id, args: &[Id]) -> Id {
        self.m.b().add_capability(match op {
            Op::GroupNonUniformShuffle => Capability::GroupNonUniformShuffle,
            Op::GroupNonUniformAll | Op::GroupNonUniformAny | Op::GroupNonUniformAllEqual => {
                Capability::GroupNonUniformVote
            }
            _ => Capability::GroupNonUniformBallot,
        });
        let args: Ids = std::iter::once(self.m.uint(SUBGROUP)).chain(args.iter().copied()).collect();
        self.m.emit(op, ty, &args)
    }

    pub fn shuffle(&self, value: Id, index: Id) -> Id {
        self.emit(Op::GroupNonUniformShuffle, self.m.ty(value), &[value, index])
    }

    pub fn ballot(&self, condition: Id) -> Ids {
        let ty = self.m.b().numeric_type(Scalar::U32, 4);
        self.words(self.emit(Op::GroupNonUniformBallot, ty, &[condition]))
    }

    pub fn active(&self) -> Ids {
        let yes = self.m.b().boolean(true);
        self.ballot(yes)
    }

    pub fn words(&self, ballot: Id) -> Ids {
        (0..self.word_count()).map(|word| self.m.unsigned(self.m.lane(ballot, word))).collect()
    }

    /// A ballot without its bits from `end` on.
    pub fn below(&self, ballot: Id, end: Id) -> Ids {
        let m = self.m;
        let masked = |(&word, first): (&Id, u64)| {
            let partly = m.and(word, m.sub(m.shl(m.uint(1), m.and(end, 31)), 1));
            let within = m.select(m.compare(Op::ULessThan, end, first + 32), partly, word);
            if first == 0 { within } else { m.select(m.compare(Op::ULessThan, end, first), m.uint(0), within) }
        };
        self.words(ballot).iter().zip((0..).step_by(32)).map(masked).collect()
    }

    pub fn is_empty(&self, words: &[Id]) -> Id {
        self.m.equal(self.m.reduce(Op::BitwiseOr, words.iter().copied()), 0)
    }

    pub fn bit(&self, words: &[Id], index: Id) -> Id {
        let m = self.m;
        let pick = |other: Id, (&word, number): (&Id, u64)| m.select(m.equal(m.shr(index, 5), number), word, other);
        let word = words[1..].iter().zip(1..).fold(words[0], pick);
        m.differ(m.and(m.shr(word, m.and(index, 31)), 1), 0)
    }

    /// The lowest bit that is set if `op` is `FindILsb`, and the highest if it is `FindUMsb`.
    pub fn find(&self, op: Op, words: &[Id]) -> Id {
        let m = self.m;
        let mut numbered: Vec<(Id, u64)> = words.iter().copied().zip((0..).step_by(32)).collect();
        if op == Op::FindILsb {
            numbered.reverse();
        }
        let position = |(word, first): (Id, u64)| m.add(m.call(op, &[word]), first);
        numbered[1..]
            .iter()
            .fold(position(numbered[0]), |other, &next| m.select(m.equal(next.0, 0), other, position(next)))
    }
}
