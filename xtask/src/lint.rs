//! Runs the linters and type checkers of all Python and JavaScript.

use crate::shell::finish;
use crate::toolchains::{node_tools, python_tools};

pub fn run() -> anyhow::Result<()> {
    let (python, node) = (python_tools()?, node_tools()?);
    finish(python("ruff").args(["check", "--quiet"]))?;
    finish(python("ruff").args(["format", "--check", "--quiet", "--exclude=*.md"]))?;
    finish(python("mypy").args(["--strict", "--exclude-gitignore", "."]))?;
    finish(&mut node("eslint"))?;
    finish(node("tsc").args(["--project", "packages/npm", "--noEmit"]))
}
