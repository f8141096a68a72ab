//! Made-up stages that complete a partial pipeline: they feed every input and show every output of the real ones.

use std::collections::HashMap;
use std::rc::Rc;

use super::module::string_words;
use super::{Inst, Module, Program, Varying, built_in, capability, decoration, mode, op, storage};
use crate::Stage;
use crate::outcome::Stop;
use crate::scalar::{Kind, Scalar};

/// Version 1.4, which per-primitive inputs need.
const VERSION: u32 = 0x0001_0400;
/// A prime, so that every bit of an integer shows in its remainder.
const MODULUS: u32 = 1021;
/// The length that GLSL gives the input arrays of tessellation stages.
const MAX_PATCH_VERTICES: u32 = 32;

/// What a stand-in must do.
pub struct StandIn<'a> {
    pub stage: Stage,
    pub reads: &'a [Varying],
    pub writes: &'a [Varying],
    /// The size of the patch that a control stage writes or an evaluation stage reads.
    pub patch_size: u32,
    /// Whether the stage before it writes `Position`.
    pub has_position: bool,
    pub writes_point_size: bool,
}

impl StandIn<'_> {
    pub fn build(&self) -> Result<Program, Stop> {
        let mut b = Builder::new(self.stage, self.patch_size);
        let main = b.id();
        let (float, uint) = (b.ty(Scalar::F32, 1), b.ty(Scalar::U32, 1));
        let vec4 = b.ty(Scalar::F32, 4);
        let mut own_vertex = None;
        let mut modes = Vec::new();
        let mut values = Vec::new();
        match self.stage {
            Stage::Vertex => {
                let attribute = b.varying(storage::INPUT, &Varying::vec4(self.reads.len() as u32));
                let position = b.load(attribute, vec4, None);
                b.store_built_in(built_in::POSITION, vec4, position, None);
                if self.writes_point_size {
                    let size = b.float(3.0);
                    b.store_built_in(built_in::POINT_SIZE, float, size, None);
                }
            }
            Stage::TessControl => {
                modes.push(vec![mode::OUTPUT_VERTICES, self.patch_size]);
                let int = b.ty(Scalar::new(Kind::Signed, 4), 1);
                let variable = b.built_in(storage::INPUT, built_in::INVOCATION_ID, int, false);
                own_vertex = Some(b.load(variable, int, None));
                if self.has_position {
                    let variable = b.built_in(storage::INPUT, built_in::POSITION, vec4, true);
                    let position = b.load(variable, vec4, own_vertex);
                    b.store_built_in(built_in::POSITION, vec4, position, own_vertex);
                }
                for (which, length) in [(built_in::TESS_LEVEL_OUTER, 4), (built_in::TESS_LEVEL_INNER, 2)] {
                    let (array, level) = (b.array(float, length), b.float(3.0));
                    let levels = b.constant(op::CONSTANT_COMPOSITE, array, &vec![level; length as usize]);
                    let variable = b.built_in(storage::OUTPUT, which, array, false);
                    b.decorate(variable, &[decoration::PATCH]);
                    b.store(variable, array, levels, None);
                }
            }
            Stage::TessEvaluation => {
                modes.extend([vec![mode::TRIANGLES], vec![mode::SPACING_EQUAL], vec![mode::VERTEX_ORDER_CCW]]);
                let vec3 = b.ty(Scalar::F32, 3);
                let variable = b.built_in(storage::INPUT, built_in::TESS_COORD, vec3, false);
                let coordinates = b.load(variable, vec3, None);
                let mut parts = b.components(coordinates, Scalar::F32, 3);
                parts.push(b.float(1.0));
                let position = b.value(op::COMPOSITE_CONSTRUCT, vec4, &parts);
                b.store_built_in(built_in::POSITION, vec4, position, None);
            }
            _ => modes.push(vec![mode::ORIGIN_UPPER_LEFT]),
        }
        let mut vertices = vec![own_vertex];
        let mut sources: Vec<(u32, Varying)> =
            self.reads.iter().map(|read| (b.varying(storage::INPUT, read), *read)).collect();
        if self.stage == Stage::TessEvaluation {
            vertices = (0..self.patch_size).map(|index| Some(b.constant(op::CONSTANT, uint, &[index]))).collect();
            if self.has_position {
                sources.push((b.built_in(storage::INPUT, built_in::POSITION, vec4, true), Varying::vec4(0)));
            }
        }
        for (variable, read) in sources {
            for &vertex in if read.patch { &[None] } else { &vertices[..] } {
                let ty = b.ty(read.scalar, read.count);
                let loaded = b.load(variable, ty, vertex);
                values.extend(b.components(loaded, read.scalar, read.count));
            }
        }
        b.write_all(self.writes, &values, own_vertex);
        b.finish(main, modes)
    }
}

struct Builder {
    stage: Stage,
    patch_size: u32,
    bound: u32,
    capabilities: Vec<u32>,
    interface: Vec<u32>,
    decorations: Vec<Inst>,
    globals: Vec<Inst>,
    interned: HashMap<Inst, u32>,
    code: Vec<Inst>,
}

impl Builder {
    fn new(stage: Stage, patch_size: u32) -> Builder {
        Builder {
            stage,
            patch_size,
            bound: 1,
            capabilities: vec![capability::SHADER],
            interface: Vec::new(),
            decorations: Vec::new(),
            globals: Vec::new(),
            interned: HashMap::new(),
            code: Vec::new(),
        }
    }

    fn id(&mut self) -> u32 {
        self.bound += 1;
        self.bound - 1
    }

    /// The type or constant with these operands, among which its id stands at `id_at`.
    fn intern(&mut self, op: u32, operands: &[u32], id_at: usize) -> u32 {
        let mut inst = Inst::new(op, operands);
        if let Some(&id) = self.interned.get(&inst) {
            return id;
        }
        let id = self.id();
        self.interned.insert(inst.clone(), id);
        inst.args.insert(id_at, id);
        self.globals.push(inst);
        id
    }

    fn constant(&mut self, op: u32, ty: u32, operands: &[u32]) -> u32 {
        self.intern(op, &[&[ty], operands].concat(), 1)
    }

    fn float(&mut self, value: f32) -> u32 {
        let ty = self.ty(Scalar::F32, 1);
        self.constant(op::CONSTANT, ty, &[value.to_bits()])
    }

    fn ty(&mut self, scalar: Scalar, count: u32) -> u32 {
        match (scalar.bytes, scalar.is_float()) {
            (2, _) => self.capabilities.push(capability::STORAGE_INPUT_OUTPUT16),
            (8, true) => self.capabilities.push(capability::FLOAT64),
            (8, false) => self.capabilities.push(capability::INT64),
            _ => {}
        }
        let bits = 8 * scalar.bytes as u32;
        let component = match scalar.kind {
            Kind::Float => self.intern(op::TYPE_FLOAT, &[bits], 0),
            kind => self.intern(op::TYPE_INT, &[bits, u32::from(kind == Kind::Signed)], 0),
        };
        if count == 1 { component } else { self.intern(op::TYPE_VECTOR, &[component, count], 0) }
    }

    fn array(&mut self, element: u32, length: u32) -> u32 {
        let uint = self.ty(Scalar::U32, 1);
        let length = self.constant(op::CONSTANT, uint, &[length]);
        self.intern(op::TYPE_ARRAY, &[element, length], 0)
    }

    fn decorate(&mut self, id: u32, operands: &[u32]) {
        self.decorations.push(Inst::new(op::DECORATE, [&[id], operands].concat()));
    }

    fn variable(&mut self, class: u32, mut ty: u32, per_vertex: bool) -> u32 {
        if per_vertex && self.stage.is_arrayed(class) {
            ty = self.array(ty, if class == storage::INPUT { MAX_PATCH_VERTICES } else { self.patch_size });
        }
        let (pointer, id) = (self.intern(op::TYPE_POINTER, &[class, ty], 0), self.id());
        self.globals.push(Inst::new(op::VARIABLE, [pointer, id, class]));
        self.interface.push(id);
        id
    }

    fn built_in(&mut self, class: u32, which: u32, ty: u32, per_vertex: bool) -> u32 {
        let id = self.variable(class, ty, per_vertex);
        self.decorate(id, &[decoration::BUILT_IN, which]);
        id
    }

    fn varying(&mut self, class: u32, varying: &Varying) -> u32 {
        let ty = self.ty(varying.scalar, varying.count);
        let id = self.variable(class, ty, !varying.patch);
        self.decorate(id, &[decoration::LOCATION, varying.location]);
        if varying.component != 0 {
            self.decorate(id, &[decoration::COMPONENT, varying.component]);
        }
        if varying.patch {
            self.decorate(id, &[decoration::PATCH]);
        }
        if varying.per_primitive {
            self.capabilities.push(capability::MESH_SHADING);
            self.decorate(id, &[decoration::PER_PRIMITIVE]);
        }
        let interpolable = varying.scalar.is_float() && varying.scalar.bytes < 8;
        if self.stage == Stage::Fragment && class == storage::INPUT && !interpolable {
            self.decorate(id, &[decoration::FLAT]);
        }
        id
    }

    fn value(&mut self, op: u32, ty: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        self.code.push(Inst::new(op, [&[ty, id], operands].concat()));
        id
    }

    fn element(&mut self, class: u32, variable: u32, ty: u32, vertex: Option<u32>) -> u32 {
        let Some(vertex) = vertex else { return variable };
        let pointer = self.intern(op::TYPE_POINTER, &[class, ty], 0);
        self.value(op::ACCESS_CHAIN, pointer, &[variable, vertex])
    }

    fn load(&mut self, variable: u32, ty: u32, vertex: Option<u32>) -> u32 {
        let pointer = self.element(storage::INPUT, variable, ty, vertex);
        self.value(op::LOAD, ty, &[pointer])
    }

    fn store(&mut self, variable: u32, ty: u32, value: u32, vertex: Option<u32>) {
        let pointer = self.element(storage::OUTPUT, variable, ty, vertex);
        self.code.push(Inst::new(op::STORE, [pointer, value]));
    }

    fn store_built_in(&mut self, which: u32, ty: u32, value: u32, vertex: Option<u32>) {
        let variable = self.built_in(storage::OUTPUT, which, ty, true);
        self.store(variable, ty, value, vertex);
    }

    /// Converts between widths of one kind.
    fn resize(&mut self, value: u32, from: Scalar, to: Scalar, count: u32) -> u32 {
        let conversion = match to.kind {
            _ if from == to => return value,
            Kind::Float => op::F_CONVERT,
            Kind::Signed => op::S_CONVERT,
            _ => op::U_CONVERT,
        };
        let ty = self.ty(to, count);
        self.value(conversion, ty, &[value])
    }

    /// One float for each component of `vector`.
    fn components(&mut self, vector: u32, scalar: Scalar, count: u32) -> Vec<u32> {
        let narrow = Scalar::new(scalar.kind, 4);
        let vector = self.resize(vector, scalar, narrow, count);
        let (ty, float, uint) = (self.ty(narrow, 1), self.ty(Scalar::F32, 1), self.ty(Scalar::U32, 1));
        let component = |index: u32| {
            let mut value = if count == 1 { vector } else { self.value(op::COMPOSITE_EXTRACT, ty, &[vector, index]) };
            if scalar.is_integer() {
                value = if ty == uint { value } else { self.value(op::BITCAST, uint, &[value]) };
                let modulus = self.constant(op::CONSTANT, uint, &[MODULUS]);
                value = self.value(op::U_MOD, uint, &[value, modulus]);
                value = self.value(op::CONVERT_U_TO_F, float, &[value]);
                let step = self.float(1.0 / 64.0);
                value = self.value(op::F_MUL, float, &[value, step]);
            }
            value
        };
        (0..count).map(component).collect()
    }

    /// Deals `values` out over the components of `writes`, with weights that make all of these differ.
    fn write_all(&mut self, writes: &[Varying], values: &[u32], own_vertex: Option<u32>) {
        let total: usize = writes.iter().map(|write| write.count as usize).sum();
        let float = self.ty(Scalar::F32, 1);
        let mut lanes = 0..total;
        for write in writes {
            let mut parts = Vec::new();
            for lane in lanes.by_ref().take(write.count as usize) {
                let mut sum = self.float(0.01 * (lane % 7) as f32);
                // Invocations that wrote different values to one patch would race.
                let terms = if write.patch || values.is_empty() { 0 } else { values.len().max(total) };
                for term in (lane..terms).step_by(total) {
                    let scale: f32 = if write.scalar.is_float() { 1.0 } else { 3.0 };
                    let weight = self.float(scale * (0.6 + 0.4 * (term as f32 * 0.618).fract()));
                    let product = self.value(op::F_MUL, float, &[values[term % values.len()], weight]);
                    sum = self.value(op::F_ADD, float, &[sum, product]);
                }
                parts.push(sum);
            }
            let floats = self.ty(Scalar::F32, write.count);
            let mut value =
                if let [only] = parts[..] { only } else { self.value(op::COMPOSITE_CONSTRUCT, floats, &parts) };
            let narrow = Scalar::new(write.scalar.kind, 4);
            if narrow.is_integer() {
                let ty = self.ty(narrow, write.count);
                value = self.value(op::CONVERT_F_TO_S, ty, &[value]);
            }
            value = self.resize(value, narrow, write.scalar, write.count);
            let (variable, ty) = (self.varying(storage::OUTPUT, write), self.ty(write.scalar, write.count));
            self.store(variable, ty, value, own_vertex.filter(|_| !write.patch));
        }
    }

    fn finish(mut self, main: u32, modes: Vec<Vec<u32>>) -> Result<Program, Stop> {
        let void = self.intern(op::TYPE_VOID, &[], 0);
        let (signature, label) = (self.intern(op::TYPE_FUNCTION, &[void], 0), self.id());
        if matches!(self.stage, Stage::TessControl | Stage::TessEvaluation) {
            self.capabilities.push(capability::TESSELLATION);
        }
        self.capabilities.sort_unstable();
        self.capabilities.dedup();
        let mut insts: Vec<Inst> = self.capabilities.iter().map(|&each| Inst::new(op::CAPABILITY, [each])).collect();
        if self.capabilities.contains(&capability::MESH_SHADING) {
            insts.push(Inst::new(op::EXTENSION, string_words("SPV_EXT_mesh_shader")));
        }
        let head = vec![self.stage.execution_model(), main];
        let entry = Inst::new(op::ENTRY_POINT, [head, string_words("main"), self.interface].concat());
        let logical_glsl: [u32; 2] = [0, 1];
        insts.extend([Inst::new(op::MEMORY_MODEL, logical_glsl), entry.clone()]);
        insts.extend(modes.into_iter().map(|mode| Inst::new(op::EXECUTION_MODE, [vec![main], mode].concat())));
        insts.extend([self.decorations, self.globals].concat());
        insts.extend([Inst::new(op::FUNCTION, [void, main, 0, signature]), Inst::new(op::LABEL, [label])]);
        insts.extend(self.code);
        insts.extend([Inst::new(op::RETURN, []), Inst::new(op::FUNCTION_END, [])]);
        Program::new(&Rc::new(Module::new(VERSION, self.bound, insts)?), &entry)
    }
}
