//! The turn loop: ask the model, run the tools it calls, and repeat until it calls none.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::FutureExt;
use serde_json::Value;

use super::{endpoint::Endpoint, model_call::Replying, settings::Generation};
use crate::{
    ErrorKind, Media, Overrides, Result, ThinkingLevel,
    history::{
        History,
        cut::Keep,
        entry::{Edit, Entry},
        item::Item,
    },
    host::in_time,
    session::{Driver, Session, turn::ActiveTurn},
    util::json::clip,
};

pub(crate) struct TurnLoop {
    pub endpoint: Arc<Endpoint>,
    pub generation: Generation,
}

/// What holds for all model calls of one turn.
pub(crate) struct TurnSettings {
    pub model: String,
    /// The models to go on with when that one is overloaded or out of quota.
    pub fallbacks: Vec<String>,
    pub thinking: Option<ThinkingLevel>,
    pub forbids_thinking: bool,
    /// Why a summary failed. After that, a long turn does not ask for one in every round.
    pub summary_error: Option<crate::Error>,
    /// Repairs that hold for this turn only, and are not in the history.
    pub edits: Vec<Edit>,
}

#[async_trait]
impl Driver for TurnLoop {
    async fn run(&self, turn: &ActiveTurn) -> Result<Option<Value>> {
        let mut own =
            turn.response_schema.clone().map(|it| self.generation.clone().answering_by(it));
        if let Some(source) = &self.generation.system_source {
            let text =
                turn.until_cancelled(in_time(&turn.session.setup.host, source, ()).boxed()).await?;
            let text = text.map_err(|error| {
                ErrorKind::Config.because(format!("the system instruction is unavailable: {error}"))
            })?;
            let generation = own.get_or_insert_with(|| self.generation.clone());
            generation.system = Some(text).filter(|text| !text.trim().is_empty());
        }
        let own =
            own.map(|generation| Box::new(Self { endpoint: self.endpoint.clone(), generation }));
        own.as_deref().unwrap_or(self).answer(turn).await
    }

    async fn compact(&self, session: &Session) -> Result<bool> {
        let (model, _) = self.endpoint.models(&self.generation.model)?;
        self.summarise(session, None, &model, self.generation.compaction.keep()).await
    }
}

impl TurnLoop {
    async fn answer(&self, turn: &ActiveTurn) -> Result<Option<Value>> {
        let mut settings = turn.until_cancelled(self.settings(turn)).await??;
        self.tell_of_files_left_out(turn)?;
        for _ in 0..self.generation.max_rounds {
            turn.session.journal.check_room(0)?;
            let context = turn.hold_context().await?;
            turn.take_triggers();
            if self.is_full(turn) {
                let keep = self.generation.compaction.keep();
                self.compact_in_turn(turn, &mut settings, keep).boxed().await?;
            }
            let (calls, rounded) = Replying::new(self, turn, &mut settings).run().await?;
            drop(context);

            if calls.is_empty() {
                return self.structured_output(turn).await;
            }
            turn.tool_runner().run_calls(&calls, &rounded).await?;
            if turn.is_waiting() {
                return Ok(None);
            }
        }
        Err(ErrorKind::Truncated.because(format!(
            "the model still called tools after {} rounds; send a message to let it go on",
            self.generation.max_rounds
        )))
    }

    /// Refuses a new file that cannot be sent. Older files that cannot be sent get a notice when
    /// another provider takes over.
    fn tell_of_files_left_out(&self, turn: &ActiveTurn) -> Result<()> {
        let provider = &self.endpoint.provider;
        let names = |files: Vec<&Media>| {
            let left_out = files.into_iter().filter(|file| !provider.takes(file));
            let names = Vec::from_iter(left_out.map(Media::label));
            (!names.is_empty()).then(|| clip(&names.join(", "), 2_000))
        };
        if let Some(names) = names(turn.prompt.content.media().collect()) {
            let message = format!(
                "this provider cannot be sent {names}; use another type of file, or another provider"
            );
            return Err(ErrorKind::Unsupported.because(message));
        }
        let older = turn.session.journal.read(|history| {
            let last = history.items.iter().rev().find_map(Item::round)?;
            let takes_over = last.reply.api.as_deref() != Some(provider.tag());
            takes_over
                .then(|| names(history.context().into_iter().flat_map(Item::media).collect()))?
        });
        if let Some(names) = older {
            let notice =
                Some(format!("This provider cannot be sent {names}, so the model goes without."));
            turn.session.log(Entry::Repair { edits: Vec::new(), notice });
        }
        Ok(())
    }

    /// The application's own overrides come first, then the router's, then the configuration.
    async fn settings(&self, turn: &ActiveTurn) -> Result<TurnSettings> {
        let thinking = self.generation.thinking;
        let routed = self.route(turn).await;
        let routed_level =
            routed.thinking.map(|level| thinking.map_or(level, |cap| level.min(cap)));
        let model = turn.overrides.model.as_ref().or(routed.model.as_ref());
        let (model, fallbacks) = self.endpoint.models(model.unwrap_or(&self.generation.model))?;
        Ok(TurnSettings {
            model,
            fallbacks,
            forbids_thinking: false,
            thinking: turn.overrides.thinking.or(routed_level).or(thinking),
            summary_error: None,
            edits: Vec::new(),
        })
    }

    async fn route(&self, turn: &ActiveTurn) -> Overrides {
        let Some(router) = &self.generation.router else { return Overrides::new() };
        in_time(&turn.session.setup.host, router, turn.prompt.clone()).boxed().await.unwrap_or_else(
            |error| {
                tracing::warn!(error, "the router failed");
                Overrides::new()
            },
        )
    }

    fn is_full(&self, turn: &ActiveTurn) -> bool {
        let Some(threshold) = self.generation.compaction.threshold else { return false };
        turn.session.journal.read(|history| {
            let tokens = history.context_tokens();
            // Files stay through a compaction, so they are no cause for one.
            let files = if tokens > threshold { history.file_tokens() } else { 0 };
            // Instructions and tools can be over the threshold by themselves. Compacting again
            // then helps only once the conversation has grown.
            let floor = history.compacted_tokens().map(|tokens| tokens.saturating_sub(files));
            let floor = floor.filter(|&tokens| tokens > threshold);
            tokens.saturating_sub(files)
                > floor.map_or(threshold, |tokens| tokens.saturating_add(threshold / 4))
        })
    }

    /// Says whether the context shrank. A failed summary is not an error, since the turn goes on
    /// regardless.
    pub(crate) async fn compact_in_turn(
        &self,
        turn: &ActiveTurn,
        settings: &mut TurnSettings,
        keep: Keep,
    ) -> Result<bool> {
        if self.generation.compaction.threshold.is_none() || settings.summary_error.is_some() {
            return Ok(false);
        }
        turn.flush().await?;
        let result = turn
            .until_cancelled(self.summarise(&turn.session, Some(turn), &settings.model, keep))
            .await?;
        Ok(result.unwrap_or_else(|error| {
            tracing::warn!(%error, "compaction failed");
            settings.summary_error = Some(error);
            false
        }))
    }

    async fn structured_output(&self, turn: &ActiveTurn) -> Result<Option<Value>> {
        let Some(schema) = &self.generation.answer_schema else { return Ok(None) };
        let text = turn.session.journal.read(History::final_text);
        let output = schema.read_answer(&turn.session.setup.host, &text).boxed();
        turn.until_cancelled(output).await?.map(Some)
    }
}
