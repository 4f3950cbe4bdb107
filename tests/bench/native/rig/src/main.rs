//! rig's agent, with the history kept by its caller.

use anyhow::Result;
use bench_sample::{Chat, Job, messages};
use futures_util::StreamExt;
use rig::{
    Agent, AgentBuilder,
    agent::MultiTurnStreamItem::{FinalResponse, StreamAssistantItem},
    message::Message,
    providers::gemini::GeminiConfig,
    streaming::{Item, StreamEvent},
};

fn main() -> Result<()> {
    bench_sample::run::<Rig>()
}

struct Rig {
    agent: Agent,
    history: Vec<Message>,
}

impl Chat for Rig {
    async fn open(job: &Job, history: Option<&[u8]>) -> Result<Self> {
        let gemini = GeminiConfig::new("key").with_base_url(&job.url).client();
        Ok(Self {
            agent: AgentBuilder::new(gemini.completion(&job.model)).build(),
            history: messages(history, Message::user, Message::assistant)?,
        })
    }

    async fn send(&mut self, prompt: &str) -> Result<String> {
        let mut items = self.agent.prompt(prompt).history(self.history.iter().cloned()).stream();
        let mut answer = String::new();
        while let Some(item) = items.next().await {
            match item? {
                StreamAssistantItem(Item::Event(StreamEvent::Text { text, .. })) => answer += &text,
                FinalResponse(response) => self.history.extend(response.messages),
                _ => {}
            }
        }
        Ok(answer)
    }
}
