//! `turnkeep judge`.

use mock_gemini::Reply;
use serde_json::{Value, json};

use crate::world::{World, encodings};

fn case(kind: &str, agreed: bool) -> Value {
    json!({
        "id": kind, "kind": kind, "today": "2019-03-01", "agreed": agreed, "args": {"time": "19:00"},
        "tool": {"name": "book", "description": "Book a table"},
        "messages": [{"role": "assistant", "text": "At seven?"}, {"role": "user", "text": "Fine"}],
    })
}

#[tokio::test]
async fn mistakes_are_counted_by_kind_and_by_threshold() {
    let world = World::new().await;
    let cases = [("yes", true, 0.99), ("yes", true, 0.8), ("no", false, 0.9), ("no", false, 0.01)];
    let lines =
        String::from_iter(cases.map(|(kind, agreed, _)| format!("{}\n", case(kind, agreed))));
    for saved in encodings(&lines) {
        world.write("cases.jsonl", saved);
        cases.iter().for_each(|it| world.mock.push_decision(Reply::noul(it.2)));

        let report =
            world.run(&["judge", "cases.jsonl", "--json"]).await.exits(0).json_lines().remove(0);

        let count = |pointer: &str| report.pointer(&format!("{pointer}/count")).unwrap().as_u64();
        assert_eq!(count("/kinds/no/wrongAdmissions"), Some(1));
        assert_eq!([count("/kinds/yes/wrongRefusals"), count("/all/unsure")], [Some(1); 2]);
        assert_eq!(
            [count("/thresholds/1/wrongRefusals"), count("/thresholds/4/wrongAdmissions")],
            [Some(0); 2]
        );
        let low = report["all"]["wrongAdmissions"]["interval"][0].as_f64().unwrap();
        assert!((low - 0.0945).abs() < 0.001, "{low}");
    }
    let asked = world.mock.decision_requests()[0].json.to_string();
    assert!(asked.contains("At seven?") && asked.contains("2019"), "{asked}");
}

#[tokio::test]
async fn the_built_in_cases_all_reach_the_judge() {
    let world = World::new().await;
    (0..40).for_each(|_| world.mock.push_decision(Reply::noul(0.99)));

    let report = world.run(&["judge"]).await.exits(0).says_nothing().stdout;

    let all = report.lines().find(|line| line.starts_with("all")).unwrap();
    assert_eq!(
        Vec::from_iter(all.split_whitespace().filter(|it| it.contains('/'))),
        ["22/22", "0/18", "0/40"]
    );
}

#[tokio::test]
async fn a_bad_case_is_named_by_its_line_before_any_is_judged() {
    let world = World::new().await;
    let mut bad = case("yes", true);
    bad["today"] = "March".into();
    world.write("cases.jsonl", format!("{}\n\n{bad}", case("yes", true)));

    world
        .run(&["judge", "cases.jsonl"])
        .await
        .exits(2)
        .says("cases.jsonl:3: `today` must be a date");
    assert!(world.mock.requests().is_empty() && world.mock.decision_requests().is_empty());
}
