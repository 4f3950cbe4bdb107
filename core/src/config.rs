//! How a conversation is set up.

use std::{fmt, sync::Arc, time::Duration};

use schemars::JsonSchema;
use serde_json::{Map, Value};

use crate::{
    BoxError, Compaction, Credential, DecisionModel, Decisions, Hooks, Overrides,
    PermissionRequest, Prompt, Result, Retry, Rule, ThinkingLevel, Tool, ToolCall, Verdict,
    gate::{flow::Flow, policy::Gate},
    host::Host,
    judges::{JudgeChoice, JudgePlace},
    model::{
        endpoint::{Endpoint, trim_pasted},
        settings::{BuiltinTool, Generation},
    },
    providers::{
        choice::{Choice, ProviderKind},
        gemini::Api,
    },
    session::journal::Initial,
    store::Store,
    types::{schema::Schema, secrets::Secrets},
    util::sync::Callback,
};

/// The settings of a conversation. They are checked when it opens, and a backend refuses those
/// that it cannot honour.
///
/// ```
/// use turnkeep_core::{Config, ThinkingLevel, store::MemoryStore};
///
/// let config = Config::new()
///     .api_key("your key")
///     .system("You book tables.")
///     .thinking(ThinkingLevel::Low)
///     .id("trip")
///     .store(MemoryStore::new());
/// assert!(!format!("{config:?}").contains("your key"));
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Config {
    pub(crate) provider: Choice,
    pub(crate) generation: Generation,
    pub(crate) gate: Gate,
    pub(crate) judge: Option<JudgeChoice>,
    pub(crate) judge_place: JudgePlace,
    pub(crate) hooks: Hooks,
    pub(crate) secrets: Secrets,
    pub(crate) id: Option<String>,
    pub(crate) store: Option<Arc<dyn Store>>,
    pub(crate) history: Option<Initial>,
}

impl Config {
    /// The defaults, with no key.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets who serves the model: Gemini by default. Any other needs a [model](Self::model).
    ///
    /// ```
    /// use turnkeep_core::{Config, ProviderKind};
    ///
    /// let local = Config::new().provider(ProviderKind::Ollama);
    /// assert!(local.check().is_err());
    /// assert!(local.model("llama3.2").check().is_ok());
    /// ```
    pub fn provider(mut self, provider: ProviderKind) -> Self {
        self.provider.kind = provider;
        self
    }

    /// Sets the Google Cloud project of Vertex AI. An express key needs none.
    pub fn project(mut self, project: impl Into<String>) -> Self {
        self.provider.project = Some(project.into());
        self
    }

    /// Sets the location of Vertex AI: `global` by default.
    pub fn location(mut self, location: impl Into<String>) -> Self {
        self.provider.location = Some(location.into());
        self
    }

    /// Says how many tokens the model's context holds, so that it is compacted in time. Ollama's
    /// is taken to hold 4,096, and no larger request is sent to it, since it would drop messages.
    pub fn context_window(mut self, tokens: u64) -> Self {
        self.provider.context_window = Some(tokens);
        self
    }

    /// Sets the API key. None is needed behind a proxy that adds its own.
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.provider.access.key =
            Some(Credential::ApiKey(key.into())).filter(|key| !key.secret().is_empty());
        self
    }

    /// Asks `provider` for a key or a bearer token before every request, instead of a fixed key.
    pub fn credentials<F>(mut self, provider: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Credential, BoxError>> + Send + 'static,
    {
        self.provider.access.source = Some(Callback::new(move |()| provider()));
        self
    }

    /// Sends requests to `url` instead of the provider's own server. For chat completions it is
    /// what comes before `/chat/completions`. To any other, the version and the rest are added.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.provider.base_url = Some(trim_pasted(&url.into()).trim_end_matches('/').into());
        self
    }

    /// Adds a header to every request. From a browser, Google's server allows next to none.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.provider.access.headers.push((name.into().to_ascii_lowercase(), value.into()));
        self
    }

    /// Sets how long a request may go without more of its reply: 300 s by default, since thinking
    /// is silent. What a gateway sends to keep the connection alive does not count.
    pub fn stall_timeout(mut self, timeout: Duration) -> Self {
        self.provider.access.stall_timeout = timeout;
        self
    }

    /// Sets which of Gemini's APIs is used. A conversation that was begun on one can continue on the other.
    pub fn api(mut self, api: Api) -> Self {
        self.provider.api = Some(api);
        self
    }

    /// Sets the model: on Gemini, `gemini-flash-latest` by default.
    ///
    /// Several names with commas between them are a fallback order. When one is overloaded or out
    /// of quota, the rest of that turn goes to the next.
    pub fn model(mut self, model: impl Into<String>) -> Self {
        // An empty name must be refused, and not taken for none.
        self.generation.model =
            Some(model.into()).filter(|name| !name.is_empty()).unwrap_or(" ".into());
        self
    }

    /// Sets the system instruction.
    pub fn system(mut self, instruction: impl Into<String>) -> Self {
        self.generation.system = Some(instruction.into()).filter(|text| !text.trim().is_empty());
        self
    }

    /// Sets the thinking level. Without one, the model uses its own default.
    pub fn thinking(mut self, level: ThinkingLevel) -> Self {
        self.generation.thinking = Some(level);
        self
    }

    /// Sets whether to ask for `thought` steps. By default, only when a thinking level is set.
    pub fn include_thoughts(mut self, include: bool) -> Self {
        self.generation.include_thoughts = Some(include);
        self
    }

    /// Caps each reply. Thoughts count too, so a low cap can leave no room for an answer.
    pub fn max_output_tokens(mut self, tokens: u32) -> Self {
        self.generation.max_output_tokens = Some(tokens);
        self
    }

    /// Has the model answer in JSON of this schema, parsed into [`TurnEnd::output`](crate::TurnEnd).
    /// An answer that does not meet the schema fails the turn.
    pub fn response_schema(self, schema: Value) -> Self {
        Self { generation: self.generation.answering_by(Schema::new(schema)), ..self }
    }

    /// Has the model answer in JSON that deserialises as a `T`.
    pub fn response_type<T: JsonSchema>(self) -> Self {
        Self { generation: self.generation.answering_by(Schema::of::<T>()), ..self }
    }

    /// For the wasm binding: has `parser` check and transform answers in place of the schema.
    #[doc(hidden)]
    pub fn response_parser(mut self, parser: Callback<Value, Value>) -> Self {
        self.generation.answer_schema.iter_mut().for_each(|it| it.parser = Some(parser.clone()));
        self
    }

    /// Lets the model use one of Google's tools. These run on Google's side and pass no gate.
    pub fn builtin_tool(mut self, tool: BuiltinTool) -> Self {
        if !self.generation.builtin_tools.contains(&tool) {
            self.generation.builtin_tools.push(tool);
        }
        self
    }

    /// Lays `fields`, such as `safetySettings`, over each request of a turn: objects merge and
    /// arrays join. A request for a summary gets only the safety settings. The fields are sent as
    /// they are, so spell them as the chosen [`Api`] does.
    pub fn extra_body(mut self, fields: Map<String, Value>) -> Self {
        crate::util::json::merge(&mut self.generation.extra_body, &fields);
        self
    }

    /// Sets after how many rounds of tool calls a turn ends `truncated`. 32 by default.
    pub fn max_rounds(mut self, rounds: u32) -> Self {
        self.generation.max_rounds = rounds;
        self
    }

    /// Sets when older turns are summarised.
    pub fn compaction(mut self, compaction: Compaction) -> Self {
        self.generation.compaction = compaction;
        self
    }

    /// Sets how passing faults are retried.
    pub fn retry(mut self, retry: Retry) -> Self {
        self.generation.retry = retry;
        self
    }

    /// Adds a tool.
    pub fn tool(mut self, tool: Tool) -> Self {
        self.gate.tools.push(tool);
        self
    }

    /// Sets the rule for the tool named `pattern`, or for all whose names start as `prefix*` does.
    ///
    /// The most specific wins: a rule by name, then [the tool's own](Tool::rule), then the longest
    /// prefix.
    pub fn rule(mut self, pattern: impl Into<String>, rule: Rule) -> Self {
        self.gate.rules.push((pattern.into(), rule));
        self
    }

    /// Sets how a person is asked about a call. An error refuses it. The future is dropped, and
    /// the call does not run, if the turn is cancelled or a new message arrives first.
    pub fn on_permission<F>(
        mut self,
        handler: impl Fn(PermissionRequest) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Verdict, BoxError>> + Send + 'static,
    {
        (self.gate.on_permission, self.gate.asks_later) = (Some(Callback::new(handler)), false);
        self
    }

    /// Stores each question and ends the turn [`Waiting`](crate::TurnStatus::Waiting), in place of
    /// [`on_permission`](Self::on_permission). Any process can then [`answer`](crate::Agent::answer).
    pub fn on_permission_later(mut self) -> Self {
        (self.gate.on_permission, self.gate.asks_later) = (None, true);
        self
    }

    /// Asks `instruction` for the system instruction at the start of each turn. If it fails, so does
    /// the turn. A provider's prompt cache hits only while the text stays the same.
    pub fn system_with<F>(mut self, instruction: impl Fn() -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, BoxError>> + Send + 'static,
    {
        self.generation.system_source = Some(Callback::new(move |()| instruction()));
        self
    }

    /// Sets how long a question waits for its answer. 7 days by default.
    pub fn pending_timeout(mut self, timeout: Duration) -> Self {
        self.gate.pending_timeout = Some(timeout);
        self
    }

    /// Sets the questions that guards and transitions may name, and the judge's window and timeout.
    pub fn decisions(mut self, decisions: Decisions) -> Self {
        self.gate.decisions = decisions;
        self
    }

    /// Has `model` judge consent and answer the questions, instead of the model of the
    /// [decisions](Self::decisions) or, if they have none, Gemini's Decisions API.
    pub fn decision_model(mut self, model: Arc<dyn DecisionModel>) -> Self {
        self.judge = Some(JudgeChoice::Own(model));
        self
    }

    /// Has the model of `judge` judge consent and answer the questions, on the provider and with
    /// the credentials of that configuration. Its other settings are not used.
    pub fn chat_judge(mut self, judge: Self) -> Self {
        self.judge = Some(JudgeChoice::Chat(judge.generation.model));
        self.judge_place = JudgePlace { kind: None, own: judge.provider, is_whole: true };
        self
    }

    /// Tells the judge what it needs to know about a call that waits for consent, and cannot see
    /// in the conversation: the user's own time zone, say, or what an id stands for.
    ///
    /// If `facts` fails or takes over 30 s, consent is unsure.
    pub fn consent_facts<F>(mut self, facts: impl Fn(ToolCall) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, BoxError>> + Send + 'static,
    {
        self.gate.facts = Some(Callback::new(facts));
        self
    }

    /// Takes the conversation through stages.
    pub fn flow(mut self, flow: Flow) -> Self {
        self.gate.flow = Some(flow);
        self
    }

    /// Has `router` pick the model and thinking level of each turn from its prompt.
    ///
    /// A level above the configured one is lowered to it, and an override that was set by hand
    /// wins. If the router fails or takes over 30 s, the turn uses the configured values.
    pub fn router<F>(mut self, router: impl Fn(Prompt) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<Overrides, BoxError>> + Send + 'static,
    {
        self.generation.router = Some(Callback::new(router));
        self
    }

    /// Adds hooks, after any added earlier.
    pub fn hooks(mut self, hooks: Hooks) -> Self {
        self.hooks.extend(hooks);
        self
    }

    /// Names the conversation, so that it can be found in the store again. A UUID by default.
    pub fn id(mut self, id: impl Into<String>) -> Self {
        self.id = Some(id.into());
        self
    }

    /// Keeps the conversation in `store`, and continues it if it is there already.
    pub fn store(mut self, store: impl Store + 'static) -> Self {
        self.store = Some(Arc::new(store));
        self
    }

    /// Starts from [`history_bytes`](crate::Connection::history_bytes). With a store, the id must
    /// be new to it. Like a fork, it has no question open.
    pub fn history(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.history = Some(Initial::Copy(bytes.into()));
        self
    }

    /// Makes the checks that opening makes, apart from whether there is a key.
    pub fn check(&self) -> Result<()> {
        self.resolve().map(drop)
    }

    /// Checks the settings, and gives what the turn loop works with.
    pub(crate) fn resolve(&self) -> Result<(Endpoint, Generation)> {
        let resolved = self.provider.resolve(self.generation.clone())?;
        self.check_for_any_backend()?;
        self.provider.check_tools(&self.gate.tools).map(|()| resolved)
    }

    /// Leaves the model alone, since an agent names its models as it likes.
    pub(crate) fn check_for_any_backend(&self) -> Result<()> {
        self.provider.endpoint("")?;
        self.generation.check()?;
        self.check_judge()?;
        self.gate.check()
    }

    /// The [decisions](Self::decisions) with the judge that a conversation would give them, for
    /// use on their own.
    pub fn hosted_decisions(&self, host: &Host) -> Result<Decisions> {
        Ok(self.gate.decisions.clone().hosted(host.clone(), self.judge(host)?))
    }

    /// All that one conversation has to hide. Its endpoint adds the tokens that it gets later.
    pub(crate) fn gather_secrets(&mut self) -> Secrets {
        let secrets = self.secrets.with(&self.provider.access.fixed_secrets());
        secrets.add_all(&self.judge_place.own.access.fixed_secrets());
        self.gate.tools.iter().for_each(|tool| secrets.add_all(&tool.secrets));
        self.provider.access.tokens = Some(secrets.clone());
        secrets
    }

    pub(crate) fn model_and_thinking(&self) -> (Option<String>, Option<ThinkingLevel>) {
        (
            Some(self.generation.model.clone()).filter(|name| !name.is_empty()),
            self.generation.thinking,
        )
    }

    /// The first setting that means nothing to an agent which calls its own model.
    pub(crate) fn api_only_setting(&self) -> Option<&'static str> {
        let (own, default) = (&self.generation, Generation::default());
        let settings = [
            (own.system.is_some() || own.system_source.is_some(), "a system instruction"),
            (!self.gate.tools.is_empty(), "tools"),
            (!own.builtin_tools.is_empty(), "built-in tools"),
            (own.include_thoughts.is_some(), "whether to include thoughts"),
            (own.max_output_tokens.is_some(), "a cap on output tokens"),
            (own.response_schema.is_some(), "a response schema"),
            (!own.extra_body.is_empty(), "extra request fields"),
            (own.max_rounds != default.max_rounds, "a cap on tool rounds"),
            (own.compaction != default.compaction, "compaction"),
            (own.retry != default.retry, "retries"),
            (own.router.is_some(), "a router"),
        ];
        settings.into_iter().find_map(|(is_set, name)| is_set.then_some(name))
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Config")
            .field("id", &self.id)
            .field("provider", &self.provider.kind)
            .field("model", &self.generation.model)
            .field("thinking", &self.generation.thinking)
            .field("tools", &self.gate.tools)
            .finish_non_exhaustive()
    }
}
