//! Passes are found by name, and the manager catches one that misbehaves.

use super::{Analyses, Pass, PassManager, list};
use crate::ir::{Keeps, Module, Op, Progress};
use crate::testing::{bare, main_of, parse};
use crate::{ErrorKind, Stage};

const COPY: &str = "%in = Variable ptr<Input, f32x2> [Location 0]
                    %out = Variable ptr<Output, f32x2> [Location 0]
                    %v = Load f32x2 %in
                    Store %out %v";

fn guard_the_store(module: &mut Module, keeps: Keeps) -> Progress {
    module.rewrite(keeps, |b, inst| {
        (b.op(inst) == Op::Store).then(|| {
            let boolean = b.scalar_type(crate::ir::Scalar::BOOL);
            let always = b.constant(boolean, 1);
            b.if_then(always, |b| b.insert(inst));
            inst
        })
    })
}

#[test]
fn a_pass_gets_its_options_and_lowered_io() {
    let mut module = parse(Stage::Vertex, COPY);
    let pass: Pass = "scalarize-io=inputs,ssbo".parse().unwrap();
    assert!(PassManager::new(&mut module).validate_each(true).run(&pass).unwrap().changed());
    insta::assert_snapshot!(bare(&module), @"
    %in = Variable ptr<Input, f32x2> [Location 0]
    %out = Variable ptr<Output, f32x2> [Location 0]
    %0 = load_input f32 location=0
    %1 = load_input f32 location=0 component=1
    %v = CompositeConstruct f32x2 %0 %1
    store_output %v location=0
    ");
}

#[test]
fn every_pass_takes_each_option_that_it_lists() {
    for info in list() {
        for option in info.options().into_iter().chain(info.default_options()) {
            let pass: Pass = format!("{}={}", info.name(), option.replace("=N", "=8")).parse().unwrap();
            let mut module = parse(Stage::TessControl, "");
            assert_eq!(PassManager::new(&mut module).validate_each(true).run(&pass), Ok(Progress::NONE));
        }
    }
}

#[test]
fn only_the_switches_that_are_given_are_on() {
    let switches = |text: &str| ["vec4", "robust"].map(|switch| text.parse::<Pass>().unwrap().has(switch));
    assert_eq!(switches("vectorize-memory"), [false, false]);
    assert_eq!(switches("vectorize-memory=robust"), [false, true]);
    assert_eq!(switches("vectorize-memory=robust,vec4"), [true, true]);
    assert_eq!(switches("split-memory=vec4"), [true, false]);
}

#[test]
fn wrong_names_and_options_are_explained() {
    let texts =
        ["scalarize", "lower-io=inputs", "vectorize-io=ubo", "optimize=", "lower-indirect-indexing=max-length=0"];
    let errors = texts.map(|text| text.parse::<Pass>().unwrap_err());
    assert!(errors.iter().all(|error| error.kind() == ErrorKind::Options));
    insta::assert_snapshot!(errors.map(|error| error.to_string()).join("\n"), @r#"
    no pass is called "scalarize"; there are lower-io, fold-io-offsets, scalarize-io, scalarize-io-variables, vectorize-io, combine-stores, io-to-temporaries, lower-indirect-io-loads, lower-indirect-indexing, optimize, freeze-specializations, lower-subgroups, lower-projection, lower-fetch-offsets, lower-gather-offsets, lower-sample-offsets, lower-gradients, lower-cube-coordinates, lower-size-levels, lower-descriptors, lower-system-values, lower-compute-ids, lower-wide-io, count-vertices, clamp-vertex-indices, force-per-sample, offsets-to-sixteenths, assign-slots, share-constant-tables, lower-constant-data, lower-scratch, lower-memory, combine-barriers, shrink-loads, vectorize-memory, split-memory, reduce-uniform-atomics, mark-uniform-loads, fold-uniform-subgroup-operations, lower-subgroup-operations, lower-vector-functions, split-composites, scalarize-arithmetic, lower-constant-division, lower-operations, lower-int64, fuse-multiply-add, hoist-loop-invariants, lower-register-arrays, lower-booleans, leave-ssa
    lower-io takes no options
    vectorize-io has no option "ubo"; it takes inputs, outputs
    optimize has no option ""; it takes fast-math, exact
    lower-indirect-indexing takes a max-length from 1 to 1024
    "#);
}

#[test]
fn a_pass_that_misbehaves_is_named() {
    let passes: [fn(&mut Module) -> Progress; 4] = [
        |module| module.rewrite(Keeps::CONTROL_FLOW, |b, inst| (b.op(inst) == Op::Load).then(|| b.uint(1))),
        |module| Progress::new(!crate::io::lower_io(module).changed(), Keeps::NONE),
        |_| Progress::new(true, Keeps::NONE),
        |module| Progress::new(guard_the_store(module, Keeps::NONE).changed(), Keeps::CONTROL_FLOW),
    ];
    let errors = passes.map(|pass| {
        let mut module = parse(Stage::Vertex, COPY);
        let error = PassManager::new(&mut module).validate_each(true).run_custom("mine", |m, _| pass(m)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Internal);
        error.to_string()
    });
    insta::assert_snapshot!(errors.join("\n"), @"
    the pass `mine` left invalid IR: the operands or the result have the wrong types: `Store %out 1u`
    the pass `mine` changed the IR but reported no progress
    the pass `mine` reported progress but changed nothing
    the pass `mine` changed the control flow but reported `Keeps::CONTROL_FLOW`
    ");
}

#[test]
fn a_walker_that_splits_blocks_cannot_keep_the_control_flow() {
    let mut module = parse(Stage::Vertex, COPY);
    let mut manager = PassManager::new(&mut module).validate_each(true);
    let error = manager.run_custom("mine", |m, _| guard_the_store(m, Keeps::CONTROL_FLOW)).unwrap_err();
    assert!(error.to_string().ends_with("but reported `Keeps::CONTROL_FLOW`"), "{error}");
}

#[test]
fn analyses_last_until_a_pass_spoils_them() {
    let mut module = parse(Stage::Vertex, COPY);
    let func = main_of(&module);
    let mut manager = PassManager::new(&mut module).validate_each(true);
    let ask = |manager: &mut PassManager<'_>, was_cached: bool, blocks: usize| {
        let pass = |module: &mut Module, analyses: &mut Analyses| {
            assert_eq!((!analyses.is_empty(), module.blocks(func).len()), (was_cached, blocks));
            let (first, last) = (module.blocks(func)[0], module.blocks(func)[blocks - 1]);
            assert!(analyses.dominates(module, func, first, last));
            assert_eq!(analyses.immediate_dominator(module, func, last), Some(first).filter(|_| blocks > 1));
            Progress::NONE
        };
        manager.run_custom("ask", pass).unwrap();
    };
    ask(&mut manager, false, 1);
    let zero = |module: &mut Module, _: &mut Analyses| {
        module.rewrite(Keeps::CONTROL_FLOW, |b, inst| {
            let loaded = Some(inst).filter(|&inst| b.op(inst) == Op::Load).map(|inst| b.ty(inst))?;
            Some(b.splat(loaded, 0))
        })
    };
    assert!(manager.run_custom("zero", zero).unwrap().changed());
    ask(&mut manager, true, 1);
    manager.run_custom("guard", |module, _| guard_the_store(module, Keeps::NONE)).unwrap();
    ask(&mut manager, false, 3);
}

#[test]
fn a_pass_can_branch_even_in_a_loop_header() {
    let text = "Branch @loop\n@loop:\n%x = FNegate f32 1.0\nstore_output %x location=0
                LoopMerge @end @loop\nBranchConditional true @loop @end\n@end:";
    let after = crate::testing::run_pass(Stage::Vertex, text, |module| {
        module.rewrite(Keeps::NONE, |b, inst| {
            let x = b.args(inst).next().filter(|_| b.op(inst) == Op::FNegate)?;
            let boolean = b.scalar_type(crate::ir::Scalar::BOOL);
            let is_nan = b.emit(Op::IsNan, boolean, &[x], &[]);
            Some(b.if_else(is_nan, |_| x, |b| b.binary(Op::FSub, x, x)))
        })
    });
    insta::assert_snapshot!(after, @"
    @0:
    Branch @loop
    @loop:
    LoopMerge @end @1
    Branch @1
    @1:
    %0 = IsNan bool 1.0
    SelectionMerge @4
    BranchConditional %0 @2 @3
    @2:
    Branch @4
    @3:
    %1 = FSub f32 1.0 1.0
    Branch @4
    @4:
    %x = Phi f32 1.0 @2 %1 @3
    store_output %x location=0
    BranchConditional true @loop @end
    @end:
    ");
}
