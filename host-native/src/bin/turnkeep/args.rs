//! The command line. These doc comments are its help.

use std::{path::PathBuf, time::Duration};

use clap::{
    Parser, Subcommand, ValueEnum,
    builder::{PathBufValueParser, TypedValueParser},
};
use clap_complete::Shell;
use serde::{Deserialize, Serialize};
use turnkeep::{Result, ThinkingLevel, internal::Place};

use crate::{exit::usage, judge::JudgeOptions, serve::ServeOptions, store::StoreFlag};

const AFTER_HELP: &str = "\
Environment:
  GEMINI_API_KEY          Your key, from https://aistudio.google.com/apikey
  GOOGLE_API_KEY          The same; it wins when both are set
  GOOGLE_GEMINI_BASE_URL  Where requests go instead of Google's server
  ANTHROPIC_API_KEY       The key of --provider anthropic
  OPENAI_API_KEY          The key of --provider openai-compatible, if it needs one
  TURNKEEP_HOME           Where sessions are kept [default: the platform's data folder]
  TURNKEEP_STORE          The default of --store, which keeps a password out of the process list
  NO_COLOR                Turns off colour, Markdown rendering and the spinner

Exit status: 0 done, 1 failed, 2 usage or configuration, 3 blocked or truncated,
4 ended by a refused call, 5 waiting for an answer, 124 timed out, 130 cancelled";

/// Conversations with models and coding agents that survive cancels, faults and crashes
#[derive(Parser)]
#[command(name = "turnkeep", version, after_help = AFTER_HELP)]
pub struct Args {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Talk in the terminal; the conversation is saved
    Chat(Options),
    /// Run one turn, with the answer on stdout; saved only with --session or --continue
    Run {
        /// The message; piped input is added to it
        prompt: Vec<String>,
        #[command(flatten)]
        options: Options,
    },
    /// Be an ACP agent on stdio, for an editor
    #[command(mut_args(hide_from_acp))]
    Acp {
        #[command(flatten)]
        store: StoreFlag,
        #[command(flatten)]
        options: AgentOptions,
    },
    /// Serve the chat page, with a proxy that hides the key and a bridge to local agents
    Serve(ServeOptions),
    /// Manage saved conversations, and answer the questions that wait in them
    Sessions {
        #[command(flatten)]
        store: StoreFlag,
        #[command(subcommand)]
        command: Sessions,
    },
    /// Measure how well a judge tells whether the user agreed to a call
    Judge(JudgeOptions),
    /// Validate an agent file; needs no key, and runs nothing
    Check {
        /// The agent file, in TOML or JSON
        file: PathBuf,
    },
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: Shell,
    },
}

#[derive(Subcommand)]
pub enum Sessions {
    /// List the sessions, newest first
    List {
        /// Print each session as a line of JSON
        #[arg(long)]
        json: bool,
    },
    /// Find the messages and tool calls that hold a phrase
    Search {
        /// The phrase, in upper or lower case
        #[arg(required = true)]
        words: Vec<String>,
        /// Print each match as a line of JSON
        #[arg(long)]
        json: bool,
    },
    /// Print a session's transcript
    Show {
        /// The session
        name: String,
        /// Print each message as a line of JSON
        #[arg(long)]
        json: bool,
    },
    /// List the questions that wait for an answer, oldest first
    Pending {
        /// The session [default: all]
        name: Option<String>,
        /// Only those that wait for this role
        #[arg(long, value_name = "ROLE")]
        approver: Option<String>,
        /// Print each question as a line of JSON
        #[arg(long)]
        json: bool,
    },
    /// Answer a question; a yes runs its tool from --config, and then the model goes on
    #[command(mut_args(for_an_answer))]
    Answer(Box<AnswerArgs>),
    /// Write a session's history to stdout or to a new file
    Export {
        /// The session
        name: String,
        /// The file to create, or - for stdout
        #[arg(default_value = "-")]
        file: PathBuf,
        /// Write Markdown for people to read, which cannot be imported; implied by a .md file
        #[arg(long)]
        markdown: bool,
    },
    /// Save an exported history as a new session
    Import {
        /// The name to give it
        name: String,
        /// The history, or - for stdin
        file: PathBuf,
    },
    /// Delete a session
    Delete {
        /// The session
        name: String,
    },
}

#[derive(clap::Args)]
pub struct AnswerArgs {
    /// The session
    pub name: String,
    /// The question's id, as `sessions pending` shows it
    pub question: String,
    /// Whether the call may run
    #[arg(value_enum, ignore_case = true)]
    pub verdict: Word,
    /// Tell the model why the answer is no
    #[arg(long, value_name = "TEXT")]
    pub reason: Option<String>,
    /// Answer in the role that the tool has as its approver [default: as the user]
    #[arg(long = "as", value_name = "ROLE")]
    pub role: Option<String>,
    /// Who answers, for the log [default: your login name]
    #[arg(long, value_name = "NAME")]
    pub by: Option<String>,
    #[command(flatten)]
    pub turn: TurnOptions,
    #[command(flatten)]
    pub agent: AgentOptions,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Word {
    #[value(alias = "y")]
    Yes,
    #[value(alias = "n")]
    No,
}

impl Word {
    pub fn read(text: &str) -> Option<Self> {
        Self::from_str(text.trim(), true).ok()
    }

    pub fn is_yes(text: &str) -> bool {
        matches!(Self::read(text), Some(Self::Yes))
    }
}

/// What `chat` and `run` share.
#[derive(Default, clap::Args)]
pub struct Options {
    /// Create or continue the session with this name
    #[arg(long, value_name = "NAME")]
    pub session: Option<String>,
    /// Continue the session that was written to last
    #[arg(short = 'c', long = "continue", conflicts_with = "session")]
    pub continues: bool,
    /// Send a file, or those that a quoted pattern matches, with the first message; may be repeated
    #[arg(long, value_name = "FILE")]
    pub attach: Vec<PathBuf>,
    /// Answer in JSON that fits the JSON Schema in this file
    #[arg(long, value_name = "FILE")]
    pub schema: Option<PathBuf>,
    #[command(flatten)]
    pub turn: TurnOptions,
    #[command(flatten)]
    pub store: StoreFlag,
    #[command(flatten)]
    pub agent: AgentOptions,
}

/// How a turn is followed.
#[derive(Default, clap::Args)]
pub struct TurnOptions {
    /// Print each step as a line of JSON
    #[arg(long)]
    pub json: bool,
    /// Cancel a turn that takes longer
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// Show tools, decisions, retries, requests and tokens on stderr, in a pipe too
    #[arg(short, long)]
    pub verbose: bool,
}

/// Who answers, and how.
#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "Agent")]
pub struct AgentOptions {
    /// An agent file in TOML or JSON, with settings, tools and rules; the options here win over it
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Where its commands or the coding agent run [default: the working folder]
    #[arg(long, value_name = "DIR", value_parser = PathBufValueParser::new().try_map(folder))]
    pub cwd: Option<PathBuf>,
    /// How to answer a call that needs a person's approval; no answer overrides a guard's no
    #[arg(long, value_enum, default_value_t)]
    pub approve: Approve,
    #[command(flatten)]
    pub place: Place,
    /// The model, or several with commas to fall back on [default: gemini-flash-latest, or a coding agent's own]
    #[arg(long, value_name = "ID")]
    pub model: Option<String>,
    /// How hard it thinks: minimal, low, medium, high or xhigh
    #[arg(long, value_name = "LEVEL")]
    pub thinking: Option<ThinkingLevel>,
    /// The system instruction
    #[arg(long, value_name = "TEXT")]
    pub system: Option<String>,
    /// Let it use Google Search
    #[arg(long)]
    pub search: bool,
    /// Let it read the URLs in a message
    #[arg(long)]
    pub url_context: bool,
    /// Let it run Python on Google's servers
    #[arg(long)]
    pub code_execution: bool,
    /// What is at the other end [default: gemini]
    #[arg(long, value_enum)]
    pub backend: Option<Backend>,
    /// claude, codex, gemini, opencode, qwen, or any ACP agent's command, split as a shell would but not run by one; implies --backend acp
    #[arg(long = "agent", value_name = "COMMAND")]
    pub command: Option<String>,
    /// One of the coding agent's modes [default: one that asks before it acts]
    #[arg(long, value_name = "ID")]
    pub mode: Option<String>,
    /// Have the Gemini CLI trust the folder, which turns on the project's own hooks and settings
    #[arg(long)]
    pub trust_folder: bool,
    /// Which of Google's APIs carries the conversation [default: generate-content]
    #[arg(long, value_enum)]
    pub api: Option<Api>,
}

impl AgentOptions {
    /// The backend, unless a flag does not go with it.
    pub fn backend(&self) -> Result<Backend> {
        let implied = if self.command.is_some() { Backend::Acp } else { Backend::Gemini };
        let backend = self.backend.unwrap_or(implied);
        if backend == Backend::Acp && self.command.is_none() {
            return Err(usage("--backend acp needs a command, as in --agent 'qwen --acp'"));
        }
        if backend == Backend::Gemini && self.mode.is_some() {
            return Err(usage("--mode goes only with a coding agent, as in --agent codex"));
        }
        if backend != Backend::Gemini && self.approve == Approve::Later {
            return Err(usage(
                "--approve later does not go with a coding agent, which cannot wait for an answer \
                 without its process; use ask, all or none, or rules in an agent file",
            ));
        }
        let flags = [
            ("agent", self.command.is_some(), Backend::Acp),
            ("trust-folder", self.trust_folder, Backend::GeminiCli),
            ("system", self.system.is_some(), Backend::Gemini),
            ("search", self.search, Backend::Gemini),
            ("url-context", self.url_context, Backend::Gemini),
            ("code-execution", self.code_execution, Backend::Gemini),
            ("provider", self.place.provider.is_some(), Backend::Gemini),
            ("base-url", self.place.base_url.is_some(), Backend::Gemini),
            ("context-window", self.place.context_window.is_some(), Backend::Gemini),
            ("api", self.api.is_some(), Backend::Gemini),
        ];
        match flags.iter().find(|(_, is_given, owner)| *is_given && *owner != backend) {
            Some((flag, _, owner)) => {
                Err(usage(format!("--{flag} goes only with --backend {}", spelling(*owner))))
            }
            None => Ok(backend),
        }
    }
}

/// `acp` parses these only to say why it refuses them.
fn hide_from_acp(arg: clap::Arg) -> clap::Arg {
    let refused = ["cwd", "approve", "backend", "command", "mode", "trust_folder"];
    let is_refused = refused.contains(&arg.get_id().as_str());
    arg.hide(is_refused)
}

/// `sessions answer` leaves any further question waiting, since its user came to answer only one.
/// It hides the flags of coding agents, which never leave a question waiting.
fn for_an_answer(arg: clap::Arg) -> clap::Arg {
    match arg.get_id().as_str() {
        "approve" => arg.default_value("later"),
        "command" | "mode" | "trust_folder" | "backend" => arg.hide(true),
        _ => arg,
    }
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|number| Duration::try_from_secs_f64(number).ok());
    duration.filter(|it| !it.is_zero()).ok_or("give a number of seconds above 0, such as 90 or 2.5")
}

pub fn folder(path: PathBuf) -> Result<PathBuf, &'static str> {
    if path.is_dir() { Ok(path) } else { Err("there is no such folder") }
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Approve {
    /// Ask on the terminal, or refuse if there is none
    #[default]
    Ask,
    /// Allow it
    All,
    /// Refuse it
    None,
    /// Save the question and end the turn, for `sessions answer`
    Later,
}

#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Backend {
    /// A model's API: Gemini's, or that of --provider
    Gemini,
    /// The Gemini CLI, which has to be installed
    GeminiCli,
    /// Any ACP agent, named by --agent
    Acp,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Api {
    GenerateContent,
    Interactions,
}

/// `value` as it is typed.
pub fn spelling(value: impl ValueEnum) -> String {
    value.to_possible_value().expect("none is skipped").get_name().into()
}
