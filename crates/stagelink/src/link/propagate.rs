//! Gives consumers the value of each lane that is always the same constant, or never written.

use smallvec::SmallVec;

use super::boundary::{self, Boundary};
use super::stages::Stages;
use crate::analysis::Liveness;
use crate::ir::{Builder, Id, Io, Lane, Lanes, Module, Op, Scalar, ScalarKind};
use crate::report::Fate;

/// The values that a lane may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Known {
    Unwritten,
    Constant(u64),
    Varies,
}

impl Known {
    fn or(self, other: Known) -> Known {
        match (self, other) {
            (Known::Unwritten, known) | (known, Known::Unwritten) => known,
            _ if self == other => self,
            _ => Known::Varies,
        }
    }
}

/// Returns whether a consumer changed.
pub(super) fn constants(stages: &mut Stages, boundary: &mut Boundary) -> bool {
    boundary.refresh(stages);
    let values = known_values(stages, boundary);
    let mut constants = vec![None; boundary.lanes.len()];
    for (index, value) in values.into_iter().enumerate() {
        if value == Known::Varies || !boundary.is_transparent(index) || boundary.sample_keeper == Some(index) {
            continue;
        }
        let lane = &mut boundary.lanes[index];
        (constants[index], lane.fate) = match value {
            Known::Constant(bits) => (Some(bits), Some(Fate::Constant(spell(lane.scalar, bits)))),
            _ => (Some(0), Some(Fate::Unwritten)),
        };
    }
    constants.iter().any(Option::is_some)
        && replace_loads(stages, boundary, |b, lane, io| constants[lane].map(|bits| b.constant(io.ty, bits)))
}

/// For each lane, whether every producer leaves one constant in it or nothing.
pub(super) fn constant_lanes(stages: &Stages, boundary: &Boundary) -> Vec<bool> {
    known_values(stages, boundary).into_iter().map(|value| value != Known::Varies).collect()
}

fn known_values(stages: &Stages, boundary: &Boundary) -> Vec<Known> {
    let start = |lane: &boundary::Lane| if lane.uses.has_hidden_stores { Known::Varies } else { Known::Unwritten };
    let mut values: Vec<Known> = boundary.lanes.iter().map(start).collect();
    for &producer in &boundary.producers {
        let stores = boundary.stores(stages, producer);
        for (value, stores) in values.iter_mut().zip(&stores) {
            *value = stores.iter().fold(*value, |value, store| value.or(known(stages.get(producer).0, store.1)));
        }
    }
    values
}

/// Looks through phis and selections, since a lane may be constant where its vector is not.
fn known(module: &Module, lane: Lane) -> Known {
    const MOST_VISITED: usize = 64;
    let mut result = Known::Unwritten;
    let mut seen: SmallVec<[Lane; 8]> = smallvec::smallvec![lane];
    let mut next = 0;
    while let Some(&lane) = seen.get(next).filter(|_| result != Known::Varies) {
        next += 1;
        match module.op(lane.value) {
            Op::Unwritten => {}
            op @ (Op::Phi | Op::Select) if seen.len() + module.arg_count(lane.value) <= MOST_VISITED => {
                for arg in module.args(lane.value).skip(usize::from(op == Op::Select)) {
                    let source = module.source_of(Lane::new(arg, lane.index));
                    seen.extend((!seen.contains(&source)).then_some(source));
                }
            }
            _ => result = result.or(module.lane_bits(lane).map_or(Known::Varies, Known::Constant)),
        }
    }
    result
}

fn spell(scalar: Scalar, bits: u64) -> String {
    match (scalar.kind, scalar.bits) {
        (ScalarKind::Float, 64) => format!("{:?}", scalar.float_value(bits)),
        (ScalarKind::Float, _) => format!("{:?}", scalar.float_value(bits) as f32),
        (ScalarKind::Int, _) => scalar.sign_extend(bits).to_string(),
        _ => bits.to_string(),
    }
}

/// Offers `value` each live lane of the consumers' direct loads, as the boundary's lane and a scalar load of it.
/// Returns whether it gave a value for any.
pub(super) fn replace_loads(
    stages: &mut Stages,
    boundary: &Boundary,
    mut value: impl FnMut(&mut Builder<'_>, usize, &Io) -> Option<Id>,
) -> bool {
    let mut changed = false;
    for &consumer in &boundary.consumers {
        let (module, shader) = stages.get_mut(consumer);
        let mut replaced = false;
        for access in shader.accesses.iter().filter(|access| access.io.is_input() && access.io.offset.is_none()) {
            let io = module.io(access.inst).expect("the survey is current");
            let mut b = module.before(access.inst);
            let mut offer = |index: u32| {
                let (lane, load) = (boundary.lane_of(&b, &io, index)?, io.lane(&b, index));
                Some((index, Lane::scalar(value(&mut b, lane, &load)?)))
            };
            let values: SmallVec<[(u32, Lane); 4]> = access.lane_indices().filter_map(&mut offer).collect();
            if values.is_empty() {
                continue;
            }
            replace_lanes(&mut b, access.inst, &values, values.len() < access.lanes.count_ones() as usize);
            replaced = true;
        }
        if replaced {
            (shader.is_dirty, changed) = (true, true);
            shader.survey(module, Some(Liveness::new(module, shader.func)));
        }
    }
    changed
}

/// Gives some lanes of the instruction behind the builder new values. Without `keeps_rest`, its others are dead.
pub(super) fn replace_lanes(b: &mut Builder<'_>, inst: Id, values: &[(u32, Lane)], keeps_rest: bool) {
    let rest = (keeps_rest && values.len() < b.width(inst) as usize).then(|| b.duplicate(inst));
    rest.into_iter().for_each(|rest| b.insert(rest));
    let ty = b.ty(inst);
    let pick = |index: u32| match values.iter().find(|found| found.0 == index) {
        Some(found) => found.1,
        None => rest.map_or(values[0].1, |rest| Lane::new(rest, index)),
    };
    let lanes: Lanes = (0..b.width(inst)).map(pick).collect();
    let whole = b.gather(&lanes);
    debug_assert_eq!(b.ty(whole), ty);
    b.replace(inst, whole);
}
