//! The teacher: boosted trees and networks, whose outputs are averaged.

use emberling_data::features::Variables;
use emberling_data::settings::{Initializer, NetworkSettings, TeacherNetwork, TeacherTrees, TrainingSettings};
use emberling_data::{Examples, Recipe, Targets, Train, Validation};
use rayon::prelude::*;

use super::effort;
use super::losses::Losses;
use super::network::Network;
use super::trees::Trees;
use crate::Result;

/// One network sees each number whole, which suits smooth relations and few rows. The other sees it in pieces.
const PIECES: [usize; 2] = [1, 16];
/// With fewer training rows, the networks are narrow, and quick to train.
const SMALL_TABLE: usize = 2_000;
/// A wide table gets fewer pieces, so that they give about this many inputs.
const MOST_INPUTS: usize = 2_048;
/// A table with fewer batches than this takes more epochs, or its networks would hardly leave their first weights.
const FEWEST_BATCHES: usize = 10;
/// With fewer rows than this, a rung that is no better may just be unlucky, and the next one is cheap.
const FEW_ROWS: usize = 500;
/// The ways to train a network, from one that suits a noisy table to one that suits a clean one.
const RUNGS: [Rung; 4] = [
    Rung { epochs: 8, rate: 2e-3, weight_decay: [0.5, 1.0], dropout: [0.1, 0.25] },
    Rung { epochs: 30, rate: 5e-3, weight_decay: [0.1, 0.5], dropout: [0.0, 0.1] },
    Rung { epochs: 120, rate: 5e-3, weight_decay: [0.05, 0.25], dropout: [0.0, 0.1] },
    Rung { epochs: 480, rate: 5e-3, weight_decay: [0.02, 0.1], dropout: [0.0, 0.1] },
];
/// The shares of the trees and the two networks, unless the validation rows clearly call for others.
const PRIOR_SHARES: [f64; 3] = [0.5, 0.25, 0.25];
/// Shares are multiples of one in so many. A smaller one than the least is not worth its training.
const SHARE_STEPS: usize = 8;
const LEAST_SHARE_STEPS: usize = 2;
/// The standard errors by which other shares must be better. Many are tried.
const SHARE_DOUBT: f64 = 1.5;
/// The most [effort](effort::epochs) for one network. Many classes get more, as they often do without trees.
const EFFORT: f64 = 0.7;

struct Rung {
    epochs: usize,
    rate: f64,
    /// For whole numbers, and for numbers in pieces.
    weight_decay: [f64; 2],
    /// For a regression, and for classes.
    dropout: [f64; 2],
}

pub(super) struct Teacher {
    /// With their share.
    pub trees: Option<(f64, Trees)>,
    networks: Vec<Network>,
}

impl Teacher {
    /// Trains parts with these settings.
    pub fn fit(
        variables: &Variables,
        train: &Train<Examples>,
        trees: Option<&TeacherTrees>,
        networks: &[TeacherNetwork],
        seed: u64,
    ) -> Result<Self> {
        let grow = |it: &TeacherTrees| Trees::fit(variables, train, it, seed).map(|trees| (it.share, trees));
        let network = |settings: &TeacherNetwork| Network::fit(variables, train, settings.clone(), seed);
        let (networks, trees) =
            rayon::join(|| networks.par_iter().map(network).collect::<Result<_>>(), || trees.map(grow).transpose());
        Ok(Self { trees: trees?, networks: networks? })
    }

    /// Lets the validation rows choose the size of the trees, the epochs of each network, and the shares.
    pub fn search(
        variables: &Variables,
        train: &Train<Examples>,
        validation: &Validation<Examples>,
        recipe: &Recipe,
        seed: u64,
    ) -> Result<Self> {
        let search = |pieces: &usize| best_network(variables, train, validation, *pieces, recipe.epochs, seed);
        let (networks, trees) = rayon::join(
            || PIECES.par_iter().map(search).collect::<Result<Vec<_>>>(),
            || Trees::search(variables, train, validation, seed),
        );
        let (mut networks, trees) = (networks?, trees?);
        let of_network = |network: &Network| Some(network.outputs(&validation.features, validation.width));
        let of_trees = trees.as_ref().map(|trees| trees.outputs(&validation.features));
        let shares = choose_shares([of_trees, of_network(&networks[0]), of_network(&networks[1])], &validation.targets);
        networks.iter_mut().zip(&shares[1..]).for_each(|(network, &share)| network.settings.share = share);
        networks.retain(|network| network.settings.share > 0.0);
        Ok(Self { trees: trees.map(|trees| (shares[0], trees)), networks })
    }

    /// What [`Teacher::fit`] needs to train it again.
    pub fn settings(&self) -> (Option<TeacherTrees>, Vec<TeacherNetwork>) {
        let trees =
            |(share, trees): &(f64, Trees)| TeacherTrees { share: *share, rate: trees.rate, sizes: trees.sizes() };
        (self.trees.as_ref().map(trees), self.networks.iter().map(|network| network.settings.clone()).collect())
    }

    /// Its logits, or its standardized numbers, for rows of `width` values.
    pub fn outputs(&self, values: &[f32], width: usize) -> Vec<f32> {
        let trees = self.trees.iter().filter(|(share, _)| *share > 0.0).map(|(share, it)| (*share, it.outputs(values)));
        let networks = self.networks.iter().map(|network| (network.settings.share, network.outputs(values, width)));
        mean(trees.chain(networks))
    }
}

/// Climbs the rungs for as long as that helps and the effort allows.
fn best_network(
    variables: &Variables,
    train: &Train<Examples>,
    validation: &Validation<Examples>,
    pieces: usize,
    most_epochs: Option<usize>,
    seed: u64,
) -> Result<Network> {
    let (rows, outputs) = (train.rows(), train.targets.outputs());
    let pieces = pieces.min(MOST_INPUTS / variables.count()).max(1);
    let has_classes = matches!(train.targets, Targets::Classes { .. });
    let inputs = variables.quantiles(pieces).iter().map(|knots| knots.values.len() - 1).sum();
    let hidden = match rows {
        ..SMALL_TABLE => vec![64, 32],
        _ if has_classes && inputs < 64 => vec![256, 128],
        _ => vec![128, 64],
    };
    let batch = Recipe::batch_for(rows);
    let most = effort::epochs(
        if has_classes { 1.75 * EFFORT } else { EFFORT },
        rows,
        batch,
        &[&[inputs], &hidden[..], &[outputs]].concat(),
    );
    let most = most.min(most_epochs.unwrap_or(usize::MAX));

    // Doubt saves time on a large table, and keeps a few labels from choosing by chance. Numbers say more.
    let doubt = if rows < SMALL_TABLE && train.targets.labels().is_none() { 0.0 } else { 1.0 };
    let mut best: Option<(Losses, Network)> = None;
    // A table that is too large for the later rungs still tries the second.
    let is_affordable = |&(rung, _): &(usize, &Rung)| rung < 2 || most >= 2 * RUNGS[rung - 1].epochs;
    for (_, rung) in RUNGS.iter().enumerate().filter(is_affordable) {
        let epochs = rung.epochs.max(rung.epochs * FEWEST_BATCHES / rows.div_ceil(batch)).min(most);
        let weight_decay = rung.weight_decay[usize::from(pieces > 1)];
        let (hidden, dropout) = (hidden.clone(), rung.dropout[usize::from(train.targets.labels().is_some())]);
        let network = NetworkSettings { hidden, batch_norm: false, dropout, initializer: Initializer::FanIn };
        let training = TrainingSettings::cosine(rung.rate, weight_decay, batch, epochs);
        let settings = TeacherNetwork { share: 1.0, pieces, network, training };
        let tried = Network::fit(variables, train, settings, seed)?;
        let losses = Losses::new(&tried.outputs(&validation.features, validation.width), &validation.targets);
        if best.as_ref().is_none_or(|(gentler, _)| losses.excess(gentler, doubt) < 0.0) {
            best = Some((losses, tried));
        } else if rows >= FEW_ROWS || rung.epochs > RUNGS[1].epochs {
            break;
        }
    }
    Ok(best.expect("the first rung is always tried").1)
}

/// The shares of parts that give these `outputs` for the validation rows: those that most surely beat the prior ones.
fn choose_shares(outputs: [Option<Vec<f32>>; 3], truth: &Targets) -> [f64; 3] {
    let (prior, most_trees) = if outputs[0].is_some() { (PRIOR_SHARES, SHARE_STEPS) } else { ([0.0, 0.5, 0.5], 0) };
    let losses = |shares: [f64; 3]| {
        let parts = shares.into_iter().zip(&outputs).filter_map(|(share, own)| Some((share, own.clone()?)));
        Losses::new(&mean(parts), truth)
    };
    let steps = (0..=most_trees).flat_map(|a| (0..=SHARE_STEPS - a).map(move |b| [a, b, SHARE_STEPS - a - b]));
    let steps = steps.filter(|steps| steps.iter().all(|steps| !(1..LEAST_SHARE_STEPS).contains(steps)));
    let candidates = Vec::from_iter(steps.map(|steps| steps.map(|steps| steps as f64 / SHARE_STEPS as f64)));
    let before = losses(prior);
    let excesses: Vec<_> = candidates.into_par_iter().map(|it| (losses(it).excess(&before, SHARE_DOUBT), it)).collect();
    excesses.into_iter().filter(|it| it.0 < 0.0).min_by(|a, b| a.0.total_cmp(&b.0)).map_or(prior, |best| best.1)
}

fn mean(parts: impl Iterator<Item = (f64, Vec<f32>)>) -> Vec<f32> {
    parts.fold(Vec::new(), |mut sums, (share, outputs)| {
        sums.resize(outputs.len(), 0.0);
        sums.iter_mut().zip(outputs).for_each(|(sum, output)| *sum += share as f32 * output);
        sums
    })
}
