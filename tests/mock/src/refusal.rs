//! Why a request gets an error instead of a scripted reply.

use serde_json::{Value, json};

pub(crate) type Verdict = Result<(), Refusal>;

pub(crate) struct Refusal {
    pub code: u16,
    pub message: String,
    /// The `ErrorInfo` reason, which is how a bad key is told from other 400s.
    pub reason: Option<&'static str>,
    /// Whether the client is to blame. If not, it had no way to know that the request would fail.
    pub violation: bool,
}

impl Refusal {
    pub fn violation(message: impl Into<String>) -> Self {
        Self { violation: true, ..Self::blameless(400, message) }
    }

    /// A refusal that a correct client can also get.
    pub fn blameless(code: u16, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), reason: None, violation: false }
    }

    /// The service's error envelope.
    pub fn body(&self) -> Value {
        let status = match self.code {
            400 => "INVALID_ARGUMENT",
            401 => "UNAUTHENTICATED",
            402 | 429 => "RESOURCE_EXHAUSTED",
            403 => "PERMISSION_DENIED",
            404 => "NOT_FOUND",
            499 => "CANCELLED",
            500 => "INTERNAL",
            503 => "UNAVAILABLE",
            504 => "DEADLINE_EXCEEDED",
            _ => "UNKNOWN",
        };
        let mut error = json!({"code": self.code, "message": self.message, "status": status});
        if let Some(reason) = self.reason {
            error["details"] = json!([{
                "@type": "type.googleapis.com/google.rpc.ErrorInfo",
                "reason": reason,
                "domain": "googleapis.com",
            }]);
        }
        json!({"error": error})
    }
}

/// Refuses a request without blaming the client.
pub(crate) fn refuse(code: u16, message: impl Into<String>) -> Verdict {
    Err(Refusal::blameless(code, message))
}

/// Returns a violation with this message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::refusal::Refusal::violation(format!($($message)+)));
        }
    };
}
pub(crate) use require;
