//! Tells from the start of a line what kind of block it is.

use anstyle::Style;

const HEADING: Style = Style::new().bold().underline();

pub enum Block<'a> {
    /// Opens or closes a code block with these marks.
    Fence(&'a str),
    Code,
    Row,
    Rule,
    /// `lead` is shown in place of the marks before `body`.
    Prose {
        lead: String,
        style: Style,
        body: &'a str,
    },
}

impl<'a> Block<'a> {
    /// `None` while more of the line could change the answer.
    pub fn of(
        line: &'a str,
        fence: Option<&str>,
        may_be_code: bool,
        is_whole: bool,
    ) -> Option<Self> {
        let text = line.trim();
        let block = match (fence, fence_marks(text)) {
            (Some(open), Some(marks)) if marks == text && marks.starts_with(open) => {
                Self::Fence(marks)
            }
            (Some(_), _) => Self::Code,
            (None, Some(marks)) => Self::Fence(marks),
            _ if may_be_code && (line.starts_with("    ") || line.starts_with('\t')) => Self::Code,
            _ if text.starts_with('|') => Self::Row,
            _ if is_rule(text) => Self::Rule,
            _ => prose(line),
        };
        let is_only_marks = text.chars().all(|c| "#>-+*_`~ \t.".contains(c) || c.is_ascii_digit());
        let can_stream = matches!(block, Self::Code | Self::Prose { .. }) && !is_only_marks;
        (is_whole || can_stream).then_some(block)
    }
}

fn fence_marks(text: &str) -> Option<&str> {
    let rest = text.trim_start_matches(['`', '~']);
    let marks = &text[..text.len() - rest.len()];
    (marks.starts_with("```") || marks.starts_with("~~~")).then_some(marks)
}

fn is_rule(text: &str) -> bool {
    let marks = text.replace(' ', "");
    marks.len() >= 3 && ['-', '*', '_'].iter().any(|&mark| marks.chars().all(|c| c == mark))
}

fn prose(line: &str) -> Block<'_> {
    let mut body = line.trim_start();
    let (mut lead, mut style) = (line[..line.len() - body.len()].to_owned(), Style::new());
    while let Some((mark, rest)) = body.split_once(' ').or((body == ">").then_some((">", ""))) {
        match mark {
            "-" | "+" | "*" => lead += "• ",
            ">" => lead += "│ ",
            "#" | "##" | "###" | "####" | "#####" | "######" => style = HEADING,
            _ if mark.strip_suffix('.').is_some_and(|number| number.parse::<u32>().is_ok()) => {
                lead += &format!("{mark} ");
            }
            _ => break,
        }
        body = rest;
    }
    Block::Prose { lead, style, body }
}
