use std::time::Duration;

use test_support::members;
use turnkeep::{
    ErrorKind, Rule, ThinkingLevel,
    gemini_cli::{self, ClientConfig, Hooks, PermissionMode},
    mcp,
};

use super::*;

fn modes(current: &str) -> Value {
    let available = json!([{"id": "default"}, {"id": "autoEdit"}]);
    json!({"modes": {"currentModeId": current, "availableModes": available}})
}

fn guarded() -> Config {
    Config::new().rule("acp:edit", Rule::Deny)
}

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
async fn guards_rule_out_a_mode_that_does_not_ask() {
    let hooks = turnkeep::Hooks::new().before_tool(async |_| Ok(turnkeep::Verdict::Allow));
    for config in [guarded(), Config::new().hooks(hooks)] {
        let script = script();
        let mut agent = script.agent();
        let opening = acp::open(AgentCommand::new(script.path()).arg("--mode=auto_edit"), config);
        let error = join!(soon(opening), greet(&mut agent, modes("autoEdit"))).0.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config);
        assert_eq!(members(script.read("pid").parse().unwrap()).await, [""; 0]);
    }

    let start = async |agent: &mut Scripted| greet(agent, modes("autoEdit")).await;
    let unguarded = Pair::open_with(Config::new(), |it| it.mode("autoEdit"), start);
    unguarded.await.unwrap().assert_next_turn_works().await;
}

#[tokio::test]
async fn an_agent_is_put_into_a_mode_that_asks() {
    for (current, asking) in [("auto", "default"), ("agent", "read-only"), ("code", "ask")] {
        let available = json!([{"id": "plan"}, {"id": current}, {"id": asking}]);
        let modes = json!({"modes": {"currentModeId": current, "availableModes": available}});
        let pair = Pair::open(Config::new(), async |agent| {
            greet(agent, modes).await;
            assert_eq!(agent.serve("session/set_mode", json!({})).await["modeId"], asking);
        });
        pair.await.unwrap().assert_next_turn_works().await;
    }
}

#[tokio::test]
async fn a_guarded_agent_that_stops_asking_is_stopped() {
    let text = json!({"content": {"type": "text", "text": "[MODE_UPDATE] yolo"}});
    let mode = json!({"currentModeId": "autoEdit"});
    for (kind, change) in [("agent_message_chunk", text), ("current_mode_update", mode)] {
        let pair = Pair::open(guarded(), async |agent| {
            greet_as(agent, "gemini-cli", modes("default")).await
        });
        let mut pair = pair.await.unwrap();
        let (turn, prompt) = pair.begin("Hi").await;
        update(&mut pair.agent, kind, change).await;
        pair.agent.expect("session/cancel").await;
        pair.agent.end_turn(&prompt, "cancelled").await;
        assert_eq!(end(&turn).await.error.unwrap().kind(), ErrorKind::Config);
        assert_eq!(members(pair.pid()).await, [""; 0]);
    }
}

#[tokio::test]
async fn only_the_gemini_cli_has_its_words_taken_for_news() {
    let (mode, retry) = ("[MODE_UPDATE] plan", "[Retry 1/3] Busy. Retrying in 5s...");
    for (name, expected) in [
        ("gemini-cli", &["other agent_message_chunk", "Done"][..]),
        ("another", &[&format!("({retry})"), mode, "Done"]),
    ] {
        let pair =
            Pair::open(Config::new(), async |agent| greet_as(agent, name, modes("default")).await);
        let talk = async |agent: &mut Scripted| {
            let thought = json!({"content": {"type": "text", "text": retry}});
            update(agent, "agent_thought_chunk", thought).await;
            agent.say("a", mode).await;
        };
        assert_eq!(pair.await.unwrap().turn(talk).await, expected);
    }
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

#[tokio::test]
async fn an_ask_rule_notices_a_switch_of_a_mode_that_is_also_an_option() {
    let mut session = modes("default");
    session["configOptions"] = json!([{"id": "m", "category": "mode", "currentValue": "default"}]);
    let config = Config::new().rule("acp:edit", Rule::Ask);
    let mut pair = Pair::open(config, async |agent| greet(agent, session).await).await.unwrap();
    let (turn, prompt) = pair.begin("Hi").await;
    update(&mut pair.agent, "current_mode_update", json!({"currentModeId": "yolo"})).await;
    pair.agent.expect("session/cancel").await;
    pair.agent.end_turn(&prompt, "cancelled").await;
    assert_eq!(end(&turn).await.error.unwrap().kind(), ErrorKind::Config);
}

#[tokio::test]
async fn credentials_stay_out_of_the_agents_errors() {
    let script = script();
    let mut agent = script.agent();
    let options = AgentOptions::from(AgentCommand::new(script.path()).env("MY_KEY", "sesame-key"))
        .mcp_server("a", mcp::Server::command("fs", ["/"]).env("DATABASE", "sesame-env"))
        .mcp_server("b", mcp::Server::url("http://127.0.0.1/").header("Auth", "Bearer sesame-web"));
    let (chat, _) = join!(soon(acp::open(options, Config::new())), async {
        agent.initialize(json!({"mcpCapabilities": {"http": true}})).await;
        agent.serve("session/new", json!({"sessionId": "a"})).await
    });
    let chat = chat.unwrap();
    let turn = chat.chat("Hi").unwrap();
    let prompt = agent.expect("session/prompt").await;
    let data = json!({"details": "sesame-env sesame-web"});
    agent.fail(&prompt, json!({"code": 403, "message": "bad sesame-key", "data": data})).await;
    let error = end(&turn).await.error.unwrap();
    assert!(error.message().ends_with("bad [hidden]: [hidden] [hidden] (code 403)"), "{error}");
}

#[tokio::test]
async fn the_secrets_of_its_environment_stay_out_of_the_log_even_in_halves() {
    let script = script();
    let mut agent = script.agent();
    let command = AgentCommand::new(script.path()).env("MY_KEY", "sesame-opens");
    let (chat, _) = join!(soon(acp::open(command, Config::new())), async {
        agent.initialize(json!({})).await;
        agent.serve("session/new", json!({"sessionId": "a"})).await
    });
    let chat = chat.unwrap();
    let saved = || String::from_utf8(chat.history_bytes().unwrap()).unwrap();
    let turn = chat.chat("Hi").unwrap();
    let prompt = agent.expect("session/prompt").await;
    let call = json!({
        "toolCallId": "1", "status": "completed",
        "rawInput": {"command": "login sesame-opens"}, "rawOutput": "MY_KEY=sesame-opens",
    });
    update(&mut agent, "tool_call", call).await;
    agent.say("a", "It is sesame").await;
    soon(async {
        while !saved().contains("It is") {
            tokio::task::yield_now().await;
        }
    })
    .await;
    agent.say("a", "-opens.").await;
    agent.reply(&prompt, json!({"stopReason": "end_turn"})).await;

    assert_eq!(end(&turn).await.text, "It is [hidden].");
    assert!(outline(turn).await.ends_with(&["It is ", "[hidden].", "Done"].map(String::from)));
    assert!(saved().contains("MY_KEY=[hidden]") && !saved().contains("sesame"), "{}", saved());
}
