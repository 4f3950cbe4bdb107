//! Which tools there are, and which rule each call falls under.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::flow::{self, Confirmed, Flow, Guard};
use crate::{
    Decisions, ErrorKind, PermissionRequest, Result, Tool, ToolCall, util::sync::Callback,
};

/// The kinds of call that an ACP agent makes, as rules and stages name them.
pub(crate) const PEER_TOOLS: [(&str, &str); 10] = [
    ("acp:read", "Lets a coding agent read files"),
    ("acp:edit", "Lets a coding agent change files"),
    ("acp:delete", "Lets a coding agent delete files"),
    ("acp:move", "Lets a coding agent move or rename files"),
    ("acp:search", "Lets a coding agent search"),
    ("acp:execute", "Lets a coding agent run a command"),
    ("acp:think", "Lets a coding agent think or plan"),
    ("acp:fetch", "Lets a coding agent fetch something from the network"),
    ("acp:switch_mode", "Lets a coding agent change its own mode"),
    ("acp:other", "Lets a coding agent use one of its tools"),
];

/// Who decides whether a tool's calls run.
///
/// As JSON it is `"allow"`, `"deny"`, `"ask"`, `{ "when": guard }` with an optional
/// `"unsure": "ask"`, `{ "paths": […] }` or `{ "commands": […] }`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
#[non_exhaustive]
pub enum Rule {
    /// They run.
    Allow,
    /// They are refused.
    Deny,
    /// A person is asked each time. With nobody to ask, they are refused.
    Ask,
    /// They run when the guard holds.
    When(Guard),
    /// They run when the guard holds. When it is unknown, a person is asked.
    WhenOrAsk(Guard),
    /// A coding agent's call runs if all its files are among these, such as `src` or `docs/*.md`.
    /// Any other is refused.
    Paths(Vec<String>),
    /// A coding agent's command runs if it is one of these, such as `npm test` or `git log *`.
    /// Any other is refused.
    Commands(Vec<String>),
}

impl Rule {
    pub(crate) fn guard(&self) -> Option<&Guard> {
        match self {
            Self::When(guard) | Self::WhenOrAsk(guard) => Some(guard),
            _ => None,
        }
    }

    fn is_on_targets(&self) -> bool {
        matches!(self, Self::Paths(_) | Self::Commands(_))
    }
}

impl TryFrom<Value> for Rule {
    type Error = String;

    fn try_from(json: Value) -> Result<Self, String> {
        for (key, rule) in [("paths", Self::Paths as fn(_) -> _), ("commands", Self::Commands)] {
            let Some(list) = json.get(key) else { continue };
            let is_alone = json.as_object().is_some_and(|rule| rule.len() == 1);
            let texts = list
                .as_array()
                .filter(|_| is_alone)
                .and_then(|list| list.iter().map(|text| text.as_str().map(String::from)).collect());
            return texts.map(rule).ok_or_else(|| {
                format!("`{key}` takes a list of strings, and no other key beside it")
            });
        }
        let unknown_key = json
            .as_object()
            .and_then(|rule| rule.keys().find(|key| *key != "when" && *key != "unsure"));
        match (json.as_str(), json.get("when"), json.get("unsure")) {
            (Some("allow"), ..) => Ok(Self::Allow),
            (Some("deny"), ..) => Ok(Self::Deny),
            (Some("ask"), ..) => Ok(Self::Ask),
            (Some(other), ..) => Err(format!("unknown variant `{other}`, expected one of `allow`, `deny`, `ask`")),
            _ if unknown_key.is_some() => Err(format!("unknown field `{}`, expected one of `when`, `unsure`, `paths`, `commands`", unknown_key.map_or("", |key| key))),
            (_, Some(guard), Some(unsure)) if unsure == "ask" => guard.clone().try_into().map(Self::WhenOrAsk),
            (_, Some(guard), unsure) if unsure.is_none_or(|unsure| unsure == "refuse") => guard.clone().try_into().map(Self::When),
            _ => Err("a rule is \"allow\", \"deny\", \"ask\", or { when, unsure: \"refuse\" or \"ask\" }".into()),
        }
    }
}

/// The answer of a hook or a person.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Go ahead.
    Allow,
    /// Do not, for this reason. The model reads the reason for a refused call.
    Refuse(String),
}

impl From<bool> for Verdict {
    fn from(is_allowed: bool) -> Self {
        if is_allowed { Self::Allow } else { Self::refuse("it was not approved.") }
    }
}

impl Verdict {
    /// A refusal for `reason`.
    pub fn refuse(reason: impl Into<String>) -> Self {
        Self::Refuse(reason.into())
    }

    pub(crate) fn into_result(self) -> Result<(), String> {
        match self {
            Self::Allow => Ok(()),
            Self::Refuse(reason) => Err(reason),
        }
    }
}

/// All that the rules ask of one tool's calls.
pub(crate) struct Policy {
    pub is_denied: bool,
    pub guard: Option<Guard>,
    /// Whether a person has to approve each call, on top of any guard.
    pub asks: bool,
    /// Whether a person may approve a call whose guard is neither true nor false.
    pub asks_if_unsure: bool,
    /// A rule on paths or commands, which only the host of a coding agent can apply.
    pub on_targets: Option<Rule>,
}

impl Policy {
    pub fn consent(&self) -> Option<&Confirmed> {
        self.guard.as_ref()?.consent()
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Gate {
    pub tools: Vec<Tool>,
    /// By a tool's name, or by a prefix that ends in `*`.
    pub rules: Vec<(String, Rule)>,
    pub on_permission: Option<Callback<PermissionRequest, Verdict>>,
    /// What `on_permission` says to every call, if no person is behind it.
    pub standing_answer: Option<bool>,
    /// Whether a question is stored and the turn ends, in place of `on_permission`.
    pub asks_later: bool,
    pub pending_timeout: Option<Duration>,
    pub decisions: Decisions,
    pub facts: Option<Callback<ToolCall, String>>,
    pub flow: Option<Flow>,
}

impl Gate {
    pub fn check(&self) -> Result<()> {
        for (index, tool) in self.tools.iter().enumerate() {
            tool.check_declaration()?;
            tool.check_schema()?;
            if self.tools[..index].iter().any(|earlier| earlier.name() == tool.name()) {
                let message = format!("two tools are named `{}`; rename one", tool.name());
                return Err(ErrorKind::Config.because(message));
            }
            if self.policy(tool).on_targets.is_some() {
                return Err(ErrorKind::Config.because(format!(
                    "`paths` and `commands` are for a coding agent's calls, not for `{}`",
                    tool.name()
                )));
            }
        }
        // A misspelt `deny` would otherwise protect nothing, and nobody would know.
        for (pattern, _) in &self.rules {
            let prefix = pattern.strip_suffix('*');
            if prefix.is_none_or(|prefix| prefix.contains('*')) && !self.knows(pattern) {
                return Err(ErrorKind::Config.because(format!(
                    "the rule for `{pattern}` names no tool; use a prefix that ends in `*`, \
                     or one of: {}",
                    self.names()
                )));
            }
        }
        if self.pending_timeout.is_some_and(|timeout| timeout.is_zero()) {
            return Err(ErrorKind::Config.because("the timeout for questions must be above zero"));
        }
        flow::check::check(self)
    }

    /// Whether `pattern` covers a tool. A coding agent's kinds of call count on every backend, so
    /// that one agent file serves them all.
    pub fn knows(&self, pattern: &str) -> bool {
        let names =
            self.tools.iter().map(Tool::name).chain(PEER_TOOLS.iter().map(|(name, _)| *name));
        names.into_iter().any(|name| covers(pattern, name))
    }

    /// Whether the application has set anything that can refuse a call.
    pub fn restricts(&self) -> bool {
        self.flow.is_some()
            || self.standing_answer == Some(false)
            || self.rules.iter().any(|(_, rule)| !matches!(rule, Rule::Allow))
    }

    pub fn uses_judge(&self) -> bool {
        !self.decisions.bank().is_empty() || self.consents().next().is_some()
    }

    /// Whether a judge is required. Consent that asks the user can do without a judge.
    pub fn needs_judge(&self) -> bool {
        !self.decisions.bank().is_empty() || self.consents().any(|confirmed| !confirmed.asks)
    }

    fn consents(&self) -> impl Iterator<Item = &Confirmed> {
        let own = self.tools.iter().flat_map(|tool| &tool.guards);
        own.chain(self.rules.iter().map(|(_, rule)| rule)).filter_map(|it| it.guard()?.consent())
    }

    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name() == name)
    }

    /// The tool, or what to tell a model that made the name up.
    pub fn find(&self, name: &str) -> Result<&Tool, String> {
        self.tool(name).ok_or_else(|| format!("There is no tool `{name}`. Tools: {}", self.names()))
    }

    /// The tool's own guards, and the most specific rule: one for its name, then its own, then the
    /// longest prefix.
    pub fn policy(&self, tool: &Tool) -> Policy {
        let by_name = self.rules.iter().rfind(|(pattern, _)| pattern == tool.name());
        let by_prefix = self.rules.iter().filter(|(pattern, _)| covers(pattern, tool.name()));
        let by_prefix = by_prefix.max_by_key(|(pattern, _)| pattern.len());
        let general = by_prefix.map_or(&tool.default_rule, |(_, rule)| rule);
        let rule = by_name.map(|(_, rule)| rule).or(tool.rule.as_ref());
        let rule = rule.or(tool.guards.is_empty().then_some(general));

        let rules = || tool.guards.iter().chain(rule);
        let mut guards = Vec::new();
        for guard in rules().filter_map(Rule::guard) {
            if !guards.contains(guard) {
                guards.push(guard.clone());
            }
        }
        Policy {
            is_denied: matches!(rule, Some(Rule::Deny)),
            asks: matches!(rule, Some(Rule::Ask)),
            asks_if_unsure: rules().any(|rule| matches!(rule, Rule::WhenOrAsk(_))),
            on_targets: rule.filter(|rule| rule.is_on_targets()).cloned(),
            guard: if guards.len() > 1 { Some(flow::all(guards)) } else { guards.pop() },
        }
    }

    fn names(&self) -> String {
        match self.tools.is_empty() {
            true => "(none)".into(),
            false => self.tools.iter().map(Tool::name).collect::<Vec<_>>().join(", "),
        }
    }
}

/// Whether `pattern`, a name or a prefix that ends in `*`, covers the tool called `name`.
pub(crate) fn covers(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
}
