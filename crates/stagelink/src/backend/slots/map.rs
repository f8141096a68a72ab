//! Slot maps, as a driver reads them.

use std::collections::BTreeMap;

use crate::backend::Domain;
use crate::backend::patch_sizes::MAX_PATCH_VERTICES;
use crate::ir::{BuiltIn, Io, Semantics};

/// Something that has a place in a [`SlotMap`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Content {
    /// One lane or element of a built-in, counted from 0. It takes one component.
    BuiltIn(BuiltIn, u32),
    /// The varyings or attributes of one location. They take a whole slot and keep their components.
    Location(u32),
}

/// Where a [`Content`] starts. A slot has four components of 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Place {
    /// Counted from the start of the map.
    pub slot: u32,
    /// From 0 to 3.
    pub component: u32,
}

/// The places of what one vertex, primitive or patch holds. It lists only what a shader may touch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SlotMap {
    /// An address counts components from the start of the map.
    pub(super) addresses: BTreeMap<Content, u32>,
    pub(super) slots: u32,
}

/// The slot maps of a stage's inputs or outputs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    /// Indexed by [`Part`].
    pub(super) maps: [SlotMap; 3],
    pub(super) patch: Option<Patch>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Patch {
    pub domain: Option<Domain>,
    pub vertices: Option<u32>,
}

/// Which map of a layout a value belongs in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Part {
    Vertex,
    Primitive,
    Patch,
}

impl Place {
    pub(super) fn at(address: u32) -> Place {
        Place { slot: address / 4, component: address % 4 }
    }
}

impl SlotMap {
    /// Its size.
    pub fn slots(&self) -> u32 {
        self.slots
    }

    /// Where something lies, if the map lists it.
    pub fn place(&self, content: Content) -> Option<Place> {
        self.addresses.get(&content).copied().map(Place::at)
    }

    /// All that it lists, in the order of the places.
    pub fn contents(&self) -> impl Iterator<Item = (Place, Content)> + use<> {
        let placed = |(&content, &address): (&Content, &u32)| (Place::at(address), content);
        let mut contents: Vec<(Place, Content)> = self.addresses.iter().map(placed).collect();
        contents.sort_unstable();
        contents.into_iter()
    }

    /// The address of a component of a location, or of a built-in whose elements are numbered like components.
    pub(super) fn address(&self, built_in: Option<BuiltIn>, (location, component): (u32, u32)) -> Option<u32> {
        let start = *self.addresses.get(&Content::of(built_in, location, component))?;
        Some(if built_in.is_some() { start } else { start + component })
    }
}

impl Content {
    pub(super) fn of(built_in: Option<BuiltIn>, location: u32, component: u32) -> Content {
        built_in.map_or(Content::Location(location), |it| Content::BuiltIn(it, 4 * location + component))
    }
}

impl Layout {
    /// A vertex entry, one vertex of a patch, or the attributes of a vertex stage.
    pub fn vertex(&self) -> &SlotMap {
        self.map(Part::Vertex)
    }

    /// A primitive entry, which a mesh stage writes. It is empty if there are no per-primitive values.
    pub fn primitive(&self) -> &SlotMap {
        self.map(Part::Primitive)
    }

    /// The start of a patch, between the tessellation stages: its header and patch values. Its vertices follow.
    pub fn patch(&self) -> Option<&SlotMap> {
        self.patch.map(|_| self.map(Part::Patch))
    }

    /// The domain of a patch, if it is known.
    pub fn domain(&self) -> Option<Domain> {
        self.patch?.domain
    }

    /// The number of vertices in a patch, if it is known.
    pub fn patch_vertices(&self) -> Option<u32> {
        self.patch?.vertices
    }

    pub(super) fn map(&self, part: Part) -> &SlotMap {
        &self.maps[part as usize]
    }

    /// How many vertices lie together: those of a patch, or the one of an entry.
    pub(super) fn most_vertices(&self) -> u32 {
        self.patch.map_or(1, |patch| patch.vertices.unwrap_or(MAX_PATCH_VERTICES))
    }

    /// The slots of the patch or entry that holds a part.
    pub(super) fn size(&self, part: Part) -> u32 {
        match self.patch() {
            Some(start) => start.slots() + self.most_vertices() * self.vertex().slots(),
            None => self.map(part).slots(),
        }
    }
}

impl Part {
    pub const ALL: [Part; 3] = [Part::Vertex, Part::Primitive, Part::Patch];

    pub fn of(io: &Io) -> Part {
        // The index arrays of a mesh stage need not be decorated as per-primitive.
        if io.semantics.has(Semantics::PER_PRIMITIVE) || io.built_in.is_some_and(is_index_array) {
            Part::Primitive
        } else if io.semantics.has(Semantics::PATCH) {
            Part::Patch
        } else {
            Part::Vertex
        }
    }
}

pub(super) fn is_index_array(built_in: BuiltIn) -> bool {
    use BuiltIn as B;
    matches!(built_in, B::PrimitivePointIndicesEXT | B::PrimitiveLineIndicesEXT | B::PrimitiveTriangleIndicesEXT)
}
