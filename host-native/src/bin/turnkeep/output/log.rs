//! Prints what the library logs: warnings, such as why a compaction failed, and details on request.

use std::fmt::Debug;

use tracing::{Event, Level, Metadata, Subscriber, field::Field};
use tracing_subscriber::{Layer, layer::Context, prelude::*};

pub fn show(is_verbose: bool) {
    let level = if is_verbose { Level::DEBUG } else { Level::WARN };
    tracing_subscriber::registry().with(Log(level)).init();
}

struct Log(Level);

impl<S: Subscriber> Layer<S> for Log {
    fn enabled(&self, metadata: &Metadata<'_>, _: Context<'_, S>) -> bool {
        *metadata.level() <= self.0 && metadata.target().starts_with("turnkeep")
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut fields = Vec::new();
        event.record(&mut |_: &Field, value: &dyn Debug| fields.push(format!("{value:?}")));
        match *event.metadata().level() <= Level::WARN {
            true => super::warning(&fields.join(": ")),
            false => {
                let _hidden = super::spinner::hide();
                super::note(&fields.join(": "));
            }
        }
    }
}
