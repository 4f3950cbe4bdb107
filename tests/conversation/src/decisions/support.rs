//! A booking assistant, and short ways to read what its judge was asked.

use std::{collections::BTreeSet, sync::Arc};

pub use turnkeep::{
    ToolStatus::{Ok as Ran, Refused},
    flow::*,
};

pub use crate::support::*;

/// `book` logs the time that it is given.
pub fn book(log: &Log) -> Tool {
    let log = log.clone();
    tool("book", move |args, _| {
        let time = args["time"].as_str().unwrap_or_default().to_owned();
        log.push(&time);
        async move { Ok(format!("Booked {time}").into()) }
    })
}

/// Runs `scenario` with a `book` that needs consent, and the log of its bookings.
pub fn run_booking(config: Config, scenario: impl AsyncFnOnce(&mut Chat, Log) + Send + 'static) {
    let log = Log::default();
    run_with(config.tool(book(&log).when(confirmed())), async |chat| scenario(chat, log).await);
}

/// The arguments of a call to `book`.
pub fn at(time: &str) -> Value {
    json!({"time": time})
}

pub fn yes() -> Reply {
    Reply::noul(0.99)
}

pub fn no() -> Reply {
    Reply::noul(0.01)
}

pub fn boolean() -> Decision {
    Decision::new(Question::boolean("Is it so?"))
}

pub fn choice() -> Decision {
    Decision::new(Question::choice("Which team?", [("billing", "Charges"), ("support", "")]))
}

pub fn score() -> Decision {
    Decision::new(Question::score("How upset?", ["calm", "annoyed", "furious"]))
}

/// One question of each kind, for the conversation's own judge.
pub fn questions() -> Decisions {
    Decisions::default()
        .question("so", boolean())
        .question("team", choice().or_none("Neither"))
        .question("anger", score())
}

pub fn ids<const N: usize>(ids: [&str; N]) -> BTreeSet<String> {
    ids.map(String::from).into()
}

/// A conversation that has only this message from the user.
pub fn said(text: &str) -> Conversation {
    Conversation::from_turns([Line::caller(text)])
}

pub fn judge(
    decide: impl Fn(&DecisionRequest) -> Result<Answers, BoxError> + Send + Sync + 'static,
) -> Arc<dyn DecisionModel> {
    Arc::new(MockDecisionModel::new(decide))
}

/// A judge that gives every question `answer`.
pub fn always(answer: Answer) -> Arc<dyn DecisionModel> {
    judge(move |request| Ok(request.answer_all(answer.clone())))
}

/// Asks every question in `decisions`. Its judge must answer without waiting.
pub fn ask_now(decisions: &Decisions, conversation: &Conversation, state: &State) -> Round {
    let ids = decisions.bank().keys().cloned().collect();
    futures_util::FutureExt::now_or_never(decisions.ask(&ids, conversation, state)).unwrap()
}

impl Chat {
    /// Queues the model's next replies.
    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) -> &Self {
        replies.into_iter().for_each(|reply| self.mock.push(reply));
        self
    }

    /// Queues the judge's next answers.
    pub fn judging(&self, answers: impl IntoIterator<Item = Reply>) -> &Self {
        answers.into_iter().for_each(|answer| self.mock.push_decision(answer));
        self
    }

    /// Sends `message`. The model makes each of `calls` to `book` in a reply of its own.
    pub fn start_booking(&self, message: &str, calls: impl IntoIterator<Item = Value>) -> Turn {
        let calls = calls.into_iter().map(|args| Reply::call("book", args));
        self.start(message, calls.chain([Reply::text("Done")]))
    }

    /// Plays a turn in which the model calls `book` for 19:00.
    pub async fn try_booking(&self, message: &str) -> Played {
        play(self.start_booking(message, [at("19:00")])).await
    }

    /// The question ids of each decision request so far.
    pub fn asked(&self) -> Vec<String> {
        let ids = |questions: &Value| {
            Vec::from_iter(questions.as_object().unwrap().keys().cloned()).join(" ")
        };
        let requests = self.mock.decision_requests();
        requests.iter().map(|request| ids(&request.json["questions"])).collect()
    }

    /// The body of the last request to the judge.
    pub fn last_decision(&self) -> Value {
        self.mock.decision_requests().pop().expect("the judge was asked").json.clone()
    }

    /// The wording of the last consent question about `book`.
    pub fn consent_question(&self) -> String {
        self.last_decision()["questions"]["confirmed_book"]["instructions"].as_str().unwrap().into()
    }

    /// What the judge last read, in lines such as `user: Yes`.
    pub fn heard(&self) -> Vec<String> {
        let line = |line| {
            let line: Value = serde_json::from_str(line).unwrap();
            format!("{}: {}", line["speaker"].as_str().unwrap(), line["text"].as_str().unwrap())
        };
        self.last_decision()["input"].as_str().unwrap().lines().skip(1).map(line).collect()
    }
}

impl Played {
    /// The last call was refused, and the model is told `words`.
    #[track_caller]
    pub fn assert_refused(&self, words: &str) {
        let (status, output) = self.results().pop().expect("a tool was called");
        assert_eq!(status, Refused, "{output}");
        assert_has(output.as_str().unwrap(), words);
    }
}

#[track_caller]
pub fn assert_has(text: &str, words: &str) {
    assert!(text.contains(words), "`{words}` is not in: {text}");
}
