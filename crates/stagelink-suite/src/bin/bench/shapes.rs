//! Shaders that grow in one direction, in the text form.
//!
//! Each starts from the float `%v0` and the integer `%n`, and leaves its result in `%result`.

use stagelink::Error;
use stagelink::ir::Module;

/// What a shape puts outside the entry point, and its body.
struct Code {
    outside: String,
    variables: String,
    body: String,
}

pub struct Shape {
    pub name: &'static str,
    /// The smaller of the two sizes that are measured.
    pub size: usize,
    make: fn(usize) -> Code,
}

pub const SHAPES: &[Shape] = &[
    Shape { name: "instructions", size: 5000, make: instructions },
    Shape {
        name: "affine-instructions",
        size: 400,
        make: |count| chain(count, "%a# = FMul f32 %v$ 0.9#\n%v# = FAdd f32 %a# %v0"),
    },
    Shape { name: "shuffles", size: 2000, make: shuffles },
    Shape { name: "branches", size: 1000, make: branches },
    Shape { name: "constant-branches", size: 1000, make: constant_branches },
    Shape { name: "switch-cases", size: 1000, make: switch_cases },
    Shape { name: "loops", size: 500, make: loops },
    Shape { name: "variables", size: 1000, make: variables },
    Shape { name: "private-variables", size: 1000, make: private_variables },
    Shape { name: "struct-members", size: 1600, make: struct_members },
    Shape { name: "array-elements", size: 1000, make: array_elements },
    Shape { name: "functions", size: 1000, make: |count| functions(count, "") },
    Shape { name: "functions-kept", size: 1000, make: |count| functions(count, "DontInline fn<f32, f32>") },
    Shape { name: "call-depth", size: 1000, make: call_depth },
    Shape { name: "early-returns", size: 1000, make: early_returns },
    Shape { name: "nested-branches", size: 100, make: nested_branches },
    Shape { name: "nested-loops", size: 100, make: nested_loops },
];

impl Shape {
    /// A vertex and a fragment module that both have the shape.
    pub fn pipeline(&self, size: usize) -> Result<[Vec<u32>; 2], Error> {
        let Code { outside, variables, body } = (self.make)(size);
        let module = |model: &str, mode: &str| {
            let text = format!(
                "stagelink-ir 1\nspirv 1.0\nCapability Shader\nMemoryModel Logical GLSL450
                 EntryPoint {model} %main \"main\" %in %out\n{mode}
                 %in = Variable ptr<Input, f32> [Location 0]\n%out = Variable ptr<Output, f32> [Location 0]\n{outside}
                 %main = Function void {{\n{variables}%v0 = Load f32 %in\n%n = ConvertFToS i32 %v0\n{body}
                 Store %out %result\nReturn\n}}"
            );
            Module::parse(&text)?.write()
        };
        Ok([module("Vertex", "")?, module("Fragment", "ExecutionMode %main OriginUpperLeft")?])
    }
}

/// The text for each step, with `#` as its number and `$` as the one before.
fn repeat(steps: impl Iterator<Item = usize>, text: &str) -> String {
    steps.map(|step| text.replace('#', &step.to_string()).replace('$', &(step - 1).to_string()) + "\n").collect()
}

fn chain(count: usize, step: &str) -> Code {
    let body = repeat(1..=count, step) + &format!("%result = CopyObject f32 %v{count}");
    Code { outside: String::new(), variables: String::new(), body }
}

/// A body that works on the variable `%sum`.
fn with_sum(body: &str) -> Code {
    Code {
        outside: String::new(),
        variables: "%sum = Variable ptr<Function, f32>\n".into(),
        body: format!("Store %sum %v0\n{body}%result = Load f32 %sum"),
    }
}

const TEST: &str = "%old# = Load f32 %sum\n%c# = FOrdLessThan bool %old# #.0\n";
const UPDATE: &str = "%a# = Load f32 %sum\n%b# = Sin f32 %a#\nStore %sum %b#\n";
const IF: &str = "SelectionMerge @end#\nBranchConditional %c# @then# @end#\n@then#:\n";
const END_IF: &str = "Branch @end#\n@end#:";
const LOOP: &str = "Branch @loop#\n@loop#:\n%old# = Load f32 %sum\n%c# = FOrdLessThan bool %old# #.0\n\
                    LoopMerge @end# @next#\nBranchConditional %c# @body# @end#\n@body#:\n";
const END_LOOP: &str = "Branch @next#\n@next#:\nBranch @loop#\n@end#:";

fn instructions(count: usize) -> Code {
    chain(count, "%a# = FMul f32 %v$ %v0\n%b# = FAdd f32 %a# 0.0\n%v# = FAdd f32 %b# #.0")
}

fn shuffles(count: usize) -> Code {
    let steps = "%s# = Sin f32 %v$\n%i# = CompositeInsert f32x4 %s# %w$ 1\n\
                       %w# = VectorShuffle f32x4 %i# %w0 1 2 3 0\n%v# = CompositeExtract f32 %w# 3";
    let mut code = chain(count, steps);
    code.body.insert_str(0, "%w0 = VectorTimesScalar f32x4 f32x4(1.0, 2.0, 3.0, 4.0) %v0\n");
    code
}

fn branches(count: usize) -> Code {
    with_sum(&repeat(1..=count, &[TEST, IF, UPDATE, END_IF].concat()))
}

fn constant_branches(count: usize) -> Code {
    with_sum(&repeat(1..=count, &["%c# = SLessThan bool 0 #\n", IF, UPDATE, END_IF].concat()))
}

fn switch_cases(count: usize) -> Code {
    let labels = repeat(1..=count, " # @case#").replace('\n', "");
    let cases = repeat(1..=count, "@case#:\n%a# = FAdd f32 %v0 #.0\nStore %sum %a#\nBranch @end");
    with_sum(&format!("SelectionMerge @end\nSwitch %n @end{labels}\n{cases}@end:\n"))
}

fn loops(count: usize) -> Code {
    with_sum(&repeat(1..=count, &[LOOP, UPDATE, END_LOOP].concat()))
}

/// Each is set at the top, changed in a branch of its own, and read at the bottom.
fn variables(count: usize) -> Code {
    let change = [TEST, IF, "%b# = Sin f32 %old#\nStore %local# %b#\n", END_IF].concat();
    let mut code = chain(count, "%a# = Load f32 %local#\n%v# = FAdd f32 %v$ %a#");
    let start = repeat(1..=count, "Store %local# %v0") + &repeat(1..=count, &change);
    code.body.insert_str(0, &format!("Store %sum %v0\n{start}"));
    code.variables = with_sum("").variables + &repeat(1..=count, "%local# = Variable ptr<Function, f32>");
    code
}

fn private_variables(count: usize) -> Code {
    let mut code = chain(count, "%a# = Load f32 %global#\n%v# = Atan2 f32 %v$ %a#");
    code.body.insert_str(0, &repeat(1..=count, "%p# = Pow f32 %v0 #.5\nStore %global# %p#"));
    Code { outside: repeat(1..=count, "%global# = Variable ptr<Private, f32>"), ..code }
}

fn struct_members(count: usize) -> Code {
    let members: String = (0..count).map(|at| format!("[{at}: \"m{at}\", Offset {}]\n", 4 * at)).collect();
    let outside = format!(
        "%Block = TypeStruct{} [Block]\n{members}%block = Variable ptr<Uniform, %Block> [DescriptorSet 0, Binding 0]",
        " f32".repeat(count)
    );
    let step = "%p# = AccessChain ptr<Uniform, f32> %block $\n%a# = Load f32 %p#\n%v# = Atan2 f32 %v$ %a#";
    Code { outside, ..chain(count, step) }
}

fn array_elements(count: usize) -> Code {
    let step = "%p# = AccessChain ptr<Function, f32> %list $\n%s# = Sin f32 %v$\nStore %p# %s#\n%v# = Load f32 %p#";
    Code { variables: format!("%list = Variable ptr<Function, array<f32, {count}>>\n"), ..chain(count, step) }
}

fn functions(count: usize, control: &str) -> Code {
    let early = "%c# = FOrdLessThan bool %p# #.0\n";
    let rest = "ReturnValue %p#\n@end#:\n%s# = Sin f32 %p#\nReturnValue %s#\n}";
    let function = format!("%f# = Function f32 {control} {{\n%p# = FunctionParameter f32\n{early}{IF}{rest}");
    Code { outside: repeat(1..=count, &function), ..chain(count, "%v# = FunctionCall f32 %f# %v$") }
}

fn call_depth(count: usize) -> Code {
    let first = "%f0 = Function f32 {\n%p0 = FunctionParameter f32\nReturnValue %p0\n}\n";
    let next = "%f# = Function f32 {\n%p# = FunctionParameter f32\n%a# = Sin f32 %p#\n\
                      %b# = FunctionCall f32 %f$ %a#\n%r# = FAdd f32 %b# %a#\nReturnValue %r#\n}";
    let body = format!("%result = FunctionCall f32 %f{count} %v0");
    Code { outside: first.to_owned() + &repeat(1..=count, next), variables: String::new(), body }
}

fn early_returns(count: usize) -> Code {
    let exits = repeat(1..=count, &["%c# = FOrdLessThan bool %p #.0\n", IF, "ReturnValue #.5\n@end#:"].concat());
    let outside = format!("%f = Function f32 {{\n%p = FunctionParameter f32\n{exits}ReturnValue %p\n}}\n");
    Code { outside, variables: String::new(), body: "%result = FunctionCall f32 %f %v0".into() }
}

fn nested_branches(depth: usize) -> Code {
    with_sum(&(repeat(1..=depth, &[TEST, IF, UPDATE].concat()) + &repeat((1..=depth).rev(), END_IF)))
}

fn nested_loops(depth: usize) -> Code {
    with_sum(&(repeat(1..=depth, &[LOOP, UPDATE].concat()) + &repeat((1..=depth).rev(), END_LOOP)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_shape_is_valid_before_and_after_linking() {
        for shape in super::SHAPES {
            let modules = shape.pipeline(20).unwrap_or_else(|error| panic!("{}: {error}", shape.name));
            let linked = stagelink::link(&modules, &Default::default()).unwrap().modules;
            modules.iter().chain(&linked).for_each(|module| stagelink_testkit::assert_valid(module));
        }
    }
}
