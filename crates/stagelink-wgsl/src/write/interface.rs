//! The inputs and outputs of an entry point, as its parameters and the members of its result.

use stagelink::Stage;
use stagelink::ir::{BuiltIn, Decoration, Func, Id, Op, ScalarKind, StorageClass};
use stagelink::report::SplitAttribute;

use super::Writer;
use super::names::Names;
use super::usage::{Usage, Use};
use super::values::call;
use crate::error::{Error, Result};

/// Far more than any device has.
const MOST_LOCATIONS: usize = 255;

/// One parameter, or one member of the result.
struct Leaf {
    /// The way to it from its variable, such as `.colors[1]`.
    path: String,
    /// Its type in the variable.
    ty: Id,
    attributes: String,
    /// Its type in WGSL, if that is fixed: integer built-ins are unsigned.
    fixed_type: Option<&'static str>,
    /// What it takes of `maxInterStageShaderVariables`, if it is a built-in.
    slots: u32,
}

/// What a struct member has from the variable and the members around it.
#[derive(Clone, Copy, Default)]
struct Qualifiers {
    built_in: Option<BuiltIn>,
    blend_source: Option<u32>,
    is_flat: bool,
    is_linear: bool,
    is_centroid: bool,
    is_sample: bool,
    is_invariant: bool,
}

/// The walk over one variable.
struct Walk {
    is_varying: bool,
    is_output: bool,
    location: Option<u32>,
    leaves: Vec<Leaf>,
}

/// What an entry point has around its body.
#[derive(Default)]
pub(super) struct Signature {
    pub parameters: Vec<String>,
    /// Each attributed member of the result, and the expression for it.
    pub results: Vec<(String, String)>,
    pub built_in_slots: u32,
}

impl Walk {
    fn qualify(&mut self, outer: Qualifiers, decoration: impl Fn(Decoration) -> Option<u32>) -> Result<Qualifiers> {
        for refused in [
            Decoration::PerVertexKHR,
            Decoration::PerPrimitiveEXT,
            Decoration::ExplicitInterpAMD,
            Decoration::XfbBuffer,
        ] {
            if decoration(refused).is_some() {
                return Err(Error::inexpressible(format_args!("the decoration {refused:?}")));
            }
        }
        if decoration(Decoration::Component).is_some_and(|component| component > 0) {
            return Err(Error::inexpressible("an input or output that starts at another component than 0"));
        }
        self.location = decoration(Decoration::Location).or(self.location);
        let has = |kind| decoration(kind).is_some();
        Ok(Qualifiers {
            built_in: decoration(Decoration::BuiltIn).map(BuiltIn),
            blend_source: decoration(Decoration::Index),
            is_flat: outer.is_flat || has(Decoration::Flat),
            is_linear: outer.is_linear || has(Decoration::NoPerspective),
            is_centroid: outer.is_centroid || has(Decoration::Centroid),
            is_sample: outer.is_sample || has(Decoration::Sample),
            is_invariant: outer.is_invariant || has(Decoration::Invariant),
        })
    }
}

impl Writer<'_> {
    /// Declares the variables of an entry point's interface, and fills the inputs from the parameters.
    /// They are local unless `is_shared`, which says that other functions may name them.
    pub(super) fn signature(&mut self, func: Func, stage: Stage, usage: &Usage, is_shared: bool) -> Result<Signature> {
        let module = self.module;
        let (mut signature, mut members) = (Signature::default(), Names::default());
        let has_two_sources = module.interface(func).any(|it| module.decoration(it, Decoration::Index) == Some(1));
        for variable in module.interface(func) {
            let Some(class @ (StorageClass::Input | StorageClass::Output)) = module.storage_class(variable) else {
                continue;
            };
            let (ty, is_output) = (self.pointee(variable), class == StorageClass::Output);
            let mut walk = Walk {
                is_varying: is_output == (stage == Stage::Vertex),
                is_output,
                location: None,
                leaves: Vec::new(),
            };
            let mut qualifiers = walk.qualify(Qualifiers::default(), |kind| module.decoration(variable, kind))?;
            let first_location = walk.location;
            qualifiers.blend_source =
                if has_two_sources && is_output { qualifiers.blend_source.or(Some(0)) } else { None };
            let is_used = |member: Option<u32>| match member {
                Some(member) => usage.has(variable, Use::Whole) || usage.has(variable, Use::Member(member)),
                None => usage.has(variable, Use::Any),
            };
            self.find_leaves(&mut walk, ty, String::new(), qualifiers, &is_used, None)?;
            if let (Stage::Vertex, false, Some(first), 2..) = (stage, is_output, first_location, walk.leaves.len()) {
                let (name, locations) =
                    (module.name(variable).unwrap_or_default(), first..walk.location.unwrap_or(first));
                self.written.split_attributes.push(SplitAttribute { name, locations });
            }
            if walk.leaves.is_empty() && !is_used(None) {
                continue;
            }
            let is_parameter = !is_output && !is_shared && matches!(&walk.leaves[..], [only] if only.path.is_empty());
            let name = if is_shared { self.variable(variable, class, ty)? } else { self.name_for(variable, "v") };
            let initializer = module.args(variable).next();
            if let (true, Some(value)) = (is_shared, initializer) {
                let value = self.value(value)?;
                self.assign(&name, &value);
            } else if !is_shared && !is_parameter {
                self.local(name.clone(), ty, initializer)?;
            }
            self.body.values.insert(variable, name.clone());
            for leaf in walk.leaves {
                let (reference, own_type) = (format!("{name}{}", leaf.path), self.ty(leaf.ty)?);
                let declared_type = leaf.fixed_type.unwrap_or(&own_type);
                let converted = |ty: &str, value: &str| {
                    if declared_type == own_type { value.to_owned() } else { format!("{ty}({value})") }
                };
                signature.built_in_slots += leaf.slots;
                if is_output {
                    let member = members.like(&reference.replace(']', ""));
                    signature.results.push((
                        format!("{} {member}: {declared_type}", leaf.attributes),
                        converted(declared_type, &reference),
                    ));
                    continue;
                }
                let parameter = if is_parameter { name.clone() } else { self.names.like(&reference.replace(']', "")) };
                signature.parameters.push(format!("{} {parameter}: {declared_type}", leaf.attributes));
                if is_parameter {
                    self.body.values.insert(variable, converted(&own_type, &parameter));
                } else {
                    self.assign(&reference, &converted(&own_type, &parameter));
                }
            }
        }
        if stage == Stage::Vertex
            && !signature.results.iter().any(|(member, _)| member.starts_with("@builtin(position)"))
        {
            signature
                .results
                .push((format!("@builtin(position) {}: vec4f", members.like("position")), call("vec4f", &[])?));
        }
        Ok(signature)
    }

    /// `member` is the member of the variable that `ty` lies in, if any.
    fn find_leaves(
        &mut self,
        walk: &mut Walk,
        ty: Id,
        path: String,
        qualifiers: Qualifiers,
        is_used: &dyn Fn(Option<u32>) -> bool,
        member: Option<u32>,
    ) -> Result<()> {
        let module = self.module;
        if walk.leaves.len() > MOST_LOCATIONS {
            return Err(Error::inexpressible(format_args!(
                "an input or output of more than {MOST_LOCATIONS} locations"
            )));
        }
        if let Some(built_in) = qualifiers.built_in {
            // The first two matter even if nothing names them.
            if matches!(built_in, BuiltIn::Position | BuiltIn::SampleId)
                || is_used(member)
                || self.request.source.is_some()
            {
                walk.leaves.extend(self.built_in(built_in, ty, path, qualifiers.is_invariant, walk.is_output)?);
            }
        } else if module.scalar(ty).is_some() {
            let location =
                walk.location.ok_or_else(|| Error::inexpressible("an input or output without a location"))?;
            walk.location = Some(location.saturating_add(1));
            let mut attributes = format!("@location({location})");
            if walk.is_varying {
                attributes += &self.interpolation(qualifiers, self.kind(ty));
            } else if let Some(source) = qualifiers.blend_source {
                self.written.enables.insert("dual_source_blending");
                attributes += &format!(" @blend_src({source})");
            }
            walk.leaves.push(Leaf { path, ty, attributes, fixed_type: None, slots: 0 });
        } else {
            let is_struct = module.op(ty) == Op::TypeStruct;
            for index in 0..self.count(ty)? {
                let inner = if is_struct {
                    walk.qualify(qualifiers, |kind| module.member_decoration(ty, index, kind))?
                } else {
                    qualifiers
                };
                let path = format!("{path}{}", self.accessor(ty, index)?);
                self.find_leaves(walk, self.part_type(ty, index), path, inner, is_used, member.or(Some(index)))?;
            }
        }
        Ok(())
    }

    fn interpolation(&self, qualifiers: Qualifiers, kind: ScalarKind) -> String {
        let sampling = match qualifiers {
            _ if qualifiers.is_flat || kind != ScalarKind::Float => {
                return if self.request.needs_first_vertex {
                    " @interpolate(flat)"
                } else {
                    " @interpolate(flat, either)"
                }
                .into();
            }
            Qualifiers { is_sample: true, .. } => ", sample",
            Qualifiers { is_centroid: true, .. } => ", centroid",
            Qualifiers { is_linear: true, .. } => "",
            _ => return String::new(),
        };
        format!(" @interpolate({}{sampling})", if qualifiers.is_linear { "linear" } else { "perspective" })
    }

    fn built_in(
        &mut self,
        built_in: BuiltIn,
        mut ty: Id,
        mut path: String,
        is_invariant: bool,
        is_output: bool,
    ) -> Result<Option<Leaf>> {
        let (name, fixed_type, extension) = match built_in {
            BuiltIn::Position | BuiltIn::FragCoord => ("position", None, None),
            BuiltIn::FragDepth => ("frag_depth", None, None),
            BuiltIn::FrontFacing => ("front_facing", None, None),
            BuiltIn::ClipDistance if is_output => ("clip_distances", None, Some("clip_distances")),
            BuiltIn::VertexIndex => ("vertex_index", Some("u32"), None),
            BuiltIn::InstanceIndex => ("instance_index", Some("u32"), None),
            BuiltIn::SampleId => ("sample_index", Some("u32"), None),
            BuiltIn::SampleMask => ("sample_mask", Some("u32"), None),
            BuiltIn::PrimitiveId => ("primitive_index", Some("u32"), Some("primitive_index")),
            BuiltIn::SubgroupSize => ("subgroup_size", Some("u32"), Some("subgroups")),
            BuiltIn::SubgroupLocalInvocationId => ("subgroup_invocation_id", Some("u32"), Some("subgroups")),
            BuiltIn::LocalInvocationIndex => ("local_invocation_index", Some("u32"), None),
            BuiltIn::LocalInvocationId => ("local_invocation_id", Some("vec3u"), None),
            BuiltIn::GlobalInvocationId => ("global_invocation_id", Some("vec3u"), None),
            BuiltIn::WorkgroupId => ("workgroup_id", Some("vec3u"), None),
            BuiltIn::NumWorkgroups => ("num_workgroups", Some("vec3u"), None),
            BuiltIn::PointSize => {
                self.written.warnings.insert("PointSize is dropped: in WebGPU a point is one pixel".into());
                return Ok(None);
            }
            _ => return Err(Error::inexpressible(format_args!("the built-in {built_in:?}"))),
        };
        self.written.enables.extend(extension);
        if built_in == BuiltIn::SampleMask && self.module.op(ty) == Op::TypeArray {
            (ty, path) = (self.part_type(ty, 0), path + "[0]");
        }
        let slots = match built_in {
            BuiltIn::ClipDistance => self.count(ty)?.div_ceil(4),
            BuiltIn::FrontFacing | BuiltIn::SampleId | BuiltIn::SampleMask | BuiltIn::PrimitiveId => {
                u32::from(!is_output)
            }
            BuiltIn::SubgroupSize | BuiltIn::SubgroupLocalInvocationId => 1,
            _ => 0,
        };
        let invariant = if is_invariant && built_in == BuiltIn::Position { " @invariant" } else { "" };
        Ok(Some(Leaf { path, ty, attributes: format!("@builtin({name}){invariant}"), fixed_type, slots }))
    }
}
