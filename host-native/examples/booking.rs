//! A streamed chat with a typed tool. It is saved, so a second run goes on where the first ended.
//!
//! ```sh
//! GEMINI_API_KEY=… cargo run -p turnkeep --example booking
//! ```

use std::io::{self, Write};

use turnkeep::{BoxError, FileStore, Tool};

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
    let book = Tool::typed("book", "Book a table", |booking: Booking, _context| async move {
        Ok(format!("Booked for {} at {}", booking.guests, booking.time))
    });
    let config = turnkeep::config_from_env()
        .system("You book tables for Chez Ada.")
        .tool(book)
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
