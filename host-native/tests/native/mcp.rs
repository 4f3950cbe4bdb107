//! The agent file's MCP servers.

use std::fs;

use mock_gemini::Reply;
use serde_json::json;
use test_support::{Peers, members};

use crate::world::{KEY, KEY_VARIABLES, Process, World};

const SERVER: &str = "@modelcontextprotocol/server-filesystem/dist/index.js";

/// A table for the real `server-filesystem`, which serves the folder that it starts in.
pub fn filesystem() -> String {
    format!("[mcp.files]\ncommand = ['node', {:?}, '.']\n", Peers::find().file(SERVER))
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_servers_calls_pass_the_gate_and_it_is_stopped() {
    let peers = Peers::find();
    let world = World::new().await;
    fs::create_dir(world.path("agent")).unwrap();
    world.script("agent/files.sh", &format!("echo $$ >pid; exec node {:?} .", peers.file(SERVER)));
    for (rules, approve, is_written) in [
        ("", "none", false),
        ("'files_*' = 'deny'", "all", false),
        ("files_write_file = 'allow'", "none", true),
    ] {
        world
            .write("agent/a.toml", format!("mcp.files.command = ['./files.sh']\n[rules]\n{rules}"));
        world.mock.push(Reply::call("files_write_file", json!({"path": "a.txt", "content": "hi"})));
        world.mock.push(Reply::text("Done"));
        world
            .run(&["run", "--config", "agent/a.toml", "--approve", approve, "Write"])
            .await
            .exits(0);
        assert_eq!(world.path("agent/a.txt").exists(), is_written, "{rules}");
        let group = String::from_utf8(world.read("agent/pid")).unwrap();
        assert_eq!(members(group.trim().parse().unwrap()).await, [""; 0]);
    }
}

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn a_server_at_a_url_gets_its_headers_and_serves_a_call() {
    let peers = Peers::find();
    let (world, (_node, url)) = (World::new().await, peers.lab_on_http().await);
    let header = "headers.Authorization = 'Bearer open-sesame'";
    world.write("a.toml", format!("[mcp.web]\nurl = '{url}'\n{header}"));
    world.mock.push(Reply::call("web_echo", json!({"say": "hi"})));
    world.mock.push(Reply::text("Done"));
    let args = ["chat", "--config", "a.toml", "--approve", "all"];
    world.pipe(&args, "Echo\n").await.exits(0).says("[tool] web_echo ok: hi");
}

#[tokio::test]
async fn a_server_gets_no_providers_key_unless_it_is_given_one() {
    let world = World::new().await;
    let keys = KEY_VARIABLES.map(|name| format!("${name}")).concat();
    // It exits without speaking MCP, so the run fails once the environment is recorded.
    world.script("probe.sh", &format!(r#"echo "{keys}|$GIVEN|$INHERITED" >seen"#));
    for (env, seen) in [
        ("GIVEN = 'given'", "|given|inherited\n"),
        ("OPENAI_API_KEY = 'its-own-key'", "its-own-key||inherited\n"),
    ] {
        world.write("a.toml", format!("[mcp.probe]\ncommand = ['./probe.sh']\nenv.{env}"));
        let mut run = world.command(&["run", "--config", "a.toml", "Hi"]);
        run.envs(KEY_VARIABLES.map(|name| (name, KEY))).env("INHERITED", "inherited");
        Process::start(&mut run).finish().await.says("MCP server `probe`: it has ended");
        assert_eq!(String::from_utf8(world.read("seen")).unwrap(), seen);
    }
}

#[tokio::test]
async fn check_lists_servers_and_starts_none() {
    let world = World::new().await;
    world.script("files.sh", "touch started");
    let file = format!(
        "mcp.files.command = ['./files.sh']\nmcp.web.url = '{}/mcp?token=secret'\n\
         flow.stages = [{{ id = 'one', tools = ['files_read_*', 'web_get'] }}]",
        world.server.url()
    );
    world.write("a.toml", file);
    let check = world.run(&["check", "a.toml"]).await.exits(0);
    check.prints("a.toml is valid\nmcp: files (./files.sh), web (url)\nstages: one\n");
    assert!(!world.path("started").exists());
}

#[tokio::test]
async fn a_mistake_gets_its_line() {
    let world = World::new().await;
    for (text, error) in [
        (
            "[mcp.a]\ncomand = ['cat']",
            "2: mcp.a.comand: unknown key `comand`; did you mean `command`?",
        ),
        ("\n[mpc.a]\ncommand = ['cat']", "2: mpc.a: unknown key `mpc`; did you mean `mcp`?"),
        ("[mcp.a]\ncommand = ['./absent']", "2: mcp.a.command[0]: there is no program `./absent`"),
        ("\n[mcp.a]", "2: mcp.a: an MCP server needs either a `command` or a `url`"),
        (
            "mcp.a.command = ['cat']\nrules.b_read = 'deny'",
            "2: rules.b_read: the rule for `b_read`",
        ),
    ] {
        world.write("a.toml", text);
        world.run(&["check", "a.toml"]).await.exits(2).says(&format!("a.toml:{error}"));
    }
}
