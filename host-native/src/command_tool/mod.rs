//! Tools that are programs: JSON in on stdin, the result out on stdout.

mod capture;
mod output;
mod title;

use std::{
    io,
    path::{Path, PathBuf},
    pin::pin,
    process::ExitStatus,
    sync::Arc,
    time::Duration,
};

use futures_util::{
    FutureExt,
    future::{maybe_done, pending, ready},
};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use tokio::{io::AsyncWriteExt, process::Command, sync::oneshot, time::timeout};
use turnkeep_core::spec::ToolSpec;

use self::{capture::Capture, title::Title};
use crate::{
    BoxError, Error, ErrorKind, Result, Tool, ToolContext,
    environment::withhold_keys,
    mistake::usage,
    process::{Pipes, Process},
};

/// How long a filter such as `tee` has to pass on the output of a program that has exited.
const LAST_WORDS: Duration = Duration::from_millis(250);
/// How long a cancelled program has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(1);
/// Longer than a group takes to end, and shorter than the 2 s that core gives a cancelled tool.
const WIND_DOWN: Duration = Duration::from_millis(1500);

/// The exit status by which a program says that it had no effect. It is `EX_TEMPFAIL`, which no
/// shell gives by accident.
const NOT_DONE: i32 = 75;

/// The tool of `spec`. Its program is found from `folder`, and runs in `cwd`.
pub fn tool(name: &str, spec: &ToolSpec, folder: &Path, cwd: Option<&Path>) -> Result<Tool> {
    let invalid = |problem| usage(format!("tools.{name}{problem}"));
    let Some([program, args @ ..]) = spec.command() else {
        return Err(invalid(": it needs a program to run, as in command = [\"./tool.sh\"]".into()));
    };
    let path = find(program, folder).map_err(|why| invalid(format!(".command: {why}")))?;
    let program = Arc::new(Program { path, args: args.into(), cwd: cwd.map(Into::into) });
    let tool = spec.tool(name, move |args, context| program.clone().run(args, context))?;
    let Some((sentence, parameters)) = spec.describe() else { return Ok(tool) };
    let title = Title::parse(sentence, parameters);
    let title = title.map_err(|why| invalid(format!(".describe: {why}")))?;
    Ok(tool.describe(move |args| ready(Ok(title.of(&args)))))
}

/// As in a shell, a bare name is looked up in `PATH`.
pub fn find(program: &str, folder: &Path) -> Result<PathBuf, String> {
    let (beside, is_bare) = (folder.join(program), !program.contains(std::path::is_separator));
    let found = if is_bare { which::which(program) } else { which::which(&beside) };
    // Absolute, or `--cwd` would change what a relative entry of `PATH` means.
    found.ok().and_then(|path| std::path::absolute(path).ok()).ok_or_else(|| {
        match (is_bare, beside.is_file()) {
            (true, true) => format!("`{program}` is not in PATH; did you mean `./{program}`?"),
            (false, true) => format!("`{program}` is not executable; run chmod +x on it"),
            _ if program.contains(' ') => {
                format!("there is no program `{program}`; give each argument as its own string")
            }
            (true, false) => format!("there is no program `{program}` in PATH"),
            (false, false) => format!("there is no program `{program}` in {}", folder.display()),
        }
    })
}

struct Program {
    path: PathBuf,
    args: Vec<String>,
    cwd: Option<PathBuf>,
}

impl Program {
    async fn run(self: Arc<Self>, args: Value, context: ToolContext) -> Result<Value, BoxError> {
        let (is_talking, talk_ended) = oneshot::channel::<()>();
        let last_words = async { _ = timeout(LAST_WORDS, talk_ended).await };
        let started = Process::with_pipes(self.command(&context), last_words);
        let (process, Pipes { mut stdin, stdout, stderr }) =
            started.map_err(|error| self.not_started(&error))?;
        let (mut output, mut log) = (Capture::head(), Capture::tail());
        let exit = {
            let mut talk = pin!(maybe_done(async {
                // A program that takes no arguments need not read them.
                let feed = async move { stdin.write_all(format!("{args}\n").as_bytes()).await };
                let _ = tokio::join!(feed, output.drain(stdout), log.drain(stderr));
                drop(is_talking);
            }));
            let cancelled = async {
                context.signal().cancelled().await;
                timeout(WIND_DOWN, process.terminate(GRACE)).await.ok()?.ok()
            };
            let exit = tokio::select! {
                exit = process.exited() => Some(exit),
                exit = cancelled => exit,
                never = talk.as_mut().then(|()| pending()) => never,
            };
            // A daemon that has left the group may hold the pipes for ever.
            let _ = timeout(LAST_WORDS, talk).await;
            exit
        };
        outcome(exit.and_then(|exit| exit.status), output, log)
    }

    fn command(&self, context: &ToolContext) -> Command {
        let mut command = Command::new(&self.path);
        command.args(&self.args);
        withhold_keys(&mut command);
        command.env("TURNKEEP_CALL_ID", context.call_id());
        command.env("TURNKEEP_IDEMPOTENCY_KEY", context.idempotency_key());
        command.env("TURNKEEP_SESSION", context.conversation_id()).env_remove("TURNKEEP_USER");
        // A server names a conversation USER/ID, and its tools act for that user alone.
        if let Some((user, _)) = context.conversation_id().split_once('/') {
            command.env("TURNKEEP_USER", &*percent_decode_str(user).decode_utf8_lossy());
        }
        if let Some(cwd) = &self.cwd {
            command.current_dir(cwd);
        }
        command
    }

    fn not_started(&self, error: &io::Error) -> Error {
        let hint = match error.kind() == io::ErrorKind::NotFound && self.path.exists() {
            true => "; check its #! line, and that its lines do not end in CRLF",
            false => "",
        };
        let message = format!("could not start {}: {error}{hint}", self.path.display());
        Error::new(ErrorKind::NotDone, message)
    }
}

fn outcome(
    status: Option<ExitStatus>,
    stdout: Capture,
    stderr: Capture,
) -> Result<Value, BoxError> {
    let (stdout, stderr) = (stdout.into_text(), stderr.into_text());
    let failure = |kind, what: String| {
        // Test runners and linters report on stdout.
        let cause = if stderr.is_empty() { &stdout } else { &stderr };
        let message = format!("the command {what}\n{cause}");
        Err(Error::new(kind, message.trim_end()).into())
    };
    match status.map(|status| (status, status.code())) {
        Some((_, Some(0))) => Ok(output::read(stdout)),
        Some((_, Some(NOT_DONE))) => {
            failure(ErrorKind::NotDone, "failed, and had no effect".into())
        }
        Some((_, Some(code))) => failure(ErrorKind::Process, format!("exited with status {code}")),
        // It never said that it failed, so it may have done its work.
        Some((status, None)) => failure(ErrorKind::Interrupted, format!("was ended by {status}")),
        None => failure(ErrorKind::Interrupted, "had to be killed".into()),
    }
}
