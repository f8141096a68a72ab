//! Each way to make a pipeline draws the picture that it draws without the layer, and validation has no complaint.

use std::thread;

use ash::vk::{self, GraphicsPipelineLibraryFlagsEXT as Subsets, ShaderStageFlags as Stages};

use stagelink_testkit::join;

use crate::canvas::{Canvas, EXPECTED};
use crate::scene::{FRAGMENT, Folder, VERTEX, stages};

const LINKED: &str = "16 -> 12";
const APART: &str = "its stages are compiled apart";

/// What became of the pipelines that `draw` made. Its picture must be the expected one.
#[track_caller]
fn outcomes(draw: impl FnOnce(&Canvas<'_>) -> Vec<u8>) -> Vec<String> {
    let folder = Folder::new();
    let instance = folder.instance(&[]);
    let picture = draw(&Canvas::new(&instance.device(), Stages::VERTEX));
    assert_eq!(instance.take_messages(), [""; 0]);
    assert!(picture == *EXPECTED, "the picture differs");
    folder.outcomes()
}

#[test]
fn a_whole_pipeline_of_modules_that_are_destroyed_at_once() {
    assert_eq!(outcomes(|canvas| canvas.draw(canvas.whole_pipeline(None))), [LINKED]);
}

#[test]
fn a_pipeline_without_a_fragment_stage_loses_all_varyings() {
    let draw = |canvas: &Canvas<'_>| {
        canvas.draw(canvas.pipeline(&stages()[..1], Default::default()));
        EXPECTED.clone()
    };
    assert_eq!(outcomes(draw), ["16 -> 0"]);
}

#[test]
fn an_inline_module_beside_a_module_object() {
    let draw = |canvas: &Canvas<'_>| {
        let mut name = vk::DebugUtilsObjectNameInfoEXT::default().object_name(c"triangle");
        name.object_type = vk::ObjectType::SHADER_MODULE;
        let mut inline = vk::ShaderModuleCreateInfo::default().code(&VERTEX);
        let [vertex, fragment] = stages();
        let stages =
            [vertex.push_next(&mut inline).push_next(&mut name), fragment.module(canvas.device.module(&FRAGMENT))];
        let pipeline =
            canvas.device.pipeline(vk::GraphicsPipelineCreateInfo::default().stages(&stages).layout(canvas.layout));
        unsafe { canvas.device.raw.destroy_shader_module(stages[1].module, None) };
        canvas.draw(pipeline)
    };
    assert_eq!(outcomes(draw), [LINKED]);
}

#[test]
fn one_module_with_an_entry_point_of_one_name_for_each_stage() {
    let draw = |canvas: &Canvas<'_>| {
        let module = canvas.device.module(&join(&[FRAGMENT.clone(), VERTEX.clone()]));
        let stages = stages().map(|stage| stage.module(module));
        let pipeline =
            canvas.device.pipeline(vk::GraphicsPipelineCreateInfo::default().stages(&stages).layout(canvas.layout));
        unsafe { canvas.device.raw.destroy_shader_module(module, None) };
        canvas.draw(pipeline)
    };
    assert_eq!(outcomes(draw), [LINKED]);
}

/// Draws with a pipeline that is made of one library for each of `parts`.
fn draw_libraries(canvas: &Canvas<'_>, parts: &[Subsets]) -> Vec<u8> {
    let library = |&subsets: &Subsets| {
        let is_held = |stage: &vk::PipelineShaderStageCreateInfo<'_>| match stage.stage {
            Stages::VERTEX => subsets.contains(Subsets::PRE_RASTERIZATION_SHADERS),
            _ => subsets.contains(Subsets::FRAGMENT_SHADER),
        };
        let mut part = vk::GraphicsPipelineLibraryCreateInfoEXT::default().flags(subsets);
        let info = vk::GraphicsPipelineCreateInfo::default().flags(vk::PipelineCreateFlags::LIBRARY_KHR);
        canvas.pipeline(&stages().into_iter().filter(is_held).collect::<Vec<_>>(), info.push_next(&mut part))
    };
    let libraries: Vec<vk::Pipeline> = parts.iter().map(library).collect();
    let mut parts = vk::PipelineLibraryCreateInfoKHR::default().libraries(&libraries);
    let picture = canvas.draw(canvas.pipeline(&[], vk::GraphicsPipelineCreateInfo::default().push_next(&mut parts)));
    libraries.into_iter().for_each(|library| unsafe { canvas.device.raw.destroy_pipeline(library, None) });
    picture
}

#[test]
fn a_library_is_linked_if_it_holds_all_the_shaders() {
    let (input, output) = (Subsets::VERTEX_INPUT_INTERFACE, Subsets::FRAGMENT_OUTPUT_INTERFACE);
    let (front, back) = (Subsets::PRE_RASTERIZATION_SHADERS, Subsets::FRAGMENT_SHADER);
    assert_eq!(outcomes(|canvas| draw_libraries(canvas, &[input, front | back, output])), [LINKED]);
    assert_eq!(outcomes(|canvas| draw_libraries(canvas, &[input | front, back | output])), [APART, APART]);
}

fn draw_shader_objects(canvas: &Canvas<'_>, flags: vk::ShaderCreateFlagsEXT) -> Vec<u8> {
    let info = vk::ShaderCreateInfoEXT::default().flags(flags).code_type(vk::ShaderCodeTypeEXT::SPIRV).name(c"main");
    let info = info.set_layouts(&canvas.set_layouts).push_constant_ranges(&canvas.ranges);
    // The order is the application's to choose.
    let infos = [
        info.stage(Stages::FRAGMENT).code(bytemuck::cast_slice(&FRAGMENT)),
        info.stage(Stages::VERTEX).next_stage(Stages::FRAGMENT).code(bytemuck::cast_slice(&VERTEX)),
    ];
    let shaders = unsafe { canvas.device.objects.create_shaders(&infos, None) }.unwrap();
    canvas.draw_shaders(&[shaders[1], shaders[0]])
}

#[test]
fn shader_objects_are_linked_if_they_are_created_linked() {
    assert_eq!(outcomes(|canvas| draw_shader_objects(canvas, vk::ShaderCreateFlagsEXT::LINK_STAGE)), [LINKED]);
    assert_eq!(outcomes(|canvas| draw_shader_objects(canvas, vk::ShaderCreateFlagsEXT::empty())), [APART, APART]);
}

#[test]
fn eight_threads_on_three_devices_of_two_instances() {
    let folder = Folder::new();
    let instances = [folder.instance(&[]), folder.instance(&[])];
    let devices = [instances[0].device(), instances[0].device(), instances[1].device()];
    let canvases = devices.each_ref().map(|device| Canvas::new(device, Stages::VERTEX));
    // All threads race for the same few entries of the cache.
    let work = |canvas: &Canvas<'_>| {
        for gain in 2..6 {
            unsafe { canvas.device.raw.destroy_pipeline(canvas.whole_pipeline(Some((true, gain as f32))), None) };
        }
        canvas.whole_pipeline(None)
    };
    let made: Vec<_> = thread::scope(|scope| {
        let start = |canvas| (canvas, scope.spawn(move || work(canvas)));
        let threads: Vec<_> = canvases.iter().cycle().take(8).map(start).collect();
        threads.into_iter().map(|(canvas, thread)| (canvas, thread.join().unwrap())).collect()
    });
    for (canvas, pipeline) in made {
        assert!(canvas.draw(pipeline) == *EXPECTED);
    }
    drop(canvases);
    drop(devices);
    assert_eq!(instances.each_ref().map(|instance| instance.take_messages()), [[""; 0]; 2]);
    let outcomes = folder.outcomes();
    assert!(outcomes.iter().all(|outcome| outcome.starts_with(LINKED)), "{outcomes:?}");
    assert_eq!((outcomes.len(), folder.cache_entries().len()), (40, 5));
}
