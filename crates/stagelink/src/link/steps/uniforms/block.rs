//! The parts of a uniform block, by name and by offset.

use smallvec::SmallVec;

use crate::ir::{BufferCursor, Decoration, Id, Module, Op, Scalar, StorageClass};
use crate::link::names::{lanes_named, type_name};
use crate::report::UniformSource;

/// The indices from a variable down to one of its parts.
pub(super) type Path = SmallVec<[u32; 6]>;

/// No uniform with more scalars can be fixed at once. A uniform buffer of 64 KiB has as many.
const MOST_SCALARS: usize = 16384;

/// A uniform buffer, the push constants, or a loose uniform of OpenGL.
#[derive(Clone, Copy)]
pub(super) struct Block<'a> {
    pub module: &'a Module,
    pub variable: Id,
    pub source: UniformSource,
    ty: Id,
}

/// What a name or an offset stands for.
pub(super) struct Part {
    /// Column by column in a matrix.
    pub scalars: Vec<Path>,
    /// Its type, or that of the vector which it is some lanes of.
    pub ty: Id,
}

impl<'a> Block<'a> {
    pub fn of(module: &'a Module, variable: Id) -> Option<Block<'a>> {
        let (ty, decoration) = (module.pointee(variable)?, |kind| module.decoration(variable, kind));
        let source = match module.storage_class(variable)? {
            StorageClass::PushConstant => UniformSource::PushConstants,
            // Each element of an array of blocks is a buffer of its own.
            StorageClass::Uniform if module.is_read_only(variable) && module.op(ty) == Op::TypeStruct => {
                let set = decoration(Decoration::DescriptorSet).unwrap_or(0);
                UniformSource::Binding { set, binding: decoration(Decoration::Binding)? }
            }
            StorageClass::UniformConstant => UniformSource::Location(decoration(Decoration::Location)?),
            _ => return None,
        };
        Some(Block { module, variable, source, ty })
    }

    /// The names that may stand before those of its members.
    fn own_names(&self) -> impl Iterator<Item = String> {
        [self.variable, self.ty].into_iter().filter_map(|id| self.module.name(id)).filter(|name| !name.is_empty())
    }

    /// The names of its members, as they are best given.
    pub fn member_names(&self) -> Vec<String> {
        let (ty, _) = self.unwrapped(self.ty, Path::new());
        let count = if self.module.op(ty) == Op::TypeStruct { self.module.arg_count(ty) } else { 0 };
        let names: Vec<String> = (0..count as u32).filter_map(|member| self.module.member_name(ty, member)).collect();
        if names.is_empty() { self.own_names().take(1).collect() } else { names }
    }

    /// The part called `name`, such as `lights[2].colour.rgb`, with or without the block's own name before it.
    pub fn named(&self, name: &str) -> Option<Part> {
        let qualified = self.own_names().find_map(|own| self.follow(self.ty, Path::new(), name.strip_prefix(&own)?));
        let is_loose = matches!(self.source, UniformSource::Location(_));
        qualified.or_else(|| self.follow(self.ty, Path::new(), &format!(".{name}")).filter(|_| !is_loose))
    }

    /// Translators wrap what the shader declared in a struct of one member, which has no name of the author's.
    fn unwrapped(&self, mut ty: Id, mut path: Path) -> (Id, Path) {
        let is_wrapper = |ty| {
            self.module.op(ty) == Op::TypeStruct
                && self.module.arg_count(ty) == 1
                && self.module.member_name(ty, 0).is_none_or(|name| name.is_empty() || name == "inner")
        };
        while is_wrapper(ty) {
            ty = self.module.arg(ty, 0);
            path.push(0);
        }
        (ty, path)
    }

    fn follow(&self, ty: Id, path: Path, rest: &str) -> Option<Part> {
        let module = self.module;
        let down = |index, rest| {
            self.follow(module.part_type(ty, index)?, path.iter().copied().chain([index]).collect(), rest)
        };
        match module.op(ty) {
            _ if rest.is_empty() => {
                let (ty, path) = self.unwrapped(ty, path);
                self.whole(ty, path)
            }
            Op::TypeStruct => {
                let member = |index| {
                    let name = module.member_name(ty, index).filter(|name| !name.is_empty())?;
                    down(index, rest.strip_prefix('.')?.strip_prefix(&name)?)
                };
                let is_wrapper = self.unwrapped(ty, Path::new()).0 != ty;
                (0..module.arg_count(ty) as u32).find_map(member).or_else(|| is_wrapper.then(|| down(0, rest))?)
            }
            Op::TypeVector if rest.starts_with('.') => {
                Some(lanes(ty, &path, lanes_named(rest, module.lane_count(ty))?))
            }
            _ => {
                let (index, rest) = rest.strip_prefix('[')?.split_once(']')?;
                down(
                    index.parse().ok().filter(|&index| module.part_count(ty).is_some_and(|count| index < count))?,
                    rest,
                )
            }
        }
    }

    /// The parts that start at a byte, from the largest to the single scalar.
    pub fn starting_at(&self, offset: u32) -> Vec<Part> {
        let Some(scalar) = self.scalar_at(offset) else { return Vec::new() };
        let outermost = scalar.iter().rposition(|&index| index != 0).map_or(0, |last| last + 1);
        let mut parts = Vec::new();
        for depth in 0..=scalar.len() {
            let (path, ty) = (Path::from(&scalar[..depth]), self.type_at(&scalar[..depth]));
            if self.module.op(ty) == Op::TypeVector {
                let (first, count) = (scalar[depth], self.module.lane_count(ty));
                parts.extend((first + 2..=count).rev().map(|end| lanes(ty, &path, first..end)));
            } else if depth >= outermost {
                parts.extend(self.whole(ty, path));
            }
        }
        parts
    }

    pub fn scalar_at(&self, offset: u32) -> Option<Path> {
        let mut path = Path::new();
        self.descend(BufferCursor::new(self.ty), offset, &mut path).then_some(path)
    }

    fn descend(&self, cursor: BufferCursor, offset: u32, path: &mut Path) -> bool {
        let module = self.module;
        let one = |index: Option<u32>| index.map_or(0..0, |index| index..index.saturating_add(1));
        let mut candidates = match module.op(cursor.ty) {
            Op::TypeStruct => one(cursor.member_at(module, offset)),
            Op::TypeArray => one(offset.checked_sub(cursor.offset).zip(cursor.stride(module)).map(|(at, by)| at / by)),
            // The columns of a row-major matrix lie among each other.
            Op::TypeMatrix | Op::TypeVector => 0..module.part_count(cursor.ty).unwrap_or(0),
            _ => return cursor.offset == offset && module.scalar(cursor.ty).is_some(),
        };
        candidates.any(|index| {
            path.push(index);
            let is_found = cursor.part(module, index).is_some_and(|part| self.descend(part, offset, path));
            if !is_found {
                path.pop();
            }
            is_found
        })
    }

    /// Where a scalar lies. A loose uniform has no layout, and its scalars count as lying end to end.
    pub fn offset_of(&self, scalar: &Path) -> Option<u32> {
        if let UniformSource::Location(_) = self.source {
            let all = self.whole(self.ty, Path::new())?.scalars;
            return Some(all.iter().take_while(|&other| other != scalar).map(|other| self.bytes(other)).sum());
        }
        let down = |cursor: BufferCursor, &index| cursor.part(self.module, index);
        scalar.iter().try_fold(BufferCursor::new(self.ty), down).map(|cursor| cursor.offset)
    }

    pub fn scalar(&self, path: &Path) -> Scalar {
        self.module.scalar(self.type_at(path)).expect("the path leads to a scalar")
    }

    pub fn bytes(&self, scalar: &Path) -> u32 {
        u32::from(self.scalar(scalar).bits) / 8
    }

    pub fn describe(&self, part: &Part) -> String {
        match self.module.op(part.ty) == Op::TypeVector && part.scalars.len() < self.module.lane_count(part.ty) as usize
        {
            true => format!("{} lanes of a {}", part.scalars.len(), type_name(self.module, part.ty)),
            false => format!("a {}", type_name(self.module, part.ty)),
        }
    }

    fn type_at(&self, path: &[u32]) -> Id {
        path.iter().fold(self.ty, |ty, &index| self.module.part_type(ty, index).expect("the path follows the type"))
    }

    /// `None` if it holds something that is no number, or too much.
    fn whole(&self, ty: Id, mut path: Path) -> Option<Part> {
        let mut scalars = Vec::new();
        self.list_scalars(ty, &mut path, &mut scalars)?;
        (!scalars.is_empty()).then_some(Part { scalars, ty })
    }

    fn list_scalars(&self, ty: Id, path: &mut Path, scalars: &mut Vec<Path>) -> Option<()> {
        let Some(count) = self.module.part_count(ty).filter(|&count| count > 0) else {
            scalars.push(path.clone());
            return self.module.scalar(ty).filter(|_| scalars.len() <= MOST_SCALARS).map(drop);
        };
        for index in 0..count {
            path.push(index);
            self.list_scalars(self.module.part_type(ty, index)?, path, scalars)?;
            path.pop();
        }
        Some(())
    }
}

fn lanes(vector: Id, path: &Path, indices: impl IntoIterator<Item = u32>) -> Part {
    Part {
        scalars: indices.into_iter().map(|index| path.iter().copied().chain([index]).collect()).collect(),
        ty: vector,
    }
}
