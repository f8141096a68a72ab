//! What a pipeline layout lets a stage see, whether or not the stage uses it.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use crate::Stage;
use crate::report::Resource;
use crate::settings::Item;

/// A uniform buffer or a range of push constants that the pipeline layout lets one stage see.
///
/// If the device writes the buffer, the application's barriers must name that stage too.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Visibility {
    /// The stage that sees it.
    pub stage: Stage,
    /// What it sees.
    pub resource: Resource,
}

impl Visibility {
    /// `stage` is among the `stageFlags` of this binding.
    pub fn binding(stage: Stage, set: u32, binding: u32) -> Visibility {
        Visibility { stage, resource: Resource::Binding { set, binding } }
    }

    /// `stage` is among the `stageFlags` of the `VkPushConstantRange` with these bytes.
    pub fn push_constants(stage: Stage, bytes: Range<u32>) -> Visibility {
        Visibility { stage, resource: Resource::PushConstants { bytes } }
    }

    /// Whether it lets `stage` see all of `resource`.
    pub(super) fn shows(&self, stage: Stage, resource: &Resource) -> bool {
        self.stage == stage
            && match (&self.resource, resource) {
                (Resource::PushConstants { bytes: seen }, Resource::PushConstants { bytes }) => {
                    bytes.is_empty() || seen.start <= bytes.start && bytes.end <= seen.end
                }
                (seen, _) => seen == resource,
            }
    }
}

/// Reads `STAGE:SET.BINDING` or `STAGE:push=START..END`.
impl FromStr for Visibility {
    type Err = String;

    fn from_str(text: &str) -> Result<Visibility, String> {
        let form = || "expected STAGE:SET.BINDING or STAGE:push=START..END, such as frag:0.1 or frag:push=0..64";
        let (stage, rest) = text.split_once(':').ok_or_else(form)?;
        let stage = stage.trim().parse()?;
        let numbers = |text: &str, separator: &str| {
            let (first, second) = text.split_once(separator)?;
            Some((first.trim().parse().ok()?, second.trim().parse().ok()?))
        };
        let visibility = match rest.trim().strip_prefix("push=") {
            Some(bytes) => {
                let bytes = numbers(bytes, "..").filter(|(start, end)| start < end);
                bytes.map(|(start, end)| Visibility::push_constants(stage, start..end))
            }
            None => numbers(rest, ".").map(|(set, binding)| Visibility::binding(stage, set, binding)),
        };
        Ok(visibility.ok_or_else(form)?)
    }
}

impl fmt::Display for Visibility {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stage = self.stage.extension();
        match &self.resource {
            Resource::Binding { set, binding } => write!(f, "{stage}:{set}.{binding}"),
            Resource::PushConstants { bytes } => write!(f, "{stage}:push={}..{}", bytes.start, bytes.end),
        }
    }
}

impl Item for Visibility {
    /// A layout has one range of push constants for a stage.
    fn overrides(&self, earlier: &Visibility) -> bool {
        let is_push = |it: &Visibility| matches!(it.resource, Resource::PushConstants { .. });
        self == earlier || self.stage == earlier.stage && is_push(self) && is_push(earlier)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_reads_as_it_prints() {
        for text in ["frag:0.10", "vert:push=16..80"] {
            assert_eq!(text.parse::<Visibility>().unwrap().to_string(), text);
        }
        for text in ["0.1", "frag:1", "frag:0..1", "frag:push=8..8", "frag:push=0.8", "frag:-1.0"] {
            assert!(text.parse::<Visibility>().unwrap_err().starts_with("expected STAGE:SET.BINDING"), "{text}");
        }
    }
}
