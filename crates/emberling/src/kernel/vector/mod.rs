//! The kernels for the vector units of x86-64 and 64-bit ARM. The loops are written once, and each instruction set
//! supplies a few operations on registers.

mod float;
mod integer;

cfg_select! {
    kernel = "neon" => {
        mod neon;
        pub(super) use neon::{accumulate, run};
    }
    _ => {
        mod avx2;
        mod avx512;
        mod lockstep;
        mod sse2;
        #[cfg(test)]
        mod tests;
        mod x86;
        pub(super) use x86::{accumulate, run, run_together};
    }
}
