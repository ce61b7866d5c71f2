//! The date of an image that a board may start out with.

use anyhow::{Context, Result};
use emberling_deploy::next_counter;
use emberling_model::ImageBytes;

use crate::output::note;

/// Dates an unsigned `image`, so that its board refuses updates that were signed earlier. The date is now, unless a
/// reproducible build states it in `SOURCE_DATE_EPOCH`.
pub fn dated(mut image: ImageBytes) -> Result<ImageBytes> {
    let stated = std::env::var_os("SOURCE_DATE_EPOCH").filter(|stated| !stated.is_empty());
    let Some(stated) = stated.filter(|_| image.image().signature().is_none()) else {
        return Ok(emberling_deploy::dated(image));
    };
    // A board with a later date than the clock's would refuse every update until then.
    let date = stated.to_str().and_then(|text| text.parse().ok()).filter(|&date| date <= next_counter(date));
    let date = date
        .with_context(|| format!("SOURCE_DATE_EPOCH is {stated:?}, and must be a past time in seconds since 1970"))?;
    note(format_args!("The image is dated {date}, by SOURCE_DATE_EPOCH. Its board takes any update signed since."));
    image.sign(date, |_| [0; 64]);
    Ok(image)
}
