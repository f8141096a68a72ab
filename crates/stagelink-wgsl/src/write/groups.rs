//! What invocations do together: subgroup operations and barriers.

use spirv::{GroupOperation, MemorySemantics, Scope};
use stagelink::ir::{Id, Op, ScalarKind};

use super::Writer;
use super::operations::no_such_operation;
use super::values::call;
use crate::error::{Error, Result};

impl Writer<'_> {
    pub(super) fn subgroup_operation(&mut self, inst: Id) -> Result<String> {
        let (module, op, ty) = (self.module, self.module.op(inst), self.module.ty(inst));
        self.written.enables.insert("subgroups");
        self.body.unchecked_rules.insert("subgroup_uniformity");
        let operands: Vec<_> = module.args(inst).skip(1).collect();
        let scan = match module.literals(inst).first().copied().and_then(GroupOperation::from_u32) {
            None | Some(GroupOperation::Reduce) => "",
            Some(GroupOperation::InclusiveScan) => "Inclusive",
            Some(GroupOperation::ExclusiveScan) => "Exclusive",
            Some(other) => return Err(Error::inexpressible(format_args!("the subgroup operation {other:?}"))),
        };
        let name = op.name().trim_start_matches("GroupNonUniform");
        let constant = operands.get(1).and_then(|&lane| module.constant_u32(lane));
        let (function, kind) = match (name, scan) {
            ("IAdd" | "FAdd" | "IMul" | "FMul", _) => (format!("subgroup{scan}{}", &name[1..]), self.kind(ty)),
            ("FMin" | "FMax", "") => (format!("subgroup{}", &name[1..]), ScalarKind::Float),
            ("SMin" | "SMax", "") => (format!("subgroup{}", &name[1..]), ScalarKind::Int),
            ("UMin" | "UMax", "") => (format!("subgroup{}", &name[1..]), ScalarKind::Uint),
            ("BitwiseAnd" | "BitwiseOr" | "BitwiseXor", "") => (name.replace("Bitwise", "subgroup"), self.kind(ty)),
            ("Elect" | "All" | "Any" | "Ballot", _) => (format!("subgroup{name}"), self.kind(ty)),
            _ if self.kind(ty) == ScalarKind::Bool => return Err(no_such_operation(op)),
            ("Broadcast", _) if constant.is_none() => ("subgroupShuffle".into(), self.kind(ty)),
            ("Broadcast" | "BroadcastFirst" | "Shuffle" | "ShuffleXor" | "ShuffleUp" | "ShuffleDown", _) => {
                (format!("subgroup{name}"), self.kind(ty))
            }
            ("QuadBroadcast", _) if constant.is_some() => ("quadBroadcast".into(), self.kind(ty)),
            ("QuadSwap", _) => {
                let direction = ["X", "Y", "Diagonal"][constant.unwrap_or(0).min(2) as usize];
                return call(&format!("quadSwap{direction}"), &self.values([operands[0]])?);
            }
            _ => return Err(no_such_operation(op)),
        };
        let kinds = [kind, ScalarKind::Uint];
        let arguments = operands.into_iter().zip(kinds).map(|(operand, kind)| self.integers(operand, kind));
        let result = call(&function, &arguments.collect::<Result<Vec<_>>>()?)?;
        self.convert(result, ty, kind, self.kind(ty))
    }

    /// Every barrier of WGSL also waits, so a memory barrier is one only where a control barrier follows.
    pub(super) fn barrier(&mut self, inst: Id) -> Result<()> {
        let module = self.module;
        let mut rest = module.insts(module.block_of(inst)).skip_while(|&other| other != inst);
        let waits = rest
            .find(|&other| module.op(other) != Op::MemoryBarrier)
            .and_then(|other| module.operands_if(other, Op::ControlBarrier));
        if waits.is_none_or(|[scope]| module.constant_u32(scope) != Some(Scope::Workgroup as u32)) {
            return Err(Error::inexpressible("a barrier at which the workgroup does not wait"));
        }
        let semantics = module.args(inst).next_back().and_then(|semantics| module.constant_u32(semantics));
        let semantics = MemorySemantics::from_bits_retain(semantics.unwrap_or(u32::MAX));
        if semantics.contains(MemorySemantics::UNIFORM_MEMORY) {
            self.line("storageBarrier();");
        }
        if semantics.contains(MemorySemantics::IMAGE_MEMORY) {
            self.line("textureBarrier();");
        }
        if module.op(inst) == Op::ControlBarrier || semantics.contains(MemorySemantics::WORKGROUP_MEMORY) {
            self.line("workgroupBarrier();");
        }
        Ok(())
    }
}
