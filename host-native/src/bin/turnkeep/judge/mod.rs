//! `turnkeep judge`: puts labelled conversations through the consent gate, and counts its mistakes.

mod case;
mod report;
mod stage;
mod trial;

use std::{num::NonZeroUsize, path::PathBuf, time::Duration};

use futures_util::{StreamExt, stream};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;
use turnkeep::{Config, Result, internal::Place};
use turnkeep_core::{backend, spec::AgentSpec};

use self::report::Report;
use crate::{
    args::seconds,
    exit::{Exit, usage},
    input,
    output::{self, Stdout},
    signals::Signals,
};

/// These doc comments are its help.
#[derive(clap::Args)]
pub struct JudgeOptions {
    /// Labelled conversations, one on each line [default: 40 that are built in]
    #[arg(value_name = "CASES.jsonl")]
    cases: Option<PathBuf>,
    /// An agent file, whose judge is measured
    #[arg(long, value_name = "FILE", conflicts_with = "provider")]
    config: Option<PathBuf>,
    #[command(flatten)]
    place: Place,
    /// A chat model to be the judge [default: Gemini's Decisions API]
    #[arg(long, value_name = "ID")]
    model: Option<String>,
    /// The deadline for each answer [default: the judge's own]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// Take only the first so many cases of each kind
    #[arg(long, value_name = "COUNT")]
    per_kind: Option<NonZeroUsize>,
    /// How many cases are judged at once
    #[arg(long, value_name = "COUNT", default_value = "1")]
    jobs: NonZeroUsize,
    /// Print the report as JSON, with the result of each case
    #[arg(long)]
    json: bool,
}

pub async fn measure(options: &JudgeOptions) -> Result<Exit> {
    let mut signals = Signals::listen()?;
    let cases = case::read(options.cases.as_deref(), options.per_kind).await?;
    let (config, host) = (config(options).await?, turnkeep::host()?);
    let (judge, decisions) = (backend::judge(&config, &host)?, config.hosted_decisions(&host)?);

    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left");
    let bar = ProgressBar::new(cases.len() as u64).with_style(style.expect("it is a constant"));
    bar.tick();
    let trials = cases.iter().map(|case| trial::run(case, judge.clone(), decisions.clone()));
    let (mut trials, mut results) = (stream::iter(trials).buffered(options.jobs.get()), Vec::new());
    while let Some(result) = signals.unless_stopped(trials.next()).await.flatten() {
        results.push(result?);
        bar.inc(1);
    }
    bar.finish_and_clear();

    let report = Report::of(judge.model_id(), results);
    let mut stdout = Stdout::default();
    if options.json { stdout.json(&report) } else { stdout.text(&report.in_words()) }?;
    let failures = Vec::from_iter(report.cases.iter().filter_map(|case| case.failure.as_ref()));
    if let Some(first) = failures.first() {
        output::warning(&format!(
            "{} cases got no answer, and count as unsure: {first}",
            failures.len()
        ));
    }
    Ok(match () {
        () if signals.is_stopped() => Exit::Cancelled,
        () if failures.len() == report.cases.len() => Exit::Failed,
        () => Exit::Done,
    })
}

async fn config(options: &JudgeOptions) -> Result<Config> {
    let mut config = turnkeep::config_from_env();
    if let Some(path) = &options.config {
        config = input::read_agent_file(path).await?.apply(config, None)?;
    } else if options.model.is_none()
        && options.place.provider.is_some_and(|it| it != Default::default())
    {
        return Err(usage("only Gemini has a default judge; name a chat model with --model"));
    }
    let timeout = options.timeout.map(|it| u64::try_from(it.as_millis()).unwrap_or(u64::MAX));
    let flags = json!({"judge": {"chatModel": options.model, "timeoutMs": timeout}});
    let flags: AgentSpec = serde_json::from_value(flags).expect("these are its keys");
    flags.apply(options.place.apply(config), |_, _| unreachable!("it names no tool"))
}
