use turnkeep::{AnswerOptions, Config, Result, SendOptions, Tool, confirmed};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Refund {
    cents: u32,
}

/// `config` names a model, an id and a store.
pub async fn refund(config: Config) -> Result<String> {
    let refund = Tool::typed("refund", "Refund an order", async |it: Refund, _| Ok(it.cents))
        .when(confirmed().ask())
        .describe(async |args| Ok(format!("Refund {} cents", args["cents"])));
    let config = config.tool(refund).on_permission_later();

    let agent = turnkeep::open(config.clone()).await?;
    agent.chat_with("The kettle is broken", SendOptions::new().id("m1"))?.result().await;
    agent.shutdown().await?;

    let agent = turnkeep::open(config).await?;
    let question = agent.pending().remove(0);
    let end = agent.answer(&question.id, true, AnswerOptions::new().by("u1"))?.result().await;
    agent.shutdown().await?;
    Ok(end.into_result()?.text)
}
