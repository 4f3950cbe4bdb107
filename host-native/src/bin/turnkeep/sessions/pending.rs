//! `sessions pending`: the questions that wait, over all sessions or in one.

use serde::Serialize;
use turnkeep::{Result, internal::index, store::Store};

use crate::{
    output::{self, Stdout, question::Question},
    store::{Session, SessionStore},
};

#[derive(Serialize)]
struct Row {
    session: String,
    #[serde(flatten)]
    question: Question,
}

pub async fn list(
    store: &SessionStore,
    name: Option<&str>,
    approver: Option<&str>,
    json: bool,
) -> Result<()> {
    let mut rows = match (name, store) {
        (Some(name), _) => read(&store.session(name)?).await?,
        (None, SessionStore::Postgres(store)) => {
            let rows = index::questions(store, approver).await?;
            rows.into_iter().map(|(session, question)| Row { session, question }).collect()
        }
        (None, _) => read_all(store).await?,
    };
    rows.retain(|row| approver.is_none() || row.question.approver.as_deref() == approver);

    let mut stdout = Stdout::default();
    if json {
        return rows.iter().try_for_each(|row| stdout.json(row));
    }
    let blocks = rows.iter().map(|Row { session, question }| {
        format!("Session: {}\n{}", output::escape::exact(session), question.describe())
    });
    stdout.text(&Vec::from_iter(blocks).join("\n"))?;
    output::note(match rows.is_empty() {
        true => "No question waits for an answer.",
        false => {
            "\nAnswer with: turnkeep sessions answer SESSION QUESTION YES_OR_NO --config FILE [--as ROLE]"
        }
    });
    Ok(())
}

async fn read_all(store: &SessionStore) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for name in store.list().await? {
        match read(&store.session(&name)?).await {
            Ok(found) => rows.extend(found),
            Err(error) => output::warning(&format!("session `{name}` cannot be read: {error}")),
        }
    }
    rows.sort_by_key(|row| (row.question.expires_at, row.session.clone()));
    Ok(rows)
}

async fn read(session: &Session) -> Result<Vec<Row>> {
    let questions = session.questions().await?.into_iter();
    Ok(questions.map(|it| Row { session: session.name.clone(), question: it.into() }).collect())
}
