//! What `turnkeep check` says about a valid file.

use serde_json::Value;

/// A line for each of the parts that decide what may run.
pub fn of(root: &Value) -> String {
    let fields = |key: &str| root[key].as_object().into_iter().flatten();
    let stages = root["flow"]["stages"].as_array().into_iter().flatten();
    let rows: [(_, Vec<_>); 7] = [
        ("model", root["model"].as_str().map(String::from).into_iter().collect()),
        ("mode", root["mode"].as_str().map(String::from).into_iter().collect()),
        ("tools", fields("tools").map(|(name, tool)| describe_tool(name, tool)).collect()),
        ("mcp", fields("mcp").map(|(name, server)| describe_server(name, server)).collect()),
        ("rules", fields("rules").map(|(name, rule)| format!("{name} ({})", word(rule))).collect()),
        ("decisions", fields("decisions").map(|(id, _)| id.clone()).collect()),
        ("stages", stages.map(|stage| word(&stage["id"])).collect()),
    ];
    let rows = rows.into_iter().filter(|(_, items)| !items.is_empty());
    rows.map(|(label, items)| format!("{label}: {}\n", items.join(", "))).collect()
}

fn describe_tool(name: &str, tool: &Value) -> String {
    let given = |key: &str| tool.get(key).filter(|value| !value.is_null());
    let limits = [
        given("rule").map(word),
        given("when").map(|guard| format!("when {}", word(guard))),
        given("approver").map(|role| format!("approver {}", word(role))),
        (tool["once"] == true).then(|| "once".into()),
    ];
    match Vec::from_iter(limits.into_iter().flatten()).join(", ") {
        limits if limits.is_empty() => name.into(),
        limits => format!("{name} ({limits})"),
    }
}

/// Shows only the program, since arguments and URLs may hold tokens.
fn describe_server(name: &str, server: &Value) -> String {
    format!("{name} ({})", server["command"][0].as_str().unwrap_or("url"))
}

fn word(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
