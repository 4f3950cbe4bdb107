//! Runs a command, and reports its output, its time until it exits, and the CPU of every process
//! that it started.

use std::{
    env,
    process::{Command, Stdio},
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use nix::sys::{
    prctl::set_child_subreaper,
    resource::{UsageWho, getrusage},
    time::TimeValLike,
    wait::wait,
};
use serde_json::json;

fn main() -> Result<()> {
    let mut args = env::args_os().skip(1);
    let mut command = Command::new(args.next().context("run this with scripts/bench")?);
    command.args(args).stdin(Stdio::inherit()).stderr(Stdio::inherit());

    // A process counts only once it has been waited for, so orphans must become ours.
    set_child_subreaper(true)?;
    let start = Instant::now();
    let output = command.output()?;
    let wall = start.elapsed();
    ensure!(output.status.success(), "the command ended with {}", output.status);
    while wait().is_ok() {}

    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    let report = json!({
        "cpuMs": (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e3,
        "wallMs": wall.as_secs_f64() * 1e3,
        "texts": [String::from_utf8(output.stdout)?],
    });
    println!("{report}");
    Ok(())
}
