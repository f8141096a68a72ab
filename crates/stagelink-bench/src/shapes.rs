//! Shaders that are large in one respect. Each computes `%v` from `%x`, and is both stages of a pipeline.

use stagelink::Error;
use stagelink::ir::Module;

#[derive(Clone, Copy)]
pub struct Shape {
    pub name: &'static str,
    /// The smaller of the two sizes that are compared. Some are a tenth of a limit of SPIR-V.
    pub size: usize,
    write: fn(&mut Shader, usize),
}

/// The parts of a module in the text form.
#[derive(Default)]
struct Shader {
    globals: String,
    locals: String,
    body: String,
}

const fn shape(name: &'static str, size: usize, write: fn(&mut Shader, usize)) -> Shape {
    Shape { name, size, write }
}

pub const SHAPES: [Shape; 14] = [
    shape("instructions", 5000, |shader, size| shader.body = each(size, |i| update("%v", &format!("u{i}")))),
    shape("affine-instructions", 5000, affine_instructions),
    shape("blocks", 1000, |shader, size| shader.body = each(size, |i| diamond(i, "%v"))),
    shape("loops", 500, |shader, size| shader.body = each(size, |i| open_loop(i) + &close_loop(i))),
    shape("switch-cases", 1600, switch_cases),
    shape("variables", 2000, |shader, size| shader.locals = variables(&mut shader.body, "Function", size)),
    shape("private-variables", 2000, |shader, size| shader.globals = variables(&mut shader.body, "Private", size)),
    shape("variables-in-blocks", 500, variables_in_blocks),
    shape("struct-members", 1600, struct_members),
    shape("functions", 500, functions),
    shape("call-depth", 500, call_depth),
    shape("nested-selections", 100, |shader, size| shader.body = nest(size, open_selection, close_selection)),
    shape("nested-loops", 100, |shader, size| shader.body = nest(size, open_loop, close_loop)),
    shape("early-returns", 500, early_returns),
];

impl Shape {
    /// A vertex and a fragment module.
    pub fn pipeline(&self, size: usize) -> Result<[Vec<u32>; 2], Error> {
        let mut shader: Shader = Shader::default();
        (self.write)(&mut shader, size);
        let Shader { globals, locals, body } = shader;
        let module = |model: &str, mode: &str| {
            let text: String = format!(
                "stagelink-ir 1
                 spirv 1.0
                 Capability Shader
                 MemoryModel Logical GLSL450
                 EntryPoint {model} %main \"main\" %in %out
                 {mode}
                 %in = Variable ptr<Input, f32> [Location 0]
                 %out = Variable ptr<Output, f32> [Location 0]
                 {globals}
                 %main = Function void {{
                   %v = Variable ptr<Function, f32>
                   {locals}
                   %x = Load f32 %in
                   Store %v %x
                   {body}
                   %result = Load f32 %v
                   Store %out %result
                   Return
                 }}"
            );
            Module::parse(&text)?.write()
        };
        Ok([module("Vertex", "")?, module("Fragment", "ExecutionMode %main OriginUpperLeft")?])
    }
}

fn each(size: usize, lines: impl Fn(usize) -> String) -> String {
    (0..size).map(lines).collect()
}

fn nest(depth: usize, open: fn(usize) -> String, close: fn(usize) -> String) -> String {
    each(depth, open) + &each(depth, |i| close(depth - 1 - i))
}

/// Changes a variable in a way that nothing folds, with values whose names start with `name`.
fn update(variable: &str, name: &str) -> String {
    format!(
        "%{name}.old = Load f32 {variable}
         %{name}.sin = Sin f32 %{name}.old
         %{name}.new = FAdd f32 %{name}.sin %x
         Store {variable} %{name}.new\n"
    )
}

/// Defines the condition `%c{i}`, which depends on all that came before.
fn condition(i: usize) -> String {
    format!("%now{i} = Load f32 %v\n%c{i} = FOrdLessThan bool %now{i} {i}.5\n")
}

fn affine_instructions(shader: &mut Shader, size: usize) {
    let step = |i: usize| format!("%m{i} = FMul f32 %a{i} 0.{i}9\n%a{} = FAdd f32 %m{i} %x\n", i + 1);
    shader.body = format!("%a0 = Load f32 %v\n{}Store %v %a{size}\n", each(size, step));
}

fn diamond(i: usize, variable: &str) -> String {
    let (yes, no): (String, String) = (update(variable, &format!("y{i}")), update("%v", &format!("n{i}")));
    condition(i)
        + &format!(
            "SelectionMerge @end{i} DontFlatten
             BranchConditional %c{i} @yes{i} @no{i}
             @yes{i}:\n{yes}Store %out %y{i}.new\nBranch @end{i}
             @no{i}:\n{no}Branch @end{i}
             @end{i}:\n"
        )
}

fn open_selection(i: usize) -> String {
    let branch: String = format!("SelectionMerge @end{i}\nBranchConditional %c{i} @in{i} @end{i}\n@in{i}:\n");
    condition(i) + &branch + &update("%v", &format!("u{i}"))
}

fn close_selection(i: usize) -> String {
    format!("Branch @end{i}\n@end{i}:\n") + &update("%v", &format!("e{i}"))
}

fn open_loop(i: usize) -> String {
    let branch: String = format!("LoopMerge @end{i} @next{i}\nBranchConditional %c{i} @in{i} @end{i}\n@in{i}:\n");
    format!("Branch @top{i}\n@top{i}:\n") + &condition(i) + &branch + &update("%v", &format!("u{i}"))
}

fn close_loop(i: usize) -> String {
    format!("Branch @next{i}\n@next{i}:\nBranch @top{i}\n@end{i}:\n")
}

fn switch_cases(shader: &mut Shader, size: usize) {
    let labels: String = each(size, |i| format!(" {i} @case{i}"));
    let cases: String = each(size, |i| format!("@case{i}:\n{}Branch @end\n", update("%v", &format!("u{i}"))));
    shader.body = format!("%n = ConvertFToS i32 %x\nSelectionMerge @end\nSwitch %n @end{labels}\n{cases}@end:\n");
}

/// Adds code that fills every variable before it reads any, and returns their declarations.
fn variables(body: &mut String, storage: &str, size: usize) -> String {
    *body += &each(size, |i| format!("%p{i} = Pow f32 %x {i}.5\nStore %var{i} %p{i}\n"));
    *body += &each(size, |i| mix_in(i, &format!("%var{i}")));
    each(size, |i| format!("%var{i} = Variable ptr<{storage}, f32>\n"))
}

/// Makes `%v` depend on what `pointer` points to.
fn mix_in(i: usize, pointer: &str) -> String {
    format!("%l{i} = Load f32 {pointer}\n%s{i} = Load f32 %v\n%t{i} = Atan2 f32 %s{i} %l{i}\nStore %v %t{i}\n")
}

fn variables_in_blocks(shader: &mut Shader, size: usize) {
    shader.locals = each(size, |i| format!("%var{i} = Variable ptr<Function, f32>\n"));
    shader.body = each(size, |i| format!("Store %var{i} %x\n"))
        + &each(size, |i| diamond(i, &format!("%var{i}")))
        + &each(size, |i| mix_in(i, &format!("%var{i}")));
}

fn struct_members(shader: &mut Shader, size: usize) {
    let members: String = each(size, |i| format!("[{i}: \"member{i}\", Offset {}]\n", 4 * i));
    shader.globals = format!(
        "%Block = TypeStruct{} [Block]\n{members}%block = Variable ptr<Uniform, %Block> [DescriptorSet 0, Binding 0]\n",
        " f32".repeat(size)
    );
    shader.body =
        each(size, |i| format!("%at{i} = AccessChain ptr<Uniform, f32> %block {i}\n") + &mix_in(i, &format!("%at{i}")));
}

fn call(i: usize) -> String {
    format!("%given{i} = Load f32 %v\n%got{i} = FunctionCall f32 %f{i} %given{i}\nStore %v %got{i}\n")
}

/// Returns a power of `parameter` if that is small.
fn early_return(i: usize, parameter: &str) -> String {
    format!(
        "%r{i} = Pow f32 {parameter} {i}.5
         %small{i} = FOrdLessThan bool %r{i} 1.0
         SelectionMerge @on{i}
         BranchConditional %small{i} @out{i} @on{i}
         @out{i}:\nReturnValue %r{i}
         @on{i}:\n"
    )
}

fn function(i: usize, body: &str) -> String {
    format!("%f{i} = Function f32 {{\n%a{i} = FunctionParameter f32\n{body}\n}}\n")
}

fn functions(shader: &mut Shader, size: usize) {
    shader.globals = each(size, |i| function(i, &(early_return(i, &format!("%a{i}")) + &format!("ReturnValue %a{i}"))));
    shader.body = each(size, call);
}

fn call_depth(shader: &mut Shader, size: usize) {
    let body =
        |i: usize| format!("%b{i} = Sin f32 %a{i}\n%r{i} = FunctionCall f32 %f{} %b{i}\nReturnValue %r{i}", i + 1);
    shader.globals = each(size, |i| function(i, &body(i))) + &function(size, &format!("ReturnValue %a{size}"));
    shader.body = call(0);
}

fn early_returns(shader: &mut Shader, size: usize) {
    shader.globals = function(0, &(each(size, |i| early_return(i, "%a0")) + "ReturnValue %a0"));
    shader.body = call(0);
}

#[cfg(test)]
mod tests {
    use super::SHAPES;

    #[test]
    fn every_shape_is_valid_and_still_grows_once_it_is_linked() {
        for shape in SHAPES {
            let [small, large] = [10, 40].map(|size| {
                let modules = shape.pipeline(size).unwrap_or_else(|error| panic!("{}: {error}", shape.name));
                let linked = stagelink::link(&modules, &Default::default()).unwrap().modules;
                modules.iter().chain(&linked).for_each(|module| stagelink_testkit::assert_valid(module));
                linked.concat().len()
            });
            assert!(large > small + 60, "{} is optimized away", shape.name);
        }
    }
}
