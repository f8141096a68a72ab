//! Decides the places in attribute maps, vertex entries, primitive entries and patches.

use std::collections::{BTreeMap, BTreeSet};

use super::map::{Content, Layout, Part, Patch, SlotMap, is_index_array};
use crate::backend::Domain;
use crate::backend::Target;
use crate::backend::footprint::{Footprint, touched_lanes};
use crate::backend::patch_sizes::{PatchSizes, check_patch_size};
use crate::io::Direction;
use crate::ir::{BuiltIn, Io, Module, Semantics};
use crate::{Error, ErrorKind, Stage};

/// The ids that follow a vertex stage's attributes, in order.
const VERTEX_IDS: [BuiltIn; 7] = [
    BuiltIn::VertexIndex,
    BuiltIn::VertexId,
    BuiltIn::InstanceIndex,
    BuiltIn::InstanceId,
    BuiltIn::DrawIndex,
    BuiltIn::BaseVertex,
    BuiltIn::BaseInstance,
];
const VERTEX_HEADER: [BuiltIn; 4] =
    [BuiltIn::PrimitiveShadingRateKHR, BuiltIn::Layer, BuiltIn::ViewportIndex, BuiltIn::PointSize];
const PRIMITIVE_HEADER: [BuiltIn; 4] =
    [BuiltIn::PrimitiveShadingRateKHR, BuiltIn::Layer, BuiltIn::ViewportIndex, BuiltIn::CullPrimitiveEXT];
/// The room for clip distances, and as much again for cull distances, in a fixed layout.
const FIXED_DISTANCES: u32 = 8;
/// The components of a patch header that may hold levels.
const LEVEL_COMPONENTS: u32 = 8;
/// The components of this many slots are as many as an intrinsic can index.
const MAX_SLOTS: u32 = 1 << 14;

/// Whether an access is still to get a slot. Inputs that hardware supplies itself get none, nor do vendors' built-ins.
pub(super) fn needs_slot(stage: Stage, io: &Io) -> bool {
    match io.built_in {
        _ if io.semantics.has(Semantics::SLOT) => false,
        None => true,
        Some(_) if io.semantics.has(Semantics::COMPACT) => true,
        Some(built_in) if io.is_input() && !io.op.is_arrayed_io() => {
            stage == Stage::Vertex && VERTEX_IDS.contains(&built_in)
        }
        Some(BuiltIn::Position | BuiltIn::PointSize | BuiltIn::PrimitiveId) => true,
        Some(built_in) => PRIMITIVE_HEADER.contains(&built_in) || is_index_array(built_in),
    }
}

/// What the stages on one or both sides of a boundary need places for.
#[derive(Default)]
pub(super) struct Needs {
    contents: [BTreeSet<Content>; 3],
    /// What must have a place even if the tessellator ignores it.
    read_or_indexed: BTreeSet<Content>,
    is_open: bool,
    patch: Option<Patch>,
}

impl Needs {
    pub fn of(sides: &[(&Module, Direction)], target: &Target) -> Needs {
        let mut needs = Needs::default();
        for &(module, direction) in sides {
            let stage = module.entries[0].stage;
            let footprint = Footprint::new(module, direction);
            for io in footprint.accesses.iter().filter(|io| needs_slot(stage, io)) {
                needs.add_access(module, io);
            }
            if matches!(
                (stage, direction),
                (Stage::TessControl, Direction::Output) | (Stage::TessEvaluation, Direction::Input)
            ) {
                needs.add_patch_modes(module);
            }
            if let Some(start) = footprint.open_from {
                needs.is_open = true;
                let other = match stage {
                    Stage::Mesh | Stage::Fragment => Some(Part::Primitive),
                    _ => needs.patch.map(|_| Part::Patch),
                };
                for part in other.into_iter().chain([Part::Vertex]) {
                    needs.contents[part as usize].extend((start..target.fixed_locations).map(Content::Location));
                }
            }
        }
        needs
    }

    /// The whole range of an indexed access is added, which keeps it in one piece.
    fn add_access(&mut self, module: &Module, io: &Io) {
        let part = Part::of(io);
        for offset in 0..io.slots {
            for lane in touched_lanes(module, io) {
                let (location, component) = io.at_offset(offset).cell(module, lane);
                let content = Content::of(io.built_in, location, component);
                self.contents[part as usize].insert(content);
                if part == Part::Patch && (io.value.is_none() || io.offset.is_some()) {
                    self.read_or_indexed.insert(content);
                }
            }
        }
    }

    /// Either tessellation stage may declare the domain and the size of the patch.
    fn add_patch_modes(&mut self, module: &Module) {
        let sizes = PatchSizes::declared(module);
        let patch = self.patch.get_or_insert(Patch { domain: None, vertices: None });
        patch.domain = patch.domain.or(Domain::declared(module));
        patch.vertices = patch.vertices.or(sizes.output).or(sizes.input);
    }

    /// The locations in use without gaps, and then the ids in use, four to a slot.
    pub fn attributes(&self) -> Layout {
        let mut filling = self.filling(Part::Vertex, false);
        filling.locations();
        VERTEX_IDS.into_iter().for_each(|id| filling.run(id, 1));
        Layout { maps: [filling.finish(), SlotMap::default(), SlotMap::default()], patch: None }
    }

    /// The smallest layout, for stages that are compiled together.
    pub fn packed(&self, target: &Target) -> Result<Layout, Error> {
        self.layout(target, self.is_open, self.patch)
    }

    /// A layout whose places do not depend on the shader, for a stage that is compiled on its own.
    pub fn fixed(&self, target: &Target) -> Result<Layout, Error> {
        self.layout(target, true, self.patch.map(|patch| Patch { domain: target.domain, ..patch }))
    }

    fn layout(&self, target: &Target, is_fixed: bool, patch: Option<Patch>) -> Result<Layout, Error> {
        let mut vertex = self.filling(Part::Vertex, is_fixed);
        vertex.vertex_built_ins(is_fixed || patch.is_none())?;
        let mut start = self.filling(Part::Patch, is_fixed);
        if let Some(patch) = patch {
            patch.vertices.map_or(Ok(()), check_patch_size)?;
            let keeps = |level: Content| is_fixed || self.read_or_indexed.contains(&level);
            start.levels(target, patch.domain.or(target.domain).unwrap_or(Domain::Quads), keeps)?;
            start.patch_locations(target)?;
            vertex.patch_locations(target)?;
        } else {
            vertex.locations();
        }
        let mut primitive = self.filling(Part::Primitive, is_fixed);
        if !primitive.wanted.is_empty() {
            primitive.primitive_built_ins();
            primitive.locations();
        }
        let layout = Layout { maps: [vertex, primitive, start].map(Filling::finish), patch };
        if layout.size(Part::Vertex) > MAX_SLOTS {
            return Err(Error::new(ErrorKind::Limit, format!("a patch or vertex takes more than {MAX_SLOTS} slots")));
        }
        Ok(layout)
    }

    fn filling(&self, part: Part, is_fixed: bool) -> Filling<'_> {
        Filling { wanted: &self.contents[part as usize], is_fixed, addresses: BTreeMap::new(), end: 0 }
    }
}

/// A map that is being filled from its start.
struct Filling<'a> {
    wanted: &'a BTreeSet<Content>,
    is_fixed: bool,
    addresses: BTreeMap<Content, u32>,
    /// The first free component.
    end: u32,
}

impl Filling<'_> {
    /// The elements of a built-in up to the last one that is wanted.
    fn length(&self, built_in: BuiltIn) -> u32 {
        match self.wanted.range(Content::BuiltIn(built_in, 0)..=Content::BuiltIn(built_in, u32::MAX)).next_back() {
            Some(&Content::BuiltIn(_, last)) => last + 1,
            _ => 0,
        }
    }

    fn put(&mut self, content: Content, address: u32) {
        if self.wanted.contains(&content) {
            self.addresses.insert(content, address);
        }
    }

    /// Takes `room` components for a built-in.
    fn reserve(&mut self, built_in: BuiltIn, room: u32) {
        (0..room).for_each(|element| self.put(Content::BuiltIn(built_in, element), self.end + element));
        self.end += room;
    }

    /// Takes as many components as a built-in needs, or `room` in a fixed layout.
    fn run(&mut self, built_in: BuiltIn, room: u32) {
        self.reserve(built_in, if self.is_fixed { room } else { self.length(built_in) });
    }

    fn close_slot(&mut self) {
        self.end = self.end.next_multiple_of(4);
    }

    /// Only the vertices of a packed patch, which no fixed function reads, may go without header and position.
    fn vertex_built_ins(&mut self, is_full: bool) -> Result<(), Error> {
        if is_full || VERTEX_HEADER.iter().any(|&built_in| self.length(built_in) > 0) {
            VERTEX_HEADER.into_iter().for_each(|built_in| self.reserve(built_in, 1));
        }
        if is_full || self.length(BuiltIn::Position) > 0 {
            self.reserve(BuiltIn::Position, 4);
        }
        for distances in [BuiltIn::ClipDistance, BuiltIn::CullDistance] {
            if self.is_fixed && self.length(distances) > FIXED_DISTANCES {
                let message = format!("a fixed layout holds {FIXED_DISTANCES} elements of {distances:?}");
                return Err(Error::new(ErrorKind::Limit, message));
            }
            self.run(distances, FIXED_DISTANCES);
        }
        self.close_slot();
        self.run(BuiltIn::PrimitiveId, 1);
        Ok(())
    }

    fn primitive_built_ins(&mut self) {
        PRIMITIVE_HEADER.into_iter().for_each(|built_in| self.reserve(built_in, 1));
        for &content in self.wanted {
            if let Content::BuiltIn(built_in, corner) = content
                && is_index_array(built_in)
            {
                self.put(content, self.end + corner);
            }
        }
        self.end += 3;
        self.reserve(BuiltIn::PrimitiveId, 1);
    }

    /// The domain's levels always have room. The others get it if they are wanted and `keeps` says so.
    fn levels(&mut self, target: &Target, domain: Domain, keeps: impl Fn(Content) -> bool) -> Result<(), Error> {
        let components = (target.level_components)(domain);
        if components.iter().filter(|&&it| it < LEVEL_COMPONENTS).collect::<BTreeSet<&u32>>().len() < 6 {
            let message = format!("the levels of {domain:?} need six different components from 0 to 7");
            return Err(Error::new(ErrorKind::Options, message));
        }
        let arrays = [(BuiltIn::TessLevelOuter, &components[..4]), (BuiltIn::TessLevelInner, &components[4..])];
        for ((built_in, components), count) in arrays.into_iter().zip(domain.level_counts()) {
            for (&component, element) in components.iter().zip(0..) {
                let level = Content::BuiltIn(built_in, element);
                if element < count || keeps(level) {
                    self.put(level, component);
                    self.end = self.end.max(component + 1);
                }
            }
        }
        Ok(())
    }

    fn locations(&mut self) {
        self.close_slot();
        let start = self.end;
        for &content in self.wanted {
            if let Content::Location(location) = content {
                let address = if self.is_fixed { start + 4 * location } else { self.end };
                self.put(content, address);
                self.end = address + 4;
            }
        }
    }

    /// In a patch the size of each map decides where the vertices lie, so a fixed one has room for every location.
    fn patch_locations(&mut self, target: &Target) -> Result<(), Error> {
        self.close_slot();
        let fixed_end = self.end + 4 * target.fixed_locations;
        self.locations();
        if self.is_fixed && std::mem::replace(&mut self.end, fixed_end) > fixed_end {
            let message = format!("a fixed patch holds locations below {}", target.fixed_locations);
            return Err(Error::new(ErrorKind::Limit, message));
        }
        Ok(())
    }

    fn finish(self) -> SlotMap {
        SlotMap { addresses: self.addresses, slots: self.end.div_ceil(4) }
    }
}
