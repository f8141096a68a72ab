//! Buffers whose layout WGSL cannot declare, such as row-major matrices or `float[4]` under std140.
//!
//! They are arrays of words, and each access computes its offsets. The application's bytes stay where they are.

use stagelink::ErrorKind;
use stagelink::ir::{Decoration, Id, Module, Op, Scalar, ScalarKind};

use super::Writer;
use super::layout::matrix_layout;
use super::resources::Form;
use super::types::swizzle;
use super::values::call;
use crate::error::{Error, Result};

/// The most parts of one composite that is loaded or stored whole, and the most statements that a function may take.
const MOST_PARTS: u32 = 1 << 14;
const LONGEST_FUNCTION: usize = 64 << 20;

pub(super) enum Index {
    Constant(u32),
    Computed(String),
}

/// A part of such a buffer. Offsets and strides count words.
#[derive(Clone)]
pub(super) struct Words {
    buffer: String,
    form: Form,
    pub ty: Id,
    offset: u32,
    /// Each index that is computed, with its stride.
    terms: Vec<(String, u32)>,
    /// The stride of a matrix, and whether that steps over rows.
    matrix: (u32, bool),
    lane_stride: u32,
}

fn in_words(bytes: u32) -> Result<u32> {
    if bytes.is_multiple_of(4) {
        Ok(bytes / 4)
    } else {
        Err(Error::inexpressible("this layout of narrow numbers in a buffer"))
    }
}

impl Words {
    pub fn new(buffer: String, form: Form, ty: Id) -> Words {
        Words { buffer, form, ty, offset: 0, terms: Vec::new(), matrix: (0, false), lane_stride: 1 }
    }

    pub fn part(mut self, module: &Module, index: Index) -> Result<Words> {
        let (ty, mut member) = (self.ty, 0);
        let stride = match (module.op(ty), &index) {
            (Op::TypeStruct, &Index::Constant(index)) => {
                let (stride, is_row_major) = matrix_layout(module, ty, index);
                let offset = in_words(module.member_decoration(ty, index, Decoration::Offset).unwrap_or(0))?;
                (self.offset, self.matrix, member) =
                    (self.offset.saturating_add(offset), (in_words(stride)?, is_row_major), index);
                0
            }
            (Op::TypeMatrix, _) if self.matrix.1 => std::mem::replace(&mut self.lane_stride, self.matrix.0),
            (Op::TypeMatrix, _) => self.matrix.0,
            (Op::TypeVector, _) => self.lane_stride,
            _ => in_words(module.decoration(ty, Decoration::ArrayStride).unwrap_or(0))?,
        };
        match index {
            Index::Constant(index) => self.offset = self.offset.saturating_add(index.saturating_mul(stride)),
            Index::Computed(index) => self.terms.push((index, stride)),
        }
        self.ty = module.part_type(ty, member).expect("the module is valid, so the type has such a part");
        Ok(self)
    }

    /// Whether its words are declared as signed.
    pub fn kind(&self) -> ScalarKind {
        if let Form::Atomics(kind) = self.form { kind } else { ScalarKind::Uint }
    }

    /// The length of the run-time array that it is.
    pub fn length(&self, module: &Module) -> String {
        let stride = module.decoration(self.ty, Decoration::ArrayStride).unwrap_or(0) / 4;
        format!("((arrayLength(&{}) - {}) / {})", self.buffer, self.offset, stride.max(1))
    }

    /// The offset of a word behind it, in units of so many words.
    fn position(&self, distance: u32, unit: u32) -> String {
        let terms = self.terms.iter().map(|(index, stride)| format!(" + u32({index}) * {}", stride / unit));
        [(self.offset.saturating_add(distance) / unit).to_string()].into_iter().chain(terms).collect()
    }

    /// Whether it is known where in a `vec4u` it starts.
    fn has_known_lane(&self) -> bool {
        self.form == Form::Vectors && self.terms.iter().all(|(_, stride)| stride % 4 == 0)
    }

    /// A reference to the word so far behind its start.
    pub fn word(&self, distance: u32) -> String {
        let (buffer, position) = (&self.buffer, self.position(distance, 1));
        if self.has_known_lane() {
            format!("{buffer}[{}].{}", self.position(distance, 4), swizzle([self.offset.saturating_add(distance)]))
        } else if self.form == Form::Vectors {
            format!("{buffer}[({position}) / 4][({position}) % 4]")
        } else {
            format!("{buffer}[{position}]")
        }
    }
}

impl Writer<'_> {
    pub(super) fn load_words(&mut self, words: &Words) -> Result<String> {
        let (module, ty) = (self.module, words.ty);
        if let Some(scalar) = module.scalar(ty) {
            return self.load_lanes(words, scalar, module.lane_count(ty));
        }
        let (count, mut parts) = (self.small_count(ty)?, Vec::new());
        if module.op(ty) == Op::TypeMatrix && words.matrix.1 {
            // Whole rows take fewer loads.
            let (column, mut row) = (self.part_type(ty, 0), words.clone());
            for _ in 0..module.lane_count(column) {
                parts.push(self.load_lanes(&row, module.scalar(column).unwrap_or(Scalar::F32), count)?);
                row.offset = row.offset.saturating_add(words.matrix.0);
            }
            return call("transpose", &[call(&format!("mat{}x{count}f", parts.len()), &parts)?]);
        }
        for index in 0..count {
            parts.push(self.load_words(&words.clone().part(module, Index::Constant(index))?)?);
        }
        call(&self.ty(ty)?, &parts)
    }

    fn load_lanes(&mut self, words: &Words, scalar: Scalar, lanes: u32) -> Result<String> {
        let ty = self.word_sized(scalar, lanes)?;
        let first = words.offset % 4;
        let loaded = if words.has_known_lane() && words.lane_stride == 1 && first + lanes <= 4 {
            let picked = if lanes == 4 { String::new() } else { format!(".{}", swizzle(first..first + lanes)) };
            format!("{}[{}]{picked}", words.buffer, words.position(0, 4))
        } else {
            let load =
                |word: String| if let Form::Atomics(_) = words.form { format!("atomicLoad(&{word})") } else { word };
            let parts: Vec<_> =
                (0..lanes).map(|lane| load(words.word(lane.saturating_mul(words.lane_stride)))).collect();
            if lanes == 1 { parts.concat() } else { call(&format!("vec{lanes}"), &parts)? }
        };
        Ok(if scalar.kind == words.kind() { loaded } else { format!("bitcast<{ty}>({loaded})") })
    }

    pub(super) fn store_words(&mut self, words: &Words, value: &str) -> Result<()> {
        let (module, ty) = (self.module, words.ty);
        let (Some(scalar), 1) = (module.scalar(ty), module.lane_count(ty)) else {
            for index in 0..self.small_count(ty)? {
                let part = format!("{value}{}", self.accessor(ty, index)?);
                self.store_words(&words.clone().part(module, Index::Constant(index))?, &part)?;
            }
            return Ok(());
        };
        self.word_sized(scalar, 1)?;
        let value = format!("bitcast<{}>({value})", self.numeric(Scalar::new(words.kind(), 32), 1)?);
        match words.form {
            Form::Atomics(_) => self.line(format_args!("atomicStore(&{}, {value});", words.word(0))),
            _ => self.assign(&words.word(0), &value),
        }
        Ok(())
    }

    fn word_sized(&mut self, scalar: Scalar, lanes: u32) -> Result<String> {
        let ty = self.numeric(scalar, lanes)?;
        in_words(u32::from(scalar.bits).div_ceil(8)).and(Ok(ty))
    }

    fn small_count(&self, ty: Id) -> Result<u32> {
        match self.count(ty)? {
            count if count <= MOST_PARTS && self.body.code.len() <= LONGEST_FUNCTION => Ok(count),
            _ => Err(Error::new(
                ErrorKind::Limit,
                "a value that is loaded or stored whole is too large to spell out in WGSL",
            )),
        }
    }
}
