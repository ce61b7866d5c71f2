//! How a window slides over a tensor of pixels, for convolutions and poolings.

use core::ops::Range;

/// A window's way along one axis. Each number is below 65,536.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    /// The pixels of the input.
    pub input: usize,
    /// The places that the window takes, each of which gives a pixel of the output.
    pub output: usize,
    /// The pixels that the window reads. They are its *taps*.
    pub window: usize,
    /// From one place to the next.
    pub stride: usize,
    /// From one tap to the next.
    pub dilation: usize,
    /// How far before the input the first place lies.
    pub before: usize,
}

impl Axis {
    /// That of a single pixel.
    pub const POINT: Self = Self { input: 1, output: 1, window: 1, stride: 1, dilation: 1, before: 0 };

    /// From the first tap to just past the last.
    #[inline(always)]
    pub const fn reach(&self) -> usize {
        self.window.wrapping_sub(1).wrapping_mul(self.dilation).wrapping_add(1)
    }

    /// Where the first tap lies at place number `place`.
    #[inline(always)]
    pub const fn start(&self, place: usize) -> isize {
        place.wrapping_mul(self.stride).wrapping_sub(self.before) as isize
    }

    /// Where tap number `tap` lies if the first is at `start`. Before the input, that wraps to a large number.
    #[inline(always)]
    pub const fn pixel(&self, start: isize, tap: usize) -> usize {
        (start as usize).wrapping_add(tap.wrapping_mul(self.dilation))
    }

    /// The taps that fall within the input if the first is at `start`.
    #[inline(always)]
    pub fn taps_inside(&self, start: isize) -> Range<usize> {
        let mut taps = 0..self.window;
        while taps.start < taps.end && self.pixel(start, taps.start) >= self.input {
            taps.start += 1;
        }
        while taps.start < taps.end && self.pixel(start, taps.end - 1) >= self.input {
            taps.end -= 1;
        }
        taps
    }

    #[inline(always)]
    const fn holds(&self, start: isize) -> bool {
        start >= 0 && (start as usize).wrapping_add(self.reach()) <= self.input
    }
}

/// The shapes of a node that slides a window. Both tensors have their channels last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    /// From row to row.
    pub down: Axis,
    /// Along a row.
    pub across: Axis,
    /// The channels of the input.
    pub channels: usize,
    /// The channels of the output.
    pub filters: usize,
}

/// The row and the column of a window's first tap.
pub(crate) type Corner = [isize; 2];

impl Geometry {
    /// The words that an image stores for it.
    pub const WORDS: usize = 7;
    /// The most values in a tensor or in a window, and the farthest that a window moves or reaches.
    pub const MAX_VALUES: usize = 1 << 22;

    /// As an image stores it.
    pub fn to_words(&self) -> [u32; Self::WORDS] {
        let (Self { down, across, .. }, pair) = (self, |low: usize, high: usize| (low | high << 16) as u32);
        [
            pair(down.input, across.input),
            pair(down.output, across.output),
            pair(down.window, across.window),
            pair(down.stride, across.stride),
            pair(down.dilation, across.dilation),
            pair(down.before, across.before),
            pair(self.channels, self.filters),
        ]
    }

    /// Takes it off the start of `words`.
    #[inline(always)]
    pub fn read(words: &mut &[u32]) -> Option<Self> {
        let (&[input, output, window, stride, dilation, before, channels], rest) = words.split_first_chunk()?;
        let axis = |shift: u32| {
            let half = |word: u32| usize::from((word >> shift) as u16);
            let (input, output, window) = (half(input), half(output), half(window));
            Axis { input, output, window, stride: half(stride), dilation: half(dilation), before: half(before) }
        };
        *words = rest;
        let (filters, channels) = ((channels >> 16) as usize, usize::from(channels as u16));
        Some(Self { down: axis(0), across: axis(16), channels, filters })
    }

    /// The values of the input.
    #[inline(always)]
    pub const fn inputs(&self) -> usize {
        (self.down.input * self.across.input).wrapping_mul(self.channels)
    }

    /// The pixels of the output.
    #[inline(always)]
    pub const fn pixels(&self) -> usize {
        self.down.output * self.across.output
    }

    /// The values of the output.
    #[inline(always)]
    pub const fn outputs(&self) -> usize {
        self.pixels().wrapping_mul(self.filters)
    }

    /// The pixels of a window.
    #[inline(always)]
    pub const fn taps(&self) -> usize {
        self.down.window * self.across.window
    }

    /// The values in a window, which together are a *patch*.
    #[inline(always)]
    pub const fn patch(&self) -> usize {
        self.taps().wrapping_mul(self.channels)
    }

    /// Whether no size is zero or past its limit. Only then are the counts above sure to be true.
    pub fn is_valid(&self) -> bool {
        let fits = |pixels: usize, channels: usize| {
            channels <= 0xffff && pixels.checked_mul(channels).is_some_and(|all| (1..=Self::MAX_VALUES).contains(&all))
        };
        let is_sound = |axis: &Axis| {
            (axis.input | axis.output | axis.window | axis.stride | axis.dilation | axis.before) <= 0xffff
                && (fits(axis.output * axis.stride, 1) && fits(axis.window * axis.dilation, 1))
        };
        (is_sound(&self.down) && is_sound(&self.across))
            && fits(self.down.input * self.across.input, self.channels)
            && fits(self.pixels(), self.filters)
            && fits(self.taps(), self.channels.max(self.filters.min(1)))
    }

    /// The window's places, in the order of the output's pixels.
    #[inline(always)]
    pub(crate) const fn corners(&self) -> Corners<'_> {
        let (down, across) = (&self.down, &self.across);
        Corners { geometry: self, next: [down.start(0), across.start(0)], in_row: across.output, left: self.pixels() }
    }

    /// Where a pixel starts in the input.
    #[inline(always)]
    pub(crate) const fn offset(&self, row: usize, column: usize) -> usize {
        row.wrapping_mul(self.across.input).wrapping_add(column).wrapping_mul(self.channels)
    }

    /// Where the window at `corner` starts in the input, unless it reaches past an edge.
    #[inline(always)]
    pub(crate) const fn interior(&self, [top, left]: Corner) -> Option<usize> {
        if self.down.holds(top) && self.across.holds(left) {
            Some(self.offset(top as usize, left as usize))
        } else {
            None
        }
    }

    /// Calls `visit` with the offset of each pixel of the window at `corner` that lies within the input.
    #[inline(always)]
    pub(crate) fn for_each_tap(&self, [top, left]: Corner, mut visit: impl FnMut(usize) -> Option<()>) -> Option<()> {
        let columns = self.across.taps_inside(left);
        for row in self.down.taps_inside(top) {
            for column in columns.clone() {
                visit(self.offset(self.down.pixel(top, row), self.across.pixel(left, column)))?;
            }
        }
        Some(())
    }
}

/// See [`Geometry::corners`].
pub(crate) struct Corners<'a> {
    geometry: &'a Geometry,
    next: Corner,
    in_row: usize,
    left: usize,
}

impl Iterator for Corners<'_> {
    type Item = Corner;

    #[inline(always)]
    fn next(&mut self) -> Option<Corner> {
        let (Geometry { down, across, .. }, corner @ [top, left]) = (self.geometry, self.next);
        (self.left, self.in_row) = (self.left.checked_sub(1)?, self.in_row.wrapping_sub(1));
        self.next = if self.in_row > 0 {
            [top, left.wrapping_add_unsigned(across.stride)]
        } else {
            self.in_row = across.output;
            [top.wrapping_add_unsigned(down.stride), across.start(0)]
        };
        Some(corner)
    }
}
