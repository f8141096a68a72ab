//! What the layer knows and a build step does not: the constants, and which stages see which uniforms.

use ash::vk::{PipelineStageFlags as At, ShaderStageFlags as Stages};

use crate::canvas::{Canvas, EXPECTED};
use crate::scene::{Folder, loader};
use crate::vulkan::Instance;

#[test]
fn constants_are_folded_and_each_value_has_its_own_result() {
    let folder = Folder::new();
    let draw = |instance: &Instance| {
        let device = instance.device();
        let canvas = Canvas::new(&device, Stages::VERTEX);
        [(false, 0.5), (true, 0.5), (false, 0.75)].map(|values| canvas.draw(canvas.whole_pipeline(Some(values))))
    };
    let instance = folder.instance(&[]);
    let pictures = draw(&instance);
    assert!(pictures == draw(&Instance::new(loader(), &[], &[])), "the pictures differ");
    assert!(pictures[0] != pictures[1] && pictures[0] != pictures[2], "a constant has no effect");
    assert_eq!(instance.take_messages(), [""; 0]);
    // Without `detail`, two channels are flat, and the vertex stage computes them.
    assert_eq!(folder.outcomes(), ["16 -> 8", "16 -> 12", "16 -> 8"]);
}

#[test]
fn push_constants_move_where_the_layout_allows_and_uniform_buffers_on_request() {
    let folder = Folder::new();
    let both = (Stages::ALL_GRAPHICS, At::VERTEX_SHADER | At::FRAGMENT_SHADER);
    for (moves, (visible, readers)) in
        [("true", (Stages::VERTEX, At::VERTEX_SHADER)), ("false", (both.0, At::VERTEX_SHADER)), ("true", both)]
    {
        let instance = folder.instance(&[("move_resources", moves)]);
        let device = instance.device();
        let mut canvas = Canvas::new(&device, visible);
        canvas.readers = readers;
        assert!(canvas.draw(canvas.whole_pipeline(None)) == *EXPECTED, "the picture differs");
        assert_eq!(instance.take_messages(), [""; 0]);
    }
    assert_eq!(folder.outcomes(), ["16 -> 12", "16 -> 8", "16 -> 4"]);
}
