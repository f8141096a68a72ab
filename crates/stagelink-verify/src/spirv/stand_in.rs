//! Made-up stages that complete a partial pipeline: they feed every input and show every output of the real ones.

use std::collections::HashMap;
use std::rc::Rc;

use super::module::string_words;
use super::{BuiltIn, Capability, Decoration, ExecutionMode, Inst, Module, Op, Program, StorageClass, Varying};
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
                let attribute = b.varying(StorageClass::Input, &Varying::vec4(self.reads.len() as u32));
                let position = b.load(attribute, vec4, None);
                b.store_built_in(BuiltIn::Position, vec4, position, None);
                if self.writes_point_size {
                    let size = b.float(3.0);
                    b.store_built_in(BuiltIn::PointSize, float, size, None);
                }
            }
            Stage::TessControl => {
                modes.push(vec![ExecutionMode::OutputVertices as u32, self.patch_size]);
                let int = b.ty(Scalar::new(Kind::Signed, 4), 1);
                let variable = b.built_in(StorageClass::Input, BuiltIn::InvocationId, int, false);
                own_vertex = Some(b.load(variable, int, None));
                if self.has_position {
                    let variable = b.built_in(StorageClass::Input, BuiltIn::Position, vec4, true);
                    let position = b.load(variable, vec4, own_vertex);
                    b.store_built_in(BuiltIn::Position, vec4, position, own_vertex);
                }
                for (which, length) in [(BuiltIn::TessLevelOuter, 4), (BuiltIn::TessLevelInner, 2)] {
                    let (array, level) = (b.array(float, length), b.float(3.0));
                    let levels = b.constant(Op::ConstantComposite, array, &vec![level; length as usize]);
                    let variable = b.built_in(StorageClass::Output, which, array, false);
                    b.decorate(variable, &[Decoration::Patch as u32]);
                    b.store(variable, array, levels, None);
                }
            }
            Stage::TessEvaluation => {
                modes.extend([
                    vec![ExecutionMode::Triangles as u32],
                    vec![ExecutionMode::SpacingEqual as u32],
                    vec![ExecutionMode::VertexOrderCcw as u32],
                ]);
                let vec3 = b.ty(Scalar::F32, 3);
                let variable = b.built_in(StorageClass::Input, BuiltIn::TessCoord, vec3, false);
                let coordinates = b.load(variable, vec3, None);
                let mut parts = b.components(coordinates, Scalar::F32, 3);
                parts.push(b.float(1.0));
                let position = b.value(Op::CompositeConstruct, vec4, &parts);
                b.store_built_in(BuiltIn::Position, vec4, position, None);
            }
            _ => modes.push(vec![ExecutionMode::OriginUpperLeft as u32]),
        }
        let mut vertices = vec![own_vertex];
        let mut sources: Vec<(u32, Varying)> =
            self.reads.iter().map(|read| (b.varying(StorageClass::Input, read), *read)).collect();
        if self.stage == Stage::TessEvaluation {
            vertices = (0..self.patch_size).map(|index| Some(b.constant(Op::Constant, uint, &[index]))).collect();
            if self.has_position {
                sources.push((b.built_in(StorageClass::Input, BuiltIn::Position, vec4, true), Varying::vec4(0)));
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
    capabilities: Vec<Capability>,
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
            capabilities: vec![Capability::Shader],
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
    fn intern(&mut self, op: Op, operands: &[u32], id_at: usize) -> u32 {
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

    fn constant(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        self.intern(op, &[&[ty], operands].concat(), 1)
    }

    fn float(&mut self, value: f32) -> u32 {
        let ty = self.ty(Scalar::F32, 1);
        self.constant(Op::Constant, ty, &[value.to_bits()])
    }

    fn ty(&mut self, scalar: Scalar, count: u32) -> u32 {
        match (scalar.bytes, scalar.is_float()) {
            (2, _) => self.capabilities.push(Capability::StorageInputOutput16),
            (8, true) => self.capabilities.push(Capability::Float64),
            (8, false) => self.capabilities.push(Capability::Int64),
            _ => {}
        }
        let bits = 8 * scalar.bytes as u32;
        let component = match scalar.kind {
            Kind::Float => self.intern(Op::TypeFloat, &[bits], 0),
            kind => self.intern(Op::TypeInt, &[bits, u32::from(kind == Kind::Signed)], 0),
        };
        if count == 1 { component } else { self.intern(Op::TypeVector, &[component, count], 0) }
    }

    fn array(&mut self, element: u32, length: u32) -> u32 {
        let uint = self.ty(Scalar::U32, 1);
        let length = self.constant(Op::Constant, uint, &[length]);
        self.intern(Op::TypeArray, &[element, length], 0)
    }

    fn decorate(&mut self, id: u32, operands: &[u32]) {
        self.decorations.push(Inst::new(Op::Decorate, [&[id], operands].concat()));
    }

    fn variable(&mut self, class: StorageClass, mut ty: u32, per_vertex: bool) -> u32 {
        if per_vertex && self.stage.is_arrayed(class) {
            ty = self.array(ty, if class == StorageClass::Input { MAX_PATCH_VERTICES } else { self.patch_size });
        }
        let (pointer, id) = (self.intern(Op::TypePointer, &[class as u32, ty], 0), self.id());
        self.globals.push(Inst::new(Op::Variable, [pointer, id, class as u32]));
        self.interface.push(id);
        id
    }

    fn built_in(&mut self, class: StorageClass, which: BuiltIn, ty: u32, per_vertex: bool) -> u32 {
        let id = self.variable(class, ty, per_vertex);
        self.decorate(id, &[Decoration::BuiltIn as u32, which as u32]);
        id
    }

    fn varying(&mut self, class: StorageClass, varying: &Varying) -> u32 {
        let ty = self.ty(varying.scalar, varying.count);
        let id = self.variable(class, ty, !varying.patch);
        self.decorate(id, &[Decoration::Location as u32, varying.location]);
        if varying.component != 0 {
            self.decorate(id, &[Decoration::Component as u32, varying.component]);
        }
        if varying.patch {
            self.decorate(id, &[Decoration::Patch as u32]);
        }
        if varying.per_primitive {
            self.capabilities.push(Capability::MeshShadingEXT);
            self.decorate(id, &[Decoration::PerPrimitiveEXT as u32]);
        }
        let interpolable = varying.scalar.is_float() && varying.scalar.bytes < 8;
        if self.stage == Stage::Fragment && class == StorageClass::Input && !interpolable {
            self.decorate(id, &[Decoration::Flat as u32]);
        }
        id
    }

    fn value(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.id();
        self.code.push(Inst::new(op, [&[ty, id], operands].concat()));
        id
    }

    fn element(&mut self, class: StorageClass, variable: u32, ty: u32, vertex: Option<u32>) -> u32 {
        let Some(vertex) = vertex else { return variable };
        let pointer = self.intern(Op::TypePointer, &[class as u32, ty], 0);
        self.value(Op::AccessChain, pointer, &[variable, vertex])
    }

    fn load(&mut self, variable: u32, ty: u32, vertex: Option<u32>) -> u32 {
        let pointer = self.element(StorageClass::Input, variable, ty, vertex);
        self.value(Op::Load, ty, &[pointer])
    }

    fn store(&mut self, variable: u32, ty: u32, value: u32, vertex: Option<u32>) {
        let pointer = self.element(StorageClass::Output, variable, ty, vertex);
        self.code.push(Inst::new(Op::Store, [pointer, value]));
    }

    fn store_built_in(&mut self, which: BuiltIn, ty: u32, value: u32, vertex: Option<u32>) {
        let variable = self.built_in(StorageClass::Output, which, ty, true);
        self.store(variable, ty, value, vertex);
    }

    /// Converts between widths of one kind.
    fn resize(&mut self, value: u32, from: Scalar, to: Scalar, count: u32) -> u32 {
        let conversion = match to.kind {
            _ if from == to => return value,
            Kind::Float => Op::FConvert,
            Kind::Signed => Op::SConvert,
            _ => Op::UConvert,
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
            let mut value = if count == 1 { vector } else { self.value(Op::CompositeExtract, ty, &[vector, index]) };
            if scalar.is_integer() {
                value = if ty == uint { value } else { self.value(Op::Bitcast, uint, &[value]) };
                let modulus = self.constant(Op::Constant, uint, &[MODULUS]);
                value = self.value(Op::UMod, uint, &[value, modulus]);
                value = self.value(Op::ConvertUToF, float, &[value]);
                let step = self.float(1.0 / 64.0);
                value = self.value(Op::FMul, float, &[value, step]);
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
                    let product = self.value(Op::FMul, float, &[values[term % values.len()], weight]);
                    sum = self.value(Op::FAdd, float, &[sum, product]);
                }
                parts.push(sum);
            }
            let floats = self.ty(Scalar::F32, write.count);
            let mut value =
                if let [only] = parts[..] { only } else { self.value(Op::CompositeConstruct, floats, &parts) };
            let narrow = Scalar::new(write.scalar.kind, 4);
            if narrow.is_integer() {
                let ty = self.ty(narrow, write.count);
                value = self.value(Op::ConvertFToS, ty, &[value]);
            }
            value = self.resize(value, narrow, write.scalar, write.count);
            let (variable, ty) = (self.varying(StorageClass::Output, write), self.ty(write.scalar, write.count));
            self.store(variable, ty, value, own_vertex.filter(|_| !write.patch));
        }
    }

    fn finish(mut self, main: u32, modes: Vec<Vec<u32>>) -> Result<Program, Stop> {
        let void = self.intern(Op::TypeVoid, &[], 0);
        let (signature, label) = (self.intern(Op::TypeFunction, &[void], 0), self.id());
        if matches!(self.stage, Stage::TessControl | Stage::TessEvaluation) {
            self.capabilities.push(Capability::Tessellation);
        }
        self.capabilities.sort_unstable();
        self.capabilities.dedup();
        let mut insts: Vec<Inst> =
            self.capabilities.iter().map(|&each| Inst::new(Op::Capability, [each as u32])).collect();
        if self.capabilities.contains(&Capability::MeshShadingEXT) {
            insts.push(Inst::new(Op::Extension, string_words("SPV_EXT_mesh_shader")));
        }
        let head = vec![self.stage.execution_model(), main];
        let entry = Inst::new(Op::EntryPoint, [head, string_words("main"), self.interface].concat());
        let logical_glsl: [u32; 2] = [0, 1];
        insts.extend([Inst::new(Op::MemoryModel, logical_glsl), entry.clone()]);
        insts.extend(modes.into_iter().map(|mode| Inst::new(Op::ExecutionMode, [vec![main], mode].concat())));
        insts.extend([self.decorations, self.globals].concat());
        insts.extend([Inst::new(Op::Function, [void, main, 0, signature]), Inst::new(Op::Label, [label])]);
        insts.extend(self.code);
        insts.extend([Inst::new(Op::Return, []), Inst::new(Op::FunctionEnd, [])]);
        Program::new(&Rc::new(Module::new(VERSION, self.bound, insts)?), &entry)
    }
}
