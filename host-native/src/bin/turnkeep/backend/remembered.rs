//! What a session was last run with.
//!
//! It can name a program, so it is kept apart from the history, which may come from anyone.

use std::{
    fs, mem,
    path::{self, Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use turnkeep::{
    Error, ErrorKind, ProviderKind, Result, ThinkingLevel,
    internal::{AgentFile, Place},
    store::Store,
};
use turnkeep_core::backend;

use crate::{
    args::{AgentOptions, Backend},
    exit::usage,
    input::{self, words},
    store::Session,
};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Remembered {
    /// The provider and address that were in effect, so that a local conversation never goes
    /// elsewhere by accident.
    place: Place,
    /// The provider and address that the agent file gave, to tell when the file has changed.
    place_in_file: Place,
    model: Setting,
    thinking: Setting,
    system: Setting,
    agent: Option<CodingAgent>,
    /// The agent file of its last coding agent. No coding agent may continue the session without
    /// those rules.
    rules: Option<PathBuf>,
    /// Where the tools of its agent file last ran.
    folder: Option<PathBuf>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Setting {
    /// The value that a flag or a slash command set.
    chosen: Option<String>,
    in_file: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
struct CodingAgent {
    backend: Backend,
    command: Option<String>,
    folder: PathBuf,
}

impl Remembered {
    pub async fn load(session: &Session) -> Result<Self> {
        let (has_history, (store, name)) = (session.exists().await?, session.options()?);
        let Some(stored) = store.load(&name).await?.filter(|_| has_history) else {
            return Ok(Self::default());
        };
        let path = store.path(&name)?;
        serde_json::from_slice(&stored.bytes).map_err(|error| {
            let advice = "delete it, and give the session's options again";
            Error::new(ErrorKind::Corrupt, format!("{}: {error}; {advice}", path.display()))
        })
    }

    /// Only the holder of the session may call this.
    pub async fn save(&self, session: &Session) -> Result<()> {
        let mut line = serde_json::to_vec(self).map_err(|error| usage(error.to_string()))?;
        line.push(b'\n');
        let (store, name) = session.options()?;
        match store.load(&name).await? {
            Some(stored) if stored.bytes == line => Ok(()),
            stored => {
                store.replace(&name, stored.map(|it| it.revision).as_ref(), &line).await.map(drop)
            }
        }
    }

    pub async fn forget(session: &Session) -> Result<()> {
        let (store, name) = session.options()?;
        if store.path(&name)?.exists() { store.delete(&name).await } else { Ok(()) }
    }

    pub fn is_coding_agent(&self) -> bool {
        self.agent.is_some()
    }

    pub fn place(&self) -> &Place {
        &self.place
    }

    pub fn choose(&mut self, model: Option<String>, thinking: Option<ThinkingLevel>) {
        self.model.chosen = model.or(self.model.chosen.take());
        self.thinking.chosen = thinking.map(|it| it.to_string()).or(self.thinking.chosen.take());
    }

    /// Fills in what `options` leave open, and takes in what they say.
    pub async fn complete(&mut self, mut options: AgentOptions) -> Result<AgentOptions> {
        self.complete_agent(&mut options)?;
        let file = match &options.config {
            Some(path) => Some(input::read_agent_file(path).await?),
            None => None,
        };
        let in_file = |key| file.as_ref().map(|file| file.setting(key));
        if self.agent.is_none() {
            options.place =
                self.complete_place(options.place, file.as_ref().map(AgentFile::place))?;
        }
        // A file's model is for the file's provider.
        let provider = options.place.provider.unwrap_or_default();
        let is_elsewhere = self.agent.is_none()
            && file.as_ref().is_some_and(|it| it.place().provider.unwrap_or_default() != provider);
        let model = if is_elsewhere { None } else { in_file("model") };
        options.model = self.model.complete(options.model, model);
        options.system = self.system.complete(options.system, in_file("system"));
        let level = options.thinking.map(|level| level.to_string());
        let level = self.thinking.complete(level, in_file("thinking"));
        options.thinking = level.map(|level| level.parse()).transpose()?;
        Ok(options)
    }

    /// Takes in the folder in which tools will run. A call means something else in another one, so
    /// that cannot change while a question waits.
    pub async fn enter_folder(&mut self, options: &AgentOptions, session: &Session) -> Result<()> {
        if options.config.is_none() || self.agent.is_some() {
            return Ok(());
        }
        let folder = working_folder(options);
        let last = self.folder.replace(folder.clone()).filter(|last| !is_same(last, &folder));
        match last.filter(|last| last.exists() || options.cwd.is_none()) {
            Some(last) if !session.questions().await?.is_empty() => Err(usage(format!(
                "this session has a question about a call in the folder {}; go there or give it to \
                 --cwd, or give --cwd another if the folder is gone",
                last.display()
            ))),
            _ => Ok(()),
        }
    }

    /// Another provider, or a `file` that names one anew, resets what went with the last one.
    fn complete_place(&mut self, flags: Place, file: Option<Place>) -> Result<Place> {
        let last = self.place.provider.unwrap_or_default();
        // The address in a file that names no provider is Gemini's.
        let applies = |file: &Place| file.provider.is_some() || last == ProviderKind::Gemini;
        let news = file.clone().filter(|file| *file != self.place_in_file && applies(file));
        let named = file.as_ref().filter(|file| file.provider.is_some() || file.base_url.is_some());
        let named = named.map(|file| file.provider.unwrap_or_default());
        if let Some(named) =
            named.filter(|&it| it != last && news.is_none() && flags.provider.is_none())
        {
            return Err(usage(format!(
                "the agent file is for the provider `{named}`, and this session has moved to \
                 `{last}`; choose one with --provider"
            )));
        }
        for (given, is_file) in news.map(|it| (it, true)).into_iter().chain([(flags, false)]) {
            let current = self.place.provider.unwrap_or_default();
            if let Some(provider) = given.provider.filter(|&it| is_file || it != current) {
                let of_file = file.clone().filter(|it| it.provider.unwrap_or_default() == provider);
                (self.place, self.model) = (of_file.unwrap_or_default(), Setting::default());
                if provider != current {
                    self.thinking = Setting::default();
                }
            }
            let Place { provider, base_url, context_window } = &mut self.place;
            *provider = given.provider.or(*provider);
            *base_url = given.base_url.or(base_url.take());
            *context_window = given.context_window.or(*context_window);
        }
        self.place_in_file = file.unwrap_or(mem::take(&mut self.place_in_file));
        // The address is remembered even if it came from the environment, which may name another
        // server tomorrow.
        if self.place.provider == Some(ProviderKind::OpenaiCompatible)
            && self.place.base_url.is_none()
        {
            let upstream = backend::upstream(&self.place.apply(turnkeep::config_from_env()));
            self.place.base_url = upstream.ok().map(|upstream| upstream.base_url);
        }
        Ok(self.place.clone())
    }

    fn complete_agent(&mut self, options: &mut AgentOptions) -> Result<()> {
        let folder = working_folder(options);
        let is_named = options.command.is_some()
            || options.backend.is_some_and(|backend| backend != Backend::Acp);
        if let Some(agent) = self.agent.as_ref().filter(|_| !is_named) {
            agent.check_folder(&folder)?;
            options.backend.get_or_insert(agent.backend);
            options.command.clone_from(&agent.command);
        }
        let (backend, command) = (options.backend()?, options.command.as_deref().map(anchored));
        let earlier =
            self.agent.take().map_or((Backend::Gemini, None), |it| (it.backend, it.command));
        if earlier != (backend, command.clone()) {
            // One agent's models and levels mean nothing to another.
            *self = Self { rules: self.rules.take(), ..Self::default() };
        }
        if backend == Backend::Gemini {
            return Ok(());
        }
        if let Some(gone) =
            self.rules.as_ref().filter(|it| options.config.is_none() && !it.exists())
        {
            let path = gone.display();
            return Err(usage(format!(
                "this session's rules were in {path}, which is gone; give --config"
            )));
        }
        options.config = options.config.take().or(self.rules.take());
        self.rules = options.config.as_deref().map(absolute);
        self.agent = Some(CodingAgent { backend, command, folder });
        Ok(())
    }
}

impl Setting {
    /// The value that counts as a flag. `file` is what the agent file says, if one is given.
    fn complete(&mut self, flag: Option<String>, file: Option<Option<String>>) -> Option<String> {
        let has_file = file.is_some();
        if let Some(value) = file {
            // A file that says something new is the later choice.
            if value.is_some() && value != self.in_file {
                self.chosen = None;
            }
            self.in_file = value;
        }
        self.chosen = flag.or(self.chosen.take());
        self.chosen.clone().or_else(|| self.in_file.clone().filter(|_| !has_file))
    }
}

impl CodingAgent {
    /// Refuses another folder, where the remembered command could run a different program.
    fn check_folder(&self, folder: &Path) -> Result<()> {
        if is_same(&self.folder, folder) {
            return Ok(());
        }
        Err(usage(format!(
            "this session's agent worked in the folder {}; go there or give it to --cwd, or name \
             the agent again if the folder is gone",
            self.folder.display()
        )))
    }
}

/// `command` with its program's path made absolute, so that it means the same in any folder.
fn anchored(command: &str) -> String {
    let mut words = words::split(command).unwrap_or_default();
    match words.first_mut().filter(|program| Path::new(program).components().count() > 1) {
        Some(program) => *program = absolute(Path::new(program)).display().to_string(),
        None => return command.into(),
    }
    // These quotes are read alike with and without backslashes as escapes.
    let quoted = words.iter().map(|word| format!("'{}'", word.replace('\'', r#"'"'"'"#)));
    Vec::from_iter(quoted).join(" ")
}

fn working_folder(options: &AgentOptions) -> PathBuf {
    absolute(options.cwd.as_deref().unwrap_or(Path::new(".")))
}

fn is_same(one: &Path, other: &Path) -> bool {
    fs::canonicalize(one).ok() == fs::canonicalize(other).ok()
}

fn absolute(path: &Path) -> PathBuf {
    path::absolute(path).unwrap_or_else(|_| path.into())
}
