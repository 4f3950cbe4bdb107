//! Where in an entry the words of a user, a tool or an agent are.

use super::entry::{Entry, Outcome, Piece};
use crate::types::secrets::{Hide, Secrets, hide, hide_printed};

impl Hide for Entry {
    fn hide(&mut self, secrets: &Secrets) {
        match self {
            _ if secrets.is_empty() => {}
            Self::User(content) => content.hide(secrets),
            Self::Trigger(text) | Self::Draft(text) => text.hide(secrets),
            Self::Reply(reply) => reply.parts.iter_mut().for_each(|part| part.piece.hide(secrets)),
            Self::CallRevised(call) => call.args.hide(secrets),
            Self::Parsed { args, .. } => args.hide(secrets),
            Self::ToolStart(run) => run.call.args.hide(secrets),
            Self::ToolResult { outcome, .. } => outcome.hide(secrets),
            Self::Settled { outcome, note, .. } => hide!(secrets; outcome, note),
            Self::Resolved { outcome, note, .. } => hide!(secrets; outcome, note),
            Self::Asked(it) => hide!(secrets; it.call.args, it.written, it.title, it.reason),
            Self::Answered(answer) => hide!(secrets; answer.refusal, answer.by),
            Self::Decisions(report) => report.hide(secrets),
            Self::Compaction(summary) => summary.text.hide(secrets),
            Self::Repair { notice, .. } => notice.hide(secrets),
            Self::TurnEnd(ending) => hide!(secrets; ending.error, ending.output),
            // The journal hides a state value's secrets earlier, before it works out the patch.
            Self::State { .. } | Self::StatePatch { .. } => {}
            // These hold the application's settings, or what earlier entries held.
            Self::TurnStart { .. }
            | Self::TriggersTaken(_)
            | Self::TriggersDropped(_)
            | Self::Withdrawn {}
            | Self::Peer(_)
            | Self::Stage(_)
            | Self::Briefing(_)
            | Self::Rewind { .. }
            | Self::Shelved { .. }
            | Self::Shown { .. }
            | Self::Effects(_)
            | Self::Carry(_)
            | Self::Ledger(_)
            | Self::Superseded {}
            | Self::Cancelled {}
            | Self::Nudge(_)
            | Self::Receipt(_)
            | Self::Receipts(_)
            | Self::Skipped(_)
            | Self::Triggers(_)
            | Self::Note(_)
            | Self::Totals { .. } => {}
        }
    }
}

impl Hide for Piece {
    fn hide(&mut self, secrets: &Secrets) {
        match self {
            Self::Text(text) | Self::Thought(text) => text.hide(secrets),
            Self::Call(call) => call.args.hide(secrets),
            Self::Media(media) => media.hide(secrets),
        }
    }
}

impl Hide for Outcome {
    fn hide(&mut self, secrets: &Secrets) {
        hide_printed(&mut self.output, secrets);
        self.media.hide(secrets);
    }
}
