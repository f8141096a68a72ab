//! Reading a file of bounded size as words or as text.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use stagelink::MAX_MODULE_BYTES;

use crate::failure::{At, Failure};

const MAGIC: u32 = 0x0723_0203;

fn read_bytes(path: &Path) -> Result<Vec<u8>, Failure> {
    let too_large = || Failure::at(path, format_args!("larger than the limit of {} MiB", MAX_MODULE_BYTES >> 20));
    let file = File::open(path).at(path)?;
    let length = file.metadata().at(path)?.len();
    if length > MAX_MODULE_BYTES as u64 {
        return Err(too_large());
    }
    // A pipe has no length, so the read itself is bounded as well.
    let mut bytes = Vec::with_capacity(length as usize + 1);
    file.take(MAX_MODULE_BYTES as u64 + 1).read_to_end(&mut bytes).at(path)?;
    if bytes.len() > MAX_MODULE_BYTES { Err(too_large()) } else { Ok(bytes) }
}

/// Whether these are the first bytes of a module, in either byte order.
pub fn starts_as_spirv(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC.to_le_bytes()) || bytes.starts_with(&MAGIC.to_be_bytes())
}

/// Reads a binary SPIR-V module.
pub fn read_words(path: &Path) -> Result<Vec<u32>, Failure> {
    let advice =
        "a source must end in .vert, .frag or another stage, in .spvasm, .wgsl or .sir, or be GLSL given as FILE@vert";
    to_words(&read_bytes(path)?, advice).at(path)
}

/// `advice` is for bytes that are not SPIR-V at all.
pub(crate) fn to_words(bytes: &[u8], advice: &str) -> Result<Vec<u32>, String> {
    if bytes.is_empty() {
        Err("the file is empty".into())
    } else if !starts_as_spirv(bytes) {
        Err(format!("not a SPIR-V binary; {advice}"))
    } else if !bytes.len().is_multiple_of(4) {
        Err("truncated: its length is not a whole number of 32-bit words".into())
    } else {
        Ok(bytes.as_chunks::<4>().0.iter().copied().map(u32::from_ne_bytes).collect())
    }
}

/// Reads UTF-8 text, or UTF-16 with a byte-order mark. The mark is dropped, and lines that all end in CR alone get LF.
pub fn read_text(path: &Path) -> Result<String, Failure> {
    let bytes = read_bytes(path)?;
    if starts_as_spirv(&bytes) {
        let is_misnamed = path.extension().is_none_or(|extension| !extension.eq_ignore_ascii_case("spv"));
        let advice = if is_misnamed { "; a module's name should end in .spv" } else { "" };
        return Err(Failure::at(path, format_args!("a SPIR-V binary where text is expected{advice}")));
    }
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    Ok(if text.contains('\n') { text.into_owned() } else { text.replace('\r', "\n") })
}
