//! Functions and entry points: what stands around their statements.

use std::fmt::Write;

use stagelink::Stage;
use stagelink::ir::{BuiltIn, Decoration, ExecutionMode, Func, Op, StorageClass};

use super::usage::{Usage, Use, functions_reached};
use super::values::call;
use super::{Body, Callee, Writer, WrittenEntry};
use crate::error::{Error, Result};

impl Writer<'_> {
    pub(super) fn entry_point(&mut self, name: &str, stage: Stage, func: Func) -> Result<WrittenEntry> {
        let module = self.module;
        let reached = functions_reached(module, func);
        let usage = Usage::new(module, reached.iter().copied())?;
        let mut entry = Body { is_entry: true, ..Body::default() };
        for &callee in reached.iter().filter(|&&callee| callee != func) {
            if !self.callees.contains_key(&callee) {
                self.function(callee)?;
            }
            entry.resources.extend(self.callees[&callee].resources.iter().cloned());
        }
        self.body = entry;
        let attributes = self.stage_attributes(stage, func, &reached)?;
        let signature = self.signature(func, stage, &usage, reached.len() > 1)?;
        for variable in module.global_variables().filter(|&it| usage.has(it, Use::Any)) {
            if let (Some(StorageClass::Private), Some(initializer)) =
                (module.storage_class(variable), module.args(variable).next())
            {
                let value = self.value(initializer)?;
                self.store(variable, value)?;
            }
        }
        let (mut result, mut exit) = (String::new(), "return;".to_owned());
        if !signature.results.is_empty() {
            let ty = self.names.like(&format!("{name}_Output"));
            let (members, values): (Vec<_>, Vec<_>) = signature.results.into_iter().unzip();
            _ = write!(self.functions, "struct {ty} {{\n    {},\n}}\n\n", members.join(",\n    "));
            (result, exit) = (format!(" -> {ty}"), format!("return {};", call(&ty, &values)?));
        }
        self.function_body(func, exit)?;
        let parameters: String = signature.parameters.iter().map(|parameter| format!("\n    {parameter},")).collect();
        let parameters = if parameters.is_empty() { parameters } else { parameters + "\n" };
        let (head, body) = self.finish_function(&format!("{attributes}\nfn {name}({parameters}){result}"));
        let resources = std::mem::take(&mut self.body.resources);
        Ok(WrittenEntry { name: name.to_owned(), head, body, resources, built_in_slots: signature.built_in_slots })
    }

    fn stage_attributes(&mut self, stage: Stage, func: Func, reached: &[Func]) -> Result<String> {
        let module = self.module;
        let has_mode = |mode| module.execution_mode(func, mode).is_some();
        for refused in [
            ExecutionMode::Xfb,
            ExecutionMode::PostDepthCoverage,
            ExecutionMode::OriginLowerLeft,
            ExecutionMode::PixelCenterInteger,
            ExecutionMode::LocalSizeId,
        ] {
            if has_mode(refused) {
                return Err(Error::inexpressible(format_args!("the execution mode {refused:?}")));
            }
        }
        // Early tests show only in a shader that discards, or that writes memory, depth or coverage.
        let is_decisive = |variable| {
            let is_memory = matches!(
                module.storage_class(variable),
                Some(StorageClass::Uniform | StorageClass::StorageBuffer | StorageClass::UniformConstant)
            );
            let built_in = module.decoration(variable, Decoration::BuiltIn).map(BuiltIn);
            self.usage.has(variable, Use::Write)
                && (is_memory || matches!(built_in, Some(BuiltIn::FragDepth | BuiltIn::SampleMask)))
        };
        let discards =
            |inst| matches!(module.op(inst), Op::Kill | Op::TerminateInvocation | Op::DemoteToHelperInvocation);
        if has_mode(ExecutionMode::EarlyFragmentTests)
            && (module.global_variables().any(is_decisive)
                || reached.iter().flat_map(|&it| module.func_insts(it)).any(discards))
        {
            return Err(Error::inexpressible("early fragment tests in a shader that discards or writes memory"));
        }
        match stage {
            Stage::Vertex => Ok("@vertex".into()),
            Stage::Fragment => Ok("@fragment".into()),
            Stage::Compute => {
                let is_size =
                    |&constant: &_| module.decoration(constant, Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize.0);
                let sizes = match module.constants().find(is_size) {
                    Some(size) if module.args(size).any(|it| module.specialized_operation(it).is_some()) => {
                        return Err(Error::inexpressible("a workgroup size that is computed; fix it with --spec"));
                    }
                    Some(size) => self.values(module.args(size))?,
                    None => module
                        .execution_mode(func, ExecutionMode::LocalSize)
                        .unwrap_or(&[1])
                        .iter()
                        .map(u32::to_string)
                        .collect(),
                };
                call("@compute @workgroup_size", &sizes)
            }
            _ => Err(Error::inexpressible(format_args!("a {stage} stage"))),
        }
    }

    /// One that could not be inlined.
    fn function(&mut self, func: Func) -> Result<()> {
        let module = self.module;
        self.body = Body::default();
        let (name, mut parameters) = (self.names.numbered("function"), Vec::new());
        for &parameter in module.parameters(func) {
            let name = self.name_for(parameter, "v");
            parameters.push(format!("{name}: {}", self.ty(module.ty(parameter))?));
            self.body
                .values
                .insert(parameter, if module.pointee(parameter).is_some() { format!("(*{name})") } else { name });
        }
        let (result, exit) = match module.return_type(func) {
            void if module.op(void) == Op::TypeVoid => (String::new(), "return;".to_owned()),
            ty => self.ty(ty).map(|ty| (format!(" -> {ty}"), format!("return {ty}();")))?,
        };
        self.function_body(func, exit)?;
        let (head, body) = self.finish_function(&format!("fn {name}({}){result}", parameters.join(", ")));
        _ = writeln!(self.functions, "{head}{body}");
        self.callees.insert(func, Callee { name, resources: std::mem::take(&mut self.body.resources) });
        Ok(())
    }

    /// The text up to the opening brace, and the rest.
    ///
    /// Uniformity is not checked again. SPIR-V makes no such demand, and WGSL that met it may no longer show that it
    /// does once its functions are inlined and its vectors packed.
    fn finish_function(&mut self, signature: &str) -> (String, String) {
        let filters: String =
            self.body.unchecked_rules.iter().map(|rule| format!("@diagnostic(off, {rule})\n")).collect();
        (format!("{filters}{signature} {{\n"), format!("{}{}}}\n", self.body.variables, self.body.code))
    }
}
