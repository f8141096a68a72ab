//! Pipelines as GLSL text, and the checks that the tests share.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex};

use stagelink_testkit::compile;
use stagelink_verify::{Options, Outcome, Verdict, Verifier};

pub static INTERPRETER: Verifier = Verifier::without_device();
pub static DEVICE: LazyLock<Verifier> =
    LazyLock::new(|| Verifier::new(Some("0")).unwrap_or_else(|error| panic!("{error}")));

const SHADER_CAPABILITY: [u32; 2] = [2 << 16 | 17, 1];

pub const VERTEX: &str = "vert
    layout(location = 0) in vec3 position;
    layout(location = 1) in vec4 extra;
    layout(binding = 0) uniform Camera { mat4 projection; vec4 tint; };
    layout(location = 0) out vec4 a;
    layout(location = 1) out vec4 b;
    void main() { gl_Position = projection * vec4(position, 1); a = extra * tint; b = extra.wzyx + position.x; }";

pub const FRAGMENT: &str = "frag
    layout(location = 0) in vec4 a;
    layout(location = 1) in vec4 b;
    layout(location = 0) out vec4 colour;
    void main() { colour = a + 2 * b; }";

/// Each source starts with its stage's extension.
pub fn modules(sources: &[impl AsRef<str>]) -> Vec<Vec<u32>> {
    static COMPILED: Mutex<BTreeMap<String, Vec<u32>>> = Mutex::new(BTreeMap::new());
    let build = |source: &str| {
        let known = COMPILED.lock().unwrap().get(source).cloned();
        let module = known.unwrap_or_else(|| compile(&source[..4], &format!("#version 460\n{}", &source[4..])));
        COMPILED.lock().unwrap().insert(source.to_owned(), module.clone());
        module
    };
    sources.iter().map(|source| build(source.as_ref())).collect()
}

/// `sources` with each text replaced wherever it occurs.
#[track_caller]
pub fn edited(sources: &[&str], edits: &[(&str, &str)]) -> Vec<String> {
    for (old, _) in edits {
        assert!(sources.concat().contains(old), "no `{old}` to replace");
    }
    let edit = |source: &&str| edits.iter().fold(source.to_string(), |text, (old, new)| text.replace(old, new));
    sources.iter().map(edit).collect()
}

pub fn options(set: impl FnOnce(&mut Options)) -> Options {
    let mut options = Options::default();
    options.spirv_val = false;
    set(&mut options);
    options
}

#[track_caller]
pub fn expect_with(
    options: &Options,
    sources: &[&str],
    edits: &[(&str, &str)],
    verdict: Verdict,
    detail: &str,
) -> Outcome {
    let after = with_other_bytes(&modules(&edited(sources, edits)));
    let outcome = INTERPRETER.compare(&modules(sources), &after, options).unwrap();
    assert!(outcome.verdict == verdict && outcome.detail.contains(detail), "{edits:?} gave {outcome}");
    outcome
}

#[track_caller]
pub fn expect(sources: &[&str], edits: &[(&str, &str)], verdict: Verdict, detail: &str) -> Outcome {
    expect_with(&options(|_| {}), sources, edits, verdict, detail)
}

/// Modules that are not unchanged, although nothing in them matters.
pub fn with_other_bytes(modules: &[Vec<u32>]) -> Vec<Vec<u32>> {
    modules.iter().map(|module| [&module[..5], &SHADER_CAPABILITY, &module[5..]].concat()).collect()
}

/// A harmless edit is the same, and replacing `right` with `wrong` is different in the way that `detail` says.
#[track_caller]
pub fn notices(sources: &[&str], right: &str, wrong: &str, detail: &str) {
    expect(sources, &[], Verdict::Same, "of blocks reached");
    expect(sources, &[(right, wrong)], Verdict::Different, detail);
}

/// As [`notices`], and a device sees both too.
#[track_caller]
pub fn both_notice(sources: &[&str], right: &str, wrong: &str, detail: &str) {
    notices(sources, right, wrong, detail);
    let (before, options) = (modules(sources), options(|o| o.scenes = 5));
    let harmless = DEVICE.compare(&before, &with_other_bytes(&before), &options).unwrap();
    assert!(harmless.verdict == Verdict::Same && harmless.detail.contains("drawn alike"), "{harmless}");
    let harmful = DEVICE.compare(&before, &modules(&edited(sources, &[(right, wrong)])), &options).unwrap();
    assert!(harmful.pictures.is_some(), "{harmful}");
}
