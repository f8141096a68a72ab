//! Everything that comes from outside the shaders. It is made up when it is first read, and then holds for both
//! pipelines.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::code::Key;
use super::number::{Cell, Format, Origin};
use crate::Stage;
use crate::spirv::BuiltIn;

/// One scalar that the application or the device supplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// An aligned word of a buffer, or of a texel.
    Memory(u64),
    /// An input of the first stage.
    Attribute {
        key: Key,
        vertex: u32,
    },
    /// A built-in that is the same for the whole primitive or workgroup.
    BuiltIn(BuiltIn, u32),
    Constant {
        stage: Stage,
        id: u32,
        default: u64,
    },
    /// The value around which one channel of a sampled image varies.
    Texture {
        image: u64,
        channel: u32,
    },
    Extent {
        image: u64,
        extent: Extent,
    },
    /// The elements of a buffer's run-time array.
    Length {
        buffer: u64,
        is_measured: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    Axis(u32),
    Layers,
    Levels,
    Samples,
}

impl Source {
    /// The same for every vertex of an attribute.
    pub fn on_any_vertex(self) -> Source {
        match self {
            Source::Attribute { key, .. } => Source::Attribute { key, vertex: 0 },
            other => other,
        }
    }
}

/// Makes up inputs.
pub trait Maker {
    /// The bits of a value that is read in `format`. For memory they are the whole word around it.
    fn make(&self, source: Source, format: Format) -> u64;

    /// Whether each image has one colour, as when the interpreter is compared with a device.
    fn has_flat_images(&self) -> bool {
        false
    }
}

/// A maker with some bytes of memory that never change.
pub struct Pinned {
    pub maker: Rc<dyn Maker>,
    pub bytes: Rc<FxHashMap<u64, u8>>,
}

impl Maker for Pinned {
    fn make(&self, source: Source, format: Format) -> u64 {
        let mut bytes = self.maker.make(source, format).to_le_bytes();
        if let Source::Memory(word) = source {
            (word..).zip(&mut bytes[..4]).for_each(|(at, byte)| *byte = *self.bytes.get(&at).unwrap_or(byte));
        }
        u64::from_le_bytes(bytes)
    }
}

#[derive(Clone, Copy)]
pub struct Input {
    pub source: Source,
    pub format: Format,
    pub bits: u64,
}

/// The inputs of one run, in the order in which they were first read.
#[derive(Clone)]
pub struct Inputs {
    pub maker: Rc<dyn Maker>,
    pub list: Vec<Input>,
    /// For each quad, whether its vertices have one w. The first run decides, since its w may be undefined.
    pub have_one_w: Vec<bool>,
    /// Memory has its own table, since it is read so often.
    words: FxHashMap<u64, u32>,
    others: FxHashMap<Source, u32>,
}

impl Inputs {
    pub fn new(maker: Rc<dyn Maker>) -> Inputs {
        let words = FxHashMap::with_capacity_and_hasher(128, Default::default());
        Inputs { maker, list: Vec::with_capacity(192), have_one_w: Vec::new(), words, others: FxHashMap::default() }
    }

    #[inline]
    pub fn get(&mut self, source: Source, format: Format) -> Cell {
        let next = self.list.len() as u32;
        let index = match source {
            Source::Memory(address) => *self.words.entry(address).or_insert(next),
            _ => *self.others.entry(source).or_insert(next),
        };
        if index == next {
            let bits = self.maker.make(source, format);
            let is_part_of_word = matches!(source, Source::Memory(_)) && format.width != 32;
            let format = if is_part_of_word { Format::U32 } else { format.with_class(format.class) };
            self.list.push(Input { source, format, bits: bits & format.mask() });
        }
        Cell { origin: Origin::of_input(index as usize), ..Cell::new(self.list[index as usize].bits) }
    }
}
