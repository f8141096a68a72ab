//! Pipelines as GLSL text, and the checks that the tests share.

use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex};

use stagelink_testkit::compile;
use stagelink_verify::{Options, Outcome, Verdict, Verifier};

pub static VERIFIER: LazyLock<Verifier> =
    LazyLock::new(|| Verifier::new(None).unwrap_or_else(|error| panic!("{error}")));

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
    let outcome = VERIFIER.compare(&modules(sources), &modules(&edited(sources, edits)), options).unwrap();
    assert!(outcome.verdict == verdict && outcome.detail.contains(detail), "{edits:?} gave {outcome}");
    outcome
}

#[track_caller]
pub fn expect(sources: &[&str], edits: &[(&str, &str)], verdict: Verdict, detail: &str) -> Outcome {
    expect_with(&Options::default(), sources, edits, verdict, detail)
}

/// A harmless edit is the same, and replacing `right` with `wrong` is different in the way that `detail` says.
#[track_caller]
pub fn notices(sources: &[&str], right: &str, wrong: &str, detail: &str) {
    let before = modules(sources);
    let with_other_bytes = |module: &Vec<u32>| [&module[..5], &SHADER_CAPABILITY, &module[5..]].concat();
    let after: Vec<_> = before.iter().map(with_other_bytes).collect();
    let outcome = VERIFIER.compare(&before, &after, &options(|o| o.scenes = 5)).unwrap();
    assert_eq!(outcome.verdict, Verdict::Same, "{outcome}");
    expect(sources, &[(right, wrong)], Verdict::Different, detail);
}
