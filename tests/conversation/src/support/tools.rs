use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use super::*;

/// What tools and hooks did, in order. Clones share it.
#[derive(Clone, Default)]
pub struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    pub fn push(&self, line: impl Into<String>) {
        self.0.lock().unwrap().push(line.into());
    }

    pub fn lines(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }

    /// A tool that logs its name and returns `"ok"`.
    pub fn tool(&self, name: &'static str) -> Tool {
        let log = self.clone();
        tool(name, move |_, _| {
            log.push(name);
            async { Ok(json!("ok")) }
        })
    }
}

/// A tool that takes any arguments.
pub fn tool<F>(name: &str, run: impl Fn(Value, ToolContext) -> F + Send + Sync + 'static) -> Tool
where
    F: Future<Output = Result<Value, BoxError>> + Send + 'static,
{
    Tool::new(name, "A tool for tests", json!({"type": "object"}), run)
}

/// `echo` returns its argument `value`.
pub fn echo() -> Tool {
    tool("echo", async |args, _| Ok(args["value"].clone()))
}

/// `sleeper` reports progress, ignores its signal, and returns `"woke"` after `duration`.
pub fn sleeper(duration: Duration) -> Tool {
    tool("sleeper", move |_, context| async move {
        context.progress("asleep");
        tokio::time::sleep(duration).await;
        Ok(json!("woke"))
    })
}

/// `patient` reports progress, and fails once it is signalled.
pub fn patient() -> Tool {
    tool("patient", async |_, context| {
        context.progress("waiting");
        context.signal().cancelled().await;
        Err("told to stop".into())
    })
}
