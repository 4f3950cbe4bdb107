//! One sample of a native client. `npm/job.ts` describes the job and the report, and
//! `npm/sample.ts` does the same in Node.

use std::{
    env, fs,
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use nix::sys::{
    resource::{UsageWho, getrusage},
    time::TimeValLike,
};
use serde::{Deserialize, Serialize};
use tokio::runtime::Runtime;

/// One conversation of the client that is measured.
#[allow(async_fn_in_trait, reason = "the futures are not spawned, so need not be Send")]
pub trait Chat: Sized {
    async fn open(job: &Job, history: Option<&[u8]>) -> Result<Self>;

    /// Runs one turn, keeps it for the next, and gives the answer as put together from its pieces.
    async fn send(&mut self, prompt: &str) -> Result<String>;
}

#[derive(Deserialize)]
pub struct Job {
    pub url: String,
    #[serde(rename = "isChat")]
    pub is_chat: bool,
    pub model: String,
    prompt: String,
    history: Option<PathBuf>,
    conversations: usize,
    turns: usize,
    from: Start,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Start {
    Open,
    Turn,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    cpu_ms: f64,
    wall_ms: f64,
    memory_kb: u64,
    texts: Vec<String>,
}

/// Does the job in the first argument, on the runtime that `#[tokio::main]` gives.
pub fn run<C: Chat>() -> Result<()> {
    let job = serde_json::from_str(&env::args().nth(1).context("run this with scripts/bench")?)?;
    let report = Runtime::new()?.block_on(measure::<C>(&job))?;
    println!("{}", serde_json::to_string(&report)?);
    Ok(())
}

/// The history of every client but turnkeep: texts, alternately the user's and the model's.
pub fn messages<T>(
    history: Option<&[u8]>,
    user: impl Fn(String) -> T,
    model: impl Fn(String) -> T,
) -> Result<Vec<T>> {
    let texts: Vec<String> = history.map_or(Ok(Vec::new()), serde_json::from_slice)?;
    let message = |(index, text)| if index % 2 == 0 { user(text) } else { model(text) };
    Ok(texts.into_iter().enumerate().map(message).collect())
}

async fn measure<C: Chat>(job: &Job) -> Result<Report> {
    let history = job.history.as_ref().map(fs::read).transpose()?;
    if job.from == Start::Open {
        C::open(job, None).await?.send(&job.prompt).await?;
    }
    let mut window = Window::open()?;
    let opening = (0..job.conversations).map(|_| C::open(job, history.as_deref()));
    let mut chats = try_join_all(opening).await?;
    if job.from == Start::Turn {
        chats[0].send(&job.prompt).await?;
        window = Window::open()?;
    }
    let texts = try_join_all(chats.iter_mut().map(|chat| converse(chat, job))).await?;
    window.close(texts.into_iter().flatten().collect())
}

async fn converse(chat: &mut impl Chat, job: &Job) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for _ in 0..job.turns {
        texts.push(chat.send(&job.prompt).await?);
    }
    Ok(texts)
}

struct Window {
    memory_kb: u64,
    wall: Instant,
    cpu: Duration,
}

impl Window {
    fn open() -> Result<Self> {
        // Brings the peak down to the present level.
        fs::write("/proc/self/clear_refs", "5")?;
        Ok(Self { memory_kb: peak_kb()?, wall: Instant::now(), cpu: cpu()? })
    }

    fn close(self, texts: Vec<String>) -> Result<Report> {
        Ok(Report {
            cpu_ms: (cpu()? - self.cpu).as_secs_f64() * 1e3,
            wall_ms: self.wall.elapsed().as_secs_f64() * 1e3,
            memory_kb: peak_kb()?.saturating_sub(self.memory_kb),
            texts,
        })
    }
}

fn cpu() -> Result<Duration> {
    let usage = getrusage(UsageWho::RUSAGE_SELF)?;
    let time = usage.user_time() + usage.system_time();
    Ok(Duration::from_micros(time.num_microseconds().try_into()?))
}

fn peak_kb() -> Result<u64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let mut words = status.split_whitespace().skip_while(|word| *word != "VmHWM:");
    Ok(words.nth(1).context("/proc/self/status has no VmHWM")?.parse()?)
}
