//! An ACP agent that answers at once, with the prompt.

use std::io;

use anyhow::Result;
use serde_json::{Value, json};

fn main() -> Result<()> {
    for line in io::stdin().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let Some(id) = request.get("id") else { continue };
        let result = match request["method"].as_str() {
            Some("initialize") => json!({ "protocolVersion": 1, "agentCapabilities": {} }),
            Some("session/new") => json!({ "sessionId": "only" }),
            Some("session/prompt") => {
                let prompt = request["params"]["prompt"][0]["text"].as_str().unwrap_or_default();
                let content = json!({ "type": "text", "text": format!("You said: {prompt}") });
                let update = json!({ "sessionUpdate": "agent_message_chunk", "content": content });
                let params = json!({ "sessionId": "only", "update": update });
                send(json!({ "method": "session/update", "params": params }));
                json!({ "stopReason": "end_turn" })
            }
            _ => {
                let error = json!({ "code": -32601, "message": "Method not found" });
                send(json!({ "id": id, "error": error }));
                continue;
            }
        };
        send(json!({ "id": id, "result": result }));
    }
    Ok(())
}

fn send(mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    println!("{message}");
}
