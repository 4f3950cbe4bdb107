//! Finding, starting and closing the CLI.

use std::{
    env, fs,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::StreamExt;
use serde_json::json;
use test_support::{RELAY, Script, members, until_gone};
use tokio::join;
use turnkeep::{
    ErrorKind,
    acp::AgentCommand,
    gemini_cli::{
        Client, ClientConfig, Error, GeminiTransport, Hooks, Message, PermissionMode, query_stream,
    },
    mcp,
};

use super::{Pair, greet};
use crate::clock::{LIMIT, skip};

/// A CLI that writes its arguments, folder and some variables to the file `start`.
fn recorder() -> Script {
    Script::new(&format!(
        r#"echo "$* | $(pwd) | $A $B $GEMINI_CLI_TRUST_WORKSPACE" > "${{0%/*}}/start"; {RELAY}"#
    ))
}

#[tokio::test]
async fn the_config_shapes_the_command_line_and_the_session() {
    let script = recorder();
    let config = ClientConfig::new().cli_path(script.path()).cwd("/").env("A", "1").model("big");
    let config = config.sandbox(true).verbose(true).extra_args(["--more"]).auth_method("key");
    let config = config.trust_folder(true).permission_mode(PermissionMode::AcceptEdits);
    let config = config.mcp_server("files", mcp::Server::command("fs", ["."]).env("KEY", "sesame"));
    let (mut client, mut agent) = (Client::new(config.prompt("Unsent")).unwrap(), script.agent());
    assert_eq!(
        (client.session_id(), client.is_connected(), client.prompt()),
        (None, false, "Unsent")
    );
    assert!(!format!("{client:?}").contains("sesame"));

    let (info, params) = join!(client.connect(), async {
        agent.initialize(json!({})).await;
        assert_eq!(agent.serve("authenticate", json!({})).await, json!({"methodId": "key"}));
        agent.serve("session/new", json!({"sessionId": "a"})).await
    });

    let arguments = "--acp --model big --approval-mode auto_edit --sandbox --debug --more";
    assert_eq!(script.read("start"), format!("{arguments} | / | 1  true"));
    let env = json!([{"name": "KEY", "value": "sesame"}]);
    let server = json!({"name": "files", "command": "fs", "args": ["."], "env": env});
    assert_eq!(params, json!({"cwd": "/", "mcpServers": [server]}));
    assert_eq!(info.unwrap().model.as_deref(), Some("big"));
    assert_eq!((client.session_id(), client.is_connected()), (Some("a"), true));
    assert!(matches!(client.connect().await, Err(Error::Config(_))));
    agent.sync().await;
}

#[tokio::test]
async fn a_transport_wins_over_the_config() {
    let script = recorder();
    let command = AgentCommand::new(script.path()).arg("--mine").cwd("/").env("A", "transport");
    let transport = Arc::new(GeminiTransport::new(command));
    let config = ClientConfig::new().cli_path("/no/such").cwd("/usr").env("A", "1").env("B", "2");
    let mut client = Client::with_gemini_transport(config, transport.clone());
    let mut agent = script.agent();

    assert_eq!(join!(client.connect(), greet(&mut agent)).0.unwrap().model, None);
    assert_eq!(script.read("start"), "--mine | / | transport 2");
    assert_eq!(agent.received[1]["params"]["cwd"], "/");
    let group = transport.process_id().unwrap();
    drop(client);
    assert_eq!(transport.process_id(), None);
    until_gone(group).await;
}

#[test]
fn mcp_servers_and_modes_are_refused_without_trust_folder() {
    let config = ClientConfig::new().cli_path("gemini");
    let with_server = config.clone().mcp_server("files", mcp::Server::command("fs", ["."]));
    for config in [with_server, config.permission_mode(PermissionMode::Plan)] {
        assert!(
            matches!(Client::new(config), Err(Error::Config(why)) if why.contains("`trust_folder`"))
        );
    }
}

#[test]
fn the_search_takes_path_and_global_folders_but_not_the_project() {
    let script = Script::new("");
    let root = script.folder();
    for folder in ["project/bin", "node_modules/.bin", "home/.yarn/bin"] {
        fs::create_dir_all(root.join(folder)).unwrap();
        fs::hard_link(script.path(), root.join(folder).join("gemini")).unwrap();
    }
    let found = |path: &str, home: &std::path::Path, cwd: &str| {
        let path = env::join_paths([".".into(), root.join(path)]).unwrap();
        let config = ClientConfig::new().env_clear().env("PATH", path).env("HOME", home);
        let transport = GeminiTransport::from_config(&config.cwd(root.join(cwd)));
        // This machine may have a CLI of its own, in a system folder.
        assert!(matches!(transport, Ok(_) | Err(Error::CliNotFound)));
        format!("{transport:?}").contains(root.to_str().unwrap())
    };
    let (home, no_home) = (&root.join("home"), "/no/home".as_ref());
    assert!(found("project/bin", no_home, "elsewhere"));
    assert!(!found("project/bin", no_home, "project"));
    assert!(!found("node_modules/.bin", no_home, "project"));
    assert!(found("nothing", home, "project"));
    assert!(found("nothing", home, "home"));
}

#[tokio::test]
async fn a_missing_program_says_what_to_do() {
    let mut client = Client::new(ClientConfig::new().cli_path("/no/such/gemini")).unwrap();
    assert!(
        matches!(client.connect().await, Err(Error::SpawnFailed(why)) if why.contains("install it"))
    );
    assert!(matches!(client.send("Hi").await, Err(Error::NotConnected)));

    let error = turnkeep::Error::from(Error::CliNotFound);
    assert_eq!(error.kind(), ErrorKind::Process);
    assert!(error.message().contains("npm install -g @google/gemini-cli"));
}

#[tokio::test]
async fn an_older_cli_gets_the_older_flag() {
    let script = Script::new(&format!(
        r#"[ "$1" = --experimental-acp ] || {{ echo 'Unknown argument: acp' >&2; exit 1; }}; {RELAY}"#
    ));
    let mut client = Client::new(ClientConfig::new().cli_path(script.path())).unwrap();
    let mut agent = script.agent();
    join!(client.connect(), greet(&mut agent)).0.unwrap();
}

#[tokio::test]
async fn a_failed_connect_leaves_no_process() {
    let script = Script::new(RELAY);
    let config = ClientConfig::new().cli_path(script.path()).connect_timeout(LIMIT);
    let (mut client, mut agent) = (Client::new(config).unwrap(), script.agent());
    let cases = [
        (Some(-32000), ErrorKind::Auth),
        (Some(-32603), ErrorKind::Protocol),
        (None, ErrorKind::Timeout),
    ];
    for (code, kind) in cases {
        let (connected, ()) = join!(client.connect(), async {
            agent.initialize(json!({})).await;
            let request = agent.expect("session/new").await;
            match code {
                Some(code) => agent.fail(&request, json!({"code": code, "message": "No"})).await,
                None => skip(LIMIT).await,
            }
        });
        assert_eq!(connected.unwrap_err().kind(), kind);
        assert_eq!(members(script.pid()).await, [""; 0]);
        assert_eq!(client.session_id(), None);
    }
}

#[tokio::test]
async fn close_runs_the_stop_hooks_once_whatever_they_do() {
    let stops = Arc::new(Mutex::new(Vec::new()));
    let log = stops.clone();
    let hooks = Hooks::new().stop(|_| async { Err("broken".into()) }).stop(move |session| {
        log.lock().unwrap().push(session);
        async { Ok(()) }
    });
    let mut pair = Pair::new(ClientConfig::new().hooks(hooks)).await;
    assert_eq!((pair.client.close().await, pair.client.close().await), (Ok(()), Ok(())));
    assert_eq!(*stops.lock().unwrap(), ["a"]);
    assert!(!pair.client.is_connected());
    assert_eq!(members(pair.script.pid()).await, [""; 0]);
    assert!(matches!(pair.client.send("Hi").await, Err(Error::NotConnected)));
}

#[tokio::test]
async fn each_mode_has_its_flag_and_trust_wins_over_the_environment() {
    for (mode, word) in
        [(PermissionMode::Plan, "plan"), (PermissionMode::BypassPermissions, "yolo")]
    {
        let script = recorder();
        let config = ClientConfig::new().cli_path(script.path()).cwd("/").permission_mode(mode);
        let config = config.trust_folder(true).env("GEMINI_CLI_TRUST_WORKSPACE", "false");
        let (mut client, mut agent) = (Client::new(config).unwrap(), script.agent());
        join!(client.connect(), greet(&mut agent)).0.unwrap();
        assert_eq!(script.read("start"), format!("--acp --approval-mode {word} | / |   true"));
    }
}

#[tokio::test]
async fn a_cli_that_exits_or_refuses_at_the_start_says_why() {
    let script = Script::new("echo out of cheese >&2; exit 3");
    let mut client = Client::new(ClientConfig::new().cli_path(script.path())).unwrap();
    let error = client.connect().await.unwrap_err();
    assert!(matches!(error, Error::ProcessExited { .. }), "{error}");
    assert!(error.to_string().contains("out of cheese"), "{error}");

    let script = Script::new(RELAY);
    let mut client = Client::new(ClientConfig::new().cli_path(script.path())).unwrap();
    let mut agent = script.agent();
    let (refused, ()) = join!(client.connect(), async {
        let request = agent.expect("initialize").await;
        agent.fail(&request, json!({"code": -32603, "message": "Not today"})).await;
    });
    assert!(refused.unwrap_err().to_string().contains("Not today"));
    // Moving it to a task shows that it is `Send`.
    assert!(!tokio::spawn(async move { client.is_connected() }).await.unwrap());
}

#[tokio::test]
async fn a_child_that_will_not_leave_is_killed_after_the_close_timeout() {
    let script = Script::new(
        r#"trap '' TERM; cat "${0%/*}/output" & cat > "${0%/*}/input"; exec sleep 999"#,
    );
    let config =
        ClientConfig::new().cli_path(script.path()).close_timeout(Duration::from_millis(1));
    let (mut client, mut agent) = (Client::new(config).unwrap(), script.agent());
    join!(client.connect(), greet(&mut agent)).0.unwrap();
    test_support::soon(client.close()).await.unwrap();
    assert_eq!(members(script.pid()).await, [""; 0]);
}

#[tokio::test]
async fn a_query_stream_that_is_dropped_in_mid_turn_leaves_no_process() {
    let script = Script::new(RELAY);
    let config = ClientConfig::new().cli_path(script.path()).cwd("/").prompt("Hi");
    let mut agent = script.agent();
    let reading = async {
        let mut stream = Box::pin(query_stream(config).await.unwrap());
        let Message::System { cwd, .. } = stream.next().await.unwrap().unwrap() else { panic!() };
        assert_eq!(cwd, "/");
        let Message::StreamEvent { data, .. } = stream.next().await.unwrap().unwrap() else {
            panic!()
        };
        data
    };
    let novel = json!({"sessionUpdate": "novel", "more": [1]});
    let (data, ()) = join!(reading, async {
        greet(&mut agent).await;
        agent.expect("session/prompt").await;
        agent.update("a", novel.clone()).await;
    });
    assert_eq!(data, novel);
    until_gone(script.pid()).await;
}
