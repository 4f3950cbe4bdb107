use std::{ops::Deref, sync::Arc};

use futures_util::{Stream, StreamExt};
use mock_gemini::Request;
use turnkeep::{host::Host, store::MemoryStore};

use super::{outline::label, *};

/// A conversation with the mock. It has the methods of [`Agent`], and so of [`Connection`].
pub struct Chat {
    pub mock: Mock,
    pub store: TestStore,
    pub host: Host,
    /// What the conversation was opened with.
    pub config: Config,
    pub connection: GeminiConnection,
    agent: Agent,
}

impl Chat {
    pub const ID: &str = "test";

    pub(super) async fn new(mock: Mock, host: Host, config: Config) -> Self {
        let store = TestStore::default();
        let config = config.id(Self::ID).store(store.clone());
        let connection = GeminiConnection::open(host.clone(), config.clone()).await.unwrap();
        Self { mock, store, host, config, agent: Agent::new(connection.clone()), connection }
    }

    /// Scripts `replies`, sends `content` and plays its turn to the end.
    pub async fn say(
        &self,
        content: impl Into<Content>,
        replies: impl IntoIterator<Item = Reply>,
    ) -> Played {
        play(self.start(content, replies)).await
    }

    /// Scripts `replies` and sends `content`.
    pub fn start(
        &self,
        content: impl Into<Content>,
        replies: impl IntoIterator<Item = Reply>,
    ) -> Turn {
        replies.into_iter().for_each(|reply| self.mock.push(reply));
        self.chat(content).unwrap()
    }

    /// Plays a turn in which the model gives `answer`, and asserts that it ends as done.
    pub async fn exchange(&self, content: impl Into<Content>, answer: &str) {
        self.say(content, [Reply::text(answer)]).await.assert_done(answer);
    }

    /// Logs `content` and cancels its turn before the API has seen it.
    pub async fn send_and_cancel(&self, content: impl Into<Content>) {
        let turn = self.start(content, []);
        turn.cancel();
        assert_eq!(turn.result().await.status, TurnStatus::Cancelled);
    }

    /// The transcript, one line per entry.
    pub fn outline(&self) -> Vec<String> {
        outline(&self.transcript())
    }

    pub fn notices(&self) -> Vec<String> {
        let notices = self.transcript().into_iter().filter(|entry| entry.role == Role::Notice);
        notices.map(|entry| entry.text).collect()
    }

    /// From now on, a request that contains `words` gets `fault`, and any other the answer "OK".
    pub fn refuse(&self, words: &str, fault: Reply) {
        let words = words.to_owned();
        self.mock.respond_with(move |request| {
            let is_held = String::from_utf8_lossy(&request.body).contains(&words);
            if is_held { fault.clone() } else { Reply::text("OK") }
        });
    }

    pub fn last_request(&self) -> Arc<Request> {
        self.mock.requests().pop().expect("a request was made")
    }

    /// The contents of the last request, one line each.
    pub fn context(&self) -> Vec<String> {
        context(&self.last_request())
    }

    /// Takes one more turn, and gives the contents that its request had before the new message, in
    /// generateContent's form on any protocol.
    pub async fn next_contents(&self) -> Vec<Value> {
        self.exchange("Next", "OK").await;
        let contents =
            self.last_request().generate_content()["contents"].as_array().unwrap().clone();
        contents[..contents.len() - 1].to_vec()
    }

    /// As [`Self::next_contents`], with one line per content.
    pub async fn next_context(&self) -> Vec<String> {
        let count = self.next_contents().await.len();
        self.context()[..count].to_vec()
    }

    /// Opens another conversation on the same mock.
    pub async fn open(&self, config: Config) -> Result<Agent> {
        GeminiConnection::open(self.host.clone(), config).await.map(Agent::new)
    }

    /// Opens `bytes` from a separate store, with the same settings.
    pub async fn open_copy(&self, bytes: &[u8]) -> Result<Agent> {
        use turnkeep::store::Store;
        let store = MemoryStore::new();
        store.replace(Self::ID, None, bytes).await?;
        self.open(self.config.clone().store(store)).await
    }

    /// Shuts the conversation down, and opens it again from the store.
    pub async fn reopen(&mut self) {
        let _ = self.shutdown().await;
        self.connection =
            GeminiConnection::open(self.host.clone(), self.config.clone()).await.unwrap();
        self.agent = Agent::new(self.connection.clone());
    }

    /// Reopens the conversation with other settings.
    pub async fn reopen_with(&mut self, config: Config) {
        self.config = config.id(Self::ID).store(self.store.clone());
        self.reopen().await;
    }

    /// Reopens the conversation with a response schema that accepts anything. A scenario with a
    /// strict schema ends with this, since the model answers `{}` in [`Self::check`].
    pub async fn loosen_schema(&mut self) {
        self.config = self.config.clone().response_schema(json!({}));
        self.reopen().await;
    }

    /// Every scripted reply was used, no request broke a rule, the next turn works, the store
    /// holds the history, and a reload gives the same transcript, state and next request.
    pub(super) async fn check(&self) {
        assert_eq!(self.mock.violations(), [""; 0]);
        assert_eq!(self.mock.unused_replies(), 0, "scripted replies were left over");
        assert!(self.is_idle(), "the scenario left a turn running");

        let copy = self.open_copy(&self.history_bytes().unwrap()).await.unwrap();
        let mut shown = self.transcript();
        shown.iter_mut().for_each(|entry| entry.versions = None);
        assert_eq!(copy.transcript(), shown, "a reload changes the transcript");
        assert_eq!(copy.state().snapshot(), self.state().snapshot());
        assert_eq!(copy.stage(), self.stage());
        assert_eq!((copy.unsettled(), copy.usage()), (self.unsettled(), self.usage()));

        // JSON, in case a response schema is set. It also serves as a summary, if one is due.
        self.mock.respond_with(|_| Reply::text("{}"));
        self.mock.decide_with(|_| Reply::noul(0.5));
        let mut requests = Vec::new();
        for agent in [&self.agent, &copy] {
            play(agent.chat("And now?").unwrap()).await.assert_done("{}");
            requests.push(String::from_utf8(self.last_request().body.clone()).unwrap());
        }
        assert_eq!(requests[0], requests[1], "a reload changes the next request");
        assert_eq!(self.mock.violations(), [""; 0]);

        self.shutdown().await.unwrap();
        let stored = export_history(self.store.text().await.as_bytes()).unwrap();
        assert_eq!(String::from_utf8(stored), String::from_utf8(self.history_bytes().unwrap()));
    }
}

impl Deref for Chat {
    type Target = Agent;

    fn deref(&self) -> &Agent {
        &self.agent
    }
}

/// The steps that were read of a turn, up to and including its end.
#[derive(Debug)]
pub struct Played {
    pub steps: Vec<Step>,
    pub end: TurnEnd,
}

/// Reads `steps` to the end of a turn.
pub async fn play(mut steps: impl Stream<Item = Result<Step>> + Unpin) -> Played {
    let mut seen: Vec<Step> = Vec::new();
    loop {
        let step = steps.next().await.expect("every turn ends").unwrap();
        assert!(seen.last().is_none_or(|last| last.index < step.index), "steps are out of order");
        seen.push(step.clone());
        if let StepKind::TurnEnd(end) = step.kind {
            return Played { steps: seen, end };
        }
    }
}

/// Reads `steps` up to the first whose line in a [story](Played::story) starts with `line`.
pub async fn until(steps: &mut (impl Stream<Item = Result<Step>> + Unpin), line: &str) -> Step {
    loop {
        let step = steps.next().await.unwrap_or_else(|| panic!("no step `{line}` came")).unwrap();
        if label(&step).starts_with(line) {
            return step;
        }
    }
}

pub fn error_of<T>(result: Result<T>) -> ErrorKind {
    result.err().expect("it should have failed").kind()
}

impl Played {
    /// The steps, one line each.
    pub fn story(&self) -> Vec<String> {
        self.steps.iter().map(label).collect()
    }

    /// All the text that was streamed.
    pub fn text(&self) -> String {
        self.story().iter().filter_map(|line| line.strip_prefix("text ")).collect()
    }

    /// The status and output of each tool result.
    pub fn results(&self) -> Vec<(ToolStatus, Value)> {
        let results = self.steps.iter().filter_map(|step| match &step.kind {
            StepKind::ToolResult(result) => Some((result.status, result.output.clone())),
            _ => None,
        });
        results.collect()
    }

    pub fn statuses(&self) -> Vec<ToolStatus> {
        self.results().into_iter().map(|(status, _)| status).collect()
    }

    /// The steps of this `type`, as JSON.
    pub fn json(&self, kind: &str) -> Vec<Value> {
        self.steps.iter().map(|step| json!(step.kind)).filter(|step| step["type"] == kind).collect()
    }

    #[track_caller]
    pub fn assert_done(&self, text: &str) {
        let TurnEnd { status, error, .. } = &self.end;
        assert_eq!((status, error, &*self.end.text), (&TurnStatus::Done, &None, text));
    }

    /// The turn ended with an error of `kind` whose message has `words` in it.
    #[track_caller]
    pub fn assert_error(&self, kind: ErrorKind, words: &str) {
        let status = match kind {
            ErrorKind::Blocked => TurnStatus::Blocked,
            ErrorKind::Truncated => TurnStatus::Truncated,
            _ => TurnStatus::Failed,
        };
        let error = self.end.error.as_ref().unwrap_or_else(|| panic!("no error: {:?}", self.end));
        assert_eq!((self.end.status, error.kind()), (status, kind), "{error}");
        assert!(error.message().contains(words), "`{words}` is not in: {error}");
    }
}
