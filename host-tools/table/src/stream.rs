//! A table of any length as records, in blocks on all cores and in constant memory.

use std::borrow::Cow;
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError, mpsc};

use emberling::plan::{Column, Kind};
use emberling::{Plan, Value};
use hashbrown::HashMap;

use crate::cell::{Cell, number};
use crate::formats::{Piece, Row, Source};
use crate::names::Names;
use crate::reading::Reading;
use crate::records::{Levels, find_columns, number_value, wrong_width};
use crate::survey::Survey;
use crate::{DateOrder, Decimal, Dialect, Error, Part, Result};

/// A table that is read as it is used. It gives the same records as [`Table`](crate::Table) and
/// [`Records`](crate::Records).
///
/// A column's decimal mark and date order hold for the whole file. The first block nearly always settles them. If it
/// does not, and a cell turns up whose value depends on them, the whole file is surveyed before that cell is read.
pub struct Stream {
    source: Source,
    names: Names,
    start: Survey,
    whole: OnceLock<Result<Survey>>,
}

impl Stream {
    /// Opens what [`Table::read`](crate::Table::read) would read.
    pub fn open(path: impl AsRef<Path>, part: Part, dialect: &Dialect) -> Result<Self> {
        let source = Source::open(path.as_ref(), part, dialect)?;
        let start = Survey::of(&source, 1, |_, _| Ok(()))?;
        Ok(Self { names: Names::new(&source.origin().file, source.names()), source, start, whole: OnceLock::new() })
    }

    /// The column of this name, if there is one.
    pub fn look_up(&self, name: &str) -> Result<Option<usize>> {
        self.names.look_up(name)
    }

    /// Runs `work` on each batch of records for `plan`, on `threads` threads, and hands its results to `take` in the
    /// order of the file. The first error in that order ends it.
    pub fn map<T: Send, E: From<Error> + Send>(
        &self,
        plan: &Plan,
        threads: usize,
        work: impl Fn(Batch) -> Result<T, E> + Sync,
        mut take: impl FnMut(T) -> Result<(), E>,
    ) -> Result<(), E> {
        let inputs = &self.bind(plan)?;
        // Each result has a channel of its own, and those queue in file order. The queue's length bounds the memory.
        let (queue, results) = mpsc::sync_channel(2 * threads);
        let next = &Mutex::new((self.source.pieces()?, queue));
        let claim = || {
            let (pieces, queue) = &mut *next.lock().unwrap_or_else(PoisonError::into_inner);
            let (piece, (sender, receiver)) = (pieces.next(), mpsc::sync_channel(1));
            queue.send(piece.is_some().then_some(receiver)).ok()?;
            Some((piece?, sender))
        };
        std::thread::scope(|scope| {
            for _ in 0..threads.max(1) {
                scope.spawn(|| {
                    while let Some((piece, sender)) = claim() {
                        let batch = piece.map(|piece| Batch { stream: self, inputs, piece });
                        let _ = sender.send(batch.map_err(E::from).and_then(&work));
                    }
                });
            }
            // A result fails to come only if its thread panicked, and the scope passes that on.
            results.into_iter().map_while(|receiver| receiver?.recv().ok()).try_for_each(|result| take(result?))
        })
    }

    fn bind(&self, plan: &Plan) -> Result<Vec<Input>> {
        let (file, dialect) = (&self.source.origin().file, self.source.dialect());
        let input = |(column, at): (Column, usize)| {
            let levels = (column.kind == Kind::Category).then(|| Levels::new(plan, &column));
            let measures = levels.as_ref().map_or(Some(column.kind), Levels::measures);
            let tally = &self.start.columns[at];
            let known = match (measures, tally.bytes) {
                (Some(Kind::Bytes), Some(width)) if width == usize::from(column.size) => None,
                (Some(Kind::Bytes), width) => return Err(wrong_width(file, width.unwrap_or(0), &column)),
                (Some(Kind::Date), _) => self.start.known_order(at, dialect).map(Reading::Date),
                _ if tally.is_yes_no() => Some(Reading::YesNo),
                _ if tally.is_hex() => Some(Reading::Hex),
                _ => self.start.known_decimal(at, dialect).map(Reading::Number),
            };
            Ok(Input { at, kind: column.kind, measures, known, levels })
        };
        plan.columns().zip(find_columns(&self.names, plan)?).map(input).collect()
    }

    #[inline]
    fn measure(&self, input: &Input, cell: Cell, line: u64) -> Result<f32> {
        let source = &self.source;
        let reading = match (input.known, cell) {
            (Some(reading), _) => reading,
            (None, Cell::Text(text)) if input.kind == Kind::Number && number::is_digits(text) => {
                Reading::Number(Decimal::Point)
            }
            (None, Cell::Number(_)) if input.kind == Kind::Number => Reading::Number(Decimal::Point),
            (None, _) => self.settle(input, cell)?,
        };
        reading
            .read_at(cell, &source.dialect().missing, source.origin(), line, &source.names()[input.at])
            .map(|value| value as f32)
    }

    /// A reading that is right for this cell, in a column that the first block left open.
    fn settle(&self, input: &Input, cell: Cell) -> Result<Reading> {
        let (source, is_date) = (&self.source, input.measures == Some(Kind::Date));
        let both = match is_date {
            true => [DateOrder::DayFirst, DateOrder::MonthFirst].map(Reading::Date),
            false => [Decimal::Point, Decimal::Comma].map(Reading::Number),
        };
        let [first, second] = both.map(|reading| reading.read(cell, &source.dialect().missing).map(f64::to_bits));
        if first == second && (first.is_ok() || self.start.columns[input.at].present > 0) {
            return Ok(both[0]);
        }
        let whole =
            self.whole.get_or_init(|| Survey::of(source, u64::MAX, |_, _| Ok(()))).as_ref().map_err(Error::clone)?;
        if is_date { whole.order(input.at, source).map(Reading::Date) } else { whole.numbers(input.at, source) }
    }

    fn level(&self, input: &Input, levels: &Levels, cell: Cell) -> Result<Value<'static>> {
        let missing = &self.source.dialect().missing;
        // `NA` may be one of the levels.
        if cell.is_missing(missing) && !cell.may_be_initials(missing) {
            return Ok(Value::Missing);
        }
        let found = levels.find(cell, |_| input.known.map_or_else(|| self.settle(input, cell), Ok))?;
        Ok(found.map_or(Value::Missing, Value::Level))
    }
}

/// Where one of a model's columns comes from.
struct Input {
    at: usize,
    kind: Kind,
    /// The kind of its values, or of its levels if they are numbers or dates.
    measures: Option<Kind>,
    /// How to read them, if the first block says.
    known: Option<Reading>,
    levels: Option<Levels>,
}

/// Some rows of a [`Stream`].
pub struct Batch<'a> {
    stream: &'a Stream,
    inputs: &'a [Input],
    piece: Piece<'a>,
}

/// One row of a [`Batch`].
pub struct Record<'a> {
    /// One value for each of the plan's columns.
    pub values: &'a [Value<'a>],
    /// How many records without any value stand between this one and the last, or the start of the batch.
    pub empty_before: usize,
    row: Row<'a>,
}

impl<'a> Record<'a> {
    /// The cell in one of the table's columns, as the file spells it.
    pub fn text(&self, column: usize) -> Cow<'a, str> {
        self.row.cells[column].text()
    }

    /// The row's line in its file, counted from 1.
    pub fn line(&self) -> u64 {
        self.row.line
    }
}

impl Batch<'_> {
    /// Visits each row that has a value, in order. Gives the number of empty records after the last.
    pub fn records<E: From<Error>>(self, mut visit: impl FnMut(Record) -> Result<(), E>) -> Result<usize, E> {
        let Self { stream, inputs, piece } = self;
        // Matching a spelling to a level is slow, so it is done once a batch.
        let mut seen: Vec<HashMap<Box<str>, Value<'static>>> = vec![HashMap::new(); inputs.len()];
        let (mut spare, mut outcome): (Vec<Value<'static>>, _) = (Vec::with_capacity(inputs.len()), Ok(()));
        let empty_after = stream.source.rows_among_empty(&piece, |empty_before, row| {
            if outcome.is_err() {
                return Ok(());
            }
            let mut values: Vec<Value> = std::mem::take(&mut spare);
            for (input, seen) in inputs.iter().zip(&mut seen) {
                values.push(match (&input.levels, row.cells[input.at]) {
                    (Some(levels), cell @ Cell::Text(text)) => match seen.get(text) {
                        Some(&value) => value,
                        None => *seen.entry(text.into()).or_insert(stream.level(input, levels, cell)?),
                    },
                    (Some(levels), cell) => stream.level(input, levels, cell)?,
                    (None, Cell::Bytes(bytes)) if input.kind == Kind::Bytes => Value::Bytes(bytes),
                    (None, cell) => number_value(stream.measure(input, cell, row.line)?),
                });
            }
            outcome = visit(Record { values: &values, empty_before, row });
            // Collecting in place keeps the allocation, and frees it from this row's lifetime.
            values.clear();
            spare = values.into_iter().map(|_| Value::Missing).collect();
            Ok(())
        })?;
        outcome.map(|()| empty_after)
    }
}
