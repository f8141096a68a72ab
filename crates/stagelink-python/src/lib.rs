//! `stagelink._native`, which `packages/python` wraps.

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use pyo3::pybacked::{PyBackedBytes, PyBackedStr};
use pyo3::types::{PyBytes, PyString};
use stagelink::report::json::Document;
use stagelink_sources::{Code, LinkError, Output, link_in_memory};

pyo3::create_exception!(
    _native,
    Failure,
    PyException,
    "Its arguments are the kind, the message, the input and the position."
);

#[derive(FromPyObject)]
enum Given {
    Wgsl(PyBackedStr),
    Spirv(PyBackedBytes),
}

impl Given {
    fn code(&self) -> Code<'_> {
        match self {
            Given::Wgsl(text) => Code::Wgsl(text),
            Given::Spirv(bytes) => Code::Spirv(bytes),
        }
    }
}

fn raise(LinkError { kind, message, input, position, .. }: LinkError) -> PyErr {
    Failure::new_err((format!("{kind:?}"), message, input, position))
}

/// The linked modules, and the report as JSON.
#[pyfunction]
fn link(
    py: Python<'_>,
    modules: Vec<(Given, Vec<String>)>,
    settings: Vec<(String, String)>,
) -> PyResult<(Vec<Bound<'_, PyAny>>, String)> {
    let modules: Vec<_> = modules.iter().map(|(given, entries)| (given.code(), entries.as_slice())).collect();
    let (outputs, report) = py.detach(|| link_in_memory(&modules, &settings)).map_err(raise)?;
    let to_python = |output: &Output| match output {
        Output::Spirv(_) => PyBytes::new(py, output.bytes()).into_any(),
        Output::Wgsl(text) => PyString::new(py, text).into_any(),
    };
    let report = serde_json::to_string(&Document::new(&report)).expect("a report has only string keys");
    Ok((outputs.iter().map(to_python).collect(), report))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add("Failure", module.py().get_type::<Failure>())?;
    module.add_function(wrap_pyfunction!(link, module)?)
}
