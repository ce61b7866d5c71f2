//! From an integer sum to an 8-bit code, rounded as TFLite Micro rounds.

/// The factor `multiplier * 2^(exponent - 31)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rescale {
    /// It is not negative.
    pub multiplier: i32,
    /// From -31 to 30.
    pub exponent: i32,
}

impl Rescale {
    /// `sum` times the factor, rounded twice: half up after the multiplication, and half away from zero after the shift.
    #[inline(always)]
    pub const fn apply(self, sum: i32) -> i32 {
        let (left, right) =
            if self.exponent > 0 { (self.exponent as u32, 0) } else { (0, self.exponent.unsigned_abs()) };
        let product = ((sum.wrapping_shl(left) as i64 * self.multiplier as i64 + (1 << 30)) >> 31) as i32;
        let mask = 1_i32.wrapping_shl(right).wrapping_sub(1);
        product.wrapping_shr(right).wrapping_add((product & mask > (mask >> 1) + (product < 0) as i32) as i32)
    }

    /// The factor, rounded.
    pub fn factor(self) -> f32 {
        self.multiplier as f32 / 2_147_483_648.0 * f32::from_bits((self.exponent.wrapping_add(127) as u32) << 23)
    }

    /// The code for `sum`, where `zero` stands for zero.
    #[inline(always)]
    pub fn code(self, sum: i32, zero: u8) -> u8 {
        self.apply(sum).saturating_add(zero.into()).clamp(0, 255) as u8
    }

    /// A quicker form for sums of up to 31 bits, if the factor is small enough and not too small.
    #[inline(always)]
    pub(crate) fn shrinking(self, zero: u8) -> Option<Shrinking> {
        let shift = (-22..0).contains(&self.exponent).then_some(self.exponent.unsigned_abs())?;
        Some(Shrinking { multiplier: self.multiplier, addend: (2 * i32::from(zero) + 1) << (shift - 1), shift })
    }

    /// The words that an image stores for one channel: the multiplier, and the addend and the shift of [`Form::Short`].
    pub const fn to_words(self, zero: u8) -> [i32; 3] {
        let shift = 7_i32.wrapping_sub(self.exponent);
        let half = 1_i32.wrapping_shl(shift.wrapping_sub(1) as u32);
        let addend = (zero as i32).wrapping_shl(shift as u32).wrapping_add(half);
        [self.multiplier, addend.wrapping_add(if self.exponent < 0 { 64 } else { 0 }), shift]
    }

    /// The factor in such words.
    #[inline(always)]
    pub const fn from_words([multiplier, _, shift]: [i32; 3]) -> Self {
        Self { multiplier, exponent: 7_i32.wrapping_sub(shift) }
    }
}

/// See [`Rescale::shrinking`].
#[derive(Clone, Copy)]
pub(crate) struct Shrinking {
    multiplier: i32,
    /// The code for zero and half a code, before the shift.
    addend: i32,
    shift: u32,
}

impl Shrinking {
    /// What [`Rescale::code`] gives.
    #[inline(always)]
    pub fn code(self, sum: i32) -> u8 {
        let product = ((i64::from(sum << 1) * i64::from(self.multiplier) + (1 << 31)) >> 32) as i32;
        (product.wrapping_add(self.addend).wrapping_add(sum >> 31) >> self.shift).clamp(0, 255) as u8
    }
}

/// How the sums of a node become codes. The exporter takes a short form only where it proves that the codes are those of
/// [`Rescale::code`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// By [`Rescale::code`] itself.
    Long = 0,
    /// Sums have 24 bits, and a code is `((sum << 8) * multiplier >> 32) + addend >> shift`, held within 0 to 255. The
    /// addend holds both roundings and the code for zero. A negative sum may give one too much, which a ReLU hides.
    Short = 1,
    /// The same, less 128 before the shift if the sum is negative.
    Signed = 2,
}

impl Form {
    /// The code for `sum` in a short form, from a channel's [words](Rescale::to_words).
    #[inline(always)]
    pub(crate) fn short(is_signed: bool, sum: i32, [multiplier, addend, shift]: [i32; 3]) -> u8 {
        let product = ((i64::from(sum << 8) * i64::from(multiplier)) >> 32) as i32;
        let sign = if is_signed { sum >> 31 << 7 } else { 0 };
        product.wrapping_add(addend).wrapping_add(sign).wrapping_shr(shift as u32).clamp(0, 255) as u8
    }
}
