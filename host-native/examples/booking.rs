//! The booking assistant of Chez Ada. It books only what the user has agreed to, and only once.
//! It is saved, so a second run goes on where the first ended, and long chats are summarised.
//!
//! ```sh
//! GEMINI_API_KEY=… cargo run -p turnkeep --example booking
//! ```

use std::io::{self, Write};

use turnkeep::{BoxError, Compaction, FileStore, Tool, confirmed};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Booking {
    /// The time, such as 19:00.
    time: String,
    /// How many people are coming.
    guests: u8,
}

/// Answers each line of standard input.
#[tokio::main]
pub async fn main() -> Result<(), BoxError> {
    let book = Tool::typed("book", "Book a table", |booking: Booking, context| async move {
        // A real booking system would be given this key, so that a crash can be cleared up.
        let reference = context.idempotency_key();
        Ok(format!("Booked for {} at {}, reference {reference}", booking.guests, booking.time))
    })
    .when(confirmed());
    let config = turnkeep::config_from_env()
        .system(
            "You book tables for Chez Ada. Propose a booking, and make it once the user agrees.",
        )
        .tool(book)
        .compaction(Compaction::new().threshold(32_000))
        .id("booking")
        .store(FileStore::from_env()?);
    let agent = turnkeep::open(config).await?;
    println!("{} earlier messages. Type yours, or Ctrl-D to leave.", agent.transcript().len());

    for line in io::stdin().lines() {
        let line = line?;
        if line.trim().is_empty() {
            continue;
        }
        let mut answer = agent.chat(line)?.text();
        while let Some(piece) = answer.next().await {
            print!("{}", piece?);
            io::stdout().flush()?;
        }
        println!();
    }
    Ok(agent.shutdown().await?)
}
