//! The modules and shaders being linked, and the steps that concern them all.

use rustc_hash::FxHashSet;

use super::Options;
use super::shader::Shader;
use crate::ir::Module;
use crate::semantics::invariant::InvariantVaryings;
use crate::semantics::stage::has_varyings;
use crate::{Stage, opt};

#[derive(Default)]
pub(super) struct Stages {
    pub modules: Vec<Module>,
    pub shaders: Vec<Shader>,
}

impl Stages {
    pub fn get(&self, shader: usize) -> (&Module, &Shader) {
        (&self.modules[self.shaders[shader].module], &self.shaders[shader])
    }

    pub fn get_mut(&mut self, shader: usize) -> (&mut Module, &mut Shader) {
        (&mut self.modules[self.shaders[shader].module], &mut self.shaders[shader])
    }

    pub fn note_neighbours(&mut self, chain: &[usize]) {
        for pair in chain.windows(2) {
            if has_varyings(self.shaders[pair[0]].stage) && self.shaders[pair[1]].stage.is_graphics() {
                self.shaders[pair[1]].has_producer = true;
            }
        }
    }

    pub fn prepare(&mut self) {
        for module in &mut self.modules {
            opt::flatten(module);
        }
        self.shaders.iter_mut().for_each(|shader| shader.prepare(&mut self.modules[shader.module]));
    }

    /// Follows invariance back through the pipelines, and tells each stage how exact its clean-up must be.
    pub fn find_invariants(&mut self, edges: &[(usize, Option<usize>)], options: &Options) {
        let mut consumers = vec![Vec::new(); self.shaders.len()];
        edges.iter().for_each(|&(producer, consumer)| consumers[producer].push(consumer));
        let mut inputs = vec![InvariantVaryings::default(); self.shaders.len()];
        for index in self.last_first() {
            let (module, shader) = self.get_mut(index);
            for &consumer in &consumers[index] {
                match consumer {
                    Some(consumer) => shader.invariant_outputs.extend(&inputs[consumer]),
                    None if options.no_fragment && shader.stage != Stage::TessControl => {}
                    None => shader.invariant_outputs = InvariantVaryings::unknown(),
                }
            }
            // Clean-up sees one stage alone, and so cannot tell those outputs from the others.
            shader.settings.exact = !options.is_fast_math() || !shader.invariant_outputs.is_empty();
            if shader.has_producer {
                inputs[index] = shader.invariant_outputs.before(module, shader.entry);
            }
        }
    }

    pub fn last_first(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.shaders.len()).collect();
        order.sort_by_key(|&shader| std::cmp::Reverse(self.shaders[shader].stage));
        order
    }

    /// Cleans a shader up and surveys it again, if it changed.
    pub fn clean(&mut self, shader: usize) {
        let (module, shader) = self.get_mut(shader);
        shader.clean(module);
    }

    /// Raises every shader, and cleans up the functions that are not one.
    pub fn finish(&mut self) {
        let mut done = FxHashSet::default();
        for shader in &self.shaders {
            shader.finish(&mut self.modules[shader.module]);
            done.insert((shader.module, shader.func));
        }
        for (index, module) in self.modules.iter_mut().enumerate() {
            for func in module.functions() {
                if !done.contains(&(index, func)) {
                    opt::clean_up(module, func, opt::Settings { exact: true });
                }
                opt::finish(module, func);
            }
        }
    }
}
