//! What the linker knows about one entry point that does not follow from its code at the moment.

use super::ids::ShaderId;
use crate::Stage;
use crate::io::{Cell, Direction, Interface};
use crate::ir::{Func, Id, Module};
use crate::opt;
use crate::semantics::invariant::InvariantVaryings;

/// One entry point that some pipeline uses.
pub(super) struct Shader {
    /// The position of its module among those passed in.
    pub module: usize,
    pub entry: usize,
    pub func: Func,
    pub stage: Stage,
    /// Whether another stage is given that writes its inputs.
    pub has_producer: bool,
    /// The stages that read its outputs, once for each pipeline. `None` where a pipeline ends with it.
    pub consumers: Vec<Option<ShaderId>>,
    /// Whether in some pipeline a stage that is not given may read its outputs.
    pub has_unknown_consumer: bool,
    /// Its outputs of which a later stage makes something invariant.
    pub invariant_outputs: InvariantVaryings,
    pub settings: opt::Settings,
    /// Only the sides that face another stage are filled, and lowered.
    pub inputs: Interface,
    pub outputs: Interface,
    /// The variables of those sides that its code still names.
    pub unlowered: Vec<Id>,
    /// Whether another entry point runs code that uses this one's variables.
    pub shares_code: bool,
    /// Whether its outputs can be kept private and stored whole at each exit.
    pub stores_at_exits: bool,
}

impl Shader {
    pub fn new(source: &Module, module: usize, entry: usize) -> Shader {
        Shader {
            module,
            entry,
            func: source.entries[entry].func,
            stage: source.entries[entry].stage,
            has_producer: false,
            consumers: Vec::new(),
            has_unknown_consumer: false,
            invariant_outputs: InvariantVaryings::default(),
            settings: opt::Settings::default(),
            inputs: Interface::default(),
            outputs: Interface::default(),
            unlowered: Vec::new(),
            shares_code: false,
            stores_at_exits: false,
        }
    }

    pub fn side(&self, direction: Direction) -> &Interface {
        if direction == Direction::Input { &self.inputs } else { &self.outputs }
    }

    /// The cells of the inputs that its code still names as variables, so that any use of them is possible.
    pub fn unlowered_input_cells<'a>(&'a self, module: &'a Module) -> impl Iterator<Item = Cell> + 'a {
        let unlowered = self.inputs.variables.iter().filter(|variable| self.unlowered.contains(&variable.id));
        unlowered.flat_map(|variable| variable.cells(module))
    }
}
