//! The text of a shader while it is written, and what is in scope at its end.

use super::parts::Parts;
use super::types::Vector;

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The same throughout a primitive.
    Uniform,
    /// An attribute or a built-in.
    Fixed,
    /// A varying from the previous stage.
    Input,
    /// A variable.
    Local,
    /// Something that was stored to an output.
    Output,
}

/// Something that can be read. Its text may have open indices.
#[derive(Clone, Debug)]
pub struct Value {
    pub key: u64,
    pub text: String,
    pub ty: Vector,
    pub origin: Origin,
}

/// Something that can be assigned. Its text may have open indices.
#[derive(Clone, Debug)]
pub struct Target {
    pub key: u64,
    pub text: String,
    pub ty: Vector,
    pub is_readable: bool,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub key: u64,
    pub name: String,
    pub parameter: Vector,
    pub result: Vector,
    /// The result is an `inout` parameter.
    pub is_procedure: bool,
}

/// How the code being written may leave its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Never,
    Void,
    With(Vector),
}

pub struct Writer<'a> {
    pub parts: &'a Parts,
    pub stage: &'static str,
    pub variant: u64,
    pub values: Vec<Value>,
    pub targets: Vec<Target>,
    pub functions: Vec<Function>,
    pub exit: Exit,
    pub is_in_loop: bool,
    pub has_texture: bool,
    pub has_counters: bool,
    text: String,
    indent: usize,
    names: usize,
}

impl<'a> Writer<'a> {
    pub fn new(parts: &'a Parts, stage: &'static str, variant: u64) -> Writer<'a> {
        Writer {
            parts,
            stage,
            variant,
            values: Vec::new(),
            targets: Vec::new(),
            functions: Vec::new(),
            exit: Exit::Never,
            is_in_loop: false,
            has_texture: false,
            has_counters: false,
            text: String::new(),
            indent: 0,
            names: 0,
        }
    }

    pub fn finish(self) -> String {
        self.text
    }

    pub fn line(&mut self, line: impl AsRef<str>) {
        self.text += &format!("{}{}\n", "    ".repeat(self.indent), line.as_ref());
    }

    /// Writes `head { body }`. What the body declares or allows ends with it.
    pub fn block(&mut self, head: impl AsRef<str>, body: impl FnOnce(&mut Self)) {
        let saved = (self.values.len(), self.targets.len(), self.exit, self.is_in_loop);
        self.line(format!("{} {{", head.as_ref()).trim_start());
        self.indent += 1;
        body(self);
        self.indent -= 1;
        self.line("}");
        self.values.truncate(saved.0);
        self.targets.truncate(saved.1);
        (self.exit, self.is_in_loop) = (saved.2, saved.3);
    }

    pub fn fresh_name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn offer(&mut self, key: u64, text: impl Into<String>, ty: Vector, origin: Origin) {
        self.values.push(Value { key, text: text.into(), ty, origin });
    }

    /// Offers a built-in or a declaration whose text never changes.
    pub fn offer_named(&mut self, text: &str, ty: Vector, origin: Origin) {
        let key = text.bytes().fold(0, |key: u64, byte: u8| key.wrapping_mul(257).wrapping_add(byte.into()));
        self.offer(key, text, ty, origin);
    }

    /// Makes a variable that has a value both readable and assignable.
    pub fn offer_variable(&mut self, key: u64, text: &str, ty: Vector) {
        self.offer(key, text, ty, Origin::Local);
        self.targets.push(Target { key, text: text.to_owned(), ty, is_readable: true });
    }
}
