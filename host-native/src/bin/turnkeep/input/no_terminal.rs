//! On Windows nobody is asked, since we cannot discard what was typed before the question.

use std::io;

pub enum Terminal {}

impl Terminal {
    pub fn open() -> Option<Self> {
        None
    }

    pub async fn ask(&mut self, _: &str, _: &str) -> io::Result<String> {
        match *self {}
    }
}
