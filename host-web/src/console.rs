//! Sends core's warnings, and any panic, to the console, where they would otherwise be lost.

use std::fmt::{Debug, Write};

use tracing::{
    Event, Level, Metadata, Subscriber,
    field::Field,
    span::{Attributes, Id, Record},
};
use wasm_bindgen::prelude::*;
use web_sys::console;

#[wasm_bindgen(start)]
fn start() {
    std::panic::set_hook(Box::new(|panic| console::error_1(&format!("turnkeep {panic}").into())));
    tracing::subscriber::set_global_default(Warnings).expect("a wasm module starts once");
}

/// `tracing-subscriber` would do this too, at many times the size.
struct Warnings;

impl Subscriber for Warnings {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && *metadata.level() <= Level::WARN
    }

    fn event(&self, event: &Event<'_>) {
        let mut line = String::from("turnkeep");
        event.record(&mut |_: &Field, value: &dyn Debug| _ = write!(line, ": {value:?}"));
        // Later, because core may hold a lock now and `console.warn` may be the application's.
        wasm_bindgen_futures::spawn_local(async move { console::warn_1(&line.into()) });
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}
