//! Truncates or changes one module of a pipeline, and checks that the linker answers cleanly.

use stagelink::ErrorKind;
use stagelink_testkit::{instructions, validate};

use crate::dice::Dice;
use crate::fault::{Check, Fault};
use crate::{flags, guard, random};

const HEADER_WORDS: usize = 5;

/// A pipeline with one damaged module.
pub struct Damaged {
    /// All of its modules.
    pub modules: Vec<Vec<u32>>,
    /// The options to link it under.
    pub flags: Vec<String>,
    name: String,
    victim: usize,
}

/// A clean answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Response {
    /// The linker wrote modules.
    Linked,
    /// The linker gave an error of one line.
    Refused,
}

impl Damaged {
    /// One of `pipelines` with the damage that `seed` chooses. The modules must be well formed.
    pub fn new(pipelines: &[Vec<Vec<u32>>], seed: u64) -> Damaged {
        let mut dice = Dice::new(seed);
        let mut modules = pipelines[dice.below(pipelines.len())].clone();
        let victim = dice.below(modules.len());
        damage(dice.fork(), &mut modules[victim]);
        Damaged { modules, flags: random::any_flags(dice), name: format!("mutation-{seed}"), victim }
    }

    /// Links it. If `validates` and spirv-val finds no fault in the damage, the result must be valid too.
    pub fn judge(&self, validates: bool) -> Result<Response, Fault> {
        let options = flags::link_options(&self.flags);
        let answer = guard::link(&self.name, &self.modules, &options)?;
        let is_harmless = || validates && validate(&self.modules[self.victim]).is_ok();
        match answer {
            Err(error) if error.to_string().lines().count() != 1 => Err(Fault::new(Check::Refusal, error)),
            Err(error) if error.kind() == ErrorKind::Invalid && is_harmless() => Err(Fault::new(Check::Refusal, error)),
            Err(_) => Ok(Response::Refused),
            Ok(linked) if is_harmless() => {
                let validity = linked.modules.iter().try_for_each(|it| validate(it));
                validity.map(|()| Response::Linked).map_err(|message| Fault::new(Check::Validity, message))
            }
            Ok(_) => Ok(Response::Linked),
        }
    }
}

fn damage(mut dice: Dice, words: &mut Vec<u32>) {
    let mut starts = vec![HEADER_WORDS];
    for (_, operands) in instructions(words) {
        starts.push(starts[starts.len() - 1] + 1 + operands.len());
    }
    let mut instruction = || {
        let index = dice.below(starts.len() - 1);
        starts[index]..starts[index + 1]
    };
    let (one, other) = (instruction(), instruction());
    let anywhere = dice.below(words.len());
    let operand = dice.between(one.start + usize::from(one.len() > 1), one.end - 1);
    let id_bound = words[3].max(1) as usize;
    match dice.below(16) {
        0 => words.truncate(anywhere),
        1 => words.truncate(one.start),
        2 => drop(words.drain(one)),
        3 => drop(words.splice(other.start..other.start, words[one].to_vec())),
        4 => words[anywhere] ^= 1 << dice.below(32),
        5 => words[dice.below(HEADER_WORDS)] = dice.roll() as u32 >> dice.below(32),
        6 | 7 => words[one.start] = words[one.start] & 0xffff_0000 | words[other.start] & 0xffff,
        8 | 9 => words[operand] = dice.pick(&[0, 1, 3, 4, 31, 32, 0xffff, 0x7fff_ffff, 0x8000_0000, u32::MAX]),
        10 | 11 => words[operand] = words[operand].wrapping_add_signed(dice.pick(&[-2, -1, 1, 2])),
        12 => words[operand] = words[dice.between(one.start, one.end - 1)],
        _ => words[operand] = dice.below(id_bound) as u32,
    }
}
