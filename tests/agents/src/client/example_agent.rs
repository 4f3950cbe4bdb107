//! Two sessions at once with the ACP SDK's example agent.

use std::{env, time::Duration};

use test_support::{Peers, soon};
use tokio::join;
use turnkeep::acp::{AgentCommand, AgentProcess, Event, Events, StopReason, Update};

use super::CWD;

#[tokio::test]
#[ignore = "needs TURNKEEP_PEERS"]
async fn one_session_is_cancelled_while_the_other_finishes() {
    let peers = Peers::find();
    let script = peers.file("@agentclientprotocol/sdk/dist/examples/agent.js");
    let command =
        AgentCommand::new("node").arg(script).env_clear().env("PATH", env::var_os("PATH").unwrap());
    let (agent, updates, requests) = AgentProcess::start(&command).await.unwrap();
    let (client, mut events) = (agent.connection(), Events::new(updates, requests));
    let (kept, dropped) = join!(client.new_session(CWD), client.new_session(CWD));
    let (kept, dropped) = (kept.unwrap(), dropped.unwrap());

    let (mut endings, mut text) = (Vec::new(), String::new());
    let watching = async {
        while endings.len() < 2 {
            match soon(events.next()).await.unwrap() {
                Event::Permission(request) => {
                    assert!(request.session_id == kept && request.allow())
                }
                Event::Update(news) => match news.update {
                    Update::TurnEnded(end) => {
                        endings.push((news.session_id, end.unwrap().stop_reason))
                    }
                    _ if news.session_id == dropped => client.cancel(&dropped).await.unwrap(),
                    Update::Message(chunk) => text += chunk.content.as_text().unwrap(),
                    _ => {}
                },
                other => panic!("{other:?}"),
            }
        }
    };
    let turns = join!(client.prompt(&kept, "Go"), client.prompt(&dropped, "Go"), watching);

    assert_eq!(turns, (Ok(()), Ok(()), ()));
    assert_eq!(endings, [(dropped, StopReason::Cancelled), (kept, StopReason::EndTurn)]);
    assert!(text.ends_with("The changes have been applied."), "{text}");
    assert!(agent.close(Duration::from_secs(60)).await.unwrap().status.unwrap().success());
}
