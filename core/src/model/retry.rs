//! When a failed request is made again.

use std::time::{Duration, UNIX_EPOCH};

use super::fault::Fault;
use crate::{
    Error,
    host::{in_words, millis},
    util::json,
};

/// How faults that may pass are retried: network errors, stalls, 408, 409, 429, 5xx, and empty
/// or malformed replies. An answer that one of them cuts off is continued, within the same attempts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Retry {
    pub(crate) attempts: u32,
    initial_delay: Duration,
    max_delay: Duration,
}

impl Retry {
    /// 5 attempts, with waits that double from 1 s, up to 90 s.
    pub fn new() -> Self {
        Self {
            attempts: 5,
            initial_delay: Duration::from_secs(1),
            max_delay: Duration::from_secs(90),
        }
    }

    /// Sets the number of attempts, the first included. 1 turns retries off.
    pub fn attempts(self, attempts: u32) -> Self {
        Self { attempts, ..self }
    }

    /// Sets the first wait. Each is shortened at random by up to half.
    pub fn initial_delay(self, initial_delay: Duration) -> Self {
        Self { initial_delay, ..self }
    }

    /// Sets the longest wait. When the server asks for more, the turn fails at once.
    pub fn max_delay(self, max_delay: Duration) -> Self {
        Self { max_delay, ..self }
    }

    /// Whether a wait that the server `asked` for is short enough to sit out.
    pub(crate) fn allows(&self, asked: Option<Duration>) -> bool {
        asked.is_none_or(|asked| asked <= self.max_delay)
    }

    /// The wait after the `failures`th fault, for which the server `asked` a delay or not.
    pub(crate) fn delay(
        &self,
        fault: &Fault,
        asked: Option<Duration>,
        failures: u32,
        random: u64,
    ) -> Result<Duration, Error> {
        let give_up = |why: String| {
            Err(fault.error.reworded(fault.error.kind(), format!("{} ({why})", fault.error)))
        };
        match asked {
            Some(asked) if asked > self.max_delay || failures >= self.attempts => {
                return give_up(format!("the server says to come back in {}", in_words(asked)));
            }
            _ if failures < self.attempts => {}
            _ if failures > 1 => return give_up(format!("tried {failures} times")),
            _ => return Err(fault.error.clone()),
        }
        let full = self.initial_delay.saturating_mul(2_u32.saturating_pow(failures - 1));
        let full = millis(full.min(self.max_delay));
        let backoff = Duration::from_millis(full - random % (full / 2 + 1));
        Ok(backoff.max(at_least(asked)))
    }
}

/// Timers count whole milliseconds, and must not fall short of what was `asked`.
pub(crate) fn at_least(asked: Option<Duration>) -> Duration {
    let rounded = asked.unwrap_or_default().saturating_add(Duration::from_nanos(999_999));
    Duration::from_millis(millis(rounded))
}

/// The wait that a `Retry-After` header asks for, as seconds or as a date.
pub(crate) fn retry_after(header: &str, now: Duration) -> Option<Duration> {
    match json::read(header.as_bytes()) {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => {
            let date = httpdate::parse_http_date(header).ok()?;
            date.duration_since(UNIX_EPOCH).ok()?.checked_sub(now)
        }
    }
}

impl Default for Retry {
    fn default() -> Self {
        Self::new()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_within_their_jitter_until_the_attempts_are_spent() {
        let delay =
            |failures, random| Retry::new().delay(&Fault::cut_short(), None, failures, random);
        let longest: Vec<_> =
            (1..5).map(|failures| delay(failures, 0).unwrap().as_secs()).collect();
        assert_eq!(longest, [1, 2, 4, 8]);
        assert_eq!(delay(4, 4_000).unwrap(), Duration::from_secs(4));
        assert!(delay(5, 0).unwrap_err().message().ends_with("(tried 5 times)"));
    }
}
