//! Names for the slots.

use super::slot::Slot;
use crate::grammar::text_words;
use crate::io::Variable;
use crate::ir::Id;
use crate::link::names::{add_words, name_bearer, resolve, vector_name};
use crate::link::stage::Stages;
use crate::link::table::{Boundary, Side};

/// Longer names of packed varyings are cut.
const LONGEST_NAME: usize = 96;

/// Names each slot after its sources. Translators link by name, so no other global of any side may have it.
pub(super) fn slot_names(stages: &Stages, boundary: &Boundary, slots: &mut [Slot]) {
    let mut taken = Vec::with_capacity(16);
    for Side { shader, direction } in boundary.sides() {
        let module = stages.get(shader).0;
        let ours = &stages[shader].side(direction).variables;
        let goes = |variable: &Variable| {
            variable
                .cells(module)
                .next()
                .and_then(|cell| boundary.find(cell))
                .is_some_and(|lane| boundary.pin(lane).is_none())
        };
        let stays = |&id: &Id| !ours.iter().any(|variable| variable.id == id && goes(variable));
        for variable in module.global_variables().filter(stays) {
            let block = module.pointee(variable).map(|ty| module.innermost_element(ty));
            taken.extend([variable].into_iter().chain(block).filter_map(|id| module.name_words(id)));
        }
    }
    for index in 0..slots.len() {
        let is_global = |name: &str| taken.iter().any(|words| text_words(name).eq(words.iter().copied()));
        // SPIRV-Cross tells globals of one name apart as `name_1`, `name_2` and so on.
        let is_taken = |name: &str| {
            let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit()).strip_suffix('_');
            is_global(name) || stem.is_some_and(is_global) || slots[..index].iter().any(|earlier| earlier.name == name)
        };
        let mut name = name_of_sources(stages, boundary, &slots[index]);
        let stem = name.len();
        for number in 2.. {
            if name.is_empty() || !is_taken(&name) {
                break;
            }
            name = format!("{}_v{number}", &name[..stem]);
        }
        slots[index].name = name;
    }
}

/// Empty if none of them has a name.
fn name_of_sources(stages: &Stages, boundary: &Boundary, slot: &Slot) -> String {
    let (mut name, mut last) = (String::new(), None);
    for lane in slot.lanes.iter().map(|&lane| &boundary.lanes[lane]) {
        let (module, variable, _) = resolve(stages, &lane.origin);
        let source = (lane.origin.variable, lane.origin.leaf, lane.is_moved);
        if last != Some(source) && name_bearer(module, variable).is_some() {
            last = Some(source);
            add_words(&mut name, &vector_name(stages, lane));
        }
    }
    if name.starts_with(|first: char| first.is_ascii_digit()) || name.starts_with("gl_") {
        name.insert_str(0, "v_");
    }
    name.truncate(LONGEST_NAME);
    name.truncate(name.trim_end_matches('_').len());
    name
}
