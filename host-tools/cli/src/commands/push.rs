//! `emberling push`.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, bail, ensure};
use emberling::Image;
use emberling::operator::Operator;
use emberling_deploy::{Device, Error, SigningKey, is_ahead_of_clock, next_counter};
use emberling_device::Refusal;
use emberling_firmware::Options;
use emberling_model::{ImageBytes, Model, product_of};
use emberling_table::match_level;
use indicatif::{ProgressBar, ProgressFinish};
use serde_json::json;

use crate::arguments::board::BoardArgs;
use crate::arguments::destination::Destination;
use crate::arguments::model::ModelArgs;
use crate::factory::ProductArgs;
use crate::output::{Output, note};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    board: BoardArgs,
    /// The signing key [default: $EMBERLING_KEY, or the one that `new` and `flash` create]
    #[arg(long, value_name = "FILE")]
    key: Option<PathBuf>,
    /// Sign an image that is signed already, to go back to an older model on purpose
    #[arg(long)]
    resign: bool,
    /// Send an image as it is, even unsigned, and leave the verdict to the board
    #[arg(long, conflicts_with = "resign")]
    as_is: bool,
    /// Sign with this update counter in place of the time. For a board that is ahead of the clock, one above its own
    #[arg(long, value_name = "N", conflicts_with = "as_is")]
    counter: Option<u32>,
    /// Keep the signed image, which can be pushed to other boards without the key
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// The model that an emulated board starts with [default: MODEL]
    #[arg(long, value_name = "OLD", conflicts_with = "port")]
    factory: Option<PathBuf>,
    #[command(flatten)]
    product: ProductArgs,
    #[command(flatten)]
    output: Output,
}

pub fn run(args: Args) -> Result<()> {
    args.save.iter().try_for_each(|path| Destination::IMAGE.check(path))?;
    let (model, layout, emulated) = (args.model.load()?, args.board.board.layout(), args.board.port.is_none());
    let (mut update, to_sign) = match &model {
        Model::Image(image) if args.as_is || (image.image().signature().is_some() && !args.resign) => {
            (args.model.precision.image(&model, image.image().layout())?, false)
        }
        _ if args.as_is => bail!("--as-is takes an image, and {} is a checkpoint", args.model.model.display()),
        _ => (args.model.precision.image_to_ship(&model, layout)?, true),
    };
    if (args.counter.is_some() || args.product.number().is_some()) && !to_sign {
        bail!("{} is signed already; add --resign to give it another counter or product", args.model.model.display());
    }
    let is_throwaway = emulated && !(to_sign && args.save.is_some());
    let key = (to_sign || emulated).then(|| args.key(is_throwaway)).transpose()?;

    let mut factory = args
        .factory
        .as_ref()
        .map_or_else(|| update.repacked(layout), |old| Model::load(old)?.image_for(None, layout))?;
    if args.factory.is_none() {
        factory = factory.for_product(args.product.number().unwrap_or_else(|| product_of(&factory.image())))?;
    }
    let public_key = key.as_ref().map(SigningKey::public);
    let mut device = args.board.connect_with(&factory.image(), &Options { public_key, ..Options::default() })?;

    if let Some(key) = key.filter(|_| to_sign) {
        if device.info().public_key.is_some_and(|trusted| trusted != key.public()) {
            bail!("the board accepts only images signed with another key; name that one with --key");
        }
        let (named, own) = (args.product.number(), device.info().product);
        ensure!(
            named.zip(own).is_none_or(|(named, own)| named == own),
            "the board is of another product than --product names"
        );
        if named.is_none() && own.zip(update.image().product()).is_some_and(|(own, made_for)| own != made_for) {
            ensure!(
                model.checkpoint().is_some(),
                "the image was made for another product than this board's; if it is meant for this one, name the board's \
                 with --product, or push its checkpoint"
            );
            note("This model was trained under another name than the board's product. It is signed for the board's.");
        }
        update = adapted(&update, &mut device)?;
        update = update.for_product(named.or(own).unwrap_or_else(|| product_of(&update.image())))?;
        update = key.sign(&update, counter_to_sign(args.counter, device.info().counter)?);
    } else if !args.as_is {
        check_signed_counter(update.image().counter(), device.info().counter)?;
    }
    let missing =
        Vec::from_iter(update.image().operators().without(device.info().operators).iter().map(Operator::name));
    ensure!(
        missing.is_empty() || args.as_is,
        "the board's firmware was built without the operators {}; flash it with this model",
        missing.join(", ")
    );
    let progress = ProgressBar::new(update.bytes().len() as u64).with_finish(ProgressFinish::AndClear);
    match device.push(update.bytes(), |sent| progress.set_position(sent as u64)) {
        Err(refusal @ Error::Refused(Refusal::Schema)) => {
            adapted(&update, &mut device)?;
            bail!("{refusal}; for a signed image, add --resign. The board keeps its old model")
        }
        Err(refusal @ Error::Refused(_)) => bail!("{refusal}. The board keeps its old model"),
        pushed => pushed.context("the update did not finish; the board holds the old model or the new one, whole")?,
    }
    drop(progress);
    if let Some(path) = &args.save {
        update.save(path).context("the board took the update, but the signed image was not saved")?;
    }
    if emulated {
        note("This was a rehearsal: an emulated board ends with the command. Name a real one with --port.");
    }
    print(args.output, &update.image(), args.board.board.name())
}

impl Args {
    /// A rehearsal that keeps no signature needs no stored key, and creates none.
    fn key(&self, is_throwaway: bool) -> Result<SigningKey> {
        let path = self.key.clone().map_or_else(SigningKey::default_path, Ok)?;
        Ok(if is_throwaway && self.key.is_none() && !path.exists() {
            SigningKey::generate()
        } else {
            SigningKey::load(path)?
        })
    }
}

/// `update` with the columns, level numbers and order of classes that the device's firmware was built for.
fn adapted(update: &ImageBytes, device: &mut Device) -> Result<ImageBytes> {
    device.schema()?.express(update, match_level).map_err(|differences| {
        anyhow!(
            "the model does not fit the board's schema: {differences}. Train it to fit (--ignore leaves a column out), or \
             build new firmware around it. The board keeps its old model"
        )
    })
}

/// The counter for a new signature. A board never lowers its own, so one that leaps ahead of the clock would block later
/// updates for good. A board that is ahead already goes up by one.
fn counter_to_sign(stated: Option<u32>, device: u32) -> Result<u32> {
    let Some(counter) = stated else {
        ensure!(
            !is_ahead_of_clock(device),
            "the board claims the update counter {device}, which as a time is ahead of this computer's clock, so nothing \
             was signed. Check the clock and the link. If the claim is true, give the next number with --counter, or erase \
             the whole chip and flash it"
        );
        return Ok(next_counter(device));
    };
    ensure!(
        !is_ahead_of_clock(counter) || counter <= device.saturating_add(1),
        "--counter {counter} is, as a time in seconds, ahead of this computer's clock, and would block later updates, so \
         nothing was signed. Leave it out. If your boards are ahead already, give one more than their counter, and name one \
         with --port or their last image with --factory; this board's counter is {device}"
    );
    Ok(counter)
}

/// Refuses an image that was signed elsewhere, if it would put a board ahead of the clock.
fn check_signed_counter(counter: u32, device: u32) -> Result<()> {
    ensure!(
        !is_ahead_of_clock(counter) || is_ahead_of_clock(device.saturating_add(1)),
        "the image's update counter {counter} is, as a time in seconds, ahead of this computer's clock, and would block later \
         updates of this board, so nothing was sent. Date it anew with --resign, or if the clock is wrong, send it with --as-is"
    );
    Ok(())
}

fn print(output: Output, image: &Image, board: &str) -> Result<()> {
    let (bytes, digest, counter) = (image.bytes().len(), format!("{:08x}", image.digest()), image.counter());
    output.print(
        &json!({ "board": board, "image_bytes": bytes, "digest": digest, "counter": counter }),
        format_args!("{board} checked image {digest} ({bytes} bytes, update counter {counter}) and now serves it"),
    )
}
