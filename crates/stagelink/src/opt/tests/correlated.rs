//! Arms that move to a later branch on the same condition, and those that must not.

use stagelink_testkit::{assert_valid, compile, disassemble};

use crate::ir::Module;
use crate::passes;

/// Whether the `tan` in `arm` ends up behind the `cos` that `rest` starts with.
fn sinks(arm: &str, rest: &str) -> bool {
    let source = format!(
        "#version 450
         layout(binding = 0) buffer Data {{ float data; }};
         layout(location = 0) in vec4 v; layout(location = 0) out float sum;
         void main() {{ bool c = v.x > 0; float x; if (c) {{ {arm} }} sum = cos(v.y); {rest} }}"
    );
    let mut module = Module::read(&compile("frag", &source)).unwrap();
    passes::optimize(&mut module, true);
    let words = module.write().unwrap();
    assert_valid(&words);
    let text = disassemble(&words);
    text.find(" Tan ").unwrap() > text.find(" Cos ").unwrap()
}

const ARM: &str = "x = tan(v.z);";
const USE: &str = "if (c) sum = exp(x);";

#[test]
fn an_arm_moves_to_its_only_reader() {
    assert!(sinks(ARM, USE));
    assert!(sinks(ARM, "if (v.w > 0) { sum = log(v.w); if (!c) sum = sin(sum); else sum = exp(x); }"));
    assert!(sinks(ARM, "float y; if (c) y = log(x); sum = sin(sum); if (c) sum = exp(y);"));
}

#[test]
fn an_arm_stays_for_a_reader_that_the_condition_does_not_guard() {
    assert!(!sinks(ARM, "if (c) sum = exp(x); sum += x;"));
    assert!(!sinks(ARM, "if (c) sum = exp(x); else sum = log(x);"));
    assert!(!sinks(ARM, "if (c) sum = exp(x); sum = sin(sum); if (c) sum += log(x);"));
}

#[test]
fn an_arm_moves_into_no_loop_and_past_no_discard() {
    assert!(!sinks(ARM, "for (float i = 0; i < v.w; i++) if (c) sum += exp(x + i);"));
    assert!(!sinks(ARM, "if (v.w > 0) discard; if (c) sum = dFdx(x);"));
}

#[test]
fn an_arm_stays_with_an_effect_a_derivative_or_a_load_of_what_may_change() {
    for arm in ["x = tan(v.z); data = x;", "x = tan(dFdx(v.z));", "x = tan(data);"] {
        assert!(!sinks(arm, &format!("data = sum; {USE}")), "{arm}");
    }
}
