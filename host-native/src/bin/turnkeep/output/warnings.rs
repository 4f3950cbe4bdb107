//! Prints the warnings that the library logs, such as why a compaction failed.

use std::fmt::Debug;

use tracing::{Event, Level, Metadata, Subscriber, field::Field};
use tracing_subscriber::{Layer, layer::Context, prelude::*};

pub fn show() {
    tracing_subscriber::registry().with(Warnings).init();
}

struct Warnings;

impl<S: Subscriber> Layer<S> for Warnings {
    fn enabled(&self, metadata: &Metadata<'_>, _: Context<'_, S>) -> bool {
        *metadata.level() <= Level::WARN && metadata.target().starts_with("turnkeep")
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut fields = Vec::new();
        event.record(&mut |_: &Field, value: &dyn Debug| fields.push(format!("{value:?}")));
        super::warning(&fields.join(": "));
    }
}
