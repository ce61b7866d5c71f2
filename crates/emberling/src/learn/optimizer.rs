//! SGD, momentum and Adam, with PyTorch's definitions.

use serde::{Deserialize, Serialize};

use super::Error;

const ADAM_BETAS: [f32; 2] = [0.9, 0.999];
/// One minus each beta, which f32 would round badly.
const ADAM_GAINS: [f32; 2] = [0.1, 0.001];
const ADAM_EPSILON: f32 = 1e-8;

/// How a gradient changes the weights.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Optimizer {
    /// Plain SGD.
    Sgd,
    /// SGD with this momentum, such as 0.9.
    Momentum(f32),
    /// Adam, with betas 0.9 and 0.999 and epsilon 1e-8.
    Adam,
}

/// How to descend.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The rule.
    pub optimizer: Optimizer,
    /// The learning rate.
    pub rate: f32,
    /// This times each parameter is added to its gradient.
    pub weight_decay: f32,
    /// How many rows' gradients are averaged for one update.
    pub batch: u16,
}

impl Settings {
    /// Plain SGD on one row at a time. It alone needs no RAM for a gradient.
    pub const fn sgd(rate: f32) -> Self {
        Self { optimizer: Optimizer::Sgd, rate, weight_decay: 0.0, batch: 1 }
    }

    /// Adam on one row at a time.
    pub const fn adam(rate: f32) -> Self {
        Self { optimizer: Optimizer::Adam, ..Self::sgd(rate) }
    }

    /// Refuses settings that are out of range.
    pub fn check(&self) -> Result<(), Error> {
        let momentum = if let Optimizer::Momentum(momentum) = self.optimizer { momentum } else { 0.0 };
        let sound = self.rate > 0.0
            && self.batch > 0
            && (0.0..=0.999).contains(&momentum)
            && (0.0..=1.0).contains(&self.weight_decay)
            && self.rate * self.weight_decay <= 1.0;
        if sound { Ok(()) } else { Err(Error::Settings) }
    }

    /// How many numbers are kept beside each parameter: its gradient, and its moments.
    pub(super) const fn companions(&self) -> usize {
        match self.optimizer {
            Optimizer::Sgd if self.batch == 1 => 0,
            Optimizer::Sgd => 1,
            Optimizer::Momentum(_) => 2,
            Optimizer::Adam => 3,
        }
    }

    /// Applies and clears the gradients of `rows` rows, which `companions` starts with. `corrections` are Adam's, and
    /// start at zero.
    #[inline(never)]
    pub(super) fn update(
        &self,
        parameters: &mut [f32],
        companions: &mut [f32],
        corrections: &mut [f32; 2],
        rows: f32,
    ) -> Option<()> {
        let (gradients, moments) = companions.split_at_mut_checked(parameters.len())?;
        let (rate, share, decay) = (self.rate, 1.0 / rows, self.weight_decay);
        let take = move |sum: &mut f32, parameter: f32| core::mem::take(sum) * share + decay * parameter;
        match self.optimizer {
            Optimizer::Sgd => {
                for (parameter, sum) in parameters.iter_mut().zip(gradients) {
                    *parameter -= rate * take(sum, *parameter);
                }
            }
            Optimizer::Momentum(momentum) => {
                for ((parameter, sum), velocity) in parameters.iter_mut().zip(gradients).zip(moments) {
                    *velocity = momentum * *velocity + take(sum, *parameter);
                    *parameter -= rate * *velocity;
                }
            }
            Optimizer::Adam => {
                // The moments are kept without their gains, and the corrections are what a constant 1 would have added
                // up to. That moves three multiplications and a division out of the loop.
                corrections.iter_mut().zip(ADAM_GAINS).for_each(|(sum, gain)| *sum += 1.0 - gain * *sum);
                let root = square_root(corrections[1]);
                let (rate, epsilon) = (rate * root / corrections[0], ADAM_EPSILON * root);
                let moments = moments.as_chunks_mut().0;
                let done = adam_in_fours(parameters, gradients, moments, &[share, decay, rate, epsilon]);
                for ((parameter, sum), [first, second]) in parameters.iter_mut().zip(gradients).zip(moments).skip(done)
                {
                    let gradient = take(sum, *parameter);
                    *first = ADAM_BETAS[0] * *first + gradient;
                    *second = ADAM_BETAS[1] * *second + gradient * gradient;
                    *parameter -= rate * *first / (square_root(*second) + epsilon);
                }
            }
        }
        Some(())
    }
}

/// Does the first parameters of Adam's loop with the same operations, and says how many. An ARM FPU moves a block of words
/// at a cycle each, and with four in flight no instruction waits for the one before.
#[cfg(all(target_arch = "arm", target_abi = "eabihf"))]
fn adam_in_fours(parameters: &mut [f32], gradients: &mut [f32], moments: &mut [[f32; 2]], factors: &[f32; 4]) -> usize {
    let blocks = parameters.len().min(gradients.len()).min(moments.len()) / 4;
    // One instruction for each of the four: its result, and its operands.
    macro_rules! each {
        ($operation:literal, $([$result:literal $($operand:literal)+])+) => {
            concat!($($operation, ".f32 s", $result, $(", s", $operand,)+ "\n",)+)
        };
    }
    if blocks > 0 {
        // SAFETY: each pointer has `blocks` blocks after it. s0-3 are parameters, s4-7 gradients, s8-15 moments and s16-19
        // scratch; s20-23 are share, decay, rate and epsilon, s24-25 the betas, and s26-29 zeros.
        unsafe {
            core::arch::asm!(
                "vldm {factors}, {{s20-s23}}",
                "vldm {constants}, {{s24-s29}}",
                "2: vldm {parameter}, {{s0-s3}}",
                "vldm {gradient}, {{s4-s7}}",
                "vldm {moment}, {{s8-s15}}",
                each!("vmul", [4 4 20] [5 5 20] [6 6 20] [7 7 20] [16 21 0] [17 21 1] [18 21 2] [19 21 3]),
                each!("vadd", [4 4 16] [5 5 17] [6 6 18] [7 7 19]),
                each!("vmul", [8 24 8] [10 24 10] [12 24 12] [14 24 14] [9 25 9] [11 25 11] [13 25 13] [15 25 15]),
                each!("vmul", [16 4 4] [17 5 5] [18 6 6] [19 7 7]),
                each!("vadd", [8 8 4] [10 10 5] [12 12 6] [14 14 7] [9 9 16] [11 11 17] [13 13 18] [15 15 19]),
                each!("vsqrt", [16 9] [17 11] [18 13] [19 15]),
                each!("vadd", [16 16 23] [17 17 23] [18 18 23] [19 19 23]),
                each!("vmul", [4 22 8] [5 22 10] [6 22 12] [7 22 14]),
                each!("vdiv", [4 4 16] [5 5 17] [6 6 18] [7 7 19]),
                each!("vsub", [0 0 4] [1 1 5] [2 2 6] [3 3 7]),
                "vstm {gradient}!, {{s26-s29}}",
                "vstm {moment}!, {{s8-s15}}",
                "vstm {parameter}!, {{s0-s3}}",
                "subs {blocks}, #1",
                "bne 2b",
                factors = in(reg) factors,
                constants = in(reg) &[ADAM_BETAS, [0.0; 2], [0.0; 2]],
                parameter = inout(reg) parameters.as_mut_ptr() => _,
                gradient = inout(reg) gradients.as_mut_ptr() => _,
                moment = inout(reg) moments.as_mut_ptr() => _,
                blocks = inout(reg) blocks => _,
                out("s0") _, out("s1") _, out("s2") _, out("s3") _, out("s4") _, out("s5") _, out("s6") _, out("s7") _,
                out("s8") _, out("s9") _, out("s10") _, out("s11") _, out("s12") _, out("s13") _, out("s14") _,
                out("s15") _, out("s16") _, out("s17") _, out("s18") _, out("s19") _, out("s20") _, out("s21") _,
                out("s22") _, out("s23") _, out("s24") _, out("s25") _, out("s26") _, out("s27") _, out("s28") _,
                out("s29") _,
                options(nostack),
            );
        }
    }
    4 * blocks
}

#[cfg(not(all(target_arch = "arm", target_abi = "eabihf")))]
fn adam_in_fours(_: &mut [f32], _: &mut [f32], _: &mut [[f32; 2]], _: &[f32; 4]) -> usize {
    0
}

/// Correctly rounded on every core. `libm` does not use the FPU of a 32-bit ARM.
#[inline(always)]
pub(super) fn square_root(value: f32) -> f32 {
    cfg_select! {
        all(target_arch = "arm", target_abi = "eabihf") => {
            let root;
            // SAFETY: this ABI implies an FPU, and the instruction touches nothing but the registers named.
            unsafe {
                core::arch::asm!(
                    "vmov s0, {0}",
                    "vsqrt.f32 s0, s0",
                    "vmov {0}, s0",
                    inout(reg) value => root,
                    out("s0") _,
                    options(pure, nomem, nostack),
                );
            }
            root
        }
        _ => libm::sqrtf(value),
    }
}
