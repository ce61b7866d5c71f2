//! The product and the date of an image that a board may start out with.

use anyhow::{Context, Result, ensure};
use emberling_deploy::next_counter;
use emberling_model::{ImageBytes, product_number, product_of};

use crate::output::note;

/// The `--product` flag.
#[derive(clap::Args, Default)]
pub struct ProductArgs {
    /// The product that the image is for. A board takes only updates for its own [default: the name of the model's recipe
    /// or file; for `push`, the board's]
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    product: Option<String>,
}

impl ProductArgs {
    /// The number of the product that was named.
    pub fn number(&self) -> Option<u32> {
        self.product.as_deref().map(product_number)
    }

    /// Readies `image` to be a board's factory model. A signed image keeps its product and its date.
    pub fn factory_image(&self, image: ImageBytes) -> Result<ImageBytes> {
        if image.image().signature().is_none() {
            return dated(image.for_product(self.number().unwrap_or_else(|| product_of(&image.image())))?);
        }
        ensure!(
            self.number().is_none_or(|named| Some(named) == image.image().product()),
            "the image is signed, and not for that product; give its checkpoint, or leave out --product"
        );
        Ok(image)
    }
}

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
fn dated(mut image: ImageBytes) -> Result<ImageBytes> {
    let Some(date) = stated_date()? else {
        return Ok(emberling_deploy::dated(image));
    };
    note(format_args!("The image is dated {date}, by SOURCE_DATE_EPOCH. Its board takes any update signed since."));
    image.sign(date, |_| [0; 64]);
    Ok(image)
}
