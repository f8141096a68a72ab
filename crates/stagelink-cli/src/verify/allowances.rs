//! What a report says that the linker was allowed to change, in the verifier's terms.

use stagelink::Stage;
use stagelink::report::{self, Report};
use stagelink_verify::{ErrorBound, FixedUniform, RoundedVarying, UniformSource};

pub fn fixed_uniforms(report: &Report) -> Vec<FixedUniform> {
    let mut all = Vec::new();
    for uniform in &report.fixed_uniforms {
        let source = match uniform.source {
            report::UniformSource::Binding { set, binding } => UniformSource::Binding(set, binding),
            report::UniformSource::PushConstants => UniformSource::PushConstants,
            report::UniformSource::Location(location) => UniformSource::Location(location),
        };
        all.extend(uniform.scalars.iter().map(|it| FixedUniform {
            source,
            offset: it.offset,
            bytes: it.bytes.clone(),
        }));
    }
    all
}

pub fn rounded_varyings(report: &Report) -> Vec<RoundedVarying> {
    let rasterized = report.boundaries.iter().filter(|boundary| boundary.consumer == Some(Stage::Fragment));
    let lanes = rasterized.flat_map(|boundary| &boundary.varyings).flat_map(|varying| &varying.lanes);
    let rounded = |lane: &report::Lane| {
        let (place, bound) = lane.before.zip(lane.error_bound)?;
        let bound = ErrorBound { relative: bound.relative, absolute: bound.absolute };
        Some(RoundedVarying { location: place.location, component: place.component, bound })
    };
    lanes.filter_map(rounded).collect()
}
