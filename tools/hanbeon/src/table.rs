//! Columns that line up on a terminal, where a Korean syllable is two cells wide.

use std::fmt::Display;

use console::measure_text_width;
use hanbeon_client::text::printable;
use serde::Serialize;

const NOTHING: &str = "-";

#[derive(Clone, Copy)]
enum Side {
    Left,
    Right,
}

/// A title that ends in `>` aligns its column to the right. No rows give no lines.
pub fn table<const N: usize>(
    titles: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Vec<String> {
    let header = titles.map(|title| title.trim_end_matches('>').to_owned());
    let rows: Vec<_> = [header].into_iter().chain(rows).collect();
    if rows.len() == 1 {
        return Vec::new();
    }
    align(&rows, titles.map(|title| if title.ends_with('>') { Side::Right } else { Side::Left }))
}

/// A line for each label that has a value.
pub fn fields<const N: usize>(fields: [(&str, Option<String>); N]) -> Vec<String> {
    let rows = fields.into_iter().filter_map(|(label, value)| Some([label.to_owned(), value?]));
    align(&rows.collect::<Vec<_>>(), [Side::Left; 2])
}

/// `lines` under a heading, or nothing if there are none.
pub fn section(heading: &str, lines: Vec<String>) -> Vec<String> {
    if lines.is_empty() {
        return lines;
    }
    let indented = lines.iter().map(|line| format!("  {line}"));
    [String::new(), heading.to_owned()].into_iter().chain(indented).collect()
}

fn align<const N: usize>(rows: &[[String; N]], sides: [Side; N]) -> Vec<String> {
    let rows: Vec<_> = rows.iter().map(|row| row.each_ref().map(|cell| printable(cell))).collect();
    let width_of = |column: usize| rows.iter().map(|row| measure_text_width(&row[column])).max();
    let widths: [usize; N] = std::array::from_fn(|column| width_of(column).unwrap_or_default());
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).zip(sides).map(|((cell, width), side)| {
            let padding = " ".repeat(width - measure_text_width(cell));
            match side {
                Side::Left => format!("{cell}{padding}"),
                Side::Right => padding + cell,
            }
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

pub fn or_dash(value: Option<impl Display>) -> String {
    value.map_or_else(|| NOTHING.to_owned(), |value| value.to_string())
}

/// An enum's value as the API spells it.
pub fn name(value: impl Serialize) -> String {
    or_dash(serde_json::json!(value).as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn korean_text_lines_up_and_escapes_become_spaces() {
        let rows = [["쌀 1kg", "7,000"], ["a\x1b[2Jb", "30"]].map(|row| row.map(str::to_owned));
        let expected = ["NAME    PRICE", "쌀 1kg  7,000", "a [2Jb     30"];
        assert_eq!(table(["NAME", "PRICE>"], rows), expected);
    }
}
