//! Things may change while a question waits, so its call is checked again when the yes comes.

use super::support::*;

#[test]
fn the_stage_the_rule_the_state_and_the_hooks_are_checked_again() {
    let closed = Flow::new().stage(Stage::new("closed").no_tools());
    let hooks = Hooks::new().before_tool(async |_| Ok(Verdict::refuse("we are full")));
    for (later, words) in [
        (config().flow(closed), "stage `closed`"),
        (config().rule("book", Rule::Deny), "not allowed"),
        (config().rule("book", Rule::When(is_set("open"))), "`open` is not set"),
        (config().hooks(hooks), "we are full"),
    ] {
        run_desk(config(), asks, async move |chat, log| {
            let [question] = chat.park(["19:00"]).await;
            chat.reopen_with(later.tool(asks(book(&log)))).await;
            let turn = chat.script([Reply::text("Sorry")]).answers(&question, true, user()).await;
            turn.assert_refused(words);
            assert_eq!(log.lines(), NONE);
        });
    }
}

#[test]
fn once_is_checked_again() {
    run_desk(
        config(),
        |it| asks(it).once(),
        async |chat, log| {
            let [first, second] = chat.park(["19:00", "20:00"]).await;
            chat.answers(&second, true, user()).await;
            let turn = chat.script([Reply::text("Done")]).answers(&first, true, user()).await;
            turn.assert_refused("only once");
            assert_eq!(log.lines(), ["20:00"]);
        },
    );
}

#[test]
fn a_guard_that_has_become_unknown_does_not_hold() {
    let lost = tool("pay", async |_, _| Err("the response was lost".into()));
    let unpaid = |it: Tool| it.when(not(called_ok("pay")));
    run_desk(config().tool(lost).rule("book", Rule::Ask), unpaid, async |chat, _| {
        chat.say("Go", [Reply::calls([("book", at("19:00")), ("pay", json!({}))])]).await;
        let turn =
            chat.script([Reply::text("Sorry")]).answers(&chat.pending()[0].id, true, user()).await;
        turn.assert_refused("nobody knows whether `pay` succeeded");
    });
}

#[test]
fn the_arguments_must_still_parse_to_what_was_shown() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Table {
        #[serde(default = "two")]
        guests: u8,
    }
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Hall {
        #[serde(default)]
        guests: u8,
    }
    fn two() -> u8 {
        2
    }
    let table = asks(Tool::typed("book", "Book", async |it: Table, _| Ok(it.guests)));
    let hall = asks(Tool::typed("book", "Book", async |it: Hall, _| Ok(it.guests)));
    run_desk(
        config(),
        |_| table,
        async |chat, _| {
            let calls = Reply::calls([("book", json!({})), ("book", json!({}))]);
            chat.say("Go", [calls]).await.assert_refused("already waits");
            let question = chat.pending().remove(0);
            assert_eq!(question.args, json!({"guests": 2}));
            let turn =
                chat.script([Reply::call("book", json!({}))]).answers(&question.id, true, user());
            assert_eq!(turn.await.results(), [(Ran, json!(2))]);

            chat.reopen_with(config().tool(hall)).await;
            let turn = chat
                .script([Reply::text("Sorry")])
                .answers(&chat.pending()[0].id, true, user())
                .await;
            turn.assert_refused("no longer come out as they were shown");
        },
    );
}

#[test]
fn a_process_that_lacks_the_tool_fails_and_leaves_the_question_open() {
    run_desk(config(), asks, async |chat, log| {
        let ([question], own) = (chat.park(["19:00"]).await, chat.config.clone());
        chat.reopen_with(config()).await;
        assert_fails(chat.answer(&question, true, user()), ErrorKind::Config, "no tool `book`");
        chat.reopen_with(own).await;
        chat.script([Reply::text("Done")]).answers(&question, true, user()).await;
        assert_eq!(log.lines(), ["19:00"]);
    });
}
