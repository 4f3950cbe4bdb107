//! The gate's questions, put to the client.

use std::future;

use agent_client_protocol::{
    is_connection_terminated, is_incoming_transport_closed, v1::schema::*,
};
use turnkeep_core::{BoxError, PermissionRequest, Verdict};

use super::{
    feed::Feed,
    updates::{Updates, call_content, shown},
};

const ALLOW: &str = "allow_once";

/// Offers no "always": a yes is for one call.
pub(super) async fn ask(
    request: PermissionRequest,
    feed: Feed,
    updates: Updates,
) -> Result<Verdict, BoxError> {
    let PermissionRequest { id, name, args, reason, title, diffs, .. } = request;
    // Not every client shows the raw input, and the person must see what they agree to.
    let content = call_content(Some(format!("{reason}\n\n{}", shown(&args))), &diffs);
    let call =
        ToolCallUpdateFields::new().title(title.unwrap_or(name)).content(content).raw_input(args);
    let options = vec![
        PermissionOption::new(ALLOW, "Allow", PermissionOptionKind::AllowOnce),
        PermissionOption::new("reject_once", "Reject", PermissionOptionKind::RejectOnce),
    ];
    let call = ToolCallUpdate::new(id.clone(), call);
    let question = RequestPermissionRequest::new(updates.session.clone(), call, options);

    feed.flush().await;
    match updates.client.send_request(question).block_task().await.map(|answer| answer.outcome) {
        Ok(RequestPermissionOutcome::Selected(choice)) if &*choice.option_id.0 == ALLOW => {
            updates.running(id, None, &diffs);
            Ok(Verdict::Allow)
        }
        Ok(_) => Ok(Verdict::refuse("the user did not allow it.")),
        // The turn is about to be cancelled. A refusal would send the model one more request.
        Err(error) if is_incoming_transport_closed(&error) || is_connection_terminated(&error) => {
            future::pending().await
        }
        Err(error) => Err(error.message.into()),
    }
}
