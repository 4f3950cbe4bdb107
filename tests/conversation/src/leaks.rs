//! A tool call that the model writes as text is a malformed reply, and is never shown.

use crate::support::*;

const CALL: &str = "<call:default_api:echo{value:Door is stuck}/>";

/// Two replies with `text`: in one event, and with one event per character.
fn whole_and_split(text: &str) -> [Reply; 2] {
    let split = text.chars().fold(Reply::stream(), |reply, character| reply.text(character));
    [Reply::text(text), split.stop().end()]
}

#[scenario]
fn a_call_written_as_text_is_retried_and_the_text_before_it_stays() {
    for (before, markup) in [
        ("", CALL),
        ("", "call:default_api:echo{value: \"a b\"}\nI have done that for you."),
        ("", "```tool_code\nprint(default_api.echo(value='a b'))\n```"),
        ("", "<tool_call>\n{\"name\": \"echo\", \"arguments\": {}}\n</tool_call>"),
        ("One moment. ", CALL),
        ("I will do it now:\n", "default_api.echo(value=1)"),
    ] {
        for leak in whole_and_split(&format!("{before}{markup}")) {
            run_with(config().tool(echo()), async move |chat| {
                let replies = [leak, Reply::call("echo", json!({})), Reply::text("Done")];
                let turn = chat.say("Go", replies).await;
                assert_eq!(turn.statuses(), [ToolStatus::Ok], "{markup}");
                assert_eq!(turn.text(), format!("{before}Done"));
                assert_eq!(chat.transcript()[1].text, before);
            });
        }
    }
}

#[scenario]
fn a_call_written_as_text_on_every_attempt_fails_the_turn_and_is_not_stored() {
    run_with(config().tool(echo()), async |chat| {
        let turn = chat.say("Go", vec![Reply::text(CALL); 5]).await;
        turn.assert_error(ErrorKind::BadReply, "wrote a tool call as text");
        assert_eq!(chat.next_context().await, ["user: Go"]);
    });
}

#[scenario]
fn an_answer_that_only_talks_about_call_markup_is_shown() {
    for (question, answer) in [
        ("Why?", format!("The log shows `{CALL}`.")),
        ("Why?", format!("The log shows {CALL}")),
        ("Why?", format!("{CALL} is how a call looks inside the model.")),
        ("Why?", format!("Like this.\n```\n{CALL}\n```")),
        ("Why?", format!("It looks like this:\n{CALL}\nThat is a fault of the model.")),
        ("Why?", CALL.replace("echo", "other")),
        ("Why?", "Nothing to do. c".into()),
        ("How does a default_api call look?", CALL.into()),
    ] {
        for reply in whole_and_split(&answer) {
            let answer = answer.clone();
            run_with(config().tool(echo()), async move |chat| {
                let turn = chat.say(question, [reply]).await;
                turn.assert_done(&answer);
                assert_eq!(turn.text(), answer);
            });
        }
    }
}
