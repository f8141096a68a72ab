//! Merges neighbouring loads, and neighbouring stores, within a block.
//!
//! Loads move up to the first of them and stores down to the last. Accesses wait in groups whose offsets differ by
//! constants, and a group is merged and closed as soon as something comes that its members must not cross.

use std::ops::Range;

use smallvec::SmallVec;

use super::split::shapes_of;
use crate::backend::Shape;
use crate::backend::bytes::Bytes;
use crate::ir::{Access, Alignment, Effect, Id, Keeps, Math, Module, Op, Progress, Qualifiers, Space, StorageClass};

/// Limits on what waits, which keep the pass linear.
const MOST_GROUPS: usize = 64;
const MOST_MEMBERS: usize = 256;
const MOST_MERGED: usize = 32;
const MOST_TERMS: usize = 16;

/// Four lanes of 64 bits.
const WIDEST: i64 = 32;

/// Merges accesses into the largest that `legal` accepts. No access crosses a barrier or one that it may overlap.
///
/// If `robust`, accesses to a buffer are not merged where the offset may wrap between them, since the hardware would
/// then take the second for out of bounds too.
pub fn vectorize_memory(module: &mut Module, robust: bool, mut legal: impl FnMut(&Shape) -> bool) -> Progress {
    let mut pass = Vectorizer { legal: &mut legal, robust, groups: Vec::new(), changed: false };
    let mut insts = Vec::new();
    for func in module.functions() {
        for block in module.blocks(func).to_vec() {
            insts.clear();
            insts.extend(module.insts(block));
            insts.iter().enumerate().for_each(|(order, &inst)| pass.visit(module, inst, order));
            pass.close(module, |_| true);
        }
    }
    Progress::new(pass.changed, Keeps::CONTROL_FLOW)
}

/// An offset without its constant part: a sum of multiples of values, in one memory.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Origin {
    space: Space,
    variable: Option<Id>,
    index: Option<Id>,
    terms: SmallVec<[(Id, u64); 2]>,
}

impl Origin {
    pub fn is_constant(&self) -> bool {
        self.terms.is_empty()
    }
}

struct Member {
    inst: Id,
    order: usize,
    bytes: Range<i64>,
}

struct Group {
    origin: Origin,
    /// The first member. The others have the same kind, qualifiers and scope.
    model: Access,
    members: Vec<Member>,
    /// What was written since the first load, or by stores before it that may still move down past it.
    clobbered: Vec<Range<i64>>,
}

struct Vectorizer<'a> {
    legal: &'a mut dyn FnMut(&Shape) -> bool,
    robust: bool,
    groups: Vec<Group>,
    changed: bool,
}

fn overlap(left: &Range<i64>, right: &Range<i64>) -> bool {
    left.start < right.end && right.start < left.end
}

/// Whether two accesses with different origins can touch the same byte.
fn may_alias(left: &Access, right: &Access) -> bool {
    let is_external = |access: &Access| matches!(access.space, Space::Storage | Space::Physical | Space::Image);
    let is_restricted = (left.qualifiers | right.qualifiers).has(Qualifiers::RESTRICT);
    left.variable == right.variable || is_external(left) && is_external(right) && !is_restricted
}

/// The origin of an access and the bytes that it covers from there.
pub(super) fn locate(module: &Module, access: &Access) -> (Origin, Range<i64>) {
    let mut origin =
        Origin { space: access.space, variable: access.variable, index: access.index, terms: SmallVec::new() };
    let width = module.scalar_of(module.ty(access.offset));
    let mut constant = i64::from(access.base) as u64;
    let mut pending: SmallVec<[(Id, u64); 8]> = smallvec::smallvec![(access.offset, 1)];
    let mut steps = 0..MOST_TERMS;
    while let Some((value, factor)) = pending.pop() {
        let arg = |index: usize| module.arg(value, index);
        let known = |index: usize| module.constant_bits(arg(index));
        let is_alike =
            |ty: Id| module.scalar(ty).is_some_and(|scalar| scalar.is_integer() && scalar.bits == width.bits);
        if let Some(bits) = module.constant_bits(value) {
            constant = constant.wrapping_add(bits.wrapping_mul(factor));
            continue;
        }
        match steps.next().map_or(Op::Nop, |_| module.op(value)) {
            Op::IAdd => pending.extend([(arg(0), factor), (arg(1), factor)]),
            Op::ISub => pending.extend([(arg(0), factor), (arg(1), factor.wrapping_neg())]),
            Op::IMul if known(0).or(known(1)).is_some() => {
                let side = usize::from(known(0).is_some());
                pending.push((arg(side), factor.wrapping_mul(known(1 - side).unwrap_or(0))));
            }
            Op::ShiftLeftLogical if known(1).is_some() => {
                pending.push((arg(0), factor << (known(1).unwrap_or(0) % 64)))
            }
            Op::Bitcast if is_alike(module.ty(arg(0))) => pending.push((arg(0), factor)),
            _ => match origin.terms.iter_mut().find(|term| term.0 == value) {
                Some(term) => term.1 = term.1.wrapping_add(factor) & width.mask(),
                None => origin.terms.push((value, factor & width.mask())),
            },
        }
    }
    origin.terms.sort_unstable();
    // No memory is so large that the top bits of an address matter, and without them distances cannot overflow.
    let start = width.sign_extend(constant) << 2 >> 2;
    (origin, start..start + i64::from(module.byte_size(access.ty)))
}

impl Vectorizer<'_> {
    fn visit(&mut self, module: &mut Module, inst: Id, order: usize) {
        let Some(access) = module.access(inst) else {
            let (reads, writes) = touches_memory(module, inst);
            if reads {
                self.close(module, |group| group.is_visible() && (writes || group.model.is_store()));
            }
            return;
        };
        let (origin, bytes) = locate(module, &access);
        let writes = access.value.is_some() || !access.is_plain();
        let joins = |group: &Group| {
            let kind = |access: &Access| (access.is_plain(), access.is_store(), access.qualifiers, access.scope);
            group.origin == origin && kind(&group.model) == kind(&access)
        };
        self.close(module, |group| match group.model.is_store() {
            _ if group.model.space.is_constant() => false,
            _ if access.ordering != 0 && group.is_visible() => true,
            _ if group.members.len() + group.clobbered.len() >= MOST_MEMBERS => true,
            is_store if group.origin != origin => (writes || is_store) && may_alias(&group.model, &access),
            true => group.members.iter().any(|member| overlap(&member.bytes, &bytes)),
            false => joins(group) && group.clobbered.iter().any(|written| overlap(written, &bytes)),
        });
        for group in self.groups.iter_mut().filter(|group| writes && !group.model.is_store() && group.origin == origin)
        {
            group.clobbered.push(bytes.clone());
        }
        if !access.is_plain() {
            return;
        }
        let member = Member { inst, order, bytes };
        match self.groups.iter().position(joins) {
            Some(index) => self.groups[index].members.push(member),
            None => {
                let clobbered = if access.is_store() { Vec::new() } else { self.unsettled(&origin) };
                self.groups.push(Group { origin, model: access, members: vec![member], clobbered });
            }
        }
        if self.groups.len() > MOST_GROUPS {
            let oldest = self.groups.remove(0);
            self.merge_group(module, oldest);
        }
    }

    /// The bytes of the stores that wait to be merged.
    fn unsettled(&self, origin: &Origin) -> Vec<Range<i64>> {
        let stores = self.groups.iter().filter(|group| group.model.is_store() && group.origin == *origin);
        stores.flat_map(|group| &group.members).map(|member| member.bytes.clone()).collect()
    }

    fn close(&mut self, module: &mut Module, ends: impl Fn(&Group) -> bool) {
        for group in self.groups.extract_if(.., |group| ends(group)).collect::<Vec<Group>>() {
            self.merge_group(module, group);
        }
    }

    fn merge_group(&mut self, module: &mut Module, mut group: Group) {
        group.members.sort_by_key(|member| (member.bytes.start, member.bytes.end));
        let mut rest: &[Member] = &group.members;
        while let Some(first) = rest.first() {
            let is_near = |member: &&Member| member.bytes.end - first.bytes.start <= WIDEST;
            let near = rest.iter().take(MOST_MERGED).take_while(is_near).count();
            let plan = |count: usize| Some((count, self.plan(module, &group.origin, &rest[..count])?));
            let Some((count, merged)) = (2..=near).rev().find_map(plan) else {
                rest = &rest[1..];
                continue;
            };
            merge(module, &rest[..count], merged);
            (rest, self.changed) = (&rest[count..], true);
        }
    }

    /// The one access that can stand for `run`, and the member in whose place it goes.
    fn plan(&mut self, module: &mut Module, origin: &Origin, run: &[Member]) -> Option<(Id, Access)> {
        let start = run[0].bytes.start;
        let (mut end, mut hole): (i64, i64) = (start, 0);
        let mut scalar = module.scalar(module.access(run[0].inst)?.ty);
        let mut alignment = Alignment::UNKNOWN;
        for member in run {
            let access = module.access(member.inst)?;
            (hole, end) = (hole + (member.bytes.start - end).max(0), end.max(member.bytes.end));
            scalar = scalar.filter(|&scalar| module.scalar(access.ty) == Some(scalar));
            if access.alignment.modulus > alignment.modulus {
                alignment = access.alignment.plus((start - member.bytes.start) as u32);
            }
        }
        let is_store = module.op(run[0].inst) == Op::StoreMemory;
        let by_order = |member: &&Member| member.order;
        let anchor = if is_store { run.iter().max_by_key(by_order) } else { run.iter().min_by_key(by_order) }?;
        let bytes = (end - start) as u32;
        let may_wrap = if origin.is_constant() { start < 0 } else { alignment.remainder + bytes > alignment.modulus };
        if is_store && hole > 0 || self.robust && origin.space.is_bound() && may_wrap {
            return None;
        }
        let access = module.access(anchor.inst)?;
        let access = Access { alignment, ..access.part((start - anchor.bytes.start) as i32, access.ty) };
        let mut shapes = shapes_of(&access, bytes, scalar).map(|shape| Shape { hole: hole as u32, ..shape });
        let shape = shapes.find(|shape| (self.legal)(shape))?;
        Some((anchor.inst, Access { ty: shape.ty(module, scalar), ..access }))
    }
}

impl Group {
    /// Whether anything but a memory intrinsic of this invocation can see or change its memory.
    fn is_visible(&self) -> bool {
        !self.model.space.is_constant() && self.model.space != Space::Scratch
    }
}

/// Whether an instruction that is no memory intrinsic may read shared or external memory, and may write or order it.
fn touches_memory(module: &Module, inst: Id) -> (bool, bool) {
    use StorageClass as S;
    let op = module.op(inst);
    let is_own = || {
        let [pointer] = module.operands(inst);
        let storage = module.storage_class(pointer);
        matches!(storage, Some(S::Function | S::Private | S::Input | S::Output | S::UniformConstant))
    };
    match op {
        Op::Load | Op::Store if is_own() => (false, false),
        Op::Variable | Op::Register | Op::LoadRegister | Op::StoreRegister => (false, false),
        Op::RegisterArray | Op::LoadRegisterElement | Op::StoreRegisterElement => (false, false),
        _ if op.is_io() => (false, false),
        Op::Load | Op::ImageRead | Op::ImageSparseRead | Op::DriverRead => (true, false),
        _ => (op.effect() == Effect::Immovable, true),
    }
}

fn merge(module: &mut Module, run: &[Member], (anchor, merged): (Id, Access)) {
    let mut b = module.before(anchor);
    let m = Math::new(&mut b);
    let offset = |member: &Member| (member.bytes.start - run[0].bytes.start) as u32;
    if merged.is_store() {
        let mut bytes = Bytes::default();
        for member in run {
            let stored = Module::access(&m.b(), member.inst).and_then(|store| store.value);
            bytes.put(&m, offset(member), stored.expect("the member is a store"));
        }
        let value = bytes.get(&m, 0, merged.ty);
        m.b().access(&Access { value: Some(value), ..merged });
        run.iter().for_each(|member| module.remove(member.inst));
    } else {
        let whole = m.b().access(&merged);
        let bytes = Bytes::of(&m, whole);
        let parts: Vec<Id> = run.iter().map(|member| bytes.get(&m, offset(member), m.ty(member.inst))).collect();
        run.iter().zip(parts).for_each(|(member, part)| module.replace(member.inst, part));
    }
}
