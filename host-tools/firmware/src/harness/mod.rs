//! Running models on an emulated core with no link in between: for their outputs, or for their cost.

mod run;
mod steps;

use std::ops::Range;

use emberling::Image;
use emberling_attachment::{ALIGNMENT, Job, Report, Task, Voice, Writer};

pub use steps::{Step, Steps};

use crate::cost::Tally;
use crate::trace::Tracer;
use crate::{Board, Cost, Elf, Error, Inputs, Program, qemu};

/// What the harness takes of the free RAM for the fences around an arena.
const FENCES_BYTES: usize = 4 * ALIGNMENT;

/// The harness firmware of one board.
pub struct Harness {
    program: Elf,
}

/// An image, some rows, and where in memory to put them.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    /// The model.
    pub image: Image<'a>,
    /// Its rows.
    pub inputs: Inputs<'a>,
    /// How far past a multiple of 16 the image starts.
    pub image_offset: u8,
    /// How far past a multiple of 16 the arena starts, and each row of codes.
    pub buffer_offset: u8,
    /// The length of the arena.
    pub arena_bytes: usize,
}

impl<'a> Case<'a> {
    /// Everything aligned, and an arena of exactly the stated size.
    pub fn new(image: &Image<'a>, inputs: Inputs<'a>) -> Self {
        Self { image: *image, inputs, image_offset: 0, buffer_offset: 0, arena_bytes: image.ram_bytes() }
    }

    fn work(&self, expected: Vec<Vec<u8>>) -> Work<'a> {
        let rows = self.inputs.encoded(self.image.inputs());
        let mut expected = expected.into_iter();
        Work {
            task: self.inputs.task(),
            model: self.image.bytes(),
            rows: rows.into_iter().map(|row| (row, expected.next().unwrap_or_default())).collect(),
            arena_bytes: self.arena_bytes,
            offsets: [self.image_offset, self.buffer_offset].map(|offset| usize::from(offset) % ALIGNMENT),
        }
    }
}

/// A job in the harness's own terms.
pub struct Work<'a> {
    /// What to do with each row.
    pub task: Task,
    /// The model, in the format that the program reads.
    pub model: &'a [u8],
    /// Each row's input and expected outputs.
    pub rows: Vec<(Vec<u8>, Vec<u8>)>,
    /// The length of the arena.
    pub arena_bytes: usize,
    /// How far past a multiple of 16 the model and the buffers start.
    pub offsets: [usize; 2],
}

impl<'a> Work<'a> {
    /// Rows whose outputs must equal the host's.
    fn checked(image: &Image<'a>, inputs: Inputs<'a>) -> Result<Self, Error> {
        Ok(Case::new(image, inputs).work(inputs.expected(image)?))
    }

    fn write(&self, rows: Range<usize>, attachment: &mut Writer) {
        let (task, [model_offset, buffer_offset]) = (self.task, self.offsets);
        let (arena_bytes, arena_offset) = (self.arena_bytes as u32, buffer_offset as u8);
        attachment.value(&Some(Job { task, rows: rows.len() as u32, arena_bytes, arena_offset }));
        attachment.blob(self.model, ALIGNMENT, model_offset);
        for (input, expected) in &self.rows[rows] {
            attachment.blob(input, ALIGNMENT, if task == Task::Codes { buffer_offset } else { 0 });
            attachment.blob(expected, 1, 0);
        }
    }

    /// An attachment of this job alone.
    fn alone(&self, rows: Range<usize>, voice: Voice) -> Vec<u8> {
        let mut attachment = begin(voice);
        self.write(rows, &mut attachment);
        finish(attachment)
    }
}

fn begin(voice: Voice) -> Writer {
    let mut attachment = Writer::default();
    attachment.value(&voice);
    attachment
}

fn finish(mut attachment: Writer) -> Vec<u8> {
    attachment.value(&None::<Job>);
    attachment.bytes().to_vec()
}

/// All of a case's outputs, row after row, or the error with which the runtime on the board refused it.
type Outcome = Result<Vec<f32>, emberling::Error>;

impl Harness {
    /// The harness around the runtime, compiled if it is not in the cache.
    pub fn build(board: Board) -> Result<Self, Error> {
        Self::around(Program::Harness, board)
    }

    /// The harness around any code.
    pub fn around(program: Program, board: Board) -> Result<Self, Error> {
        qemu::require(board)?;
        Ok(Self { program: program.build(board)? })
    }

    /// The compiled harness.
    pub fn program(&self) -> &Elf {
        &self.program
    }

    /// Whether the board has the flash and the RAM for `case`.
    pub fn fits(&self, case: &Case) -> bool {
        let work = case.work(Vec::new());
        self.rows_that_fit(&work, 0).is_ok_and(|rows| rows == work.rows.len())
    }

    /// Runs every case, as many to one start of QEMU as the flash holds. A fault, a hang or a write outside an arena is
    /// an error that names the case.
    pub fn outputs(&self, cases: &[Case]) -> Result<Vec<Outcome>, Error> {
        let (mut outcomes, mut attachment) = (Vec::new(), begin(Voice::Outputs));
        for case in cases {
            let work = case.work(Vec::new());
            self.check_whole(&work)?;
            let before = attachment.clone();
            work.write(0..work.rows.len(), &mut attachment);
            if finish(attachment.clone()).len() > self.program.free_flash() {
                self.collect(before, &mut outcomes)?;
                attachment = begin(Voice::Outputs);
                work.write(0..work.rows.len(), &mut attachment);
            }
        }
        self.collect(attachment, &mut outcomes)?;
        Ok(outcomes)
    }

    fn collect(&self, attachment: Writer, outcomes: &mut Vec<Outcome>) -> Result<(), Error> {
        let ended = run::run(&self.program.attach(&finish(attachment))?, None)?;
        let mut outputs = Vec::new();
        for (report, numbers) in ended.reports() {
            match report {
                Report::Outputs(_) => outputs.extend(numbers.as_chunks().0.iter().copied().map(f32::from_le_bytes)),
                Report::Done { .. } => outcomes.push(Ok(std::mem::take(&mut outputs))),
                Report::Refused(error) => {
                    outputs.clear();
                    outcomes.push(Err(error));
                }
                _ => {}
            }
        }
        ended.check(format_args!(" in case {}", outcomes.len()))
    }

    /// The cost of the forward pass on dense inputs, or of scoring records. The board's outputs must equal the host's.
    pub fn measure(&self, image: &Image, inputs: Inputs) -> Result<Cost, Error> {
        self.measure_work(&Work::checked(image, inputs)?)
    }

    /// The cost of the function that `work` calls for each row.
    pub fn measure_work(&self, work: &Work) -> Result<Cost, Error> {
        let board = self.program.board();
        let entry = self.program.address_of(match work.task {
            Task::Codes | Task::Features => "emberling_bench_forward",
            Task::Record => "emberling_bench_score",
            Task::Step => "emberling_bench_step",
        })?;
        let mut tally = Tally::default();
        while tally.calls.len() < work.rows.len() {
            let first = tally.calls.len();
            let rows = first..first + self.rows_that_fit(work, first)?;
            let mut tracer = Tracer::new(board, entry);
            let ended = run::run(&self.program.attach(&work.alone(rows.clone(), Voice::Summary))?, Some(&mut tracer))?;
            for (report, _) in ended.reports() {
                match report {
                    Report::Done { stack_bytes, state_bytes } => {
                        tally.stack_bytes = tally.stack_bytes.max(stack_bytes as usize);
                        tally.state_bytes = state_bytes as usize;
                    }
                    Report::Refused(error) => return Err(error.into()),
                    Report::Differs(row) => return Err(Error::Differs { board, row: first + row as usize }),
                    _ => {}
                }
            }
            ended.check("")?;
            if tracer.calls.len() != rows.len() {
                let what = format!("made {} calls for {} rows", tracer.calls.len(), rows.len());
                return Err(Error::Crashed { board, what });
            }
            tally.add(&self.program, &tracer);
        }
        if tally.calls.is_empty() { Err(Error::NoRows) } else { Ok(tally.into_cost(&self.program)) }
    }

    /// A firmware that needs no host: it runs every row, and exits with success only if its outputs equal the host's.
    pub fn standalone(&self, image: &Image, inputs: Inputs) -> Result<Elf, Error> {
        self.standalone_work(&Work::checked(image, inputs)?)
    }

    /// Like [`Harness::standalone`], for any work.
    pub fn standalone_work(&self, work: &Work) -> Result<Elf, Error> {
        self.check_whole(work)?;
        self.program.attach(&work.alone(0..work.rows.len(), Voice::Silent))
    }

    fn check_whole(&self, work: &Work) -> Result<(), Error> {
        match self.rows_that_fit(work, 0)? {
            fitting if fitting < work.rows.len() => Err(Error::TooManyRows { board: self.program.board(), fitting }),
            _ => Ok(()),
        }
    }

    /// How many rows from `first` on fit beside the model. Not even one is an error.
    fn rows_that_fit(&self, work: &Work, first: usize) -> Result<usize, Error> {
        let (board, free) = (self.program.board(), self.program.free_flash());
        let bytes = |rows: usize| work.alone(first..first + rows, Voice::Summary).len();
        let counts: Vec<usize> = (1..=work.rows.len() - first).collect();
        let fitting = if bytes(counts.len()) <= free {
            counts.len()
        } else {
            counts.partition_point(|&rows| bytes(rows) <= free)
        };
        if fitting == 0 && !counts.is_empty() {
            return Err(Error::Flash { board, needed: bytes(1), free });
        }
        let (needed, free) = (work.arena_bytes + work.offsets[1], self.program.free_ram().saturating_sub(FENCES_BYTES));
        if needed > free { Err(Error::Ram { board, needed, free }) } else { Ok(fitting) }
    }
}
