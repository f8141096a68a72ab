//! Writes statements and functions. Every loop ends, and no variable is read before it is written.

use super::expressions::{lane_name, literal};
use super::types::{Scalar, Vector};
use super::writer::{Exit, Function, Origin, Writer};
use crate::dice::Dice;

const UINT: Vector = Scalar::Uint.times(1);

impl Writer<'_> {
    /// Up to `most` statements, nested at most `depth` deep.
    pub fn statements(&mut self, mut dice: Dice, most: usize, depth: usize) {
        for _ in 0..dice.between(most.min(1), most) {
            let dice = dice.fork();
            if self.parts.keeps(dice) {
                self.statement(dice, depth);
            }
        }
    }

    fn statement(&mut self, mut dice: Dice, depth: usize) {
        match dice.below(if depth == 0 { 12 } else { 19 }) {
            0 | 1 => drop(self.variable(dice.fork(), Vector::random(&mut dice))),
            2 => self.array(dice),
            3 => self.procedure_call(dice),
            4 | 5 => self.jump(dice),
            6 if self.has_counters => {
                // Or-ing gives the same result however often and in whatever order a stage runs.
                let bit = self.expression(dice.fork(), UINT, 1);
                self.line(format!("atomicOr(counters.words[{}], 1u << ({bit} % 31u));", dice.below(4)));
            }
            12..=14 => self.branch(dice, depth - 1),
            15..=17 => self.repeat(dice, depth - 1),
            18 => self.switch(dice, depth - 1),
            _ => self.assignment(dice),
        }
    }

    fn variable(&mut self, dice: Dice, ty: Vector) -> String {
        let name = self.fresh_name("t");
        let precise = if ty.scalar == Scalar::Float && dice.vary(0).chance(4) { "precise " } else { "" };
        self.line(format!("{precise}{ty} {name} = {};", self.expression(dice.vary(1), ty, 2)));
        self.offer_variable(dice.key(), &name, ty);
        name
    }

    fn array(&mut self, mut dice: Dice) {
        let (name, ty, len) = (self.fresh_name("a"), Vector::random(&mut dice), dice.between(2, 4));
        let elements: Vec<String> = (0..len).map(|_| self.expression(dice.fork(), ty, 1)).collect();
        self.line(format!("{ty} {name}[{len}] = {ty}[]({});", elements.join(", ")));
        self.offer_variable(dice.key(), &format!("{name}[#{len}]"), ty);
    }

    fn assignment(&mut self, mut dice: Dice) {
        let Some(target) = dice.pick_keyed(&self.targets, |it| it.key) else { return };
        let mut place = self.indexed(dice.fork(), &target.text, None);
        let mut ty = target.ty;
        if ty.len > 1 && dice.chance(50) {
            let first = dice.below(ty.len);
            // Compilers may load a vector in order to store several of its lanes.
            let count = if target.is_readable { dice.between(1, ty.len - 1) } else { 1 };
            if count == 1 && dice.chance(30) {
                place += &self.indexed(dice.fork(), &format!("[#{}]", ty.len), None);
            } else {
                place.push('.');
                place.extend((first..first + count).map(|lane| lane_name(lane % ty.len)));
            }
            ty.len = count;
        }
        let operator = if target.is_readable && ty == ty.computed() && dice.chance(40) { "+=" } else { "=" };
        self.line(format!("{place} {operator} {};", ty.store(&self.expression(dice.fork(), ty.computed(), 2))));
    }

    fn procedure_call(&mut self, mut dice: Dice) {
        let procedures = self.functions.iter().filter(|it| it.is_procedure);
        let Some(procedure) = dice.pick_keyed(procedures, |it| it.key).cloned() else { return };
        let result = self.variable(dice.fork(), procedure.result);
        self.line(format!("{}({}, {result});", procedure.name, self.expression(dice.fork(), procedure.parameter, 1)));
    }

    fn jump(&mut self, mut dice: Dice) {
        let (mut condition, choice) = (self.condition(dice.fork(), None), dice.below(4));
        let jump = match self.exit {
            _ if self.is_in_loop && choice < 2 => ["break", "continue"][choice].to_owned(),
            Exit::Never => return,
            Exit::With(ty) => format!("return {}", self.expression(dice.fork(), ty, 1)),
            Exit::Void if self.stage == "frag" => {
                // Most pixels must go on, or the picture shows nothing.
                condition += " && (int(gl_FragCoord.x) & 7) == 3";
                if choice == 2 { "discard" } else { "return" }.to_owned()
            }
            Exit::Void => "return".to_owned(),
        };
        self.line(format!("if ({condition}) {jump};"));
    }

    fn branch(&mut self, mut dice: Dice, depth: usize) {
        let head = format!("if {}", self.condition(dice.fork(), None));
        self.block(head, |writer| writer.statements(dice.fork(), 2, depth));
        if self.parts.sometimes(&mut dice, 50) {
            self.block("else", |writer| writer.statements(dice, 2, depth));
        }
    }

    fn repeat(&mut self, mut dice: Dice, depth: usize) {
        let counter = self.fresh_name("i");
        let limit = dice.fork();
        let limit = if dice.chance(60) {
            format!("{}u", limit.key() % 4)
        } else {
            format!("({} & 3u)", self.expression(limit, UINT, 1))
        };
        let is_tested_last = dice.chance(20);
        let body = |writer: &mut Self| {
            writer.is_in_loop = true;
            writer.offer(dice.key(), &counter, UINT, Origin::Local);
            writer.statements(dice, 3, depth);
        };
        if is_tested_last {
            self.line(format!("uint {counter} = 0u;"));
            self.block("do", body);
            self.line(format!("while (++{counter} < {limit});"));
        } else {
            self.block(format!("for (uint {counter} = 0u; {counter} < {limit}; {counter}++)"), body);
        }
    }

    fn switch(&mut self, mut dice: Dice, depth: usize) {
        let head = format!("switch ({} & 3u)", self.expression(dice.fork(), UINT, 1));
        self.block(head, |writer| {
            let labels = &["case 0u:", "case 1u: case 3u:", "default:"][..dice.between(1, 3)];
            for label in labels {
                writer.block(label, |writer| writer.statements(dice.fork(), 2, depth));
                if dice.chance(75) || labels.last() == Some(label) {
                    writer.line("break;");
                }
            }
        });
    }

    /// Declares private variables and functions for the code that follows.
    pub fn helpers(&mut self, mut dice: Dice) {
        for _ in 0..3 {
            let (mut dice, ty) = (dice.fork(), Vector::random(&mut dice));
            if self.parts.sometimes(&mut dice, 15) {
                let name = self.fresh_name("g");
                self.line(format!("{ty} {name} = {};", literal(dice.vary(0), ty)));
                self.offer_variable(dice.vary(1).key(), &name, ty);
            }
            if self.parts.sometimes(&mut dice, 35) {
                self.function(dice);
            }
        }
    }

    fn function(&mut self, mut dice: Dice) {
        let (parameter, result) = (Vector::random(&mut dice), Vector::random(&mut dice));
        let (name, is_procedure) = (self.fresh_name("f"), dice.chance(35));
        let head = if is_procedure {
            format!("void {name}({parameter} p, inout {result} r)")
        } else {
            format!("{result} {name}({parameter} p)")
        };
        self.block(head, |writer| {
            writer.offer_variable(dice.roll(), "p", parameter);
            writer.exit = if is_procedure { Exit::Void } else { Exit::With(result) };
            if is_procedure {
                writer.offer_variable(dice.roll(), "r", result);
            }
            writer.statements(dice.fork(), 3, 2);
            let value = writer.expression(dice.fork(), result, 2);
            writer.line(format!("{} {value};", if is_procedure { "r +=" } else { "return" }));
        });
        self.functions.push(Function { key: dice.key(), name, parameter, result, is_procedure });
    }
}
