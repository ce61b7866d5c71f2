//! Orders hidden units so that those which are zero together share a pair, which the DSP kernel then skips.

/// Units are paired among this many of a like firing rate, which keeps the time linear in the width.
const WINDOW: usize = 512;

/// An order of the units, given each one's activations on `rows` rows.
pub(crate) fn pair_up(activations: &[f32], rows: usize) -> Vec<u16> {
    let word = |values: &[f32]| values.iter().fold(0, |bits, &value| bits << 1 | u64::from(value > 0.0));
    let firing: Vec<Vec<u64>> = activations.chunks(rows).map(|unit| unit.chunks(64).map(word).collect()).collect();
    let mut units: Vec<usize> = (0..firing.len()).collect();
    units.sort_by_cached_key(|&unit| firing[unit].iter().map(|bits| bits.count_ones()).sum::<u32>());
    let mut order = Vec::new();
    for window in units.chunks(WINDOW) {
        let disagreements =
            |a: usize, b: usize| firing[a].iter().zip(&firing[b]).map(|(a, b)| (a ^ b).count_ones()).sum();
        let distances: Vec<Vec<u32>> =
            window.iter().map(|&a| window.iter().map(|&b| disagreements(a, b)).collect()).collect();
        let (pairs, single) = matching(&distances);
        let pairs = chain(pairs.into_iter().map(|pair| pair.map(|index| window[index])).collect(), &firing);
        order.extend(pairs.into_iter().flatten().chain(single.map(|index| window[index])).map(|unit| unit as u16));
    }
    order
}

/// Puts each pair after the one that it fires most alike with, since the kernel pays for each stretch of firing pairs.
fn chain(mut pairs: Vec<[usize; 2]>, firing: &[Vec<u64>]) -> Vec<[usize; 2]> {
    let either = |[a, b]: [usize; 2]| firing[a].iter().zip(&firing[b]).map(|(a, b)| a | b);
    for next in 1..pairs.len() {
        let last = pairs[next - 1];
        pairs[next..]
            .sort_by_cached_key(|&pair| either(last).zip(either(pair)).map(|(a, b)| (a ^ b).count_ones()).sum::<u32>());
    }
    pairs
}

/// Pairs with a small total distance: the closest first, and then partners are exchanged for as long as that helps.
/// One of an odd number stays single.
fn matching(distances: &[Vec<u32>]) -> (Vec<[usize; 2]>, Option<usize>) {
    let count = distances.len();
    let mut candidates: Vec<[usize; 2]> = (0..count).flat_map(|a| (0..a).map(move |b| [b, a])).collect();
    candidates.sort_by_key(|&[a, b]| distances[a][b]);
    let (mut free, mut pairs) = (vec![true; count], Vec::new());
    for [a, b] in candidates {
        if free[a] && free[b] {
            (free[a], free[b]) = (false, false);
            pairs.push([a, b]);
        }
    }
    let mut improved = true;
    while std::mem::take(&mut improved) {
        for (first, second) in (0..pairs.len()).flat_map(|first| (0..first).map(move |second| (first, second))) {
            let ([a, b], [c, d]) = (pairs[first], pairs[second]);
            let cost = |pairs: &[[usize; 2]; 2]| pairs.iter().map(|&[a, b]| distances[a][b]).sum::<u32>();
            let present = cost(&[[a, b], [c, d]]);
            if let Some(better) = [[[a, c], [b, d]], [[a, d], [b, c]]].into_iter().find(|other| cost(other) < present) {
                [pairs[first], pairs[second]] = better;
                improved = true;
            }
        }
    }
    (pairs, free.iter().position(|&free| free))
}
