//! Who answers the questions.

use std::{collections::BTreeMap, fmt, time::Duration};

use async_trait::async_trait;

use crate::{Answer, BoxError, Conversation, Question, Usage};

pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(2);

/// Answers by question id.
pub type Answers = BTreeMap<String, Answer>;

/// A model that answers typed questions about a conversation: the judge.
#[async_trait]
pub trait DecisionModel: Send + Sync {
    /// The model's name.
    fn model_id(&self) -> &str;

    /// Answers the questions. Any that are left out count as unsure.
    async fn decide(&self, request: DecisionRequest) -> Result<Answers, BoxError>;

    /// The same, with the tokens that it took. By default none are counted.
    async fn decide_with_usage(
        &self,
        request: DecisionRequest,
    ) -> Result<(Answers, Usage), BoxError> {
        Ok((self.decide(request).await?, Usage::default()))
    }

    /// How long it gets unless [`Decisions::with_timeout`](crate::Decisions::with_timeout) says.
    fn default_timeout(&self) -> Duration {
        DEFAULT_TIMEOUT
    }
}

/// What a [`DecisionModel`] is asked.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DecisionRequest {
    /// The recent turns, clipped to size.
    pub conversation: Conversation,
    /// The questions by id. That of a consent question is `confirmed:` and the tool's name.
    pub questions: BTreeMap<String, Question>,
}

impl DecisionRequest {
    /// A request to put to a model directly.
    pub fn new(conversation: Conversation, questions: BTreeMap<String, Question>) -> Self {
        Self { conversation, questions }
    }

    /// Gives every question the same answer.
    pub fn answer_all(&self, answer: Answer) -> Answers {
        self.questions.keys().map(|id| (id.clone(), answer.clone())).collect()
    }
}

/// A [`DecisionModel`] that is a closure, for your own tests.
///
/// ```
/// use turnkeep_core::{Answer, DecisionModel, MockDecisionModel};
///
/// let always_yes = MockDecisionModel::new(|request| Ok(request.answer_all(Answer::boolean(0.99))));
/// assert_eq!(always_yes.model_id(), "mock");
/// ```
pub struct MockDecisionModel(Box<Decide>);

type Decide = dyn Fn(&DecisionRequest) -> Result<Answers, BoxError> + Send + Sync;

impl MockDecisionModel {
    /// A model that answers with `decide`.
    pub fn new(
        decide: impl Fn(&DecisionRequest) -> Result<Answers, BoxError> + Send + Sync + 'static,
    ) -> Self {
        Self(Box::new(decide))
    }
}

#[async_trait]
impl DecisionModel for MockDecisionModel {
    fn model_id(&self) -> &str {
        "mock"
    }

    async fn decide(&self, request: DecisionRequest) -> Result<Answers, BoxError> {
        (self.0)(&request)
    }
}

impl fmt::Debug for MockDecisionModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MockDecisionModel").finish_non_exhaustive()
    }
}
