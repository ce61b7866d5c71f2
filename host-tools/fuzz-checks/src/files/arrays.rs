//! NumPy arrays, and archives of them.

use emberling_table::{ArrayUse, Dialect, Table};

use crate::Target;

/// NumPy's `.npy` and `.npz`.
pub const ARRAYS: Target = Target { seeds, run };

fn seeds() -> Vec<Vec<u8>> {
    let array = |(kind, shape, bytes): (&str, &str, u8)| {
        let header = format!("{{'descr': '{kind}', 'fortran_order': False, 'shape': ({shape}), }}\n");
        [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), &Vec::from_iter(0..bytes)]
            .concat()
    };
    let arrays =
        [("|i1", "3, 2, 2", 12), ("|u1", "2, 2, 3", 12), ("<f4", "4, 3", 48), (">f8", "5,", 40), ("<f2", "2, 4", 16)];
    arrays.map(array).into_iter().chain(super::tflite::fixtures("npz").into_iter().skip(6).take(1)).collect()
}

fn run(input: &[u8]) -> bool {
    if !input.starts_with(b"\x93NUM") && !input.starts_with(b"PK") {
        return false;
    }
    let codes = ArrayUse::Codes { name: "x".into(), grid: [128.0, 0.5].map(f32::to_bits) };
    let [plain, coded] = [ArrayUse::Unknown, codes]
        .map(|arrays| Table::from_bytes("arrays", input, &Dialect { arrays, ..Dialect::default() }));
    [&plain, &coded]
        .into_iter()
        .filter_map(|read| read.as_ref().err())
        .for_each(|error| assert!(error.to_string().contains("arrays"), "{error}"));
    if let Some((bytes, width, table)) =
        coded.iter().find_map(|table| table.bytes(0).ok().map(|(bytes, width)| (bytes, width, table)))
    {
        assert_eq!(bytes.len(), width * table.rows());
    }
    plain.is_ok() || coded.is_ok()
}
