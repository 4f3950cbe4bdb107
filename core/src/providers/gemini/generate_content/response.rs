//! Reads the events of one response.

use serde_json::Value;

use super::{
    grounding::{self, Grounding},
    part,
    partial_args::PartialCall,
};
use crate::{
    model::{fault::Fault, provider::Reader, response::Response},
    providers::gemini::{classify, stop},
    util::json::{self, Tree, Variant},
};

const COUNTS: [&str; 5] = [
    "promptTokenCount",
    "cachedContentTokenCount",
    "candidatesTokenCount",
    "thoughtsTokenCount",
    "totalTokenCount",
];

#[derive(Default)]
pub(crate) struct Candidates {
    grounding: Grounding,
    partial_call: PartialCall,
    has_nameless_call: bool,
    /// The events of this variant differ only in their text and counts, and bring nothing else.
    plain: Option<Variant>,
}

impl Reader for Candidates {
    fn read(&mut self, event: Tree, response: &mut Response) -> Result<(), Fault> {
        let Some(text) = event.text_of_variant(self.plain) else {
            return self.examine(event, response);
        };
        response.count(event.get("usageMetadata"), COUNTS);
        response.push_text(text)
    }
}

impl Candidates {
    #[inline(never)]
    fn examine(&mut self, event: Tree, response: &mut Response) -> Result<(), Fault> {
        if !event.get("error").is_null() {
            return Err(failure(event.get("error")));
        }
        let candidate = event.get("candidates").first();
        response.count(event.get("usageMetadata"), COUNTS);
        response.note(event.get("modelVersion"), candidate.get("continuationToken"));

        let parts = candidate.get("content").get("parts");
        for part in parts.items() {
            match part.only_field().map(|(key, value)| (key, value.as_str())) {
                Some(("text", Some(text))) => response.push_text(text)?,
                _ => self.read_part(part, response)?,
            }
        }
        response.is_malformed = self.has_nameless_call || self.partial_call.is_open();
        let is_there = |field: &&str| !candidate.get(field).is_null();
        if is_there(&"finishReason")
            || grounding::FIELDS.iter().any(is_there)
            || !event.get("promptFeedback").is_null()
        {
            return self.read_rest(event, candidate, response);
        }
        if let Some(("text", text)) =
            parts.first().only_field().filter(|_| parts.items().count() == 1)
        {
            self.plain = event.variant_in(text, event.get("usageMetadata"));
        }
        Ok(())
    }

    #[inline(never)]
    fn read_rest(
        &mut self,
        event: Tree,
        candidate: Tree,
        response: &mut Response,
    ) -> Result<(), Fault> {
        let feedback = event.get("promptFeedback");
        if let Some(reason) = specified(feedback.get("blockReason")) {
            let said = feedback.get("blockReasonMessage").as_str();
            response.flaw = Some(stop::blocked_prompt(reason, said));
        }
        if grounding::FIELDS.iter().any(|&field| !candidate.get(field).is_null()) {
            let candidate = response.keep(candidate)?;
            self.grounding.read(&candidate, &mut response.sources);
        }
        if let Some(reason) = specified(candidate.get("finishReason")) {
            let message = candidate.get("finishMessage").as_str().filter(|text| !text.is_empty());
            response.finish = Some(stop::finish(reason, message, response));
        }
        Ok(())
    }

    #[inline(never)]
    fn read_part(&mut self, part: Tree, response: &mut Response) -> Result<(), Fault> {
        let Value::Object(part) = response.keep(part)? else {
            return Err(Fault::unreadable("a part is not an object"));
        };
        if let Some(part) = self.partial_call.assemble(part, response)?.map(part::decode) {
            self.has_nameless_call |=
                part.piece.is_none() && part.provider.contains_key(part::CALL);
            response.push(part)?;
        }
        Ok(())
    }
}

#[inline(never)]
fn failure(error: Tree) -> Fault {
    classify::from_error(None, &json::owned(error))
}

fn specified(reason: Tree<'_>) -> Option<&str> {
    reason.as_str().filter(|reason| !reason.is_empty() && !reason.ends_with("_UNSPECIFIED"))
}
