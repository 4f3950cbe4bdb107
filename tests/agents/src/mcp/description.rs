//! A server's settings, and those that are refused.

use turnkeep::ErrorKind;

use super::*;

#[test]
fn a_table_that_makes_no_sense_is_refused() {
    for (table, problem) in [
        (json!({"comand": ["x"]}), "unknown field `comand`"),
        (json!({}), "either a `command` or a `url`"),
        (json!({"command": ["x"], "url": "http://localhost"}), "either a `command` or a `url`"),
        (json!({"command": []}), "is empty"),
        (json!({"command": ["x"], "headers": {"a": "b"}}), "`headers` go with a `url`"),
        (json!({"url": "http://localhost", "env": {"A": "b"}}), "go with a `command`"),
        (json!({"command": ["x"], "connect_timeout_ms": 0}), "above zero"),
    ] {
        assert_says(serde_json::from_value::<Server>(table).unwrap_err(), &[problem]);
    }
}

#[test]
fn debug_shows_no_token() {
    for table in [
        json!({"command": ["x", "secret"], "env": {"TOKEN": "secret"}}),
        json!({"url": "http://localhost/secret", "headers": {"authorization": "secret"}}),
    ] {
        let server: Server = serde_json::from_value(table).unwrap();
        assert!(!format!("{server:?}").contains("secret"));
    }
}

#[tokio::test]
async fn bad_settings_fail_before_anything_is_contacted() {
    let twice = Server::command("never-started", [""; 0]);
    for (servers, problem) in [
        (vec![Server::url("localhost/mcp")], "must start with https://"),
        (vec![twice.clone().header("a", "b")], "`headers` go with a `url`"),
        (vec![twice.clone(), twice], "two MCP servers are named `lab`"),
    ] {
        let error = mcp::connect(servers.into_iter().map(|it| ("lab", it))).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Config);
        assert_says(error, &[problem]);
    }
}
