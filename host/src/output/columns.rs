//! Aligned columns for a terminal.

use comfy_table::{CellAlignment, Table, presets};

/// The first `left` columns are aligned left, and the rest right.
pub(crate) fn render(
    left: usize,
    header: &[&str],
    rows: impl IntoIterator<Item = Vec<String>>,
) -> String {
    render_with(|column| column < left, header, rows)
}

pub(super) fn render_with(
    is_left: impl Fn(usize) -> bool,
    header: &[&str],
    rows: impl IntoIterator<Item = Vec<String>>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        column.set_cell_alignment(if is_left(index) {
            CellAlignment::Left
        } else {
            CellAlignment::Right
        });
    }
    table.trim_fmt()
}
