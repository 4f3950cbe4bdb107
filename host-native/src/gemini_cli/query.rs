//! One turn in a process of its own.

use futures_util::{Stream, StreamExt, stream};

use super::{Client, ClientConfig, ContentBlock, Message, Result, UserContent};

/// Sends the config's [`prompt`](ClientConfig::prompt) to a new CLI, and gives the turn's messages
/// once that is closed. Text that the CLI took back is left out.
///
/// ```no_run
/// use turnkeep::gemini_cli::{ClientConfig, Message, query};
///
/// # async fn example() -> turnkeep::Result<()> {
/// let messages = query(ClientConfig::new().prompt("What does this project do?")).await?;
/// let answer: String = messages.iter().filter_map(Message::assistant_text).collect();
/// # Ok(())
/// # }
/// ```
pub async fn query(config: ClientConfig) -> Result<Vec<Message>> {
    let (mut stream, mut messages) = (query_stream(config).await?, Vec::new());
    while let Some(message) = stream.next().await.transpose()? {
        if message.is_reset() {
            let step = messages.iter().rposition(is_tool_use).map_or(0, |last| last + 1);
            messages.extract_if(step.., |said| said.assistant_text().is_some()).for_each(drop);
        } else {
            messages.push(message);
        }
    }
    Ok(messages)
}

fn is_tool_use(message: &Message) -> bool {
    let is_tool =
        |block: &_| matches!(block, ContentBlock::ToolUse(_) | ContentBlock::ToolResult(_));
    matches!(message, Message::Assistant { content, .. } if content.iter().any(is_tool))
}

/// As [`query`], but gives each message as it comes. The CLI is closed before the last one is
/// given. Dropping the stream before that is like dropping a [`Client`]: it ends the process, and
/// no `stop` hook runs.
pub async fn query_stream(
    config: ClientConfig,
) -> Result<impl Stream<Item = Result<Message>> + Send + Unpin> {
    let mut client = Client::new(config)?;
    client.connect().await?;
    let turn = match client.start_turn(vec![UserContent::text(client.prompt())]).await {
        Ok(turn) => turn,
        Err(error) => {
            // Why the turn did not start matters more than a failure to tidy up.
            let _ = client.close().await;
            return Err(error);
        }
    };
    let messages = stream::unfold((turn, client), |(mut turn, mut client)| async {
        let mut item = turn.next().await?;
        if matches!(item, Ok(Message::Result { .. }) | Err(_)) {
            let closed = client.close().await;
            item = item.and_then(|last| closed.map(|()| last));
        }
        Some((item, (turn, client)))
    });
    Ok(messages.fuse().boxed())
}
