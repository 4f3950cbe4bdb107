//! A tool gets only arguments that meet its schema, and the gate sees the same arguments.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::support::*;

async fn call(chat: &Chat, name: &str, args: Value) -> (ToolStatus, String) {
    let turn = chat.say("Go", [Reply::call(name, args), Reply::text("Done")]).await;
    let (status, output) = turn.results().remove(0);
    (status, output.as_str().map_or(output.to_string(), String::from))
}

fn bare(schema: Value) -> Tool {
    Tool::new("bare", "Takes its schema's arguments", schema, async |args, _| Ok(args))
}

#[scenario(gemini)]
fn every_kind_of_constraint_is_enforced() {
    for (schema, good, bad) in [
        (json!({"maximum": 100}), json!(100), json!(50_000)),
        (json!({"type": "string", "enum": ["a"], "nullable": true}), json!(null), json!("b")),
        (json!({"exclusiveMinimum": 0}), json!(1), json!(0)),
        (json!({"multipleOf": 0.01}), json!(19.99), json!(19.999)),
        (json!({"maxLength": 2}), json!("日本"), json!("abc")),
        (json!({"pattern": "^(?!x)\\d+$"}), json!("12"), json!("12; rm")),
        (json!({"format": "date"}), json!("2027-02-28"), json!("tomorrow")),
        (json!({"const": "a"}), json!("a"), json!("b")),
        (json!({"uniqueItems": true}), json!([1, 2]), json!([1, 1])),
        (json!({"additionalProperties": false}), json!({}), json!({"admin": true})),
        (json!({"oneOf": [{"type": "null"}, {"$ref": "#/$defs/small"}]}), json!(1), json!(9)),
    ] {
        let defs = json!({"small": {"type": "integer", "maximum": 3}});
        let tool = bare(json!({"type": "object", "properties": {"x": schema}, "$defs": defs}));
        run_with(config().tool(tool), async move |chat| {
            assert_eq!(call(chat, "bare", json!({"x": good})).await.0, ToolStatus::Ok);
            let (status, told) = call(chat, "bare", json!({"x": bad})).await;
            assert!(status == ToolStatus::Error && told.contains("arguments.x"), "{told}");
        });
    }
}

#[scenario(gemini)]
fn a_schema_that_cannot_be_enforced_is_refused_at_opening() {
    for part in [
        json!({"maximum": "100"}),
        json!({"type": "STRING"}),
        json!({"pattern": "("}),
        json!({"$ref": "#/$defs/missing"}),
        json!({"$ref": "other.json"}),
    ] {
        let tool = bare(json!({"type": "object", "properties": {"x": part}}));
        let error = config().tool(tool).check().unwrap_err();
        assert!(error.message().starts_with("tools.bare.parameters cannot be enforced"), "{error}");
    }
}

#[scenario(gemini)]
fn a_union_or_a_named_object_at_the_root_is_declared_as_a_plain_object() {
    let add = json!({"type": "object", "required": ["op", "title"], "properties": {
        "op": {"const": "add"}, "title": {"type": "string"},
    }});
    let list =
        json!({"type": "object", "required": ["op"], "properties": {"op": {"const": "list"}}});
    let named = bare(json!({"$ref": "#/$defs/Add", "$defs": {"Add": add}}));
    assert_eq!(named.parameters()["required"], add["required"]);
    let both = bare(json!({"allOf": [list, {"type": "object", "required": ["page"]}]}));
    assert_eq!(both.parameters()["required"], json!(["op", "page"]));
    assert!(config().tool(bare(json!({"anyOf": [{"type": "string"}]}))).check().is_err());

    let union = bare(json!({"oneOf": [add, list]}));
    let declared = json!({
        "type": "object",
        "description": "Give one of these sets of fields:\n- op=\"add\" title\n- op=\"list\"",
        "properties": {
            "op": {"anyOf": [{"enum": ["add"]}, {"enum": ["list"]}]},
            "title": {"type": "string"},
        },
        "required": ["op"],
    });
    assert_eq!(*union.parameters(), declared);
    run_with(config().tool(union), async |chat| {
        assert_eq!(call(chat, "bare", json!({"op": "list"})).await.0, ToolStatus::Ok);
        assert_eq!(call(chat, "bare", json!({"op": "add"})).await.0, ToolStatus::Error);
    });
}

#[derive(Debug, Deserialize, JsonSchema)]
#[expect(dead_code, reason = "the tool prints them")]
struct DropTable {
    table: String,
    #[serde(default = "yes")]
    cascade: bool,
    #[schemars(range(max = 100))]
    limit: Option<u32>,
    ratio: Option<f32>,
    then: Option<Then>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(tag = "kind")]
#[expect(dead_code, reason = "the tool prints them")]
enum Then {
    Vacuum {
        #[serde(default = "yes")]
        full: bool,
    },
    Notify {
        to: String,
    },
}

fn yes() -> bool {
    true
}

fn drop_tool() -> Tool {
    Tool::typed("drop", "Drop a table", async |args: DropTable, _| Ok(format!("{args:?}")))
}

#[scenario(gemini)]
fn the_gate_and_transcript_see_the_parsed_arguments_and_the_model_its_original_ones() {
    let (seen, hooked) = (Log::default(), Log::default());
    let (asked, hook) = (seen.clone(), hooked.clone());
    let config = config()
        .tool(drop_tool().when(confirmed()).rule(Rule::Ask))
        .on_permission(move |request| {
            asked.push(request.args.to_string());
            async { Ok(Verdict::Allow) }
        })
        .hooks(Hooks::new().before_tool(move |call| {
            hook.push(call.args.to_string());
            async { Ok(Verdict::Allow) }
        }));
    run_with(config, async move |chat| {
        chat.mock.decide_with(|_| Reply::noul(0.99));
        let raw = json!({"table": "users", "dryRun": true, "then": {"kind": "Vacuum", "to": "x"}});
        let parsed =
            json!({"table": "users", "then": {"kind": "Vacuum", "full": true}, "cascade": true});
        let calls = [Reply::call("drop", raw), Reply::call("drop", parsed.clone())];
        let turn = chat.say("Yes", calls.into_iter().chain([Reply::text("Done")])).await;

        assert_eq!(turn.statuses(), [ToolStatus::Ok, ToolStatus::Refused]);
        assert_eq!([seen.lines(), hooked.lines()], [[parsed.to_string()], [parsed.to_string()]]);
        let judged = &chat.mock.decision_requests()[0].json["questions"]["confirmed_drop"];
        assert!(judged["instructions"].as_str().unwrap().contains(&parsed.to_string()));
        assert_eq!(turn.json("tool_call")[0]["args"], parsed);
        assert_eq!(chat.transcript()[1].tool_calls[0].args, parsed);
        assert!(chat.last_request().json.to_string().contains("dryRun"));
    });
}

#[scenario(gemini)]
fn a_number_out_of_the_types_range_or_precision_is_refused() {
    run_with(config().tool(drop_tool()).tool(echo()), async |chat| {
        let (_, told) = call(chat, "drop", json!({"table": "a", "limit": 101})).await;
        assert!(told.contains("maximum of 100"), "{told}");
        let (_, told) = call(chat, "drop", json!({"table": "a", "ratio": 1234567.89})).await;
        assert!(told.contains("more digits than can be held"), "{told}");
        let (_, told) = call(chat, "drop", json!({"table": "a", "ratio": 19.99})).await;
        assert!(told.contains("Some(19.99)"), "{told}");

        let (_, told) = call(chat, "echo", json!({"value": 89014103211118510720_f64})).await;
        assert!(told.contains("more digits than can be held"), "{told}");
        for exact in [json!(6.02e23), json!(u64::MAX)] {
            assert_eq!(call(chat, "echo", json!({"value": exact})).await.1, exact.to_string());
        }
    });
}

#[scenario]
fn a_number_that_lost_digits_when_the_reply_was_parsed_is_refused() {
    let args = r#"{"value":1.000000000000000001}"#;
    let events = match protocol() {
        Protocol::GenerateContent => vec![json!({"candidates": [{"finishReason": "STOP",
            "content": {"parts": [{"functionCall": {"name": "echo", "args": "ARGS"},
                "thoughtSignature": "skip_thought_signature_validator"}]}}]})],
        Protocol::Interactions => vec![
            json!({"event_type": "step.start", "index": 0, "step": {"type": "function_call",
                "id": "c1", "name": "echo", "signature": "skip_thought_signature_validator"}}),
            json!({"event_type": "step.delta", "index": 0,
                "delta": {"type": "arguments_delta", "arguments": args}}),
            json!({"event_type": "step.stop", "index": 0}),
            json!({"event_type": "interaction.completed",
                "interaction": {"status": "requires_action"}}),
        ],
        Protocol::ChatCompletions => vec![json!({"choices": [{"finish_reason": "tool_calls",
            "delta": {"tool_calls": [{"index": 0, "id": "c1",
                "function": {"name": "echo", "arguments": args}}]}}]})],
        Protocol::Messages => vec![
            json!({"type": "content_block_start", "index": 0,
                "content_block": {"type": "tool_use", "id": "c1", "name": "echo", "input": "ARGS"}}),
            json!({"type": "content_block_stop", "index": 0}),
            json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
            json!({"type": "message_stop"}),
        ],
    };
    let framed = events.iter().map(|event| format!("data: {event}\n\n").replace("\"ARGS\"", args));
    let reply = Reply::stream().raw(String::from_iter(framed)).end();
    run_with(config().tool(echo()), async |chat| {
        let (status, told) = chat.say("Go", [reply, Reply::text("Done")]).await.results().remove(0);
        assert_eq!(status, ToolStatus::Error);
        assert!(told.to_string().contains("more digits than can be held"), "{told}");
    });
}
