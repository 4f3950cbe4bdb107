//! A model, a judge and a tool that act at random.

use std::sync::{Arc, Mutex, MutexGuard};

use test_support::Dice;
use tokio::time::sleep;

use super::oracle::Oracle;
use crate::support::*;

#[derive(Clone)]
pub struct Peers {
    pub dice: Dice,
    /// Whether a call that has no yes becomes a question.
    pub asks: bool,
    oracle: Arc<Mutex<Oracle>>,
}

impl Peers {
    pub fn new(seed: u64) -> Self {
        Self { dice: Dice::new(seed), asks: seed % 2 == 1, oracle: Arc::default() }
    }

    pub fn oracle(&self) -> MutexGuard<'_, Oracle> {
        self.oracle.lock().unwrap()
    }

    pub fn model(&self) -> Mock {
        let (mock, dice) = (Mock::new(), self.dice.clone());
        mock.respond_with(move |_| {
            let reply = match dice.below(12) {
                0 => Reply::api_error(402, "No credit"),
                1..=5 => {
                    Reply::stream().text("Shall").delay(dice.delay(20)).text(" I?").stop().end()
                }
                _ => Reply::calls((0..=dice.below(2)).map(|_| ("book", arguments(&dice)))),
            };
            reply.delay_headers(dice.delay(20))
        });
        mock
    }

    pub fn tool(&self) -> Tool {
        let peers = self.clone();
        let book = Tool::typed("book", "Book a table", move |booking: Booking, context| {
            let luck = peers.dice.below(12);
            let (id, key) = (context.call_id(), context.idempotency_key());
            peers.oracle().tool_started(id, &json!(booking), key, luck == 1);
            let delay = peers.dice.delay(30);
            async move {
                // Long enough to outlast the grace after a cancel.
                sleep(if luck == 0 { secs(3) } else { delay }).await;
                match luck {
                    1 => Err("the response was lost".into()),
                    2 => Err(Error::new(ErrorKind::NotDone, "no table").into()),
                    _ => Ok("Booked"),
                }
            }
        });
        let is_read_only = self.dice.below(4) == 0;
        self.oracle().is_read_only = is_read_only;
        let book = if is_read_only { book.read_only() } else { book };
        let needs_staff = self.dice.one_in(6);
        self.oracle().needs_staff = needs_staff;
        let book = if needs_staff { book.approver("staff") } else { book };
        book.when(if self.asks { confirmed().ask() } else { confirmed() })
    }
}

#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
struct Booking {
    time: String,
    #[serde(default = "two")]
    guests: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

fn two() -> f64 {
    2.0
}

/// Two bookings, one of them written in five ways.
fn arguments(dice: &Dice) -> Value {
    match dice.below(6) {
        0 => json!({"time": "20:00", "guests": 2}),
        1 => json!({"guests": 2.0, "time": "19:00"}),
        2 => json!({"time": "19:00", "guests": 2, "note": dice.pick(&[json!(""), Value::Null])}),
        3 => json!({"time": "19:00"}),
        4 => json!({"time": "19:00", "guests": 2, "retry": true}),
        _ => json!({"time": "19:00", "guests": 2}),
    }
}

#[async_trait]
impl DecisionModel for Peers {
    fn model_id(&self) -> &str {
        "dice"
    }

    async fn decide(&self, request: DecisionRequest) -> Result<Answers, BoxError> {
        let (sent, luck) = (self.oracle().sent(), self.dice.below(16));
        sleep(if luck == 0 { secs(11) } else { self.dice.delay(30) }).await;
        let answer = match luck {
            1 => return Err("down".into()),
            2 => return Ok(Answers::new()),
            3 => self.dice.pick(&[
                Answer::choice("yes", 1.0),
                Answer::score(1.0, 1.0),
                Answer::Refusal,
            ]),
            4 => Answer::boolean(self.dice.pick(&[1.5, f64::NAN, f64::INFINITY, -1.0])),
            _ => return Ok(self.weigh(sent, &request)),
        };
        Ok(request.answer_all(answer))
    }
}

impl Peers {
    /// Answers each question on its own, and tells the oracle of every yes to a call.
    fn weigh(&self, sent: usize, request: &DecisionRequest) -> Answers {
        let lines = request.conversation.turns();
        let message = lines.iter().rfind(|line| line.speaker == Speaker::Caller).unwrap();
        let answer = |(id, question): (&String, &Question)| {
            let text = question.instructions();
            let number = text.split_once("accept call ").and_then(|it| it.1.split(' ').next());
            // So that enough calls become questions.
            let is_doubted = self.dice.one_in(if self.asks && number.is_none() { 2 } else { 5 });
            if is_doubted {
                return (id.clone(), Answer::boolean(self.dice.pick(&[0.01, 0.5, 0.84])));
            }
            let place = number.map_or(0, |number| number.parse::<usize>().unwrap() - 1);
            let mut calls = text.lines().filter_map(|line| Some(&line[line.find('{')?..]));
            if let Some(call) = calls.nth(place) {
                let args = serde_json::from_str(call).unwrap();
                self.oracle().judge_agreed(sent, &message.text, &args, number.is_some());
            }
            (id.clone(), Answer::boolean(0.99))
        };
        request.questions.iter().map(answer).collect()
    }
}
