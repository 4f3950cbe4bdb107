//! Runs `example.rs`, and checks that it matches the Rust example in `docs/questions.md`.

use super::{example, support::*};

#[test]
fn the_example_in_the_manual_runs() {
    let page = include_str!("../../../../docs/questions.md");
    assert_has(page, concat!("```rust\n", include_str!("example.rs"), "```"));
    run_over_socket(config(), async |chat| {
        chat.script([Reply::call("refund", json!({"cents": 2400})), Reply::text("Refunded")]);
        let text = example::refund(chat.judging([no()]).config.clone().id("order-7")).await;
        assert_eq!(text.unwrap(), "Refunded");
        assert_eq!(chat.context()[2], r#"user: refund={"output":2400}"#);
    });
}
