//! Keys, base URLs and the machine around the program.

use mock_gemini::Reply;

use crate::world::{KEY, Outcome, Process, World};

async fn run_with(world: &World, variables: &[(&str, &str)]) -> Outcome {
    Process::start(world.command(&["run", "Hi"]).envs(variables.iter().copied())).finish().await
}

#[tokio::test]
async fn without_a_key_it_says_where_to_get_one() {
    let world = World::new().await;
    for args in [&["run", "--session", "s", "Hi"][..], &["chat"]] {
        let mut command = world.command(args);
        command.env("GEMINI_API_KEY", "").env("GOOGLE_GEMINI_BASE_URL", "");
        let outcome = Process::start(&mut command).finish().await.exits(2).prints("");
        outcome.says("https://aistudio.google.com/apikey").says("GEMINI_API_KEY");
    }
    assert_eq!(world.files("."), [""; 0]);
}

#[tokio::test]
async fn a_proxy_as_base_url_needs_no_key() {
    let world = World::new().await;
    world.mock.configure(|settings| (settings.keyless, settings.required_key) = (true, None));
    world.mock.push(Reply::text("Ok"));
    run_with(&world, &[("GEMINI_API_KEY", "")]).await.exits(0);
    assert_eq!(world.last_request().key(), None);
}

#[tokio::test]
async fn google_api_key_wins_and_a_difference_is_reported() {
    let world = World::new().await;
    world.mock.respond_with(|_| Reply::text("Ok"));
    let both = run_with(&world, &[("GOOGLE_API_KEY", KEY), ("GEMINI_API_KEY", "stale")]).await;
    both.exits(0).says("warning: GOOGLE_API_KEY and GEMINI_API_KEY are both set");
    run_with(&world, &[("GOOGLE_API_KEY", KEY)]).await.exits(0).says_nothing();
    run_with(&world, &[("GOOGLE_API_KEY", "")]).await.exits(0).says_nothing();
}

#[tokio::test]
async fn a_line_end_a_trailing_slash_and_a_models_prefix_are_tolerated() {
    let world = World::new().await;
    world.mock.push(Reply::text("Ok"));
    let mut command = world.command(&["run", "--model", "models/gemini-helium", "Hi"]);
    command.env("GEMINI_API_KEY", format!("{KEY}\r\n"));
    command.env("GOOGLE_GEMINI_BASE_URL", format!("{}/", world.server.url()));
    Process::start(&mut command).finish().await.exits(0).prints("Ok\n");
    let path = "/v1beta/models/gemini-helium:streamGenerateContent?alt=sse";
    assert_eq!(world.last_request().path, path);
}

/// `finish` checks every output for the key.
#[tokio::test]
async fn a_refused_key_exits_2_and_is_neither_shown_nor_saved() {
    let world = World::new().await;
    world.mock.push(Reply::api_error(403, &format!("The key {KEY} is suspended.")));
    let outcome = world.run(&["run", "--json", "--session", "s", "Hi"]).await;
    outcome.exits(2).says("is suspended").says("GEMINI_API_KEY");
    assert!(world.run(&["sessions", "export", "s"]).await.stdout.contains("is suspended"));
}

#[tokio::test]
async fn a_refused_key_is_traced_to_its_variable() {
    let world = World::new().await;
    world.mock.push(Reply::api_error(403, "The key is suspended."));
    let variables = [("GOOGLE_API_KEY", KEY), ("GEMINI_API_KEY", "")];
    run_with(&world, &variables).await.exits(2).says("the key is read from GOOGLE_API_KEY");
}

#[tokio::test]
async fn a_base_url_without_a_scheme_exits_2() {
    let world = World::new().await;
    let bare = world.server.url().trim_start_matches("http://");
    run_with(&world, &[("GOOGLE_GEMINI_BASE_URL", bare)]).await.exits(2).says("base URL");
}

#[tokio::test]
async fn this_machine_is_reached_without_the_proxy() {
    let (world, proxy) = (World::new().await, World::new().await);
    world.mock.respond_with(|_| Reply::text("Ok"));
    for host in ["127.0.0.1", "localhost"] {
        let url = world.server.url().replace("127.0.0.1", host);
        let variables = [("HTTP_PROXY", proxy.server.url()), ("GOOGLE_GEMINI_BASE_URL", &url)];
        run_with(&world, &variables).await.exits(0).prints("Ok\n");
    }
    assert!(proxy.mock.requests().is_empty());
}

#[tokio::test]
async fn plain_http_needs_no_certificates() {
    let world = World::new().await;
    world.mock.push(Reply::text("Ok"));
    world.write("none.pem", "");
    let variables = [("SSL_CERT_FILE", "none.pem"), ("SSL_CERT_DIR", "none")];
    run_with(&world, &variables).await.exits(0).prints("Ok\n");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn sessions_default_to_the_data_folder() {
    let world = World::new().await;
    world.mock.push(Reply::text("Ok"));
    let mut command = world.command(&["run", "--session", "s", "Hi"]);
    command.env("TURNKEEP_HOME", "").env("HOME", world.path("ada"));
    Process::start(&mut command).finish().await.exits(0);
    assert_eq!(world.files("ada/.local/share/turnkeep/sessions"), ["s.jsonl"]);
}
