//! One table of a FlatBuffers file, whose fields are read by their numbers in the schema. Every read checks its bounds.

use planus::errors::ErrorKind;
use planus::{SliceWithStartOffset, TableRead, Vector, VectorRead, VectorReadInner};

use crate::error::{Checked, ensure};

#[derive(Clone, Copy)]
pub(super) struct Table<'a>(Option<planus::table_reader::Table<'a>>);

impl<'a> TableRead<'a> for Table<'a> {
    fn from_buffer(buffer: SliceWithStartOffset<'a>, offset: usize) -> Result<Self, ErrorKind> {
        planus::table_reader::Table::from_buffer(buffer, offset).map(|table| Self(Some(table)))
    }
}

impl<'a> VectorReadInner<'a> for Table<'a> {
    type Error = planus::Error;
    const STRIDE: usize = 4;

    unsafe fn from_buffer(buffer: SliceWithStartOffset<'a>, offset: usize) -> planus::Result<Self> {
        let table = TableRead::from_buffer(buffer, offset);
        table.map_err(|kind| kind.with_error_location("list", "entry", buffer.offset_from_start + offset))
    }
}

fn damaged(what: &str, error: planus::Error) -> String {
    format!(
        "it is damaged or cut short: {what} near byte {} cannot be read ({})",
        error.source_location.byte_offset, error.error_kind
    )
}

impl<'a> Table<'a> {
    pub fn root(file: &'a [u8]) -> Checked<Self> {
        let root = TableRead::from_buffer(SliceWithStartOffset { buffer: file, offset_from_start: 0 }, 0);
        root.map_err(|kind| format!("it is damaged or cut short: its root cannot be read ({kind})"))
    }

    /// A field, which a file leaves out if it has its default. `what` names it in a message.
    pub fn get<T: TableRead<'a>>(self, field: usize, what: &str) -> Checked<Option<T>> {
        self.0.map_or(Ok(None), |table| table.access(field, "table", "field").map_err(|error| damaged(what, error)))
    }

    /// A field that is a table. One that is left out has only defaults.
    pub fn table(self, field: usize, what: &str) -> Checked<Self> {
        Ok(self.get(field, what)?.unwrap_or(Self(None)))
    }

    /// A list of at most `most` numbers.
    pub fn numbers<T: VectorRead<'a> + 'a>(self, field: usize, what: &str, most: usize) -> Checked<Vec<T>> {
        let Some(list) = self.get::<Vector<T>>(field, what)? else { return Ok(Vec::new()) };
        ensure!(list.len() <= most, "{what} has {} entries, and the limit is {most}", list.len());
        Ok(list.iter().collect())
    }

    /// A list of at most `most` tables.
    pub fn tables(self, field: usize, what: &str, most: usize) -> Checked<Vec<Self>> {
        let tables = self.numbers::<planus::Result<Self>>(field, what, most)?.into_iter();
        tables.map(|table| table.map_err(|error| damaged(what, error))).collect()
    }
}
