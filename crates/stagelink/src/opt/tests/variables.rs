//! Splitting variables and promoting them to SSA values.

use insta::assert_snapshot;

use super::{assert_stays, clean};

#[test]
fn reads_zero_before_the_first_store() {
    let after = clean(
        "%a = Variable ptr<Function, f32>
         %x = load_input f32 location=0
         %c = FOrdLessThan bool %x 0.5
         SelectionMerge @end
         BranchConditional %c @then @end
         @then:
         %s = Sin f32 %x
         Store %a %s
         Branch @end
         @end:
         %r = Load f32 %a
         store_output %r location=0",
    );
    assert_snapshot!(after, @"
    @0:
    %x = load_input f32 location=0
    %c = FOrdLessThan bool %x 0.5
    SelectionMerge @end
    BranchConditional %c @then @end
    @then:
    %s = Sin f32 %x
    Branch @end
    @end:
    %r = Phi f32 0.0 @0 %s @then
    store_output %r location=0
    ");
}

#[test]
fn promotes_private_variables_and_their_lanes() {
    let after = clean(
        "%a = Variable ptr<Private, f32x3> f32x3(1.0, 2.0, 3.0)
         %unused = Variable ptr<Private, f32>
         %x = load_input f32 location=0
         %i = load_input i32 location=2
         %y = AccessChain ptr<Private, f32> %a 1
         Store %y %x
         %any = AccessChain ptr<Private, f32> %a %i
         %r = Load f32 %any
         store_output %r location=0",
    );
    assert_snapshot!(after, @"
    %x = load_input f32 location=0
    %i = load_input i32 location=2
    %0 = CompositeConstruct f32x3 1.0 %x 3.0
    %r = VectorExtractDynamic f32 %0 %i
    store_output %r location=0
    ");
}

#[test]
fn leaves_only_the_indexed_member_in_memory() {
    let after = clean(
        "%Both = TypeStruct f32 array<f32, 2>
         %both = Variable ptr<Function, %Both>
         %copy = Variable ptr<Function, %Both>
         %x = load_input f32 location=0
         %i = load_input i32 location=2
         %list = CompositeConstruct array<f32, 2> 1.0 %x
         %value = CompositeConstruct %Both %x %list
         Store %both %value
         CopyMemory %copy %both
         %first = AccessChain ptr<Function, f32> %copy 0
         %any = AccessChain ptr<Function, f32> %copy 1 %i
         %a = Load f32 %first
         %b = Load f32 %any
         %sum = FAdd f32 %a %b
         store_output %sum location=0",
    );
    assert_snapshot!(after, @"
    %copy = Variable ptr<Function, array<f32, 2>>
    %x = load_input f32 location=0
    %i = load_input i32 location=2
    %list = CompositeConstruct array<f32, 2> 1.0 %x
    Store %copy %list
    %0 = AccessChain ptr<Function, f32> %copy %i
    %b = Load f32 %0
    %sum = FAdd f32 %x %b
    store_output %sum location=0
    ");
}

#[test]
fn reads_a_copied_input_array_at_its_source() {
    let after = clean(
        "%input = Variable ptr<Input, array<f32, 2>> [Location 0]
         %copy = Variable ptr<Function, array<f32, 2>>
         %i = load_input i32 location=2
         %all = Load array<f32, 2> %input
         Store %copy %all
         %any = AccessChain ptr<Function, f32> %copy %i
         %r = Load f32 %any
         store_output %r location=0",
    );
    assert_snapshot!(after, @"
    %input = Variable ptr<Input, array<f32, 2>> [Location 0]
    %i = load_input i32 location=2
    %0 = AccessChain ptr<Input, f32> %input %i
    %r = Load f32 %0
    store_output %r location=0
    ");
}

#[test]
fn makes_a_constant_table_an_initializer() {
    let after = clean(
        "%table = Variable ptr<Function, array<f32, 2>>
         %i = load_input i32 location=2
         %first = AccessChain ptr<Function, f32> %table 0
         %second = AccessChain ptr<Function, f32> %table 1
         Store %first 5.0
         Store %second 7.0
         %any = AccessChain ptr<Function, f32> %table %i
         %a = Load f32 %any
         %b = Load f32 %second
         %sum = FAdd f32 %a %b
         store_output %sum location=0",
    );
    assert_snapshot!(after, @"
    %0 = ConstantComposite array<f32, 2> 5.0 7.0
    %table = Variable ptr<Function, array<f32, 2>> %0
    %i = load_input i32 location=2
    %any = AccessChain ptr<Function, f32> %table %i
    %a = Load f32 %any
    %sum = FAdd f32 %a 7.0
    store_output %sum location=0
    ");
}

#[test]
fn keeps_volatile_accesses() {
    assert_stays(
        "%a = Variable ptr<Function, f32>
         Store %a 1.0
         %r = Load f32 %a Volatile",
    );
}

#[test]
fn promotes_what_modf_writes() {
    let after = clean(
        "%whole = Variable ptr<Function, f32>
         %x = load_input f32 location=0
         %part = Modf f32 %x %whole
         %r = Load f32 %whole
         store_output %r location=0",
    );
    assert_snapshot!(after, @"
    %0 = TypeStruct f32 f32
    %x = load_input f32 location=0
    %1 = ModfStruct %0 %x
    %r = CompositeExtract f32 %1 1
    store_output %r location=0
    ");
}

#[test]
fn keeps_what_a_stored_pointer_is_made_of() {
    assert_stays(
        "Capability PhysicalStorageBufferAddresses
         MemoryModel PhysicalStorageBuffer64 GLSL450
         %list = Variable ptr<Function, array<u32x2, 2>>
         %address = load_input u32x2 location=0
         %i = load_input i32 location=2
         %to = AccessChain ptr<Function, u32x2> %list %i
         Store %to %address
         %from = AccessChain ptr<Function, u32x2> %list 1
         %bits = Load u32x2 %from
         %pointer = Bitcast ptr<PhysicalStorageBuffer, f32> %bits
         Store %pointer 1.0 Aligned 4",
    );
}

#[test]
fn an_array_of_structs_gathered_from_input_arrays_is_read_there() {
    let gathered = |read: &str| {
        clean(&format!(
            "%Vertex = TypeStruct f32 i32
             %weights = Variable ptr<Input, array<f32, 2>> [Location 0]
             %kinds = Variable ptr<Input, array<i32, 2>> [Location 2]
             %patch = Variable ptr<Function, array<%Vertex, 2>>
             %i = load_input i32 location=4
             %w = Load array<f32, 2> %weights
             %k = Load array<i32, 2> %kinds
             %w0 = CompositeExtract f32 %w 0
             %w1 = CompositeExtract f32 %w 1
             %k0 = CompositeExtract i32 %k 0
             %k1 = CompositeExtract i32 %k 1
             %v0 = CompositeConstruct %Vertex %w0 %k0
             %v1 = CompositeConstruct %Vertex %w1 %k1
             %all = CompositeConstruct array<%Vertex, 2> %v0 %v1
             Store %patch %all
             {read}
             store_output %r location=0"
        ))
    };
    let member = gathered("%at = AccessChain ptr<Function, i32> %patch %i 1\n%r = Load i32 %at");
    assert_snapshot!(member, @"
    %weights = Variable ptr<Input, array<f32, 2>> [Location 0]
    %kinds = Variable ptr<Input, array<i32, 2>> [Location 2]
    %i = load_input i32 location=4
    %0 = AccessChain ptr<Input, i32> %kinds %i
    %r = Load i32 %0
    store_output %r location=0
    ");
    let whole =
        "%at = AccessChain ptr<Function, %Vertex> %patch %i\n%v = Load %Vertex %at\n%r = CompositeExtract i32 %v 1";
    assert!(gathered(whole).contains("%kinds %i") && !gathered(whole).contains("%patch"), "{}", gathered(whole));
}

#[test]
fn a_load_sees_a_part_that_was_stored_after_the_whole() {
    let after = clean(
        "%a = Variable ptr<Function, f32x2>
         %v = load_input f32x2 location=0
         %y = AccessChain ptr<Function, f32> %a 1
         Store %a %v
         %whole = Load f32x2 %a
         Store %y 2.0
         %changed = Load f32x2 %a
         store_output %whole location=0
         store_output %changed location=1",
    );
    assert_snapshot!(after, @"
    %v = load_input f32x2 location=0
    %changed = VectorShuffle f32x2 %v f32x2(0.0, 2.0) 0 3
    store_output %v location=0
    store_output %changed location=1
    ");
}
