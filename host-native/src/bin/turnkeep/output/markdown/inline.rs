//! Emphasis, code and links within one line.

use anstyle::{AnsiColor, Style};
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};

use crate::output::{DIM, escape};

pub const CODE: Style = AnsiColor::Cyan.on_default();

/// Goes before a line, so that the parser takes it for a paragraph whatever it starts with.
const LEAD: &str = ". ";

/// Renders `body` from byte `shown` on, as far as is certain, and moves `shown` there.
pub fn render(body: &str, base: Style, shown: &mut usize, is_whole: bool) -> String {
    // The next character decides what a mark at the end means.
    let body = if is_whole { body } else { body.trim_end_matches(['*', '_', '~', '`', '\\', '!']) };
    let source = format!("{LEAD}{body}");
    let (mut out, mut from) = (String::new(), LEAD.len() + *shown);
    let (mut style, mut outer) = (base, Vec::new());
    for (event, range) in Parser::new_ext(&source, Options::ENABLE_STRIKETHROUGH).into_offset_iter()
    {
        let is_new = range.end > from;
        match event {
            Event::Start(tag) => {
                let inner = within(&tag, style);
                outer.push((style, tag));
                style = inner;
                continue;
            }
            Event::End(TagEnd::Paragraph) => break,
            Event::End(_) => {
                let (before, tag) = outer.pop().expect("every end has a start");
                style = before;
                if let Some(url) = address(&tag).filter(|_| is_new) {
                    out += &paint(DIM, &format!(" ({})", escape::text(url)));
                }
            }
            _ if !is_new => {}
            Event::Code(code) => out += &paint(CODE, &code),
            // From the source, because the parser would turn `&#27;` into an escape character.
            _ => {
                let start = range.start.max(from);
                let doubt = (start..range.end).find(|&at| !is_whole && may_open(&source, at));
                out += &paint(style, &source[start..doubt.unwrap_or(range.end)]);
                if let Some(doubt) = doubt {
                    from = doubt;
                    break;
                }
            }
        }
        from = from.max(range.end);
    }
    *shown = from - LEAD.len();
    out
}

pub fn paint(style: Style, text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("{style}{text}{style:#}") }
}

fn within(tag: &Tag, style: Style) -> Style {
    match tag {
        Tag::Strong => style.bold(),
        Tag::Emphasis => style.italic(),
        Tag::Strikethrough => style.strikethrough(),
        Tag::Link { .. } | Tag::Image { .. } => style.underline(),
        _ => style,
    }
}

/// Where a link leads, if its text does not say.
fn address<'a>(tag: &'a Tag) -> Option<&'a str> {
    match tag {
        Tag::Link { link_type: LinkType::Inline, dest_url, .. } | Tag::Image { dest_url, .. } => {
            Some(dest_url)
        }
        _ => None,
    }
}

/// Whether the character at `at`, which is plain text so far, may yet turn out to open a span.
fn may_open(source: &str, at: usize) -> bool {
    let bytes = source.as_bytes();
    let hugs_next = bytes.get(at + 1) != Some(&b' ');
    match bytes[at] {
        b'`' | b'[' => true,
        b'*' | b'~' | b'<' => hugs_next,
        b'_' => hugs_next && !bytes[at - 1].is_ascii_alphanumeric(),
        _ => false,
    }
}
