//! Turns one turn's updates into messages.

use std::collections::{HashMap, HashSet, VecDeque};

use serde_json::Value;
use turnkeep_core::Media;

use super::{ContentBlock, Message, ToolResult, ToolUse, message::RESET};
use crate::acp::{Block, CallStatus, Chunk, ToolCall, Update};

pub(super) struct Translator {
    session_id: String,
    /// All that is known of each call. `None` once it has its result.
    calls: HashMap<String, Option<ToolCall>>,
    asked: HashSet<String>,
    denials: HashMap<String, String>,
    pub messages: VecDeque<Message>,
}

impl Translator {
    pub fn new(session_id: String) -> Self {
        Self {
            session_id,
            calls: HashMap::new(),
            asked: HashSet::new(),
            denials: HashMap::new(),
            messages: VecDeque::new(),
        }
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
                if self.is_over(&call.id) {
                    self.forget(&call.id);
                }
                return self.progress(call, raw);
            }
            Update::ToolCallUpdate(call) => return self.progress(call, raw),
            _ => self.pass_on(raw),
        }
        None
    }

    /// Takes in the call of a permission request, and gives all that is known.
    pub fn asked(&mut self, mut report: ToolCall) -> ToolCall {
        report.status = Some(CallStatus::Pending);
        // To ask about a call again, or about one that is over, is to propose another.
        if (self.asked.contains(&report.id) || self.is_over(&report.id))
            && let Some(earlier) = self.forget(&report.id)
        {
            report = earlier.followed_by(report);
        }
        self.asked.insert(report.id.clone());
        self.note(report)
    }

    fn is_over(&self, id: &str) -> bool {
        self.calls.get(id).is_some_and(Option::is_none)
    }

    fn forget(&mut self, id: &str) -> Option<ToolCall> {
        self.asked.remove(id);
        self.denials.remove(id);
        self.calls.remove(id).flatten()
    }

    /// Takes in a report on a call, announces the call if it is new, and gives all that is known.
    fn note(&mut self, report: ToolCall) -> ToolCall {
        if !self.calls.contains_key(&report.id) {
            self.say(ContentBlock::ToolUse(ToolUse::new(&report)));
        }
        match self.calls.entry(report.id.clone()).or_insert_with(|| Some(ToolCall::default())) {
            Some(call) => {
                call.merge(report);
                call.clone()
            }
            None => report,
        }
    }

    pub fn deny(&mut self, id: String, reason: String) {
        self.denials.insert(id, reason);
    }

    fn progress(&mut self, report: ToolCall, raw: Value) -> Option<ToolResult> {
        let was_open = self.calls.get(&report.id).map(Option::is_some);
        let has_diffs = !report.diffs.is_empty();
        let call = self.note(report);
        let is_error = match (was_open, &call.status) {
            (None | Some(true), Some(CallStatus::Completed)) => false,
            (None | Some(true), Some(CallStatus::Failed)) => true,
            (None, _) => return None,
            (Some(_), _) => {
                self.pass_on(raw);
                return None;
            }
        };
        self.calls.insert(call.id.clone(), None);
        let denial = self.denials.remove(&call.id).map(Block::from);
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
