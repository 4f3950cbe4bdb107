//! turnkeep as an ACP agent.

mod editor;
mod permissions;
mod prompts;
mod sessions;
mod tools;

use mock_gemini::Reply;
use serde_json::{Value, json};
use turnkeep::{Config, Rule, Tool};

use self::editor::{Editor, World};

/// Adds the tool `book`, which a person must approve.
fn booking(config: Config) -> Config {
    let book = Tool::new("book", "Book a table", json!({"type": "object"}), |_, _| async {
        Ok("Booked.")
    });
    config.tool(book.rule(Rule::Ask))
}

fn selected(option: &str) -> Value {
    json!({"result": {"outcome": {"outcome": "selected", "optionId": option}}})
}
