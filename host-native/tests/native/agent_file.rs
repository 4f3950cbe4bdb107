//! Reading an agent file: `--config` and `turnkeep check`.

use std::fs;

use mock_gemini::Reply;
use serde_json::json;

use crate::world::{Process, World, encodings};

const TOOL: &str = "[tools.book]\ndescription = 'Book'\ncommand = ['cat']\n";

/// Asserts how `check` begins its error for each text.
async fn assert_errors(file: &str, cases: &[(&str, &str)]) {
    let world = World::new().await;
    world.write("plain.sh", "");
    for (text, error) in cases {
        world.write(file, text.replace("TOOL\n", TOOL));
        let check = world.run(&["check", file]).await;
        check.exits(2).prints("").says(&format!("error: {file}:{error}"));
    }
}

#[tokio::test]
async fn the_documented_example_is_valid_without_a_key() {
    let world = World::new().await;
    let page = include_str!("../../../docs/agent-file.md");
    world.write("agent.toml", page.split("```toml").nth(1).unwrap().split("```").next().unwrap());
    world.script("book.sh", "");
    let mut check = world.command(&["check", "agent.toml"]);
    let check = check.env_remove("GEMINI_API_KEY").env("GOOGLE_GEMINI_BASE_URL", "not a URL");
    Process::start(check).finish().await.exits(0).says_nothing().prints(
        "agent.toml is valid\ntools: book (when confirmed)\ndecisions: wants_person\n\
         stages: booking, handoff\n",
    );
}

#[tokio::test]
async fn the_files_encoding_and_line_ends_do_not_change_the_request() {
    let world = World::new().await;
    world.mock.respond_with(|_| Reply::text("Ok"));
    fs::create_dir(world.path("Mes données")).unwrap();
    world.script("Mes données/réserver ici.sh", "");
    let toml = "system = '''\nUn\nété'''\n[tools.book]\ndescription = 'Réserve'\n\
                command = ['./réserver ici.sh']\n";
    let tool = json!({"description": "Réserve", "command": ["./réserver ici.sh"]});
    let json = format!("{:#}", json!({"system": "Un\nété", "tools": {"book": tool}}));
    for (file, text) in [("Mes données/Agent é.TOML", toml), ("Mes données/a.Json", &json)] {
        for bytes in encodings(text) {
            world.write(file, bytes);
            world.run(&["run", "--config", file, "Hi"]).await.exits(0);
        }
    }
    let requests = world.mock.requests();
    assert_eq!(requests[0].json["systemInstruction"]["parts"][0]["text"], "Un\nété");
    assert_eq!(requests[0].json["tools"][0]["functionDeclarations"][0]["description"], "Réserve");
    assert!(requests.iter().all(|request| request.body == requests[0].body));
}

#[tokio::test]
async fn flags_win_over_the_file_and_the_file_over_the_environment() {
    let world = World::new().await;
    world.mock.respond_with(|_| Reply::text("Ok"));
    let url = world.server.url();
    world
        .write("agent.toml", format!("base_url='{url}'\nmodel='gemini-pro-latest'\nsystem='File'"));
    let mut run = world.command(&["run", "--config", "agent.toml", "--system", "Flag", "Hi"]);
    Process::start(run.env("GOOGLE_GEMINI_BASE_URL", "not a URL")).finish().await.exits(0);
    assert_eq!(world.last_request().model, "gemini-pro-latest");
    assert_eq!(world.last_request().json["systemInstruction"]["parts"][0]["text"], "Flag");

    world.run(&["run", "Hi"]).await.exits(0);
    assert_eq!(world.last_request().model, "gemini-flash-latest", "the file was not asked for");
}

#[tokio::test]
async fn a_misspelt_name_gets_its_line_and_the_nearest_valid_one() {
    let world = World::new().await;
    let flow = "[[flow.stages]]\nid = 'first'\n[[flow.stages]]\nid = 'handoff'\n";
    for (text, line, place, nearest) in [
        ("\nsytem = 'Hi'", 2, "sytem", "system"),
        ("\nmax_round = 3", 2, "max_round", "max_rounds"),
        ("\nthinking = 'High'", 2, "thinking", "high"),
        ("[compaction]\nkeep_turns = 2\ntreshold = 9", 3, "compaction.treshold", "threshold"),
        ("TOOL\nwehn = 'confirmed'", 4, "tools.book.wehn", "when"),
        ("TOOL\nwhen = 'confirm'", 4, "tools.book.when", "confirmed"),
        (
            "TOOL\nwhen.all = [\n'confirmed',\n{ is_sett = 'a' },\n]",
            6,
            "tools.book.when.all[1].is_sett",
            "is_set",
        ),
        ("TOOL\n[rules.book]\nwhen = 'confirmed'\nunsur = 'ask'", 6, "rules.book.unsur", "unsure"),
        ("TOOL\n[rules]\nbook = 'denny'", 5, "rules.book", "deny"),
        ("TOOL\n[rules]\nbok = 'deny'", 5, "rules.bok", "book"),
        ("TOOL\nwhen = { called_ok = 'boook' }", 4, "tools.book.when.called_ok", "book"),
        (
            &format!("{flow}next = [\n{{ to = 'frist', when.is_set = 'a' }}]"),
            6,
            "flow.stages[1].next[0].to",
            "first",
        ),
    ] {
        world.write("a.toml", text.replace("TOOL\n", TOOL));
        let check = world.run(&["check", "a.toml"]).await.exits(2);
        check.says(&format!("a.toml:{line}: {place}: ")).says(&format!("mean `{nearest}`?\n"));
    }
}

#[tokio::test]
async fn any_other_mistake_gets_its_line() {
    let cases = [
        ("\nzzz = 1", "2: zzz: unknown key `zzz`, expected one of `mcp`, `mode`, `provider`"),
        ("\nsystem = 'open", "2: "),
        (
            "\nmax_rounds = '3'",
            "2: max_rounds: invalid type: string \"3\", expected a whole number",
        ),
        ("\n", "1: the file is empty"),
        ("```toml", "1: key with no value, expected `=`; remove the Markdown fence"),
        ("\nmax_rounds = 0", "2: max_rounds: the cap on tool rounds"),
        ("\nbase_url = 'x'", "2: base_url: the base URL must"),
        (
            "[compaction]\nkeep_turns = 2\nthreshold = []",
            "3: compaction.threshold: expected a whole number from 0, not an array",
        ),
        ("[decisions.q]\nat_least = nan", "2: decisions.q.at_least: this is not a usable number"),
        (
            "TOOL\nonce = 'yes'",
            "4: tools.book.once: invalid type: string \"yes\", expected true or",
        ),
        (
            "TOOL\n[tools.book.when]\nnot.is_set = 3",
            "5: tools.book.when.not.is_set: `is_set` takes",
        ),
        ("\n[tools.a]\nparameters.description = ''", "2: tools.a: missing key `description`"),
        ("TOOL\n[tools.a]\ndescription = ''", "4: tools.a: it needs a program to run"),
        ("[tools.a]\ndescription = ''\ncommand = []", "1: tools.a: it needs a program to run"),
        ("[tools.a]\ndescription = ''\ncommand = ['./no']", "3: tools.a.command[0]: there is no"),
        (
            "[tools.a]\ndescription = ''\ncommand = ['./plain.sh']",
            "3: tools.a.command[0]: `./plain.sh` is not executable",
        ),
        (
            "[tools.a]\ndescription = ''\ncommand = ['plain.sh']",
            "3: tools.a.command[0]: `plain.sh` is not in PATH",
        ),
    ];
    assert_errors("a.toml", &cases).await;
}

#[tokio::test]
async fn a_mistake_in_a_json_file_gets_its_line() {
    let cases = [
        (
            "{\n\"retry\": {\n\"atempts\": 2}}",
            "3: retry.atempts: unknown key `atempts`; did you mean `attempts`",
        ),
        ("{\"builtinTools\": [\n\"search\",\n7]}", "3: builtinTools[1]: invalid type: integer `7`"),
        ("{\"system\": \"a\",\n\"system\": \"b\"}", "2: system: this key is given twice"),
        ("{\n\"system\": }", "2: "),
        ("{\n“system”: 1}", "2: Unexpected token; the line has a special space or quote, U+201C"),
        ("{\"maxRounds\": 0.0}", "1: maxRounds: the cap on tool rounds"),
        ("[]", "1: invalid type: list, expected a table"),
        ("", "1: the file is empty"),
    ];
    assert_errors("a.json", &cases).await;
    assert_errors("a.yaml", &[("", " an agent file's name ends in .toml or .json")]).await;
}

#[tokio::test]
async fn a_file_past_a_limit_is_refused() {
    let deep = format!("{{\"extraBody\": {}{}}}", "[".repeat(400), "]".repeat(400));
    let many = format!("{{\"extraBody\": [{}]}}", "0,".repeat(100_001));
    let cases = [
        (&*deep, "1: this is nested too deeply"),
        (&many, "1: the file has over 100,000 values"),
        (&" ".repeat(5 << 20), " it is over 4 MiB"),
    ];
    assert_errors("agent.json", &cases).await;
}

#[tokio::test]
async fn a_rule_that_can_never_match_is_a_mistake() {
    let cases = [
        (
            "rules.'acp:execute'.paths = ['src']",
            "1: rules.acp:execute.paths: `paths` can never match here",
        ),
        (
            "rules.'acp:edit'.commands = ['ls']",
            "1: rules.acp:edit.commands: `commands` can never match",
        ),
        ("rules.'acp:edit'.paths = []", "1: rules.acp:edit.paths: `paths` is empty"),
        (
            "rules.'acp:edit'.paths = ['src',\n'../b']",
            "2: rules.acp:edit.paths[1]: `../b` can never match",
        ),
        (
            "rules.'acp:execute'.commands = ['a && b']",
            "1: rules.acp:execute.commands[0]: `a && b` can never",
        ),
        ("rules.'acp:edti*' = 'deny'", "1: rules.acp:edti*: it can never match"),
        (
            "TOOL\nrule.paths = ['src']",
            "4: tools.book.rule.paths: `paths` and `commands` are for a coding agent",
        ),
    ];
    assert_errors("a.toml", &cases).await;
}
