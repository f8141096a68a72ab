//! Merging, splitting and shrinking accesses, and combining barriers.

use insta::assert_snapshot;

use crate::Stage;
use crate::backend::Target;
use crate::backend::memory::{combine_barriers, shrink_loads, split_memory, vectorize_memory};
use crate::io::{Modes, scalarize_io};
use crate::ir::{Id, Lane, Module, Op, Progress};
use crate::testing::{assert_unchanged, main_of, parse};

fn program(code: &str) -> String {
    format!(
        "%Words = TypeRuntimeArray u32 [ArrayStride 4]
        %Buffer = TypeStruct %Words [Block] [0: Offset 0]
        %a = Variable ptr<StorageBuffer, %Buffer> [DescriptorSet 0, Binding 0]
        %b = Variable ptr<StorageBuffer, %Buffer> [DescriptorSet 0, Binding 1]
        {code}"
    )
}

#[track_caller]
fn after(code: &str, pass: impl FnMut(&mut Module) -> Progress) -> String {
    super::body(&program(code), pass)
}

fn vectorize(module: &mut Module) -> Progress {
    vectorize_memory(module, false, Target::scalar().legal_access)
}

fn words_only(module: &mut Module) -> Progress {
    split_memory(module, Target::vec4().legal_access)
}

#[test]
fn loads_merge_upwards_and_stores_downwards() {
    let code = "
        %z = load_memory f32 storage %a base=12
        %x = load_memory f32x2 storage %a
        store_memory storage %b base=4 value=%z
        %sum = FAdd f32 %z %z
        store_memory storage %b value=%sum";
    assert_snapshot!(after(code, vectorize), @"
    %0 = load_memory f32x4 storage %a
    %x = VectorShuffle f32x2 %0 %0 0 1
    %z = CompositeExtract f32 %0 3
    %sum = FAdd f32 %z %z
    %1 = CompositeExtract f32 %0 3
    %2 = CompositeConstruct f32x2 %sum %1
    store_memory storage %b value=%2
    ");
}

#[test]
fn sees_constants_inside_offsets_and_mixes_types() {
    let code = "
        %i = load_memory u32 storage %b
        %first = IMul u32 %i 4u
        %next = IAdd u32 %i 1u
        %second = ShiftLeftLogical u32 %next 2u
        %x = load_memory f32 storage %a offset=%first align=4
        %y = load_memory u16x2 storage %a offset=%second align=4";
    assert_snapshot!(after(code, vectorize), @"
    %i = load_memory u32 storage %b
    %first = IMul u32 %i 4u
    %next = IAdd u32 %i 1u
    %second = ShiftLeftLogical u32 %next 2u
    %0 = load_memory u32x2 storage %a offset=%first align=4
    %1 = CompositeExtract u32 %0 0
    %x = Bitcast f32 %1
    %2 = CompositeExtract u32 %0 1
    %3 = UConvert u16 %2
    %4 = CompositeExtract u32 %0 1
    %5 = ShiftRightLogical u32 %4 16u
    %6 = UConvert u16 %5
    %y = CompositeConstruct u16x2 %3 %6
    ");
}

#[test]
fn the_closure_decides() {
    let code = "
        %x = load_memory f32 storage %a base=4
        %y = load_memory f32 storage %a base=8
        %z = load_memory f32 storage %a base=12";
    assert_snapshot!(after(code, |module| vectorize_memory(module, false, Target::vec4().legal_access)), @"
    %x = load_memory f32 storage %a base=4
    %0 = load_memory f32x2 storage %a base=8
    %y = CompositeExtract f32 %0 0
    %z = CompositeExtract f32 %0 1
    ");
    assert_unchanged(Stage::Compute, &program(code), |module| vectorize_memory(module, false, |_| false));
}

#[test]
fn loads_do_not_cross_what_may_change_them() {
    let obstacles = [
        "store_memory storage %a base=4 value=1u",
        "store_memory storage %b base=64 value=1u",
        "store_memory storage %a offset=%x align=4 value=1u",
        "%old = atomic u32 AtomicIAdd storage %a base=4 value=1u scope=1",
        "%old = atomic u32 AtomicLoad storage %b scope=1 ordering=66 restrict",
        "MemoryBarrier 1u 72u",
        "ControlBarrier 2u 2u 264u",
    ];
    for obstacle in obstacles {
        let code = format!("%x = load_memory u32 storage %a \n {obstacle} \n %y = load_memory u32 storage %a base=4");
        assert_unchanged(Stage::Compute, &program(&code), vectorize);
    }
}

#[test]
fn stores_do_not_cross_what_may_see_them_nor_cover_holes() {
    let obstacles = ["%x = load_memory u32 storage %a", "%x = load_memory u32 storage %b", "MemoryBarrier 1u 72u"];
    for obstacle in obstacles {
        let code = format!("store_memory storage %a value=1u \n {obstacle} \n store_memory storage %a base=4 value=2u");
        assert_unchanged(Stage::Compute, &program(&code), vectorize);
    }
    for second in ["base=8", "base=4 volatile", "base=4 coherent scope=1"] {
        let code = format!("store_memory storage %a value=1u \n store_memory storage %a {second} value=2u");
        assert_unchanged(Stage::Compute, &program(&code), vectorize);
    }
}

#[test]
fn a_load_does_not_move_up_past_a_store_that_moves_down() {
    let code = "
        store_memory storage %a base=4 value=7u
        %next = load_memory u32 storage %a base=8
        store_memory storage %a value=9u
        %seven = load_memory u32 storage %a base=4";
    assert_snapshot!(after(code, vectorize), @"
    %next = load_memory u32 storage %a base=8
    store_memory storage %a value=u32x2(9, 7)
    %seven = load_memory u32 storage %a base=4
    ");
}

/// Runs accesses at constant offsets. Gives the operand of each `Not`, and then the words of the buffer.
fn run_accesses(module: &Module) -> Vec<u64> {
    let (mut words, mut seen) = (vec![100, 101, 102], Vec::new());
    let mut loads: Vec<(Id, Vec<u64>)> = Vec::new();
    for inst in module.func_insts(main_of(module)) {
        let lanes = |value: Id| -> Vec<u64> {
            let loaded = |lane: Lane| loads.iter().find(|load| load.0 == lane.value).unwrap().1[lane.index as usize];
            module.lanes_of(value).iter().map(|&lane| module.lane_bits(lane).unwrap_or_else(|| loaded(lane))).collect()
        };
        if let Some(access) = module.access(inst) {
            let words = &mut words[access.base as usize / 4..][..module.lane_count(access.ty) as usize];
            match access.value {
                Some(value) => words.copy_from_slice(&lanes(value)),
                None => loads.push((inst, words.to_vec())),
            }
        } else if module.op(inst) == Op::Not {
            seen.extend(lanes(module.arg(inst, 0)));
        }
    }
    [seen, words].concat()
}

#[test]
fn every_order_of_four_accesses_to_three_words_keeps_its_meaning() {
    const LENGTH: u32 = 4;
    for order in 0..6_u32.pow(LENGTH) {
        let line = |step: u32| match order / 6_u32.pow(step) % 6 {
            word @ 0..3 => format!("store_memory storage %a base={} value={step}u", 4 * word),
            word => format!("%{step} = load_memory u32 storage %a base={} \n Not u32 %{step}", 4 * (word - 3)),
        };
        let code = (0..LENGTH).map(line).collect::<Vec<_>>().join("\n");
        let mut module = parse(Stage::Compute, &program(&code));
        let expected = run_accesses(&module);
        vectorize(&mut module);
        assert_eq!(run_accesses(&module), expected, "{code}\n{module}");
    }
}

#[test]
fn accesses_cross_what_is_known_to_lie_elsewhere() {
    let code = "
        %x = load_memory u32 storage %a
        store_memory storage %a base=16 value=1u
        store_memory storage %b value=1u restrict
        %y = load_memory u32 storage %a base=4
        store_memory storage %a base=20 value=2u";
    assert_snapshot!(after(code, vectorize), @"
    %0 = load_memory u32x2 storage %a
    %x = CompositeExtract u32 %0 0
    %y = CompositeExtract u32 %0 1
    store_memory storage %b value=1u restrict
    store_memory storage %a base=16 value=u32x2(1, 2)
    ");
}

#[test]
fn robust_access_merges_only_where_the_offset_cannot_wrap() {
    let code = "
        %i = load_memory u32 storage %b
        %x = load_memory u32 storage %a offset=%i base=4 align=8 misalign=4
        %y = load_memory u32 storage %a offset=%i base=8 align=8
        %z = load_memory u32 storage %a offset=%i base=12 align=8 misalign=4";
    assert_snapshot!(after(code, |module| vectorize_memory(module, true, |_| true)), @"
    %i = load_memory u32 storage %b
    %x = load_memory u32 storage %a offset=%i base=4 align=8 misalign=4
    %0 = load_memory u32x2 storage %a offset=%i base=8 align=8
    %y = CompositeExtract u32 %0 0
    %z = CompositeExtract u32 %0 1
    ");
}

#[test]
fn splits_by_size_and_alignment() {
    let code = "
        %v = load_memory f32x4 storage %a base=4
        %d = load_memory f64 storage %a base=32
        store_memory storage %b base=8 value=%v";
    assert_snapshot!(after(code, words_only), @"
    %0 = load_memory f32 storage %a base=4
    %1 = load_memory f32x2 storage %a base=8
    %2 = load_memory f32 storage %a base=16
    %v = CompositeConstruct f32x4 %0 %1 %2
    %3 = load_memory u32x2 storage %a base=32
    %4 = CompositeExtract u32 %3 0
    %5 = CompositeExtract u32 %3 1
    %d = Bitcast f64 %3
    %6 = CompositeExtract f32 %1 0
    %7 = CompositeConstruct f32x2 %0 %6
    store_memory storage %b base=8 value=%7
    %8 = CompositeExtract f32 %1 1
    %9 = CompositeConstruct f32x2 %8 %2
    store_memory storage %b base=16 value=%9
    ");
}

#[test]
fn narrow_accesses_take_the_word_around_them() {
    let code = "
        %i = load_memory u32 storage %b
        %h = load_memory u16 storage %a offset=%i align=2
        store_memory storage %a base=6 value=%h";
    assert_snapshot!(after(code, words_only), @"
    %i = load_memory u32 storage %b
    %0 = BitwiseAnd u32 %i 3u
    %1 = ShiftLeftLogical u32 %0 3u
    %2 = BitwiseAnd u32 %i 4294967292u
    %3 = load_memory u32 storage %a offset=%2 align=4
    %4 = ShiftRightLogical u32 %3 %1
    %h = UConvert u16 %4
    %5 = UConvert u32 %h
    %6 = ShiftLeftLogical u32 65535u 16u
    %7 = Not u32 %6
    %8 = BitwiseAnd u32 %5 65535u
    %9 = ShiftLeftLogical u32 %8 16u
    %10 = atomic u32 AtomicAnd storage %a base=4 value=%7 scope=1
    %11 = atomic u32 AtomicOr storage %a base=4 value=%9 scope=1
    ");
}

#[test]
fn an_aligned_word_is_always_legal() {
    let code = program("%x = load_memory f32 storage %a");
    assert_unchanged(Stage::Compute, &code, |module| split_memory(module, |_| false));
}

#[test]
fn loads_shrink_to_their_live_lanes() {
    let code = "
        %v = load_memory f32x4 storage %a
        %middle = VectorShuffle f32x2 %v %v 2 1
        store_memory storage %b value=%middle";
    assert_snapshot!(after(code, |module| shrink_loads(module, |_| true)), @"
    %0 = load_memory f32x2 storage %a base=4
    %v = VectorShuffle f32x4 %0 %0 0 0 1 1
    %middle = VectorShuffle f32x2 %v %v 2 1
    store_memory storage %b value=%middle
    ");
}

#[test]
fn scalarize_io_and_its_filter_see_explicit_memory() {
    let code = "
        %v = load_memory f32x2 storage %a base=8
        store_memory storage %b value=%v";
    assert_snapshot!(after(code, |module| scalarize_io(module, Modes::SSBO, |_, access| !access.is_store)), @"
    %0 = load_memory f32 storage %a base=8
    %1 = load_memory f32 storage %a base=12
    %v = CompositeConstruct f32x2 %0 %1
    store_memory storage %b value=%v
    ");
}

#[test]
fn barriers_combine_until_an_access_comes_between() {
    let code = "
        MemoryBarrier 1u 68u
        %n = IAdd u32 1u 2u
        MemoryBarrier 2u 258u
        ControlBarrier 2u 4u 0u
        store_memory storage %a value=%n
        MemoryBarrier 2u 264u";
    assert_snapshot!(after(code, combine_barriers), @"
    %n = IAdd u32 1u 2u
    ControlBarrier 2u 1u 328u
    store_memory storage %a value=%n
    MemoryBarrier 2u 264u
    ");
}
