//! What a conversation does, or did, as `session/update` notifications.

use agent_client_protocol::{
    Client,
    v1::{ConnectionTo, schema, schema::*},
};
use serde_json::Value;
use turnkeep_core::{Citations, Diff, Media, Role, ToolStatus, TranscriptEntry, Usage};

use super::content;

/// The context window of every current Gemini model. The protocol requires a size, and no reply
/// gives one.
const CONTEXT_WINDOW: u64 = 1 << 20;

/// One session's line to the client.
#[derive(Clone)]
pub(super) struct Updates {
    pub client: ConnectionTo<Client>,
    pub session: SessionId,
    takes_notices: bool,
    /// The size at which older turns are summarised, or else the model's window.
    context_size: u64,
}

impl Updates {
    pub fn new(
        client: ConnectionTo<Client>,
        session: SessionId,
        takes_notices: bool,
        compacts_at: Option<u64>,
    ) -> Self {
        let context_size = compacts_at.unwrap_or(CONTEXT_WINDOW).min(CONTEXT_WINDOW);
        Self { client, session, takes_notices, context_size }
    }

    pub fn replay(&self, transcript: Vec<TranscriptEntry>) {
        for (index, entry) in transcript.into_iter().enumerate() {
            let say = match entry.role {
                Role::User => SessionUpdate::UserMessageChunk,
                Role::Assistant => SessionUpdate::AgentMessageChunk,
                _ => continue,
            };
            if !entry.thought.is_empty() {
                self.thought(entry.thought);
            }
            let text = (!entry.text.is_empty()).then(|| entry.text.into());
            for block in text.into_iter().chain(entry.media.iter().map(content::to_block)) {
                // Without ids, two messages in a row from one speaker would be shown as one.
                let id = MessageId::new(format!("replayed-{index}"));
                self.send(say(ContentChunk::new(block).message_id(id)));
            }
            self.citations(entry.citations.unwrap_or_default());
            for call in entry.tool_calls {
                self.call(call.id.clone(), call.name, call.args);
                match call.pending {
                    Some(it) => self.waiting(it.id, it.title, it.approver, &it.args),
                    None => self.result(
                        call.id,
                        call.status.unwrap_or(ToolStatus::Unknown),
                        call.output,
                        &[],
                    ),
                }
            }
        }
    }

    pub fn text(&self, text: String) {
        self.say(text.into());
    }

    pub fn thought(&self, text: String) {
        self.send(SessionUpdate::AgentThoughtChunk(ContentChunk::new(text.into())));
    }

    pub fn media(&self, media: &Media) {
        let block = content::to_block(media);
        if media.is_thought() {
            return self.send(SessionUpdate::AgentThoughtChunk(ContentChunk::new(block)));
        }
        self.say(block);
    }

    pub fn citations(&self, citations: Citations) {
        for source in citations.sources {
            let Some(uri) = source.uri else { continue };
            let name = source.title.unwrap_or_else(|| uri.clone());
            self.say(ContentBlock::ResourceLink(ResourceLink::new(name, uri)));
        }
    }

    /// Our own words, which must not pass for part of the answer.
    pub fn notice(&self, text: String) {
        match self.takes_notices {
            true => self.send(SessionUpdate::Notice(Notice::new(NoticeSeverity::Info, text))),
            false => self.thought(format!("\n[{text}]\n")),
        }
    }

    pub fn call(&self, id: String, name: String, args: Value) {
        self.send(SessionUpdate::ToolCall(ToolCall::new(id, &name).name(name).raw_input(args)));
    }

    pub fn running(&self, id: String, progress: Option<String>, diffs: &[Diff]) {
        let fields = ToolCallUpdateFields::new().status(ToolCallStatus::InProgress);
        self.update_call(id, fields.content(call_content(progress, diffs)));
    }

    /// A call whose question outlasts its turn. The user's next message may answer it as shown.
    pub fn waiting(
        &self,
        id: String,
        title: Option<String>,
        approver: Option<String>,
        args: &Value,
    ) {
        let whom = approver.map_or("your answer".into(), |role| format!("approval by {role}"));
        let content = call_content(Some(format!("Waits for {whom}.\n\n{}", shown(args))), &[]);
        let fields = ToolCallUpdateFields::new().status(ToolCallStatus::Pending).title(title);
        self.update_call(id, fields.content(content));
    }

    pub fn result(&self, id: String, status: ToolStatus, output: Value, diffs: &[Diff]) {
        let status = match status {
            ToolStatus::Ok => ToolCallStatus::Completed,
            _ => ToolCallStatus::Failed,
        };
        let content = call_content((!output.is_null()).then(|| shown(&output)), diffs);
        let fields = ToolCallUpdateFields::new().status(status).content(content);
        self.update_call(id, fields.raw_output(output));
    }

    pub fn usage(&self, usage: Usage) {
        let used = usage.context_tokens;
        if used > 0 {
            self.send(SessionUpdate::UsageUpdate(UsageUpdate::new(
                used,
                self.context_size.max(used),
            )));
        }
    }

    fn say(&self, block: ContentBlock) {
        self.send(SessionUpdate::AgentMessageChunk(ContentChunk::new(block)));
    }

    fn update_call(&self, id: String, fields: ToolCallUpdateFields) {
        self.send(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(id, fields)));
    }

    fn send(&self, update: SessionUpdate) {
        // It fails only when the connection is over, and then the session is being closed.
        _ = self.client.send_notification(SessionNotification::new(self.session.clone(), update));
    }
}

pub(super) fn call_content(text: Option<String>, diffs: &[Diff]) -> Vec<ToolCallContent> {
    let diffs = diffs.iter().map(|diff| {
        schema::Diff::new(&diff.path, &diff.new_text).old_text(diff.old_text.clone()).into()
    });
    diffs.chain(text.map(Into::into)).collect()
}

/// A value for a person to read. Clients take text for Markdown.
pub(super) fn shown(value: &Value) -> String {
    value.as_str().map_or_else(|| format!("```json\n{value:#}\n```"), str::to_owned)
}
