//! The settings that reach an agent, and those that are refused.

use std::time::Duration;

use turnkeep::{
    ErrorKind, ThinkingLevel,
    gemini_cli::{self, ClientConfig, Hooks, PermissionMode},
    mcp,
};

use super::{
    modes::{guarded, modes},
    *,
};

#[tokio::test]
async fn the_session_gets_its_directory_servers_login_and_mode() {
    let options = |options: AgentOptions| {
        options
            .mcp_server("files", mcp::Server::command("fs", ["/"]))
            .auth_method("key")
            .mode("default")
    };
    let pair = Pair::open_with(guarded(), options, async |agent| {
        agent.initialize(json!({})).await;
        agent.serve("authenticate", json!({})).await;
        let mut session = modes("autoEdit");
        session["sessionId"] = "a".into();
        agent.serve("session/new", session).await;
        assert_eq!(agent.serve("session/set_mode", json!({})).await["modeId"], "default");
    });
    let mut pair = pair.await.unwrap();
    let setup = &pair.agent.received[2]["params"];
    assert_eq!(setup["cwd"], env::temp_dir().to_str().unwrap());
    assert_eq!(setup["mcpServers"][0]["name"], "files");
    pair.assert_next_turn_works().await;
}

#[tokio::test]
async fn a_model_override_lasts_for_one_turn() {
    let set_model = async |agent: &mut Scripted, model: &str| {
        assert_eq!(agent.serve("session/set_model", json!({})).await["modelId"], model);
    };
    let pair = Pair::open(Config::new().model("large"), async |agent| {
        greet(agent, json!({"models": {"currentModelId": "auto"}})).await;
        set_model(agent, "large").await;
    });
    let mut pair = pair.await.unwrap();
    pair.chat.set_model_override(Some("small".into())).unwrap();
    for model in ["small", "large"] {
        assert_eq!(pair.answer(async |it| set_model(it, model).await, "Ok").await, ["Ok", "Done"]);
    }
    pair.assert_next_turn_works().await;
}

#[tokio::test]
async fn a_thinking_override_lasts_for_one_turn_and_has_to_be_on_offer() {
    let at = |level: &str| {
        let options = json!([{"value": "low"}, {"value": "high"}]);
        json!({"configOptions": [
            {"id": "effort", "category": "thought_level", "currentValue": level, "options": options}
        ]})
    };
    let pair = Pair::open(Config::new(), async |agent| greet(agent, at("low")).await);
    let mut pair = pair.await.unwrap();
    pair.chat.set_thinking_override(Some(ThinkingLevel::Medium)).unwrap();
    let error = end(&pair.chat.chat("Hi").unwrap()).await.error.unwrap();
    assert_eq!(error.kind(), ErrorKind::Unsupported);

    pair.chat.set_thinking_override(Some(ThinkingLevel::High)).unwrap();
    for level in ["high", "low"] {
        let set = async |agent: &mut Scripted| {
            assert_eq!(agent.serve("session/set_config_option", at(level)).await["value"], level);
        };
        assert_eq!(pair.answer(set, "Ok").await, ["Ok", "Done"]);
    }
}

#[tokio::test]
async fn what_the_agent_does_not_offer_is_rejected() {
    let pair = Pair::new(Config::new()).await;
    let chat = &pair.chat;
    let mut errors = vec![
        chat.set_model_override(Some("small".into())).unwrap_err(),
        chat.set_thinking_override(Some(ThinkingLevel::Low)).unwrap_err(),
        chat.compact().await.unwrap_err(),
        chat.rewind(1).await.unwrap_err(),
    ];
    for config in [Config::new().model("m"), Config::new().thinking(ThinkingLevel::Low)] {
        errors.extend(Pair::open(config, async |agent| greet(agent, json!({})).await).await.err());
    }
    assert_eq!(errors.iter().map(|it| it.kind()).collect::<Vec<_>>(), [ErrorKind::Unsupported; 6]);

    let pair = Pair::open(Config::new().system("Be brief"), async |_| {}).await;
    assert_eq!(pair.err().unwrap().kind(), ErrorKind::Config);
}

#[tokio::test]
async fn the_gemini_cli_rejects_settings_that_it_would_ignore() {
    let cli = || ClientConfig::new().cli_path("/no/such/gemini").trust_folder(true);
    let second = Duration::from_secs(1);
    for (cli, word) in [
        (cli().prompt("Hi"), "`prompt`"),
        (cli().resume("a"), "`resume`"),
        (cli().can_use_tool(|_, _, _| std::future::pending()), "`can_use_tool`"),
        (cli().hooks(Hooks::new().stop(|_| async { Ok(()) })), "`hooks`"),
        (cli().read_timeout(second), "`read_timeout`"),
        (cli().hook_timeout(second), "`hook_timeout`"),
        (cli().close_timeout(second), "`close_timeout`"),
        (cli().permission_mode(PermissionMode::AcceptEdits), "without asking"),
        (cli().model("other"), "set only one"),
    ] {
        let error = gemini_cli::open(cli, guarded().model("large")).await.unwrap_err();
        assert!(error.kind() == ErrorKind::Config && error.message().contains(word), "{error}");
    }
}
