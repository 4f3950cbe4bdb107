//! Stages, and the transitions between them.

use super::support::*;

fn desk() -> Config {
    let flow = Flow::new()
        .stage(
            Stage::new("search")
                .instructions("Find a table.")
                .tools(["ec*"])
                .next("booking", called_ok("echo")),
        )
        .stage(Stage::new("booking").instructions("Book it."))
        .stage(Stage::new("handoff").instructions("Say goodbye.").no_tools())
        .next("handoff", eq("wants_person", true));
    config().system("Be brief.").tool(echo()).tool(book(&Log::default())).flow(flow)
}

/// The stages that the last request told the model of.
fn briefed(chat: &Chat) -> Vec<String> {
    let stage =
        |line: &String| Some(line.split_once("The stage is now `")?.1.split_once('`')?.0.into());
    chat.context().iter().filter_map(stage).collect()
}

async fn search(chat: &Chat) {
    chat.say("Go", [Reply::call("echo", json!({})), Reply::text("Found")])
        .await
        .assert_done("Found");
}

#[scenario]
fn a_stage_limits_the_tools_and_a_tool_result_moves_the_flow_before_the_next_call() {
    run_with(desk(), async |chat| {
        assert_eq!(chat.stage(), Some("search"));
        let calls = Reply::calls([("book", at("1")), ("echo", json!({})), ("book", at("2"))]);
        let turn = chat.say("Go", [calls, Reply::text("Done")]).await;
        assert_eq!(
            turn.story()[4..9],
            [
                "ruling refused",
                "result book refused",
                "result echo ok",
                "stage booking",
                "result book ok"
            ]
        );
        assert_has(turn.results()[0].1.as_str().unwrap(), "in stage `search`");
        assert_eq!(chat.outline()[2], "stage: booking");
    });
}

#[scenario]
fn one_transition_is_taken_at_a_time_and_the_flows_own_come_before_a_stages() {
    let flow = Flow::new()
        .stage(Stage::new("start").next("a", is_set("a")).next("b", is_set("b")))
        .stage(Stage::new("a").next("b", is_set("b")))
        .stage(Stage::new("b"))
        .stage(Stage::new("c"))
        .next("c", is_set("c"));
    for (keys, stages) in
        [("", ["start", "start"]), ("b", ["b", "b"]), ("ab", ["a", "b"]), ("abc", ["c", "c"])]
    {
        run_with(config().flow(flow.clone()), async move |chat| {
            keys.chars().for_each(|key| chat.state().set(&key.to_string(), true).unwrap());
            for stage in stages {
                chat.exchange("Go", "OK").await;
                assert_eq!(chat.stage(), Some(stage));
            }
            assert!(briefed(chat).windows(2).all(|pair| pair[0] != pair[1]));
        });
    }
}

#[scenario]
fn instructions_are_logged_once_and_requests_only_append() {
    run_with(desk(), async |chat| {
        chat.exchange("Hi", "Hello").await;
        search(chat).await;
        chat.reopen().await;
        chat.exchange("Hm", "Well?").await;
        chat.state().set("wants_person", true).unwrap();
        chat.exchange("A person!", "Goodbye").await;
        assert_eq!(briefed(chat), ["search", "booking", "handoff"]);
        assert_has(chat.context().last().unwrap(), "No tool may be used.\nSay goodbye.");

        let requests = chat.mock.requests();
        assert_eq!(
            requests[0].generate_content()["tools"][0]["functionDeclarations"][1]["name"],
            "book"
        );
        for pair in requests.windows(2) {
            assert!(pair[1].body.starts_with(pair[0].body.strip_suffix(b"]}").unwrap()));
        }
    });
}

#[scenario]
fn the_stage_outlives_a_compaction_a_clear_and_a_reload_and_is_told_again() {
    run_with(desk(), async |chat| {
        chat.state().set("wants_person", true).unwrap();
        chat.exchange("Q1", "A1").await;
        chat.state().remove("wants_person").unwrap();
        chat.exchange("Q2", "A2").await;
        chat.mock.push(Reply::text("Gist"));
        assert_eq!(chat.compact().await, Ok(true));
        for _ in 0..2 {
            chat.exchange("Q3", "A3").await;
            chat.exchange("Q4", "A4").await;
            assert_eq!(briefed(chat), ["handoff"]);
            chat.clear_history().unwrap();
            chat.reopen().await;
        }
        assert_eq!(chat.fork().await.unwrap().stage(), Some("handoff"));
    });
}

#[scenario]
fn a_rewind_undoes_the_change_of_stage_and_what_the_judge_wrote() {
    let decisions = Decisions::default().question("person", boolean().writes("wants_person"));
    run_with(desk().decisions(decisions), async |chat| {
        let now =
            |chat: &Chat| (chat.stage().unwrap().to_owned(), chat.state().get("wants_person"));
        chat.judging([no(), yes(), no()]);
        chat.exchange("Hi", "Hello").await;
        let story = chat.say("A person!", [Reply::text("Bye")]).await.story();
        assert_eq!(story[1..4], ["answers person=yes", "stage handoff", "text Bye"]);
        chat.reopen().await;
        assert_eq!(now(chat), ("handoff".into(), Some(true)));

        chat.rewind(2).await.unwrap();
        assert_eq!(now(chat), ("search".into(), Some(false)));
        chat.exchange("A table", "When?").await;
        assert_eq!(briefed(chat), ["search"]);
    });
}

#[scenario]
fn a_saved_stage_that_the_flow_no_longer_has_gives_way_to_the_first() {
    run_with(desk(), async |chat| {
        search(chat).await;
        chat.config = chat.config.clone().flow(Flow::new().stage(Stage::new("new")));
        chat.reopen().await;
        chat.exchange("Hi", "Hello").await;
        assert_eq!(briefed(chat), ["search", "booking", "new"]);
    });
}
