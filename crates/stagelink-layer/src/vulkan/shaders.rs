//! `vkCreateShadersEXT`. Shaders that are created linked must be bound together, with no other stage between them.

use std::sync::Arc;

use ash::vk::{self, Handle};

use super::chain::array;
use super::device::{Allocator, DEVICES, Device, UNKNOWN_DEVICE};
use super::layout::Layout;
use super::stage::{APART, Reason, StageInfo, graphics_stage, or_pass_through, refusal};
use crate::request::Module;
use crate::session::{Answer, Shader};

type Info<'a> = vk::ShaderCreateInfoEXT<'a>;

fn is_linked(info: &Info<'_>) -> bool {
    info.flags.contains(vk::ShaderCreateFlagsEXT::LINK_STAGE) && graphics_stage(info.stage).is_some()
}

pub unsafe extern "system" fn create_shaders(
    handle: vk::Device,
    count: u32,
    infos: *const Info<'_>,
    allocator: Allocator<'_>,
    created: *mut vk::ShaderEXT,
) -> vk::Result {
    // SAFETY: the caller's contract. The driver gets copies of the application's structures that differ only in their
    // code, which `answer` holds until the call is over.
    unsafe {
        let Some(device) = DEVICES.get(handle) else { return UNKNOWN_DEVICE };
        let Some((create, destroy)) = device.next.shader_objects else { return UNKNOWN_DEVICE };
        let infos = array(infos, count);
        let mut answer = answer(&device, infos);
        let mut result = None;
        if let Some(answer) = &mut answer
            && let Some(modules) = answer.modules()
        {
            let mut sent = infos.to_vec();
            for (info, code) in sent.iter_mut().filter(|info| is_linked(info)).zip(modules) {
                *info = info.code(bytemuck::cast_slice(code));
            }
            created.write_bytes(0, infos.len());
            match create(handle, count, sent.as_ptr(), allocator, created) {
                vk::Result::SUCCESS => result = Some(vk::Result::SUCCESS),
                error => {
                    for &shader in array(created, count).iter().filter(|shader| !shader.is_null()) {
                        destroy(handle, shader, allocator);
                    }
                    answer.withdraw(refusal(error));
                }
            }
        }
        let result = result.unwrap_or_else(|| create(handle, count, infos.as_ptr(), allocator, created));
        if result == vk::Result::SUCCESS {
            let apart = infos.iter().filter(|info| !is_linked(info) && graphics_stage(info.stage).is_some());
            for answer in answer.into_iter().chain(apart.map(|_| Answer::pass_through(APART))) {
                device.session.tell(&answer);
            }
        }
        result
    }
}

/// The answer for the linked shaders of one call, if it has any.
unsafe fn answer(device: &Device, infos: &[Info<'_>]) -> Option<Answer> {
    let linked: Vec<&Info<'_>> = infos.iter().filter(|info| is_linked(info)).collect();
    if linked.is_empty() {
        return None;
    }
    Some(or_pass_through(|| {
        if linked.len() == 1 {
            return Err(APART);
        }
        // SAFETY: the caller's contract.
        let shaders = linked.iter().map(|info| unsafe { read(device, info) }).collect::<Result<_, _>>()?;
        // A shader that was created on its own may be bound after the last of these.
        Ok(device.session.link(shaders, false))
    }))
}

unsafe fn read(device: &Device, info: &Info<'_>) -> Result<Shader, Reason> {
    if info.code_type != vk::ShaderCodeTypeEXT::SPIRV {
        return Err("the application keeps it as a binary");
    }
    let (chain, entry, specialization) = (info.p_next, info.p_name, info.p_specialization_info);
    // SAFETY: the caller's contract.
    unsafe {
        let ranges = array(info.p_push_constant_ranges, info.push_constant_range_count);
        let layout = Layout::new(&device.set_layouts, array(info.p_set_layouts, info.set_layout_count), ranges);
        let module = Arc::new(Module::new(array(info.p_code.cast(), info.code_size)));
        StageInfo { stage: info.stage, chain, entry, specialization }.read(module, &layout)
    }
}
