//! Reads everything outside functions: the header, annotations, types, constants and global variables.

use rustc_hash::FxHashSet;

use super::{Reader, Result, malformed, unsupported};
use crate::grammar::{ExecutionModel, Set, text_of};
use crate::ir::{
    Annotation, Capability, DEBUG_SET, Decoration, Entry, Flags, Form, Func, GLSL_SET, Id, OPENCL_DEBUG_SET, Op,
};
use crate::{Error, ErrorKind};

impl Reader {
    pub(super) fn declaration(&mut self, op: Op, ty: Id, result: Id) -> Result {
        match op {
            Op::Capability => self.capability()?,
            Op::EntryPoint => self.entry_point()?,
            Op::ExtInstImport => self.import(result)?,
            _ if op.is_header() => {
                let id = self.define(op, ty, result);
                self.module.header.push(id);
            }
            Op::Decorate | Op::MemberDecorate if self.args.len() > 1 => return Err(malformed(op, "has an id operand")),
            Op::Decorate | Op::MemberDecorate => self.decoration(op, Form::Literals),
            Op::DecorateId | Op::MemberDecorateIdEXT => self.decoration(op, Form::Ids),
            Op::DecorateString | Op::MemberDecorateString => self.decoration(op, Form::Text),
            Op::DecorationGroup => drop(self.define(op, ty, result)),
            Op::GroupDecorate | Op::GroupMemberDecorate => self.group_decoration(op)?,
            Op::TypeForwardPointer => {
                self.forward_pointers.insert(self.args[0]);
                let id = self.define(op, ty, result);
                self.module.globals.push(id);
            }
            _ => return self.global(op, ty, result),
        }
        Ok(())
    }

    fn capability(&mut self) -> Result {
        let capability = Capability(self.literals[0]);
        if Capability::ENUMERATION.case(capability.0).is_none() {
            return Err(unsupported(format!("capability {capability:?}")));
        }
        if matches!(capability, Capability::Kernel | Capability::Linkage | Capability::GraphARM) {
            return Err(Error::new(ErrorKind::Unsupported, format!("capability {capability:?} is not supported")));
        }
        self.module.require_capability(capability);
        Ok(())
    }

    fn entry_point(&mut self) -> Result {
        let model = ExecutionModel(self.literals[0]);
        self.entry_functions.push(self.args[0]);
        self.module.entries.push(Entry {
            model,
            stage: Entry::stage_of(model).ok_or_else(|| unsupported(format!("execution model {model:?}")))?,
            name: text_of(&self.literals[1..]),
            func: Func(0),
            interface: self.args[1..].to_vec(),
        });
        Ok(())
    }

    fn import(&mut self, result: Id) -> Result {
        match text_of(&self.literals).as_str() {
            GLSL_SET => {
                self.sets.insert(result, Set::Glsl);
                self.glsl_import = result;
            }
            name if name.starts_with(DEBUG_SET) || name == OPENCL_DEBUG_SET => {
                let is_opencl = name == OPENCL_DEBUG_SET;
                if is_opencl != self.has_opencl_debug && self.sets.values().any(|&set| set == Set::Debug) {
                    return Err(Error::new(ErrorKind::Unsupported, "two kinds of debug information are not supported"));
                }
                self.has_opencl_debug = is_opencl;
                self.sets.insert(result, Set::Debug);
            }
            // These take only ids, so they can be carried along without being understood.
            name if name.starts_with("NonSemantic.") || name.starts_with("SPV_AMD_") => {}
            name => return Err(unsupported(format!("the instruction set {name:?}"))),
        }
        self.define(Op::ExtInstImport, Id::NONE, result);
        self.module.header.push(result);
        Ok(())
    }

    fn decoration(&mut self, op: Op, form: Form) {
        let on_member = !matches!(op, Op::Decorate | Op::DecorateId | Op::DecorateString);
        let (member, literals) = self.literals.split_at(usize::from(on_member));
        let mut annotation = Annotation::new(member.first().copied(), Decoration(literals[0]), &literals[1..]);
        if form != Form::Ids || self.args.len() > 1 {
            annotation.form = form;
        }
        if annotation.form == Form::Ids {
            annotation.operands = self.args[1..].iter().map(|id| id.0).collect();
        }
        self.module.annotate(self.args[0], annotation);
    }

    /// Gives each target its own copy of a group's decorations.
    fn group_decoration(&mut self, op: Op) -> Result {
        const LARGEST_GROUP: usize = 64;
        const MOST_HANDED_OUT: usize = 1_000_000;
        let group = self.args[0];
        let is_whole = op == Op::GroupDecorate || self.literals.len() + 1 == self.args.len();
        if self.module.op(group) != Op::DecorationGroup || self.args[1..].contains(&group) || !is_whole {
            return Err(malformed(op, "does not pair a group with targets"));
        }
        let mut annotations = self.module.annotations(group).to_vec();
        if annotations.len() > LARGEST_GROUP {
            return Err(unsupported(format!("a group of more than {LARGEST_GROUP} decorations")));
        }
        let flagged = Flags::DECORATIONS.into_iter().filter(|pair| self.module.flags(group).has(pair.0));
        annotations.extend(flagged.map(|pair| Annotation::new(None, pair.1, &[])));
        if self.grouped.len() + annotations.len() * self.args.len() > MOST_HANDED_OUT {
            return Err(Error::new(ErrorKind::Limit, "groups hand out more than a million decorations"));
        }
        for (index, &target) in self.args[1..].iter().enumerate() {
            self.grouped.extend(std::iter::repeat_n(target, annotations.len()));
            for annotation in annotations.iter().filter(|annotation| annotation.member.is_none()) {
                self.module
                    .annotate(target, Annotation { member: self.literals.get(index).copied(), ..annotation.clone() });
            }
        }
        Ok(())
    }

    /// Groups may say twice what decorations of their own may say only once.
    pub(super) fn drop_repeated_decorations(&mut self) {
        self.grouped.sort_unstable();
        self.grouped.dedup();
        for &target in &self.grouped {
            let mut seen = FxHashSet::default();
            self.module.retain_annotations(target, |found| seen.insert(found.clone()));
        }
    }

    pub(super) fn global(&mut self, op: Op, ty: Id, result: Id) -> Result {
        if !op.may_be_global() {
            return Err(if op.is_extension() {
                unsupported(format!("Op{} outside a function", op.name()))
            } else {
                malformed(op, "is outside a function")
            });
        }
        if result == Id::NONE
            || op.is_opaque_extended() && self.args.iter().any(|&arg| self.module.op(arg) == Op::Function)
        {
            return Err(unsupported(format!("this use of Op{}", op.name())));
        }
        self.check_order(op, result);
        self.define(op, ty, result);
        self.module.declare(result);
        Ok(())
    }
}
