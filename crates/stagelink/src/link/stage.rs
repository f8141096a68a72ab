//! The modules and shaders being linked, and the one door through which their code changes.
//!
//! A step reads a shader through [`Stages::get`], and changes it in [`Stages::edit`]. The survey and the liveness are
//! found when they are asked for, and `edit` drops them. So neither can be stale, and no step keeps them fresh.

use std::cell::OnceCell;
use std::ops::{Deref, Index};

use index_vec::IndexVec;
use rustc_hash::FxHashSet;

use super::ids::ShaderId;
use super::lowering::{self, Shadows};
use super::shader::Shader;
use super::survey::{self, Access};
use crate::analysis::Liveness;
use crate::io::{self, Cell, Direction};
use crate::ir::Module;
use crate::runner::Subject;
use crate::semantics::invariant::InvariantVaryings;
use crate::{Stage, opt};

/// How far an edit went, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Edit {
    None,
    /// Variables or locations changed, and the code is as short as it was.
    Declarations,
    /// There are new accesses to the interface, with moves around them, and every lane that was live still is.
    Accesses,
    Code,
}

impl From<bool> for Edit {
    fn from(changed: bool) -> Edit {
        if changed { Edit::Code } else { Edit::None }
    }
}

/// A shader, and what follows from its code as it is now.
pub(super) struct Analysed {
    shader: Shader,
    shadows: Shadows,
    accesses: OnceCell<Vec<Access>>,
    liveness: OnceCell<Liveness>,
    /// Rises with each edit.
    revision: u64,
    /// The farthest edit since the last clean-up.
    pending: Edit,
    /// What was live after that clean-up, once it has been edited in no more than its accesses.
    clean_liveness: Option<Liveness>,
    /// How many ids the module had then.
    clean_ids: usize,
}

impl Deref for Analysed {
    type Target = Shader;

    fn deref(&self) -> &Shader {
        &self.shader
    }
}

impl Analysed {
    /// Its loads and stores of varyings, in the order of its code.
    pub fn accesses(&self, module: &Module) -> &[Access] {
        self.accesses.get_or_init(|| survey::accesses(module, self, || self.liveness(module)))
    }

    /// Those of its inputs, or of its outputs.
    pub fn accesses_of(&self, module: &Module, side: Direction) -> impl Iterator<Item = &Access> + use<'_> {
        self.accesses(module).iter().filter(move |access| access.io.is_input() == (side == Direction::Input))
    }

    pub fn liveness(&self, module: &Module) -> &Liveness {
        self.liveness.get_or_init(|| Liveness::new(module, self.func))
    }

    /// Whether an output is stored before every return or emit, even if the code has not written it.
    pub fn stores_at_each_exit(&self, cell: Cell) -> bool {
        self.stores_at_exits && self.outputs.find(cell).is_some_and(|home| self.shadows.has(home.0))
    }

    /// Two equal revisions of one shader are the same code.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    fn note(&mut self, edit: Edit) -> bool {
        if edit == Edit::None {
            return false;
        }
        let liveness = self.liveness.take();
        if edit == Edit::Code {
            self.clean_liveness = None;
        } else if self.pending == Edit::None {
            self.clean_liveness = liveness;
        }
        self.accesses.take();
        (self.pending, self.revision) = (self.pending.max(edit), self.revision + 1);
        true
    }
}

pub(super) struct Stages {
    modules: Vec<Module>,
    shaders: IndexVec<ShaderId, Analysed>,
}

impl Subject for Stages {
    fn modules(&self) -> &[Module] {
        &self.modules
    }
}

impl Index<ShaderId> for Stages {
    type Output = Shader;

    fn index(&self, shader: ShaderId) -> &Shader {
        &self.shaders[shader]
    }
}

impl Stages {
    pub fn new(modules: Vec<Module>) -> Stages {
        Stages { modules, shaders: IndexVec::new() }
    }

    pub fn add(&mut self, module: usize, entry: usize) -> ShaderId {
        self.shaders.push(Analysed {
            shader: Shader::new(&self.modules[module], module, entry),
            shadows: Shadows::default(),
            accesses: OnceCell::new(),
            liveness: OnceCell::new(),
            revision: 0,
            pending: Edit::Code,
            clean_liveness: None,
            clean_ids: 0,
        })
    }

    /// Notes that in some pipeline `consumer` follows `producer`, or that no given stage does. With `is_complete`, no
    /// other stage does either.
    pub fn connect(&mut self, producer: ShaderId, consumer: Option<ShaderId>, is_complete: bool) {
        let producer = &mut self.shaders[producer].shader;
        producer.consumers.push(consumer);
        producer.has_unknown_consumer |= consumer.is_none() && (!is_complete || producer.stage == Stage::TessControl);
        if let Some(consumer) = consumer {
            self.shaders[consumer].shader.has_producer = true;
        }
    }

    /// Says which outputs of a shader feed something invariant, and so how exact its clean-up must be.
    pub fn set_invariant_outputs(&mut self, shader: ShaderId, outputs: InvariantVaryings, is_fast_math: bool) {
        let shader = &mut self.shaders[shader].shader;
        // Clean-up sees one stage alone, and so cannot tell those outputs from the others.
        shader.settings.exact = !is_fast_math || !outputs.is_empty();
        shader.invariant_outputs = outputs;
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = ShaderId> + ExactSizeIterator + use<> {
        (0..self.shaders.len()).map(ShaderId::new)
    }

    pub fn last_first(&self) -> Vec<ShaderId> {
        let mut order: Vec<ShaderId> = self.ids().collect();
        order.sort_by_key(|&shader| std::cmp::Reverse(self[shader].stage));
        order
    }

    pub fn module(&self, index: usize) -> &Module {
        &self.modules[index]
    }

    pub fn get(&self, shader: ShaderId) -> (&Module, &Analysed) {
        (&self.modules[self[shader].module], &self.shaders[shader])
    }

    pub fn into_modules(self) -> Vec<Module> {
        self.modules
    }

    /// Lets `edit` change a shader, and drops what followed from its old code. Returns whether it did.
    ///
    /// `edit` must ask for the accesses or the liveness before it changes anything.
    pub fn edit<E: Into<Edit>>(&mut self, shader: ShaderId, edit: impl FnOnce(&mut Module, &Analysed) -> E) -> bool {
        let shader = &mut self.shaders[shader];
        let done = edit(&mut self.modules[shader.module], shader).into();
        shader.note(done)
    }

    /// Like `edit`, with the module of another shader to copy from.
    pub fn edit_from(
        &mut self,
        shader: ShaderId,
        source: ShaderId,
        edit: impl FnOnce(&mut Module, &Module) -> Edit,
    ) -> bool {
        let (to, from) = (self[shader].module, self[source].module);
        let done = match self.modules.get_disjoint_mut([to, from]) {
            Ok([module, source]) => edit(module, source),
            Err(_) => {
                let source = self.modules[from].clone();
                edit(&mut self.modules[to], &source)
            }
        };
        self.shaders[shader].note(done)
    }

    /// Like `edit`, for a change to each whole module.
    pub fn edit_modules<E: Into<Edit>>(&mut self, edit: impl FnMut(&mut Module) -> E) -> bool {
        self.edit_modules_where(|_| true, edit)
    }

    /// Like `edit_modules`, for those at some positions.
    pub fn edit_modules_where<E: Into<Edit>>(
        &mut self,
        is_wanted: impl Fn(usize) -> bool,
        mut edit: impl FnMut(&mut Module) -> E,
    ) -> bool {
        let edit = |(index, module)| if is_wanted(index) { edit(module).into() } else { Edit::None };
        let done: Vec<Edit> = self.modules.iter_mut().enumerate().map(edit).collect();
        for shader in &mut self.shaders {
            shader.note(done[shader.module]);
        }
        done.iter().any(|&edit| edit != Edit::None)
    }

    /// Removes an entry point that is no shader's. No shader is looked at after this.
    pub fn remove_entry(&mut self, module: usize, entry: usize) {
        self.modules[module].remove_entry(entry);
    }

    /// Turns the varyings of every shader into intrinsics.
    pub fn lower(&mut self) {
        for analysed in &mut self.shaders {
            analysed.shadows = lowering::start(&mut self.modules[analysed.module], &mut analysed.shader);
            analysed.note(Edit::Code);
        }
    }

    /// Gives the output variables at these positions a private copy, so that they are stored whole.
    pub fn shadow_outputs(&mut self, shader: ShaderId, variables: &[usize]) -> bool {
        let analysed = &mut self.shaders[shader];
        let changed = analysed.shadows.add(&mut self.modules[analysed.module], &analysed.shader, variables);
        analysed.note(changed.into())
    }

    /// Cleans a shader up if it was edited, and lowers what that uncovers. Returns whether it was edited.
    pub fn clean(&mut self, shader: ShaderId) -> bool {
        let analysed = &mut self.shaders[shader];
        let module = &mut self.modules[analysed.module];
        let was_edited = analysed.pending > Edit::Declarations;
        while analysed.pending > Edit::Declarations {
            let liveness = opt::clean_up_with_liveness(module, analysed.func, analysed.settings).1;
            analysed.note(Edit::Code);
            (analysed.pending, analysed.clean_ids, analysed.liveness) =
                (Edit::None, module.id_count(), liveness.into());

            let is_lowered = !analysed.unlowered.is_empty() && lowering::lower(module, &mut analysed.shader);
            let may_have_more = analysed.note(is_lowered.into())
                || analysed.shadows.are_pending
                || analysed.stage == Stage::TessControl
                || analysed.accesses(module).iter().any(|access| access.io.offset.is_some());
            if may_have_more {
                let is_folded = io::fold_offsets(module, analysed.func).changed();
                let is_shadowed = analysed.shadows.add(module, &analysed.shader, &[]);
                analysed.note((is_folded || is_shadowed).into());
            }
        }
        was_edited
    }

    /// Turns the intrinsics back into loads and stores of variables, and cleans up what packing and that have left.
    /// The shaders are not edited after this.
    pub fn raise(&mut self) {
        let mut is_shader = FxHashSet::default();
        for analysed in &mut self.shaders {
            analysed.note(Edit::Declarations);
            let module = &mut self.modules[analysed.module];
            io::raise_entry(module, analysed.entry);
            if analysed.pending > Edit::Declarations {
                let earlier = analysed.clean_liveness.as_ref();
                opt::clean_up_accesses(module, analysed.func, analysed.settings, analysed.clean_ids, earlier);
            }
            opt::simplify_correlated_branches(module, analysed.func);
            is_shader.insert((analysed.module, analysed.func));
        }
        for (index, module) in self.modules.iter_mut().enumerate() {
            for func in module.functions() {
                if !is_shader.contains(&(index, func)) {
                    opt::clean_up(module, func, opt::Settings { exact: true });
                }
            }
            opt::remove_unreached_functions(module);
            for func in module.functions() {
                opt::finish(module, func);
            }
        }
    }
}
