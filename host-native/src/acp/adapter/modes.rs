//! Keeps the agent in a mode that asks, unless the user chose another.

use std::sync::{Arc, Mutex};

use crate::{
    ErrorKind,
    acp::{Connection, Error, Result, SessionId, known::KnownAgent, lock},
};

/// The protocol does not say which modes ask. These are the names that agents give them, as
/// [`plain`] spells them, the best first.
const ASKING: [&str; 6] = ["default", "manual", "alwaysask", "ask", "approve", "readonly"];
/// The names of the modes in which an agent approves calls by itself.
const AUTO_APPROVING: [&str; 9] = [
    "acceptedits",
    "agentfullaccess",
    "auto",
    "autoapprove",
    "autoedit",
    "bypass",
    "bypasspermissions",
    "fullaccess",
    "yolo",
];

/// The mode of one conversation, shared with whoever may change it between turns.
#[derive(Clone, Debug, Default)]
pub struct Modes(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    chosen: Option<String>,
    /// Whether the agent has yet to be told of `chosen`.
    is_due: bool,
    current: Option<String>,
    offered: Vec<String>,
    model: Option<String>,
    models: Vec<String>,
    is_guarded: bool,
    unasking: &'static [&'static str],
}

impl Modes {
    /// Starts in the `chosen` mode, or else in one that asks.
    pub fn new(chosen: Option<String>) -> Self {
        Self(Arc::new(Mutex::new(State { chosen, ..State::default() })))
    }

    /// Switches to `mode` before the next turn.
    pub fn choose(&self, mode: &str) -> crate::Result<()> {
        let mut state = lock(&self.0);
        state.check_offered(mode)?;
        state.check(mode)?;
        (state.chosen, state.is_due) = (Some(mode.into()), true);
        Ok(())
    }

    /// The mode of the next turn, and those that the agent offers.
    pub fn list(&self) -> (Option<String>, Vec<String>) {
        let state = lock(&self.0);
        let due = state.chosen.clone().filter(|_| state.is_due);
        (due.or(state.current.clone()), state.offered.clone())
    }

    /// The models that the agent offers.
    pub fn models(&self) -> Vec<String> {
        lock(&self.0).models.clone()
    }

    /// The model that the agent last said it has.
    pub fn model(&self) -> Option<String> {
        lock(&self.0).model.clone()
    }

    /// Whether the agent approves calls by itself in `mode`.
    pub fn acts_unasked(&self, mode: &str) -> bool {
        lock(&self.0).approves(mode)
    }

    /// Whether the user wants the agent to act by itself, by the chosen mode or by its `args`.
    pub fn is_meant_to_act(&self, args: &[String]) -> bool {
        match &lock(&self.0).chosen {
            Some(mode) => !asks(mode),
            None => AUTO_APPROVING.iter().any(|mode| is_named(mode, args)),
        }
    }

    /// Records whether the conversation has rules or guards, which work only while the agent asks.
    pub(super) fn guard(&self, is_guarded: bool) {
        lock(&self.0).is_guarded = is_guarded;
    }

    /// Sets the mode of a new session. `is_meant` says whether the user started the agent in a mode.
    pub(super) async fn start(
        &self,
        connection: &Connection,
        id: &SessionId,
        is_meant: impl Fn(&str) -> bool,
    ) -> Result<()> {
        self.observe(connection, id);
        let wanted = {
            let state = lock(&self.0);
            let is_fine = state.current.as_deref().is_some_and(|it| is_meant(it) || asks(it));
            state.chosen.clone().or_else(|| state.asking().filter(|_| !is_fine).cloned())
        };
        self.switch(connection, id, wanted).await
    }

    /// Tells the agent of a mode that was chosen since the last turn.
    pub(super) async fn update(&self, connection: &Connection, id: &SessionId) -> Result<()> {
        let due = {
            let mut state = lock(&self.0);
            std::mem::take(&mut state.is_due).then(|| state.chosen.clone()).flatten()
        };
        // Otherwise the turn after a failed switch would run in the mode that the user has left.
        self.switch(connection, id, due).await.inspect_err(|_| lock(&self.0).is_due = true)
    }

    pub(super) fn check_session(
        &self,
        connection: &Connection,
        id: &SessionId,
    ) -> crate::Result<()> {
        self.observe(connection, id).map_or(Ok(()), |mode| self.check(&mode))
    }

    /// Refuses a mode in which calls would get past the guards.
    pub(super) fn check(&self, mode: &str) -> crate::Result<()> {
        lock(&self.0).check(mode)
    }

    async fn switch(
        &self,
        connection: &Connection,
        id: &SessionId,
        mode: Option<String>,
    ) -> Result<()> {
        let current = self.observe(connection, id);
        let Some(mode) = mode.filter(|mode| current.as_ref() != Some(mode)) else { return Ok(()) };
        lock(&self.0).check_offered(&mode)?;
        connection.set_mode(id, &mode).await
    }

    /// Copies the modes and models that the agent last reported, and gives its current mode.
    fn observe(&self, connection: &Connection, id: &SessionId) -> Option<String> {
        let (details, mut state) = (connection.session(id)?, lock(&self.0));
        let settings =
            details.option("mode").map(|it| &it.setting).into_iter().chain(&details.modes);
        let offered = settings.map(|setting| &setting.available).find(|list| !list.is_empty());
        state.offered = offered.cloned().unwrap_or_default();
        let models = details.option("model").map(|it| &it.setting).or(details.models.as_ref());
        state.models = models.map(|setting| setting.available.clone()).unwrap_or_default();
        state.model = details.model().map(String::from);
        state.current = details.mode().map(String::from);
        state.unasking = KnownAgent::of(connection).unasking_modes;
        state.current.clone()
    }
}

impl State {
    fn asking(&self) -> Option<&String> {
        ASKING.iter().find_map(|name| self.offered.iter().find(|mode| plain(mode) == *name))
    }

    fn check_offered(&self, mode: &str) -> Result<()> {
        match self.offered.iter().any(|offered| offered == mode) {
            true => Ok(()),
            false => Err(Error::Unsupported(format!("the mode `{mode}`; {}", self.offer()))),
        }
    }

    fn approves(&self, mode: &str) -> bool {
        AUTO_APPROVING.contains(&plain(mode).as_str()) || self.unasking.contains(&mode)
    }

    fn check(&self, mode: &str) -> crate::Result<()> {
        if !(self.is_guarded && self.approves(mode)) {
            return Ok(());
        }
        let problem = format!(
            "in mode `{mode}` the agent acts without asking, so nothing could refuse a call; \
             choose a mode that asks ({})",
            self.offer()
        );
        Err(crate::Error::new(ErrorKind::Config, problem))
    }

    fn offer(&self) -> String {
        match self.offered.is_empty() {
            true => "it has no modes".into(),
            false => format!("its modes are {}", self.offered.join(", ")),
        }
    }
}

/// Whether an agent's `args` start it in `mode`, as `--yolo` or `--approval-mode auto_edit` do.
pub(super) fn is_named(mode: &str, args: &[String]) -> bool {
    let words = Vec::from_iter(args.iter().flat_map(|arg| arg.split('=')));
    let is_choice =
        |at: usize| words[at].starts_with("--") || (at > 0 && words[at - 1].ends_with("mode"));
    (0..words.len()).any(|at| plain(words[at]) == plain(mode) && is_choice(at))
}

/// A mode for planning counts too, since it is stricter than one that asks.
fn asks(mode: &str) -> bool {
    mode == "plan" || ASKING.contains(&plain(mode).as_str())
}

/// In lower case and without punctuation, since one agent spells a mode in several ways.
fn plain(mode: &str) -> String {
    mode.to_lowercase().replace(|it: char| !it.is_alphanumeric(), "")
}
