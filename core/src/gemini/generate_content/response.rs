//! Reads the events of one response.

use serde_json::Value;

use super::{grounding::Grounding, part, partial_args::PartialCall};
use crate::gemini::{
    codec::{Emit, Reader},
    fault::Fault,
    response::Response,
    wire::{into_list, take, text},
};

const COUNTS: [&str; 5] = [
    "promptTokenCount",
    "cachedContentTokenCount",
    "candidatesTokenCount",
    "thoughtsTokenCount",
    "totalTokenCount",
];

#[derive(Default)]
pub(super) struct Candidates {
    grounding: Grounding,
    partial_call: PartialCall,
    has_nameless_call: bool,
}

impl Reader for Candidates {
    fn read(
        &mut self,
        mut event: Value,
        response: &mut Response,
        emit: Emit<'_>,
    ) -> Result<(), Fault> {
        if !event["error"].is_null() {
            return Err(Fault::from_error(None, &event["error"]));
        }
        response.count(&event["usageMetadata"], COUNTS);
        response.reply.model = text(&event["modelVersion"]).or(response.reply.model.take());
        let feedback = &event["promptFeedback"];
        if let Some(reason) = specified(&feedback["blockReason"]) {
            let said = feedback["blockReasonMessage"].as_str();
            response.prompt_block = Some(Fault::blocked_prompt(&reason, said));
        }
        let mut candidates = take(&mut event, "candidates");
        let Some(candidate) = candidates.get_mut(0) else { return Ok(()) };

        for part in into_list(take(&mut take(candidate, "content"), "parts")) {
            let Value::Object(part) = part else {
                return Err(Fault::unreadable("a part is not an object"));
            };
            let Some(part) = self.partial_call.assemble(part)?.map(part::decode) else { continue };
            self.has_nameless_call |=
                part.piece.is_none() && part.provider.contains_key(part::CALL);
            response.push(part, emit);
        }
        response.is_malformed = self.has_nameless_call || self.partial_call.is_open();
        self.grounding.read(candidate, &mut response.sources);
        response.continuation =
            text(&candidate["continuationToken"]).or(response.continuation.take());
        if let Some(reason) = specified(&candidate["finishReason"]) {
            response.finish_reason = Some(reason);
            response.finish_message = text(&candidate["finishMessage"]);
        }
        Ok(())
    }
}

fn specified(reason: &Value) -> Option<String> {
    text(reason).filter(|reason| !reason.ends_with("_UNSPECIFIED"))
}
