//! Decorations and names.

use smallvec::{SmallVec, smallvec};

use super::{Decoration, Flags, Id, Module, Op};
use crate::grammar::{text_length, text_of, text_words};

/// What the operands of an annotation are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    Literals,
    /// Each operand is the number of an [`Id`].
    Ids,
    Text,
    /// Not a decoration: the one operand is where a member's name starts in the word pool.
    MemberName,
}

/// A decoration of an instruction or of a struct's member, or the name of a member.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Annotation {
    pub member: Option<u32>,
    pub kind: Decoration,
    pub form: Form,
    pub operands: SmallVec<[u32; 2]>,
}

pub(super) type Annotations = SmallVec<[Annotation; 2]>;

impl Annotation {
    #[inline]
    pub fn new(member: Option<u32>, kind: Decoration, operands: &[u32]) -> Annotation {
        let operands = match *operands {
            [] => SmallVec::new(),
            [word] => SmallVec::from_buf_and_len([word, 0], 1),
            _ => SmallVec::from_slice(operands),
        };
        Annotation { member, kind, form: Form::Literals, operands }
    }

    /// The first operand, or 0 for a decoration that has none.
    pub fn value(&self) -> u32 {
        self.operands.first().copied().unwrap_or(0)
    }
}

impl Flags {
    pub(crate) const DECORATIONS: [(Flags, Decoration); 3] = [
        (Flags::RELAXED, Decoration::RelaxedPrecision),
        (Flags::NO_CONTRACTION, Decoration::NoContraction),
        (Flags::NON_UNIFORM, Decoration::NonUniform),
    ];

    fn of(kind: Decoration) -> Option<Flags> {
        Flags::DECORATIONS.iter().find(|pair| pair.1 == kind).map(|pair| pair.0)
    }
}

/// Stands in the `kind` of a member's name.
const NO_DECORATION: Decoration = Decoration(u32::MAX);

impl Module {
    /// Everything but what the [`Flags`] hold. Those of a declared struct are sorted by member, its own first.
    #[inline]
    pub(crate) fn annotations(&self, id: Id) -> &[Annotation] {
        if self.flags(id).has(Flags::DECORATED) { &self.annotations[self.annotation_lists[id] as usize] } else { &[] }
    }

    /// The list that all instructions without annotations share must stay empty.
    fn annotations_mut(&mut self, id: Id) -> &mut Annotations {
        let index = self.annotation_lists[id] as usize;
        &mut self.annotations[index]
    }

    #[cold]
    pub(super) fn copy_annotations(&mut self, from: Id, to: Id) {
        self.annotation_lists[to] = self.annotations.len() as u32;
        self.annotations.push(self.annotations(from).into());
    }

    pub(crate) fn annotate(&mut self, id: Id, annotation: Annotation) {
        if let (None, Some(flag)) = (annotation.member, Flags::of(annotation.kind)) {
            return self.add_flags(id, flag);
        }
        self.has_volatile |= annotation.kind == Decoration::Volatile;
        self.inst_mut(id).flags |= Flags::DECORATED;
        if self.annotation_lists[id] == 0 {
            self.annotation_lists[id] = self.annotations.len() as u32;
            self.annotations.push(Annotations::new());
        }
        let is_struct = self.op(id) == Op::TypeStruct;
        let list = self.annotations_mut(id);
        if is_struct {
            list.insert(list.partition_point(|found| found.member <= annotation.member), annotation);
        } else {
            if list.len() == list.capacity() {
                list.grow(4 * list.len().max(6));
            }
            list.push(annotation);
        }
    }

    pub(super) fn sort_annotations(&mut self, structure: Id) {
        let members = self.arg_count(structure);
        let list = self.annotations_mut(structure);
        if list.is_sorted_by_key(|found| found.member) {
            return;
        }
        // A counting sort: a block of uniforms has hundreds. Members that do not exist go last, for the validator.
        let rank = |found: &Annotation| found.member.map_or(0, |member| members.min(member as usize) + 1);
        let mut starts: SmallVec<[u32; 16]> = smallvec![0; members + 3];
        list.iter().for_each(|found| starts[rank(found) + 1] += 1);
        (1..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        let mut places: SmallVec<[u32; 32]> = smallvec![0; list.len()];
        for (place, found) in places.iter_mut().zip(list.iter()) {
            *place = starts[rank(found)];
            starts[rank(found)] += 1;
        }
        let (list, places): (&mut [Annotation], &mut [u32]) = (list, &mut places);
        for index in 0..list.len() {
            while places[index] as usize != index {
                list.swap(index, places[index] as usize);
                places.swap(index, places[index] as usize);
            }
        }
    }

    /// The annotations of one member of a struct, or of the instruction itself.
    #[inline]
    pub(crate) fn annotations_of(&self, id: Id, member: Option<u32>) -> &[Annotation] {
        let all = self.annotations(id);
        let start = member.map_or(0, |_| all.partition_point(|found| found.member < member));
        &all[start..][..all[start..].iter().take_while(|found| found.member == member).count()]
    }

    /// The annotations that are written. One goes with what it names, as a `CounterBuffer` does with its counter.
    #[inline]
    pub(crate) fn live_annotations(&self, id: Id) -> impl Iterator<Item = &Annotation> {
        let is_gone = |&word: &u32| self.is_removed(self.resolve(Id(word)));
        self.annotations(id).iter().filter(move |found| found.form != Form::Ids || !found.operands.iter().any(is_gone))
    }

    /// Adds a decoration with its literal operands. To change one, [`undecorate`](Self::undecorate) first.
    pub fn decorate(&mut self, id: Id, kind: Decoration, operands: &[u32]) {
        self.annotate(id, Annotation::new(None, kind, operands));
    }

    /// Removes a decoration from an instruction, if it has it. Those of a struct's members stay.
    pub fn undecorate(&mut self, id: Id, kind: Decoration) {
        match Flags::of(kind) {
            Some(flag) => self.set_flags(id, self.flags(id).without(flag)),
            None => self.retain_annotations(id, |found| found.kind != kind || found.member.is_some()),
        }
    }

    /// Keeps, and may change, the annotations that `keep` accepts.
    pub(crate) fn retain_annotations(&mut self, id: Id, keep: impl FnMut(&mut Annotation) -> bool) {
        self.annotations_mut(id).retain(keep);
        if self.annotations_mut(id).is_empty() {
            self.inst_mut(id).flags = self.flags(id).without(Flags::DECORATED);
        }
    }

    /// The first operand of a decoration (0 if it takes none), if the instruction has it.
    pub fn decoration(&self, id: Id, kind: Decoration) -> Option<u32> {
        match Flags::of(kind) {
            Some(flag) => self.flags(id).has(flag).then_some(0),
            None => self.find_annotation(id, None, kind),
        }
    }

    pub(crate) fn has_decoration(&self, id: Id, kind: Decoration) -> bool {
        self.decoration(id, kind).is_some()
    }

    /// As [`decoration`](Self::decoration), for a member of a struct.
    pub fn member_decoration(&self, structure: Id, member: u32, kind: Decoration) -> Option<u32> {
        self.find_annotation(structure, Some(member), kind)
    }

    fn find_annotation(&self, id: Id, member: Option<u32>, kind: Decoration) -> Option<u32> {
        self.annotations_of(id, member).iter().find(|found| found.kind == kind).map(Annotation::value)
    }

    /// The debug name of an instruction, if it has one that is not empty.
    pub fn name(&self, id: Id) -> Option<String> {
        self.name_words(id).map(text_of).filter(|name| !name.is_empty())
    }

    #[inline]
    pub(crate) fn has_name(&self, id: Id) -> bool {
        self.names[id] != 0
    }

    pub(crate) fn name_words(&self, id: Id) -> Option<&[u32]> {
        let start = self.names[id];
        (start != 0).then(|| self.pooled_text(start))
    }

    pub(crate) fn pooled_text(&self, start: u32) -> &[u32] {
        let words = &self.word_pool[start as usize..];
        &words[..text_length(words).unwrap_or(0)]
    }

    pub(crate) fn set_name(&mut self, id: Id, name: &str) {
        self.set_name_words(id, text_words(name));
    }

    pub(crate) fn set_name_words(&mut self, id: Id, words: impl IntoIterator<Item = u32>) {
        self.set_pooled_name(id, self.word_pool.len());
        self.word_pool.extend(words);
    }

    /// Gives an instruction the name that starts at `start` in the word pool.
    pub(crate) fn set_pooled_name(&mut self, id: Id, start: usize) {
        self.names[id] = start as u32;
    }

    #[inline]
    pub(crate) fn copy_name(&mut self, from: Id, to: Id) {
        if self.names[to] != self.names[from] {
            self.names[to] = self.names[from];
        }
    }

    /// As [`name`](Self::name), for a member of a struct.
    pub fn member_name(&self, structure: Id, member: u32) -> Option<String> {
        self.member_name_words(structure, member).map(text_of)
    }

    pub(crate) fn member_name_words(&self, structure: Id, member: u32) -> Option<&[u32]> {
        let words = self.pooled_text(self.member_decoration(structure, member, NO_DECORATION)?);
        (words.first()? & 0xff != 0).then_some(words)
    }

    pub(crate) fn set_member_name(&mut self, structure: Id, member: u32, words: impl IntoIterator<Item = u32>) {
        self.set_pooled_member_name(structure, member, self.word_pool.len());
        self.word_pool.extend(words);
    }

    pub(crate) fn set_pooled_member_name(&mut self, structure: Id, member: u32, start: usize) {
        let name = Annotation::new(Some(member), NO_DECORATION, &[start as u32]);
        self.annotate(structure, Annotation { form: Form::MemberName, ..name });
    }
}
