//! The booking assistant of `decisions`, with ways to leave it waiting, answer it and crash it.

use turnkeep::store::Store;

pub use crate::decisions::support::*;

/// Runs `scenario` with `book` as `rule` sets it up, and the log of its bookings. Questions
/// outlast their turns, and the conversation tells the time by the paused clock.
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

pub fn for_staff(tool: Tool) -> Tool {
    tool.approver("staff")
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

/// A failure that is not retried.
pub fn outage() -> Reply {
    Reply::api_error(402, "No credit")
}

/// The refusal of a request that is larger than the model's context.
pub fn overflow() -> Reply {
    let message = "The input token count (9) exceeds the maximum number of tokens allowed (8).";
    Reply::api_error(400, message)
}

pub const NONE: [&str; 0] = [];

#[track_caller]
pub fn assert_fails<T>(result: Result<T>, kind: ErrorKind, words: &str) {
    let error = result.err().expect("it should have failed");
    assert_eq!(error.kind(), kind, "{error}");
    assert_has(error.message(), words);
}

impl Chat {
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

    /// Simulates a crash: reopens the conversation from only what is stored now.
    pub async fn crash(&mut self) {
        // The paused clock moves only when every task is idle, so this lets the writer catch up.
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
}
