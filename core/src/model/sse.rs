//! Server-sent events, as Gemini sends them.
//!
//! A standard parser will not do: after a 200, Gemini may write an error as bare JSON outside any
//! event, which the standard says to discard. Such lines are gathered and given as a last event.

use std::mem;

use super::{exchange::Listener, fault::Fault};
use crate::{
    ErrorKind,
    util::json::{Document, footprint},
};

#[derive(Default)]
pub(crate) struct Framer {
    /// The start of a line whose end has not come yet.
    line: Vec<u8>,
    data: Vec<u8>,
    bare: Vec<u8>,
}

impl Framer {
    #[inline(never)]
    pub fn feed(&mut self, mut chunk: &[u8], listener: &mut dyn Listener) -> Result<(), Fault> {
        while let Some(end) = memchr::memchr(b'\n', chunk) {
            self.check_room(end)?;
            chunk = match (&chunk[..end], &chunk[end + 1..]) {
                // Nearly every event is one line, which is read where it lies.
                (
                    [b'd', b'a', b't', b'a', b':', b' ', json @ ..],
                    [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..],
                ) if self.line.is_empty()
                    && self.data.is_empty()
                    && matches!(json, [b'{', .., b'}'] | [b'{', .., b'}', b'\r']) =>
                {
                    give(if let [json @ .., b'\r'] = json { json } else { json }, listener)?;
                    rest
                }
                (line, rest) => self.end_line(line, listener).map(|()| rest)?,
            };
        }
        self.check_room(chunk.len())?;
        self.line.extend_from_slice(chunk);
        Ok(())
    }

    /// Gives what the end of the body left: an event with no blank line after it, and bare JSON.
    #[inline(never)]
    pub fn finish(&mut self, listener: &mut dyn Listener) -> Result<(), Fault> {
        self.end_line(&[], listener)?;
        if footprint::is_too_large(&self.data) || footprint::is_too_large(&self.bare) {
            return Err(too_large());
        }
        let is_json = |bytes| Document::parse(bytes).is_ok();
        let is_torn = !self.data.is_empty() && !is_json(&self.data) && !is_done_marker(&self.data);
        let has_bare_json = is_json(&self.bare);
        if !is_torn {
            self.dispatch(listener)?;
        }
        if has_bare_json {
            listener.event(&self.bare)?;
        } else if self.bare.starts_with(b"<") {
            return Err(Fault::web_page(&self.bare));
        }
        if is_torn || !(has_bare_json || self.bare.is_empty()) {
            Err(Fault::cut_short())
        } else {
            Ok(())
        }
    }

    /// How much has come of an event that is not whole yet. Comments and blanks are none of it.
    pub fn unfinished(&self) -> usize {
        let is_json = |text: &[u8]| matches!(text.first(), Some(b'{' | b'['));
        let line = self.line.trim_ascii();
        let bare = if is_json(&self.bare) { self.bare.len() } else { 0 };
        let is_event = line.starts_with(b"data:") || is_json(line) || bare > 0;
        self.data.len() + bare + if is_event { line.len() } else { 0 }
    }

    #[inline(never)]
    fn end_line(&mut self, rest: &[u8], listener: &mut dyn Listener) -> Result<(), Fault> {
        let mut line = mem::take(&mut self.line);
        if line.is_empty() {
            return self.take_line(rest, listener);
        }
        line.extend_from_slice(rest);
        self.take_line(&line, listener)
    }

    fn check_room(&self, more: usize) -> Result<(), Fault> {
        let held = self.line.len() + self.data.len() + self.bare.len();
        if held as u64 + more as u64 > footprint::MAX { Err(too_large()) } else { Ok(()) }
    }

    fn take_line(&mut self, line: &[u8], listener: &mut dyn Listener) -> Result<(), Fault> {
        let line = line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(line).trim_ascii_end();
        let ignored: [&[u8]; 4] = [b":", b"event:", b"id:", b"retry:"];
        if line.is_empty() {
            self.dispatch(listener)?;
        } else if let Some(data) = line.strip_prefix(b"data:") {
            self.data.extend_from_slice(data.trim_ascii_start());
        } else if !ignored.iter().any(|field| line.starts_with(field)) {
            self.bare.extend_from_slice(line);
        }
        Ok(())
    }

    fn dispatch(&mut self, listener: &mut dyn Listener) -> Result<(), Fault> {
        let is_event = !self.data.is_empty() && !is_done_marker(&self.data);
        let result = if is_event { give(&self.data, listener) } else { Ok(()) };
        self.data.clear();
        result
    }
}

fn give(json: &[u8], listener: &mut dyn Listener) -> Result<(), Fault> {
    if footprint::is_too_large(json) { Err(too_large()) } else { listener.event(json) }
}

#[inline(never)]
fn too_large() -> Fault {
    let message = "an event of the reply is over the limit of 128 MiB; ask for less at a time";
    ErrorKind::Limit.because(message).into()
}

/// It ends an Interactions stream, and some proxies add it to any.
fn is_done_marker(data: &[u8]) -> bool {
    data == b"[DONE]"
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Listener for Vec<String> {
        fn event(&mut self, json: &[u8]) -> Result<(), Fault> {
            self.push(String::from_utf8(json.to_vec()).unwrap());
            Ok(())
        }
    }

    fn events(body: &str, chunk_size: usize) -> (Vec<String>, Option<ErrorKind>) {
        let (mut framer, mut events) = (Framer::default(), Vec::new());
        for chunk in body.as_bytes().chunks(chunk_size) {
            framer.feed(chunk, &mut events).unwrap();
        }
        let fault = framer.finish(&mut events).err();
        (events, fault.map(|fault| fault.error.kind()))
    }

    #[test]
    fn every_split_gives_the_same_events() {
        let body = "\u{feff}: hi\r\ndata: \"é\"\r\n\r\nevent: x\ndata: [1,\ndata: 2]\n\ndata:3\n{\n \"error\": 4\n}";
        for size in 1..=body.len() {
            let (events, fault) = events(body, size);
            assert_eq!(events, ["\"é\"", "[1,2]", "3", "{ \"error\": 4}"], "chunks of {size}");
            assert_eq!(fault, None);
        }
    }

    #[test]
    fn a_body_that_ends_inside_an_event_was_cut_short() {
        for body in ["data: 1\n\ndata: {\"a", "data: 1\n\nda"] {
            assert_eq!(events(body, 100), (vec!["1".to_owned()], Some(ErrorKind::Network)));
        }
    }
}
