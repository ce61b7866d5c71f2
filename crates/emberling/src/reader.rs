//! Reading the few postcard types that a model holds, in a fraction of the flash that serde's decoder takes.

/// The bytes that are left to read. A read past their end gives nothing and leaves `None`, so one check serves many reads.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a>(pub Option<&'a [u8]>);

impl<'a> Reader<'a> {
    /// The next `count` bytes.
    #[inline(always)]
    pub fn take(&mut self, count: usize) -> &'a [u8] {
        let parts = self.0.and_then(|rest| rest.split_at_checked(count));
        self.0 = parts.map(|(_, rest)| rest);
        parts.map_or(&[], |(taken, _)| taken)
    }

    /// A length or a count.
    #[inline(always)]
    pub fn varint(&mut self) -> usize {
        let (mut value, mut shift) = (0, 0_u32);
        while let &[byte] = self.take(1) {
            value |= u32::from(byte & 0x7f).wrapping_shl(shift);
            if byte < 0x80 {
                break;
            }
            shift = shift.wrapping_add(7);
        }
        value as usize
    }

    /// The fields of an enum or an option whose variants have these `sizes`.
    #[inline(never)]
    pub fn variant(&mut self, sizes: &[u8]) -> &'a [u8] {
        let size = self.take(1).first().and_then(|&index| sizes.get(usize::from(index)));
        self.take(size.map_or(usize::MAX, |&size| size.into()))
    }

    /// A byte string, after its length.
    #[cfg_attr(target_os = "none", inline(never))]
    pub fn bytes(&mut self) -> &'a [u8] {
        let length = self.varint();
        self.take(length)
    }
}
