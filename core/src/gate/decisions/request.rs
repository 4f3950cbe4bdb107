//! Puts a round's questions to the model, within its deadline.

use std::time::Duration;

use super::{Decisions, Judge, model::DEFAULT_TIMEOUT};
use crate::{
    Answers, DecisionRequest, Error, ErrorKind, Result, Usage,
    host::in_words,
    util::sync::{before, catch_panic},
};

/// A call that the user agreed to is worth a wait. Other questions hold up every message.
const CONSENT_TIMEOUT: Duration = Duration::from_secs(10);
const CONSENT_RETRY_DELAYS_MS: [u64; 3] = [200, 600, 1_800];

impl Decisions {
    pub(super) fn timeout(&self, is_for_consent: bool) -> Duration {
        let default = self.model().map_or(DEFAULT_TIMEOUT, |model| model.default_timeout());
        self.timeout.unwrap_or(if is_for_consent { default.max(CONSENT_TIMEOUT) } else { default })
    }

    /// Gives the answers, and how long they took.
    pub(super) async fn request(
        &self,
        request: DecisionRequest,
        is_for_consent: bool,
    ) -> (Result<(Answers, Usage)>, Duration) {
        let Some(judge) = &self.judge else {
            let problem = "these decisions have no model; give them one, or a conversation";
            return (Err(ErrorKind::Config.because(problem)), Duration::ZERO);
        };
        let (start, timeout) = (judge.clock.now(), self.timeout(is_for_consent));
        let elapsed = || judge.clock.now().saturating_sub(start);
        let attempts = async {
            let mut delays = CONSENT_RETRY_DELAYS_MS.into_iter().filter(|_| is_for_consent);
            loop {
                let error = match judge.decide(request.clone()).await {
                    Err(error) if may_pass(&error) => error,
                    result => return result,
                };
                let asked = error.retry_after().unwrap_or_default();
                match delays.next().map(|ms| asked.max(Duration::from_millis(ms))) {
                    Some(delay) if delay < timeout.saturating_sub(elapsed()) => {
                        judge.clock.sleep(delay).await
                    }
                    _ => return Err(error),
                }
            }
        };
        let answers = before(judge.clock.sleep(timeout), attempts).await.unwrap_or_else(|| {
            Err(ErrorKind::Timeout.because(format!(
                "the decision model did not answer in {}; try again, or raise the timeout",
                in_words(timeout)
            )))
        });
        (answers, elapsed())
    }
}

impl Judge {
    async fn decide(&self, request: DecisionRequest) -> Result<(Answers, Usage)> {
        match catch_panic(async { self.model.decide_with_usage(request).await }).await {
            Ok(Ok(answers)) => Ok(answers),
            Ok(Err(error)) => Err(match error.downcast::<Error>() {
                Ok(own) => *own,
                Err(other) => ErrorKind::Server.because(other.to_string()),
            }),
            Err(panic) => Err(ErrorKind::Server.because(format!("the decision model {panic}"))),
        }
    }
}

fn may_pass(error: &Error) -> bool {
    use ErrorKind::{BadReply, Network, RateLimit, Server, Timeout};
    matches!(error.kind(), BadReply | Network | RateLimit | Server | Timeout)
}
