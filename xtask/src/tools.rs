//! The programs and files that the tests need, and how they get onto a machine.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, iter};

use anyhow::{Context, anyhow, bail};
use stagelink_testkit::tools::{cache_folder, run};

use crate::shell;

struct Tool {
    /// A file that shows it to be installed, below a conda prefix or `/usr`. A program may also be on `PATH`.
    file: &'static str,
    /// Its prefix in the cache folder and its conda-forge packages. Without them, it comes from the system.
    conda: Option<(&'static str, &'static str)>,
    /// Its Debian packages.
    apt: &'static str,
}

const DRIVER: &str = "share/vulkan/icd.d/lvp_icd.ARCH.json";
const LAYER: &str = "share/vulkan/explicit_layer.d/VkLayer_khronos_validation.json";
const GRAMMAR: &str = "include/spirv/unified1/spirv.core.grammar.json";

const TOOLS: &[Tool] = &[
    Tool { file: "bin/spirv-val", conda: Some(("tools", "spirv-tools=2026.4")), apt: "spirv-tools" },
    Tool { file: "bin/glslangValidator", conda: Some(("tools", "glslang=16.6")), apt: "glslang-tools" },
    Tool { file: "bin/glslc", conda: Some(("tools", "shaderc=2026.3")), apt: "glslc" },
    Tool {
        file: DRIVER,
        conda: Some(("tools", "mesa-lavapipe=26.2 libvulkan-loader")),
        apt: "mesa-vulkan-drivers libvulkan1",
    },
    Tool { file: LAYER, conda: Some(("tools", "vulkan-validation-layers")), apt: "vulkan-validationlayers" },
    Tool { file: "include/vulkan/vulkan.h", conda: Some(("tools", "libvulkan-headers")), apt: "libvulkan-dev" },
    // A prefix of its own, because spirv-tools tolerates only one version of the headers beside it.
    Tool { file: GRAMMAR, conda: Some(("headers", "spirv-headers=1.4.350.0")), apt: "spirv-headers" },
    Tool { file: "bin/spirv-cross", conda: None, apt: "spirv-cross" },
    Tool { file: "bin/cmake", conda: None, apt: "cmake" },
    Tool { file: "bin/make", conda: None, apt: "make" },
    Tool { file: "bin/ninja", conda: None, apt: "ninja-build" },
    Tool { file: "bin/c++", conda: None, apt: "g++" },
    Tool { file: "bin/git", conda: None, apt: "git" },
    Tool { file: "bin/valgrind", conda: None, apt: "valgrind" },
    Tool { file: "bin/chromium", conda: None, apt: "chromium" },
];

impl Tool {
    fn is_cached(&self) -> bool {
        self.conda.is_some_and(|(prefix, _)| below(&cache_folder().join(prefix), self.file).is_some())
    }

    fn is_on_system(&self) -> bool {
        self.file.strip_prefix("bin/").map_or_else(|| below(Path::new("/usr"), self.file).is_some(), is_on_path)
    }
}

/// `file` below `prefix`, if it exists. Some distributions leave the architecture out of a driver's name.
fn below(prefix: &Path, file: &str) -> Option<PathBuf> {
    [file.replace("ARCH", env::consts::ARCH), file.replace(".ARCH", "")]
        .into_iter()
        .map(|file| prefix.join(file))
        .find(|path| path.is_file())
}

fn search_path(variable: &str) -> Vec<PathBuf> {
    env::var_os(variable).map(|paths| env::split_paths(&paths).collect()).unwrap_or_default()
}

fn is_on_path(program: &str) -> bool {
    let name = format!("{program}{}", env::consts::EXE_SUFFIX);
    search_path("PATH").iter().any(|folder| folder.join(&name).is_file())
}

/// Installs what is missing: with micromamba where it exists, the rest with apt-get.
pub fn install() -> anyhow::Result<()> {
    if is_on_path("micromamba") {
        install_from_conda("tools")?;
        install_from_conda("headers")?;
    }
    let missing = TOOLS.iter().filter(|tool| !tool.is_cached() && !tool.is_on_system());
    let packages: Vec<&str> = missing.flat_map(|tool| tool.apt.split(' ')).collect();
    if packages.is_empty() {
        return Ok(());
    }
    let advice = format!("the tests need what Debian packages as {}", packages.join(", "));
    if !is_on_path("apt-get") {
        bail!("{advice}; install that and run this again");
    }
    eprintln!("Installing {} with apt-get", packages.join(", "));
    let is_root = run(Command::new("id").arg("-u"), &[]).is_ok_and(|id| id.trim_ascii() == b"0");
    let apt_get = || {
        let mut command = Command::new(if is_root { "env" } else { "sudo" });
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]);
        command
    };
    shell::finish(apt_get().arg("update"))
        .and_then(|()| shell::finish(apt_get().args(["install", "-y", "--no-install-recommends"]).args(&packages)))
        .context(advice)
}

fn install_from_conda(prefix: &str) -> anyhow::Result<()> {
    let packages: Vec<&str> = TOOLS
        .iter()
        .filter(|tool| !tool.is_cached())
        .filter_map(|tool| tool.conda.filter(|conda| conda.0 == prefix))
        .flat_map(|(_, packages)| packages.split(' '))
        .collect();
    if packages.is_empty() {
        return Ok(());
    }
    let folder = cache_folder().join(prefix);
    eprintln!("Installing {} into {}", packages.join(", "), folder.display());
    let verb = if folder.join("conda-meta").is_dir() { "install" } else { "create" };
    run(Command::new("micromamba").args([verb, "-y", "-c", "conda-forge", "-p"]).arg(&folder).args(&packages), &[])
        .map_err(|said| anyhow!("{said}\nmicromamba could not install {}", packages.join(", ")))?;
    Ok(())
}

/// A folder with a manifest that names the validation layer by its full path, since the loader's folder lacks it.
fn layer_folder(prefix: &Path, manifest: &Path) -> anyhow::Result<PathBuf> {
    let folder = cache_folder().join("layers");
    let library = format!("\"{}/libVkLayer", prefix.join("lib").display());
    std::fs::create_dir_all(&folder)?;
    std::fs::write(
        folder.join("validation.json"),
        std::fs::read_to_string(manifest)?.replace("\"libVkLayer", &library),
    )?;
    Ok(folder)
}

/// A command that sees the installed tools, and lavapipe as its Vulkan device unless `VK_DRIVER_FILES` names another.
pub fn command(program: &str) -> anyhow::Result<Command> {
    let prefix = cache_folder().join("tools");
    let mut command = Command::new(program);
    command.current_dir(shell::project_root());
    command.env("PATH", env::join_paths(iter::once(prefix.join("bin")).chain(search_path("PATH")))?);

    let find = |prefix: &Path, file: &str| below(prefix, file).or_else(|| below(Path::new("/usr"), file));
    let folder_of = |file: PathBuf| file.parent().map(Path::to_owned);
    let defaults = [
        ("VK_DRIVER_FILES", find(&prefix, DRIVER)),
        ("VK_ADD_LAYER_PATH", below(&prefix, LAYER).map(|file| layer_folder(&prefix, &file)).transpose()?),
        ("SPIRV_GRAMMAR", find(&cache_folder().join("headers"), GRAMMAR).and_then(folder_of)),
    ];
    for (name, value) in defaults {
        if let Some(value) = value.filter(|_| env::var_os(name).is_none()) {
            command.env(name, value);
        }
    }

    // The loader gets a folder to itself, so that conda's other libraries do not replace the system's.
    #[cfg(unix)]
    if let Some(loader) = below(&prefix, "lib/libvulkan.so.1") {
        let folder = cache_folder().join("loader");
        let link = folder.join("libvulkan.so.1");
        if !link.is_symlink() {
            std::fs::create_dir_all(&folder)?;
            std::os::unix::fs::symlink(loader, link)?;
        }
        command.env("LD_LIBRARY_PATH", env::join_paths(iter::once(folder).chain(search_path("LD_LIBRARY_PATH")))?);
    }
    Ok(command)
}
