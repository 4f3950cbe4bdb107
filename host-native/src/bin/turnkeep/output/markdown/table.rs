//! Lines up the columns of a table.

use anstream::adapter::strip_str;
use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::inline;

pub fn render(lines: &[String]) -> String {
    let is_rule = |line: &str| line.contains('-') && line.chars().all(|c| "|-: ".contains(c));
    let [head, rule, body @ ..] = lines else { return verbatim(lines) };
    if !is_rule(rule) {
        return verbatim(lines);
    }
    let mut rows = vec![cells(head, Style::new().bold())];
    rows.extend(body.iter().map(|line| cells(line, Style::new())));
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widest = |at| rows.iter().filter_map(|row| row.get(at)).map(|c: &String| width(c)).max();
    let widths: Vec<_> = (0..columns).filter_map(widest).collect();
    rows.insert(1, widths.iter().map(|&width| "─".repeat(width)).collect());

    let pad = |(cell, to): (&String, &usize)| format!("{cell}{}  ", " ".repeat(to - width(cell)));
    let line = |row: &Vec<_>| String::from_iter(row.iter().zip(&widths).map(pad));
    rows.iter().map(|row| format!("{}\n", line(row).trim_end())).collect()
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

fn width(styled: &str) -> usize {
    strip_str(styled).map(UnicodeWidthStr::width).sum()
}
