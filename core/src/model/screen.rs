//! Holds back text that should perhaps never be shown, since what is shown cannot be taken back.

use super::{fault::Fault, leak::LeakWatch, resume::Seam};

#[derive(Default)]
pub(crate) struct Screen {
    watch: Option<LeakWatch>,
    /// Until it is known where the new text begins.
    seam: Option<Seam>,
    /// How many bytes at the start were dropped as a repeat.
    pub repeated: usize,
}

impl Screen {
    pub fn new(watch: Option<LeakWatch>, seam: Option<Seam>) -> Self {
        Self { watch, seam, repeated: 0 }
    }

    /// What to show in place of the next piece of `text`, or `None` to show it as it is.
    #[inline(never)]
    pub fn alter(&mut self, text: &str) -> Result<Option<String>, Fault> {
        let passed = self.watch.as_mut().and_then(|watch| watch.alter(text));
        if self.seam.is_none() { Ok(passed) } else { self.join(text, passed) }
    }

    #[inline(never)]
    fn join(&mut self, text: &str, passed: Option<String>) -> Result<Option<String>, Fault> {
        let Some(seam) = &mut self.seam else { return Ok(passed) };
        let Some(repeated) = seam.take(passed.as_deref().unwrap_or(text))? else {
            return Ok(Some(String::new()));
        };
        self.repeated = repeated;
        Ok(self.seam.take().map(|seam| seam.after(repeated)))
    }

    /// What is left to show, and what is wrong with the text if the model `has_ended` it there.
    pub fn close(&mut self, has_ended: bool) -> (String, Option<Fault>) {
        let (rest, leak) = self.watch.take().map(|it| it.close(has_ended)).unwrap_or_default();
        let Some(mut seam) = self.seam.take() else { return (rest, leak) };
        match seam.close(&rest, has_ended) {
            Ok(repeated) => {
                self.repeated = repeated;
                (seam.after(repeated), leak)
            }
            Err(fault) => (String::new(), leak.or(Some(fault))),
        }
    }
}
