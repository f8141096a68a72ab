//! The tools for the packages and their languages, each installed when it is first needed.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, iter};

use anyhow::Context;
use stagelink_testkit::tools::{cache_folder, run};

use crate::shell::{finish, project_root};

pub const WASM_TARGET: &str = "wasm32-unknown-unknown";
const CONDA_RUST: [&str; 2] = ["rust=1.96", "rust-std-wasm32-unknown-unknown=1.96"];
const PIP_INSTALL: [&str; 5] = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check"];
const PYTHON_TOOLS: [&str; 3] = ["maturin==1.17.3", "mypy==2.5.0", "ruff==0.17.8"];

/// A program that starts in the project's root.
pub fn command(program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    command.current_dir(project_root());
    command
}

pub fn put_first_on_path(command: &mut Command, folder: PathBuf) -> anyhow::Result<&mut Command> {
    let rest = env::var_os("PATH").unwrap_or_default();
    Ok(command.env("PATH", env::join_paths(iter::once(folder).chain(env::split_paths(&rest)))?))
}

/// A cargo that can build for WebAssembly: the usual one if it has the target, or else conda-forge's.
pub fn wasm_cargo() -> anyhow::Result<Command> {
    let library = run(Command::new("rustc").args(["--print", "target-libdir", "--target", WASM_TARGET]), &[]);
    if library.is_ok_and(|folder| Path::new(String::from_utf8_lossy(&folder).trim()).is_dir()) {
        return Ok(command("cargo"));
    }
    let prefix = cache_folder().join("wasm");
    if !prefix.join("lib/rustlib").join(WASM_TARGET).is_dir() {
        finish(command("micromamba").args(["create", "-qy", "-c", "conda-forge", "-p"]).arg(&prefix).args(CONDA_RUST))
            .with_context(|| format!("the npm package needs `rustup target add {WASM_TARGET}`, or micromamba"))?;
    }
    let mut cargo = command(prefix.join("bin/cargo"));
    put_first_on_path(&mut cargo, prefix.join("bin"))?;
    Ok(cargo)
}

/// The program that merges profiles, which must be of rustc's own LLVM: rustup's if it is there, or else conda-forge's.
pub fn llvm_profdata() -> anyhow::Result<PathBuf> {
    let ask = |args: &[&str]| -> anyhow::Result<String> {
        Ok(String::from_utf8(run(command("rustc").args(args), &[]).map_err(anyhow::Error::msg)?)?)
    };
    let name = format!("bin/llvm-profdata{EXE_SUFFIX}");
    let own = Path::new(ask(&["--print", "target-libdir"])?.trim()).with_file_name(&name);
    if own.is_file() {
        return Ok(own);
    }
    let about = ask(&["-vV"])?;
    let major = about.split_once("LLVM version: ").and_then(|(_, version)| version.split('.').next());
    let major = major.context("rustc names no version of LLVM")?;
    let prefix = cache_folder().join(format!("llvm-{major}"));
    if !prefix.join(&name).is_file() {
        let mut create = command("micromamba");
        finish(
            create.args(["create", "-qy", "-c", "conda-forge", "-p"]).arg(&prefix).arg(format!("llvm-tools={major}")),
        )
        .context("profile-guided optimization needs `rustup component add llvm-tools`, or micromamba")?;
    }
    Ok(prefix.join(name))
}

/// Makes a virtual environment if there is none, and returns its Python.
fn virtual_environment(folder: &Path) -> anyhow::Result<PathBuf> {
    let (system, own) = if cfg!(windows) { ("python", "Scripts/python.exe") } else { ("python3", "bin/python") };
    if !folder.join(own).is_file() {
        finish(command(system).args(["-m", "venv"]).arg(folder))?;
    }
    Ok(folder.join(own))
}

/// Installs a wheel into a virtual environment, and returns its Python.
pub fn install_wheel(wheel: &Path, folder: &Path) -> anyhow::Result<PathBuf> {
    let python = virtual_environment(folder)?;
    finish(command(&python).args(PIP_INSTALL).args(["--no-index", "--force-reinstall"]).arg(wheel))?;
    Ok(python)
}

/// Installs maturin, mypy and ruff, and returns what gives a command for one.
pub fn python_tools() -> anyhow::Result<impl Fn(&str) -> Command> {
    let python = virtual_environment(&cache_folder().join("python"))?;
    finish(command(&python).args(PIP_INSTALL).args(PYTHON_TOOLS))?;
    Ok(move |name: &str| command(python.with_file_name(format!("{name}{EXE_SUFFIX}"))))
}

pub fn npm() -> Command {
    command(if cfg!(windows) { "npm.cmd" } else { "npm" })
}

/// Installs what the root's `package.json` lists, and returns what gives a command for one of its programs.
pub fn node_tools() -> anyhow::Result<impl Fn(&str) -> Command> {
    finish(npm().args(["install", "--ignore-scripts", "--no-save", "--loglevel=error"]))?;
    Ok(|name: &str| {
        let mut npm = npm();
        npm.args(["exec", "--no", "--", name]);
        npm
    })
}
