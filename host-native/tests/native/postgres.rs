//! `PostgresStore` and `--store`, on a real Postgres.

use std::{fs, time::Duration};

use futures_util::future::{join_all, try_join_all};
use mock_gemini::Reply;
use serde_json::json;
use turnkeep::{ErrorKind, PostgresStore, store::Store};

use crate::{
    cluster::Database,
    questions::{runs, world_with},
    world::{Outcome, Process, World, soon},
};

const EXPIRE: &str = "update turnkeep.conversations set held_until = now() - interval '1 hour'";

async fn run(world: &World, url: &str, line: &str) -> Outcome {
    world.run(&Vec::from_iter(line.split(' ').chain(["--store", url]))).await
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn every_command_works_on_it() {
    let (world, database) = (world_with("rule = 'ask'").await, Database::new().await);
    let run = async |line: &str| run(&world, &database.url, line).await;
    world.mock.push(Reply::text("Kyoto"));
    run("run --session trip --model gemini-pro-latest Where?").await.exits(0).prints("Kyoto\n");
    world.mock.push(Reply::call("book", json!({"time": "7"})));
    run("run --session u1/c --config agent.toml --approve later Book").await.exits(5);
    world.mock.push(Reply::text("May"));
    run("run -c When?").await.exits(0).says("Continuing session trip.");
    assert_eq!(world.context(), ["Where?", "Kyoto", "When?"]);
    assert_eq!(world.last_request().model, "gemini-pro-latest");
    run("chat -c")
        .await
        .exits(0)
        .says(&format!("--session trip --store {}", shlex::try_quote(&database.url).unwrap()));

    let [question] = &run("sessions pending --json").await.json_lines()[..] else { panic!() };
    assert_eq!(
        run("sessions pending u1/c --json").await.json_lines(),
        std::slice::from_ref(question)
    );
    run("sessions pending --approver staff").await.exits(0).prints("");
    world.mock.push(Reply::text("Booked"));
    let id = question["id"].as_str().unwrap();
    run(&format!("sessions answer u1/c {id} yes --config agent.toml")).await.prints("Booked\n");
    run("sessions pending").await.exits(0).prints("");

    run("sessions export trip saved").await.exits(0);
    run("sessions import copy saved").await.exits(0);
    run("sessions import copy saved").await.exits(2).says("already");
    run("sessions delete trip").await.exits(0);
    run("sessions show trip").await.exits(2).says("no session");
    assert!(run("sessions show copy").await.stdout.ends_with("May\n"));
    assert_eq!(run("sessions search booked --json").await.json_lines()[0]["name"], "u1/c");
    let mut list = world.command(&["sessions", "list", "--json"]);
    let rows =
        Process::start(list.env("TURNKEEP_STORE", &database.url)).finish().await.json_lines();
    let rows = Vec::from_iter(rows.iter().map(|row| json!([row["name"], row["text"]])));
    assert_eq!(rows, [json!(["copy", "Where?"]), json!(["u1/c", "Book"])]);

    assert!(database.sql("select from turnkeep.conversations where holder <> ''").await.is_empty());
    assert_eq!((runs(&world), world.files("home")), (1, vec!["options".to_owned()]));
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn the_schema_is_made_once_and_a_newer_one_is_refused() {
    let database = Database::new().await;
    try_join_all((0..6).map(async |_| database.store().list().await)).await.unwrap();
    assert_eq!(database.sql("update turnkeep.version set version = 99 returning 1").await.len(), 1);
    let error = database.store().replace("a", None, b"").await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NewerFormat);
    assert!(database.sql("select key from turnkeep.conversations").await.is_empty());
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_lease_is_renewed_and_lost_only_to_another_holder() {
    let database = Database::new().await;
    let (ours, theirs) = (database.store(), database.store());
    let _lease = ours.lease("a").await.unwrap();
    let first = ours.replace("a", None, b"one").await.unwrap();
    assert_eq!(theirs.lease("a").await.err().unwrap().kind(), ErrorKind::InUse);
    assert_eq!(theirs.append("a", &first, b"!").await.unwrap_err().kind(), ErrorKind::Conflict);

    database.sql(EXPIRE).await;
    let is_held = "select key from turnkeep.conversations c where turnkeep.is_held(c)";
    soon(async {
        while database.sql(is_held).await.is_empty() {
            tokio::time::sleep(Duration::from_millis(200)).await
        }
    })
    .await;
    database.sql(EXPIRE).await;
    let second = ours.append("a", &first, b" two").await.unwrap();

    // Once another holder has had the lease, ours is lost even if that holder wrote nothing: it may
    // have consumed a post, such as the user's correction.
    database.sql(&format!("{EXPIRE}; select turnkeep.take('a', 'other', 1000)")).await;
    database.sql("select turnkeep.release('a', 'other', false, null)").await;
    assert!(ours.append("a", &second, b"!").await.unwrap_err().message().contains("took it"));
    assert!(ours.shared().unwrap().posts("a", 0).await.is_err());
    assert_eq!(theirs.load("a").await.unwrap().unwrap().bytes, b"one two");
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn many_leases_share_a_few_connections_and_end_when_dropped() {
    let database = Database::new().await;
    let store = database.store();
    let leases = try_join_all((0..100).map(async |it| store.lease(&it.to_string()).await)).await;
    let connections = "select pid from pg_stat_activity \
        where datname = current_database() and application_name = 'turnkeep'";
    assert!((1..=8).contains(&database.sql(connections).await.len()));
    drop(leases.unwrap());
    // Releasing a lease deletes the row of a conversation that was never written.
    let is_left = async || !database.sql("select 1 from turnkeep.conversations").await.is_empty();
    soon(async { while is_left().await {} }).await;
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_large_history_and_awkward_names_come_back_as_they_were() {
    let database = Database::new().await;
    let (store, name) = (database.store(), "'); drop schema turnkeep; -- 京都\n");
    let bytes = Vec::from_iter((0..9_000_000_u32).map(|it| (it % 251) as u8));
    let revision = store.replace(name, None, &bytes[..5_000_000]).await.unwrap();
    store.append(name, &revision, &bytes[5_000_000..]).await.unwrap();
    assert!(store.load(name).await.unwrap().unwrap().bytes == bytes);
    assert_eq!(store.list().await.unwrap(), [name]);
    for error in join_all([" ", "a\0", &"x".repeat(1301)].map(|id| store.load(id))).await {
        assert_eq!(error.unwrap_err().kind(), ErrorKind::InvalidInput);
    }
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn a_turn_outlasts_a_crash_of_the_database() {
    let (world, database) = (World::new().await, Database::alone());
    world.mock.push(Reply::stream().text("Once").hold("down").text(" upon").stop());
    let args = ["chat", "--session", "s", "--store", &database.url];
    let mut chat = Process::start(&mut world.command(&args));
    chat.send("A story\n").await;
    chat.prints("Once").await;
    database.crash();
    world.mock.release("down");
    chat.prints(" upon").await;
    run(&world, &database.url, "sessions list").await.exits(1).says("Postgres at postgres://");
    database.start();

    world.mock.push(Reply::text("a time"));
    chat.send("Go on\n").await;
    chat.finish().await.exits(0);
    let shown = run(&world, &database.url, "sessions show s").await;
    shown.prints("user: A story\n\nassistant: Once upon\n\nuser: Go on\n\nassistant: a time\n");
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn an_answer_that_a_server_has_accepted_is_not_overtaken() {
    let (world, database) = (world_with("rule = 'ask'").await, Database::new().await);
    let run = async |line: &str| run(&world, &database.url, line).await;
    world.mock.push(Reply::call("book", json!({})));
    run("run --session u1/c --config agent.toml --approve later Book").await.exits(5);
    let id = run("sessions pending --json").await.json_lines()[0]["id"].clone();
    let no = json!({"answer": {"id": id, "refusal": "no"}});
    database
        .sql(&format!("select turnkeep.post('u1/c', 't', '{no}', null, false, 'dead', 0)"))
        .await;
    let yes = format!("sessions answer u1/c {} yes --config agent.toml", id.as_str().unwrap());
    run(&yes).await.exits(1).says("a server has an answer");
    run("run --session u1/c --config agent.toml Yes").await.exits(1).says("a server has an answer");
    let chat = ["chat", "--session", "u1/c", "--config", "agent.toml", "--store", &database.url];
    for line in ["/answer yes", "Yes", "/retry"] {
        world.pipe(&chat, line).await.exits(1).says("a server has an answer");
    }
    assert_eq!(runs(&world), 0);
}

#[tokio::test]
#[ignore = "needs Postgres"]
async fn sslmode_is_honoured_and_the_password_stays_secret() {
    let (world, database) = (World::new().await, Database::alone());
    let tls = async |url: &str, query: &str| {
        run(&world, &format!("{url}?{query}"), "sessions list").await
    };
    tls(&database.url, "sslmode=require").await.exits(1).says("does not support TLS");

    database.sql("alter role postgres password 'p@ss/word'").await;
    world.script(
        "certify.sh",
        r#"set -e
        new() { openssl req -newkey rsa:2048 -nodes -subj /CN=$1 -keyout $1.key -out $1.pem $2; }
        new ca -x509; new other -x509; new server
        echo subjectAltName=DNS:localhost >names
        openssl x509 -req -in server.pem -CA ca.pem -CAkey ca.key -set_serial 1 -extfile names -out "$1/server.crt"
        cp server.key "$1"; chmod 600 "$1/server.key"; chown $(ls -nd "$1" | awk '{print $3}') "$1/server.key""#,
    );
    let mut certify = world.program(world.path("certify.sh").to_str().unwrap(), &[]);
    Process::start(certify.arg(database.path("."))).finish().await.exits(0);
    database.configure("ssl = on");
    fs::write(database.path("pg_hba.conf"), "hostssl all all all scram-sha-256").unwrap();
    database.crash();
    database.start();

    let by_address = database.url.replace("postgres@", "postgres:p%40ss%2Fword@");
    let by_name = by_address.replace("127.0.0.1", "localhost");
    for (url, query, problem) in [
        (&by_address, "", ""),
        (&by_address, "sslmode=require&channel_binding=require", ""),
        (&by_address, "sslmode=verify-ca&sslrootcert=ca.pem", ""),
        (&by_name, "sslmode=verify-full&sslrootcert=ca.pem", ""),
        (&by_address.replace("%40", "@").replace("%2F", "/"), "", ""),
        (&database.url, "password=p%40ss%2Fword", ""),
        (&by_address, "sslmode=disable", "no encryption"),
        (&by_address, "sslmode=verify-full&sslrootcert=ca.pem", "not valid for name"),
        (&by_name, "sslmode=require&sslrootcert=other.pem", "UnknownIssuer"),
        (&by_name, "sslmode=verify-full", "certificate"),
        (&by_address.replace("word", "word2"), "", "password authentication failed"),
    ] {
        let outcome = tls(url, query).await;
        assert_eq!(outcome.code == Some(0), problem.is_empty(), "{query}: {outcome:?}");
        assert!(!outcome.says(problem).stderr.contains("ss%2Fword"));
    }

    // The tool prints the URL, which it could have learnt from `ps`.
    world.write("url", &by_address);
    world.agent("", "cat url; echo p@ss/word; echo \"[$TURNKEEP_STORE]\"");
    world.will_call(json!({}));
    let mut chat = world.command(&[
        "chat",
        "--config",
        "agent.toml",
        "--session",
        "s",
        "--store",
        &by_address,
    ]);
    let mut chat = Process::start(chat.env("TURNKEEP_STORE", "elsewhere"));
    chat.send("Look\n").await;
    let outcome = chat.finish().await.exits(0).says("postgres://postgres@127.0.0.1");
    let store = PostgresStore::new(&by_address).unwrap();
    let saved = String::from_utf8(store.load("s").await.unwrap().unwrap().bytes).unwrap();
    let all = format!("{outcome:?} {saved} {} {store} {store:?}", world.last_request().json);
    assert!(saved.contains("[hidden]") && saved.contains(r"\n[]"), "{saved}");
    assert!(!all.contains("ss%2Fword") && !all.contains("ss/word"), "{all}");
}

#[tokio::test]
async fn a_wrong_store_is_refused_without_being_quoted() {
    let world = World::new().await;
    for (url, cause) in [
        ("mysql://u:hunter2@127.0.0.1/db", "a postgres:// URL, or a folder that exists"),
        ("host=127.0.0.1 password=hunter2", "a postgres:// URL, or a folder that exists"),
        ("postgres://u:hunter2", "port"),
        ("postgres://u:a?hunter2@127.0.0.1/db", "%3F"),
        ("postgres://127.0.0.1:0/db&password=hunter2", "put ? before"),
        ("postgres://127.0.0.1:0/db?user=u;Password=hunter2", "& before each other"),
        ("postgres://u:hunter2@/db", "no host"),
        ("postgres://u:hunter2@127.0.0.1/db?sslmod=require", "unknown option `sslmod`"),
        ("postgres://127.0.0.1/db?password=a&hunter2=b", "wrong or unknown"),
        ("postgres://u:hunter2@127.0.0.1/db?sslmode=on", "verify-full"),
        ("postgres://u:hunter2@127.0.0.1/db?sslrootcert=none.pem", "sslrootcert none.pem"),
    ] {
        let outcome = run(&world, url, "sessions list").await.exits(2).says(cause);
        assert!(!outcome.stderr.contains("hunter2"), "{outcome:?}");
    }
    let stray = world.run(&["sessions", "list", "postgres://u:hunter2@127.0.0.1/db"]).await;
    stray.exits(2).says("unexpected argument '[hidden]'");
    run(&world, ".", "run Hi").await.exits(2).says("--store needs --session");
}
