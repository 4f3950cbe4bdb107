//! One bank serves many conversations at once.

use std::sync::Arc;

use tokio::sync::Barrier;

use super::support::*;

const CONVERSATIONS: usize = 1_000;

/// Answers by the number that the user said, and only once every conversation is asking.
struct Crowded(Barrier);

#[async_trait]
impl DecisionModel for Crowded {
    fn model_id(&self) -> &str {
        "crowded"
    }

    async fn decide(&self, request: DecisionRequest) -> Result<Answers, BoxError> {
        self.0.wait().await;
        let own = &request.conversation.turns()[0].text;
        let mut answers = request.answer_all(Answer::boolean((own.parse::<usize>()? % 2) as f64));
        answers.insert("table".into(), Answer::choice(own, 1.0));
        Ok(answers)
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn no_answer_crosses_over_among_a_thousand_conversations() {
    let mock = Mock::new();
    mock.respond_with(|request| {
        match request.generate_content()["contents"].as_array().unwrap().len() {
            1 => Reply::call("book", at(request.last_user_text())),
            _ => Reply::text("Done"),
        }
    });
    let bank = Decisions::new(Arc::new(Crowded(Barrier::new(CONVERSATIONS))))
        .question("table", choice().options_from("tables").writes("table"))
        .with_timeout(secs(100));
    let book = book(&Log::default()).when(all([confirmed().into(), arg_eq("time", "table")]));
    let config = config().decisions(bank).tool(book);
    let host = host().unwrap().with_http(InProcess(mock.clone()));

    let conversations = (0..CONVERSATIONS).map(|number| {
        let opening = GeminiConnection::open(host.clone(), config.clone());
        tokio::spawn(async move {
            let (agent, own) = (Agent::new(opening.await.unwrap()), number.to_string());
            agent.state().set("tables", [&own, "other"]).unwrap();
            let turn = play(agent.chat(&*own).unwrap()).await;
            assert_eq!(turn.statuses(), [[Refused, Ran][number % 2]]);
            assert_eq!(agent.state().get("table"), Some(own));
        })
    });
    futures_util::future::try_join_all(conversations).await.unwrap();
    assert_eq!(mock.violations(), [""; 0]);
}
