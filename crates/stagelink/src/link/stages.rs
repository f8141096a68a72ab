//! The modules and shaders being linked, and the steps that concern them all.

use rustc_hash::FxHashSet;

use super::Options;
use super::shader::Shader;
use crate::ir::Module;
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

    pub fn note_neighbours(&mut self, chain: &[usize], options: &Options) {
        chain.iter().for_each(|&shader| self.shaders[shader].settings.exact |= !options.is_fast_math());
        for pair in chain.windows(2) {
            let (module, consumer) = self.get(pair[1]);
            if self.shaders[pair[0]].has_varyings() && consumer.stage.is_graphics() {
                // Any of its outputs may become a position or an invariant value later on.
                let feeds_invariants = consumer.stage != Stage::Fragment || consumer.has_invariant_output(module);
                self.shaders[pair[0]].settings.exact |= feeds_invariants;
                self.shaders[pair[1]].has_producer = true;
            }
        }
        if let Some(&last) = chain.iter().rfind(|&&shader| self.shaders[shader].stage.is_graphics()) {
            self.shaders[last].settings.exact |= self.shaders[last].has_varyings() && !options.no_fragment;
        }
    }

    pub fn prepare(&mut self, options: &Options) {
        for module in &mut self.modules {
            if options.strip {
                module.strip_debug_information();
            }
            opt::flatten(module);
        }
        self.shaders.iter_mut().for_each(|shader| shader.prepare(&mut self.modules[shader.module]));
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
