//! Takes the shortcuts out of control flow, so that each edge is a statement of a shading language.
//!
//! | Shortcut | Plain form |
//! |---|---|
//! | a merge block that heads a loop | an empty block between them |
//! | a case that shares the default's block | the default alone |
//! | a case that is only an edge to a loop's merge or continue target | a block for it |
//! | a conditional `break` or `continue` in a case, without a construct | an `if` around it |
//! | an `if` in a case whose arms both leave | the second arm behind the `if`, so that the case ends in a jump |
//! | an edge from inside a `switch` to the merge of the loop around it | a `break`, and a test behind the `switch` |

use rustc_hash::FxHashMap;

use super::edges::{ends_in, gather_edges};
use super::repair::repair_uses;
use crate::analysis::{Flow, Structure};
use crate::ir::{Block, Blocks, Func, Id, Ids, Merge, Module, Op, Scalar};

pub(crate) fn make_flow_plain(module: &mut Module, func: Func) -> bool {
    let known = module.block_count();
    let structure = Structure::new(module, func);
    let blocks = module.blocks(func).to_vec();
    let switches: Vec<Block> = blocks.iter().copied().filter(|&block| ends_in(module, block, Op::Switch)).collect();
    let mut changed = false;
    for &header in &blocks {
        separate_merge_from_loop(module, &structure, header);
    }
    for &header in &switches {
        changed |= drop_default_cases(module, header);
    }
    for &block in &blocks {
        give_exits_blocks(module, &structure, block);
        end_case_in_jump(module, &structure, block);
    }
    let mut flow = Flow::new(func);
    if module.block_count() > known {
        flow.refresh(module);
    }
    let (structure, mut has_new_paths) = (Structure::new(module, func), false);
    let blocks = module.blocks(func).to_vec();
    let mut leavers: FxHashMap<Block, Blocks> = FxHashMap::default();
    for &block in blocks.iter().rev() {
        let around = structure.around(block);
        let Some(exit) = module.merge_block(around.looped) else { continue };
        let leaver = match leavers.remove(&block) {
            Some(own) => leave_in_two_steps(module, block, &own, exit),
            None => block,
        };
        if around.breakable != around.looped && module.targets(leaver) == [exit] {
            leavers.entry(around.breakable).or_default().push(leaver);
            has_new_paths = true;
        }
    }
    if has_new_paths {
        flow.refresh(module);
        repair_uses(module, &flow);
    }
    changed || module.block_count() > known
}

fn set_merge_block(module: &mut Module, header: Block, merge: Block) {
    let construct = match module.merge(header) {
        Merge::Loop { continuing, control, .. } => Merge::Loop { merge, continuing, control },
        Merge::Selection { control, .. } => Merge::Selection { merge, control },
        Merge::None => Merge::Selection { merge, control: 0 },
    };
    module.set_merge(header, construct);
}

fn separate_merge_from_loop(module: &mut Module, structure: &Structure, header: Block) {
    let Some(merge) = module.merge_block(header).filter(|&merge| module.continue_target(merge).is_some()) else {
        return;
    };
    let latch = structure.latch(module, merge);
    let between = gather_edges(module, merge, |pred| Some(pred) != latch);
    set_merge_block(module, header, between);
}

fn drop_default_cases(module: &mut Module, header: Block) -> bool {
    let (switch, targets) = (module.terminator(header), module.targets(header));
    if !targets[1..].contains(&targets[0]) {
        return false;
    }
    let values = module.literals(switch).chunks(module.literals(switch).len() / (targets.len() - 1));
    let (mut literals, mut kept) = (Vec::new(), vec![targets[0]]);
    for (value, &target) in values.zip(&targets[1..]).filter(|case| *case.1 != targets[0]) {
        literals.extend_from_slice(value);
        kept.push(target);
    }
    module.terminate(header, Op::Switch, &[module.arg(switch, 0)], &literals, &kept);
    true
}

/// For a switch or a block in one: its edges that break or continue each get a block that does only that.
fn give_exits_blocks(module: &mut Module, structure: &Structure, block: Block) {
    let around = structure.around(block);
    let is_switch = ends_in(module, block, Op::Switch);
    if !is_switch && (around.breakable == around.looped || !ends_in(module, block, Op::BranchConditional)) {
        return;
    }
    let of_loop = module.merge(around.looped);
    let exits = [of_loop.block(), of_loop.continuing(), module.merge_block(around.breakable)];
    let mut targets: Blocks = module.targets(block).into();
    targets.sort_by_key(|&target| (!exits.contains(&Some(target)), target));
    targets.dedup();
    let has_construct = module.merge(block) != Merge::None;
    match targets[..] {
        [only] if !has_construct => module.branch(block, only),
        [exit, other] if !has_construct && exits.contains(&Some(exit)) => {
            gather_edges(module, exit, |pred| pred == block);
            let merge = gather_edges(module, other, |pred| pred == block);
            set_merge_block(module, block, merge);
        }
        _ => {
            for exit in targets.into_iter().filter(|&target| exits.contains(&Some(target))) {
                gather_edges(module, exit, |pred| pred == block);
            }
        }
    }
}

fn end_case_in_jump(module: &mut Module, structure: &Structure, block: Block) {
    let around = structure.around(block);
    if around.breakable != around.looped
        && ends_in(module, block, Op::BranchConditional)
        && module.merge_block(block).is_some_and(|merge| module.preds(merge).is_empty())
        && let [yes, no] = *module.targets(block)
        && yes != no
    {
        let merge = gather_edges(module, no, |pred| pred == block);
        set_merge_block(module, block, merge);
    }
}

/// Leads blocks that left the loop to a test behind their switch. Returns the block that now leaves the loop for them.
fn leave_in_two_steps(module: &mut Module, switch: Block, leavers: &[Block], exit: Block) -> Block {
    let merge = module.merge_block(switch).expect("a switch has a merge block");
    let test = gather_edges(module, merge, |_| true);
    set_merge_block(module, switch, test);
    let boolean = module.scalar_type(Scalar::BOOL);
    let (phis, yes): (Ids, Id) = (module.phis(exit).collect(), module.constant(boolean, 1));
    // What each edge carries: that it leaves, and its operands of the phis.
    let carried = |leaver: &Block| -> Ids {
        let edge = module.preds(exit).iter().position(|pred| pred == leaver).expect("it is a predecessor");
        std::iter::once(yes).chain(phis.iter().map(|&phi| module.arg(phi, edge))).collect()
    };
    let carried: Vec<Ids> = leavers.iter().map(carried).collect();
    let stayers = module.preds(test).len();
    leavers.iter().for_each(|&leaver| module.branch(leaver, test));
    let mut joined = Ids::new();
    for index in 0..=phis.len() {
        let ty = module.ty(carried[0][index]);
        let mut args = Ids::from_elem(module.zero(ty), stayers);
        args.extend(carried.iter().map(|values| values[index]));
        joined.push(module.add_phi(test, ty, &args));
    }
    let leaving = module.create_block();
    module.branch(leaving, exit);
    for (&phi, &value) in phis.iter().zip(&joined[1..]) {
        module.set_arg(phi, module.arg_count(phi) - 1, value);
    }
    module.terminate(test, Op::BranchConditional, &joined[..1], &[], &[leaving, merge]);
    set_merge_block(module, test, merge);
    leaving
}
