//! Where in a step the words of a user, a tool or an agent are.

use std::mem;

use serde_json::Value;

use super::{MARK, Secrets};
use crate::{DecisionReport, Diff, Error, StepKind};

pub(crate) trait Hide {
    fn hide(&mut self, secrets: &Secrets);
}

/// Hides the secrets in each of the fields.
macro_rules! hide {
    ($secrets:expr; $($field:expr),+) => {{ $($field.hide($secrets);)+ }};
}

pub(crate) use hide;

impl Hide for StepKind {
    fn hide(&mut self, secrets: &Secrets) {
        match self {
            Self::Notice { text } => text.hide(secrets),
            Self::Plan { entries } => entries.iter_mut().for_each(|entry| entry.text.hide(secrets)),
            Self::ToolCall(call) => call.args.hide(secrets),
            Self::ToolUpdate { progress, diffs, .. } => {
                *progress = progress.take().map(|text| secrets.hide_printed(text));
                diffs.hide(secrets);
            }
            Self::Permission(request) => hide!(secrets; request.args, request.title, request.diffs),
            Self::ToolResult(result) => result.output.hide(secrets),
            Self::Decisions(report) => report.hide(secrets),
            Self::Retry { reason, .. } => reason.hide(secrets),
            Self::Other { data } => data.hide(secrets),
            Self::TurnEnd(end) => end.error.hide(secrets),
            _ => {}
        }
    }
}

impl Hide for DecisionReport {
    fn hide(&mut self, secrets: &Secrets) {
        self.error.hide(secrets);
        self.answers.iter_mut().for_each(|answer| answer.unanswered.hide(secrets));
        if let Some(ruling) = &mut self.ruling {
            hide!(secrets; ruling.reason, ruling.target);
            ruling.answers.iter_mut().for_each(|answer| answer.unanswered.hide(secrets));
        }
    }
}

impl Hide for Diff {
    fn hide(&mut self, secrets: &Secrets) {
        hide!(secrets; self.old_text, self.new_text);
    }
}

impl Hide for Error {
    fn hide(&mut self, secrets: &Secrets) {
        self.censor(|message| message.hide(secrets));
    }
}

impl Hide for Value {
    fn hide(&mut self, secrets: &Secrets) {
        hide_in_json(self, secrets, Secrets::hide);
    }
}

/// Hides the secrets in the output of a tool.
pub(crate) fn hide_printed(output: &mut Value, secrets: &Secrets) {
    hide_in_json(output, secrets, Secrets::hide_printed);
}

fn hide_in_json(json: &mut Value, secrets: &Secrets, hide: fn(&Secrets, String) -> String) {
    match json {
        Value::String(text) => *text = hide(secrets, mem::take(text)),
        Value::Array(items) => items.iter_mut().for_each(|item| hide_in_json(item, secrets, hide)),
        Value::Object(fields) => {
            for (name, field) in fields.iter_mut() {
                let behind_name = |number| format!("{name}={number}").into_bytes();
                if field.as_u64().is_some_and(|it| secrets.hidden(&behind_name(it)).is_some()) {
                    *field = MARK.into();
                }
                hide_in_json(field, secrets, hide);
            }
            if fields.keys().any(|name| secrets.hidden(name.as_bytes()).is_some()) {
                for (name, field) in mem::take(fields) {
                    fields.insert(secrets.hide(name), field);
                }
            }
        }
        _ => {}
    }
}

impl Hide for String {
    fn hide(&mut self, secrets: &Secrets) {
        if let Some(hidden) = secrets.hidden(self.as_bytes()) {
            *self = String::from_utf8_lossy(&hidden).into_owned();
        }
    }
}

impl<T: Hide> Hide for Option<T> {
    fn hide(&mut self, secrets: &Secrets) {
        self.iter_mut().for_each(|value| value.hide(secrets));
    }
}

impl<T: Hide> Hide for Vec<T> {
    fn hide(&mut self, secrets: &Secrets) {
        self.iter_mut().for_each(|value| value.hide(secrets));
    }
}
