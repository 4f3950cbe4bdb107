/// The wire format of a model request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// Gemini's `generateContent`, on its own API or on Vertex AI.
    GenerateContent,
    /// Gemini's Interactions.
    Interactions,
    /// OpenAI's chat completions.
    ChatCompletions,
    /// Anthropic's Messages.
    Messages,
}

impl Protocol {
    /// Every protocol, Gemini's first.
    pub const ALL: [Self; 4] =
        [Self::GenerateContent, Self::Interactions, Self::ChatCompletions, Self::Messages];

    /// Whether it is one of Gemini's two.
    pub fn is_gemini(self) -> bool {
        matches!(self, Self::GenerateContent | Self::Interactions)
    }

    pub(crate) fn of(path: &str) -> Self {
        match path.split('?').next().unwrap_or_default() {
            "/v1beta/interactions" => Self::Interactions,
            "/v1/chat/completions" => Self::ChatCompletions,
            "/v1/messages" => Self::Messages,
            _ => Self::GenerateContent,
        }
    }
}
