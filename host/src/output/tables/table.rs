//! The table type that all outputs share. Its cells are already formatted as text. Each column has a help text, and a
//! row may refer to a time, to tracks or to timings, which the HTML report turns into links.
//!
//! Every row must have one cell for each column, since cells are matched to columns by position.

use crate::trace::text::shortened;
use crate::trace::units::duration;
use serde::Serialize;

/// How much room an output has for a table, and how much detail it wants.
#[derive(Clone, Copy)]
pub(crate) struct Fit {
    pub(crate) rows: usize,
    pub(crate) name_width: usize,
    /// Whether the reader asked for everything, as with `--all`. Tasks of one name then have a row each, and rows that
    /// a summary leaves out are shown, such as irregular spans in the timing table.
    pub(crate) shows_each: bool,
    /// Whether the times in a "Spent on" table are rounded, each in a unit that suits it. Otherwise they are exact
    /// microseconds, which add up to the last digit.
    pub(crate) rounds_parts: bool,
}

impl Fit {
    pub(crate) const SCREEN: Self =
        Self { rows: 12, name_width: 32, shows_each: false, rounds_parts: false };
    pub(crate) const ALL: Self = Self { rows: usize::MAX, shows_each: true, ..Self::SCREEN };

    pub(super) fn name(self, name: &str) -> String {
        shortened(name, self.name_width)
    }

    /// Shortens to twice the width of a name, for text that is often longer, such as a function's name or a path.
    pub(super) fn long_name(self, name: &str) -> String {
        shortened(name, 2 * self.name_width)
    }
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Content {
    Text,
    Figure,
    /// Made of block characters.
    Picture,
}

#[derive(Serialize)]
pub(crate) struct Column {
    pub(crate) title: String,
    help: &'static str,
    pub(crate) content: Content,
    /// Whether the column is left out when all its cells are `NONE`.
    #[serde(skip)]
    is_optional: bool,
}

/// What a cell with no value holds.
pub(super) const NONE: &str = "-";

pub(super) fn text(title: &str, help: &'static str) -> Column {
    Column { title: title.into(), help, content: Content::Text, is_optional: false }
}

pub(super) fn figure(title: &str, help: &'static str) -> Column {
    Column { content: Content::Figure, ..text(title, help) }
}

pub(super) fn picture(title: &str, help: &'static str) -> Column {
    Column { content: Content::Picture, ..text(title, help) }
}

impl Column {
    pub(super) fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }
}

#[derive(Default, Serialize)]
pub(crate) struct Row {
    pub(crate) cells: Vec<String>,
    /// The beginning and the end of the time that the row is about. The report zooms there when the row is chosen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) moment: Option<[i64; 2]>,
    /// The tasks, locks or queues that the row is about. Each must be spelled as the name of its track, or the report
    /// will not find that track.
    #[serde(skip)]
    pub(in crate::output) subjects: Vec<String>,
    /// The indices in `Run::timing` of the spans, tasks or handlers that the row stands for.
    #[serde(skip)]
    pub(in crate::output) timings: Vec<usize>,
    /// Where the row's bar begins and how long it is, as shares from 0 to 1. The report draws this bar in place of the
    /// block characters in the picture cell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) bar: Option<[f64; 2]>,
}

impl Row {
    pub(super) fn of(cells: impl Into<Vec<String>>) -> Self {
        Self { cells: cells.into(), ..Self::default() }
    }

    pub(super) fn about(self, subject: &str) -> Self {
        Self { subjects: vec![subject.into()], ..self }
    }
}

#[derive(Serialize)]
pub(crate) struct Table {
    pub(crate) id: &'static str,
    pub(super) title: &'static str,
    pub(crate) columns: Vec<Column>,
    pub(crate) rows: Vec<Row>,
    /// How many more rows there was no room for.
    pub(crate) hidden: usize,
    pub(crate) notes: Vec<String>,
}

impl Table {
    pub(super) fn new(
        id: &'static str,
        title: &'static str,
        columns: impl Into<Vec<Column>>,
    ) -> Self {
        Self { id, title, columns: columns.into(), rows: Vec::new(), hidden: 0, notes: Vec::new() }
    }

    /// Makes a row for each of the first `limit` items, and counts the rest as hidden. Then removes each optional
    /// column in which no row has a value.
    pub(super) fn with_rows<T>(
        mut self,
        items: &[T],
        limit: usize,
        row: impl Fn(&T) -> Row,
    ) -> Self {
        self.rows = items.iter().take(limit).map(row).collect();
        self.hidden = items.len() - self.rows.len();
        for place in (0..self.columns.len()).rev() {
            if self.columns[place].is_optional
                && self.rows.iter().all(|row| row.cells[place] == NONE)
            {
                self.columns.remove(place);
                self.rows.iter_mut().for_each(|row| _ = row.cells.remove(place));
            }
        }
        self
    }

    /// Adds `notes`, unless the table has no row. A table with only notes would still be shown.
    pub(super) fn with_notes(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        if !self.rows.is_empty() {
            self.notes.extend(notes);
        }
        self
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.notes.is_empty()
    }
}

pub(super) fn or_none(cell: Option<String>) -> String {
    cell.unwrap_or(NONE.into())
}

/// The cell for a maximum. `complete` is the longest time whose end was seen. If `unfinished`, the longest time whose
/// end was not seen, is longer, it is shown instead, with `>` to mark it as a lower bound.
pub(super) fn longest(complete: Option<u64>, unfinished: u64) -> String {
    match complete {
        _ if unfinished > complete.unwrap_or(0) => format!(">{}", duration(unfinished)),
        complete => or_none(complete.map(duration)),
    }
}
