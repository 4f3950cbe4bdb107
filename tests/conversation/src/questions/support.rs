//! The booking assistant again, with ways to leave it waiting, to answer it and to kill it.

use turnkeep::store::Store;

pub use crate::decisions::support::*;

/// Runs `scenario` with the `book` that `rule` makes, and the log of its bookings. Questions wait
/// for later, and the conversation tells the time by the paused clock.
pub fn run_desk(
    config: Config,
    rule: impl FnOnce(Tool) -> Tool,
    scenario: impl AsyncFnOnce(&mut Chat, Log) + Send + 'static,
) {
    let log = Log::default();
    run_with(config.on_permission_later().tool(rule(book(&log))), async |chat| {
        chat.host = virtual_host(&chat.mock);
        chat.reopen().await;
        scenario(chat, log).await;
    });
}

pub fn asks(tool: Tool) -> Tool {
    tool.rule(Rule::Ask)
}

pub fn consents(tool: Tool) -> Tool {
    tool.when(confirmed())
}

pub fn consents_or_asks(tool: Tool) -> Tool {
    tool.when(confirmed().ask())
}

pub fn described(tool: Tool) -> Tool {
    tool.describe(async |args| {
        Ok(format!("A table at {}", args["time"].as_str().ok_or("no time")?))
    })
}

pub fn id(id: &str) -> SendOptions {
    SendOptions::new().id(id)
}

pub fn user() -> AnswerOptions {
    AnswerOptions::new()
}

pub fn staff() -> AnswerOptions {
    AnswerOptions::new().r#as("staff").by("s1")
}

pub fn booking(time: &str) -> Reply {
    Reply::call("book", at(time))
}

pub fn outage() -> Reply {
    Reply::api_error(402, "No credit")
}

pub const NONE: [&str; 0] = [];

#[track_caller]
pub fn assert_fails<T>(result: Result<T>, kind: ErrorKind, words: &str) {
    let error = result.err().expect("it should have failed");
    assert_eq!(error.kind(), kind, "{error}");
    assert_has(error.message(), words);
}

impl Chat {
    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) -> &Self {
        replies.into_iter().for_each(|reply| self.mock.push(reply));
        self
    }

    /// Has the judge give these answers, in order.
    pub fn judging(&self, answers: impl IntoIterator<Item = Reply>) -> &Self {
        answers.into_iter().for_each(|answer| self.mock.push_decision(answer));
        self
    }

    pub async fn sends(&self, text: &str, options: SendOptions) -> Played {
        play(self.chat_with(text, options).unwrap()).await
    }

    pub async fn answers(&self, id: &str, verdict: bool, options: AnswerOptions) -> Played {
        play(self.answer(id, verdict, options).unwrap()).await
    }

    pub async fn resumes(&self) -> Played {
        play(self.resume().unwrap().expect("there is a turn to resume")).await
    }

    /// Plays a turn in which one reply books these times, and waits. Gives the questions' ids.
    pub async fn park<const N: usize>(&self, times: [&str; N]) -> [String; N] {
        self.mock.decide_with(|_| no());
        let calls = Reply::calls(times.map(|time| ("book", at(time))));
        assert_eq!(self.say("A table, please", [calls]).await.end.status, TurnStatus::Waiting);
        let pending = self.pending();
        std::array::from_fn(|place| pending[pending.len() - N + place].id.clone())
    }

    /// The times that the open questions are about.
    pub fn waiting(&self) -> Vec<String> {
        self.pending().iter().map(|it| it.args["time"].as_str().unwrap().into()).collect()
    }

    pub fn first_call(&self) -> TranscriptToolCall {
        self.transcript().into_iter().find_map(|entry| entry.tool_calls.into_iter().next()).unwrap()
    }

    /// Goes on in a process that finds what is stored now.
    pub async fn crash(&mut self) {
        // The writer has a task of its own.
        tokio::time::sleep(millis(1)).await;
        self.restart_from(&self.store.text().await).await;
    }

    /// As if the process had died just before it stored its last entry of this `kind`.
    pub async fn crash_before(&mut self, kind: &str) {
        let stored = self.store.text().await;
        let end = stored.rfind(&format!("\n{{\"{kind}\"")).expect("there is such an entry");
        self.restart_from(&stored[..=end]).await;
    }

    pub async fn restart_from(&mut self, stored: &str) {
        let _ = self.shutdown().await;
        self.store.inner.delete(Self::ID).await.unwrap();
        self.store.inner.replace(Self::ID, None, stored.as_bytes()).await.unwrap();
        self.reopen().await;
    }

    /// Goes on in a process that has these settings.
    pub async fn deploy(&mut self, config: Config) {
        self.config = config.id(Self::ID).store(self.store.clone());
        self.reopen().await;
    }
}
