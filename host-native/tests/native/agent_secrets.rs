//! Which secrets a coding agent inherits. The agent is a shell under another name, which writes
//! down what it sees.

use crate::world::{Process, World};

#[tokio::test]
async fn an_agent_inherits_no_secret_but_its_own_and_those_that_it_is_given() {
    let world = World::new().await;
    let variables = [
        ("ANTHROPIC_API_KEY", "sk-ant-1234"),
        ("AWS_SECRET_ACCESS_KEY", "aws-12345"),
        ("CODER_TOKEN", "coder-1234"),
        ("DATABASE_URL", "postgres://app:pass-1234@db/shop"),
        ("NPM_TOKEN", "npm-12345"),
        ("HTTPS_PROXY", "http://me:pass-5678@proxy"),
        ("TURNKEEP_AGENT_ENV", "OTHER,NPM_TOKEN"),
    ];
    let print = String::from_iter(variables[..6].iter().map(|(name, _)| format!(" ${name}")));
    let rest = "postgres://app:[hidden]@db/shop npm-12345 http://me:pass-5678@proxy\n";
    for (program, bedrock, seen) in [
        ("claude-agent-acp", "", "sk-ant-1234 [hidden] [hidden]"),
        ("claude-agent-acp", "1", "sk-ant-1234 aws-12345 [hidden]"),
        ("codex-acp", "1", "[hidden] [hidden] [hidden]"),
        ("coder-acp", "", "sk-ant-1234 [hidden] coder-1234"),
    ] {
        let _ = std::os::unix::fs::symlink("/bin/sh", world.path(program));
        let agent = format!("./{program} -c 'echo {print} >seen' --model claude-sonnet");
        let mut run = world.command(&["run", "--agent", &agent, "Go"]);
        Process::start(run.envs(variables).env("CLAUDE_CODE_USE_BEDROCK", bedrock)).finish().await;
        assert_eq!(String::from_utf8(world.read("seen")).unwrap(), format!("{seen} {rest}"));
    }
}

#[tokio::test]
async fn a_secret_is_hidden_inside_other_variables_and_node_is_not_given_its_token() {
    let world = World::new().await;
    let variables = [
        ("NODE_AUTH_TOKEN", "shop-1234"),
        ("FETCH_FLAGS", "-u shop-1234"),
        ("DATABASE", "host=db password=pass-1234"),
        ("PROJECT", "/src/shop-1234"),
        ("DB_PASSWORD", "apple"),
        ("FRUIT", "apple"),
    ];
    let print = String::from_iter(variables.iter().map(|(name, _)| format!(" ${name}")));
    std::os::unix::fs::symlink("/bin/sh", world.path("node")).unwrap();
    let agent = format!("./node -c 'echo {print} >seen'");
    Process::start(world.command(&["run", "--agent", &agent, "Go"]).envs(variables)).finish().await;
    let seen = "[hidden] -u [hidden] host=db password=[hidden] /src/shop-1234 [hidden] apple\n";
    assert_eq!(String::from_utf8(world.read("seen")).unwrap(), seen);
}
