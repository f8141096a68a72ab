//! Everything that a plan draws with and into. Both pipelines of a comparison share it.

use std::cell::Cell;

use ash::vk::{self, BufferUsageFlags as Usage};

use super::descriptors::{Descriptors, Resource};
use super::pass::Pass;
use super::record::Recorder;
use super::scope::{Buffer, Image, Scope};
use super::{Device, Pipeline};
use crate::Stage;
use crate::outcome::Stop;
use crate::plan::{Attribute, Plan};
use crate::scene::{HEAP_BYTES, MAX_VERTICES, Scene};

/// Any other depth means that the pixel was drawn.
pub const CLEAR_DEPTH: f32 = 0.987_654_3;
pub const FEEDBACK_BUFFERS: usize = 4;
const FEEDBACK_BYTES: usize = FEEDBACK_BUFFERS << 16;

/// The bytes of every result: colour targets, depth, writable resources, addressed memory and transform feedback.
pub type Frame = Vec<Vec<u8>>;

pub struct Rig<'a> {
    pub(super) plan: &'a Plan,
    pub(super) descriptors: Descriptors,
    /// A compute pipeline has none.
    pub(super) pass: Option<Pass>,
    pub(super) vertices: Vec<Buffer>,
    pub(super) feedback: Option<Buffer>,
    heap: Option<Buffer>,
    commands: vk::CommandBuffer,
    /// The scene that the read-only resources hold.
    loaded: Cell<Option<(u32, u32)>>,
    pub(super) scope: Scope<'a>,
}

impl<'a> Rig<'a> {
    pub fn new(device: &'a Device, plan: &'a Plan) -> Result<Rig<'a>, Stop> {
        device.check_plan(plan)?;
        let mut scope: Scope<'a> = Scope::new(device);
        let descriptors: Descriptors = Descriptors::new(&mut scope, plan)?;
        let pass: Option<Pass> =
            (!plan.has(Stage::Compute)).then(|| Pass::new(&mut scope, plan, &descriptors.resources)).transpose()?;
        let stream = |each: &Attribute| scope.buffer(each.texel.bytes() * MAX_VERTICES as usize, Usage::VERTEX_BUFFER);
        let vertices: Vec<Buffer> = plan.attributes.iter().map(stream).collect::<Result<_, _>>()?;
        let feedback: Option<Buffer> =
            plan.feedback.then(|| scope.buffer(FEEDBACK_BYTES, Usage::TRANSFORM_FEEDBACK_BUFFER_EXT)).transpose()?;
        let heap: Option<Buffer> =
            plan.has_addresses().then(|| scope.buffer(HEAP_BYTES, Usage::SHADER_DEVICE_ADDRESS)).transpose()?;
        let info: vk::CommandPoolCreateInfo<'_> = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
            .queue_family_index(device.family);
        let commands: vk::CommandBuffer = unsafe {
            let pool: vk::CommandPool =
                scope.own(device.raw.create_command_pool(&info, None), ash::Device::destroy_command_pool)?;
            device.raw.allocate_command_buffers(
                &vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1),
            )?[0]
        };
        Ok(Rig { plan, descriptors, pass, vertices, feedback, heap, commands, loaded: Cell::new(None), scope })
    }

    pub fn heap_address(&self) -> u64 {
        self.heap.map_or(0, |heap: Buffer| unsafe {
            self.scope.device.raw.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(heap.handle))
        })
    }

    /// Draws or dispatches once.
    pub fn run(&self, pipeline: &Pipeline<'_>, scene: &Scene) -> Result<Frame, Stop> {
        let device: &Device = self.scope.device;
        let fresh: bool = self.loaded.replace(Some(scene.key)) != Some(scene.key);
        let recorder: Recorder<'_> = Recorder::begin(device, self.commands)?;
        for (resource, contents) in self.descriptors.resources.iter().zip(&scene.resources) {
            if fresh || resource.writable {
                resource.memory.write(contents);
                resource.image.inspect(|image: &Image| recorder.upload(image));
            }
        }
        self.vertices
            .iter()
            .zip(&scene.attributes)
            .for_each(|(buffer, contents): (&Buffer, &Vec<u8>)| buffer.write(contents));
        self.heap.inspect(|heap: &Buffer| heap.write(&scene.heap));
        self.feedback.inspect(|feedback: &Buffer| feedback.write(&vec![0; FEEDBACK_BYTES]));
        recorder.barrier();
        recorder.run(self, pipeline, scene);
        recorder.barrier();
        let targets: &[Image] = self.pass.as_ref().map_or(&[], |pass: &Pass| &pass.results);
        let written = || self.descriptors.resources.iter().filter(|resource: &&Resource| resource.writable);
        let images = targets.iter().copied().chain(written().filter_map(|resource: &Resource| resource.image));
        images.for_each(|image: Image| recorder.download(&image));
        recorder.barrier();
        device.execute(recorder.end()?)?;
        let results = targets
            .iter()
            .map(|image: &Image| image.staging)
            .chain(written().map(|resource: &Resource| resource.memory));
        Ok(results.chain(self.heap).chain(self.feedback).map(|buffer: Buffer| buffer.read()).collect())
    }
}
