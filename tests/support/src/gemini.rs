//! The real Gemini CLI, offline: its model is the mock, and it has an empty home folder.

use std::{env, ffi::OsString, fs, path::PathBuf, time::Duration};

use mock_gemini::{Mock, Reply, Server};
use serde_json::json;
use tempfile::TempDir;
use turnkeep::gemini_cli::ClientConfig;

use crate::Peers;

/// Never have the model call `web_fetch` or `google_web_search`: they would leave this machine.
pub struct RealGemini {
    pub mock: Mock,
    pub program: PathBuf,
    /// An empty folder to work in.
    pub project: PathBuf,
    server: Server,
    root: TempDir,
}

impl RealGemini {
    /// With no model named, the CLI would make an extra request to choose one.
    pub const MODEL: &str = "gemini-2.5-flash";

    pub async fn new() -> Self {
        let program = Peers::find().file(".bin/gemini");
        let root = tempfile::tempdir().unwrap();
        let project = root.path().canonicalize().unwrap().join("project");
        fs::create_dir(&project).unwrap();
        fs::create_dir_all(root.path().join("home/.gemini")).unwrap();
        let settings = json!({
            "privacy": {"usageStatisticsEnabled": false},
            "telemetry": {"enabled": false},
            "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false, "maxAttempts": 2},
            "tools": {"useRipgrep": false},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        });
        fs::write(root.path().join("home/.gemini/settings.json"), settings.to_string()).unwrap();

        let mock = Mock::new();
        // The CLI makes up call ids and signatures of its own.
        mock.configure(|settings| (settings.serve_retired, settings.trust_foreign) = (true, true));
        Self { server: mock.serve().await, mock, program, project, root }
    }

    /// A reply that has the CLI write "hello" to the file `name`.
    pub fn write_file(name: &str) -> Reply {
        Reply::call("write_file", json!({"file_path": name, "content": "hello\n"}))
    }

    /// The CLI's whole environment.
    pub fn env(&self) -> Vec<(&'static str, OsString)> {
        vec![
            ("PATH", env::var_os("PATH").unwrap()),
            ("HOME", self.root.path().join("home").into()),
            ("GEMINI_API_KEY", "dummy".into()),
            ("GOOGLE_GEMINI_BASE_URL", self.server.url().into()),
            ("GEMINI_CLI_TRUST_WORKSPACE", "true".into()),
            ("GEMINI_CLI_NO_RELAUNCH", "true".into()),
            ("GEMINI_FORCE_FILE_STORAGE", "true".into()),
            ("NO_BROWSER", "true".into()),
            ("METADATA_SERVER_DETECTION", "none".into()),
        ]
    }

    pub fn config(&self) -> ClientConfig {
        self.config_without("")
    }

    pub fn config_without(&self, variable: &str) -> ClientConfig {
        let config = ClientConfig::new().cli_path(&self.program).cwd(&self.project).env_clear();
        let config = config.model(Self::MODEL).connect_timeout(Duration::from_secs(100));
        let env = self.env().into_iter().filter(|(name, _)| *name != variable);
        env.fold(config, |config, (name, value)| config.env(name, value))
    }

    /// The texts of the model's last request, without the CLI's own preamble.
    pub fn last_conversation(&self) -> Vec<String> {
        let request = self.mock.requests().pop().unwrap();
        let contents = request.json["contents"].as_array().unwrap().iter();
        let parts = contents.flat_map(|content| content["parts"].as_array().unwrap());
        let texts = parts.filter_map(|part| part["text"].as_str());
        let texts = texts.filter(|text| !text.is_empty() && !text.starts_with("<session_context>"));
        texts.map(String::from).collect()
    }
}
