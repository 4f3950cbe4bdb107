//! Joins a connection's updates and permission requests into one stream.

use std::collections::VecDeque;

use tokio::sync::mpsc::UnboundedReceiver;

use super::{PermissionRequest, SessionNotification};

/// An item from either of a connection's receivers.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event {
    /// The agent reports something.
    Update(SessionNotification),
    /// The agent asks.
    Permission(PermissionRequest),
}

/// Updates and permission requests in the order that the agent sent them, so that a tool call comes
/// before the request to run it.
#[derive(Debug)]
pub struct Events {
    updates: UnboundedReceiver<SessionNotification>,
    requests: UnboundedReceiver<PermissionRequest>,
    update: Option<SessionNotification>,
    request: Option<PermissionRequest>,
    peeked: VecDeque<Event>,
}

impl Events {
    /// Joins the receivers of one connection.
    pub fn new(
        updates: UnboundedReceiver<SessionNotification>,
        requests: UnboundedReceiver<PermissionRequest>,
    ) -> Self {
        Self { updates, requests, update: None, request: None, peeked: VecDeque::new() }
    }

    /// The next event, or `None` after the connection's end. It is cancel safe.
    pub async fn next(&mut self) -> Option<Event> {
        if self.peeked.is_empty() && self.update.is_none() && self.request.is_none() {
            tokio::select! {
                Some(update) = self.updates.recv() => self.update = Some(update),
                Some(request) = self.requests.recv() => self.request = Some(request),
                else => return None,
            }
        }
        self.try_next()
    }

    /// The next event, if it has arrived.
    pub fn try_next(&mut self) -> Option<Event> {
        self.peeked.pop_front().or_else(|| self.receive())
    }

    /// The events that have arrived, without taking them.
    pub(crate) fn peek(&mut self) -> impl Iterator<Item = &Event> {
        while let Some(event) = self.receive() {
            self.peeked.push_back(event);
        }
        self.peeked.iter()
    }

    fn receive(&mut self) -> Option<Event> {
        // Once we hold an item, everything that was sent before it is in the other channel. So if
        // we hold only a request, the updates have to be checked again.
        self.update = self.update.take().or_else(|| self.updates.try_recv().ok());
        self.request = self.request.take().or_else(|| self.requests.try_recv().ok());
        if self.update.is_none() && self.request.is_some() {
            self.update = self.updates.try_recv().ok();
        }
        match (&self.update, &self.request) {
            (Some(update), Some(request)) if update.sequence < request.sequence => {
                self.update.take().map(Event::Update)
            }
            (_, Some(_)) => self.request.take().map(Event::Permission),
            (_, None) => self.update.take().map(Event::Update),
        }
    }
}
