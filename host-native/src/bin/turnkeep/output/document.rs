//! A transcript as a Markdown document.

use turnkeep::TranscriptEntry;

use super::{escape, transcript};

pub fn render(name: &str, entries: &[TranscriptEntry]) -> String {
    let mut blocks = vec![format!("# {}", escape::line(name))];
    for entry in entries {
        blocks.push(format!("## {:?}", entry.role));
        blocks.extend((!entry.text.trim().is_empty()).then(|| closed(entry.text.trim_end())));
        let details = transcript::details(entry).join("\n");
        // Indented, a tool's words stay text whatever marks they hold.
        blocks.extend(
            (!details.is_empty()).then(|| format!("---\n\n{}", textwrap::indent(&details, "    "))),
        );
    }
    escape::text(&blocks.join("\n\n")) + "\n"
}

/// An answer that was cut off in a code block would swallow the rest of the document.
fn closed(text: &str) -> String {
    let swallows = |text: &str| {
        let probe = format!("{text}\n\n---");
        pulldown_cmark::Parser::new(&probe).last() != Some(pulldown_cmark::Event::Rule)
    };
    let closings = ["", "\n```", "\n~~~", "\n``````"].map(|closing| format!("{text}{closing}"));
    closings
        .into_iter()
        .find(|text| !swallows(text))
        .unwrap_or_else(|| textwrap::indent(text, "> "))
}
