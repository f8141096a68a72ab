//! Checks that each input that is read has an output, and that their names do not tell of a mix-up.

use crate::io::{Cell, Direction, Variable};
use crate::link::Options;
use crate::link::ids::ShaderId;
use crate::link::names::{name_bearer, type_name, variable_name};
use crate::link::stage::Stages;
use crate::link::table::Boundary;
use crate::{Error, ErrorKind};

/// The consumers must be clean, so that only live reads count.
pub(in crate::link) fn check(stages: &Stages, boundary: &Boundary, options: &Options) -> Result<(), Error> {
    for &(producer, consumer) in &boundary.edges {
        let ((source, producer), (module, consumer)) = (stages.get(producer), stages.get(consumer));
        let loaded = consumer.accesses_of(module, Direction::Input).flat_map(|access| access.cells(module));
        let is_checked =
            |cell: &Cell| cell.built_in.is_none() && boundary.frozen.is_none_or(|frozen| cell.location < frozen.from);
        for cell in loaded.map(|read| read.1).chain(consumer.unlowered_input_cells(module)).filter(is_checked) {
            let Some((variable, leaf, _)) = consumer.inputs.find(cell) else { continue };
            let input = &consumer.inputs.variables[variable];
            let wanted = module.scalar(input.leaves[leaf].access.ty);
            let output = producer.outputs.leaf_at(cell);
            let problem = match output.and_then(|leaf| Some((source.scalar(leaf.access.ty)?, leaf.access.ty))) {
                Some((found, _))
                    if wanted
                        .is_some_and(|wanted| wanted.bits == found.bits && wanted.is_float() == found.is_float()) =>
                {
                    continue;
                }
                Some((_, ty)) => format!("the {} stage writes a {} there", producer.stage, type_name(source, ty)),
                None if options.target.abilities().allows_unmatched_inputs => continue,
                None => format!("the {} stage has no output there", producer.stage),
            };
            let (name, ty) = (variable_name(module, input), type_name(module, input.ty));
            let place = format!("location {}, component {}", cell.location, cell.component);
            let message = format!("the {} stage reads {ty} {name:?} at {place}, but {problem}", consumer.stage);
            return Err(Error::new(ErrorKind::Mismatch, message).in_input(consumer.module));
        }
    }
    Ok(())
}

/// A warning if an input is fed by an output of another name, while the output of its own name lies elsewhere.
/// That happens when a compiler assigns locations to each stage alone, in the order of declaration.
pub(in crate::link) fn crossed_names(stages: &Stages, producer: ShaderId, consumer: ShaderId) -> Option<String> {
    let ((source, producer), (module, consumer)) = (stages.get(producer), stages.get(consumer));
    let output_name = |output: &Variable| source.name_words(name_bearer(source, output)?);
    consumer.inputs.variables.iter().find_map(|input| {
        let (location, name) = (input.location?, module.name_words(name_bearer(module, input)?)?);
        let feeder = &producer.outputs.variables[producer.outputs.find(input.cells(module).next()?)?.0];
        if output_name(feeder)? == name {
            return None;
        }
        let elsewhere = producer.outputs.variables.iter().find(|output| output_name(output) == Some(name))?;
        let (wanted, found) = (variable_name(module, input), variable_name(source, feeder));
        Some(format!(
            "the {} stage reads {wanted:?} at location {location}, but the {} stage writes {found:?} there, and \
             {wanted:?} at location {}",
            consumer.stage, producer.stage, elsewhere.location?,
        ))
    })
}
