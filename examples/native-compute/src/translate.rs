//! Walks the final form, and translates its values, registers and control flow.

use std::collections::HashMap;
use std::mem::offset_of;

use anyhow::{Context, anyhow, bail};
use cranelift_codegen::ir::{self as clif, AbiParam, InstBuilder, MemFlags, Signature, Type, Value, types};
use cranelift_frontend::{FunctionBuilder, Switch, Variable};
use stagelink::backend::{Info, Shader};
use stagelink::ir::{Block, BuiltIn, Id, Module, Op, SystemValue};

use crate::dispatch::{Invocation, wait_for_workgroup};

/// SPIR-V's `Scope` of a workgroup.
const WORKGROUP: u64 = 2;

pub struct Translator<'a> {
    pub module: &'a Module,
    pub info: &'a Info,
    pub b: FunctionBuilder<'a>,
    /// The address of the [`Invocation`].
    pub invocation: Value,
    pub pointer: Type,
    blocks: HashMap<Block, clif::Block>,
    /// A vector is the list of its lanes.
    values: HashMap<Id, Vec<Value>>,
    registers: HashMap<Id, Variable>,
}

pub fn translate<'a>(shader: &'a Shader, info: &'a Info, mut b: FunctionBuilder<'a>) -> anyhow::Result<()> {
    let (module, order) = (shader.module(), shader.module().blocks(shader.function()));
    let blocks: HashMap<Block, clif::Block> = order.iter().map(|&block| (block, b.create_block())).collect();
    b.append_block_params_for_function_params(blocks[&order[0]]);
    let (invocation, pointer) = (b.block_params(blocks[&order[0]])[0], b.func.signature.params[0].value_type);
    let (values, registers) = Default::default();
    let mut translator = Translator { module, info, b, invocation, pointer, blocks, values, registers };
    // Each block comes after those that dominate it, so a value is translated before its uses.
    for &block in order {
        translator.b.switch_to_block(translator.blocks[&block]);
        for inst in module.insts(block) {
            let lanes = translator.instruction(inst).with_context(|| module.instruction_text(inst))?;
            translator.values.insert(inst, lanes);
        }
    }
    translator.b.seal_all_blocks();
    translator.b.finalize();
    Ok(())
}

pub fn is_workgroup_barrier(module: &Module, inst: Id) -> bool {
    module.op(inst) == Op::ControlBarrier && module.constant_bits(module.arg(inst, 0)) == Some(WORKGROUP)
}

impl Translator<'_> {
    /// The lanes of the result.
    fn instruction(&mut self, inst: Id) -> anyhow::Result<Vec<Value>> {
        let module = self.module;
        if let Some(access) = module.access(inst) {
            return self.access(&access);
        }
        if let Some((value, component)) = module.system_value(inst) {
            return Ok(vec![self.system_value(value, component)?]);
        }
        let args: Vec<Id> = module.args(inst).collect();
        Ok(match module.op(inst) {
            Op::Register => {
                let register = self.b.declare_var(self.lane_type(module.ty(inst)));
                self.registers.insert(inst, register);
                vec![]
            }
            Op::LoadRegister => vec![self.b.use_var(self.registers[&args[0]])],
            Op::StoreRegister => {
                let value = self.scalar(args[1]);
                self.b.def_var(self.registers[&args[0]], value);
                vec![]
            }
            Op::CopyObject => self.lanes(args[0]),
            Op::Variable => vec![],
            Op::BufferSize => vec![self.buffer_size(args[0], args.get(1).copied())?],
            Op::CompositeConstruct => args.iter().map(|&arg| self.scalar(arg)).collect(),
            Op::CompositeExtract => vec![self.lanes(args[0])[module.literals(inst)[0] as usize]],
            Op::Bitcast => self.bitcast(args[0], module.ty(inst)),
            // An invocation is alone in its subgroup.
            Op::GroupNonUniformShuffle | Op::GroupNonUniformBroadcast | Op::GroupNonUniformBroadcastFirst => {
                self.lanes(args[1])
            }
            Op::GroupNonUniformBallot => {
                let (vote, zero) = (self.scalar(args[1]), self.b.ins().iconst(types::I32, 0));
                vec![self.b.ins().uextend(types::I32, vote), zero, zero, zero]
            }
            Op::ControlBarrier if is_workgroup_barrier(module, inst) => {
                self.call(wait_for_workgroup as *const u8, self.invocation, None);
                vec![]
            }
            Op::ControlBarrier | Op::MemoryBarrier => {
                self.b.ins().fence();
                vec![]
            }
            op if op.is_terminator() => {
                self.end_block(module.block_of(inst))?;
                vec![]
            }
            Op::Descriptor => bail!("there are no images"),
            op => {
                let operands: Vec<Value> = args.iter().map(|&arg| self.scalar(arg)).collect();
                vec![self.arithmetic(op, self.lane_type(module.ty(inst)), &operands)?]
            }
        })
    }

    fn end_block(&mut self, block: Block) -> anyhow::Result<()> {
        let (module, terminator) = (self.module, self.module.terminator(block));
        let targets: Vec<clif::Block> = module.targets(block).iter().map(|target| self.blocks[target]).collect();
        let condition = module.args(terminator).next().map(|arg| self.scalar(arg));
        match (module.op(terminator), condition) {
            (Op::Return | Op::Unreachable, _) => _ = self.b.ins().return_(&[]),
            (Op::Branch, _) => _ = self.b.ins().jump(targets[0], &[]),
            (Op::BranchConditional, Some(holds)) => _ = self.b.ins().brif(holds, targets[0], &[], targets[1], &[]),
            (Op::Switch, Some(selector)) => {
                let mut switch = Switch::new();
                for (value, target) in module.switch_cases(block).unwrap_or_default() {
                    switch.set_entry(value.into(), self.blocks[&target]);
                }
                switch.emit(&mut self.b, selector, targets[0]);
            }
            (op, _) => bail!("a compute shader cannot end in {op:?}"),
        }
        Ok(())
    }

    fn system_value(&mut self, value: SystemValue, component: u32) -> anyhow::Result<Value> {
        let field = match value {
            SystemValue::BuiltIn(BuiltIn::LocalInvocationIndex | BuiltIn::SubgroupId) => {
                offset_of!(Invocation, local_index)
            }
            SystemValue::BuiltIn(BuiltIn::NumWorkgroups) => offset_of!(Invocation, groups),
            SystemValue::BuiltIn(BuiltIn::SubgroupLocalInvocationId) => return Ok(self.b.ins().iconst(types::I32, 0)),
            SystemValue::WorkgroupIndex => offset_of!(Invocation, workgroup_index),
            SystemValue::BaseWorkgroupId => offset_of!(Invocation, base),
            other => return Err(anyhow!("there is no {other:?}")),
        };
        Ok(self.b.ins().load(types::I32, MemFlags::trusted(), self.invocation, field as i32 + 4 * component as i32))
    }

    /// Only a 64-bit number and its two words differ in their lanes.
    fn bitcast(&mut self, source: Id, ty: Id) -> Vec<Value> {
        let (lanes, lane_type) = (self.lanes(source), self.lane_type(ty));
        let bits = match (&lanes[..], self.module.lane_count(ty)) {
            (&[whole], 2) => {
                let high = self.b.ins().ushr_imm(whole, 32);
                [whole, high].map(|half| self.b.ins().ireduce(types::I32, half)).into()
            }
            (&[low, high], 1) => {
                let [low, high] = [low, high].map(|word| {
                    let word = self.b.ins().bitcast(types::I32, MemFlags::new(), word);
                    self.b.ins().uextend(types::I64, word)
                });
                let high = self.b.ins().ishl_imm(high, 32);
                vec![self.b.ins().bor(low, high)]
            }
            _ => lanes,
        };
        bits.into_iter().map(|lane| self.b.ins().bitcast(lane_type, MemFlags::new(), lane)).collect()
    }

    /// Calls a Rust function of one argument.
    pub fn call(&mut self, function: *const u8, argument: Value, result: Option<Type>) -> Option<Value> {
        let mut signature = Signature::new(self.b.func.signature.call_conv);
        signature.params.push(AbiParam::new(self.b.func.dfg.value_type(argument)));
        signature.returns.extend(result.map(AbiParam::new));
        let (signature, address) =
            (self.b.import_signature(signature), self.b.ins().iconst(self.pointer, function as i64));
        let call = self.b.ins().call_indirect(signature, address, &[argument]);
        self.b.inst_results(call).first().copied()
    }

    /// Floats of any other width than 32 bits are only ever moved, so integers hold them.
    pub fn lane_type(&self, ty: Id) -> Type {
        match self.module.scalar(ty) {
            Some(scalar) if scalar.is_float() && scalar.bits == 32 => types::F32,
            scalar => scalar.and_then(|scalar| Type::int(scalar.bits.into())).unwrap_or(types::I8),
        }
    }

    pub fn lanes(&mut self, value: Id) -> Vec<Value> {
        if let Some(lanes) = self.values.get(&value) {
            return lanes.clone();
        }
        let (module, ty) = (self.module, self.lane_type(self.module.ty(value)));
        let constant = |lane: u32| match module.constant_lane(value, lane).expect("what no block holds is a constant") {
            bits if ty == types::F32 => self.b.ins().f32const(f32::from_bits(bits as u32)),
            bits => self.b.ins().iconst(ty, bits as i64),
        };
        (0..module.lane_count(module.ty(value))).map(constant).collect()
    }

    pub fn scalar(&mut self, value: Id) -> Value {
        self.lanes(value)[0]
    }
}
