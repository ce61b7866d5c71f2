//! An image as a C array, for `emberling export` to a file that ends in `.h`.

use std::path::Path;

use emberling::Image;
use emberling::operator::Operator;

use crate::arguments::destination::HEADER_MARK;

/// A header for C11 and C++11, in which `alarm.h` defines `alarm_image`, `alarm_model`, `alarm_score` and the sizes.
pub fn text(image: &Image, path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let mut name = stem.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_lowercase();
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
        name.insert_str(0, "model_");
    }
    let line = |bytes: &[u8]| format!("   {}\n", String::from_iter(bytes.iter().map(|byte| format!(" {byte:#04x},"))));
    let (used, symbol) = (image.operators(), |operator: Operator| format!("emberling_operator_{}", operator.name()));
    let entry = |&operator| if used.contains(operator) { symbol(operator) } else { "0".to_owned() };
    // Labels are the user's text, so the header holds only their places in the image.
    let (labels, start) = (image.labels(), image.bytes().as_ptr().addr());
    let places =
        Vec::from_iter((0..).map_while(|class| labels.bytes_from(class)).map(|label| label.as_ptr().addr() - start));
    let label = match &places[..] {
        [] => String::new(),
        _ => format!(
            "    static const uint32_t labels[] = {{{}}};\n    if (status == EMBERLING_STATUS_OK && score->prediction >= 0) \
             {{\n        score->label = (const char *) {name}_image + labels[score->prediction];\n    }}\n",
            Vec::from_iter(places.iter().map(usize::to_string)).join(", ")
        ),
    };
    format!(
        include_str!("header.h.in"),
        mark = HEADER_MARK,
        name = name,
        upper = name.to_uppercase(),
        ram_bytes = image.ram_bytes(),
        columns = image.plan().column_count(),
        length = image.bytes().len(),
        bytes = String::from_iter(image.bytes().chunks(16).map(line)),
        symbols = String::from_iter(used.iter().map(|operator| format!("extern const char {}[];\n", symbol(operator)))),
        entries = Vec::from_iter(Operator::ALL.iter().map(entry)).join(", "),
        label = label,
    )
}
