//! An image as a C array, for `emberling export` to a file that ends in `.h`.

use std::path::Path;

use emberling::Image;

use crate::arguments::destination::HEADER_MARK;

/// A header for C11 and C++11. `alarm.h` defines `alarm_image`, `ALARM_RAM_BYTES` and `ALARM_COLUMNS`.
pub fn text(image: &Image, path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let mut name = stem.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_lowercase();
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        name.insert_str(0, "model_");
    }
    let line = |bytes: &[u8]| format!("   {}\n", String::from_iter(bytes.iter().map(|byte| format!(" {byte:#04x},"))));
    format!(
        "{HEADER_MARK} Include it in one source file.\n\
         #ifndef {upper}_IMAGE_H\n#define {upper}_IMAGE_H\n\n\
         #include <stdalign.h>\n#include <stdint.h>\n\n\
         // The arguments of EMBERLING_ARENA_BYTES.\n#define {upper}_RAM_BYTES {}\n#define {upper}_COLUMNS {}\n\n\
         alignas(4) static const uint8_t {name}_image[{}] = {{\n{}}};\n\n#endif\n",
        image.ram_bytes(),
        image.plan().columns().count(),
        image.bytes().len(),
        String::from_iter(image.bytes().chunks(16).map(line)),
        upper = name.to_uppercase(),
    )
}
