//! Declaring what a pass needs: variables, capabilities and extensions.

use super::{Annotation, Builder, BuiltIn, Capability, Decoration, Func, Id, Ids, Module, Op, Scalar, StorageClass};
use crate::Stage;
use crate::grammar::{text_of, text_words};

impl Module {
    /// Declares a capability, unless the module has it. One for subgroup operations also brings SPIR-V 1.3.
    pub fn add_capability(&mut self, capability: Capability) {
        if (Capability::GroupNonUniform..=Capability::GroupNonUniformQuad).contains(&capability) {
            self.version = self.version.max(0x1_0300);
        }
        self.require_capability(capability);
    }

    /// Declares an extension such as `SPV_KHR_shader_ballot`, unless the module has it.
    pub fn add_extension(&mut self, name: &str) {
        let is_declared = |&id: &Id| self.op(id) == Op::Extension && text_of(self.literals(id)) == name;
        if !self.header.iter().any(is_declared) {
            let words: Vec<u32> = text_words(name).collect();
            let extension = self.create(Op::Extension, Id::NONE, &[], &words);
            self.header.push(extension);
        }
    }

    /// Declares the capability that computing with a scalar takes, which a module that only stored it lacks.
    pub(crate) fn allow_arithmetic(&mut self, scalar: Scalar) {
        if let Some(capability) = scalar.capability() {
            self.require_capability(capability);
        }
    }

    /// Declares an input of the entry point `func`, and returns the pointer to it. A fragment stage's integers and
    /// doubles are `Flat`.
    pub fn declare_input(&mut self, func: Func, location: u32, ty: Id) -> Id {
        self.declare_in_interface(func, StorageClass::Input, ty, Decoration::Location, location)
    }

    /// Declares an output of the entry point `func`, and returns the pointer to it.
    pub fn declare_output(&mut self, func: Func, location: u32, ty: Id) -> Id {
        self.declare_in_interface(func, StorageClass::Output, ty, Decoration::Location, location)
    }

    /// Declares a variable of a function, and returns the pointer to it. The initializer must be a constant.
    pub fn declare_local(&mut self, func: Func, ty: Id, initializer: Option<Id>) -> Id {
        self.add_local(func, ty, initializer)
    }

    pub(crate) fn declare_in_interface(
        &mut self,
        func: Func,
        storage: StorageClass,
        ty: Id,
        kind: Decoration,
        value: u32,
    ) -> Id {
        let entry = self.entry_of(func);
        let variable = self.add_variable(entry, storage, ty);
        self.decorate(variable, kind, &[value]);
        let is_flat = |scalar: Scalar| scalar.is_integer() || scalar.bits == 64;
        if (self.entries[entry].stage, storage) == (Stage::Fragment, StorageClass::Input)
            && self.scalar(self.innermost_element(ty)).is_some_and(is_flat)
        {
            self.decorate(variable, Decoration::Flat, &[]);
        }
        variable
    }

    fn entry_of(&self, func: Func) -> usize {
        self.entries.iter().position(|entry| entry.func == func).expect("the function is an entry point")
    }

    /// The variable of an entry point that is a built-in, or the block and the member that is.
    pub(crate) fn find_built_in(
        &self,
        func: Func,
        storage: StorageClass,
        built_in: BuiltIn,
    ) -> Option<(Id, Option<u32>)> {
        let listed = self.entries[self.entry_of(func)].interface.iter().copied();
        listed.filter(|&id| self.op(id) == Op::Variable && self.storage_class(id) == Some(storage)).find_map(
            |variable| {
                let mut annotations =
                    self.annotations(variable).iter().chain(self.annotations(self.pointee(variable)?));
                let found =
                    annotations.find(|found| found.kind == Decoration::BuiltIn && found.value() == built_in.0)?;
                Some((variable, found.member))
            },
        )
    }

    /// Gives a global variable another type. Pointers to the parts that both types have stay valid.
    fn retype_variable(&mut self, variable: Id, pointee: Id) {
        let storage = self.storage_class(variable).expect("a variable is a pointer");
        let pointer = self.pointer_type(storage, pointee);
        self.set_type(variable, pointer);
        // A global must follow its type.
        self.globals.retain(|&other| other != variable);
        self.globals.push(variable);
    }

    /// Gives a variable a copy of its block in which `member`, or one more member, has type `ty`. Returns the copy.
    fn set_member_type(&mut self, variable: Id, member: u32, ty: Id) -> Id {
        let old = self.pointee(variable).expect("the variable is a block");
        let mut members: Ids = self.args(old).collect();
        members.resize(members.len().max(member as usize + 1), ty);
        members[member as usize] = ty;
        let block = self.duplicate(old);
        self.set_args(block, &members);
        self.globals.push(block);
        self.retype_variable(variable, block);
        block
    }
}

impl Builder<'_> {
    /// A pointer to a built-in input or output of the entry point `func`, which is declared as `ty` if it is missing.
    ///
    /// One that is declared keeps its type, except that an array grows to the length of `ty`. Those of arrays of
    /// vertices are not found.
    pub fn built_in(&mut self, func: Func, storage: StorageClass, built_in: BuiltIn, ty: Id) -> Id {
        match built_in {
            BuiltIn::ClipDistance => self.add_capability(Capability::ClipDistance),
            BuiltIn::CullDistance => self.add_capability(Capability::CullDistance),
            BuiltIn::SampleId | BuiltIn::SamplePosition => self.add_capability(Capability::SampleRateShading),
            _ => {}
        }
        let Some((variable, member)) = self.find_built_in(func, storage, built_in) else {
            return self.declare_in_interface(func, storage, ty, Decoration::BuiltIn, built_in.0);
        };
        let whole = self.pointee(variable).expect("the variable is typed");
        let declared = member.and_then(|member| self.part_type(whole, member)).unwrap_or(whole);
        if self.op(declared) == Op::TypeArray && self.part_count(declared) < self.part_count(ty) {
            match member {
                Some(member) => drop(self.set_member_type(variable, member, ty)),
                None => self.retype_variable(variable, ty),
            }
        }
        let path = member.map(|member| self.uint(member));
        self.access_chain(variable, path.as_slice())
    }

    /// Loads a scalar or vector from a byte offset in the push constants of the entry point `func`.
    ///
    /// It becomes a member of the shader's own block, if there is one, and must not overlap the other members.
    pub fn load_push_constant(&mut self, func: Func, offset: u32, ty: Id) -> Id {
        let entry = self.entry_of(func);
        let is_candidate = |id: &Id| self.storage_class(*id) == Some(StorageClass::PushConstant);
        let mut candidates: Ids = self.global_variables().filter(is_candidate).collect();
        if candidates.len() > 1 {
            // Each entry point may have had a block of its own.
            let used: Ids = self.func_insts(func).flat_map(|inst| self.args(inst)).filter(is_candidate).collect();
            candidates.sort_by_key(|variable| !used.contains(variable));
        }
        let variable = candidates.first().copied().unwrap_or_else(|| {
            let block = self.add_global(Op::TypeStruct, Id::NONE, &[], &[]);
            self.decorate(block, Decoration::Block, &[]);
            self.add_variable(entry, StorageClass::PushConstant, block)
        });
        self.list_in_interface(entry, variable);
        let block = self.pointee(variable).expect("push constants are a block");
        let count = self.arg_count(block) as u32;
        let is_wanted = |&member: &u32| {
            self.part_type(block, member) == Some(ty)
                && self.member_decoration(block, member, Decoration::Offset) == Some(offset)
        };
        let member = (0..count).find(is_wanted).unwrap_or(count);
        if member == count {
            let block = self.set_member_type(variable, member, ty);
            self.annotate(block, Annotation::new(Some(member), Decoration::Offset, &[offset]));
        }
        let member = self.uint(member);
        let pointer = self.access_chain(variable, &[member]);
        self.load(pointer)
    }
}
