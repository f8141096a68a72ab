//! Runs Mesa's compilers for five GPU families. Each driver sits on its drm-shim, so no GPU is needed.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, ensure};
use stagelink_testkit::tools::cache_folder;
use stagelink_verify::state::State;

pub const COMPILE_TIME: &str = "compile ms";

/// A number that a driver reports.
pub struct Figure {
    pub title: &'static str,
    pub key: &'static str,
    /// A change of up to this much is noise, whatever share it is.
    pub noise: f64,
}

pub struct Gpu {
    pub name: &'static str,
    processor: &'static str,
    driver: &'static str,
    shim: &'static str,
    environment: &'static [(&'static str, &'static str)],
    pub figures: &'static [Figure],
}

const fn vertex(key: &'static str) -> Figure {
    Figure { title: "vertex instructions", key, noise: 2.0 }
}

const fn fragment(key: &'static str) -> Figure {
    Figure { title: "fragment instructions", key, noise: 2.0 }
}

const fn cycles(title: &'static str, key: &'static str) -> Figure {
    Figure { title, key, noise: 0.25 }
}

pub const GPUS: [Gpu; 5] = [
    Gpu {
        name: "adreno",
        processor: "x86_64",
        driver: "freedreno",
        shim: "freedreno",
        environment: &[("FD_GPU_ID", "750")],
        figures: &[
            vertex("VS:VS|Instruction Count"),
            fragment("FS:FS|Instruction Count"),
            Figure { title: "samples not prefetched", key: "FS:FS|cat5 instructions", noise: 0.0 },
        ],
    },
    Gpu {
        name: "mali",
        processor: "aarch64",
        driver: "panfrost",
        shim: "panfrost",
        environment: &[("PAN_GPU_ID", "a867")],
        figures: &[
            vertex("VS:vertex varying|Instructions"),
            fragment("FS:fragment|Instructions"),
            cycles("varying cycles", "VS:vertex varying|Cycles"),
            cycles("interpolation cycles", "FS:fragment|Varying"),
            cycles("fragment cycles", "FS:fragment|Cycles"),
        ],
    },
    Gpu {
        name: "apple",
        processor: "x86_64",
        driver: "asahi",
        shim: "asahi",
        environment: &[],
        figures: &[vertex("VS:vertex|Instructions"), fragment("FS:fragment|Instructions")],
    },
    Gpu {
        name: "nvidia",
        processor: "x86_64",
        driver: "nouveau",
        shim: "nouveau",
        environment: &[("NOUVEAU_CHIPSET", "172"), ("NVK_I_WANT_A_BROKEN_VULKAN_DRIVER", "1")],
        figures: &[vertex("VS:vertex|Instruction count"), fragment("FS:fragment|Instruction count")],
    },
    Gpu {
        name: "amd",
        processor: "x86_64",
        driver: "radeon",
        shim: "amdgpu",
        environment: &[("AMDGPU_GPU_ID", "navi21"), ("RADV_DEBUG", "nocache,nonggc")],
        figures: &[vertex("VS:vertex|Instructions"), fragment("FS:fragment|Instructions")],
    },
];

/// The sum of each statistic over a pipeline's executables of one name.
pub type Statistics = HashMap<String, f64>;

fn folder() -> PathBuf {
    cache_folder().join("gpus")
}

pub fn install() -> anyhow::Result<()> {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("bench/install-drivers.sh");
    let status = Command::new("bash").arg(script).arg(folder()).arg(cache_folder().join("tools/include")).status()?;
    ensure!(status.success(), "the drivers could not be installed; that takes Debian on x86-64, and root");
    Ok(())
}

/// What `bench/statistics.cpp` reads.
pub fn request(state: &State, modules: &[Vec<u32>]) -> Vec<u8> {
    let mut words = state.push_constants.to_vec();
    let count = |items: usize| [items as u32].into_iter();
    words.extend(count(state.bindings.len()).chain(state.bindings.concat()));
    words.extend(state.assembly);
    words.extend(count(state.attributes.len()).chain(state.attributes.concat()));
    words.extend(count(state.targets.len()).chain(state.targets.concat()));
    words.extend(count(state.stages.len()));
    for (module, stage, name) in &state.stages {
        let byte = |at: usize| name.get(at).copied().unwrap_or(0);
        let name: Vec<u32> =
            (0..=name.len() / 4).map(|word| u32::from_le_bytes([0, 1, 2, 3].map(|at| byte(4 * word + at)))).collect();
        words.push(*stage);
        for list in [&name, &modules[*module]] {
            words.extend(count(list.len()).chain(list.iter().copied()));
        }
    }
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

/// A driver in a process of its own, which is started again when a pipeline ends it.
pub struct Compiler<'a> {
    gpu: &'a Gpu,
    child: Option<Child>,
}

impl Compiler<'_> {
    pub fn new(gpu: &Gpu) -> Compiler<'_> {
        Compiler { gpu, child: None }
    }

    fn start(&self) -> anyhow::Result<Child> {
        let Gpu { name, processor, driver, shim, environment, .. } = *self.gpu;
        let root = folder().join(processor);
        let libraries = root.join(format!("usr/lib/{processor}-linux-gnu"));
        let mut command = Command::new(libraries.join("ld-linux-x86-64.so.2"));
        if processor == "aarch64" {
            command = Command::new(folder().join("x86_64/usr/bin/qemu-aarch64"));
            command.args(["-cpu", "cortex-a72"]).arg(libraries.join("ld-linux-aarch64.so.1"));
        }
        command.arg("--library-path").arg(&libraries);
        command.arg("--preload").arg(libraries.join(format!("lib{shim}_noop_drm_shim.so")));
        command.arg(folder().join(format!("statistics-{processor}")));
        command.env("VK_DRIVER_FILES", root.join(format!("usr/share/vulkan/icd.d/{driver}_icd.json")));
        command.env("VK_LOADER_LAYERS_DISABLE", "~all~").envs(environment.iter().copied());
        command.env("MESA_SHADER_CACHE_DISABLE", "true").env("VK_ENABLE_PIPELINE_CACHE", "0");
        let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
        started.with_context(|| format!("cannot start the driver for {name}"))
    }

    /// `None` if the driver refuses the pipeline.
    pub fn compile(&mut self, request: &[u8]) -> anyhow::Result<Option<Statistics>> {
        let mut child = self.child.take().map_or_else(|| self.start(), Ok)?;
        let statistics = ask(&mut child, request);
        if statistics.is_some() {
            self.child = Some(child);
        } else {
            child.wait()?;
        }
        Ok(statistics)
    }
}

impl Drop for Compiler<'_> {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.child.as_mut().map(Child::wait);
    }
}

fn ask(child: &mut Child, request: &[u8]) -> Option<Statistics> {
    child.stdin.as_mut()?.write_all(request).ok()?;
    let mut statistics = Statistics::new();
    for line in BufReader::new(child.stdout.as_mut()?).lines().map_while(Result::ok) {
        if line.is_empty() {
            return Some(statistics);
        }
        if let Some((key, value)) = line.split_once('\t') {
            *statistics.entry(key.into()).or_default() += value.parse::<f64>().ok()?;
        }
    }
    None
}
