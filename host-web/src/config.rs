//! From the options of `openChat` and `openDecisions` to what they open.

use futures_util::{FutureExt, TryFutureExt, future::LocalBoxFuture};
use js_sys::{Function, Promise};
use serde::Deserialize;
use turnkeep_core::{
    Agent, Config, Credential, Error, ErrorKind, GeminiConnection, Hooks, Result,
    backend::Callback, host::Host, json, salvage, spec::AgentSpec,
};
use wasm_bindgen::prelude::*;

use crate::{
    callback::{callback, nothing, text, verdict},
    chat::RawChat,
    http::Fetch,
    js::{self, Thrown},
    runtime::EventLoop,
    store::{Adapter, JsStore},
    tools::{self, ToolFunctions},
};

#[wasm_bindgen]
extern "C" {
    /// The options that are not part of an [`AgentSpec`]. `ts/setup.ts` makes it.
    pub type Setup;

    #[wasm_bindgen(method, getter, js_name = apiKey)]
    fn api_key(this: &Setup) -> Option<String>;
    #[wasm_bindgen(method, getter)]
    fn id(this: &Setup) -> Option<String>;
    #[wasm_bindgen(method, getter)]
    fn history(this: &Setup) -> Option<Vec<u8>>;
    #[wasm_bindgen(method, getter)]
    fn store(this: &Setup) -> Option<Adapter>;
    #[wasm_bindgen(method, getter)]
    fn transport(this: &Setup) -> crate::http::Transport;
    #[wasm_bindgen(method, getter)]
    fn credentials(this: &Setup) -> Option<Function>;
    #[wasm_bindgen(method, getter, js_name = onPermission)]
    fn on_permission(this: &Setup) -> Option<Function>;
    #[wasm_bindgen(method, getter, js_name = asksLater)]
    fn asks_later(this: &Setup) -> bool;
    #[wasm_bindgen(method, getter)]
    fn system(this: &Setup) -> Option<Function>;
    #[wasm_bindgen(method, getter)]
    fn judge(this: &Setup) -> Option<Function>;
    #[wasm_bindgen(method, getter)]
    fn facts(this: &Setup) -> Option<Function>;
    #[wasm_bindgen(method, getter, js_name = parseAnswer)]
    fn parse_answer(this: &Setup) -> Option<Function>;
    #[wasm_bindgen(method, getter)]
    fn router(this: &Setup) -> Option<Function>;
    #[wasm_bindgen(method, getter, js_name = turnStarted)]
    fn turn_started(this: &Setup) -> Option<Function>;
    #[wasm_bindgen(method)]
    fn hook(this: &Setup, name: &str) -> Option<Function>;
    #[wasm_bindgen(method)]
    fn tool(this: &Setup, name: &str) -> ToolFunctions;
}

/// Opens the conversation that `spec`, the JSON of an [`AgentSpec`], and `setup` describe.
#[wasm_bindgen(unchecked_return_type = "Promise<RawChat>")]
pub fn open(spec: &str, setup: &Setup) -> Promise {
    let opening = connect(setup, configure(spec, setup));
    js::promise(opening.map_ok(|(agent, limit)| RawChat::new(agent, limit)))
}

/// Opens at once a conversation that has left another instance. `setup` has its history and no
/// store, and `store` still holds its lease.
#[wasm_bindgen]
pub fn reopen(spec: &str, setup: &Setup, store: Option<Adapter>) -> Result<RawChat, Thrown> {
    let config = configure(spec, setup).map(salvage::moved);
    let (agent, limit) =
        connect(setup, config).now_or_never().expect("only a store is waited for")?;
    store.into_iter().for_each(|store| JsStore::new(store).take_over(&agent));
    Ok(RawChat::new(agent, limit))
}

/// Also gives the size at which the context is compacted.
fn connect(
    setup: &Setup,
    config: Result<Config>,
) -> LocalBoxFuture<'static, Result<(Agent, Option<u64>)>> {
    let host = host(setup);
    Box::pin(async {
        let config = config?;
        let limit = turnkeep_core::backend::compacts_at(&config);
        Ok((Agent::new(GeminiConnection::open(host, config).await?), limit))
    })
}

pub fn host(setup: &Setup) -> Host {
    Host::new(Fetch::new(setup.transport()), EventLoop)
}

pub fn configure(spec: &str, setup: &Setup) -> Result<Config> {
    let tool = |name: &str, spec: &_| tools::tool(name, spec, setup.tool(name));
    let config = parse(spec)?.apply(config(setup), tool)?;
    let config = set(config, setup.parse_answer().map(tools::parser), Config::response_parser);
    // Last, since the spec has only a name in the function's place.
    #[cfg(feature = "full")]
    let config = set(config, setup.judge().map(crate::judge::custom), Config::decision_model);
    Ok(config)
}

fn parse(spec: &str) -> Result<AgentSpec> {
    json::read(spec.as_bytes())
        .map_err(|error| Error::new(ErrorKind::Config, format!("option {error}")))
}

fn config(setup: &Setup) -> Config {
    let mut config = Config::new().hooks(hooks(setup));
    config = set(config, setup.api_key(), Config::api_key);
    config = set(config, setup.id(), Config::id);
    config = set(config, setup.history(), Config::history);
    config = set(config, setup.store().map(JsStore::new), Config::store);
    config = set(config, setup.on_permission(), |c, f| c.on_permission(callback(f, verdict)));
    config = if setup.asks_later() { config.on_permission_later() } else { config };
    config = set(config, setup.system(), |config, function| {
        let instruction = callback(function, text);
        config.system_with(move || instruction(()))
    });
    config = set(config, setup.facts(), |c, f| c.consent_facts(callback(f, text)));
    config = set(config, setup.router(), |config, function| {
        config.router(callback(function, |route| js::from_json("route", &text(route)?)))
    });
    set(config, setup.credentials(), |config, function| {
        let provider = callback(function, credential);
        config.credentials(move || provider(()))
    })
}

fn hooks(setup: &Setup) -> Hooks {
    let mut hooks = Hooks::new();
    hooks = set(hooks, setup.turn_started(), |h, f| {
        h.turn_started(Callback::new(callback(f, nothing)))
    });
    hooks = set(hooks, setup.hook("beforeTurn"), |h, f| h.before_turn(callback(f, verdict)));
    hooks = set(hooks, setup.hook("afterTurn"), |h, f| h.after_turn(callback(f, nothing)));
    hooks = set(hooks, setup.hook("beforeTool"), |h, f| h.before_tool(callback(f, verdict)));
    set(hooks, setup.hook("afterTool"), |h, f| h.after_tool(callback(f, nothing)))
}

/// What `credentials` gives: `{ apiKey }` or `{ bearer }`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Proof {
    ApiKey(String),
    Bearer(String),
}

fn credential(answer: JsValue) -> Result<Credential> {
    Ok(match js::from_js("credentials", answer)? {
        Proof::ApiKey(key) => Credential::ApiKey(key),
        Proof::Bearer(token) => Credential::Bearer(token),
    })
}

/// Calls a builder's `setter` if there is a value for it.
#[inline(never)]
fn set<B, T>(builder: B, value: Option<T>, setter: impl FnOnce(B, T) -> B) -> B {
    match value {
        Some(value) => setter(builder, value),
        None => builder,
    }
}
