use serde::{Deserialize, Serialize};

/// The keys, limits and options of a [`Mock`](crate::Mock). The defaults are the real service's.
///
/// A refusal that follows from a limit, key or list here is not a violation and uses no reply.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Settings {
    /// Accept requests without a key, as a proxy that adds its own does.
    pub keyless: bool,
    /// The only valid key. Without one, any key is valid.
    pub required_key: Option<String>,
    /// The most input tokens, counted by [`Request::tokens`](crate::Request::tokens). Without one,
    /// the model's own limit holds.
    pub context_limit: Option<usize>,
    /// The most input tokens in a decision request.
    pub decision_limit: usize,
    /// The most bytes in a request body.
    pub size_limit: usize,
    /// File URIs that no longer work.
    pub expired_files: Vec<String>,
    /// The supported MIME types. An entry that ends in `/` admits every subtype.
    pub mime_types: Vec<String>,
    /// Model ids that give a 404, beside the retired ones.
    pub missing_models: Vec<String>,
    /// Serve retired models under the rules they had, to replay old traffic.
    pub serve_retired: bool,
    /// Accept signatures, call ids and continuation tokens that this mock did not issue.
    pub trust_foreign: bool,
    /// Accept Interactions requests that have the service keep the conversation.
    pub allow_stored: bool,
    /// On Messages, refuse a signature once the messages before it have changed.
    pub bind_signatures: bool,
}

impl Settings {
    pub(crate) fn admits(&self, mime_type: &str) -> bool {
        let essence = mime_type.split(';').next().unwrap_or_default().to_ascii_lowercase();
        let admits = |known: &String| {
            *known == essence || (known.ends_with('/') && essence.starts_with(known))
        };
        mime_type.is_empty() || self.mime_types.iter().any(admits)
    }
}

const MIME_TYPES: &str = "text/ application/pdf application/json application/rtf \
    application/x-javascript application/x-python-code application/x-typescript \
    application/msword application/vnd.ms-excel \
    application/vnd.openxmlformats-officedocument.wordprocessingml.document \
    application/vnd.openxmlformats-officedocument.spreadsheetml.sheet \
    image/png image/jpeg image/webp image/heic image/heif \
    audio/wav audio/mp3 audio/mpeg audio/aiff audio/aac audio/ogg audio/flac audio/m4a audio/mp4 \
    audio/opus audio/webm audio/pcm audio/l16 \
    video/mp4 video/mpeg video/mpg video/mov video/quicktime video/avi video/x-flv video/webm \
    video/wmv video/3gpp";

impl Default for Settings {
    fn default() -> Self {
        Self {
            keyless: false,
            required_key: None,
            context_limit: None,
            decision_limit: 262_144,
            size_limit: 100 << 20,
            expired_files: Vec::new(),
            mime_types: MIME_TYPES.split_whitespace().map(String::from).collect(),
            missing_models: Vec::new(),
            serve_retired: false,
            trust_foreign: false,
            allow_stored: false,
            bind_signatures: false,
        }
    }
}
