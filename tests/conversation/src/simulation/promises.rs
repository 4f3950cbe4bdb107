//! What the conversation has acknowledged, and so must still know after any crash.

use std::ops::RangeInclusive;

use crate::support::*;

#[derive(Debug)]
pub enum Promise {
    /// The message that began a turn, once it has some answer or its turn has ended.
    Message(String),
    /// How a turn ended and all the text that it streamed, unless it failed.
    Ending(TurnStatus, String),
    /// A call's id and output, once the model has gone on from it or its turn has ended.
    Output(String, Value),
    /// The id of a call whose tool started.
    Start(String),
    /// The id of a call that `settle` took.
    Settled(String),
    /// A trigger that `send_trigger` took while the store was sound.
    Trigger(String),
    /// Turns that were rewound or cleared away.
    Gone(RangeInclusive<u64>),
}

#[derive(Default)]
pub struct Promises {
    /// How many bytes are stored now.
    pub stored: usize,
    /// Each promise, its turn or 0, and how many bytes were stored when it was made.
    made: Vec<(Promise, u64, usize)>,
}

impl Promises {
    pub fn make(&mut self, turn: u64, promise: Promise) {
        self.made.push((promise, turn, self.stored));
    }

    /// Drops the promises that a rewind to before turn `first` erases from `transcript`.
    pub fn rewind(&mut self, first: u64, transcript: &[TranscriptEntry]) {
        self.made.retain(|(promise, turn, _)| match promise {
            // A rewind erases only the triggers that started turn `first`.
            Promise::Trigger(text) => {
                let own = transcript.iter().filter(|entry| entry.turn == first);
                // A summary may come before them.
                let mut began =
                    own.take_while(|it| !matches!(it.role, Role::User | Role::Assistant));
                !began.any(|entry| entry.role == Role::Trigger && entry.text == *text)
            }
            _ => *turn < first,
        });
    }

    pub fn clear(&mut self) {
        self.made.clear();
    }

    /// Drops the promises that depended on bytes which were cut off the file.
    pub fn cut(&mut self) {
        self.made.retain(|(_, _, needed)| *needed <= self.stored);
    }

    /// A promise that the idle `agent` does not keep. Triggers may wait until it `has_answered`.
    pub fn broken(&self, agent: &Agent, has_answered: bool) -> Option<String> {
        let transcript = agent.transcript();
        let said = |role, text: &str| {
            transcript.iter().filter(|entry| entry.role == role && entry.text == text).count()
        };
        let call = |id: &str| {
            transcript.iter().flat_map(|entry| &entry.tool_calls).find(|call| call.id == id)
        };
        let is_kept = |promise: &Promise, turn: u64| match promise {
            Promise::Message(text) => said(Role::User, text) == 1,
            Promise::Ending(status, text) => {
                let is_reply = |e: &&TranscriptEntry| e.turn == turn && e.role == Role::Assistant;
                let replies = || transcript.iter().filter(is_reply);
                replies().filter_map(|reply| reply.status).eq([*status])
                    && String::from_iter(replies().map(|reply| &*reply.text)) == *text
            }
            Promise::Output(id, output) => call(id).is_some_and(|call| call.output == *output),
            Promise::Start(id) => {
                call(id).is_some_and(|call| !call.output.to_string().contains("did not run"))
            }
            Promise::Settled(id) => agent.unsettled().iter().all(|call| call.id != *id),
            Promise::Trigger(text) => !has_answered || said(Role::Trigger, text) == 1,
            Promise::Gone(turns) => {
                !transcript.iter().any(|e| e.role == Role::User && turns.contains(&e.turn))
            }
        };
        let (promise, turn, _) = self.made.iter().find(|(made, turn, _)| !is_kept(made, *turn))?;
        Some(format!("{promise:?} of turn {turn} is not in {:#?}", outline(&transcript)))
    }
}
