//! Each int8 operator on random shapes and quantization, against a plain restatement of TFLite Micro's rules, on every core.

use emberling::plan::{Column, Kind, Vector};
use emberling::{BatchScorer, Layout, Plan, Precision, Scorer, Value};
use emberling_firmware::{Board, Case, Harness, Inputs};
use emberling_model::{
    Activation, Arithmetic, AveragePool, Checkpoint, Combine, Concatenate, Convolution, Dense, Export, Graph, Grid,
    ImageBytes, MaxPool, Node, Operator, Pad, Quantize, Shape, Stated, Window,
};
use rand::rngs::ChaCha8Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

const ROWS: usize = 3;

/// `value * factor`, as TFLite's `MultiplyByQuantizedMultiplier` rounds it.
fn rescaled(value: i64, factor: f64) -> i64 {
    let exponent = factor.log2().floor() as i32 + 1;
    let multiplier = (factor * 2_f64.powi(31 - exponent)).round() as i64;
    let product = (value << exponent.max(0)) * multiplier;
    let high = (product + if product >= 0 { 1 << 30 } else { 1 - (1 << 30) }) / (1 << 31);
    let divisor = 1 << (-exponent).max(0);
    high.signum() * ((high.abs() + divisor / 2) / divisor)
}

/// A tensor of the graph, with each row's codes less the code for zero.
#[derive(Clone)]
struct Tensor {
    number: usize,
    shape: Shape,
    grid: Grid,
    rows: Vec<Vec<i64>>,
}

/// A graph that grows by random layers, beside what TFLite Micro would compute for it.
struct Random {
    rng: ChaCha8Rng,
    graph: Graph,
}

impl Random {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.rng).unwrap()
    }

    fn grid(&mut self) -> Grid {
        let zero = self.rng.random();
        Grid { scale: self.rng.random_range(0.02..0.08), zero: self.pick(&[0, 0, 128, zero]) }
    }

    /// Adds a node and its quantizer. `value` gives an output from its row and its place, before the bounds.
    fn add(
        &mut self,
        inputs: &[&Tensor],
        operator: Operator,
        grid: Grid,
        stated: Stated,
        value: impl Fn(usize, [usize; 3]) -> i64,
    ) -> Tensor {
        self.graph.nodes.push(Node {
            inputs: inputs.iter().map(|input| input.number).collect(),
            operator,
            activation: Activation::None,
        });
        let codes = self.pick(&[[0, 255], [0, 255], [grid.zero, 255], [grid.zero / 2, grid.zero.saturating_add(90)]]);
        let quantize = Quantize { grid, bounds: codes.map(|code| grid.value(code)), stated: Some(stated) };
        self.graph.push(Operator::Quantize(quantize), Activation::None);
        let (shape, [low, high]) =
            (*self.graph.shapes().last().unwrap(), codes.map(|code| i64::from(code) - i64::from(grid.zero)));
        let place =
            |at: usize| [at / shape.channels / shape.width, at / shape.channels % shape.width, at % shape.channels];
        let rows =
            (0..ROWS).map(|row| (0..shape.size()).map(|at| value(row, place(at)).clamp(low, high)).collect()).collect();
        Tensor { number: self.graph.nodes.len(), shape, grid, rows }
    }

    fn window(&mut self, input: Shape, dilations: &[u16]) -> Window {
        let mut pair = |choices: &[u16]| [(); 2].map(|()| self.pick(choices));
        let any = Window { dilation: pair(dilations), ..Window::new(pair(&[1, 1, 2, 3, 4, 11]), pair(&[1, 1, 2, 3])) };
        let window = self.pick(&[any, any, Window::new([3, 3], [1, 1]), Window::new([1, 1], [1, 1])]);
        if window.output(input, 1).size() > 0 && self.rng.random_bool(0.3) { window } else { window.same(input) }
    }

    fn convolution(&mut self, input: &Tensor, is_depthwise: bool) -> Tensor {
        let (window, grid, channels) = (self.window(input.shape, &[1, 1, 2]), self.grid(), input.shape.channels);
        let multiplier = if channels < 9 { self.pick(&[1, 1, 1, 2, 3]) } else { 1 };
        let (count, read) =
            if is_depthwise { (channels * multiplier, 1) } else { (self.pick(&[1, 3, 4, 8, 13, 20]), channels) };
        let inputs = usize::from(window.size[0] * window.size[1]) * read;
        let weights = Vec::from_iter((0..count * inputs).map(|_| self.rng.random_range(-128..128_i64)));
        // Some layers have factors above 1, and some have filters that can give only one code.
        let (unit, dead) = (self.pick(&[0.01, 0.01, 0.01, 2.0]) / (inputs as f32).sqrt(), self.pick(&[0.0, 0.6]));
        let scales = Vec::from_iter((0..count).map(|_| unit * self.rng.random_range(0.3..2.0)));
        let mut bias =
            |_| if self.rng.random_bool(dead) && unit < 0.02 { -1 << 29 } else { self.rng.random_range(-3000..3000) };
        let biases: Vec<i32> = (0..count).map(&mut bias).collect();
        let reals = weights.iter().enumerate().map(|(at, &weight)| weight as f32 * scales[at / inputs]).collect();
        let filters = Dense { inputs, weights: reals, biases: vec![0.0; count], norm: None };
        let stated = Stated { scales: scales.clone(), biases: biases.clone(), has_one_scale: false };
        self.add(
            &[input],
            Operator::Convolution(Convolution { window, is_depthwise, filters }),
            grid,
            stated,
            |row, [y, x, filter]| {
                let first = if is_depthwise { filter / multiplier } else { 0 };
                let products = taps(&window, input.shape, [y, x]).flat_map(|(tap, pixel)| {
                    (0..read).map(move |channel| (tap * read + channel, pixel + first + channel))
                });
                let sum: i64 =
                    products.map(|(weight, value)| weights[filter * inputs + weight] * input.rows[row][value]).sum();
                rescaled(
                    sum + i64::from(biases[filter]),
                    f64::from(input.grid.scale) * f64::from(scales[filter]) / f64::from(grid.scale),
                )
            },
        )
    }

    fn pool(&mut self, input: &Tensor, is_max: bool) -> Tensor {
        let (window, zero) = (self.window(input.shape, &[1]), i64::from(input.grid.zero) - 128);
        let operator = if is_max {
            Operator::MaxPool(MaxPool { window })
        } else {
            Operator::AveragePool(AveragePool { window, is_mean: false })
        };
        self.add(&[input], operator, input.grid, Stated::default(), |row, [y, x, channel]| {
            let signed = Vec::from_iter(
                taps(&window, input.shape, [y, x]).map(|(_, pixel)| input.rows[row][pixel + channel] + zero),
            );
            let (sum, count) = (signed.iter().sum::<i64>(), signed.len() as i64);
            (if is_max {
                *signed.iter().max().unwrap()
            } else {
                (sum + if sum > 0 { count / 2 } else { -count / 2 }) / count
            }) - zero
        })
    }

    fn combine(&mut self, left: &Tensor, arithmetic: Arithmetic) -> Tensor {
        let (window, grid) = (Window::new([1, 3], [1, 1]).same(left.shape), self.grid());
        let mut right = self.add(
            &[left],
            Operator::MaxPool(MaxPool { window }),
            left.grid,
            Stated::default(),
            |row, [y, x, channel]| {
                taps(&window, left.shape, [y, x]).map(|(_, pixel)| left.rows[row][pixel + channel]).max().unwrap()
            },
        );
        let (before, other) = (right.clone(), self.grid());
        right = self.add(
            &[&before],
            Operator::Function(emberling_model::Function::IDENTITY),
            other,
            Stated::default(),
            |row, place| rescaled(before.at(row, place), f64::from(before.grid.scale) / f64::from(other.scale)),
        );
        let [a, b, scale] = [left.grid, right.grid, grid].map(|grid| f64::from(grid.scale));
        self.add(
            &[left, &right],
            Operator::Combine(Combine::tensors(arithmetic)),
            grid,
            Stated::default(),
            |row, place| {
                let (x, y, common) = (left.at(row, place), right.at(row, place), 2.0 * a.max(b));
                let [x_fine, y_fine] = [(x, a), (y, b)].map(|(steps, scale)| rescaled(steps << 20, scale / common));
                match arithmetic {
                    Arithmetic::Add => rescaled(x_fine + y_fine, common / (1_048_576.0 * scale)),
                    Arithmetic::Subtract => rescaled(x_fine - y_fine, common / (1_048_576.0 * scale)),
                    Arithmetic::Multiply => rescaled(x * y, a * b / scale),
                }
            },
        )
    }

    /// Pads one axis, and joins the result and the input along it.
    fn pad_and_join(&mut self, input: &Tensor) -> Tensor {
        let (axis, before, mut amounts) = (self.rng.random_range(0..3), self.rng.random_range(0..3), [[0; 2]; 3]);
        amounts[axis] = [before, self.rng.random_range(0..3)];
        let moved = |mut place: [usize; 3], by: usize| {
            place[axis] = place[axis].checked_sub(by).filter(|&at| at < input.shape.sizes()[axis])?;
            Some(place)
        };
        let padded = self.add(&[input], Operator::Pad(Pad(amounts)), input.grid, Stated::default(), |row, place| {
            moved(place, before.into()).map_or(0, |place| input.at(row, place))
        });
        self.add(
            &[&padded, input],
            Operator::Concatenate(Concatenate(axis as u8)),
            input.grid,
            Stated::default(),
            |row, place| {
                moved(place, padded.shape.sizes()[axis])
                    .map_or_else(|| padded.at(row, place), |place| input.at(row, place))
            },
        )
    }
}

impl Tensor {
    fn at(&self, row: usize, [y, x, channel]: [usize; 3]) -> i64 {
        self.rows[row][(y * self.shape.width + x) * self.shape.channels + channel]
    }
}

/// The number of each tap that meets the input, and where its pixel starts.
fn taps(window: &Window, input: Shape, place: [usize; 2]) -> impl Iterator<Item = (usize, usize)> {
    let width = usize::from(window.size[1]);
    (0..usize::from(window.size[0]) * width).filter_map(move |tap| {
        let at = |axis: usize, tap: usize| {
            let padded = place[axis] * usize::from(window.stride[axis]) + tap * usize::from(window.dilation[axis]);
            padded.checked_sub(window.padding[axis][0].into()).filter(|&at| at < input.sizes()[axis])
        };
        Some((tap, (at(0, tap / width)? * input.width + at(1, tap % width)?) * input.channels))
    })
}

/// A model of up to three layers, its records, and their outputs.
struct Example {
    checkpoint: Checkpoint,
    codes: Vec<Vec<u8>>,
    outputs: Vec<f32>,
}

impl Example {
    fn new(seed: u64) -> Self {
        let mut random =
            Random { rng: ChaCha8Rng::seed_from_u64(seed), graph: Graph { input: Shape::flat(1), nodes: Vec::new() } };
        let shape =
            Shape::of([random.pick(&[1, 2, 5]), random.pick(&[1, 4, 7]), random.pick(&[1, 2, 3, 4, 8, 12, 17])]);
        let (grid, size) = (random.grid(), shape.size());
        let mut code = |row: usize| if row == 0 { random.pick(&[0, 255]) } else { random.rng.random() };
        let codes = Vec::from_iter((0..ROWS).map(|row| Vec::from_iter((0..size).map(|_| code(row)))));
        let rows =
            codes.iter().map(|row| row.iter().map(|&code| i64::from(code) - i64::from(grid.zero)).collect()).collect();
        let mut last = Tensor { number: 0, shape, grid, rows };
        random.graph.input = shape;
        for _ in 0..=seed % 3 {
            last = match random.rng.random_range(0..14) {
                layer @ 0..8 => random.convolution(&last, layer % 2 == 1),
                layer @ 8..10 => random.pool(&last, layer == 8),
                layer @ 10..13 => {
                    random.combine(&last, [Arithmetic::Add, Arithmetic::Subtract, Arithmetic::Multiply][layer - 10])
                }
                _ => random.pad_and_join(&last),
            };
        }
        let columns =
            [Column { kind: Kind::Bytes, size: size as u16, fill: 0.0, text_start: 0, text_end: 2 }.to_bytes()];
        let vectors = [Vector { column: 0, mean: grid.zero.into(), scale: grid.scale }.to_bytes()];
        let checkpoint = Checkpoint::new(random.graph, &Plan::new(b"x\0", &columns, &[], &vectors, &[]).unwrap(), &[]);
        Self {
            checkpoint,
            codes,
            outputs: last.rows.concat().into_iter().map(|steps| steps as f32 * last.grid.scale).collect(),
        }
    }

    fn image(&self, precision: Precision, layout: Layout) -> ImageBytes {
        self.checkpoint.export(&Export { precision, layout, unfolded: false }).unwrap()
    }

    fn records(&self) -> Vec<Vec<Value<'_>>> {
        self.codes.iter().map(|codes| vec![Value::Bytes(codes)]).collect()
    }

    /// One by one the input is read where it lies, and in a batch it is in the arena, where a node may run in place.
    fn scores(&self, bytes: &ImageBytes) -> Vec<f32> {
        let (image, mut buffer) = (bytes.image(), vec![0xa5; BatchScorer::ram_bytes(&bytes.image())]);
        let mut scorer = Scorer::new(&image, &mut buffer).unwrap();
        let scores =
            Vec::from_iter(self.records().iter().flat_map(|record| scorer.score(record).unwrap().logits().to_vec()));
        if image.precision() == Precision::Int8 {
            let signed = Vec::from_iter(self.codes[0].iter().map(|&code| (i16::from(code) - 128) as i8));
            assert_eq!(scorer.score_int8(&signed).unwrap().logits(), &scores[..image.outputs()]);
        }
        let mut batch = BatchScorer::new(&image, &mut buffer).unwrap();
        self.records().iter().for_each(|record| batch.push(record).unwrap());
        assert_eq!(Vec::from_iter(batch.score().unwrap().flat_map(|score| score.logits().to_vec())), scores);
        scores
    }
}

#[test]
fn every_layout_follows_the_rules_of_tflite_micro() {
    let mut pruned = 0;
    for seed in 0..1500 {
        let example = Example::new(seed);
        let portable = example.image(Precision::Int8, Layout::Portable);
        for layout in [Layout::Portable, Layout::NATIVE, Layout::ALL[1 + seed as usize % 5]] {
            let image = portable.repacked(layout).unwrap();
            assert_eq!(example.scores(&image), example.outputs, "seed {seed}, {layout}");
            assert_eq!(image.repacked(Layout::Portable).unwrap(), portable, "seed {seed}, {layout}");
        }
        let stated: usize =
            example.checkpoint.network.nodes.iter().filter_map(Node::weights).map(|it| it.weights.len()).sum();
        pruned +=
            usize::from(portable.image().nodes().map(|node| emberling_model::weights(&node)).sum::<usize>() < stated);
    }
    assert!(pruned >= 10, "only {pruned} models lost a channel");
}

#[test]
fn every_core_follows_the_rules_of_tflite_micro_and_gives_the_hosts_f32() {
    for board in Board::EMULATED {
        let (harness, examples) = (Harness::build(board).unwrap(), Vec::from_iter((0..600).map(Example::new)));
        let precision = |seed: usize| if seed.is_multiple_of(5) { Precision::F32 } else { Precision::Int8 };
        let images =
            Vec::from_iter(examples.iter().enumerate().map(|(seed, it)| it.image(precision(seed), board.layout())));
        let records = Vec::from_iter(examples.iter().map(Example::records));
        let case = |seed: usize| Case {
            buffer_offset: seed as u8 % 8,
            ..Case::new(&images[seed].image(), Inputs::Records(&records[seed]))
        };
        let fitting = Vec::from_iter((0..examples.len()).filter(|&seed| harness.fits(&case(seed))));
        assert!(fitting.len() >= 550, "only {} fit {board}", fitting.len());
        let outcomes = harness.outputs(&Vec::from_iter(fitting.iter().map(|&seed| case(seed)))).unwrap();
        assert_eq!(outcomes.len(), fitting.len());
        for (seed, outcome) in fitting.into_iter().zip(outcomes) {
            let example = &examples[seed];
            let expected =
                if precision(seed) == Precision::F32 { example.scores(&images[seed]) } else { example.outputs.clone() };
            assert_eq!(outcome, Ok(expected), "{board}, seed {seed}");
        }
    }
}

#[test]
fn f32_agrees_with_burn_and_an_image_reads_back_as_its_graph() {
    for seed in 0..300 {
        let example = Example::new(seed);
        let (network, plan) = (&example.checkpoint.network, example.checkpoint.plan().unwrap());
        let vector = plan.vectors().next().unwrap();
        let features =
            Vec::from_iter(example.codes.concat().iter().map(|&code| (f32::from(code) - vector.mean) * vector.scale));
        let (burn, image) =
            (emberling_train::reference_outputs(network, &features), example.image(Precision::F32, Layout::NATIVE));
        let read = Graph::from_image(&image.image()).unwrap();
        for found in [example.scores(&image), network.evaluate(&features), read.evaluate(&features)] {
            let largest = found.iter().zip(&burn).map(|(found, burn)| (found - burn).abs()).fold(0.0, f32::max);
            assert!(found.len() == burn.len() && largest < 0.01, "seed {seed}: {largest}");
        }
    }
}
