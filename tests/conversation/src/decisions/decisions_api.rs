//! Gemini's Decisions API as the judge.

use super::support::*;

async fn ask(chat: &Chat, decisions: Decisions) -> Round {
    let decisions = chat.config.clone().decisions(decisions).hosted_decisions(&chat.host).unwrap();
    decisions.ask(&decisions.bank().keys().cloned().collect(), &said("Hi"), &State::new()).await
}

fn values(round: &Round) -> Value {
    round.answers.iter().map(|answer| (answer.id.clone(), answer.value.clone())).collect()
}

#[scenario(gemini)]
fn the_api_is_the_default_judge_and_uses_the_chats_key_headers_and_base_url() {
    run_over_socket(config().header("x-team", "blue"), async |chat| {
        chat.mock
            .push_decision(Reply::answers(json!({"so": 0.9, "team": "billing", "anger": 1.5})));
        let so = Question::boolean("Is it so?").when("It is", "It is not");
        let round = ask(chat, questions().question("so", so.into()).with_timeout(secs(60))).await;
        assert_eq!(values(&round), json!({"anger": 1.5, "so": true, "team": "billing"}));

        let request = &chat.mock.decision_requests()[0];
        assert_eq!((request.key(), &*request.headers["x-team"]), (Some(KEY), "blue"));
        assert_eq!(
            request.json,
            json!({"model": "gemini-decision-1", "input": said("Hi").render(), "questions": {
                "anger": {"type": "score", "instructions": "How upset?", "criteria": ["calm", "annoyed", "furious"]},
                "so": {"type": "noul", "instructions": "Is it so?", "criteria": {"true_description": "It is", "false_description": "It is not"}},
                "team": {"type": "choice", "instructions": "Which team?", "criteria": {"billing": "Charges", "support": "", "none_of_these": "Neither"}},
            }})
        );
    });
}

#[scenario(gemini)]
fn ids_that_the_api_would_reject_are_mapped_there_and_back() {
    run(async |chat| {
        // Each question says which level it wants, so that a mix-up shows.
        chat.mock.decide_with(|request| {
            let level = |question: &Value| {
                question["instructions"].as_str().unwrap().parse::<f64>().unwrap()
            };
            let questions = request.json["questions"].as_object().unwrap().iter();
            Reply::answers(questions.map(|(id, question)| (id, level(question))).collect())
        });
        let long = "x".repeat(64);
        let names = [
            "a b",
            "a.b",
            "a_b",
            "a_b_2",
            "予約",
            "取消",
            &long,
            &format!("{long}1"),
            &format!("{long}2"),
        ];
        let decisions = names.iter().zip(0..).fold(Decisions::default(), |bank, (id, level)| {
            bank.question(*id, Question::score(level.to_string(), ["level"; 9]).into())
        });
        let expected: Value = names.into_iter().zip((0..).map(f64::from)).collect();
        assert_eq!(values(&ask(chat, decisions).await), expected);
    });
}

#[scenario(gemini)]
fn option_names_that_the_api_would_reject_are_mapped_and_stay_readable() {
    run(async |chat| {
        let long = "x".repeat(129);
        let names = ["東京", "大阪", "__", " a", "a", "a\tb", &long];
        for (index, name) in names.into_iter().enumerate() {
            chat.mock.decide_with(move |request| {
                let options = request.json["questions"]["q"]["criteria"].as_object().unwrap();
                let wire_name = options.keys().nth(index).unwrap();
                Reply::answers(
                    json!({"q": {"choice": wire_name, "probabilities": {wire_name: 0.9}}}),
                )
            });
            let question = Question::choice("Where?", names.map(|name| (name, "A place")));
            let round = ask(chat, Decisions::default().question("q", question.into())).await;
            assert_eq!(values(&round), json!({"q": name}));
        }
        assert_has(&chat.last_decision().to_string(), "東京. A place");
    });
}

#[scenario(gemini)]
fn a_choice_of_one_gets_a_second_option_that_is_never_chosen() {
    run(async |chat| {
        for (pick, outcome) in [("only", Outcome::Chosen), ("none_of_these", Outcome::Unsure)] {
            chat.mock.push_decision(Reply::answers(json!({"q": pick})));
            let question = Question::choice("Which?", [("only", "")]);
            let round = ask(chat, Decisions::default().question("q", question.into())).await;
            assert_eq!(round.answers[0].outcome, outcome);
        }
    });
}

#[scenario(gemini)]
fn blocked_input_and_errors_are_reported_by_kind_without_a_retry_or_the_key() {
    run(async |chat| {
        let error = json!({"error": {"code": 503, "message": "Busy", "status": "UNAVAILABLE"}});
        let cases = [
            (
                Reply::error(200, json!({"prompt_feedback": {"block_reason": "SAFETY"}})),
                ErrorKind::Blocked,
                "SAFETY",
            ),
            (Reply::api_error(400, "The input was blocked"), ErrorKind::Rejected, "was blocked"),
            (
                Reply::api_error(400, &format!("API key not valid: {KEY}")),
                ErrorKind::Auth,
                "not valid",
            ),
            (Reply::api_error(429, "Slow down"), ErrorKind::RateLimit, "Slow down"),
            (Reply::error(503, json!([error])), ErrorKind::Server, "Busy"),
            (Reply::error(200, error), ErrorKind::Server, "Busy"),
            (Reply::status(502, "text/html", "<p>Bad gateway"), ErrorKind::Server, "502"),
            (Reply::error(200, json!({"usage": {}})), ErrorKind::BadReply, ""),
            (Reply::status(200, "text/html", "<p>Sign in"), ErrorKind::BadReply, ""),
        ];
        for (count, (reply, kind, words)) in (1..).zip(cases) {
            chat.mock.push_decision(reply);
            let error =
                ask(chat, questions()).await.error.unwrap_or_else(|| panic!("case {count}"));
            assert_eq!((error.kind(), chat.asked().len()), (kind, count), "{error}");
            assert_has(error.message(), words);
            assert!(!error.message().contains(KEY));
        }
    });
}
