//! Everything a mock knows, and how it picks the reply to a request.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use serde_json::json;

use crate::ledger::Ledger;
use crate::refusal::Refusal;
use crate::request::Endpoint;
use crate::{Reply, Request, Settings, rules};

pub(crate) type Responder = Arc<dyn Fn(&Request) -> Reply + Send + Sync>;

#[derive(Default)]
pub(crate) struct State {
    pub settings: Settings,
    pub model: Lane,
    pub decisions: Lane,
    pub ledger: Ledger,
    pub open_gates: HashSet<String>,
    pub violations: Vec<String>,
    pub disconnects: usize,
    /// Counts resets, so that a reply left over from before one is not counted after it.
    pub epoch: u64,
}

/// The script and the traffic of one kind of request.
#[derive(Default)]
pub(crate) struct Lane {
    pub queue: VecDeque<Reply>,
    pub fallback: Option<Responder>,
    pub requests: Vec<Arc<Request>>,
}

pub(crate) enum Source {
    Ready(Reply),
    /// To be called once the state is unlocked, since it may use the mock.
    Fallback(Responder),
}

impl State {
    /// Records, checks and matches a request in one step, so no waiter sees it half handled.
    pub fn receive(&mut self, request: &Arc<Request>) -> Source {
        self.lane(request).requests.push(request.clone());
        self.pick(request).unwrap_or_else(|refusal| {
            if refusal.violation {
                self.violations.push(refusal.message.clone());
            }
            Source::Ready(Reply::refusal(&refusal))
        })
    }

    fn pick(&mut self, request: &Request) -> Result<Source, Refusal> {
        rules::check(request, &self.settings, &self.ledger)?;
        if request.endpoint == Endpoint::CountTokens {
            let count = Reply::stream().event(json!({"totalTokens": request.tokens()}));
            return Ok(Source::Ready(count.end()));
        }
        let lane = self.lane(request);
        let queued = lane.queue.pop_front().map(Source::Ready);
        queued.or_else(|| lane.fallback.clone().map(Source::Fallback)).ok_or_else(|| {
            Refusal::violation(format!("mock-gemini: no reply scripted for {}", request.path))
        })
    }

    fn lane(&mut self, request: &Request) -> &mut Lane {
        match request.endpoint {
            Endpoint::Decisions => &mut self.decisions,
            _ => &mut self.model,
        }
    }
}
