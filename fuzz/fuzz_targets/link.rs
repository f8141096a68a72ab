//! Reads and links any bytes, as modules laid end to end. The first module's generator word chooses the options.

#![no_main]

use stagelink::{ErrorKind, Options, Target};

const MAGIC: u32 = 0x0723_0203;

fn options(bits: u32) -> Options {
    let bit = |index: u32| bits >> index & 1 == 1;
    let mut options: Options = Options::default();
    options.target = [Target::Vulkan, Target::Portable, Target::Scalar, Target::OpenGl][bits as usize % 4];
    (options.fast_math, options.move_resources, options.drop_unused) = (bit(2), bit(3), bit(4));
    (options.no_fragment, options.smallest, options.strip, options.forecast) = (bit(5), bit(6), bit(7), bit(8));
    options.max_slots = bit(9).then_some(bits >> 10 & 15);
    options
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let words: Vec<u32> = bytes.as_chunks::<4>().0.iter().copied().map(u32::from_le_bytes).collect();
    let modules = words.chunk_by(|_, &next: &u32| next != MAGIC && next != MAGIC.swap_bytes());
    if let Err(error) = stagelink::link(modules, &options(words.get(2).copied().unwrap_or(0))) {
        assert_ne!(error.kind(), ErrorKind::Internal, "{error}");
    }
});
