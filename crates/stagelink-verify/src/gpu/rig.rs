//! Everything that a plan draws with and into. Both pipelines of a comparison share it.

use std::cell::Cell;

use ash::vk::{self, BufferUsageFlags as Usage};

use super::Device;
use super::descriptors::Descriptors;
use super::pass::Pass;
use super::scope::{Buffer, Scope};
use crate::Stage;
use crate::outcome::Stop;
use crate::plan::{Attribute, Plan};
use crate::scene::{HEAP_BYTES, MAX_VERTICES};

pub const FEEDBACK_BUFFERS: usize = 4;
pub const FEEDBACK_BYTES: usize = FEEDBACK_BUFFERS << 16;

pub struct Rig<'a> {
    pub(super) plan: &'a Plan,
    pub(super) descriptors: Descriptors,
    /// A compute pipeline has none.
    pub(super) pass: Option<Pass>,
    pub(super) vertices: Vec<Buffer>,
    pub(super) feedback: Option<Buffer>,
    pub(super) heap: Option<Buffer>,
    pub(super) commands: vk::CommandBuffer,
    /// The scene that the read-only resources hold.
    pub(super) loaded: Cell<Option<(u32, u32)>>,
    pub(super) scope: Scope<'a>,
}

impl<'a> Rig<'a> {
    pub fn new(device: &'a Device, plan: &'a Plan) -> Result<Rig<'a>, Stop> {
        device.check_plan(plan)?;
        let mut scope = Scope::new(device);
        let descriptors = Descriptors::new(&mut scope, plan)?;
        let pass =
            (!plan.has(Stage::Compute)).then(|| Pass::new(&mut scope, plan, &descriptors.resources)).transpose()?;
        let stream = |each: &Attribute| scope.buffer(each.texel.bytes() * MAX_VERTICES as usize, Usage::VERTEX_BUFFER);
        let vertices: Vec<Buffer> = plan.attributes.iter().map(stream).collect::<Result<_, _>>()?;
        let feedback =
            plan.feedback.then(|| scope.buffer(FEEDBACK_BYTES, Usage::TRANSFORM_FEEDBACK_BUFFER_EXT)).transpose()?;
        let heap = plan.has_addresses().then(|| scope.buffer(HEAP_BYTES, Usage::SHADER_DEVICE_ADDRESS)).transpose()?;
        let info = vk::CommandPoolCreateInfo::default()
            .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
            .queue_family_index(device.family);
        let commands = unsafe {
            let pool = scope.own(device.raw.create_command_pool(&info, None), ash::Device::destroy_command_pool)?;
            device.raw.allocate_command_buffers(
                &vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1),
            )?[0]
        };
        Ok(Rig { plan, descriptors, pass, vertices, feedback, heap, commands, loaded: Cell::new(None), scope })
    }

    pub fn heap_address(&self) -> u64 {
        self.heap.map_or(0, |heap| unsafe {
            self.scope.device.raw.get_buffer_device_address(&vk::BufferDeviceAddressInfo::default().buffer(heap.handle))
        })
    }
}
