//! The command line, and the page's files.

use reqwest::Method;
use serde_json::json;

use super::{Served, ask, command};
use crate::world::{Process, World};

#[tokio::test]
async fn it_serves_the_pages_files_and_no_others() {
    let world = World::new().await;
    let mut serve = command(&world, &[]);
    for name in ["page/assets/core.wasm", "page/assets/app.js", "page/.env", "private.js"] {
        world.write(name, "content");
    }
    let served = Served::run(&mut serve).await;
    let get = |path| ask(served.without_token(Method::GET, path));

    let index = get("/").await.is(200, r#"<meta name="turnkeep-serve""#);
    assert!(!index.body.contains(&served.token));
    assert_eq!(index.headers["content-security-policy"], "frame-ancestors 'none'");
    assert_eq!(get("/assets/core.wasm").await.headers["content-type"], "application/wasm");
    assert_eq!(get("/assets/app.js").await.headers["content-type"], "text/javascript");
    for path in ["/.env", "/..%2Fprivate.js", "/assets/..%2F..%2Fprivate.js", "/assets"] {
        get(path).await.is(404, "no such route");
    }
    ask(served.without_token(Method::POST, "/")).await.is(404, "no such route");
}

#[tokio::test]
async fn each_run_is_on_loopback_with_a_new_token_and_a_taken_port_says_so() {
    let world = World::new().await;
    let (first, second) = (Served::start(&world, &[]).await, Served::start(&world, &[]).await);
    assert_eq!(first.token.len(), 32);
    assert_ne!(first.token, second.token);
    let port = first.origin.strip_prefix("http://127.0.0.1:").unwrap();
    let third = world.run(&["serve", "--page", "page", "--port", port]).await;
    third.exits(2).prints("").says("choose another --port");
    first.interrupt().await.says("any key stays here");
}

#[tokio::test]
async fn without_a_page_it_says_how_to_get_one() {
    let world = World::new().await;
    world.run(&["serve", "--page", "."]).await.exits(2).says("scripts/build writes one");
    if option_env!("TURNKEEP_PAGE").is_none() {
        world.run(&["serve"]).await.exits(2).says("--page www/dist").says("TURNKEEP_PAGE=");
    }
}

#[tokio::test]
async fn what_could_never_work_is_refused_at_the_start() {
    let world = World::new().await;
    world.agent("", "");
    for (args, error) in [
        ("--agent ./absent", "there is no program `./absent`; install it"),
        ("--agent cat --config agent.toml", "tools can be set only on the Gemini API"),
        ("--agent cat --config absent.toml", "absent.toml"),
        ("--agent cat --trust-folder", "--trust-folder goes only with --backend gemini-cli"),
        ("--agent cat --api interactions", "--api goes only with --backend gemini"),
        ("--backend acp", "--backend acp needs a command"),
        ("--model gemini-pro-latest", "--model needs --provider, or an agent"),
        ("--approve all", "--approve is for agents, and none is named"),
    ] {
        let mut serve = command(&world, &Vec::from_iter(args.split(' ')));
        Process::start(&mut serve).finish().await.exits(2).prints("").says(error);
    }
    for (name, value, error) in [
        ("GEMINI_API_KEY", "two words", "copy it again"),
        ("GOOGLE_GEMINI_BASE_URL", "nowhere", "must start with https://"),
    ] {
        Process::start(command(&world, &[]).env(name, value)).finish().await.exits(2).says(error);
    }
}

#[tokio::test]
async fn the_page_learns_the_agents_names_but_not_their_commands() {
    let world = World::new().await;
    let args = ["--backend", "gemini", "--agent", "cat --secret", "--agent", "cat -u"];
    let about = ask(Served::start(&world, &args).await.get("/api/server")).await.ok();
    let agents = json!([
        {"id": "gemini-agent", "name": "Gemini agent", "keepsContext": false},
        {"id": "cat", "name": "cat", "keepsContext": true},
        {"id": "cat-2", "name": "cat 2", "keepsContext": true},
    ]);
    let folder = world.path("").canonicalize().unwrap();
    let proxied = json!({"provider": "gemini", "model": null, "contextWindow": null});
    let expected = json!({"proxied": proxied, "agents": agents, "folder": folder});
    assert_eq!(about, expected);
}

#[tokio::test]
async fn the_pages_own_chat_goes_where_the_agent_file_says() {
    let world = World::new().await;
    let file = "provider = 'ollama'\nmodel = 'local'\ncontext_window = 8192";
    world.write("local.toml", file);
    let args = ["--backend", "gemini", "--config", "local.toml"];
    let served = Served::start(&world, &args).await;
    let proxied = json!({"provider": "ollama", "model": "local", "contextWindow": 8192});
    assert_eq!(ask(served.get("/api/server")).await.ok()["proxied"], proxied);
}
