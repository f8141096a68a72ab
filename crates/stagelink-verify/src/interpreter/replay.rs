//! Checks the interpreter: a device draws one primitive or runs one workgroup, and the interpreter must arrive at the
//! same values from the same inputs. Each image has one colour, since filtering is not modelled.

use std::rc::Rc;

use super::code::Key;
use super::compile::{CHANNEL_STRIDE, Context, Precision};
use super::discrepancy::{Discrepancy, Standard, expected};
use super::draw::{Draw, Primitive};
use super::explain::Names;
use super::inputs::{Extent, Inputs, Maker, Source};
use super::number::{Cell, Format, Noise, Rounding};
use super::pipeline::Pipeline;
use super::raster::Quad;
use super::resources::{Resources, descriptor_of, element_of};
use super::trace::{Observation, Output, Trace};
use super::world::Conditions;
use crate::drawing::completed;
use crate::gpu::{CLEAR_DEPTH, Device, Frame, Rig};
use crate::outcome::Stop;
use crate::plan::{Binding, Plan, SIZE, Shape, complete};
use crate::random::Random;
use crate::scalar::Scalar;
use crate::scene::{Scene, Scenes};
use crate::spirv::{BuiltIn, Program};
use crate::{Options, Side, Stage, UniformSource};

/// A value may be off by this share of its magnitude, or by a few times its response to the noise.
const TOLERANCE: f64 = 1e-4;
const NOISE_ULPS: f64 = 64.0;
const NOISY_RUNS: u32 = 24;
const QUADS: usize = 6;
/// A pixel is surely inside a triangle where every vertex has this weight, and outside where one has its opposite.
const MARGIN: f64 = 0.02;
/// In pixels. In a thinner triangle, snapping the vertices moves the values.
const LEAST_AREA: f64 = 40.0;

/// How far the interpreter and a device agree on one pipeline.
#[derive(Debug, Default)]
pub struct Agreement {
    /// The values that were compared.
    pub values: usize,
    /// Those that differ, in words.
    pub mismatches: Vec<String>,
}

/// The inputs that the device was given.
struct Given {
    plan: Rc<Plan>,
    resources: Rc<Resources>,
    scene: Scene,
    heap_address: u64,
}

struct Replay<'a> {
    pipeline: &'a Pipeline,
    given: Rc<Given>,
    frame: Frame,
    inputs: Inputs,
    /// Each with the primitive that is on top there.
    quads: Vec<(usize, Quad)>,
}

pub fn replay(device: &Device, programs: &[Program], scenes: u32) -> Result<Agreement, Stop> {
    programs.iter().try_for_each(|program| device.check_program(program))?;
    let programs = completed(programs, &complete::stand_ins(programs, false)?)?;
    let mut plan = Plan::plain(&programs, &Options::default())?;
    if plan.has(Stage::TessEvaluation) || plan.layers > 1 || plan.viewports > 1 || plan.dual_source {
        return Err(Stop::unsupported("the device decides where its fragments lie, or blends them"));
    }
    plan.assembly.vertex_limit = Some(plan.assembly.corners);
    let mut context = Context { resources: Resources::default(), sizing: Vec::new() };
    let pipeline = Pipeline::new(&programs, &mut context, Precision::Full, plan.assembly.corners, false)?;
    let (plan, resources) = (Rc::new(plan), Rc::new(context.resources));
    let rig = Rig::new(device, &plan)?;
    let (compiled, all) = (rig.compile(&programs)?, Scenes::new(&plan, 0, rig.heap_address()));
    let mut agreement = Agreement::default();
    for number in 0..scenes {
        let mut scene = all.scene(number, 0);
        (scene.count, scene.repeats) = (if plan.has(Stage::Vertex) { scene.count } else { 1 }, 1);
        for ((_, binding, _), bytes) in plan.resources().zip(&mut scene.resources) {
            binding
                .shape
                .inspect(|shape| *bytes = bytes[..shape.texel.bytes()].repeat(bytes.len() / shape.texel.bytes()));
        }
        let frame = rig.run(&compiled, &scene)?;
        let given = Rc::new(Given {
            plan: plan.clone(),
            resources: resources.clone(),
            scene,
            heap_address: rig.heap_address(),
        });
        let mut replay =
            Replay { pipeline: &pipeline, inputs: Inputs::new(given.clone()), given, frame, quads: Vec::new() };
        replay.choose_quads(&mut Random::new(number.into(), 0));
        replay.compare(number, &mut agreement);
    }
    Ok(agreement)
}

fn conditions(noise: Option<Noise>) -> Conditions {
    let rounding = Rounding { nan_is_undefined: true, noise, ..Rounding::default() };
    Conditions { side: Side::Before, seed: 0, coins: 0, covers_one: false, rounding, budget: 1 << 22 }
}

impl Replay<'_> {
    fn choose_quads(&mut self, random: &mut Random) {
        let mut draw = Draw::new(self.pipeline, &self.given.resources, &mut self.inputs, conditions(None));
        let triangle = |draw: &Draw<'_>, primitive: &Primitive| {
            let [x, y, z, w] = [0, 1, 2, 3].map(|component| draw.position(primitive, component).unwrap_or_default());
            let corner = |at: usize| {
                let cells = [x.get(at)?, y.get(at)?, z.get(at)?, w.get(at)?];
                let [x, y, z, w] =
                    cells.map(|cell| if cell.undefined { f64::NAN } else { Format::F32.decode(cell.bits) });
                let on_screen = |value: f64| (value / w + 1.0) * f64::from(SIZE) / 2.0;
                (w > 0.0 && (x + y + z + w).is_finite()).then(|| [on_screen(x), on_screen(y), z / w, w.recip()])
            };
            Some([corner(0)?, corner(1)?, corner(2)?])
        };
        let primitives = draw.primitives().unwrap_or_default();
        let Some(triangles) = primitives.iter().map(|it| triangle(&draw, it)).collect::<Option<Vec<_>>>() else {
            return;
        };
        for _ in 0..40 * QUADS {
            let pixel = [(); 2].map(|()| 2.0 * random.below(SIZE as usize / 2) as f64);
            let mut quads = triangles.iter().map(|corners| Quad::on_screen(corners, pixel)).enumerate();
            let top = quads.rfind(|(_, (quad, _))| (0..4).any(|fragment| quad.least_weight(fragment) > -MARGIN));
            if let Some((index, (quad, area))) = top
                && area > LEAST_AREA
                && (0..4).all(|fragment| quad.least_weight(fragment) > MARGIN)
                && self.quads.len() < QUADS
            {
                self.quads.push((index, quad));
            }
        }
    }

    fn run(&mut self, noise: Option<Noise>) -> Trace {
        let mut draw = Draw::new(self.pipeline, &self.given.resources, &mut self.inputs, conditions(noise));
        let quads = if self.pipeline.code(Stage::Fragment).is_some() { &self.quads[..] } else { &[] };
        let ran = draw.primitives().and_then(|primitives| {
            quads.iter().try_for_each(|(index, quad)| primitives.get(*index).map_or(Ok(()), |it| draw.shade(it, quad)))
        });
        draw.world.trace.halt = ran.err();
        draw.world.finish()
    }

    fn compare(&mut self, scene: u32, agreement: &mut Agreement) {
        let standard = Standard {
            allows_rounding: true,
            rounds_invariants: true,
            tolerance: TOLERANCE,
            tells_zeros_apart: false,
            checks_accesses: false,
        };
        let trace = self.run(None);
        let mut open = Vec::new();
        for old in expected(&trace, &trace, &mut self.inputs)
            .into_iter()
            .filter(|seen| trace.halt.is_none() && standard.binds(seen))
        {
            if let Some(new) = self.drawn(&old).map(Cell::new) {
                agreement.values += 1;
                open.extend((!standard.agree(&old, new)).then_some(Discrepancy::Value { old, new: Some(new) }));
            }
        }
        for attempt in 0..NOISY_RUNS {
            if !open.is_empty() {
                let other = self.run(Some(Noise {
                    random: Random::new(0, attempt.into()),
                    ulps: NOISE_ULPS,
                    exact_ports: 0,
                    salt: None,
                }));
                open.retain(|mismatch| !mismatch.is_excused_by(&other, &mut self.inputs));
            }
        }
        let names = Names { pipeline: self.pipeline, resources: &self.given.resources };
        agreement.mismatches.extend(
            open.iter().map(|it| {
                format!("scene {scene}: {}", names.discrepancy(it).replace("and is now", "and on the device"))
            }),
        );
    }

    /// The bits that the device left for a result, where it can be told.
    fn drawn(&self, seen: &Observation) -> Option<u64> {
        let plan = &self.given.plan;
        let texel = |fragment: u32, target: usize, channels: usize, channel: u32| {
            let [x, y] = self.quads[fragment as usize / 4].1.pixel.map(|at| at as usize);
            let pixel = (y + (fragment as usize >> 1 & 1)) * SIZE as usize + x + (fragment as usize & 1);
            Scalar::U32.read(&self.frame[target], 4 * (pixel * channels + channel as usize))
        };
        let is_blank = |fragment| texel(fragment, plan.targets.len(), 1, 0) == CLEAR_DEPTH.to_bits().into();
        let mut outputs = self.pipeline.codes().flat_map(|code| &code.outputs);
        // Otherwise a pixel may be clipped, or show a primitive below.
        let is_alone = self.pipeline.stages.len() == 2
            && plan.has(Stage::Vertex)
            && !outputs.any(|port| {
                matches!(port.key, Key::BuiltIn(BuiltIn::ClipDistance | BuiltIn::CullDistance | BuiltIn::SampleMask, _))
            });
        match seen.output {
            Output::Discard { fragment } if is_alone => Some(is_blank(fragment).into()),
            Output::Fragment { fragment, key: Key::Location { location, component, .. } }
                if !is_blank(fragment) && seen.format.width == 32 =>
            {
                Some(texel(fragment, location as usize, 4, component))
            }
            Output::Memory(address) if plan.has(Stage::Compute) => {
                let (index, _) = self.given.resource(address).filter(|(_, binding)| binding.shape.is_none())?;
                let result = plan.resources().take(index).filter(|(_, binding, _)| binding.is_writable()).count();
                read(&self.frame[result], address - descriptor_of(address), seen.format.bytes() as usize)
            }
            _ => None,
        }
    }
}

fn read(memory: &[u8], offset: u64, bytes: usize) -> Option<u64> {
    let bytes = memory.get(offset as usize..)?.get(..bytes)?;
    Some(bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
}

impl Given {
    /// Which of the scene's resources `address` lies in.
    fn resource(&self, address: u64) -> Option<(usize, &Binding)> {
        let source = self.resources.at(address)?.source()?;
        let is_it = |&(_, ((set, number), binding, at)): &(usize, ((u32, u32), &Binding, u32))| {
            source == UniformSource::Binding(set, number) && at == element_of(address) % binding.distinct()
        };
        self.plan.resources().enumerate().find(is_it).map(|(index, (_, binding, _))| (index, binding))
    }

    fn shape(&self, image: u64) -> Option<Shape> {
        self.resource(image)?.1.shape
    }

    fn colour(&self, image: u64, channel: u32, format: Format) -> Option<u64> {
        let (texel, bytes) = (self.shape(image)?.texel, &self.scene.resources[self.resource(image)?.0]);
        if channel as usize >= texel.channels {
            return Some(format.encode(f64::from(channel / 3)));
        }
        let value = texel.scalar.decode(texel.scalar.read(bytes, channel as usize * texel.scalar.bytes));
        Some(format.encode(if texel.scalar.is_float() || texel.scalar.is_integer() {
            value
        } else {
            value / texel.scalar.unit()
        }))
    }

    fn find(&self, source: Source, format: Format) -> Option<u64> {
        match source {
            Source::Memory(address) => {
                match (self.resources.at(address), self.resource(address), address - descriptor_of(address)) {
                    (None, ..) => read(&self.scene.heap, address.checked_sub(self.heap_address)?, 4),
                    (_, None, offset) => read(&self.scene.push, offset, 4),
                    (_, Some((_, Binding { shape: Some(_), .. })), offset) => {
                        self.colour(address, offset as u32 / CHANNEL_STRIDE % 4, format)
                    }
                    (_, Some((index, _)), offset) => read(&self.scene.resources[index], offset, 4),
                }
            }
            Source::Attribute { key: Key::Location { location, component, .. }, vertex } => {
                let index = self.plan.attributes.iter().position(|attribute| attribute.location == location)?;
                let texel = self.plan.attributes[index].texel;
                let offset = u64::from(vertex) * texel.bytes() as u64 + 4 * u64::from(component);
                let bits = read(&self.scene.attributes[index], offset, texel.scalar.bytes)?;
                Some(if format.width == 16 { format.encode(texel.scalar.decode(bits)) } else { bits })
            }
            Source::Constant { default, .. } => Some(default),
            Source::Texture { image, channel } => self.colour(image, channel, format),
            Source::Extent { image, extent } => self.shape(image).map(|shape| match extent {
                Extent::Axis(axis) => shape.extent[axis as usize % 3].into(),
                Extent::Layers => (if shape.layers % 6 == 0 { shape.layers / 6 } else { shape.layers }).into(),
                Extent::Levels => shape.levels.into(),
                Extent::Samples => shape.samples().as_raw().into(),
            }),
            Source::Length { buffer, .. } => {
                let (tail, bytes) = (self.resources.at(buffer)?.tail?, self.resource(buffer)?.1.bytes() as u64);
                bytes.saturating_sub(tail.offset).checked_div(tail.stride)
            }
            Source::Attribute { .. } | Source::BuiltIn(..) => None,
        }
    }
}

impl Maker for Given {
    fn make(&self, source: Source, format: Format) -> u64 {
        self.find(source, format).unwrap_or(0)
    }

    fn has_flat_images(&self) -> bool {
        true
    }
}
