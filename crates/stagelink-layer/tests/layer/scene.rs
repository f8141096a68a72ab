//! The shaders that the tests link, and a folder for the layer's cache and journal.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use VkLayer_stagelink_link::journal::{self, Event};
use VkLayer_stagelink_link::manifest::FILE_STEM;
use ash::vk;
use stagelink_testkit::compile_with;
use tempfile::TempDir;

use crate::vulkan::{Instance, STAGELINK, VALIDATION, open_loader};

/// `unread` is dead, and `detail` is if `DETAIL` is false. The layout decides whether `tint` and `paint` must cross.
pub static VERTEX: LazyLock<Vec<u32>> = LazyLock::new(|| {
    let source = "#version 450
        layout(push_constant) uniform Push { vec4 tint; } push;
        layout(set = 0, binding = 0) uniform Paint { vec4 color; } block;
        layout(location = 0) out vec2 uv;
        layout(location = 1) out vec2 detail;
        layout(location = 2) flat out vec4 tint;
        layout(location = 3) flat out vec4 paint;
        layout(location = 4) out vec4 unread;
        void main() {
            uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2.0;
            gl_Position = unread = vec4(uv * 2.0 - 1.0, 0, 1);
            detail = sin(uv + vec2(1, 2));
            tint = push.tint;
            paint = block.color;
        }";
    compile_with("vert", source, &["-V"])
});

pub static FRAGMENT: LazyLock<Vec<u32>> = LazyLock::new(|| {
    let source = "#version 450
        layout(constant_id = 3) const bool DETAIL = true;
        layout(constant_id = 4) const float GAIN = 1.0;
        layout(location = 0) in vec2 uv;
        layout(location = 1) in vec2 detail;
        layout(location = 2) flat in vec4 tint;
        layout(location = 3) flat in vec4 paint;
        layout(location = 0) out vec4 result;
        void main() { result = vec4(sin(uv), DETAIL ? cos(detail) : vec2(0.5)) * tint * GAIN + paint; }";
    compile_with("frag", source, &["-V"])
});

/// The stages of a pipeline, still without their code.
pub fn stages<'a>() -> [vk::PipelineShaderStageCreateInfo<'a>; 2] {
    [vk::ShaderStageFlags::VERTEX, vk::ShaderStageFlags::FRAGMENT]
        .map(|stage| vk::PipelineShaderStageCreateInfo::default().stage(stage).name(c"main"))
}

pub fn loader() -> &'static ash::Entry {
    let library = env::current_exe().unwrap().with_file_name(format!("{DLL_PREFIX}{FILE_STEM}{DLL_SUFFIX}"));
    open_loader(&library, Path::new(env!("CARGO_TARGET_TMPDIR")))
}

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(TempDir::new().unwrap())
    }

    pub fn cache(&self) -> PathBuf {
        self.0.path().join("cache")
    }

    pub fn with_settings<T>(&self, more: &[(&str, &str)], with: impl FnOnce(&[(&str, &str)]) -> T) -> T {
        let cache = self.cache();
        with(
            &[more, &[("cache_folder", cache.to_str().unwrap()), ("journal", self.0.path().to_str().unwrap())]]
                .concat(),
        )
    }

    /// An instance with stagelink above the validation layer.
    pub fn instance(&self, settings: &[(&str, &str)]) -> Instance {
        self.with_settings(settings, |settings| Instance::new(loader(), &[STAGELINK, VALIDATION], settings))
    }

    /// What became of each pipeline so far.
    pub fn outcomes(&self) -> Vec<String> {
        let describe = |event| match event {
            Event::Started { .. } => None,
            Event::PassedThrough(reason) => Some(reason),
            Event::Tried(attempt) => Some(attempt.result.map_or_else(
                |error| error,
                |summary| {
                    let (before, after) = (summary.before.components, summary.after.components);
                    format!("{before} -> {after}{}", if attempt.is_cached { ", cached" } else { "" })
                },
            )),
        };
        journal::read(self.0.path()).unwrap().map(Option::unwrap).filter_map(describe).collect()
    }

    pub fn cache_entries(&self) -> Vec<PathBuf> {
        let files = fs::read_dir(self.cache()).unwrap().map(|entry| entry.unwrap().path());
        files.filter(|path| path.extension().unwrap() == "linked").collect()
    }
}
