//! Listing and calling the tools of a server on stdio.

use super::*;

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn every_page_of_tools_is_offered_under_a_valid_name() {
    let chat = Chat::allowing(lab()).await;

    let names: Vec<_> = chat.toolbox.tools().iter().map(|tool| &tool.name()[4..]).collect();
    assert_eq!(names.join(" "), "echo get_weather report picture fail about wait cancelled die");
    assert_eq!(
        chat.call("lab_get_weather", json!({})).await,
        (ToolStatus::Ok, json!({"degrees": 21}))
    );
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn text_data_errors_and_images_reach_the_model() {
    let chat = Chat::allowing(lab()).await;

    assert_eq!(chat.call("lab_echo", json!({"say": "hé"})).await, (ToolStatus::Ok, json!("hé")));
    assert_eq!(
        chat.call("lab_report", json!({})).await.1,
        json!({"text": "Two rows.", "data": {"rows": [1, 2]}})
    );
    assert_eq!(
        chat.call("lab_fail", json!({})).await,
        (ToolStatus::Error, json!("No such table."))
    );

    chat.call("lab_picture", json!({})).await;
    let request = chat.mock.requests().pop().unwrap();
    let result = &request.json["contents"].as_array().unwrap().last().unwrap()["parts"][0];
    assert_eq!(
        result["functionResponse"]["parts"],
        json!([{"inlineData": {"mimeType": "image/png", "data": "iVBORw=="}}])
    );
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn progress_reaches_the_turn_and_a_cancel_reaches_the_server() {
    let chat = Chat::allowing(lab()).await;

    let turn = chat.start_waiting().await;
    turn.cancel();

    assert_eq!(soon(turn.result()).await.status, TurnStatus::Cancelled);
    assert_eq!(chat.last_result().0, ToolStatus::Cancelled);
    assert_eq!(chat.call("lab_cancelled", json!({})).await.1, "It was cancelled.");
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_tool_that_claims_to_only_read_still_needs_approval() {
    let chat = Chat::open("lab", lab(), |config| config).await;

    assert_eq!(chat.call("lab_echo", json!({"say": "hi"})).await.0, ToolStatus::Refused);
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_server_that_dies_fails_its_call_and_is_started_afresh() {
    let chat = Chat::allowing(lab()).await;

    let (status, output) = chat.call("lab_die", json!({})).await;

    assert_eq!(status, ToolStatus::Error);
    assert_says(output, &["`lab`", "3", "out of cheese"]);
    assert_eq!(chat.call("lab_echo", json!({"say": "hi"})).await, (ToolStatus::Ok, json!("hi")));
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_token_in_a_servers_environment_stays_out_of_its_refusals() {
    let chat = Chat::allowing(lab().env("LAB_TOKEN", "open-sesame")).await;

    let (_, output) = chat.call("lab_fail", json!({"quote": "LAB_TOKEN"})).await;

    assert_says(output, &["[hidden] is wrong"]);
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_message_over_the_limit_gives_an_error_result() {
    let chat = Chat::allowing(lab()).await;

    let (status, output) = chat.call("lab_echo", json!({"say": "a", "times": 64 << 20})).await;

    assert_eq!(status, ToolStatus::Error);
    assert_says(output, &["`lab`", "64 MiB"]);
}
