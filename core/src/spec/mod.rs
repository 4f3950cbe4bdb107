//! An agent described as data, the same on every host.
//!
//! These are the JavaScript options without their functions, and the keys of an agent file. Names
//! are camelCase; snake_case is read too. An unknown key is an error.

pub(crate) mod decisions;
mod named;

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use self::{decisions::DecisionSpec, decisions::JudgeSpec, named::Named, named::entries};
use crate::{
    Api, BoxError, BuiltinTool, Compaction, Config, ErrorKind, ProviderKind, Result, Retry, Rule,
    ThinkingLevel, Tool, ToolContext,
    gate::flow::{Flow, Guard},
    util::build::{IS_FULL, read_in_full},
};

/// The settings of an agent, apart from its credentials, store and functions.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AgentSpec {
    /// Who serves the model. `gemini` by default.
    provider: Option<ProviderKind>,
    /// The model, or several in the order to fall back on. `gemini-flash-latest` on Gemini.
    #[cfg_attr(feature = "typescript", ts(type = "string | readonly string[]", optional))]
    model: Option<Models>,
    /// The Google Cloud project, for `vertex`.
    project: Option<String>,
    /// Its location. `global` by default.
    location: Option<String>,
    /// How many tokens the model's context holds. For Ollama, 4,096 by default.
    #[serde(alias = "context_window")]
    context_window: Option<u64>,
    /// Where requests go instead of the provider's server, such as a proxy that adds the key.
    #[serde(alias = "base_url")]
    base_url: Option<String>,
    /// Which of Google's APIs is used.
    api: Option<Api>,
    /// Headers added to every request.
    #[cfg_attr(feature = "typescript", ts(type = "Record<string, string>", optional))]
    headers: Option<Headers>,
    /// The system instruction.
    system: Option<String>,
    /// How hard the model thinks. Without it, the model uses its own default.
    thinking: Option<ThinkingLevel>,
    /// Whether to ask for `thought` steps. By default, only when `thinking` is set.
    #[serde(alias = "include_thoughts")]
    include_thoughts: Option<bool>,
    /// The cap on each reply, thoughts included.
    #[serde(alias = "max_output_tokens")]
    max_output_tokens: Option<u32>,
    /// A JSON Schema for the answer, which is then checked and parsed into the turn's `output`.
    #[serde(alias = "response_schema")]
    response_schema: Option<Value>,
    /// Tools that run on Google's side.
    #[serde(alias = "builtin_tools")]
    builtin_tools: Option<Vec<BuiltinTool>>,
    /// turnkeep's own tools, with which the model manages its context.
    #[serde(alias = "context_tools")]
    context_tools: Option<Vec<ContextTool>>,
    /// Fields laid over each request, such as `safetySettings`.
    #[serde(alias = "extra_body")]
    extra_body: Option<Map<String, Value>>,
    /// After how many rounds of tool calls a turn ends `truncated`. 32 by default.
    #[serde(alias = "max_rounds")]
    max_rounds: Option<u32>,
    /// How long a request may go without a byte. 300,000 by default.
    #[serde(alias = "stall_timeout_ms")]
    stall_timeout_ms: Option<u64>,
    /// How long a question waits for its answer. 7 days by default.
    #[serde(alias = "pending_timeout_ms")]
    pending_timeout_ms: Option<u64>,
    /// How passing faults are retried.
    retry: Option<RetrySpec>,
    /// When older turns are summarised, or `false` for only on request.
    #[cfg_attr(feature = "typescript", ts(type = "boolean | CompactionSpec", optional))]
    compaction: Option<CompactionSwitch>,
    /// The application's tools, by name.
    #[cfg_attr(feature = "typescript", ts(type = "Record<string, ToolSpec>", optional))]
    tools: Option<Named<ToolSpec>>,
    /// Rules by a tool's name or by `prefix*`. A name beats the tool's own rule, which beats a
    /// prefix. No rule lifts a tool's own guard.
    #[cfg_attr(feature = "typescript", ts(type = "Record<string, Rule>", optional))]
    rules: Option<Named<Rule>>,
    /// The questions that guards and transitions may name, by id.
    #[cfg_attr(feature = "typescript", ts(type = "Record<string, DecisionSpec>", optional))]
    #[serde(default, deserialize_with = "read_in_full")]
    decisions: Option<Named<DecisionSpec>>,
    /// Who judges consent and answers the questions. Gemini's Decisions API by default.
    #[serde(default, deserialize_with = "read_in_full")]
    judge: Option<JudgeSpec>,
    /// The stages that the conversation goes through.
    #[serde(default, deserialize_with = "read_in_full")]
    flow: Option<Flow>,
}

/// Their names, with commas between.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Value")]
struct Models(String);

impl TryFrom<Value> for Models {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let names = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
        let names: Option<Vec<_>> = names.iter().map(Value::as_str).collect();
        names.map(|names| Self(names.join(","))).ok_or("expected a string, or a list of strings")
    }
}

impl AgentSpec {
    /// Lays these settings over `config`. `tool` makes each tool, by way of [`ToolSpec::tool`].
    ///
    /// ```
    /// use serde_json::json;
    /// use turnkeep_core::{Config, spec::AgentSpec};
    ///
    /// # fn main() -> Result<(), turnkeep_core::BoxError> {
    /// let spec: AgentSpec = serde_json::from_value(json!({
    ///     "system": "Be brief.",
    ///     "tools": { "echo": { "description": "Says it back" } },
    /// }))?;
    /// let config = spec.apply(Config::new(), |name, spec| {
    ///     spec.tool(name, |args, _context| async { Ok(args) })
    /// })?;
    /// assert!(format!("{config:?}").contains("echo"));
    /// # Ok(()) }
    /// ```
    pub fn apply(
        self,
        mut config: Config,
        mut tool: impl FnMut(&str, &ToolSpec) -> Result<Tool>,
    ) -> Result<Config> {
        config = set(config, self.provider, Config::provider);
        config = set(config, self.model.map(|models| models.0), Config::model);
        config = set(config, self.project, Config::project);
        config = set(config, self.location, Config::location);
        config = set(config, self.context_window, Config::context_window);
        config = set(config, self.base_url, Config::base_url);
        config = set(config, self.api, Config::api);
        config = set(config, self.system, Config::system);
        config = set(config, self.thinking, Config::thinking);
        config = set(config, self.include_thoughts, Config::include_thoughts);
        config = set(config, self.max_output_tokens, Config::max_output_tokens);
        config = set(config, self.response_schema, Config::response_schema);
        config = set(config, self.extra_body, Config::extra_body);
        config = set(config, self.max_rounds, Config::max_rounds);
        config =
            set(config, self.stall_timeout_ms.map(Duration::from_millis), Config::stall_timeout);
        config = set(
            config,
            self.pending_timeout_ms.map(Duration::from_millis),
            Config::pending_timeout,
        );
        config = set(config, self.retry.map(RetrySpec::retry), Config::retry);
        config = set(config, self.compaction.map(|switch| switch.0), Config::compaction);
        config = self.builtin_tools.into_iter().flatten().fold(config, Config::builtin_tool);
        for (name, value) in entries(self.headers.map(|headers| headers.0)) {
            config = config.header(name, value);
        }
        for (name, spec) in entries(self.tools) {
            config = config.tool(tool(&name, &spec)?);
        }
        for own in self.context_tools.into_iter().flatten() {
            config = config.tool(match own {
                ContextTool::ClearContext => Tool::clear_context(),
                ContextTool::CompactContext => Tool::compact_context(),
            });
        }
        for (pattern, rule) in entries(self.rules) {
            config = config.rule(pattern, rule);
        }
        if !IS_FULL {
            return Ok(config);
        }
        for (id, spec) in entries(self.decisions) {
            config.gate.decisions = spec.add_to(config.gate.decisions, &id)?;
        }
        config = set(config, self.flow, Config::flow);
        match self.judge {
            Some(judge) => judge.apply(config),
            None => Ok(config),
        }
    }
}

/// A tool, apart from its function.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ToolSpec {
    /// What the model is told that it does.
    description: String,
    /// A JSON Schema for the object of its arguments. None by default.
    parameters: Option<Value>,
    /// Who decides whether a call runs. `allow` by default.
    #[cfg_attr(feature = "typescript", ts(type = "Rule", optional))]
    rule: Option<Rule>,
    /// Lets a call run only when this guard holds. `confirmed` asks for the user's consent.
    #[cfg_attr(feature = "typescript", ts(type = "Guard", optional))]
    when: Option<Guard>,
    /// What happens to a call whose guard is neither true nor false. `refuse` by default.
    unsure: Option<Unsure>,
    /// The role, such as `staff`, whose answer each admitted call waits for.
    approver: Option<String>,
    /// The sentence that a person sees, with `{argument}` for a value. For agent files only.
    #[cfg_attr(feature = "typescript", ts(skip))]
    describe: Option<String>,
    /// Lets it run once in the whole conversation, whatever is rewound or cleared.
    once: Option<bool>,
    /// The program that runs it, and its arguments. For agent files only.
    #[cfg_attr(feature = "typescript", ts(skip))]
    command: Option<Vec<String>>,
    /// Promises that it changes nothing, so that its calls may run side by side.
    #[serde(alias = "read_only")]
    read_only: Option<bool>,
    /// How long a call may take before it is recorded `unknown`. 600,000 by default.
    #[serde(alias = "timeout_ms")]
    timeout_ms: Option<u64>,
}

/// What happens to a call whose guard is unknown.
#[derive(Clone, Copy, Debug, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub(crate) enum Unsure {
    Refuse,
    Ask,
}

impl ToolSpec {
    /// The program that is to run it, and its arguments. A host that cannot start programs must
    /// refuse a tool that has one.
    pub fn command(&self) -> Option<&[String]> {
        self.command.as_deref()
    }

    /// The sentence that an agent file gives for a call, and the parameters that it may name.
    pub fn describe(&self) -> Option<(&str, &Value)> {
        Some((self.describe.as_deref()?, self.parameters.as_ref().unwrap_or(&Value::Null)))
    }

    /// The tool that this describes, running `function`.
    pub fn tool<F>(
        &self,
        name: &str,
        function: impl Fn(Value, ToolContext) -> F + Send + Sync + 'static,
    ) -> Result<Tool>
    where
        F: Future<Output = Result<Value, BoxError>> + Send + 'static,
    {
        let parameters = self.parameters.clone().unwrap_or_else(|| json!({"type": "object"}));
        let mut tool = Tool::new(name, &self.description, parameters, function);
        let guard = match (self.when.clone(), self.unsure) {
            (None, Some(_)) => {
                let message = format!("tools.{name}.unsure: it needs a guard in `when`");
                return Err(ErrorKind::Config.because(message));
            }
            (Some(guard), Some(Unsure::Ask)) => Some(Rule::WhenOrAsk(guard)),
            (guard, _) => guard.map(Rule::When),
        };
        tool = self.rule.clone().into_iter().chain(guard).fold(tool, Tool::rule);
        tool.approver.clone_from(&self.approver);
        tool.is_once = self.once.unwrap_or(false);
        tool = set(tool, self.timeout_ms.map(Duration::from_millis), Tool::timeout);
        tool.is_read_only = self.read_only.unwrap_or(false);
        tool.check_declaration()?;
        Ok(tool)
    }
}

/// One of turnkeep's own tools.
#[derive(Clone, Copy, Debug, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
pub(crate) enum ContextTool {
    ClearContext,
    CompactContext,
}

/// How network errors, stalls, 408, 409, 429, 5xx, and empty or malformed replies are retried.
#[derive(Clone, Copy, Debug, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct RetrySpec {
    /// The number of attempts, the first included. 5 by default.
    attempts: Option<u32>,
    /// The first wait, which then doubles. 1,000 by default.
    #[serde(alias = "initial_delay_ms")]
    initial_delay_ms: Option<u64>,
    /// The longest wait. When the server asks for more, the turn fails at once. 90,000 by default.
    #[serde(alias = "max_delay_ms")]
    max_delay_ms: Option<u64>,
}

impl RetrySpec {
    fn retry(self) -> Retry {
        let mut retry = set(Retry::new(), self.attempts, Retry::attempts);
        retry = set(retry, self.initial_delay_ms.map(Duration::from_millis), Retry::initial_delay);
        set(retry, self.max_delay_ms.map(Duration::from_millis), Retry::max_delay)
    }
}

/// When older turns are summarised.
#[derive(Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase", deny_unknown_fields, expecting = "false, or compaction settings")]
pub(crate) struct CompactionSpec {
    /// The size of the context, in tokens, past which it is compacted. 128,000 by default.
    threshold: Option<u64>,
    /// How many of the newest turns may stay verbatim. 4 by default.
    #[serde(alias = "keep_turns")]
    keep_turns: Option<usize>,
}

/// `true`, `false` or a [`CompactionSpec`]. An untagged enum would hide which key is wrong.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Value")]
struct CompactionSwitch(Compaction);

impl TryFrom<Value> for CompactionSwitch {
    type Error = crate::Error;

    fn try_from(value: Value) -> Result<Self> {
        let spec: CompactionSpec = match value {
            Value::Bool(is_on) => {
                return Ok(Self(if is_on { Compaction::new() } else { Compaction::off() }));
            }
            value => crate::util::json::from_value(&value)
                .map_err(|error| ErrorKind::Config.because(error.cause()))?,
        };
        let compaction = set(Compaction::new(), spec.threshold, Compaction::threshold);
        Ok(Self(set(compaction, spec.keep_turns, Compaction::keep_turns)))
    }
}

/// Their values may be credentials, which `Debug` must not show.
#[derive(Clone, Deserialize)]
#[serde(transparent)]
struct Headers(Named<String>);

impl std::fmt::Debug for Headers {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.0.names()).finish()
    }
}

/// Calls a builder's `setter` if there is a value for it.
// Inlined, each call would copy the builder field by field.
#[inline(never)]
fn set<B, T>(builder: B, value: Option<T>, setter: fn(B, T) -> B) -> B {
    match value {
        Some(value) => setter(builder, value),
        None => builder,
    }
}
