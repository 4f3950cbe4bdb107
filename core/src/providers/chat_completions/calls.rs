//! Joins the fragments of calls. Servers omit or reuse an index, and omit, repeat or change an id.

use serde_json::Value;

use super::EXTRA;
use crate::{
    model::{
        fault::Fault,
        response::{MAX_CALLS, Response},
    },
    util::json::{self, Document, Tree, footprint},
};

#[derive(Default)]
pub(super) struct Calls(Vec<Call>);

#[derive(Default)]
struct Call {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    extra: Option<Value>,
}

impl Calls {
    pub fn add(
        &mut self,
        delta: Tree,
        function: Tree,
        response: &mut Response,
    ) -> Result<(), Fault> {
        let (index, id) =
            (delta.get("index").as_u64(), delta.get("id").as_str().unwrap_or_default());
        let (name, arguments) =
            (function.get("name").as_str().unwrap_or_default(), function.get("arguments"));
        let whole = arguments.is_object().then(|| json::text(&json::owned(arguments)));
        let fragment = whole.as_deref().or(arguments.as_str()).unwrap_or_default();
        response.grow(
            footprint::of_text(id) + footprint::of_text(name) + footprint::of_text(fragment),
        )?;

        let by_id = self.0.iter().rposition(|call| {
            !id.is_empty() && call.id == id && (index.is_none() || call.index == index)
        });
        // Some servers send a whole call again.
        if by_id.is_some_and(|at| {
            self.0[at].name == name && self.0[at].arguments == fragment && fragment.ends_with('}')
        }) {
            return Ok(());
        }
        let by_index = || self.0.iter().rposition(|call| index.is_none() || call.index == index);
        let known =
            by_id.or_else(by_index).filter(|&at| !self.0[at].is_followed_by(id, name, fragment));
        if known.is_none() {
            if id.is_empty() && name.is_empty() && fragment.is_empty() {
                return Ok(());
            } else if self.0.len() >= MAX_CALLS {
                return Err(Fault::too_many_calls());
            }
            self.0.push(Call { index, ..Call::default() });
        }
        let at = known.unwrap_or(self.0.len() - 1);
        let call = &mut self.0[at];
        for (kept, new) in [(&mut call.id, id), (&mut call.name, name)] {
            if kept.is_empty() {
                new.clone_into(kept);
            }
        }
        call.arguments += fragment;
        if !delta.get(EXTRA).is_null() {
            call.extra = Some(response.keep(delta.get(EXTRA))?);
        }
        Ok(())
    }

    pub fn move_to(&mut self, response: &mut Response) {
        for Call { id, name, arguments, extra, .. } in self.0.drain(..) {
            response.push_call(&id, &name, &arguments);
            if let Some((part, extra)) = response.reply.parts.last_mut().zip(extra) {
                part.provider.insert(EXTRA.into(), extra);
            }
        }
    }
}

impl Call {
    /// Whether a delta with these fields is the start of another call.
    fn is_followed_by(&self, id: &str, name: &str, fragment: &str) -> bool {
        let differs = |kept: &str, new: &str| !kept.is_empty() && !new.is_empty() && kept != new;
        let is_whole = || {
            self.arguments.trim_end().ends_with('}')
                && Document::parse(self.arguments.as_bytes()).is_ok()
        };
        let starts_anew = differs(&self.id, id) || fragment.starts_with('{');
        differs(&self.name, name) || !name.is_empty() && starts_anew && is_whole()
    }
}
