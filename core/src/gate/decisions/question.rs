//! What is asked, and what is done with the answer.

use std::collections::BTreeSet;

use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::{
    State,
    util::json::{self, Object, object},
};

/// The name of the option that [`Decision::or_none`] adds.
pub(crate) const NONE: &str = "none_of_these";
const MAX_OPTIONS: usize = 255;
const OPTION_DESCRIPTION_BYTES: usize = 1_000;

/// A typed question about a conversation.
///
/// As JSON it is `{ type, instructions, criteria }`, where `criteria` is `{ true, false }` for a
/// boolean, descriptions by name for a choice, and a list of levels for a score.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Question {
    /// Yes or no.
    #[non_exhaustive]
    Boolean {
        /// The question.
        instructions: String,
        /// What `true` means and what `false` means.
        criteria: Option<(String, String)>,
    },
    /// One of several options.
    #[non_exhaustive]
    Choice {
        /// The question.
        instructions: String,
        /// The name and the description of each option.
        options: Vec<(String, String)>,
    },
    /// A place on a scale.
    #[non_exhaustive]
    Score {
        /// The question.
        instructions: String,
        /// The description of each level, from level 0 up.
        levels: Vec<String>,
    },
}

impl Question {
    /// A yes-or-no question.
    pub fn boolean(instructions: impl Into<String>) -> Self {
        Self::Boolean { instructions: instructions.into(), criteria: None }
    }

    /// Says what each answer of a boolean question means.
    ///
    /// # Panics
    /// If the question is a choice or a score, whose criteria are given when it is made.
    #[must_use]
    #[track_caller]
    pub fn when(self, true_means: impl Into<String>, false_means: impl Into<String>) -> Self {
        let Self::Boolean { instructions, .. } = self else {
            panic!("only a boolean question takes `when`");
        };
        Self::Boolean { instructions, criteria: Some((true_means.into(), false_means.into())) }
    }

    /// A choice among up to 255 options, each a name and a description.
    pub fn choice<N: Into<String>, D: Into<String>>(
        instructions: impl Into<String>,
        options: impl IntoIterator<Item = (N, D)>,
    ) -> Self {
        let options = options.into_iter().map(|(name, text)| (name.into(), text.into())).collect();
        Self::Choice { instructions: instructions.into(), options }
    }

    /// A score over 2 to 255 described levels, lowest first and numbered from 0.
    pub fn score<L: Into<String>>(
        instructions: impl Into<String>,
        levels: impl IntoIterator<Item = L>,
    ) -> Self {
        let levels = levels.into_iter().map(Into::into).collect();
        Self::Score { instructions: instructions.into(), levels }
    }

    /// The question in words.
    pub fn instructions(&self) -> &str {
        let (Self::Boolean { instructions, .. }
        | Self::Choice { instructions, .. }
        | Self::Score { instructions, .. }) = self;
        instructions
    }

    pub(crate) fn to_json(&self) -> Object {
        let (kind, criteria): (_, Option<Value>) = match self {
            Self::Boolean { criteria, .. } => {
                let both = |(yes, no): (String, String)| {
                    object([("true", yes.into()), ("false", no.into())])
                };
                ("boolean", criteria.clone().map(|criteria| both(criteria).into()))
            }
            Self::Choice { options, .. } => ("choice", Some(options.iter().cloned().collect())),
            Self::Score { levels, .. } => ("score", Some(levels.clone().into())),
        };
        let mut json =
            object([("type", kind.into()), ("instructions", self.instructions().into())]);
        json.extend(criteria.map(|criteria| ("criteria".into(), criteria)));
        json
    }

    fn check(&self) -> Result<(), String> {
        let is_blank = |text: &String| text.trim().is_empty();
        match self {
            _ if self.instructions().trim().is_empty() => Err("its instructions are blank".into()),
            Self::Score { levels, .. } if !(2..=MAX_OPTIONS).contains(&levels.len()) => {
                Err(format!("a score needs 2 to 255 levels, not {}", levels.len()))
            }
            Self::Score { levels, .. } if levels.iter().any(is_blank) => {
                Err("a level is blank".into())
            }
            Self::Choice { options, .. } if options.len() > MAX_OPTIONS => {
                Err(format!("a choice takes up to 255 options, not {}", options.len()))
            }
            Self::Choice { options, .. } => {
                let mut names = BTreeSet::new();
                match options.iter().find(|(name, _)| is_blank(name) || !names.insert(name.clone()))
                {
                    Some((name, _)) if is_blank(name) => Err("an option has a blank name".into()),
                    Some((name, _)) => Err(format!("two options are named `{name}`")),
                    None => Ok(()),
                }
            }
            _ => Ok(()),
        }
    }
}

impl Serialize for Question {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_json().serialize(serializer)
    }
}

/// A [`Question`], with how sure its answer must be and where that goes.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Decision {
    pub(crate) question: Question,
    threshold: Option<f64>,
    pub(crate) writes: Option<String>,
    pub(crate) none: Option<String>,
    pub(crate) options_from: Option<String>,
}

/// A question as it is put at one moment.
pub(crate) struct Posed {
    pub question: Question,
    /// For a choice, what `writes` stores for each option.
    pub values: Vec<Value>,
}

impl Decision {
    /// A decision with the default threshold: 0.85 for a boolean, 0.6 for a choice or a score.
    pub fn new(question: Question) -> Self {
        Self { question, threshold: None, writes: None, none: None, options_from: None }
    }

    /// Sets the certainty below which the outcome is `unsure`. A boolean's must be above 0.5.
    pub fn at_least(self, threshold: f64) -> Self {
        Self { threshold: Some(threshold), ..self }
    }

    /// Stores a sure answer in the state at `key`: the boolean, the whole option or the score.
    ///
    /// The value outlasts the turn, so guard consent with [`confirmed`](crate::confirmed), never
    /// with a written key.
    pub fn writes(self, key: impl Into<String>) -> Self {
        Self { writes: Some(key.into()), ..self }
    }

    /// Adds the option `none_of_these` to a choice. Picking it gives the outcome `none`.
    pub fn or_none(self, description: impl Into<String>) -> Self {
        Self { none: Some(description.into()), ..self }
    }

    /// Takes a choice's options from the state, whenever `path` leads to an array that has any.
    ///
    /// The path is a key with optional fields and indexes, such as `search.days[0].slots`. Strings
    /// and numbers name themselves; an object is named by its `id`, else `value`, else `name`.
    pub fn options_from(self, path: impl Into<String>) -> Self {
        Self { options_from: Some(path.into()), ..self }
    }

    /// The question.
    pub fn question(&self) -> &Question {
        &self.question
    }

    /// The certainty that an answer needs.
    pub fn threshold(&self) -> f64 {
        let is_boolean = matches!(self.question, Question::Boolean { .. });
        self.threshold.unwrap_or(if is_boolean { 0.85 } else { 0.6 })
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        self.with_options(None).question.check()?;
        let threshold = self.threshold();
        let problem = match &self.question {
            Question::Boolean { .. } if !(threshold > 0.5 && threshold <= 1.0) => {
                "a boolean's threshold must be above 0.5 and at most 1"
            }
            _ if !(0.0..=1.0).contains(&threshold) => "its threshold must be from 0 to 1",
            _ if self
                .writes
                .as_ref()
                .is_some_and(|key| key.is_empty() || super::is_reserved(key)) =>
            {
                "it cannot write an empty key, nor one that holds the answers themselves"
            }
            Question::Choice { options, .. }
                if options.is_empty() && self.options_from.is_none() =>
            {
                "a choice needs options, or a path to take them from"
            }
            Question::Choice { .. } => return Ok(()),
            _ if self.none.is_some() || self.options_from.is_some() => "only a choice has options",
            _ => return Ok(()),
        };
        Err(problem.into())
    }

    /// The question with the options that `state` now gives, or `None` for a choice that has none.
    pub(crate) fn pose(&self, state: &State) -> Result<Option<Posed>, String> {
        self.check()?;
        let found = self.options_from.as_ref().and_then(|path| state.at_path(path));
        let items = found.as_ref().and_then(Value::as_array).filter(|items| !items.is_empty());
        let options = items.map(|items| items.iter().map(option).collect()).transpose()?;
        let posed = self.with_options(options);
        posed.question.check()?;
        let is_choice = matches!(posed.question, Question::Choice { .. });
        Ok(Some(posed).filter(|posed| !is_choice || !posed.values.is_empty()))
    }

    fn with_options(&self, found: Option<Vec<((String, String), Value)>>) -> Posed {
        let (mut question, mut values) = (self.question.clone(), Vec::new());
        if let Question::Choice { options, .. } = &mut question {
            match found {
                Some(found) => (*options, values) = found.into_iter().unzip(),
                None => values = options.iter().map(|(name, _)| name.as_str().into()).collect(),
            }
            options.extend(self.none.clone().map(|description| (NONE.into(), description)));
        }
        Posed { question, values }
    }
}

impl From<Question> for Decision {
    fn from(question: Question) -> Self {
        Self::new(question)
    }
}

/// An item of an array in the state, as an option and its value.
fn option(item: &Value) -> Result<((String, String), Value), String> {
    let name_of = |value: &Value| match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    };
    let name = [item, &item["id"], &item["value"], &item["name"]].into_iter().find_map(name_of);
    let name =
        name.ok_or("an option is not a string, a number, or an object with an id, value or name")?;
    let description =
        item.as_object().map(|_| json::clip(&json::text(item), OPTION_DESCRIPTION_BYTES));
    Ok(((name, description.unwrap_or_default()), item.clone()))
}
