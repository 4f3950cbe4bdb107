//! An agent's process, played by shell scripts.

use std::{env, os::unix::process::ExitStatusExt, process::Stdio, time::Duration};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::json;
use test_support::{Lifeline, RELAY, Script, members, soon, until_gone};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    join,
    process::Command,
};
use turnkeep::{
    ErrorKind,
    acp::{AgentCommand, AgentProcess, Error},
};

use crate::clock::{LIMIT, skip};

/// `reply RESULT` answers the next request, and `hello` answers `initialize`.
const PRELUDE: &str = r#"
reply() {
    read -r line
    id=$(printf %s "$line" | sed 's/.*"id":\([^,}]*\).*/\1/')
    echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"result\":$1}"
}
hello() { reply '{"protocolVersion":1}'; }
"#;
/// A launcher and its child, which both ignore the end of their input and SIGTERM.
const STUBBORN: &str = "trap '' TERM; sleep 300 & hello; wait";
const PATIENT: Duration = Duration::from_secs(100);
const HURRIED: Duration = Duration::from_secs(1);

fn shell(script: &str) -> AgentCommand {
    AgentCommand::new("sh").arg("-c").arg(format!("{PRELUDE}{script}"))
}

async fn start(script: &str) -> AgentProcess {
    AgentProcess::start(&shell(script)).await.unwrap().0
}

async fn failure(command: AgentCommand) -> Error {
    soon(AgentProcess::start(&command)).await.unwrap_err()
}

#[tokio::test]
async fn the_child_gets_its_directory_and_environment() {
    let script = r#"echo "$(pwd) $GIVEN ${CARGO_PKG_NAME-cleared}" >&2"#;
    let command = shell(script).cwd("/").env("GIVEN", "given");
    let Error::Exited(exit) = failure(command.clone().env_clear()).await else { panic!() };
    assert_eq!(exit.stderr, "/ given cleared");
    let Error::Exited(exit) = failure(command).await else { panic!() };
    assert_eq!(exit.stderr, "/ given agent-tests");
}

#[tokio::test]
async fn a_missing_program_is_told_from_a_missing_directory() {
    let program = failure(AgentCommand::new("/no/such/agent")).await;
    assert_eq!(program.kind(), ErrorKind::Process);
    assert!(program.to_string().contains("`/no/such/agent`: it was not found; install it"));
    let directory = failure(shell("").cwd("/no/such/folder")).await;
    assert!(directory.to_string().contains("/no/such/folder is not a directory"));
}

#[tokio::test]
async fn an_exit_in_a_turn_gives_the_status_and_the_end_of_a_flooded_stderr() {
    // The `sleep` keeps the pipes open after the agent has gone.
    let agent = start(
        r#"hello; yes chatter | head -c 20000000 >&2; reply '{"sessionId":"a"}'
        read -r prompt; sleep 300 & echo 'out of memory' >&2; exit 3"#,
    )
    .await;
    let session = agent.connection().new_session("/").await.unwrap();
    let error = soon(agent.connection().prompt(&session, "Hi")).await.unwrap_err();

    let message = error.to_string();
    assert_eq!(error.kind(), ErrorKind::Process);
    assert!(message.contains("exit status: 3") && message.ends_with("chatter\nout of memory"));
    assert!(message.len() < 5000);
    assert!(!agent.is_running());
    assert_eq!(members(agent.id()).await, [""; 0]);
}

#[tokio::test]
async fn credentials_stay_out_of_errors_and_debug_output() {
    let command = shell(r#"echo "bad key $MY_API_KEY" >&2"#).env("MY_API_KEY", "sesame-123");
    assert!(!format!("{command:?}").contains("sesame"));
    assert!(failure(command).await.to_string().ends_with("bad key [hidden]"));
}

#[tokio::test]
async fn an_agent_that_never_answers_is_stopped_and_its_stderr_shown() {
    let folder = tempfile::tempdir().unwrap();
    let mut lifeline = Lifeline::new(&folder);
    let silent = shell("echo $$ >&2; sleep 300 & echo >lifeline; wait").cwd(folder.path());
    let (error, ()) = join!(failure(silent.timeout(LIMIT)), async {
        lifeline.started().await;
        skip(LIMIT).await;
    });
    let Error::Timeout { method: "initialize", exit: Some(exit), .. } = &error else {
        panic!("{error}")
    };
    assert!(error.to_string().ends_with(&exit.to_string()));
    assert_eq!(members(exit.stderr.parse().unwrap()).await, [""; 0]);
}

#[tokio::test]
async fn close_ends_the_input_and_sends_sigterm_or_sigkill_only_if_needed() {
    for (script, within, ending) in [
        ("hello; sleep 300 & cat; exit 4", PATIENT, (Some(4), None)),
        ("(trap '' TERM; sleep 300) & hello; cat", PATIENT, (Some(0), None)),
        ("sleep 300 & hello; wait", HURRIED, (None, Some(15))),
        (STUBBORN, HURRIED, (None, Some(9))),
    ] {
        let agent = start(script).await;
        assert!(!members(agent.id()).await.is_empty());
        let exit = agent.close(within).await.unwrap();
        assert_eq!(
            (exit.status.unwrap().code(), exit.status.unwrap().signal()),
            ending,
            "{script}"
        );
        assert_eq!(members(agent.id()).await, [""; 0], "{script}");
        assert_eq!(agent.close(within).await, Ok(exit));
    }
}

#[tokio::test]
async fn close_cancels_the_turn_first() {
    let script = Script::new(RELAY);
    let (mut peer, command) = (script.agent(), AgentCommand::new(script.path()));
    let agent = join!(AgentProcess::start(&command), peer.initialize(json!({}))).0.unwrap().0;
    let opening = peer.serve("session/new", json!({"sessionId": "a"}));
    let session = join!(agent.connection().new_session("/"), opening).0.unwrap();

    let (turn, closed) = join!(agent.connection().prompt(&session, "Hi"), async {
        let prompt = peer.expect("session/prompt").await;
        let honouring = async {
            peer.expect("session/cancel").await;
            peer.end_turn(&prompt, "cancelled").await;
        };
        join!(agent.close(PATIENT), honouring).0
    });
    assert_eq!(turn, Ok(()));
    assert!(closed.unwrap().status.unwrap().success());
}

#[tokio::test]
async fn a_drop_leaves_no_process() {
    let agent = start(STUBBORN).await;
    let (group, connection) = (agent.id(), agent.connection().clone());
    assert_eq!(members(group).await.len(), 2);
    drop(agent);
    assert!(connection.is_closed());
    until_gone(group).await;
}

/// The test starts a copy of itself, which starts an agent and is then sent the signal.
#[tokio::test]
async fn our_own_end_by_a_signal_leaves_no_process() {
    const ROLE: &str = "TURNKEEP_TEST_VICTIM";
    if env::var_os(ROLE).is_some() {
        let mut ctrl_c = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::interrupt());
        let agent = start(STUBBORN).await;
        eprintln!("{}", agent.id());
        soon(ctrl_c.as_mut().unwrap().recv()).await;
        std::process::exit(130);
    }
    let ending_by = async |signal| {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args([
            "process::our_own_end_by_a_signal_leaves_no_process",
            "--exact",
            "--nocapture",
        ]);
        command.env(ROLE, "1").stdout(Stdio::null()).stderr(Stdio::piped());
        let mut victim = command.spawn().unwrap();
        let mut lines = BufReader::new(victim.stderr.take().unwrap()).lines();
        let group = soon(lines.next_line()).await.unwrap().unwrap().parse().unwrap();
        assert_eq!(members(group).await.len(), 2);

        kill(Pid::from_raw(victim.id().unwrap().cast_signed()), signal).unwrap();
        soon(victim.wait()).await.unwrap();
        until_gone(group).await;
    };
    join!(ending_by(Signal::SIGINT), ending_by(Signal::SIGTERM), ending_by(Signal::SIGKILL));
}
