//! From pointers to offsets.

use insta::assert_snapshot;

use super::body;
use crate::Stage;
use crate::backend::memory::{lower_memory, lower_scratch};
use crate::testing::assert_unchanged;

const COUNTERS: &str = "
    %Words = TypeRuntimeArray u32 [ArrayStride 4]
    %Counters = TypeStruct u32 %Words [Block] [0: Offset 0, Coherent] [1: Offset 8]
    %counters = Variable ptr<StorageBuffer, %Counters> [DescriptorSet 0, Binding 1]
";

#[test]
fn follows_offsets_and_strides_and_knows_the_alignment() {
    let text = "
        %Light = TypeStruct f32x3 f32 [0: Offset 0] [1: Offset 12]
        %Lights = TypeArray %Light 8u [ArrayStride 48]
        %Scene = TypeStruct i32 %Lights [Block] [0: Offset 0] [1: Offset 16]
        %scene = Variable ptr<Uniform, %Scene> [DescriptorSet 0, Binding 0]
        %p = AccessChain ptr<Uniform, i32> %scene 0
        %i = Load i32 %p
        %q = AccessChain ptr<Uniform, %Light> %scene 1 %i
        %light = Load %Light %q";
    assert_snapshot!(body(text, lower_memory), @"
    %i = load_constant i32 uniform %scene
    %0 = Bitcast u32 %i
    %1 = IMul u32 %0 48u
    %2 = load_constant f32x3 uniform %scene offset=%1 base=16 align=16
    %3 = load_constant f32 uniform %scene offset=%1 base=28 align=16 misalign=12
    %light = CompositeConstruct %Light %2 %3
    ");
}

#[test]
fn gathers_the_columns_of_a_row_major_matrix() {
    let text = "
        %Push = TypeStruct f32x2x2 f32x2x2 [Block]
            [0: Offset 0, ColMajor, MatrixStride 16] [1: Offset 32, RowMajor, MatrixStride 16]
        %push = Variable ptr<PushConstant, %Push>
        %p = AccessChain ptr<PushConstant, f32x2> %push 0 1
        %by_column = Load f32x2 %p
        %q = AccessChain ptr<PushConstant, f32x2> %push 1 1
        %by_row = Load f32x2 %q";
    assert_snapshot!(body(text, lower_memory), @"
    %by_column = load_constant f32x2 push_constant %push base=16
    %0 = load_constant f32 push_constant %push base=36
    %1 = load_constant f32 push_constant %push base=52
    %by_row = CompositeConstruct f32x2 %0 %1
    ");
}

#[test]
fn one_atomic_stands_for_all_and_lengths_come_from_the_size() {
    let text = format!(
        "{COUNTERS}
        %p = AccessChain ptr<StorageBuffer, u32> %counters 0
        %old = AtomicIDecrement u32 %p 1u 0u
        %q = AccessChain ptr<StorageBuffer, u32> %counters 1 %old
        %length = ArrayLength u32 %counters 1
        %found = AtomicCompareExchange u32 %q 1u 72u 0u %length 7u
        AtomicStore %q 1u 0u %found
        Store %p %found Volatile"
    );
    assert_snapshot!(body(&text, lower_memory), @"
    %old = atomic u32 AtomicIAdd storage %counters value=4294967295u scope=1 coherent
    %0 = IMul u32 %old 4u
    %1 = buffer_size u32 %counters
    %2 = UMax u32 %1 8u
    %3 = ISub u32 %2 8u
    %length = UDiv u32 %3 4u
    %found = atomic u32 AtomicCompareExchange storage %counters offset=%0 base=8 align=4 value=%length comparator=7u scope=1 ordering=72
    %4 = atomic u32 AtomicExchange storage %counters offset=%0 base=8 align=4 value=%found scope=1
    store_memory storage %counters value=%found scope=1 volatile coherent
    ");
}

#[test]
fn images_share_the_atomic_and_descriptors_keep_their_index() {
    let text = "
        %Image = TypeImage u32 2D 0 0 0 2 R32ui
        %images = Variable ptr<UniformConstant, array<%Image, 4>> [DescriptorSet 0, Binding 0]
        %image = AccessChain ptr<UniformConstant, %Image> %images 2 [NonUniform]
        %texel = ImageTexelPointer ptr<Image, u32> %image i32x2(3, 4) 0u
        %old = AtomicUMax u32 %texel 1u 0u 9u";
    assert_snapshot!(body(text, lower_memory), @"
    %image = AccessChain ptr<UniformConstant, %Image> %images 2 [NonUniform]
    %old = atomic u32 AtomicUMax image %images index=2 offset=i32x2(3, 4) sample=0u value=9u scope=1 non_uniform
    ");
}

#[test]
fn shared_variables_become_one_array_of_words() {
    let text = "
        %flag = Variable ptr<Workgroup, bool>
        %points = Variable ptr<Workgroup, array<f32x3, 2>>
        %set = Load bool %flag
        %p = AccessChain ptr<Workgroup, f32> %points 1 2
        Store %p 1.0
        Store %flag %set";
    assert_snapshot!(body(text, lower_memory), @"
    %shared = Variable ptr<Workgroup, array<u32, 12>>
    %0 = load_memory u32 shared %shared
    %set = INotEqual bool %0 0u
    store_memory shared %shared base=40 value=1.0
    %1 = Select u32 %set 1u 0u
    store_memory shared %shared value=%1
    ");
}

#[test]
fn physical_pointers_become_addresses() {
    let text = "
        Capability PhysicalStorageBufferAddresses
        MemoryModel PhysicalStorageBuffer64 GLSL450
        %Node = TypeStruct f32 f32x2 [Block] [0: Offset 0] [1: Offset 8]
        %Push = TypeStruct ptr<PhysicalStorageBuffer, %Node> [Block] [0: Offset 0]
        %push = Variable ptr<PushConstant, %Push>
        %p = AccessChain ptr<PushConstant, ptr<PhysicalStorageBuffer, %Node>> %push 0
        %node = Load ptr<PhysicalStorageBuffer, %Node> %p
        %q = AccessChain ptr<PhysicalStorageBuffer, f32x2> %node 1
        Store %q f32x2(1.0, 2.0) Aligned 8";
    assert_snapshot!(body(text, lower_memory), @"
    MemoryModel PhysicalStorageBuffer64 GLSL450
    %0 = load_constant u64 push_constant %push
    %node = ConvertUToPtr ptr<PhysicalStorageBuffer, %Node> %0
    %1 = IAdd u64 %0 u64(8)
    %q = ConvertUToPtr ptr<PhysicalStorageBuffer, f32x2> %1
    store_memory physical offset=%0 base=8 align=8 value=f32x2(1.0, 2.0)
    ");
}

#[test]
fn a_variable_whose_pointer_escapes_stays() {
    let text = format!(
        "Capability VariablePointersStorageBuffer
        {COUNTERS}
        %p = AccessChain ptr<StorageBuffer, u32> %counters 1 0
        %q = AccessChain ptr<StorageBuffer, u32> %counters 1 1
        %either = Select ptr<StorageBuffer, u32> true %p %q
        Store %either 1u
        Store %p 2u"
    );
    assert_unchanged(Stage::Compute, &text, lower_memory);
}

#[test]
fn only_large_indexed_locals_go_to_scratch() {
    let text = "
        %small = Variable ptr<Function, array<u32, 2>>
        %direct = Variable ptr<Function, array<u32, 9>>
        %large = Variable ptr<Function, array<u32, 3>> null<array<u32, 3>>
        %p = AccessChain ptr<Function, u32> %direct 8
        %i = Load u32 %p
        %q = AccessChain ptr<Function, u32> %large %i
        %j = Load u32 %q
        %r = AccessChain ptr<Function, u32> %small %j
        Store %r %j";
    assert_snapshot!(body(text, |module| lower_scratch(module, 8)), @"
    %small = Variable ptr<Function, array<u32, 2>>
    %direct = Variable ptr<Function, array<u32, 9>>
    %scratch = Variable ptr<Function, array<u32, 3>>
    store_memory scratch %scratch value=0u
    store_memory scratch %scratch base=4 value=0u
    store_memory scratch %scratch base=8 value=0u
    %p = AccessChain ptr<Function, u32> %direct 8
    %i = Load u32 %p
    %0 = IMul u32 %i 4u
    %j = load_memory u32 scratch %scratch offset=%0 align=4
    %r = AccessChain ptr<Function, u32> %small %j
    Store %r %j
    ");
}

#[test]
fn a_rounded_store_is_not_forwarded_and_has_no_form_in_words() {
    let text = "Capability StorageBuffer16BitAccess
         %Data = TypeStruct f32 f16 f16 [Block]
         [0: Offset 0]
         [1: Offset 4]
         [2: Offset 6]
         %data = Variable ptr<StorageBuffer, %Data> [DescriptorSet 0, Binding 0]
         %wide = AccessChain ptr<StorageBuffer, f32> %data 0
         %first = AccessChain ptr<StorageBuffer, f16> %data 1
         %second = AccessChain ptr<StorageBuffer, f16> %data 2
         %x = Load f32 %wide
         %rounded = FConvert f16 %x [FPRoundingMode RTZ]
         Store %first %rounded
         %back = Load f16 %first
         %square = FMul f16 %back %back
         Store %second %square";
    let mut module = crate::testing::parse(crate::Stage::Compute, text);
    let main = crate::testing::main_of(&module);
    crate::opt::clean_up(&mut module, main, Default::default());
    assert!(module.to_string().contains("FMul f16 %back %back"), "{module}");
    assert!(module.write().is_ok());
    assert!(crate::backend::memory::lower_memory(&mut module).changed());
    let error = module.write().unwrap_err();
    assert_eq!(error.kind(), crate::ErrorKind::Unsupported);
    assert_eq!(error.to_string(), "a store with FPRoundingMode cannot be written as words");
}
