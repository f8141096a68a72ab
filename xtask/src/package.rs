//! Builds the wheel, the npm tarball and the archive of the command and the C library.

use std::env::consts::{ARCH, DLL_PREFIX, DLL_SUFFIX, EXE_SUFFIX, OS};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::shell::{empty, finish, project_root, target_folder};
use crate::toolchains::{WASM_TARGET, command, node_tools, npm, python_tools, wasm_cargo};
use crate::{package_test, pgo};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const LICENCES: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];
/// naga recurses over its input. A link that overflows this traps, and fails alone.
const WASM_STACK_BYTES: u32 = 8 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// Build without optimization, which is quicker
    #[arg(long)]
    debug: bool,
    /// Then install each package in an empty folder and run its tests there
    #[arg(long)]
    test: bool,
}

/// The files that were written.
pub struct Packages {
    pub archive: PathBuf,
    pub wheel: PathBuf,
    pub tarball: PathBuf,
}

struct Build {
    is_debug: bool,
    target: PathBuf,
    output: PathBuf,
}

/// The package that has this extension.
pub fn written(extension: &str) -> anyhow::Result<PathBuf> {
    let mut files = fs::read_dir(target_folder().join("packages"))?.flatten().map(|entry| entry.path());
    files.find(|file| file.extension() == Some(extension.as_ref())).with_context(|| format!("there is no .{extension}"))
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let build = Build { is_debug: args.debug, target: target_folder(), output: target_folder().join("packages") };
    empty(&build.output)?;
    if args.debug {
        finish(command("cargo").args(["build", "--locked"]).args(pgo::NATIVES))?;
    } else {
        pgo::run()?;
    }
    let packages = Packages { archive: build.archive()?, wheel: build.wheel()?, tarball: build.tarball()? };
    for file in [&packages.archive, &packages.wheel, &packages.tarball] {
        println!("{} ({} kB)", file.display(), file.metadata()?.len() / 1000);
    }
    if args.test { package_test::run(&packages) } else { Ok(()) }
}

/// `from` starts at the project's root, unless it is absolute.
pub fn copy(from: impl AsRef<Path>, to: &Path) -> anyhow::Result<()> {
    let from = project_root().join(from);
    fs::create_dir_all(to.parent().expect("a file lies in a folder"))?;
    fs::copy(&from, to).map(drop).with_context(|| format!("cannot copy {}", from.display()))
}

fn copy_into(files: impl IntoIterator<Item = impl AsRef<Path>>, folder: &Path) -> anyhow::Result<()> {
    files.into_iter().try_for_each(|file| copy(&file, &folder.join(file.as_ref().file_name().unwrap_or_default())))
}

/// The folder of a package's sources, with the licences and its page of the manual.
fn sources(name: &str) -> anyhow::Result<PathBuf> {
    let folder = project_root().join("packages").join(name);
    copy_into(LICENCES, &folder)?;
    copy("docs/web.md", &folder.join("README.md"))?;
    Ok(folder)
}

impl Build {
    fn profile(&self) -> &'static str {
        if self.is_debug { "dev" } else { "release" }
    }

    fn profile_folder(&self) -> &'static str {
        if self.is_debug { "debug" } else { "release" }
    }

    fn built(&self, name: &str) -> PathBuf {
        self.target.join(self.profile_folder()).join(name)
    }

    fn program(&self) -> PathBuf {
        self.built(&format!("stagelink{EXE_SUFFIX}"))
    }

    fn layer(&self) -> PathBuf {
        self.built(&format!("{DLL_PREFIX}VkLayer_stagelink_link{DLL_SUFFIX}"))
    }

    fn archive(&self) -> anyhow::Result<PathBuf> {
        let name = format!("stagelink-{VERSION}-{ARCH}-{OS}");
        let extension = if self.is_debug { "tar" } else { "tar.gz" };
        let (folder, archive) = (self.output.join(&name), self.output.join(format!("{name}.{extension}")));
        // Everything is built, so CMake only lays it out, with the files for `find_package`.
        let (cmake, prefix) = (self.target.join("package-cmake"), folder.as_os_str());
        let mut configure = command("cmake");
        configure.args(["--log-level=warning", "-Scmake", "-DCMAKE_INSTALL_LIBDIR=lib", "-B"]).arg(&cmake);
        configure.arg(format!("-DSTAGELINK_CARGO_PROFILE={}", self.profile()));
        finish(configure.arg(format!("-DSTAGELINK_CARGO_TARGET_DIR={}", self.target.display())))?;
        finish(command("cmake").arg("--install").arg(cmake).arg("--prefix").arg(prefix))?;
        copy_into([self.layer(), self.built("VkLayer_stagelink_link.json")], &folder.join("lib"))?;
        copy_into(LICENCES.into_iter().chain(["README.md", "CHANGELOG.md"]), &folder)?;
        copy_into(fs::read_dir(project_root().join("docs"))?.flatten().map(|page| page.path()), &folder.join("docs"))?;
        finish(command("tar").current_dir(&self.output).arg("-caf").arg(&archive).arg(name))?;
        fs::remove_dir_all(folder)?;
        Ok(archive)
    }

    fn wheel(&self) -> anyhow::Result<PathBuf> {
        let folder = sources("python")?;
        empty(&folder.join("stagelink/bin"))?;
        copy_into([self.program(), self.layer()], &folder.join("stagelink/bin"))?;
        let mut maturin = python_tools()?("maturin");
        maturin.current_dir(folder).args(["build", "--locked", "--profile", self.profile(), "--out"]).arg(&self.output);
        finish(maturin.args(self.is_debug.then_some("--compression-method=stored")))?;
        written("whl")
    }

    fn tarball(&self) -> anyhow::Result<PathBuf> {
        let (folder, target) = (sources("npm")?, self.target.join("wasm"));
        let mut cargo = wasm_cargo()?;
        cargo.args(["rustc", "--locked", "-p", "stagelink-wasm", "--target", WASM_TARGET, "--profile", self.profile()]);
        if !self.is_debug {
            // It is half of the download, and a small part of the time.
            cargo.args(["--config", "profile.release.package.naga.opt-level='s'"]);
        }
        cargo.env("CARGO_TARGET_DIR", &target).env("CARGO_PROFILE_DEV_DEBUG", "false");
        finish(cargo.args(["--", "-Cstrip=symbols", &format!("-Clink-arg=-zstack-size={WASM_STACK_BYTES}")]))?;
        empty(&folder.join("dist"))?;
        let module = target.join(WASM_TARGET).join(self.profile_folder()).join("stagelink_wasm.wasm");
        copy(module, &folder.join("dist/stagelink.wasm"))?;
        finish(node_tools()?("tsc").args(["--project", "packages/npm"]))?;
        finish(npm().current_dir(folder).args(["pack", "--silent", "--pack-destination"]).arg(&self.output))?;
        written("tgz")
    }
}

#[test]
fn the_npm_package_has_the_version_of_the_crates() {
    let manifest = fs::read(project_root().join("packages/npm/package.json")).unwrap();
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&manifest).unwrap()["version"], VERSION);
}
