//! Checks on a device that no value which the divergence analysis calls uniform differs within a subgroup.

use stagelink::ir::{Builder, Capability, Effect, Func, Id, Keeps, Module, Op, Scalar, ScalarKind};
use stagelink::passes::Analyses;

use crate::dice::Dice;

/// SPIR-V's `Scope` of a subgroup.
const SUBGROUP: u32 = 3;

/// Compares each value that the analysis calls uniform across the subgroup, where it is computed and wherever another
/// block uses it. Once one has differed, all that the invocation stores is spoilt. Returns the number of comparisons.
///
/// With `trusts_all`, every value counts as uniform, which shows that a difference is noticed.
pub(crate) fn probe_uniform_values(module: &mut Module, func: Func, trusts_all: bool) -> usize {
    let mut analyses = Analyses::default();
    let mut probes = Vec::new();
    for user in module.func_insts(func).filter(|&inst| module.op(inst).effect() != Effect::Debug) {
        let block = module.block_of(user);
        let from_elsewhere =
            module.args(user).filter(|&arg| module.op(user) != Op::Phi && module.block_of(arg) != block);
        for value in from_elsewhere.chain([user]).filter(|&value| can_probe(module, value)) {
            if trusts_all || !analyses.is_divergent_in(module, func, value, block) {
                probes.push((user, value));
            }
        }
    }
    module.add_capability(Capability::GroupNonUniformVote);
    let (yes, bool_type) = (module.boolean(true), module.scalar_type(Scalar::BOOL));
    let is_sound = module.declare_local(func, bool_type, Some(yes));
    for &(user, value) in &probes {
        let mut b = if user == value { module.after(user) } else { module.before(user) };
        let (scope, so_far) = (b.uint(SUBGROUP), b.load(is_sound));
        let m = b.math();
        let bits = if m.scalar(value) == Scalar::BOOL { value } else { m.unsigned(value) };
        let still = m.both(so_far, m.emit(Op::GroupNonUniformAllEqual, bool_type, &[scope, bits]));
        b.store(is_sound, still);
    }
    module.rewrite(Keeps::CONTROL_FLOW, |b, inst| spoil_store(b, inst, is_sound));
    probes.len()
}

fn can_probe(module: &Module, value: Id) -> bool {
    let is_word = |scalar: Scalar| scalar.bits == 32 || scalar.kind == ScalarKind::Bool;
    module.op(value).effect() != Effect::Constant && module.scalar(module.ty(value)).is_some_and(is_word)
}

fn spoil_store(b: &mut Builder<'_>, inst: Id, is_sound: Id) -> Option<Id> {
    let (stored, position) = match (Module::io(b, inst), Module::access(b, inst), Module::texture(b, inst)) {
        (Some(io), ..) => (io.value?, 0),
        (_, Some(access), _) if access.is_store() => (access.value?, b.args(inst).len() - 1),
        (.., texture) => (texture?.texel?, 2),
    };
    if b.scalar(b.ty(stored))?.bits != 32 {
        return None;
    }
    let is_sound = b.load(is_sound);
    let spoilt = b.math().select(is_sound, stored, 0x3f12_3456);
    b.set_arg(inst, position, spoilt);
    Some(inst)
}

/// The GLSL of a compute shader that is all branches, loops, switches and jumps, on conditions of which some diverge.
pub fn branching_shader(seed: u64) -> String {
    let mut dice = Dice::new(seed);
    let body: String = (0..4).map(|_| statement(&mut dice, 0, false, false)).collect();
    format!(
        "#version 460
        layout(local_size_x = 32) in;
        layout(binding = 0) buffer Data {{ uvec4 seeds; uvec4 results[32]; }};
        void main() {{
            uint id = gl_LocalInvocationIndex, a = seeds.x, b = seeds.y, c = seeds.z, d = 1u;
            {body}
            results[id] = uvec4(a, b, c, d);
        }}"
    )
}

fn statement(dice: &mut Dice, depth: usize, may_break: bool, may_continue: bool) -> String {
    const VARIABLES: [&str; 4] = ["a", "b", "c", "d"];
    let source = if dice.chance(25) { "id" } else { dice.pick(&["a", "b", "c", "d", "seeds.w"]) };
    let bits = format!("({source} >> {} & 3u)", dice.below(3));
    let choice = if depth < 3 { dice.below(10) } else { dice.below(4) };
    let mut block = |may_break: bool, may_continue: bool| -> String {
        (0..dice.between(1, 3)).map(|_| statement(dice, depth + 1, may_break, may_continue)).collect()
    };
    match choice {
        0 if may_break => format!("if ({bits} == 1u) {{ d += 3u; break; }}\n"),
        1 if may_continue => format!("if ({bits} == 2u) {{ c ^= 5u; continue; }}\n"),
        4 | 5 => format!(
            "if ({bits} < 2u) {{ {} }} else {{ {} }}\n",
            block(may_break, may_continue),
            block(may_break, may_continue)
        ),
        6 | 7 => format!("for (uint i = 0u, n = {bits}; i <= n; i++) {{ b += i; {} }}\n", block(true, true)),
        8 => {
            let [first, second, third] = [(); 3].map(|()| block(true, may_continue));
            format!("switch ({bits}) {{ case 0u: {first} case 1u: {second} break; default: {third} }}\n")
        }
        9 if depth > 0 => format!("if ({bits} == 3u && id > 20u) {{ results[id] = uvec4(a); return; }}\n"),
        _ => format!("{} = {} * 3u + {}u;\n", dice.pick(&VARIABLES), dice.pick(&VARIABLES), dice.below(9)),
    }
}
