//! NEON. ARMv8.0, as on a Raspberry Pi 3 or 4, takes a widening multiply and a pairwise add for eight products. The dot
//! product of later cores, which is detected at run time, takes one instruction for sixteen.
//!
//! Both want factors with the same sign convention, so the weights of this layout are stored unsigned.

use core::arch::aarch64::*;
use core::arch::asm;
use core::marker::PhantomData;
use core::mem::transmute;

use super::float::{self, Lanes};
use super::integer::{self, BLOCK, Unit, Words};
use crate::kernel::layer::IntegerLayer;
use crate::kernel::unroll::unroll;

cpufeatures::new!(dot_product, "dotprod");

/// See [`crate::kernel::integer`].
#[inline(always)]
pub fn run(layer: &IntegerLayer, codes: &[u8], outputs: &mut [u32], work: &mut [u32]) -> Option<()> {
    // SAFETY: this module is compiled only for targets with NEON, and the dot product is used only where it was found.
    unsafe {
        if dot_product::get() {
            integer::run::<Neon<uint32x4_t>>(layer, codes, outputs, work)
        } else {
            integer::run::<Neon<[uint32x4_t; 2]>>(layer, codes, outputs, work)
        }
    }
}

/// Adds each entry's value times its row of `weights` to `sums`.
///
/// # Safety
/// At each entry's offset lie as many weights as there are sums.
#[inline(always)]
pub unsafe fn accumulate(entries: &[[u32; 2]], weights: &[f32], sums: &mut [f32]) -> Option<()> {
    // SAFETY: the target has NEON, and the caller promises the rest.
    unsafe { float::accumulate::<float32x4_t, float32x4_t>(entries, weights, sums) };
    Some(())
}

/// The sums of four outputs.
trait Four: Copy {
    /// Adds each output's four weights times the quad, which is repeated over its register. The CPU must be able to.
    unsafe fn add_products(self, weights: uint8x16_t, quad: uint8x16_t) -> Self;

    /// Gives a lane to each output.
    fn whole(self) -> uint32x4_t;
}

/// With the dot product, each output has its lane all along.
impl Four for uint32x4_t {
    #[inline(always)]
    unsafe fn add_products(mut self, weights: uint8x16_t, quad: uint8x16_t) -> Self {
        // SAFETY: the CPU has the instruction, which touches only these registers. Its intrinsic is not stable.
        unsafe {
            asm!(
                ".arch_extension dotprod",
                "udot {:v}.4s, {:v}.16b, {:v}.16b", inout(vreg) self, in(vreg) weights, in(vreg) quad,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        self
    }

    #[inline(always)]
    fn whole(self) -> uint32x4_t {
        self
    }
}

/// Without it, each output has two.
impl Four for [uint32x4_t; 2] {
    #[inline(always)]
    unsafe fn add_products(self, weights: uint8x16_t, quad: uint8x16_t) -> Self {
        // SAFETY: the target has NEON, and the assembly touches only these registers.
        unsafe {
            let lower = vmull_u8(vget_low_u8(weights), vget_low_u8(quad));
            let upper;
            // Seeing that both halves of the quad are the same, the compiler makes two instructions of this one.
            asm!(
                "umull2 {:v}.8h, {:v}.16b, {:v}.16b", lateout(vreg) upper, in(vreg) weights, in(vreg) quad,
                options(pure, nomem, nostack, preserves_flags),
            );
            [vpadalq_u16(self[0], lower), vpadalq_u16(self[1], upper)]
        }
    }

    #[inline(always)]
    fn whole(self) -> uint32x4_t {
        // SAFETY: the target has NEON.
        unsafe { vpaddq_u32(self[0], self[1]) }
    }
}

struct Neon<F>(PhantomData<F>);

// SAFETY: the sizes are right, and any bits are valid for both kinds of `Four`.
unsafe impl<F: Four> Unit for Neon<F> {
    // Half of the 32 registers hold sums.
    const BLOCKS: usize = 16 * 16 / size_of::<Self::Sums>();
    type Sums = [F; 4];
    type Tile = [uint8x16_t; 4];
    type Nibbles = [uint8x16_t; 2];

    #[inline(always)]
    unsafe fn total(codes: &[u8]) -> u32 {
        let (sixteens, rest) = codes.as_chunks::<16>();
        let (eights, rest) = rest.as_chunks::<8>();
        // SAFETY: the target has NEON, and each load reads its own chunk.
        unsafe {
            let mut totals = vdupq_n_u32(0);
            for codes in sixteens {
                totals = vpadalq_u16(totals, vpaddlq_u8(vld1q_u8(codes.as_ptr())));
            }
            if let Some(codes) = eights.first() {
                totals = vpadalq_u16(totals, vmovl_u8(vld1_u8(codes.as_ptr())));
            }
            rest.iter().fold(vaddvq_u32(totals), |total, &code| total + u32::from(code))
        }
    }

    #[inline(always)]
    unsafe fn unpack([first, second]: Self::Nibbles) -> Self::Tile {
        // SAFETY: the target has NEON.
        unsafe {
            let (a, b) = (vandq_u8(first, vdupq_n_u8(15)), vshrq_n_u8::<4>(first));
            let (c, d) = (vandq_u8(second, vdupq_n_u8(15)), vshrq_n_u8::<4>(second));
            [vzip1q_u8(a, b), vzip2q_u8(a, b), vzip1q_u8(c, d), vzip2q_u8(c, d)]
        }
    }

    #[inline(always)]
    unsafe fn multiply(mut sums: Self::Sums, tile: Self::Tile, quad: u32) -> Self::Sums {
        // SAFETY: the CPU has this unit's instructions.
        unsafe {
            let quad = vreinterpretq_u8_u32(vdupq_n_u32(quad));
            unroll::<4>(
                #[inline(always)]
                |at| sums[at] = sums[at].add_products(tile[at], quad),
            );
        }
        sums
    }

    #[inline(always)]
    unsafe fn complete(sums: Self::Sums, biases: &Words, excess: i32) -> Words {
        // SAFETY: the target has NEON, and four registers are 64 plain bytes.
        unsafe {
            let (mut words, excess) = (transmute::<Words, [uint32x4_t; 4]>(*biases), vdupq_n_u32(excess as u32));
            unroll::<4>(
                #[inline(always)]
                |at| words[at] = vaddq_u32(vsubq_u32(words[at], excess), sums[at].whole()),
            );
            transmute::<[uint32x4_t; 4], Words>(words)
        }
    }

    #[inline(always)]
    unsafe fn requantize(sums: Words, multipliers: &Words) -> [u8; BLOCK] {
        // SAFETY: the target has NEON, and registers are plain bytes.
        unsafe {
            let [mut words, multipliers] = transmute::<[Words; 2], [[int32x4_t; 4]; 2]>([sums, *multipliers]);
            // This doubles the product, and cannot saturate as no multiplier is negative. The narrowing halves it again.
            unroll::<4>(
                #[inline(always)]
                |at| words[at] = vqdmulhq_s32(words[at], multipliers[at]),
            );
            let first = vqshrun_high_n_s32::<1>(vqshrun_n_s32::<1>(words[0]), words[1]);
            let second = vqshrun_high_n_s32::<1>(vqshrun_n_s32::<1>(words[2]), words[3]);
            transmute::<uint8x16_t, [u8; BLOCK]>(vqmovn_high_u16(vqmovn_u16(first), second))
        }
    }

    #[inline(always)]
    unsafe fn scale(sums: Words, scales: &Words) -> [f32; BLOCK] {
        // SAFETY: the target has NEON, and registers are plain bytes.
        unsafe {
            let sums = transmute::<Words, [int32x4_t; 4]>(sums);
            let mut outputs = transmute::<Words, [float32x4_t; 4]>(*scales);
            unroll::<4>(
                #[inline(always)]
                |at| outputs[at] = vmulq_f32(vcvtq_f32_s32(sums[at]), outputs[at]),
            );
            transmute::<[float32x4_t; 4], [f32; BLOCK]>(outputs)
        }
    }
}

// SAFETY: it is four f32.
unsafe impl Lanes for float32x4_t {
    #[inline(always)]
    unsafe fn add_product(self, weights: Self, value: f32) -> Self {
        // SAFETY: the target has NEON.
        unsafe { vaddq_f32(self, vmulq_n_f32(weights, value)) }
    }
}
