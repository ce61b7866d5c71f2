//! Opening a model inside the caller's arena, and scoring with it.

use core::ffi::{c_char, c_void};
use core::mem::MaybeUninit;
use core::{ptr, slice};

use emberling::{Image, Names, Operators, Plan, Value};

use crate::status::Status;

/// The most pointer-sized words that a scorer's own state takes in its arena.
pub const SCORER_WORDS: usize = 64;
/// The most pointer-sized words that each column's value takes there.
pub const VALUE_WORDS: usize = 3;
/// The entries in a model's list of operators.
pub const OPERATOR_SLOTS: usize = 16;
/// No column, feature or class.
pub const NONE: i32 = -1;

/// An open model, and the record that is being filled in. It lives in its arena, and one thread at a time may use it.
pub struct Scorer {
    pub(crate) runtime: emberling::Scorer<'static>,
    pub(crate) plan: Plan<'static>,
    labels: Names<'static>,
    pub(crate) record: &'static mut [Value<'static>],
}

const _: () = {
    assert!(size_of::<Operators>() <= OPERATOR_SLOTS * size_of::<usize>());
    assert!(size_of::<Scorer>() + align_of::<Scorer>() <= SCORER_WORDS * size_of::<usize>());
    assert!(size_of::<Value>() <= VALUE_WORDS * size_of::<usize>() && align_of::<Value>() <= align_of::<Scorer>());
};

/// A model's answer. Its pointers hold until the scorer is next used.
#[repr(C)]
pub struct Score {
    /// The network's outputs.
    pub logits: *const f32,
    /// How many there are.
    pub logit_count: usize,
    /// The name of the predicted class, or null.
    pub label: *const c_char,
    /// Its index, or `EMBERLING_NONE`.
    pub prediction: i32,
    /// The calibrated probability of the positive class among two, or of the predicted class among more; else NaN.
    pub probability: f32,
    /// A regression's answer in the target's units; else NaN.
    pub value: f32,
    /// The first column that was not set, or `EMBERLING_NONE`.
    pub missing: i32,
    /// The first column with a category that training never saw, or `EMBERLING_NONE`.
    pub unknown: i32,
    /// The first feature that was clipped to its training bounds, or `EMBERLING_NONE`.
    pub clipped: i32,
}

impl Score {
    /// With no label.
    #[inline(always)]
    fn new(found: &emberling::Score) -> Self {
        let (flags, index) = (found.flags(), |index: Option<u16>| index.map_or(NONE, i32::from));
        Self {
            logits: found.logits().as_ptr(),
            logit_count: found.logits().len(),
            label: ptr::null(),
            prediction: found.class().map_or(NONE, |class| class as i32),
            probability: found.probability().unwrap_or(f32::NAN),
            value: found.value().unwrap_or(f32::NAN),
            missing: index(flags.missing),
            unknown: index(flags.unknown),
            clipped: index(flags.clipped),
        }
    }
}

/// An image that is part of the firmware, and the code that it needs.
#[repr(C)]
pub struct Model {
    /// Its bytes.
    pub image: *const u8,
    /// How many there are.
    pub length: usize,
    /// For each operator by its number, the address of `emberling_operator_NAME` or null.
    pub operators: [*const c_void; OPERATOR_SLOTS],
}

/// # Safety
///
/// The model, its image and its operators last for good.
#[inline(always)]
unsafe fn trusted(model: Option<&Model>) -> Result<Image<'static>, Status> {
    let Model { image, length, operators } = model.ok_or(Status::NullPointer)?;
    // SAFETY: as the caller promises. Such a list is how `Operators` is laid out.
    Ok(unsafe { Image::trusted_with(slice::from_raw_parts(*image, *length), &*operators.as_ptr().cast()) })
}

unsafe fn open_image(image: *const u8, length: usize) -> Result<Image<'static>, Status> {
    let image = ptr::NonNull::new(image.cast_mut()).ok_or(Status::NullPointer)?;
    // SAFETY: the caller gives `length` readable bytes that stay as they are.
    Ok(Image::open(unsafe { slice::from_raw_parts(image.as_ptr(), length) })?)
}

/// The bytes that come before the runtime's own buffer, with room to align them.
fn state_bytes(columns: usize) -> usize {
    align_of::<Scorer>() - 1 + size_of::<Scorer>() + columns * size_of::<Value>()
}

/// Checks an image, and gives the size of the arena that it needs.
///
/// # Safety
///
/// `image` points to `length` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn emberling_arena_bytes(
    image: *const u8,
    length: usize,
    bytes: Option<&mut MaybeUninit<usize>>,
) -> Status {
    Status::of(|| {
        // SAFETY: as this function requires.
        let image = unsafe { open_image(image, length) }?;
        bytes.ok_or(Status::NullPointer)?.write(state_bytes(image.plan().column_count()) + image.ram_bytes());
        Ok(())
    })
}

/// Checks an image, and prepares to score with it. The arena may have any alignment. Nothing needs to be closed.
///
/// # Safety
///
/// `image` points to `length` bytes and `arena` to `arena_bytes` others. While the scorer is in use, both stay where
/// they are, nothing writes to the image, and nothing else touches the arena.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn emberling_open(
    image: *const u8,
    length: usize,
    arena: *mut u8,
    arena_bytes: usize,
    scorer: Option<&mut MaybeUninit<*mut Scorer>>,
) -> Status {
    Status::of(|| {
        let scorer = scorer.ok_or(Status::NullPointer)?.write(ptr::null_mut());
        // SAFETY: as this function requires.
        *scorer = unsafe { place(&open_image(image, length)?, arena, arena_bytes) }?;
        Ok(())
    })
}

/// Like `emberling_open`, for a model that is part of the firmware. It checks neither the checksum nor the structure, and
/// links only the model's operators.
///
/// # Safety
///
/// As for `emberling_open`. `model` is one that `emberling export --out NAME.h` wrote.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn emberling_open_trusted(
    model: Option<&Model>,
    arena: *mut u8,
    arena_bytes: usize,
    scorer: Option<&mut MaybeUninit<*mut Scorer>>,
) -> Status {
    Status::of(|| {
        let scorer = scorer.ok_or(Status::NullPointer)?.write(ptr::null_mut());
        // SAFETY: as this function requires.
        *scorer = unsafe { place(&trusted(model)?, arena, arena_bytes) }?;
        Ok(())
    })
}

/// Builds a scorer in an arena: its state, then the record's values, then the runtime's buffer.
///
/// # Safety
///
/// `arena` is null, or points to `arena_bytes` that nothing else touches.
unsafe fn place(image: &Image<'static>, arena: *mut u8, arena_bytes: usize) -> Result<*mut Scorer, Status> {
    if arena.is_null() {
        return Err(Status::NullPointer);
    }
    let description = image.description();
    let (columns, start) = (description.plan.column_count(), state_bytes(description.plan.column_count()));
    let buffer_bytes = arena_bytes.checked_sub(start).ok_or(Status::ArenaTooSmall)?.min(image.ram_bytes());
    // SAFETY: the aligned state, then the values, lie within the first `start` bytes, and the buffer after them. Each is
    // written before it is read.
    unsafe {
        arena.add(start).write_bytes(0, buffer_bytes);
        let runtime = emberling::Scorer::new(image, slice::from_raw_parts_mut(arena.add(start), buffer_bytes))?;
        let state = arena.add(arena.addr().wrapping_neg() % align_of::<Scorer>()).cast::<Scorer>();
        let values = state.add(1).cast::<Value>();
        (0..columns).for_each(|column| values.add(column).write(Value::Missing));
        let record = slice::from_raw_parts_mut(values, columns);
        state.write(Scorer { runtime, plan: description.plan, labels: description.labels(), record });
        Ok(state)
    }
}

/// Scores the values that were set, and then forgets them, so that none can leak into the next record.
/// A column that was not set is missing.
#[unsafe(no_mangle)]
pub extern "C" fn emberling_score(scorer: Option<&mut Scorer>, score: Option<&mut MaybeUninit<Score>>) -> Status {
    Status::of(|| {
        let scorer = scorer.ok_or(Status::NullPointer)?;
        let found = scorer.runtime.score(scorer.record);
        // Before any way out, as the caller may now free the bytes that a value points to.
        scorer.record.fill(Value::Missing);
        let (score, found) = (score.ok_or(Status::NullPointer)?, found?);
        let label = found.class().and_then(|class| scorer.labels.bytes_from(class));
        score.write(Score::new(&found)).label = label.map_or(ptr::null(), |name| name.as_ptr().cast());
        Ok(())
    })
}

/// Scores one record of plain numbers with no scorer, in the least flash. NaN is a missing value, and a category is the
/// index of its level. It leaves the label null. The header that `emberling export --out NAME.h` writes calls this.
///
/// # Safety
///
/// As for `emberling_open_trusted`, but the arena needs only the image's RAM, and holds initialized bytes as a static array
/// does. `numbers` points to `count` floats.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn emberling_score_numbers(
    model: Option<&Model>,
    arena: *mut u8,
    arena_bytes: usize,
    numbers: *const f32,
    count: usize,
    score: Option<&mut MaybeUninit<Score>>,
) -> Status {
    Status::of(|| {
        let score = score.filter(|_| !arena.is_null() && !numbers.is_null()).ok_or(Status::NullPointer)?;
        // SAFETY: as this function requires.
        let (image, arena, numbers) = unsafe {
            (trusted(model)?, slice::from_raw_parts_mut(arena, arena_bytes), slice::from_raw_parts(numbers, count))
        };
        score.write(Score::new(&emberling::Scorer::new(&image, arena)?.score_numbers(numbers)?));
        Ok(())
    })
}

/// A name inside `image` is followed by a zero byte. An empty one may stand for a name that could not be read.
pub(crate) fn c_name(image: Image, name: Option<&str>) -> *const c_char {
    // That byte lies beyond the name, so the pointer has to come from the whole image.
    let within = |name: &str| image.bytes().as_ptr().with_addr(name.as_ptr().addr()).cast();
    name.map_or(ptr::null(), |name| if name.is_empty() { c"".as_ptr() } else { within(name) })
}
