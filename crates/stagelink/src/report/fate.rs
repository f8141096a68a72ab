//! What can become of a lane, and the reasons for which one still crosses.

use std::fmt;

/// What became of a lane. It displays as a short phrase.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fate {
    /// It still crosses, packed with others.
    Kept(Reason),
    /// It still crosses, in the variable that it had.
    Pinned(Reason),
    /// Nothing reads it.
    Unread,
    /// Nothing writes it, so it reads as zero.
    Unwritten,
    /// It always has this value.
    Constant(String),
    /// It always equals the lane of this name.
    Duplicate(String),
    /// The consumer computes it from uniforms.
    Uniform,
    /// The consumer computes it from lanes that cross.
    Rebuilt,
    /// The producer now computes what the consumer made of it.
    Absorbed,
}

impl Fate {
    /// A stable name in lower case, such as `kept` or `duplicate`.
    pub fn key(&self) -> &'static str {
        match self {
            Fate::Kept(_) => "kept",
            Fate::Pinned(_) => "pinned",
            Fate::Unread => "unread",
            Fate::Unwritten => "unwritten",
            Fate::Constant(_) => "constant",
            Fate::Duplicate(_) => "duplicate",
            Fate::Uniform => "uniform",
            Fate::Rebuilt => "rebuilt",
            Fate::Absorbed => "absorbed",
        }
    }

    /// Why the lane still crosses, if it does.
    pub fn reason(&self) -> Option<Reason> {
        match self {
            Fate::Kept(reason) | Fate::Pinned(reason) => Some(*reason),
            _ => None,
        }
    }
}

impl fmt::Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Fate::Kept(reason) => write!(f, "kept: {reason}"),
            Fate::Pinned(reason) => write!(f, "pinned: {reason}"),
            Fate::Unread => f.write_str("removed: never read"),
            Fate::Unwritten => f.write_str("removed: never written, so it reads as zero"),
            Fate::Constant(value) => write!(f, "removed: always {value}"),
            Fate::Duplicate(twin) => write!(f, "removed: the same as {twin}"),
            Fate::Uniform => f.write_str("removed: the next stage computes it from uniforms"),
            Fate::Rebuilt => f.write_str("removed: the next stage computes it from other varyings"),
            Fate::Absorbed => f.write_str("removed: what was computed from it crosses instead"),
        }
    }
}

macro_rules! reasons {
    ($($name:ident $key:literal $text:literal,)*) => {
        /// Why a lane still crosses. It displays as a phrase for the shader's author. The order may change
        /// between releases.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Reason {
            $(#[doc = $text] $name,)*
        }

        impl Reason {
            /// A stable name in lower case, such as `captured`.
            pub fn key(self) -> &'static str {
                match self { $(Reason::$name => $key,)* }
            }
        }

        impl fmt::Display for Reason {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self { $(Reason::$name => $text,)* })
            }
        }
    };
}

reasons! {
    Read "read" "the next stage reads it",
    Independent "independent" "it is read, and no other varying determines it",
    NotAffine "not-affine" "it is not linear in the other varyings, so it cannot be computed after interpolation",
    Branches "branches" "its value depends on which branch the producer takes",
    Costly "costly" "computing it in the next stage costs more than passing it; --smallest removes it",
    NeedsResource "needs-resource" "it needs a resource that the next stage does not use; see --move-resources",
    Specialized "specialized" "it depends on a specialization constant; see --spec",
    Exact "exact" "moving its arithmetic would change its rounding; see --fast-math, precise and float modes",
    Invariant "invariant" "it is invariant or feeds a position, so its arithmetic stays",
    Reinterpolated "reinterpolated" "interpolateAt reads it",
    SampleRate "sample-rate" "it keeps per-sample shading on",
    ReadBack "read-back" "the control stage reads it back from other invocations",
    Moved "moved" "it crosses in place of other varyings",
    SharedStage "shared-stage" "a stage is shared with a pipeline that needs it",
    Captured "captured" "transform feedback captures it",
    RunTimeIndex "run-time-index" "it is indexed at run time, and a private copy would save no slot",
    SharedIndexed "shared-indexed" "invocations share it and index it at run time",
    SpecializedLength "specialized-length" "a specialization constant sets its length or that of an array below it",
    Escapes "escapes" "its address is used in a way that cannot be followed",
    NarrowStorage "narrow-storage" "a stage can load and store its 16-bit type but not take it apart",
    Passthrough "passthrough" "a passthrough geometry stage forwards it",
    Neighbour "neighbour" "it shares a location with a pinned varying",
    NoConsumer "no-consumer" "the next stage is unknown; see --no-fragment",
    NoGain "no-gain" "packing would not make this interface smaller",
}
