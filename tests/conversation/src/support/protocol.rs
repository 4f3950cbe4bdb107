//! The protocol that a scenario runs on, and the settings that choose it.

use std::cell::Cell;

use super::*;

thread_local! {
    static PROTOCOL: Cell<Protocol> = const { Cell::new(Protocol::GenerateContent) };
}

/// The protocol under test: that of a [`scenario`], and generateContent in a plain test.
pub fn protocol() -> Protocol {
    PROTOCOL.get()
}

/// Runs `test` with `protocol` as the one under test.
pub fn on<T>(protocol: Protocol, test: impl FnOnce() -> T) -> T {
    let before = PROTOCOL.replace(protocol);
    let result = test();
    PROTOCOL.set(before);
    result
}

/// The settings that scenarios start from. The fixture adds an id and a store.
///
/// The judge is Gemini's Decisions API on every protocol, so one script of consent serves them all.
pub fn config() -> Config {
    let config = config_for(protocol());
    if protocol().is_gemini() {
        return config;
    }
    with_spec(config, json!({"judge": {"provider": "gemini", "baseUrl": BASE_URL, "apiKey": KEY}}))
}

/// Only the settings that are needed to reach the mock on `protocol`.
pub fn config_for(protocol: Protocol) -> Config {
    let config = Config::new().api_key(KEY).base_url(base_url(protocol, BASE_URL));
    match protocol {
        Protocol::GenerateContent => config.api(Api::GenerateContent),
        Protocol::Interactions => config.api(Api::Interactions),
        Protocol::ChatCompletions => {
            config.provider(ProviderKind::OpenaiCompatible).model("chatty")
        }
        Protocol::Messages => config.provider(ProviderKind::Anthropic).model("claude-test"),
    }
}

/// The base URL of a mock at `origin`.
pub fn base_url(protocol: Protocol, origin: &str) -> String {
    format!("{origin}{}", if protocol == Protocol::ChatCompletions { "/v1" } else { "" })
}

/// `config` with the settings of an agent file.
pub fn with_spec(config: Config, spec: Value) -> Config {
    let spec: turnkeep_core::spec::AgentSpec = serde_json::from_value(spec).unwrap();
    spec.apply(config, |name, _| panic!("the spec has the tool {name}")).unwrap()
}
