//! A guard is always evaluated, and a person's approval comes on top of it.

use super::support::*;

/// Adds a person who approves everything, and logs why they were asked.
fn approving(config: Config, asked: &Log) -> Config {
    let asked = asked.clone();
    config.on_permission(move |request| {
        asked.push(request.reason);
        async { Ok(Verdict::Allow) }
    })
}

#[scenario(gemini)]
fn approving_a_possible_repeat_does_not_stand_in_for_the_users_yes() {
    let (log, asked) = (Log::default(), Log::default());
    let started = log.clone();
    let book = tool("book", move |args, _| {
        started.push(args["time"].as_str().unwrap());
        async { Err(Error::new(ErrorKind::Interrupted, "no reply").into()) }
    });
    run_with(approving(config().tool(book.when(confirmed())), &asked), async move |chat| {
        for (time, answer) in
            [("19:00", yes()), ("20:00", no()), ("21:00", Reply::noul(0.5)), ("22:00", yes())]
        {
            chat.mock.push_decision(answer);
            play(chat.start_booking(time, [at(time)])).await;
        }
        assert_eq!(log.lines(), ["19:00", "22:00"]);
        assert_eq!(
            asked.lines(),
            ["an earlier call of this tool may or may not have taken effect"]
        );
    });
}

#[scenario(gemini)]
fn a_rule_and_a_guard_both_hold_however_they_are_set() {
    type Set = fn(Tool, Rule) -> Config;
    let ways: [Set; 3] = [
        |book, rule| config().tool(book.rule(rule).when(confirmed())),
        |book, rule| config().tool(book.when(confirmed()).rule(rule)),
        |book, rule| config().tool(book.when(confirmed())).rule("book", rule),
    ];
    for set in ways {
        for (rule, on_yes, questions) in [
            (Rule::Allow, Ran, 0),
            (Rule::Ask, Ran, 1),
            (Rule::Deny, Refused, 0),
            (Rule::When(is_set("member")), Refused, 0),
        ] {
            let asked = Log::default();
            run_with(approving(set(book(&Log::default()), rule), &asked), async move |chat| {
                chat.mock.decide_with(|_| no());
                assert_eq!(chat.try_booking("No").await.statuses(), [Refused]);
                chat.mock.decide_with(|_| yes());
                assert_eq!(chat.try_booking("Yes").await.statuses(), [on_yes]);
                assert_eq!(asked.lines().len(), questions);
            });
        }
    }
}

#[scenario]
fn a_second_guard_does_not_replace_consent() {
    let log = Log::default();
    run_with(
        config().tool(book(&log).when(confirmed()).when(not(is_set("closed")))),
        async |chat| {
            chat.mock.push_decision(no());
            chat.try_booking("No").await.assert_refused("not agreed");
        },
    );
}
