//! The Emberling runtime as a C library, with no allocator and no global state. `include/emberling.h` declares it.
//!
//! ```c
//! static uint8_t arena[EMBERLING_ARENA_BYTES(2048, 3)];
//! EmberlingScorer *scorer;
//! EmberlingScore score;
//!
//! emberling_open(image, image_bytes, arena, sizeof arena, &scorer);
//! emberling_set_number(scorer, emberling_column(scorer, "vibration"), 8.5f);
//! emberling_set_category(scorer, emberling_column(scorer, "mode"), "boost");
//! emberling_score(scorer, &score);
//! ```

#![cfg_attr(target_os = "none", no_std)]
#![deny(missing_docs)]

mod record;
mod scorer;
mod status;
#[cfg(test)]
mod tests;

/// Nothing here can panic, so no call of this is left in the library.
#[cfg(target_os = "none")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe extern "C" {
        safe fn emberling_panic_is_reachable() -> !;
    }
    emberling_panic_is_reachable()
}
