//! A code generator for compute shaders: stagelink's back end lowers SPIR-V, and Cranelift makes native code of it.
//!
//! One call of the compiled function is one invocation, so a subgroup has one invocation. Buffers, push constants,
//! shared memory, barriers and integer atomics work. Images and buffer addresses are refused.

mod arithmetic;
mod dispatch;
mod memory;
mod translate;

use anyhow::{Context, anyhow};
use cranelift_codegen::ir::AbiParam;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::Module;
use stagelink::Stage;
use stagelink::backend::{self, ComputeIds, Info, Shader, Statistics, Target};

pub use dispatch::Dispatch;

/// A compiled compute shader. Its code stays mapped until the process ends.
pub struct Kernel {
    code: unsafe extern "C" fn(&dispatch::Invocation<'_>),
    info: Info,
    statistics: Statistics,
    constant_data: Vec<u8>,
    has_barrier: bool,
}

fn describe_processor() -> Target {
    let mut target = Target::minimal();
    // Workgroups are counted with one number.
    target.compute_ids = ComputeIds::LOCAL_INDEX;
    target.subgroup_size = Some(1);
    target.robust_buffer_access = true;
    target
}

impl Kernel {
    /// Compiles the first compute entry point of a SPIR-V module.
    pub fn compile(words: &[u32]) -> anyhow::Result<Kernel> {
        let mut stages = Shader::read(words)?.into_iter();
        let mut shader = stages.find(|it| it.stage() == Stage::Compute).context("there is no compute shader")?;
        let target = describe_processor();
        backend::preprocess(&mut shader, &target)?;
        backend::postprocess(&mut shader, &target)?;
        let (module, info) = (shader.module(), shader.info());

        let settings = JITBuilder::with_flags(&[("opt_level", "speed")], cranelift_module::default_libcall_names())?;
        let mut jit = JITModule::new(settings);
        let (mut context, mut scratch) = (jit.make_context(), FunctionBuilderContext::new());
        context.func.signature.params.push(AbiParam::new(jit.target_config().pointer_type()));
        let function = jit.declare_anonymous_function(&context.func.signature)?;
        translate::translate(&shader, &info, FunctionBuilder::new(&mut context.func, &mut scratch))?;
        jit.define_function(function, &mut context).map_err(|error| anyhow!("{error:?}"))?;
        jit.finalize_definitions()?;

        Ok(Kernel {
            // SAFETY: the function takes one pointer, in the host's calling convention.
            code: unsafe {
                std::mem::transmute::<*const u8, unsafe extern "C" fn(&dispatch::Invocation<'_>)>(
                    jit.get_finalized_function(function),
                )
            },
            has_barrier: module.func_insts(shader.function()).any(|inst| translate::is_workgroup_barrier(module, inst)),
            statistics: shader.statistics(),
            constant_data: shader.constant_data(),
            info,
        })
    }
}
