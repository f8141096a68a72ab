//! Makes inputs read as zero where the stage before never writes them.

use smallvec::SmallVec;

use super::footprint::Footprint;
use crate::io::{Cell, reachable_offsets};
use crate::ir::{Builder, Id, Ids, Io, Keeps, Module, Op, Progress, Scalar};

/// Goes by single components. A load with a run-time index becomes selects if only some elements are written.
pub(super) fn zero_unwritten_inputs(module: &mut Module, outputs: &Footprint) -> Progress {
    if outputs.open_from.is_some() {
        return Progress::NONE;
    }
    module.rewrite_io(Keeps::CONTROL_FLOW, |b, inst, io| {
        if !io.is_input() {
            return None;
        }
        let offsets = reachable_offsets(b, &io);
        let unwritten = |lane: u32| -> Vec<u32> {
            let is_unwritten = |&offset: &u32| !outputs.cells.contains(&Cell::of(b, &io.at_offset(offset), lane));
            offsets.iter().copied().filter(is_unwritten).collect()
        };
        let gaps: SmallVec<[Vec<u32>; 4]> = (0..b.lane_count(io.ty)).map(unwritten).collect();
        if gaps.iter().all(Vec::is_empty) {
            return None;
        }
        if gaps.iter().all(|gaps| gaps.len() == offsets.len()) {
            return Some(b.zero(io.ty));
        }
        // A type that may only be stored cannot be put together from lanes.
        if !b.scalar(io.ty).is_some_and(|scalar| b.can_compute_with(scalar)) {
            return None;
        }
        b.new_flags = b.flags(inst);
        let lane_type = b.lane_type(io.ty);
        let zero = b.zero(lane_type);
        let load = |(gaps, lane): (&Vec<u32>, u32)| match io.offset {
            _ if gaps.len() == offsets.len() => zero,
            Some(offset) if !gaps.is_empty() => load_written(b, &io.lane(b, lane), offset, &offsets, gaps),
            _ => b.io(&io.lane(b, lane)),
        };
        let lanes: Ids = gaps.iter().zip(0..).map(load).collect();
        Some(b.vector(&lanes))
    })
}

/// Picks among direct loads of the written elements, and gives zero for the `gaps`.
fn load_written(b: &mut Builder<'_>, io: &Io, index: Id, offsets: &[u32], gaps: &[u32]) -> Id {
    let bool_type = b.scalar_type(Scalar::BOOL);
    let mut value = b.zero(io.ty);
    for &offset in offsets.iter().filter(|offset| gaps.binary_search(offset).is_err()) {
        let (element, offset) = (b.io(&io.at_offset(offset)), b.constant_like(index, offset.into()));
        let is_picked = b.emit(Op::IEqual, bool_type, &[index, offset], &[]);
        value = b.emit(Op::Select, io.ty, &[is_picked, element, value], &[]);
    }
    value
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;
    use crate::Stage;
    use crate::io::Direction;
    use crate::testing::{assert_unchanged, parse, run_pass};

    fn outputs(text: &str) -> Footprint {
        Footprint::new(&parse(Stage::Vertex, text), Direction::Output)
    }

    #[test]
    fn unwritten_components_and_built_ins_become_zero() {
        let outputs = outputs("store_output f32x4(1.0, 2.0, 3.0, 4.0) location=0 mask=xz");
        let text = "
            %at = barycentric_pixel f32x2
            %part = load_interpolated_input f32x3 location=0 barycentric=%at
            %none = load_input u32 location=1 flat
            %layer = load_input i32 built_in=Layer flat
            store_output %part location=0
            store_output %none location=1
            store_output %layer location=2";
        assert_snapshot!(run_pass(Stage::Fragment, text, |module| zero_unwritten_inputs(module, &outputs)), @"
        %at = barycentric_pixel f32x2
        %0 = load_interpolated_input f32 location=0 barycentric=%at
        %1 = load_interpolated_input f32 location=0 component=2 barycentric=%at
        %part = CompositeConstruct f32x3 %0 0.0 %1
        store_output %part location=0
        store_output 0u location=1
        store_output 0 location=2
        ");
    }

    #[test]
    fn a_run_time_index_picks_among_the_written_elements() {
        let outputs = outputs("store_output 1u location=0\nstore_output 1.0 location=1\nstore_output 1.0 location=3");
        let text = "
            %i = load_input u32 location=0 flat
            %x = load_input f32 location=1 offset=%i slots=3 flat
            store_output %x location=0";
        assert_snapshot!(run_pass(Stage::Fragment, text, |module| zero_unwritten_inputs(module, &outputs)), @"
        %i = load_input u32 location=0 flat
        %0 = load_input f32 location=1 flat
        %1 = IEqual bool %i 0u
        %2 = Select f32 %1 %0 0.0
        %3 = load_input f32 location=3 flat
        %4 = IEqual bool %i 2u
        %x = Select f32 %4 %3 %2
        store_output %x location=0
        ");
    }

    #[test]
    fn what_a_variable_or_an_indexed_store_may_write_stays() {
        let initialized = "%out = Variable ptr<Output, f32> 1.0 [Location 2]";
        let indexed = "%i = load_input u32 location=0\nstore_output 1.0 location=0 offset=%i slots=3";
        let of_unknown_size = "
            %n = SpecConstant u32 2 [SpecId 0]
            %out = Variable ptr<Output, array<f32, %n>> [Location 0]
            %first = AccessChain ptr<Output, f32> %out 0
            Store %first 1.0";
        for outputs in [initialized, indexed, of_unknown_size].map(outputs) {
            let text = "%x = load_input f32 location=2 flat";
            assert_unchanged(Stage::Fragment, text, |module| zero_unwritten_inputs(module, &outputs));
        }
    }
}
