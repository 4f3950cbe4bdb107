//! Turns one turn's updates into messages.

use std::collections::VecDeque;

use serde_json::Value;
use turnkeep_core::Media;

use super::{ContentBlock, Message, ToolResult, ToolUse, message::RESET};
use crate::acp::{
    Block, CallStatus, Chunk, ToolCall, Update,
    tracker::{Standing, Tracked, Tracker},
};

pub(super) struct Translator {
    session_id: String,
    calls: Tracker<Notes>,
    pub messages: VecDeque<Message>,
}

#[derive(Default)]
struct Notes {
    is_asked: bool,
    denial: Option<String>,
    has_result: bool,
}

impl Notes {
    fn standing(&self) -> Standing {
        match self.is_asked {
            _ if self.has_result || self.denial.is_some() => Standing::Closed,
            true => Standing::Asked,
            false => Standing::Open,
        }
    }
}

impl Translator {
    pub fn new(session_id: String) -> Self {
        Self { session_id, calls: Tracker::new(), messages: VecDeque::new() }
    }

    /// Gives the result of a call, if `update` ends one.
    pub fn update(&mut self, update: Update, raw: Value) -> Option<ToolResult> {
        if let Update::Message(Chunk { reset: true, .. })
        | Update::Thought(Chunk { reset: true, .. }) = update
        {
            self.event(RESET.into(), raw.clone());
        }
        match update {
            Update::Message(chunk) => match shown(chunk, ContentBlock::Text) {
                Some(block) => self.say(block),
                None => self.pass_on(raw),
            },
            Update::Thought(chunk) => match shown(chunk, ContentBlock::Thinking) {
                Some(block) => self.say(block),
                None => self.pass_on(raw),
            },
            Update::User(chunk) => match shown(chunk, ContentBlock::Text) {
                Some(block) => {
                    let session_id = self.session_id.clone();
                    self.messages.push_back(Message::User { session_id, content: vec![block] });
                }
                None => self.pass_on(raw),
            },
            Update::ToolCall(call) => {
                self.calls.announced(&call, Notes::standing);
                return self.progress(call, raw);
            }
            Update::ToolCallUpdate(call) => return self.progress(call, raw),
            _ => self.pass_on(raw),
        }
        None
    }

    /// Takes in the call of a permission request, and gives all that is known.
    pub fn asked(&mut self, report: ToolCall) -> ToolCall {
        let report = self.calls.asked(report, Notes::standing);
        let call = self.note(report);
        call.notes.is_asked = true;
        call.report.clone()
    }

    /// Takes in a report on a call, and announces the call if it is new.
    fn note(&mut self, report: ToolCall) -> &mut Tracked<Notes> {
        if self.calls.get(&report.id).is_none() {
            self.say(ContentBlock::ToolUse(ToolUse::new(&report)));
        }
        let call = self.calls.entry(&report.id, Notes::default);
        call.report.merge(report);
        call
    }

    pub fn deny(&mut self, id: &str, reason: String) {
        self.calls.entry(id, Notes::default).notes.denial = Some(reason);
    }

    fn progress(&mut self, report: ToolCall, raw: Value) -> Option<ToolResult> {
        let (is_new, has_diffs) = (self.calls.get(&report.id).is_none(), !report.diffs.is_empty());
        let Tracked { report, notes } = self.note(report);
        let is_error = match report.status {
            Some(CallStatus::Completed) if !notes.has_result => false,
            Some(CallStatus::Failed) if !notes.has_result => true,
            _ if is_new => return None,
            _ => {
                self.pass_on(raw);
                return None;
            }
        };
        notes.has_result = true;
        let (call, denial) = (report.clone(), notes.denial.take().map(Block::from));
        let output = call.output.filter(|_| call.content.is_empty()).map(Block::Other);
        let content = denial.into_iter().chain(call.content).chain(output).collect();
        // What a failed call had proposed did not happen.
        let diffs = if is_error && !has_diffs { Vec::new() } else { call.diffs };
        let result = ToolResult { tool_use_id: call.id, content, diffs, is_error };
        self.say(ContentBlock::ToolResult(result.clone()));
        Some(result)
    }

    fn say(&mut self, block: ContentBlock) {
        let session_id = self.session_id.clone();
        self.messages.push_back(Message::Assistant { session_id, content: vec![block] });
    }

    fn pass_on(&mut self, raw: Value) {
        self.event(raw["sessionUpdate"].as_str().unwrap_or("unknown").into(), raw);
    }

    fn event(&mut self, event_type: String, data: Value) {
        let session_id = self.session_id.clone();
        self.messages.push_back(Message::StreamEvent { session_id, event_type, data });
    }
}

fn shown(chunk: Chunk, as_text: fn(String) -> ContentBlock) -> Option<ContentBlock> {
    match chunk.content {
        Block::Text { text } => Some(as_text(text)),
        Block::Image { mime_type, data } => {
            Some(ContentBlock::Image(Media::from_base64(mime_type, data)))
        }
        _ => None,
    }
}
