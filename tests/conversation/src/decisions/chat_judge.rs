//! A Gemini chat model as the judge.

use std::sync::Arc;

use super::support::*;

const MODEL: &str = "gemini-flash-lite-latest";

fn chat_judge(chat: &Chat) -> Arc<dyn DecisionModel> {
    Arc::new(GeminiChatDecisionModel::new(chat.host.clone(), &chat.config, MODEL).unwrap())
}

async fn ask(chat: &Chat, decisions: Decisions, reply: Reply) -> Round {
    chat.mock.push(reply);
    let decisions = decisions.hosted(virtual_host(&chat.mock), chat_judge(chat));
    decisions.ask(&ids(["anger", "so", "team"]), &said("Hi"), &State::new()).await
}

#[scenario(gemini)]
fn the_judge_answers_through_a_schema_at_low_thinking_without_the_chats_settings() {
    run_with(
        config().system("Be a pirate.").thinking(ThinkingLevel::High).tool(echo()),
        async |chat| {
            let answers = json!({
                "anger": {"score": 2, "confidence": 0.8},
                "so": {"probability": 0.1},
                "team": {"choice": "none_of_these", "confidence": 0.9},
            });
            let round = ask(chat, questions(), Reply::text(answers.to_string())).await;
            let outcomes: Vec<_> = round.answers.iter().map(|answer| answer.outcome).collect();
            assert_eq!(outcomes, [Outcome::Scored, Outcome::No, Outcome::None]);

            let request = chat.last_request();
            let generation = &request.generate_content()["generationConfig"];
            assert_eq!((&*request.model, request.last_user_text()), (MODEL, &*said("Hi").render()));
            assert_eq!(generation["thinkingConfig"], json!({"thinkingLevel": "low"}));
            let team = &generation["responseJsonSchema"]["properties"]["team"]["properties"];
            assert_eq!(team["choice"]["enum"], json!(["billing", "support", "none_of_these"]));
            let system = request.generate_content()["systemInstruction"].to_string();
            assert!(system.contains("How upset?") && !system.contains("pirate"));
            assert_eq!(request.json.get("tools"), None);
        },
    );
}

#[scenario(gemini)]
fn the_judge_gets_20_s_unless_a_timeout_is_set() {
    run(async |chat| {
        for (decisions, wait) in
            [(questions(), secs(20)), (questions().with_timeout(secs(2)), secs(2))]
        {
            let round = ask(chat, decisions, Reply::stream().hang()).await;
            assert_eq!((round.latency, round.error.unwrap().kind()), (wait, ErrorKind::Timeout));
        }
    });
}

#[scenario(gemini)]
fn a_blocked_cut_or_malformed_reply_answers_nothing() {
    run(async |chat| {
        let sure = || Reply::stream().text(r#"{"so": {"probability": 1}}"#);
        for (reply, kind) in [
            (blocked_prompt("SAFETY"), ErrorKind::Blocked),
            (sure().finish("MAX_TOKENS").end(), ErrorKind::Truncated),
            (sure().reset(), ErrorKind::Network),
            (Reply::text("Yes!"), ErrorKind::BadReply),
            (Reply::api_error(503, "Busy"), ErrorKind::Server),
        ] {
            let round = ask(chat, questions(), reply).await;
            assert_eq!(round.error.unwrap().kind(), kind);
            assert!(round.answers.iter().all(|answer| answer.outcome == Outcome::Unsure));
        }
    });
}

#[scenario(gemini)]
fn a_chat_model_can_judge_consent_in_place_of_the_banks_own_model() {
    run_booking(config().decisions(Decisions::new(always(Answer::Refusal))), async |chat, log| {
        chat.config = chat.config.clone().decision_model(chat_judge(chat));
        chat.reopen().await;
        let verdict =
            Reply::text(r#"{"confirmed:book": {"probability": 0.95}}"#).delay_headers(secs(10));
        chat.say("Yes", [Reply::call("book", at("19:00")), verdict, Reply::text("Done")]).await;
        assert_eq!(log.lines(), ["19:00"]);
    });
}
