//! The last step under the target `Portable`. It undoes the forms that linking can leave and compilers never write,
//! which translators therefore refuse or get wrong.
//!
//! | Form | What a translator makes of it | File |
//! |---|---|---|
//! | a loop that is left from inside a `switch`, and other shortcuts between constructs | naga takes a wrong `break` | `opt/control/plain` |
//! | a pointer or an image that is used outside its block | naga keeps it in a variable, and refuses that | `operands` |
//! | a loop's phi as an index | SPIRV-Cross may step it before the load | `operands` |
//! | an operation on constants that has no result, or an infinite constant | an error in WGSL | `operands` |
//! | a fetch from an array texture in a module without a type for the rest of the coordinate | naga panics | `operands` |
//! | an interface without names | GLSL ES links and binds by name | `names` |

mod names;
mod operands;

pub(super) use names::strip_all_but_interface;

use crate::ir::Module;
use crate::opt;

pub(super) fn suit_translators(module: &mut Module) -> bool {
    let mut changed = names::name_interface(module);
    for func in module.functions() {
        changed |= opt::make_flow_plain(module, func);
        changed |= operands::rewrite(module, func);
    }
    changed
}
