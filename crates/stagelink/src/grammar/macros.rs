//! Turns the rows of the generated tables into constants, and adds the IR's own operations.

macro_rules! instructions {
    ($($rows:tt)*) => {
        operations! {
            $($rows)*
            // The operands of the IO intrinsics are described in `ir::io`.
            LoadInput Intrinsic 0 true true Operands::INTRINSIC;
            LoadPerVertexInput Intrinsic 0 true true Operands::INTRINSIC;
            LoadPerPrimitiveInput Intrinsic 0 true true Operands::INTRINSIC;
            LoadInterpolatedInput Intrinsic 0 true true Operands::INTRINSIC;
            LoadOutput Intrinsic 0 true true Operands::INTRINSIC;
            LoadPerVertexOutput Intrinsic 0 true true Operands::INTRINSIC;
            LoadPerPrimitiveOutput Intrinsic 0 true true Operands::INTRINSIC;
            StoreOutput Intrinsic 0 false false Operands::INTRINSIC;
            StorePerVertexOutput Intrinsic 0 false false Operands::INTRINSIC;
            StorePerPrimitiveOutput Intrinsic 0 false false Operands::INTRINSIC;
            BarycentricPixel Intrinsic 0 true true Operands::INTRINSIC;
            BarycentricCentroid Intrinsic 0 true true Operands::INTRINSIC;
            BarycentricSample Intrinsic 0 true true Operands::INTRINSIC;
            BarycentricAtOffset Intrinsic 0 true true Operands::INTRINSIC;
            BarycentricAtSample Intrinsic 0 true true Operands::INTRINSIC;
            // The operands of the memory intrinsics are described in `ir::memory`.
            LoadConstant Intrinsic 0 true true Operands::INTRINSIC;
            LoadMemory Intrinsic 0 true true Operands::INTRINSIC;
            LoadVolatile Intrinsic 0 true true Operands::INTRINSIC;
            StoreMemory Intrinsic 0 false false Operands::INTRINSIC;
            Atomic Intrinsic 0 true true Operands::INTRINSIC;
            // The bytes of a storage buffer. Its ids are the variable and, for an array of buffers, the index.
            BufferSize Intrinsic 0 true true Operands::INTRINSIC;
            // A register has the type of what it holds. A load names it, and a store names it and the value.
            Register Intrinsic 0 true true Operands::INTRINSIC;
            LoadRegister Intrinsic 0 true true Operands::INTRINSIC;
            StoreRegister Intrinsic 0 false false Operands::INTRINSIC;
            // A register array has the type of an element, and its length as a literal. The index follows the array.
            RegisterArray Intrinsic 0 true true Operands::INTRINSIC;
            LoadRegisterElement Intrinsic 0 true true Operands::INTRINSIC;
            StoreRegisterElement Intrinsic 0 false false Operands::INTRINSIC;
            // Described in `ir::system_values`, `ir::descriptors` and `ir::driver`.
            LoadSystemValue Intrinsic 0 true true Operands::INTRINSIC;
            Descriptor Intrinsic 0 true true Operands::INTRINSIC;
            DriverPure Intrinsic 0 true true Operands::INTRINSIC;
            DriverRead Intrinsic 0 true true Operands::INTRINSIC;
            DriverEffect Intrinsic 0 true true Operands::INTRINSIC;
            // `1 / x`, a clamp from 0 to 1, and the upper half of a product.
            Saturate Intrinsic 0 true true Operands::INTRINSIC;
            Reciprocal Intrinsic 0 true true Operands::INTRINSIC;
            MulHighUnsigned Intrinsic 0 true true Operands::INTRINSIC;
            MulHighSigned Intrinsic 0 true true Operands::INTRINSIC;
            // Their id is the number of vertices that the stream has had so far, and their literal is the stream.
            EmitCountedVertex Intrinsic 0 false false Operands::INTRINSIC;
            EndCountedPrimitive Intrinsic 0 false false Operands::INTRINSIC;
            StoreVertexCount Intrinsic 0 false false Operands::INTRINSIC;
            // What an output holds before its first store: any value will do, unlike `Undef`, which counts as zero.
            Unwritten Intrinsic 0 true true Operands::INTRINSIC;
        }
    };
}

macro_rules! operations {
    ($($name:ident $set:ident $opcode:literal $has_type:literal $has_result:literal $operands:expr;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Index { $($name,)* }

        #[allow(non_upper_case_globals, missing_docs)]
        impl Op { $(pub const $name: Op = Op(Index::$name as u16);)* }

        pub(crate) static OPS: [OpInfo; [$($opcode),*].len()] = [$(OpInfo {
            name: stringify!($name),
            set: Set::$set,
            opcode: $opcode,
            has_type: $has_type,
            has_result: $has_result,
            operands: $operands,
        },)*];
    };
}

macro_rules! enumeration {
    ($visibility:vis $name:ident $index:literal; $($case:ident $value:literal,)*) => {
        #[doc = concat!("A value of SPIR-V's `", stringify!($name), "` enumeration.")]
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(pub u32);

        #[allow(non_upper_case_globals, missing_docs, dead_code)]
        impl $name {
            pub(crate) const ENUMERATION: &'static Enumeration = &ENUMERATIONS[$index];
            $(pub const $case: $name = $name($value);)*
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match Self::ENUMERATION.case(self.0) {
                    Some(case) => f.pad(case.name),
                    None => self.0.fmt(f),
                }
            }
        }
    };
}
