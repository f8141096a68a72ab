//! `vkCreateGraphicsPipelines`, for whole pipelines and for libraries.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use ash::vk::{self, GraphicsPipelineLibraryFlagsEXT as Subsets, Handle};

use super::chain::{Node, array, find, nodes};
use super::device::{Allocator, DEVICES, Device, UNKNOWN_DEVICE, read_module};
use super::stage::{APART, Reason, StageInfo, extension_size, or_pass_through, refusal, robustness};
use crate::request::Module;
use crate::session::{Answer, Shader};

type Info<'a> = vk::GraphicsPipelineCreateInfo<'a>;

const SHADER_SUBSETS: Subsets =
    Subsets::from_raw(Subsets::PRE_RASTERIZATION_SHADERS.as_raw() | Subsets::FRAGMENT_SHADER.as_raw());

/// `VK_PIPELINE_CREATE_2_CAPTURE_DATA_BIT_KHR`.
const CAPTURE_DATA: u64 = 0x8000_0000;

/// `VkPipelineBinaryInfoKHR`.
#[repr(C)]
struct BinaryInfo {
    header: vk::BaseInStructure<'static>,
    binary_count: u32,
}

// SAFETY: it starts as the structure of this type does.
unsafe impl vk::TaggedStructure for BinaryInfo {
    const STRUCTURE_TYPE: vk::StructureType = vk::StructureType::from_raw(1000483002);
}

pub unsafe extern "system" fn create_graphics_pipelines(
    handle: vk::Device,
    cache: vk::PipelineCache,
    count: u32,
    infos: *const Info<'_>,
    allocator: Allocator<'_>,
    created: *mut vk::Pipeline,
) -> vk::Result {
    // SAFETY: the caller's contract. The driver gets copies of the application's structures that differ only in their
    // stages, and those point into `Stages` and `Answer`s that outlive the call.
    unsafe {
        let Some(device) = DEVICES.get(handle) else { return UNKNOWN_DEVICE };
        let infos = array(infos, count);
        let mut answers: Vec<Option<Answer>> = infos.iter().map(|info| answer(&device, info)).collect();
        // All go down in one call, since one may derive from another by its index, or ask for an early return.
        loop {
            let stages: Vec<Option<Stages<'_>>> = infos
                .iter()
                .zip(&mut answers)
                .map(|(info, answer)| Stages::of(&device, info, answer.as_mut()?))
                .collect();
            let mut sent = infos.to_vec();
            for (info, stages) in sent.iter_mut().zip(&stages) {
                if let Some(stages) = stages {
                    info.p_stages = stages.infos.as_ptr();
                }
            }
            created.write_bytes(0, infos.len());
            let result =
                (device.next.create_graphics_pipelines)(handle, cache, count, sent.as_ptr(), allocator, created);
            drop(stages);

            let pipelines = array(created, count);
            let outcomes = answers.iter_mut().zip(pipelines);
            let outcomes = outcomes.filter_map(|(answer, pipeline)| Some((answer.as_mut()?, !pipeline.is_null())));
            let (made, mut refused): (Vec<_>, Vec<_>) = outcomes.partition(|&(_, is_made)| is_made);
            refused.retain(|(answer, _)| answer.modules().is_some());
            // `VK_PIPELINE_COMPILE_REQUIRED` is no refusal: the application asked for it, and will come again.
            if result.as_raw() >= 0 || refused.is_empty() {
                made.into_iter().for_each(|(answer, _)| device.session.tell(answer));
                return result;
            }
            for (answer, _) in refused {
                answer.withdraw(refusal(result));
            }
            for &pipeline in pipelines.iter().filter(|pipeline| !pipeline.is_null()) {
                (device.next.destroy_pipeline)(handle, pipeline, allocator);
            }
        }
    }
}

/// `None` if the pipeline brings no shaders: it is made of libraries, or is a library of fixed state.
unsafe fn answer(device: &Device, info: &Info<'_>) -> Option<Answer> {
    // SAFETY: the caller's contract.
    let subsets = unsafe { shader_subsets(info) };
    if subsets.is_empty() || info.stage_count == 0 {
        return None;
    }
    let link = || {
        if subsets != SHADER_SUBSETS {
            return Err(APART);
        }
        // SAFETY: the caller's contract. A pipeline that has shader state has valid stages.
        let shaders = unsafe { read_stages(device, info) }?;
        let has_fragment = shaders.iter().any(|shader| shader.request.stage == stagelink::Stage::Fragment);
        Ok(device.session.link(shaders, !has_fragment))
    };
    Some(or_pass_through(link))
}

unsafe fn flags(info: &Info<'_>) -> u64 {
    // SAFETY: the caller's contract.
    let newer = unsafe { find::<vk::PipelineCreateFlags2CreateInfoKHR<'_>>(info.p_next) };
    newer.map_or(info.flags.as_raw().into(), |newer| newer.flags.as_raw())
}

/// Which of the two subsets with shaders this call defines, as opposed to taking them from libraries or leaving them out.
unsafe fn shader_subsets(info: &Info<'_>) -> Subsets {
    // SAFETY: the caller's contract.
    unsafe {
        if let Some(library) = find::<vk::GraphicsPipelineLibraryCreateInfoEXT<'_>>(info.p_next) {
            return library.flags & SHADER_SUBSETS;
        }
        let is_library = flags(info) & vk::PipelineCreateFlags2KHR::LIBRARY.as_raw() != 0;
        let parts = find::<vk::PipelineLibraryCreateInfoKHR<'_>>(info.p_next).map_or(0, |parts| parts.library_count);
        if is_library || parts > 0 { Subsets::empty() } else { SHADER_SUBSETS }
    }
}

unsafe fn read_stages(device: &Device, info: &Info<'_>) -> Result<Vec<Shader>, Reason> {
    // SAFETY: the caller's contract.
    unsafe {
        // The application files a binary under the key of its own stages, and may load it without the layer.
        if flags(info) & CAPTURE_DATA != 0 || find::<BinaryInfo>(info.p_next).is_some_and(|it| it.binary_count > 0) {
            return Err("the application keeps it as a binary");
        }
        if find::<vk::GraphicsPipelineShaderGroupsCreateInfoNV<'_>>(info.p_next).is_some() {
            return Err("it has shader groups");
        }
        let stages = array(info.p_stages, info.stage_count);
        if stages.windows(2).any(|pair| robustness(pair[0].p_next) != robustness(pair[1].p_next)) {
            return Err("its stages differ in robustness");
        }
        let layout = device.layouts.get(info.layout).unwrap_or_default();
        let read = |stage: &vk::PipelineShaderStageCreateInfo<'_>| {
            let (chain, entry, specialization) = (stage.p_next, stage.p_name, stage.p_specialization_info);
            StageInfo { stage: stage.stage, chain, entry, specialization }.read(module_of(device, stage)?, &layout)
        };
        stages.iter().map(read).collect()
    }
}

unsafe fn module_of(device: &Device, stage: &vk::PipelineShaderStageCreateInfo<'_>) -> Result<Arc<Module>, Reason> {
    if !stage.module.is_null() {
        return device.modules.get(stage.module).ok_or("the layer did not see one of its modules created");
    }
    // SAFETY: the caller's contract.
    unsafe {
        find(stage.p_next).map(|inline| Arc::new(read_module(inline))).ok_or("a stage is given only by identifier")
    }
}

/// The application's stages with the linked code in place of theirs, each in the way in which it came.
struct Stages<'a> {
    device: &'a Device,
    infos: Vec<vk::PipelineShaderStageCreateInfo<'a>>,
    modules: Vec<vk::ShaderModule>,
    /// Copies of chained structures. The application's own may be in read-only memory, or in use on another thread.
    copies: Vec<Vec<u64>>,
}

impl<'a> Stages<'a> {
    /// `None` if the pipeline is to have its old stages. The result points into `answer`.
    unsafe fn of(device: &'a Device, info: &Info<'a>, answer: &mut Answer) -> Option<Stages<'a>> {
        let modules = answer.modules()?;
        let mut stages = Stages { device, infos: Vec::new(), modules: Vec::new(), copies: Vec::new() };
        // SAFETY: the caller's contract.
        let result = unsafe {
            array(info.p_stages, info.stage_count)
                .iter()
                .zip(modules)
                .try_for_each(|(old, code)| stages.add(*old, code))
        };
        if let Err(result) = result {
            answer.withdraw(refusal(result));
            return None;
        }
        Some(stages)
    }

    unsafe fn add(&mut self, mut info: vk::PipelineShaderStageCreateInfo<'a>, code: &[u32]) -> Result<(), vk::Result> {
        // SAFETY: the caller's contract.
        unsafe {
            if !info.module.is_null() {
                let (create, module) = (self.device.next.create_shader_module, vk::ShaderModuleCreateInfo::default());
                create(self.device.handle, &module.code(code), ptr::null(), &mut info.module).result()?;
                self.modules.push(info.module);
            }
            if find::<vk::ShaderModuleCreateInfo<'_>>(info.p_next).is_some() {
                info.p_next = self.copy_chain(info.p_next, code);
            }
        }
        self.infos.push(info);
        Ok(())
    }

    /// The same structures in the same order, with `code` in the inline module.
    unsafe fn copy_chain(&mut self, chain: *const c_void, code: &[u32]) -> *const c_void {
        let mut next: Node = ptr::null();
        // SAFETY: `StageInfo::read` has found the size of each structure, and words of 64 bits are aligned for all.
        unsafe {
            for (kind, node) in nodes(chain).collect::<Vec<_>>().into_iter().rev() {
                let size = extension_size(kind).expect("only known structures are linked");
                let mut words = vec![0_u64; size.div_ceil(8)];
                let copy = words.as_mut_ptr();
                self.copies.push(words);
                copy.cast::<u8>().copy_from(node.cast(), size);
                (*copy.cast::<vk::BaseInStructure<'_>>()).p_next = next;
                if kind == vk::StructureType::SHADER_MODULE_CREATE_INFO {
                    let inline = copy.cast::<vk::ShaderModuleCreateInfo<'_>>();
                    *inline = (*inline).code(code);
                }
                next = copy.cast();
            }
        }
        next.cast()
    }
}

impl Drop for Stages<'_> {
    fn drop(&mut self) {
        for &module in &self.modules {
            // SAFETY: the layer made these modules, and a pipeline needs its modules only while it is created.
            unsafe { (self.device.next.destroy_shader_module)(self.device.handle, module, ptr::null()) };
        }
    }
}
