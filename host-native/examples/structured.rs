//! Reads a booking out of free text. The model answers in JSON that fits a Rust type.
//!
//! ```sh
//! echo 'Four of us at 7 pm, one is vegan' | GEMINI_API_KEY=… cargo run -p turnkeep --example structured
//! ```

use std::io;

use turnkeep::BoxError;

/// The model is shown these comments as part of the schema.
#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Booking {
    /// The time on a 24-hour clock, such as 19:00.
    time: String,
    /// How many people are coming.
    #[schemars(range(min = 1))]
    guests: u8,
    /// Anything that the kitchen should know.
    #[serde(default)]
    notes: Vec<String>,
}

/// Prints the booking that standard input asks for.
#[tokio::main]
pub async fn main() -> Result<(), BoxError> {
    let config = turnkeep::config_from_env()
        .system("Extract the booking from the message.")
        .response_type::<Booking>();
    let agent = turnkeep::open(config).await?;

    // An answer that does not fit the schema fails the turn.
    let end = agent.chat(io::read_to_string(io::stdin())?)?.result().await.into_result()?;
    let Booking { time, guests, notes } = serde_json::from_value(end.output.unwrap_or_default())?;
    println!("{guests} guests at {time}, notes: {notes:?}");

    Ok(agent.shutdown().await?)
}
