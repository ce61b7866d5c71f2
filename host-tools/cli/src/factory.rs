//! The date of an image that a board may start out with.

use anyhow::{Context, Result};
use emberling_deploy::next_counter;
use emberling_model::ImageBytes;

use crate::output::note;

/// The date that a reproducible build states in `SOURCE_DATE_EPOCH`.
pub fn stated_date() -> Result<Option<u32>> {
    let Some(stated) = std::env::var_os("SOURCE_DATE_EPOCH").filter(|stated| !stated.is_empty()) else {
        return Ok(None);
    };
    // A board with a later date than the clock's would refuse every update until then.
    let date = stated.to_str().and_then(|text| text.parse().ok()).filter(|&date| date <= next_counter(date));
    date.map(Some)
        .with_context(|| format!("SOURCE_DATE_EPOCH is {stated:?}, and must be a past time in seconds since 1970"))
}

/// Gives an unsigned `image` the stated date or else the present one, so that its board refuses updates that were signed
/// earlier.
pub fn dated(mut image: ImageBytes) -> Result<ImageBytes> {
    let Some(date) = stated_date()?.filter(|_| image.image().signature().is_none()) else {
        return Ok(emberling_deploy::dated(image));
    };
    note(format_args!("The image is dated {date}, by SOURCE_DATE_EPOCH. Its board takes any update signed since."));
    image.sign(date, |_| [0; 64]);
    Ok(image)
}
