//! What the program lists from indexed rows, without reading any history.

use serde::de::DeserializeOwned;
use tokio_postgres::{Row, types::Type};
use turnkeep_core::{Error, ErrorKind, Result, backend::Secrets};

use super::{
    PostgresStore, checked,
    database::{Patience, Values, column},
};

/// A conversation in a list.
pub struct Listed {
    /// Its id.
    pub id: String,
    /// The start of its first message.
    pub title: String,
    /// When it last changed, in milliseconds since the Unix epoch.
    pub updated_at: u64,
}

/// The conversations, with or without those that belong to a server's users.
pub async fn conversations(store: &PostgresStore, with_owned: bool) -> Result<Vec<Listed>> {
    let statement = "select key, title, updated_at from turnkeep.conversations
        where edition is not null and ($1 or owner is null)";
    let rows =
        store.database.rows(statement, &[(&with_owned, Type::BOOL)], Patience::Short).await?;
    let listed = |row| {
        let updated_at = column::<i64>(row, "updated_at")?.unsigned_abs();
        Ok(Listed { id: column(row, "key")?, title: json(row, "title")?, updated_at })
    };
    rows.iter().map(listed).collect()
}

/// Whether there is a conversation `id`.
pub async fn exists(store: &PostgresStore, id: &str) -> Result<bool> {
    let statement = "select edition is not null from turnkeep.conversations where key = $1";
    store.database.is_true(statement, &[(&checked(id)?, Type::TEXT)], Patience::Short).await
}

/// Whether someone has the lease of conversation `id`.
pub async fn is_held(store: &PostgresStore, id: &str) -> Result<bool> {
    let statement = "select turnkeep.is_held(c) from turnkeep.conversations c where key = $1";
    store.database.is_true(statement, &[(&checked(id)?, Type::TEXT)], Patience::Short).await
}

/// When conversation `id` last changed, in milliseconds since the Unix epoch.
pub async fn changed_at(store: &PostgresStore, id: &str) -> Result<Option<u64>> {
    let statement =
        "select updated_at from turnkeep.conversations where key = $1 and edition is not null";
    let values: &Values = &[(&checked(id)?, Type::TEXT)];
    let rows = store.database.rows(statement, values, Patience::Short).await?;
    rows.first().map(|row| column(row, "updated_at").map(i64::unsigned_abs)).transpose()
}

/// The open questions of one `approver` or of all, each with its conversation, oldest first.
pub async fn questions<T: DeserializeOwned>(
    store: &PostgresStore,
    approver: Option<&str>,
) -> Result<Vec<(String, T)>> {
    let statement = "select key, body from turnkeep.questions
        where ($1 is null or approver = $1) and expires_at > turnkeep.now_ms() order by place";
    let approver = approver.map(turnkeep_core::json::text);
    let values: &Values = &[(&approver, Type::TEXT)];
    let rows = store.database.rows(statement, values, Patience::Short).await?;
    rows.iter().map(|row| Ok((column(row, "key")?, json(row, "body")?))).collect()
}

/// The ways in which the password of its URL may turn up in other text.
pub fn secrets(store: &PostgresStore) -> &Secrets {
    &store.database.address.secrets
}

fn json<T: DeserializeOwned>(row: &Row, name: &str) -> Result<T> {
    serde_json::from_str(column(row, name)?).map_err(|error| {
        Error::new(ErrorKind::Corrupt, format!("a `{name}` in the schema `turnkeep`: {error}"))
    })
}
