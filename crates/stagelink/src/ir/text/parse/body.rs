//! Parses functions: their blocks, edges and phis.

use rustc_hash::FxHashMap;

use super::cursor::Name;
use super::{MOST_WORDS, Parser, Problem, Result};
use crate::grammar::{Operand, Operands, byte_words};
use crate::ir::{Block, Blocks, Func, Id, Ids, Merge, Op};

/// A function that is being parsed.
struct Body {
    func: Func,
    /// The block that has no terminator yet.
    open: Option<Block>,
    labels: FxHashMap<Name, Block>,
    /// Where each label without a block yet was first used.
    missing: FxHashMap<Block, usize>,
    /// Each phi, with the blocks that its operands come from.
    phis: Vec<(Id, Blocks)>,
}

impl Parser<'_> {
    /// Parses from behind the return type to the closing brace.
    pub(super) fn function(&mut self, id: Id, returned: Id) -> Result {
        if !self.cursor.ends_operands() {
            self.operands(Op::Function, returned)?;
        }
        self.define(id, Op::Function, returned)?;
        self.cursor.expect('{')?;
        let func = self.module.add_function(id);
        let mut body =
            Body { func, open: None, labels: Default::default(), missing: Default::default(), phis: Vec::new() };
        loop {
            self.cursor.end_line()?;
            if !self.cursor.skip_lines() {
                return Err(self.cursor.problem("the text ends inside a function"));
            }
            match self.cursor.peek() {
                Some('}') => return self.end_function(body),
                Some('@') => self.start_block(&mut body)?,
                _ => self.body_line(&mut body)?,
            }
        }
    }

    fn label(&mut self, body: &mut Body) -> Result<Block> {
        let name = self.cursor.name('@')?;
        Ok(*body.labels.entry(name).or_insert_with_key(|name| {
            let block = self.module.create_block();
            if let Name::Text(text, _) = name {
                let label = self.module.create(Op::Label, Id::NONE, &[], &[]);
                self.module.set_name_words(label, byte_words(text));
                self.module.set_label(block, label);
            }
            body.missing.insert(block, self.cursor.offset());
            block
        }))
    }

    fn start_block(&mut self, body: &mut Body) -> Result {
        let block = self.label(body)?;
        self.cursor.expect(':')?;
        if body.open.replace(block).is_some() {
            return Err(self.cursor.problem("the block before this label has no terminator"));
        }
        body.missing.remove(&block).ok_or_else(|| self.cursor.problem("this label is defined a second time"))?;
        self.module.function_mut(body.func).blocks.push(block);
        Ok(())
    }

    fn body_line(&mut self, body: &mut Body) -> Result {
        let Some((id, op, ty)) = self.head()? else { return Ok(()) };
        let is_first = self.module.blocks(body.func).is_empty();
        if op == Op::FunctionParameter && is_first {
            self.module.function_mut(body.func).params.push(id);
            return self.define(id, op, ty);
        }
        if is_first {
            body.open = Some(self.module.create_block());
            self.module.function_mut(body.func).blocks.extend(body.open);
        }
        let block = body.open.ok_or_else(|| self.cursor.problem("a label must follow a terminator"))?;
        let is_branch = matches!(op, Op::Branch | Op::BranchConditional | Op::Switch);
        if self.module.merge(block) != Merge::None && !is_branch {
            return Err(self.cursor.problem("a branch must follow a merge instruction"));
        }
        match op {
            Op::SelectionMerge | Op::LoopMerge => return self.merge(body, block, op),
            Op::Phi => {
                let mut preds = Blocks::new();
                while !self.cursor.ends_operands() {
                    self.operand(Operand::Id)?;
                    preds.push(self.label(body)?);
                }
                body.phis.push((id, preds));
                self.define(id, op, ty)?;
            }
            _ if is_branch => {
                self.branch(body, block, op)?;
                self.define(id, op, ty)?;
            }
            _ if op.may_be_code() => self.instruction(id, op, ty)?,
            _ => return Err(self.cursor.problem(format!("{op:?} cannot stand in a block"))),
        }
        self.module.place(id, block, None);
        if op.is_terminator() {
            body.open = None;
        }
        Ok(())
    }

    fn merge(&mut self, body: &mut Body, block: Block, op: Op) -> Result {
        let merge = self.label(body)?;
        let continuing = if op == Op::LoopMerge { Some(self.label(body)?) } else { None };
        self.walk(&op.info().operands.after_ids())?;
        let mask = self.literals.first().copied().unwrap_or(0);
        let merge = match continuing {
            None => Merge::Selection { merge, control: mask },
            Some(continuing) if mask == 0 => Merge::Loop { merge, continuing, control: Id::NONE },
            Some(continuing) => {
                self.check_length()?;
                Merge::Loop { merge, continuing, control: self.module.create(op, Id::NONE, &[], &self.literals) }
            }
        };
        self.module.set_merge(block, merge);
        Ok(())
    }

    fn branch(&mut self, body: &mut Body, block: Block, op: Op) -> Result {
        if op != Op::Branch {
            self.operand(Operand::Id)?;
        }
        let mut targets: Blocks = smallvec::smallvec![self.label(body)?];
        if op == Op::BranchConditional {
            targets.push(self.label(body)?);
            if !self.cursor.ends_operands() {
                self.walk(&Operands::new(&[Operand::Word, Operand::Word], 2, 0))?;
            }
        }
        while op == Op::Switch && !self.cursor.ends_operands() {
            let scalar = self.selector_scalar()?;
            self.typed_words(scalar)?;
            targets.push(self.label(body)?);
        }
        self.module.add_edges(block, targets);
        Ok(())
    }

    fn end_function(&mut self, body: Body) -> Result {
        if body.open.is_some() || self.module.blocks(body.func).is_empty() {
            return Err(self.cursor.problem("the last block of this function has no terminator"));
        }
        if let Some(&offset) = body.missing.values().min() {
            return Err(Problem { offset, message: "a label is used but never defined".into() });
        }
        for (phi, sources) in &body.phis {
            let mut edges: Vec<(Block, Id)> = sources.iter().copied().zip(self.module.args(*phi)).collect();
            if !self.module.set_phi_edges(*phi, &mut edges) {
                let message: String = "a phi needs one value for each predecessor of its block".into();
                return Err(Problem { offset: self.offsets[*phi], message });
            }
        }
        let function = self.module.function(body.func);
        let id = function.id;
        let signature: Ids = [id].iter().chain(&function.params).map(|&part| self.module.ty(part)).collect();
        if signature.len() > MOST_WORDS {
            return Err(self.cursor.problem("this function has too many parameters"));
        }
        if self.module.arg_count(id) == 0 {
            let ty = self.module.intern(Op::TypeFunction, Id::NONE, &signature, &[]);
            self.module.redefine(id, Op::Function, signature[0], &[ty], &[0]);
        }
        self.cursor.expect('}')
    }
}
