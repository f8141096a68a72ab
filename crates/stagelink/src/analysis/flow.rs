//! The analyses of a function's control flow, made when first asked for and kept until it changes.

use std::cell::OnceCell;

use super::{Dominance, Structure};
use crate::ir::{Func, Module};

pub(crate) struct Flow {
    pub func: Func,
    dominance: OnceCell<Dominance>,
    structure: OnceCell<Structure>,
}

impl Flow {
    pub fn new(func: Func) -> Flow {
        Flow { func, dominance: OnceCell::new(), structure: OnceCell::new() }
    }

    #[inline]
    pub fn dominance(&self, module: &Module) -> &Dominance {
        self.dominance.get_or_init(|| Dominance::new(module, self.func))
    }

    #[inline]
    pub fn structure(&self, module: &Module) -> &Structure {
        self.structure.get_or_init(|| Structure::new(module, self.func))
    }

    /// Sorts the blocks after edges changed, and forgets what was known.
    pub fn refresh(&mut self, module: &mut Module) {
        module.sort_blocks(self.func);
        *self = Flow::new(self.func);
    }
}
