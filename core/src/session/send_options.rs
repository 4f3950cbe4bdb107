//! What goes with one message.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::{types::schema::Schema, util::sync::Callback};

/// How a message is sent. An [`IfBusy`] converts into it.
///
/// ```
/// use turnkeep_core::{IfBusy, SendOptions};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Dish {
///     name: String,
/// }
///
/// let options = SendOptions::new().if_busy(IfBusy::Queue).response_type::<Dish>();
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SendOptions {
    pub(crate) if_busy: IfBusy,
    pub(crate) response_schema: Option<Schema>,
    pub(crate) id: Option<String>,
    pub(crate) after: Option<u64>,
    pub(crate) replace: Option<u64>,
    /// How long it waited in a store, in milliseconds.
    pub(crate) age: u64,
}

/// Who gives an [answer](crate::Agent::answer).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct AnswerOptions {
    pub(crate) by: Option<String>,
    pub(crate) approver: Option<String>,
    pub(crate) age: u64,
}

impl AnswerOptions {
    /// An answer from the user, under no name.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the person, for the log.
    pub fn by(self, person: impl Into<String>) -> Self {
        Self { by: Some(person.into()), ..self }
    }

    /// Answers in the role that a tool has as its [approver](crate::Tool::approver). It is for you
    /// to check that the person has that role.
    pub fn r#as(self, role: impl Into<String>) -> Self {
        Self { approver: Some(role.into()), ..self }
    }
}

/// What to do with a message that arrives while a turn is running.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum IfBusy {
    /// Fail with [`Busy`](crate::ErrorKind::Busy).
    #[default]
    Reject,
    /// Wait in line. At most 32 may, and they are not saved until their turn starts.
    Queue,
    /// Cancel the running turn and any that are queued, then start. Their messages stay in the
    /// history.
    Interrupt,
}

impl SendOptions {
    /// Rejects the message if a turn is running, and answers it as the conversation is set up to.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets what to do if a turn is running.
    pub fn if_busy(self, if_busy: IfBusy) -> Self {
        Self { if_busy, ..self }
    }

    /// Names the message, in up to 256 bytes. The same id again gives the first turn, and starts
    /// nothing. With other content it is an error.
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    /// Names the last turn that the sender had been shown, or 0 for none. Their message agrees to
    /// nothing from a later one.
    pub fn after(self, turn: u64) -> Self {
        Self { after: Some(turn), ..self }
    }

    /// Goes back to before `turn` and sends the message in its place, as one operation. It keeps
    /// that message's id, and inherits the consent that was spent. With [`after`](Self::after), it
    /// is a [`Conflict`](crate::ErrorKind::Conflict) if that would erase a message that the sender
    /// has not seen.
    ///
    /// What it replaces stays as a [version](crate::Connection::show_version). The state goes back
    /// too, but for the keys that a tool wrote which is not read-only.
    pub fn replace(self, turn: u64) -> Self {
        Self { replace: Some(turn), ..self }
    }

    /// As [`Config::response_schema`](crate::Config::response_schema), for this message only.
    pub fn response_schema(self, schema: Value) -> Self {
        Self { response_schema: Some(Schema::new(schema)), ..self }
    }

    /// As [`Config::response_type`](crate::Config::response_type), for this message only.
    pub fn response_type<T: JsonSchema>(self) -> Self {
        Self { response_schema: Some(Schema::of::<T>()), ..self }
    }

    /// For the wasm binding: has `parser` check and transform the answer in place of the schema.
    #[doc(hidden)]
    pub fn response_parser(mut self, parser: Callback<Value, Value>) -> Self {
        self.response_schema.iter_mut().for_each(|it| it.parser = Some(parser.clone()));
        self
    }
}

impl From<IfBusy> for SendOptions {
    fn from(if_busy: IfBusy) -> Self {
        Self::new().if_busy(if_busy)
    }
}
