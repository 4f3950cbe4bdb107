//! `serve --store`.

use mock_gemini::Reply;
use reqwest::Method;
use serde_json::json;
use turnkeep::store::Store;

use super::{Served, ask};
use crate::{cluster::Database, world::World};

const SESSION: &str = "web-gemini-agent-1";

#[tokio::test]
#[ignore = "needs Postgres"]
async fn the_pages_sessions_are_kept_in_postgres() {
    let (world, database) = (World::new().await, Database::new().await);
    let served = Served::start(&world, &["--backend", "gemini", "--store", &database.url]).await;
    world.mock.push(Reply::text("Kyoto"));
    let mut tab = served.open(SESSION).await;
    served.say(SESSION, "Where?").await.ok();
    tab.until(|tab| tab.steps.iter().any(|step| step["type"] == "turn_end")).await;

    assert_eq!(ask(served.get("/api/sessions")).await.ok(), json!([SESSION]));
    let shown = world.run(&["sessions", "show", SESSION, "--store", &database.url]).await;
    shown.prints("user: Where?\n\nassistant: Kyoto\n");
    ask(served.request(Method::DELETE, &format!("/api/sessions/{SESSION}"))).await.ok();
    assert!(database.store().list().await.unwrap().is_empty());
    served.interrupt().await;
}
