//! What the driver gets, and what the application gets when the linker or the driver fails.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;

use ash::vk::{self, GraphicsPipelineCreateInfo as Info, Handle, StructureType};
use stagelink_testkit::{assert_valid, disassemble};

use crate::mock::{DRIVER, Mock, Pipeline};
use crate::scene::{FRAGMENT, Folder, VERTEX, stages};

type Stages<'a> = [vk::PipelineShaderStageCreateInfo<'a>; 2];

fn start() -> (Folder, Mock, Stages<'static>) {
    let folder = Folder::new();
    let mock = folder.with_settings(&[], Mock::new);
    let [vertex, fragment] = stages();
    let stages = [vertex.module(mock.module(&VERTEX)), fragment.module(mock.module(&FRAGMENT))];
    (folder, mock, stages)
}

fn is_old(code: &[u32]) -> bool {
    code == *VERTEX || code == *FRAGMENT
}

fn old_stages(pipeline: &Pipeline) -> usize {
    pipeline.stages.iter().filter(|stage| is_old(&stage.code)).count()
}

fn live_objects() -> usize {
    DRIVER.with_borrow(|driver| driver.objects.len())
}

#[test]
fn chains_and_flags_go_down_with_the_linked_code() {
    let (_folder, mock, [vertex, fragment]) = start();
    let mut name = vk::DebugUtilsObjectNameInfoEXT::default();
    let mut inline = vk::ShaderModuleCreateInfo::default().code(&VERTEX);
    let mut size = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default().required_subgroup_size(8);
    let constants = vk::SpecializationInfo::default();
    let flag = vk::PipelineShaderStageCreateFlags::ALLOW_VARYING_SUBGROUP_SIZE;
    let stages = [
        vertex.module(vk::ShaderModule::null()).push_next(&mut name).push_next(&mut inline).push_next(&mut size),
        fragment.flags(flag).specialization_info(&constants),
    ];
    let future = vk::BaseInStructure { s_type: StructureType::from_raw(1_000_999_000), ..Default::default() };
    let base = Info { p_next: (&raw const future).cast(), ..Default::default() }.stages(&stages);
    let infos = [
        base.flags(vk::PipelineCreateFlags::ALLOW_DERIVATIVES).base_pipeline_index(-1),
        base.flags(vk::PipelineCreateFlags::DERIVATIVE).base_pipeline_index(0),
    ];
    let got = mock.create(&infos).unwrap();

    assert_eq!(got.len(), 2);
    for (got, info) in got.iter().zip(infos) {
        assert_eq!((got.flags, got.chain, got.base_index), (info.flags, info.p_next, info.base_pipeline_index));
        assert_eq!((got.stages.len(), old_stages(got)), (2, 0));
        let chain = [
            StructureType::PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
            StructureType::SHADER_MODULE_CREATE_INFO,
            StructureType::DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
        ];
        assert_eq!((&got.stages[0].chain[..], got.stages[0].subgroup_size), (&chain[..], Some(8)));
        assert_eq!((got.stages[1].flags, got.stages[1].specialization), (flag.as_raw(), (&raw const constants).cast()));
        got.stages.iter().for_each(|stage| assert_valid(&stage.code));
    }
    assert_eq!((inline.p_code, live_objects()), (VERTEX.as_ptr(), 2));
}

#[test]
fn what_the_layer_cannot_see_through_goes_down_untouched() {
    let (folder, mock, stages) = start();
    let check = |info: Info<'_>, reason: &str| {
        let got = &mock.create(&[info]).unwrap()[0];
        assert!(got.stages.iter().all(|stage| stage.code.is_empty() || is_old(&stage.code)), "{reason}");
        assert_eq!(folder.outcomes().pop().unwrap(), reason);
    };
    let with_vertex = |vertex, reason: &str| check(Info::default().stages(&[vertex, stages[1]]), reason);

    let mut identifier = vk::PipelineShaderStageModuleIdentifierCreateInfoEXT::default().identifier(&[1; 16]);
    with_vertex(
        stages[0].module(vk::ShaderModule::null()).push_next(&mut identifier),
        "a stage is given only by identifier",
    );
    let mut robustness = vk::PipelineRobustnessCreateInfoEXT::default();
    with_vertex(stages[0].push_next(&mut robustness), "its stages differ in robustness");
    for (kind, reason) in [
        (1_000_135_006, "each stage maps its bindings into a descriptor heap in its own way"),
        (1_000_999_000, "a stage is extended by a structure that this release does not know"),
    ] {
        let extension = vk::BaseInStructure { s_type: StructureType::from_raw(kind), ..Default::default() };
        let vertex = vk::PipelineShaderStageCreateInfo { p_next: (&raw const extension).cast(), ..stages[0] };
        check(Info::default().stages(&[vertex, stages[1]]), reason);
    }
    let mut capture =
        vk::PipelineCreateFlags2CreateInfoKHR::default().flags(vk::PipelineCreateFlags2KHR::from_raw(1 << 31));
    check(Info::default().stages(&stages).push_next(&mut capture), "the application keeps it as a binary");
    let mut groups = vk::GraphicsPipelineShaderGroupsCreateInfoNV::default();
    check(Info::default().stages(&stages).push_next(&mut groups), "it has shader groups");
}

#[test]
fn a_module_that_the_linker_rejects_goes_down_as_it_is_also_from_the_cache() {
    let (folder, mock, [vertex, fragment]) = start();
    let broken = &VERTEX[..VERTEX.len() - 9];
    let stages = [vertex.module(mock.module(broken)), fragment];
    for _ in 0..2 {
        let got = &mock.create(&[Info::default().stages(&stages)]).unwrap()[0];
        assert!(got.stages[0].code == broken && got.stages[1].code == *FRAGMENT);
    }
    let outcomes = folder.outcomes();
    assert!(outcomes[0] == outcomes[1] && !outcomes[0].contains("->"), "{outcomes:?}");
    assert_eq!(folder.cache_entries().len(), 1);
}

#[test]
fn only_the_pipeline_that_the_driver_refuses_goes_back_to_its_old_stages() {
    let (folder, mock, stages) = start();
    // Linked without a fragment stage, the vertex stage loses its only extended instruction.
    DRIVER.with_borrow_mut(|driver| {
        driver.judge = Some(|code| {
            if disassemble(code).contains("= OpExtInst ") { vk::Result::SUCCESS } else { vk::Result::ERROR_UNKNOWN }
        });
    });
    let got = mock.create(&[Info::default().stages(&stages), Info::default().stages(&stages[..1])]).unwrap();
    assert_eq!((old_stages(&got[0]), old_stages(&got[1]), live_objects()), (0, 1, 2));
    assert_eq!(folder.outcomes(), ["16 -> 12", "the driver refused the linked stages with VK_ERROR_UNKNOWN"]);

    DRIVER.with_borrow_mut(|driver| driver.refuses_modules = true);
    assert_eq!(old_stages(&mock.create(&[Info::default().stages(&stages)]).unwrap()[0]), 2);
}

#[test]
fn the_application_hears_of_failures_that_are_its_own() {
    let (folder, mock, stages) = start();
    let infos = [Info::default().stages(&stages)];
    DRIVER.with_borrow_mut(|driver| driver.judge = Some(|_| vk::Result::ERROR_OUT_OF_DEVICE_MEMORY));
    assert_eq!(mock.create(&infos), Err(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY));
    DRIVER.with_borrow_mut(|driver| driver.judge = Some(|_| vk::Result::PIPELINE_COMPILE_REQUIRED));
    assert_eq!(mock.create(&infos), Err(vk::Result::PIPELINE_COMPILE_REQUIRED));
    assert_eq!((folder.outcomes().len(), live_objects()), (0, 2));
}

#[test]
fn refused_shader_objects_are_all_made_again_from_the_old_code() {
    let (folder, mock, _) = start();
    // It takes the linked vertex shader, which is then of no use.
    DRIVER.with_borrow_mut(|driver| {
        driver.judge = Some(|code| {
            let is_vertex = disassemble(code).contains("OpEntryPoint Vertex");
            if is_old(code) || is_vertex { vk::Result::SUCCESS } else { vk::Result::ERROR_INITIALIZATION_FAILED }
        });
    });
    let info = vk::ShaderCreateInfoEXT::default().flags(vk::ShaderCreateFlagsEXT::LINK_STAGE);
    let info = info.code_type(vk::ShaderCodeTypeEXT::SPIRV).name(c"main");
    let infos = [
        info.stage(vk::ShaderStageFlags::VERTEX).code(bytemuck::cast_slice(&VERTEX)),
        info.stage(vk::ShaderStageFlags::FRAGMENT).code(bytemuck::cast_slice(&FRAGMENT)),
    ];
    let mut shaders = [vk::ShaderEXT::null(); 2];
    let result =
        unsafe { (mock.create_shaders)(mock.device.handle(), 2, infos.as_ptr(), ptr::null(), shaders.as_mut_ptr()) };
    assert_eq!((result, shaders.map(Handle::is_null), live_objects()), (vk::Result::SUCCESS, [false; 2], 4));
    assert_eq!(DRIVER.with_borrow(|driver| old_stages(&driver.last_call[0])), 2);
    assert_eq!(folder.outcomes(), ["the driver refused the linked stages with VK_ERROR_INITIALIZATION_FAILED"]);
}

thread_local! {
    static HELD_BYTES: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HELD_BYTES.set(HELD_BYTES.get() + layout.size() as isize);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        HELD_BYTES.set(HELD_BYTES.get() - layout.size() as isize);
        unsafe { System.dealloc(start, layout) }
    }
}

#[test]
fn pipelines_that_come_and_go_leave_no_byte_behind() {
    let (_folder, mock, [vertex, fragment]) = start();
    let round = || unsafe {
        let sets = [mock.device.create_descriptor_set_layout(&Default::default(), None).unwrap()];
        let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets);
        let layout = mock.device.create_pipeline_layout(&info, None).unwrap();
        let stages = [vertex.module(mock.module(&VERTEX)), fragment.module(mock.module(&FRAGMENT))];
        mock.create(&[Info::default().stages(&stages).layout(layout)]).unwrap();
        stages.iter().for_each(|stage| mock.device.destroy_shader_module(stage.module, None));
        mock.device.destroy_pipeline_layout(layout, None);
        mock.device.destroy_descriptor_set_layout(sets[0], None);
    };
    round();
    let before = HELD_BYTES.get();
    (0..200).for_each(|_| round());
    assert_eq!((HELD_BYTES.get() - before, live_objects()), (0, 2));
}
