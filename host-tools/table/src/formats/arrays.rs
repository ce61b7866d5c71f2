//! NumPy's `.npy`, and `.npz` archives of such arrays. The rows lie along the first axis of `x`, and `y` has their labels.

use std::io::{Cursor, Read};

use emberling::Plan;
use zip::ZipArchive;

use super::header::Header;
use super::{Block, Blocks, Extent, Format, Input, Origin, Row, Source, Visit};
use crate::cell::Cell;
use crate::{Dialect, Error, Result, limits};

const BLOCK_BYTES: usize = 128 << 10;

/// What a model wants of the rows of an array, which names no columns itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ArrayUse {
    /// Pictures of unsigned bytes are one column `x`, and any other values are the columns `x0`, `x1` and so on.
    #[default]
    Unknown,
    /// The values are numbers in these columns, if they are as many.
    Columns(Vec<String>),
    /// A row is one column of codes. Bytes are their own, an int8 has 128 added, and a float is what a code stands for.
    Codes {
        /// The column's name.
        name: String,
        /// The bits of two f32: the code for zero, and what one more in a code adds.
        grid: [u32; 2],
    },
}

impl ArrayUse {
    /// That of a model with this plan.
    pub fn of(plan: &Plan) -> Self {
        let mut names = Vec::from_iter(plan.columns().map(|column| plan.name(&column).to_owned()));
        match plan.vectors().next().filter(|_| plan.is_one_vector()) {
            Some(vector) => Self::Codes { name: names.remove(0), grid: [vector.mean, vector.scale].map(f32::to_bits) },
            None => Self::Columns(names),
        }
    }
}

struct Array {
    bytes: Vec<u8>,
    start: usize,
    /// NumPy's letter for the type, and the bytes of one value.
    element: (u8, usize),
    is_big_endian: bool,
    shape: Vec<usize>,
}

impl Array {
    fn parse(bytes: Vec<u8>) -> Result<Self, String> {
        let (length, rest) = match &bytes[..] {
            [0x93, b'N', b'U', b'M', b'P', b'Y', 1, _, a, b, rest @ ..] => (u16::from_le_bytes([*a, *b]).into(), rest),
            [0x93, b'N', b'U', b'M', b'P', b'Y', 2 | 3, _, a, b, c, d, rest @ ..] => {
                (u32::from_le_bytes([*a, *b, *c, *d]), rest)
            }
            _ => return Err("it does not start as a NumPy array of version 1 to 3 does".to_owned()),
        };
        let header =
            rest.get(..length as usize).filter(|_| length < 1 << 16).ok_or("its header is cut short or too long")?;
        let (start, header) =
            (bytes.len() - rest.len() + header.len(), String::from_utf8_lossy(header).replace(' ', ""));
        let field = |key: &str, end: char| Some(header.split_once(key)?.1.split_once(end)?.0);
        let sizes = field("'shape':(", ')').ok_or("its header states no shape")?.split_terminator(',');
        let shape = sizes.map(|size| size.trim_end_matches('L').parse()).collect::<Result<Vec<usize>, _>>();
        let shape = shape.map_err(|_| "its header states a shape that is not a list of sizes")?;
        let kind = field("'descr':'", '\'').unwrap_or("a structure");
        let element = match (kind.as_bytes(), kind.get(2..).and_then(|size| size.parse::<usize>().ok())) {
            (&[_, letter @ (b'i' | b'u' | b'b'), ..], Some(size @ (1 | 2 | 4 | 8))) => (letter, size),
            (&[_, b'f', ..], Some(size @ (2 | 4 | 8))) => (b'f', size),
            (&[_, b'U', ..], Some(letters @ 1..=1024)) => (b'U', 4 * letters),
            _ => return Err(format!("its type is {kind:?}; save integers, floats or strings, and no Python objects")),
        };
        if header.contains("'fortran_order':True") && shape.iter().filter(|&&size| size > 1).count() > 1 {
            return Err("it is in Fortran's order; save np.ascontiguousarray of it".to_owned());
        }
        let (needed, found) =
            (shape.iter().try_fold(element.1, |bytes, &size| bytes.checked_mul(size)), bytes.len() - start);
        match needed {
            _ if shape.is_empty() || shape.contains(&0) => {
                Err(format!("it has the shape {shape:?}, and so no rows of values"))
            }
            Some(needed) if needed == found => {
                Ok(Self { start, element, is_big_endian: kind.starts_with('>'), shape, bytes })
            }
            _ => Err(format!("it is damaged or cut short: it has {found} bytes for the shape {shape:?} of {kind}")),
        }
    }

    /// The values in a row.
    fn width(&self) -> usize {
        self.shape[1..].iter().product()
    }

    fn row(&self, row: usize) -> impl Iterator<Item = &[u8]> {
        let bytes = self.width() * self.element.1;
        self.bytes[self.start + row * bytes..][..bytes].chunks(self.element.1)
    }

    fn bits(&self, value: &[u8]) -> u64 {
        let push = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        if self.is_big_endian { value.iter().fold(0, push) } else { value.iter().rfold(0, push) }
    }

    fn number(&self, value: &[u8]) -> f64 {
        let (bits, unused) = (self.bits(value), 64 - 8 * value.len().min(8));
        match self.element {
            (b'i', _) => ((bits << unused) as i64 >> unused) as f64,
            (b'f', 2) => half::f16::from_bits(bits as u16).to_f64(),
            (b'f', 4) => f32::from_bits(bits as u32).into(),
            (b'f', _) => f64::from_bits(bits),
            _ => bits as f64,
        }
    }

    fn text(&self, value: &[u8]) -> String {
        let letters = value.chunks(4).map(|letter| char::from_u32(self.bits(letter) as u32).unwrap_or('\u{fffd}'));
        letters.take_while(|&letter| letter != '\0').collect()
    }

    /// NaN is a missing value.
    fn cell(&self, value: &[u8]) -> Cell<'static> {
        Some(self.number(value)).filter(|number| !number.is_nan()).map_or(Cell::BLANK, Cell::Number)
    }
}

struct Arrays {
    x: Array,
    y: Option<Array>,
    /// The code for zero and the scale, if a row is one column of codes.
    grid: Option<[f32; 2]>,
    origin: Origin,
}

/// Whether a zip file starts with an array, as one that NumPy wrote does.
pub(super) fn is_archive(input: &Input) -> Result<bool> {
    let start = input.read_up_to(1024)?;
    let length = start.get(26..28).map_or(0, |length| usize::from(length[0]) | usize::from(length[1]) << 8);
    Ok(start.starts_with(b"PK") && start.get(30..30 + length).is_some_and(|name| name.ends_with(b".npy")))
}

pub(super) fn open(input: &Input, dialect: &Dialect) -> Result<Source> {
    let (name, bytes) = (input.name(), input.read_up_to(limits::ARRAY_BYTES.most + 1)?);
    limits::ARRAY_BYTES.check(bytes.len() as u64, || name.to_owned())?;
    let (x, y) = match bytes.starts_with(b"PK") {
        true => unpack(name, bytes)?,
        false => (Array::parse(bytes).map_err(|problem| Error::unreadable(name, problem))?, None),
    };
    if let Some(y) = y.as_ref().filter(|y| y.shape[0] != x.shape[0] || y.width() != 1) {
        return Err(Error::shape(
            name,
            format!("y has the shape {:?}, and must have one label for each of {} rows", y.shape, x.shape[0]),
        ));
    }
    let (mut names, grid) = match (&dialect.arrays, x.element) {
        (_, (b'U', _)) => return Err(Error::shape(name, "x holds strings, and must hold numbers")),
        (ArrayUse::Codes { name, grid }, (b'f', _) | (_, 1)) => (vec![name.clone()], Some(grid.map(f32::from_bits))),
        (ArrayUse::Codes { .. }, _) => {
            return Err(Error::shape(
                name,
                "x holds wide integers; the model takes int8 or uint8 for its codes, or floats for real values",
            ));
        }
        (ArrayUse::Unknown, (b'u', 1)) if x.shape.len() > 2 => (vec!["x".to_owned()], Some([0.0, 1.0])),
        (ArrayUse::Columns(names), _) if names.len() == x.width() => (names.clone(), None),
        (ArrayUse::Columns(names), _) => {
            return Err(Error::shape(
                name,
                format!("x has {} values in each row, but the model reads {}", x.width(), names.len()),
            ));
        }
        _ => (Vec::from_iter((0..x.width().min(1 << 16)).map(|index| format!("x{index}"))), None),
    };
    if grid.is_some() { limits::IMAGE_BYTES } else { limits::COLUMNS }.check(x.width() as u64, || name.to_owned())?;
    names.extend(y.as_ref().map(|_| "y".to_owned()));
    let origin = Origin { file: name.to_owned(), unit: "row" };
    Ok(Source::new(Arrays { x, y, grid, origin: origin.clone() }, origin, Header::stated(names), dialect))
}

/// An archive's `x`, or its only array, and any `y`.
fn unpack(file: &str, bytes: Vec<u8>) -> Result<(Array, Option<Array>)> {
    let damaged = |cause| Error::unreadable(file, format!("the archive is damaged or cut short ({cause})"));
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
    let find = |names: [&str; 2]| names.into_iter().find_map(|name| archive.index_for_name(name));
    let (x, y) = (find(["x.npy", "X.npy"]), find(["y.npy", "Y.npy"]));
    let x = x.or((archive.len() == 1 && y.is_none()).then_some(0));
    let x = x.ok_or_else(|| {
        Error::shape(file, "the archive has no array x; save it with np.savez(FILE, x=inputs, y=labels)")
    })?;
    let mut read = |index: usize, name: &str| {
        let (part, mut bytes) = (archive.by_index(index).map_err(damaged)?, Vec::new());
        limits::ARRAY_BYTES.check(part.size(), || file.to_owned())?;
        let stated = part.size();
        part.take(stated + 1).read_to_end(&mut bytes).map_err(|cause| damaged(cause.into()))?;
        Array::parse(bytes).map_err(|problem| Error::unreadable(file, format!("its array {name}: {problem}")))
    };
    Ok((read(x, "x")?, y.map(|y| read(y, "y")).transpose()?))
}

impl Format for Arrays {
    fn blocks(&self) -> Result<Blocks<'_>> {
        let (count, step) = (self.x.shape[0], (BLOCK_BYTES / self.x.width()).clamp(8, 4096));
        let block = move |first: usize| Ok(Box::new((self, first..count.min(first + step))) as Box<dyn Block>);
        Ok(Box::new((0..count).step_by(step).map(block)))
    }

    fn measure(&self, check: Extent) -> Result<()> {
        check(self.x.shape[0] as u64, self.x.bytes.len() as u64)
    }
}

impl Block for (&Arrays, std::ops::Range<usize>) {
    fn rows(&self, visit: Visit) -> Result<()> {
        let Arrays { x, y, grid, origin } = self.0;
        for row in self.1.clone() {
            let line = row as u64 + 1;
            let code = |value: &[u8], [zero, scale]: [f32; 2]| match x.element.0 {
                b'i' => Ok(value[0] ^ 0x80),
                b'f' => match x.number(value) as f32 {
                    real if real.is_finite() => Ok(((real / scale).round() + zero).round() as u8),
                    wild => Err(Error::value(origin.place(line), "x", &wild.to_string(), "is not a finite number")),
                },
                _ => Ok(value[0]),
            };
            let codes =
                grid.map(|grid| x.row(row).map(|value| code(value, grid)).collect::<Result<Vec<_>>>()).transpose()?;
            let mut cells = codes
                .as_ref()
                .map_or_else(|| x.row(row).map(|value| x.cell(value)).collect(), |codes| vec![Cell::Bytes(codes)]);
            let label = y.as_ref().and_then(|y| Some((y, y.row(row).next()?)));
            let text = label.filter(|(y, _)| y.element.0 == b'U').map(|(y, value)| y.text(value));
            cells.extend(text.as_deref().map(Cell::Text).or_else(|| label.map(|(y, value)| y.cell(value))));
            visit(Row { line, cells: &cells })?;
        }
        Ok(())
    }
}
