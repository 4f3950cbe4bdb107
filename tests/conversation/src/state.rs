//! The state is saved in the log, and a change adds only its difference.

use crate::support::*;

type Grow = fn(&mut Value, usize);

fn note(number: usize) -> Value {
    json!({"id": number, "text": "A note of about a hundred bytes. ".repeat(3)})
}

fn list(value: &mut Value) -> &mut Vec<Value> {
    value["notes"].as_array_mut().unwrap()
}

#[scenario]
fn state_is_shared_with_tools_and_saved() {
    let count = tool("count", async |_, context| {
        let next = context.state().get::<u32>("count").unwrap() + 1;
        context.state().set("count", next)?;
        Ok(json!(next))
    });
    run_with(config().tool(count), async |chat| {
        chat.state().set("count", 1).unwrap();
        chat.state().set("gone", true).unwrap();
        let replies = [Reply::call("count", json!({})), Reply::text("Done")];
        chat.say("Go", replies).await.assert_done("Done");
        chat.state().remove("gone").unwrap();
        chat.reopen().await;
        assert_eq!(json!(chat.state().snapshot()), json!({"count": 2}));
        assert_eq!(chat.state().get::<String>("count"), None);
    });
}

#[scenario]
fn a_value_that_grows_costs_the_log_only_its_growth() {
    let ways: [Grow; 6] = [
        |value, number| list(value).push(note(number)),
        |value, number| list(value).insert(0, note(number)),
        |value, number| list(value).insert(number / 2, note(number)),
        |value, number| {
            value["count"] = number.into();
            list(value).push(note(number));
            list(value)[number / 2]["done"] = true.into();
        },
        |value, number| value["byId"][number.to_string()] = note(number),
        |value, number| {
            value["text"] = format!("{}{}", value["text"].as_str().unwrap(), note(number)).into()
        },
    ];
    for (way, grow) in ways.into_iter().enumerate() {
        run(async move |chat| {
            let mut value = json!({"count": 0, "notes": [], "byId": {}, "text": ""});
            let mut halfway = Value::Null;
            for number in 0..200 {
                if number == 100 {
                    chat.exchange("Hi", "Hello").await;
                    halfway = value.clone();
                }
                grow(&mut value, number);
                chat.state().set("all", &value).unwrap();
            }
            let (size, logged) = (value.to_string().len(), chat.history_bytes().unwrap().len());
            assert!(logged < size * 4, "way {way}: {size} bytes are logged as {logged}");

            chat.reopen().await;
            assert_eq!(chat.state().snapshot()["all"].to_string(), value.to_string());
            chat.rewind(1).await.unwrap();
            assert_eq!(chat.state().snapshot()["all"].to_string(), halfway.to_string());
        });
    }
}

#[scenario]
fn a_sliding_window_costs_the_log_only_its_new_items() {
    for is_newest_first in [false, true] {
        run(async move |chat| {
            let notes = Vec::from_iter((0..300).map(note));
            let mut window = Vec::new();
            for end in 1..=notes.len() {
                window = notes[end.saturating_sub(100)..end].to_vec();
                if is_newest_first {
                    window.reverse();
                }
                chat.state().set("latest", &window).unwrap();
            }
            assert!(chat.history_bytes().unwrap().len() < json!(notes).to_string().len() * 4);
            chat.reopen().await;
            assert_eq!(chat.state().snapshot()["latest"], json!(window));
        });
    }
}

#[scenario]
fn a_history_that_patches_a_missing_value_is_refused() {
    run(async |chat| {
        chat.state().set("notes", [note(1)]).unwrap();
        chat.state().set("notes", [note(1), note(2)]).unwrap();
        let history = String::from_utf8(chat.history_bytes().unwrap()).unwrap();
        let lines: Vec<_> = history.split_inclusive('\n').collect();
        let error = chat.set_history_bytes([lines[0], lines[2]].concat().as_bytes()).unwrap_err();
        assert!(error.message().contains("line 2 (a state value is missing)"), "{error}");
    });
}
