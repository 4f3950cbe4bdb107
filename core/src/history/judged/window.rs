//! How much of a conversation the judge is shown.

use super::conversation::one_line;
use crate::{Conversation, Line, Speaker};

const TOOL_BYTES: usize = 2_000;
const SPOKEN_BYTES: usize = 32_000;
/// Well inside the Decisions API's 262,144 tokens, whatever the script.
const TOTAL_BYTES: usize = 160_000;

impl Conversation {
    /// The last `turns` lines that fit the cap. The caller's last line is always among them, and so
    /// is the proposal that it answers. Older tool results are added if they hold the focus.
    pub(crate) fn window(&self, turns: usize) -> Self {
        let mut pinned = Vec::from_iter(self.last_message());
        pinned.extend(self.proposal().into_iter().filter(|_| turns > 1));
        let (mut lines, mut bytes) = (Vec::new(), 0);
        for (index, line) in self.lines.iter().enumerate().rev() {
            let is_recent = lines.len() + pinned.iter().filter(|&&pin| pin < index).count() < turns;
            let is_source = || line.speaker == Speaker::Tool && self.focus.is_in(&line.text);
            if pinned.contains(&index) || (bytes < TOTAL_BYTES && (is_recent || is_source())) {
                let line = self.clipped(line);
                // Escaping can make a text six times as long.
                bytes += one_line(&line.text.as_str().into()).len();
                lines.push(line);
            }
        }
        lines.reverse();
        Self { lines, caller_turn: self.caller_turn.clone(), ..Self::default() }
    }

    /// Why the judge must not be asked, if it would read a clipped text: a correction or a
    /// condition may be in the part that is cut.
    pub(crate) fn too_long(&self, is_for_consent: bool) -> Option<&'static str> {
        let bytes = |index: usize| self.lines[index].text.len();
        if self.last_message().map_or(0, bytes) > SPOKEN_BYTES {
            Some("the user's message is too long for the judge to read whole")
        } else if is_for_consent
            && self.proposal().into_iter().map(bytes).sum::<usize>() > SPOKEN_BYTES
        {
            Some("the proposal is too long for the judge to read whole")
        } else {
            None
        }
    }

    fn last_message(&self) -> Option<usize> {
        self.lines.iter().rposition(|line| line.speaker == Speaker::Caller)
    }

    /// Where the agent's lines are that the caller's last line answers.
    fn proposal(&self) -> Vec<usize> {
        let earlier = (0..self.last_message().unwrap_or(0)).rev();
        let speaker = |index: &usize| self.lines[*index].speaker;
        let since_previous = earlier.take_while(|index| speaker(index) != Speaker::Caller);
        since_previous
            .filter(|it| speaker(it) == Speaker::Agent)
            .take(self.proposal_lines)
            .collect()
    }

    fn clipped(&self, line: &Line) -> Line {
        let limit = if line.speaker == Speaker::Tool { TOOL_BYTES } else { SPOKEN_BYTES };
        Line { speaker: line.speaker, text: self.focus.excerpt(&line.text, limit) }
    }
}
