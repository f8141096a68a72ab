//! Fixes specialization constants to the values that the caller gives.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Decoration, Entry, Func, Id, Ids, Module, Op, Scalar, ScalarKind};
use crate::link::names::type_name;
use crate::link::request::Pipeline;
use crate::link::shader::Shader;
use crate::link::sharing::SharedOptions;
use crate::link::stage::Stages;
use crate::link::{Options, Specialization};
use crate::{Error, ErrorKind, opt};

pub(in crate::link) fn apply(
    stages: &mut Stages,
    pipelines: &[Pipeline<'_>],
    options: &SharedOptions<'_>,
) -> Result<bool, Error> {
    // A constant may be given for all pipelines, and mean only those that have its stage.
    let kinds: FxHashSet<_> = stages.ids().map(|id| stages[id].stage).collect();
    for (index, pipeline) in pipelines.iter().enumerate() {
        if let Some(given) = pipeline.options.specializations.iter().find(|it| !kinds.contains(&it.stage)) {
            let message = format!("there is no {} stage to specialize", given.stage);
            return Err(Error::new(ErrorKind::Options, message).in_pipeline(index));
        }
    }
    let mut changed = false;
    for id in stages.ids() {
        let mut result = Ok(false);
        changed |= stages.edit(id, |module, shader| {
            result = specialize(module, shader, options.of_shader(id)).map_err(|error| error.in_input(shader.module));
            !matches!(result, Ok(false))
        });
        result?;
    }
    Ok(changed)
}

fn specialize(module: &mut Module, shader: &Shader, options: &Options) -> Result<bool, Error> {
    let mut values = FxHashMap::default();
    for given in options.specializations.iter().filter(|given| given.stage == shader.stage) {
        values.extend(resolve(module, given)?);
    }
    if values.is_empty() {
        return Ok(false);
    }
    if module.entries.len() == 1 {
        values.into_iter().for_each(|(constant, value)| module.replace(constant, value));
    } else {
        specialize_one_entry(module, shader, values)?;
    }
    opt::fold_specializations(module);
    opt::check_array_lengths(module)?;
    Ok(true)
}

fn constants(module: &Module) -> Vec<(u32, Id)> {
    let constants = module.globals.iter().copied().filter(|&id| module.op(id).is_constant());
    constants.filter_map(|id| Some((module.decoration(id, Decoration::SpecId)?, id))).collect()
}

/// Each constant with the given id, and the plain constant that it is to be.
fn resolve(module: &mut Module, given: &Specialization) -> Result<Vec<(Id, Id)>, Error> {
    let all = constants(module);
    let fail = |module: &Module, problem: String| {
        let describe = |&(number, id): &(u32, Id)| {
            let name = module.name(id).map_or(String::new(), |name| format!(" {name}"));
            format!("{number} ({}{name})", type_name(module, module.ty(id)))
        };
        let list =
            if all.is_empty() { "none".into() } else { all.iter().map(describe).collect::<Vec<String>>().join(", ") };
        Error::new(ErrorKind::Options, format!("{problem}; the module's specialization constants: {list}"))
    };
    let mut values = Vec::new();
    for &(_, constant) in all.iter().filter(|found| found.0 == given.id) {
        let ty = module.ty(constant);
        let Some(bits) = module.scalar(ty).and_then(|scalar| parse(scalar, given.value.trim())) else {
            let problem =
                format!("{:?} is no value for constant {} of the {} stage", given.value, given.id, given.stage);
            return Err(fail(module, problem));
        };
        values.push((constant, module.constant(ty, bits)));
    }
    if values.is_empty() {
        return Err(fail(module, format!("the {} stage has no constant {}", given.stage, given.id)));
    }
    Ok(values)
}

/// The bits of a value as the caller writes it.
pub(super) fn parse(scalar: Scalar, text: &str) -> Option<u64> {
    // Hexadecimal gives the bits themselves, whatever the type.
    if let Some(hex) = text.strip_prefix("0x") {
        let bits = u64::from_str_radix(hex, 16).ok()?;
        return match scalar.kind {
            ScalarKind::Bool => Some(u64::from(bits != 0)),
            _ if u128::from(bits) >> scalar.bits != 0 => None,
            ScalarKind::Int => Some(scalar.sign_extend(bits) as u64),
            _ => Some(bits),
        };
    }
    let integer = || text.parse::<i128>().ok();
    let half: i128 = 1 << (scalar.bits - 1);
    match scalar.kind {
        ScalarKind::Bool => [("false", "0"), ("true", "1")]
            .iter()
            .position(|words| text == words.0 || text == words.1)
            .map(|bit| bit as u64),
        ScalarKind::Float if scalar.bits == 32 => text.parse::<f32>().ok().map(|value| value.to_bits().into()),
        ScalarKind::Float => text.parse::<f64>().ok().map(|value| scalar.float_bits(value)),
        ScalarKind::Int => integer().filter(|value| (-half..half).contains(value)).map(|value| value as u64),
        ScalarKind::Uint => integer().filter(|value| (0..2 * half).contains(value)).map(|value| value as u64),
    }
}

/// Other entry points keep the constants, so this one's code gets copies of all that derives from them.
fn specialize_one_entry(module: &mut Module, shader: &Shader, mut values: FxHashMap<Id, Id>) -> Result<(), Error> {
    opt::flatten(module);
    let others = (0..module.entries.len()).filter(|&entry| entry != shader.entry).map(|entry| &module.entries[entry]);
    let foreign: Vec<Func> = others.clone().flat_map(|other| module.functions_reached(other.func)).collect();
    let foreign_variables = variables_of(module, others);
    let own_variables = variables_of(module, std::iter::once(&module.entries[shader.entry]));
    let own = module.functions_reached(shader.func);
    let mut is_shared = own.iter().any(|func| foreign.contains(func));
    for global in module
        .globals
        .clone()
        .into_iter()
        .chain(module.execution_modes(shader.func).map(|mode| mode.1))
        .collect::<Vec<Id>>()
    {
        if module.is_removed(global) || !module.args(global).any(|arg| values.contains_key(&arg)) {
            continue;
        }
        let args: Ids = module.args(global).map(|arg| values.get(&arg).copied().unwrap_or(arg)).collect();
        match module.op(global) {
            Op::ExecutionModeId => module.set_args(global, &args),
            Op::Variable if own_variables.contains(&global) => {
                is_shared |= foreign_variables.contains(&global);
                module.set_args(global, &args);
            }
            op if op.is_constant() && module.annotations(global).is_empty() => {
                let literals = module.literals(global).to_vec();
                values.insert(global, module.add_global(op, module.ty(global), &args, &literals));
            }
            op => is_shared |= op.is_type() || op.is_constant(),
        }
    }
    if is_shared {
        let message = format!(
            "a constant of the {} stage shapes a type, a variable or a function that other entry points share",
            shader.stage
        );
        return Err(Error::new(ErrorKind::Options, message));
    }
    own.into_iter().for_each(|func| module.substitute_in(func, &values));
    Ok(())
}

/// The variables that some entry points list or name in their code.
fn variables_of<'a>(module: &Module, entries: impl Iterator<Item = &'a Entry>) -> FxHashSet<Id> {
    let mut variables = FxHashSet::default();
    for entry in entries {
        let code = module.functions_reached(entry.func).into_iter().flat_map(|func| module.func_insts(func));
        variables.extend(code.flat_map(|inst| module.args(inst)).filter(|&arg| module.op(arg) == Op::Variable));
        variables.extend(&entry.interface);
    }
    variables
}
