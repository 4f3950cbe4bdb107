//! Prints a turn as it happens: the answer on standard output, the rest on standard error.

use std::mem;

use turnkeep::{DecisionReport, Result, Step, StepKind, ToolResult, TurnEnd, TurnStatus};

use super::{
    DIM, Stdout, audit::Audit, describe, error, is_styled, markdown::Markdown, note, stderr,
    warning,
};
use crate::args::{Options, TurnOptions};

#[derive(Default)]
pub struct StepPrinter {
    json: bool,
    /// Whether to show thoughts, tools, decisions and retries.
    shows_progress: bool,
    shows_usage: bool,
    /// Whether the answer is printed only at the end, once it is known to fit its schema.
    is_structured: bool,
    stdout: Stdout,
    audit: Audit,
    /// `None` when the answer is printed as it was written.
    markdown: Option<Markdown>,
    /// Whether the reply under way has printed words, which cannot be taken back.
    has_answered: bool,
    answer_line_is_open: bool,
    thought_line_is_open: bool,
}

impl StepPrinter {
    pub fn new(options: &Options, is_watched: bool) -> Self {
        let TurnOptions { json, verbose, .. } = options.turn;
        Self {
            json,
            shows_progress: is_watched || verbose,
            shows_usage: verbose,
            is_structured: options.schema.is_some(),
            markdown: (!json && is_styled()).then(Markdown::default),
            ..Self::default()
        }
    }

    /// Whether the reader of standard output has left.
    pub fn is_closed(&self) -> bool {
        self.stdout.is_closed
    }

    /// Whether a spinner would have a line to itself.
    pub fn has_room_to_spin(&self) -> bool {
        !self.thought_line_is_open && self.markdown.as_ref().is_some_and(|it| !it.is_line_open())
    }

    pub fn print(&mut self, step: &Step) -> Result<()> {
        if self.json {
            self.stdout.json(step)?;
        }
        match &step.kind {
            StepKind::Text { .. } if self.is_structured => return Ok(()),
            StepKind::Text { text, .. } => self.has_answered |= !text.trim().is_empty(),
            StepKind::ToolCall(_) | StepKind::TurnEnd(_) => self.has_answered = false,
            StepKind::Retry { withdrawn: true, .. } if !self.json && self.has_answered => {
                self.has_answered = false;
                self.aside(None)?;
                warning("the reply broke off and starts again; disregard what it had printed");
            }
            _ => {}
        }
        // When progress is shown, its lines already say what these warnings would.
        if let Some(line) =
            self.audit.warning(&step.kind).filter(|_| self.json || !self.shows_progress)
        {
            self.aside(None)?;
            warning(&line);
        }
        match &step.kind {
            StepKind::TurnEnd(end) => self.end(end),
            // The question that follows starts on a line of its own.
            StepKind::Permission(_) => self.aside(None),
            _ if self.json => Ok(()),
            StepKind::Text { text, .. } => self.answer(text),
            StepKind::Thought { text, .. } if self.shows_progress => self.thought(text),
            StepKind::Media(media) if media.is_thought() => {
                self.detail(Some(format!("[draft] {}", describe::media(media))))
            }
            StepKind::Media(media) => self.aside(Some(describe::media(media))),
            StepKind::Citations(citations) => self.aside(describe::citations(citations)),
            StepKind::ToolCall(call) => self.progress(describe::call(&call.name, &call.args)),
            StepKind::ToolResult(result) => {
                let ToolResult { id, name, status, output, .. } = result;
                self.progress(describe::result(id, name, *status, output))
            }
            StepKind::ToolUpdate { progress, diffs, .. } => {
                self.detail(describe::update(progress.as_deref(), diffs))
            }
            StepKind::Decisions(report) => self.decisions(report),
            StepKind::Stage { id, .. } => self.detail(Some(format!("[stage] {id}"))),
            StepKind::Plan { entries, .. } => self.detail(describe::plan(entries)),
            StepKind::Notice { text, .. } => self.aside(Some(format!("[notice] {text}"))),
            StepKind::Other { data, .. } => {
                describe::code(data).map_or(Ok(()), |c| self.progress(c))
            }
            StepKind::Retry { attempt, delay_ms, reason, .. } if self.shows_progress => {
                let seconds = *delay_ms as f64 / 1000.0;
                self.progress(format!("[retry] attempt {attempt} in {seconds:.1} s: {reason}"))
            }
            StepKind::Compaction { .. } => self.progress("[older turns were summarised]".into()),
            _ => Ok(()),
        }
    }

    fn answer(&mut self, text: &str) -> Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        self.end_thought();
        if let Some(markdown) = &mut self.markdown {
            return self.stdout.bytes(markdown.push(text).as_bytes());
        }
        self.answer_line_is_open = !text.ends_with('\n');
        self.stdout.text(text)
    }

    fn thought(&mut self, text: &str) -> Result<()> {
        self.end_answer()?;
        self.thought_line_is_open = !text.ends_with('\n');
        stderr(DIM, text);
        Ok(())
    }

    fn decisions(&mut self, report: &DecisionReport) -> Result<()> {
        match &report.error {
            // Otherwise a script would see only that its tool is never run.
            Some(error) if !self.shows_progress => warning(&format!("the judge failed: {error}")),
            _ => self.detail(describe::answers(&report.answers))?,
        }
        self.detail(report.ruling.as_ref().map(describe::ruling))
    }

    /// Progress that may come in the middle of a sentence, which stays whole when it is not shown.
    fn detail(&mut self, text: Option<String>) -> Result<()> {
        if self.shows_progress && text.is_some() { self.aside(text) } else { Ok(()) }
    }

    /// Progress that ends the answer's line even when it is not shown, so that the texts before and
    /// after it stay apart.
    fn progress(&mut self, text: String) -> Result<()> {
        if self.shows_progress { self.aside(Some(text)) } else { self.end_answer() }
    }

    fn aside(&mut self, text: Option<String>) -> Result<()> {
        self.end_thought();
        self.end_answer()?;
        text.as_deref().into_iter().for_each(note);
        Ok(())
    }

    fn end(&mut self, end: &TurnEnd) -> Result<()> {
        let is_cancelled = self.shows_progress && end.status == TurnStatus::Cancelled;
        self.aside(is_cancelled.then(|| "[cancelled]".into()))?;
        if let Some(output) = end.output.as_ref().filter(|_| self.is_structured && !self.json) {
            self.stdout.json(output)?;
        }
        if self.shows_usage {
            note(&format!("[usage] {}", describe::usage(end.usage)));
        }
        end.error.iter().for_each(error);
        Ok(())
    }

    fn end_answer(&mut self) -> Result<()> {
        if let Some(markdown) = &mut self.markdown {
            return self.stdout.bytes(markdown.finish().as_bytes());
        }
        if mem::take(&mut self.answer_line_is_open) { self.stdout.text("\n") } else { Ok(()) }
    }

    fn end_thought(&mut self) {
        if mem::take(&mut self.thought_line_is_open) {
            note("");
        }
    }
}
