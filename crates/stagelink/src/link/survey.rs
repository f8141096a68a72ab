//! Lists the IO intrinsics of a shader, with the lanes that matter and the stores that happen together.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::shader::Shader;
use crate::analysis::Liveness;
use crate::io::{Cell, reachable_offsets};
use crate::ir::{Effect, Id, Io, Lane, Module, Op};

#[derive(Clone, Copy, Debug)]
pub(super) struct Access {
    pub inst: Id,
    pub io: Io,
    /// The lanes that a store writes, or those of a load that are live.
    pub lanes: u32,
    /// Stores of one site go to one vertex in one block, and nothing between them could tell their order.
    pub site: u32,
}

impl Access {
    pub fn is_store(&self) -> bool {
        self.io.value.is_some()
    }

    /// Its `io`, with operands that an edit under way has replaced.
    pub fn current(&self, module: &Module) -> Io {
        module.io(self.inst).expect("the access is still there")
    }

    pub fn lane_indices(&self) -> impl Iterator<Item = u32> + use<> {
        let lanes = self.lanes;
        (0..u32::BITS - lanes.leading_zeros()).filter(move |lane| lanes >> lane & 1 != 0)
    }

    /// Each of its lanes with each cell that the lane may touch.
    pub fn cells(&self, module: &Module) -> SmallVec<[(u32, Cell); 4]> {
        let mut cells: SmallVec<[(u32, Cell); 4]> = SmallVec::new();
        let mut add = |io: &Io| self.lane_indices().for_each(|lane| cells.push((lane, Cell::of(module, io, lane))));
        match self.io.offset {
            None => add(&self.io),
            Some(_) => {
                reachable_offsets(module, &self.io).into_iter().for_each(|offset| add(&self.io.at_offset(offset)))
            }
        }
        cells
    }
}

/// `liveness` is asked only if a vector is loaded.
pub(super) fn accesses<'a>(module: &Module, shader: &Shader, liveness: impl Fn() -> &'a Liveness) -> Vec<Access> {
    let mut accesses = Vec::with_capacity(32);
    let mut sites = Sites::default();
    for inst in module.func_insts(shader.func) {
        let op = module.op(inst);
        let Some(io) = module.io(inst) else {
            let is_ordered = !shader.stores_at_exits && op.effect() == Effect::Immovable && op != Op::Store;
            if is_ordered || op.is_terminator() || matches!(op, Op::EmitVertex | Op::EmitStreamVertex) {
                sites.close();
            }
            continue;
        };
        let all: u32 = (1 << module.lane_count(io.ty)) - 1;
        let mut access = Access { inst, io, lanes: all, site: 0 };
        if io.value.is_some() {
            (access.lanes, access.site) = (io.mask, sites.of(module, &io));
        } else if all > 1 {
            access.lanes &= liveness().lanes(inst) as u32;
        }
        if op.is_output_load() {
            sites.close();
        }
        accesses.push(access);
    }
    accesses
}

#[derive(Default)]
struct Sites {
    count: u32,
    /// The site of the stores without a vertex since the last break, and that of each vertex.
    plain: Option<u32>,
    open: FxHashMap<Vertex, u32>,
    /// For each slot stored to since then, the base of its vertices.
    bases: FxHashMap<Cell, Option<Id>>,
}

/// A vertex index as a sum. Two with one base are the same vertex just if their constants are equal, whatever the types.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Vertex {
    base: Option<Id>,
    constant: u32,
}

impl Vertex {
    fn of(module: &Module, index: Id) -> Vertex {
        let constant = |id: Id| module.lane_bits(Lane::scalar(id)).map(|bits| bits as u32);
        let (base, constant) = match module.operands_if(index, Op::IAdd) {
            Some([base, addend]) => (Some(base), constant(addend)),
            None => (None, constant(index)),
        };
        constant.map_or(Vertex { base: Some(index), constant: 0 }, |constant| Vertex { base, constant })
    }
}

impl Sites {
    fn close(&mut self) {
        self.plain = None;
        if !self.open.is_empty() {
            self.open.clear();
            self.bases.clear();
        }
    }

    fn of(&mut self, module: &Module, io: &Io) -> u32 {
        let vertex = io.vertex.map(|index| Vertex::of(module, index));
        if let Some(Vertex { base, .. }) = vertex {
            // Vertices of different bases may be the same, so their order counts. A vector of doubles has two slots.
            let slots =
                [0, module.lane_count(io.ty) - 1].map(|lane| Cell { component: 0, ..Cell::of(module, io, lane) });
            if slots.iter().any(|slot| self.bases.get(slot).is_some_and(|&earlier| earlier != base)) {
                self.close();
            }
            self.bases.extend(slots.map(|slot| (slot, base)));
        }
        let fresh = || {
            self.count += 1;
            self.count
        };
        match vertex {
            Some(vertex) => *self.open.entry(vertex).or_insert_with(fresh),
            None => *self.plain.get_or_insert_with(fresh),
        }
    }
}
