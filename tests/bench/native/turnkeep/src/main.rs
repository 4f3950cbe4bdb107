//! The turnkeep library, as the README uses it but with no store.

use anyhow::Result;
use bench_sample::{Chat, Job};
use turnkeep::{Agent, Compaction, Config, ProviderKind};

fn main() -> Result<()> {
    bench_sample::run::<Turnkeep>()
}

struct Turnkeep(Agent);

impl Chat for Turnkeep {
    async fn open(job: &Job, history: Option<&[u8]>) -> Result<Self> {
        let mut config = Config::new().api_key("key").base_url(&job.url).model(&job.model);
        if job.is_chat {
            config = config.provider(ProviderKind::OpenaiCompatible);
        }
        if let Some(bytes) = history {
            config = config.history(bytes);
        }
        Ok(Self(turnkeep::open(config.compaction(Compaction::off())).await?))
    }

    async fn send(&mut self, prompt: &str) -> Result<String> {
        let mut answer = self.0.chat(prompt)?.text();
        let mut text = String::new();
        while let Some(piece) = answer.next().await {
            text += &piece?;
        }
        Ok(text)
    }
}
