//! The file by which the Vulkan loader finds the layer. The build script includes this module.

/// The name by which the layer is enabled.
pub const LAYER_NAME: &str = "VK_LAYER_STAGELINK_link";

/// The name of the library and of its manifest, without prefix and extension.
pub const FILE_STEM: &str = "VkLayer_stagelink_link";

/// The manifest of a library whose path is given as a JSON string, with its quotes.
pub fn text(library: &str) -> String {
    let release = env!("CARGO_PKG_VERSION");
    format!(
        r#"{{
  "file_format_version": "1.1.2",
  "layer": {{
    "name": "{LAYER_NAME}",
    "type": "GLOBAL",
    "library_path": {library},
    "api_version": "1.4.341",
    "implementation_version": "1",
    "description": "stagelink {release}: links the stages of each pipeline",
    "instance_extensions": [{{ "name": "VK_EXT_layer_settings", "spec_version": "2" }}]
  }}
}}
"#
    )
}
