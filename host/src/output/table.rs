//! Aligned columns for a terminal.

use super::Sink;
use comfy_table::{CellAlignment, Table, presets};

/// Writes a table after an empty line.
pub(super) fn write(
    sink: &mut Sink,
    left: usize,
    header: &[&str],
    rows: impl IntoIterator<Item = Vec<String>>,
) {
    writeln!(sink, "\n{}", render(left, header, rows));
}

/// The first `left` columns are aligned left, and the rest right.
pub(crate) fn render(
    left: usize,
    header: &[&str],
    rows: impl IntoIterator<Item = Vec<String>>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        column.set_cell_alignment(if index < left {
            CellAlignment::Left
        } else {
            CellAlignment::Right
        });
    }
    table.trim_fmt()
}
