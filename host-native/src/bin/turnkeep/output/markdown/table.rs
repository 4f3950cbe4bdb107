//! Lines up the columns of a table, within the width of the terminal.

use std::borrow::Cow;

use anstyle::Style;
use textwrap::core::display_width;

use super::inline;
use crate::output::columns;

const GAP: &str = "  ";
const RESET: &str = "\x1b[0m";
/// A column that is narrowed further breaks most of its words.
const MIN_WIDTH: usize = 12;

pub fn render(lines: &[String]) -> String {
    let is_rule = |line: &str| line.contains('-') && line.chars().all(|c| "|-: ".contains(c));
    let [head, rule, body @ ..] = lines else { return verbatim(lines) };
    if !is_rule(rule) {
        return verbatim(lines);
    }
    let mut rows = vec![cells(head, Style::new().bold())];
    rows.extend(body.iter().map(|line| cells(line, Style::new())));
    let count = rows.iter().map(Vec::len).max().unwrap_or(0);
    rows.iter_mut().for_each(|row| row.resize(count, String::new()));
    let Some(widths) = fit(&rows) else { return records(&rows) };
    rows.insert(1, widths.iter().map(|&width| "─".repeat(width)).collect());
    rows.iter().map(|row| lay_out(row, &widths)).collect()
}

/// The width of each column, with the widest narrowed until all fit. `None` if they cannot.
fn fit(rows: &[Vec<String>]) -> Option<Vec<usize>> {
    let widest = |at: usize| rows.iter().map(|row| display_width(&row[at])).max();
    let wanted = Vec::from_iter((0..rows[0].len()).filter_map(widest));
    let capped = |cap: usize| wanted.iter().map(move |&width| width.min(cap));
    let room = columns() + GAP.len();
    let fits = |&cap: &usize| capped(cap).map(|width| width + GAP.len()).sum::<usize>() <= room;
    Some(capped((MIN_WIDTH..room).rev().find(fits)?).collect())
}

fn lay_out(row: &[String], widths: &[usize]) -> String {
    let cells = Vec::from_iter(row.iter().zip(widths).map(|(cell, &width)| wrapped(cell, width)));
    let line = |at: usize| {
        let parts = cells.iter().zip(widths).map(|(lines, width)| {
            let part = lines.get(at).map_or("", String::as_str);
            format!("{part}{}{GAP}", " ".repeat(width.saturating_sub(display_width(part))))
        });
        format!("{}\n", String::from_iter(parts).trim_end())
    };
    (0..cells.iter().map(Vec::len).max().unwrap_or(0)).map(line).collect()
}

/// A style that crosses a break is closed and opened again, or it would colour the neighbours.
fn wrapped(cell: &str, width: usize) -> Vec<String> {
    let mut open = String::new();
    let close = |line: Cow<str>| {
        let line = format!("{open}{line}");
        let since_reset = line.rsplit(RESET).next().unwrap_or_default().split('\x1b').skip(1);
        let codes = since_reset.filter_map(|rest| rest.split_once('m'));
        open = codes.map(|(code, _)| format!("\x1b{code}m")).collect();
        if open.is_empty() { line } else { line + RESET }
    };
    textwrap::wrap(cell, width).into_iter().map(close).collect()
}

/// With too many columns, each row becomes a list of its headings and values.
fn records(rows: &[Vec<String>]) -> String {
    let field = |(heading, cell)| {
        let lines = textwrap::Options::new(columns()).subsequent_indent(GAP);
        textwrap::fill(&format!("{heading}: {cell}"), lines) + "\n"
    };
    let record = |row| String::from_iter(rows[0].iter().zip(row).map(field));
    match rows {
        [headings] => headings.join(GAP) + "\n",
        _ => Vec::from_iter(rows[1..].iter().map(record)).join("\n"),
    }
}

fn verbatim(lines: &[String]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

fn cells(line: &str, style: Style) -> Vec<String> {
    // No control character is left in the text, so one can stand in for an escaped bar.
    let line = line.trim().replace("\\|", "\0");
    let cells = line.split_terminator('|').skip(1).map(|cell| cell.trim().replace('\0', "|"));
    cells.map(|cell| inline::render(&cell, style, &mut 0, true)).collect()
}
