//! Which tools there are, and which rule each call falls under.

use serde::Deserialize;

use crate::{ErrorKind, PermissionRequest, Result, Tool, sync::Callback};

/// Who decides whether a tool's calls run.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Rule {
    /// They run.
    Allow,
    /// They are refused.
    Deny,
    /// A person is asked each time. With nobody to ask, they are refused.
    Ask,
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

#[derive(Clone, Debug, Default)]
pub(crate) struct Gate {
    pub tools: Vec<Tool>,
    /// By a tool's name, or by a prefix that ends in `*`.
    pub rules: Vec<(String, Rule)>,
    pub on_permission: Option<Callback<PermissionRequest, Verdict>>,
}

impl Gate {
    pub fn check(&self) -> Result<()> {
        for (index, tool) in self.tools.iter().enumerate() {
            tool.check_declaration()?;
            if self.tools[..index].iter().any(|earlier| earlier.name() == tool.name()) {
                let message = format!("two tools are named `{}`; rename one", tool.name());
                return Err(ErrorKind::Config.because(message));
            }
        }
        // A misspelt `deny` would otherwise protect nothing, and nobody would know.
        for (pattern, _) in &self.rules {
            let prefix = pattern.strip_suffix('*');
            if prefix.is_none_or(|prefix| prefix.contains('*')) && self.tool(pattern).is_none() {
                return Err(ErrorKind::Config.because(format!(
                    "the rule for `{pattern}` names no tool; use a prefix that ends in `*`, \
                     or one of: {}",
                    self.names()
                )));
            }
        }
        Ok(())
    }

    pub fn tool(&self, name: &str) -> Option<&Tool> {
        self.tools.iter().find(|tool| tool.name() == name)
    }

    /// The tool, or what to tell a model that made the name up.
    pub fn find(&self, name: &str) -> Result<&Tool, String> {
        self.tool(name).ok_or_else(|| format!("There is no tool `{name}`. Tools: {}", self.names()))
    }

    /// The most specific rule: one for its name, then its own, then the longest prefix.
    pub fn rule<'a>(&'a self, tool: &'a Tool) -> &'a Rule {
        let by_name = self.rules.iter().rfind(|(pattern, _)| pattern == tool.name());
        let covers =
            |pattern: &str| pattern.strip_suffix('*').is_some_and(|p| tool.name().starts_with(p));
        let by_prefix = self.rules.iter().filter(|(pattern, _)| covers(pattern));
        let by_prefix = by_prefix.max_by_key(|(pattern, _)| pattern.len());
        let rule = by_name.map(|(_, rule)| rule).or(tool.rule.as_ref());
        rule.or(by_prefix.map(|(_, rule)| rule)).unwrap_or(&Rule::Allow)
    }

    fn names(&self) -> String {
        match self.tools.is_empty() {
            true => "(none)".into(),
            false => self.tools.iter().map(Tool::name).collect::<Vec<_>>().join(", "),
        }
    }
}
