//! Lays inputs and outputs out as one port for each scalar.

use super::Compiler;
use crate::Stage;
use crate::interpreter::code::{Key, Port, Qualifiers};
use crate::spirv::{BuiltIn, Decoration, Inst, Op, StorageClass, Target};

/// Far more than any device has.
const MOST_PORTS: usize = 1 << 12;

/// The state of a walk through one variable. Its `port` is what the next scalar inherits.
struct Walk {
    port: Port,
    location: Option<u32>,
    ports: Vec<Port>,
    xfb_buffer: u32,
}

impl Compiler<'_> {
    pub(super) fn declare_ports(&mut self, variable: &Inst, at: u32) {
        if self.fault.is_some() {
            return;
        }
        let (module, id) = (self.module, variable.arg(1));
        let class = variable.class().unwrap_or(StorageClass::Input);
        let mut ty = module.pointee(id);
        let first_member = (module.innermost(ty), Some(0));
        let marked = |wanted| module.has(id, wanted) || module.decoration_of(first_member, wanted).is_some();
        let has_element_for_each_vertex = match module.built_in((id, None)) {
            None | Some(BuiltIn::Position | BuiltIn::PointSize | BuiltIn::ClipDistance | BuiltIn::CullDistance) => {
                self.code.stage.is_arrayed(class) && !marked(Decoration::Patch)
            }
            Some(_) => self.code.stage == Stage::Mesh && class == StorageClass::Output,
        };
        let (mut stride, mut length) = (0, 1);
        if (has_element_for_each_vertex || marked(Decoration::PerVertexKHR)) && module.def(ty).op == Op::TypeArray {
            length = self.program.number(module.def(ty).arg(2)).unwrap_or(0);
            ty = module.def(ty).arg(1);
            stride = self.ty(ty).size;
        }
        if self.ty(ty).size as usize > MOST_PORTS {
            self.unsupported("an interface is larger than any device's");
            return;
        }
        let port = Port {
            key: Key::Location { space: 0, location: 0, component: 0 },
            name: String::new(),
            format: self.ty(ty).format,
            qualifiers: Qualifiers::default(),
            at,
            stride,
            length,
            stream: 0,
            capture: None,
            is_used: self.program.uses(id),
            bound: None,
        };
        let mut walk = Walk { port, location: None, ports: Vec::new(), xfb_buffer: 0 };
        if length > 0 {
            self.walk_declared(&mut walk, (id, None), ty);
        }
        let ports = if class == StorageClass::Input { &mut self.code.inputs } else { &mut self.code.outputs };
        ports.append(&mut walk.ports);
    }

    /// Walks a variable or member, which may have decorations of its own.
    fn walk_declared(&mut self, walk: &mut Walk, target: Target, ty: u32) {
        let module = self.module;
        let outer = walk.port.clone();
        let operand = |wanted| module.decoration_of(target, wanted);
        let (port, name) = (&mut walk.port, module.name(target));
        let qualifiers = &mut port.qualifiers;
        for (flag, decoration) in [
            (&mut qualifiers.flat, Decoration::Flat),
            (&mut qualifiers.no_perspective, Decoration::NoPerspective),
            (&mut qualifiers.centroid, Decoration::Centroid),
            (&mut qualifiers.sample, Decoration::Sample),
            (&mut qualifiers.per_vertex, Decoration::PerVertexKHR),
            (&mut qualifiers.patch, Decoration::Patch),
            (&mut qualifiers.per_primitive, Decoration::PerPrimitiveEXT),
            (&mut qualifiers.invariant, Decoration::Invariant),
        ] {
            *flag |= operand(decoration).is_some();
        }
        if !port.name.is_empty() && !name.is_empty() {
            port.name.push('.');
        }
        port.name.push_str(name);
        port.stream = operand(Decoration::Stream).unwrap_or(port.stream);
        walk.location = operand(Decoration::Location).or(walk.location);
        walk.xfb_buffer = operand(Decoration::XfbBuffer).unwrap_or(walk.xfb_buffer);
        if let Some(offset) = operand(Decoration::Offset) {
            port.capture = Some((walk.xfb_buffer, offset));
        }
        port.key = match module.built_in(target) {
            Some(which) => {
                port.name = format!("{which:?}");
                port.qualifiers.per_primitive |= self.code.stage == Stage::Mesh && is_per_primitive(which);
                Key::BuiltIn(which, 0)
            }
            None => Key::Location {
                space: u32::from(port.qualifiers.patch) | operand(Decoration::Index).unwrap_or(0),
                location: 0,
                component: operand(Decoration::Component).unwrap_or(0) % 4,
            },
        };
        self.walk_type(walk, ty);
        let capture = if outer.capture.is_some() { walk.port.capture } else { None };
        walk.port = Port { at: walk.port.at, capture, ..outer };
    }

    fn walk_type(&mut self, walk: &mut Walk, ty: u32) {
        let (def, size) = (self.module.def(ty), self.ty(ty).size);
        match def.op {
            _ if size == 0 => {}
            Op::TypeStruct => {
                for (index, &member) in (0..).zip(def.parts()) {
                    self.walk_declared(walk, (ty, Some(index)), member);
                }
            }
            Op::TypeArray | Op::TypeMatrix => {
                let outer = walk.port.name.clone();
                for index in 0..size / self.ty(def.arg(1)).size.max(1) {
                    walk.port.name = if outer.is_empty() { String::new() } else { format!("{outer}[{index}]") };
                    self.walk_type(walk, def.arg(1));
                }
            }
            _ => self.walk_vector(walk, ty),
        }
    }

    fn walk_vector(&mut self, walk: &mut Walk, ty: u32) {
        let (count, format) = (self.ty(ty).size, self.ty(ty).format);
        let quarters = format.bytes().div_ceil(4);
        let mut locations = 1;
        for lane in 0..count {
            let mut port = Port { format, ..walk.port.clone() };
            match (&mut walk.port.key, walk.location) {
                (Key::BuiltIn(_, index), _) => *index += 1,
                (&mut Key::Location { space, component, .. }, Some(first)) => {
                    let quarter = component + lane * quarters;
                    locations = quarter / 4 + 1;
                    let location = first.saturating_add(quarter / 4);
                    port.key = Key::Location { space, location, component: quarter % 4 };
                    if port.name.is_empty() {
                        port.name = format!("location {first}");
                    }
                }
                (Key::Location { .. }, None) => drop(self.invalid("an input or output has no location")),
            }
            if count > 1 {
                port.name.extend(['.', ['x', 'y', 'z', 'w'][lane as usize % 4]]);
            }
            if let Some((buffer, offset)) = port.capture {
                let offset = offset.checked_next_multiple_of(format.bytes()).unwrap_or(offset);
                port.capture = Some((buffer, offset));
                walk.port.capture = Some((buffer, offset.saturating_add(format.bytes())));
            }
            walk.ports.push(port);
            walk.port.at += 1;
        }
        walk.location = walk.location.map(|first| first.saturating_add(locations));
    }
}

fn is_per_primitive(which: BuiltIn) -> bool {
    !matches!(which, BuiltIn::Position | BuiltIn::PointSize | BuiltIn::ClipDistance | BuiltIn::CullDistance)
}
