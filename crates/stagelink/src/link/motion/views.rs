//! The ways in which a consumer sees a per-vertex value: at one vertex, or as a weighted sum of several.

use index_vec::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use crate::ir::{BuiltIn, Decoration, ExecutionMode, Id, Lane, Module};
use crate::link::ids::ViewId;
use crate::link::shader::Shader;
use crate::semantics::interpolation::Mixing;

/// A bicubic patch has 16 vertices, each scaled twice and added.
const LARGEST_VIEW: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum View {
    /// As a load without a vertex gives it.
    Plain,
    Vertex(Id),
    Scaled(ViewId, Lane),
    Sum(ViewId, ViewId),
    Mix(ViewId, ViewId, Lane),
}

#[derive(Clone, Copy)]
struct Entry {
    view: View,
    mixing: Mixing,
    size: u32,
    /// A bit for each lane of a triangle's `TessCoord`, if its weights are just those, each once.
    corners: Option<u8>,
}

pub(super) struct Views {
    entries: IndexVec<ViewId, Entry>,
    index: FxHashMap<View, ViewId>,
}

impl Default for Views {
    fn default() -> Views {
        Views {
            entries: index_vec![Entry { view: View::Plain, mixing: Mixing::None, size: 1, corners: None }],
            index: FxHashMap::default(),
        }
    }
}

impl Views {
    pub const PLAIN: ViewId = ViewId::new(0);

    /// Whether nothing is seen per vertex.
    pub fn is_empty(&self) -> bool {
        self.entries.len() == 1
    }

    pub fn get(&self, view: ViewId) -> View {
        self.entries[view].view
    }

    pub fn mixing(&self, view: ViewId) -> Mixing {
        self.entries[view].mixing
    }

    pub fn add(&mut self, view: View) -> ViewId {
        self.insert(Entry { view, mixing: Mixing::None, size: 1, corners: None })
    }

    pub fn add_blend(&mut self, module: &Module, shader: &Shader, view: View) -> Option<ViewId> {
        let adds_up = |view: ViewId| self.entries[view].mixing != Mixing::Linear;
        let size = |view: ViewId| self.entries[view].size;
        let (is_affine, size, corners) = match view {
            View::Scaled(inner, weight) => {
                (false, size(inner), if adds_up(inner) { corner(module, shader, weight) } else { None })
            }
            View::Sum(left, right) => {
                let both = self.entries[left].corners.zip(self.entries[right].corners);
                let corners = both.filter(|(left, right)| left & right == 0).map(|(left, right)| left | right);
                (corners == Some(0b111), size(left) + size(right), corners)
            }
            View::Mix(left, right, _) => (adds_up(left) && adds_up(right), size(left) + size(right), None),
            View::Plain | View::Vertex(_) => return None,
        };
        let mixing = if is_affine { Mixing::Affine } else { Mixing::Linear };
        (size < LARGEST_VIEW).then(|| self.insert(Entry { view, mixing, size: size + 1, corners }))
    }

    fn insert(&mut self, entry: Entry) -> ViewId {
        *self.index.entry(entry.view).or_insert_with(|| self.entries.push(entry))
    }
}

/// The bit of a weight that is a lane of `TessCoord` in a triangle, where the three add up to one.
fn corner(module: &Module, shader: &Shader, weight: Lane) -> Option<u8> {
    module.execution_mode(shader.func, ExecutionMode::Triangles)?;
    let pointer = module.as_load(weight.value)?.pointer;
    if module.decoration(module.root(pointer), Decoration::BuiltIn) != Some(BuiltIn::TessCoord.0) {
        return None;
    }
    let lane = module.path(pointer).first().map_or(Some(weight.index), |&index| module.constant_u32(index))?;
    (lane < 3).then(|| 1 << lane)
}
