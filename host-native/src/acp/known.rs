//! What we know of particular agents, from running them.

use std::{ffi::OsStr, path::Path};

use super::{AgentCommand, Connection};

/// How one agent behaves, where the protocol does not say.
#[derive(Debug)]
#[cfg_attr(not(feature = "cli"), allow(dead_code, reason = "only the program has short names"))]
pub struct KnownAgent {
    /// What `--agent` takes.
    pub short_name: &'static str,
    /// The command that the short name stands for.
    pub command: &'static str,
    /// The npm package that has the command.
    pub package: &'static str,
    /// What it calls itself in `initialize`.
    name: &'static str,
    /// The variable and value that make it ask, if no mode does.
    asks_with: Option<(&'static str, &'static str)>,
    /// The prefixes of the variables that hold the keys of its models.
    pub(super) keys: &'static [&'static str],
    /// A variable that switches it to a cloud provider, and the prefix of that provider's
    /// credentials.
    pub(super) clouds: &'static [(&'static str, &'static str)],
    /// Its modes that do not ask, where their names do not show it.
    pub(super) unasking_modes: &'static [&'static str],
    /// It reports a call as running before it asks about it.
    pub(super) announces_early: bool,
    /// It sends no input, and the title of a command is the command.
    pub(super) titles_commands: bool,
    /// It drops a cancelled turn from its context.
    pub(super) forgets_cancelled: bool,
    /// It sends the usage of each model call with a piece of text, and none for the turn.
    pub(super) counts_in_text: bool,
    /// The titles of calls that only keep its own notes, though their kind is `other`.
    pub(super) thinks_with: &'static [&'static str],
}

/// For an agent that works with the models of many providers.
const ANY_MODEL: &[&str] = &[
    "ANTHROPIC_",
    "AZURE_OPENAI_",
    "BAILIAN_",
    "DASHSCOPE_",
    "DEEPSEEK_",
    "GEMINI_",
    "GOOGLE_API_KEY",
    "GOOGLE_GENERATIVE_AI_",
    "GROQ_",
    "MISTRAL_",
    "MOONSHOT_",
    "OPENAI_",
    "OPENCODE_",
    "OPENROUTER_",
    "QWEN_",
    "XAI_",
    "ZAI_",
];

const UNKNOWN: KnownAgent = KnownAgent {
    short_name: "",
    command: "",
    package: "",
    name: "",
    asks_with: None,
    keys: ANY_MODEL,
    clouds: &[],
    unasking_modes: &[],
    announces_early: false,
    titles_commands: false,
    forgets_cancelled: false,
    counts_in_text: false,
    thinks_with: &[],
};

impl KnownAgent {
    /// Every agent that we know.
    pub const ALL: &[Self] = &[
        Self {
            short_name: "claude",
            command: "claude-agent-acp",
            package: "@agentclientprotocol/claude-agent-acp",
            name: "@agentclientprotocol/claude-agent-acp",
            keys: &["ANTHROPIC_", "CLAUDE_"],
            clouds: &[("CLAUDE_CODE_USE_BEDROCK", "AWS_")],
            ..UNKNOWN
        },
        Self {
            short_name: "codex",
            command: "codex-acp",
            package: "@agentclientprotocol/codex-acp",
            name: "@agentclientprotocol/codex-acp",
            keys: &["CODEX_", "OPENAI_", "AZURE_OPENAI_"],
            unasking_modes: &["agent", "workspace-write"],
            announces_early: true,
            ..UNKNOWN
        },
        Self {
            short_name: "gemini",
            command: "gemini --acp",
            package: "@google/gemini-cli",
            name: "gemini-cli",
            keys: &["GEMINI_", "GOOGLE_API_KEY", "GOOGLE_CLOUD_ACCESS_TOKEN"],
            titles_commands: true,
            forgets_cancelled: true,
            ..UNKNOWN
        },
        Self {
            short_name: "opencode",
            command: "opencode acp",
            package: "opencode-ai",
            name: "OpenCode",
            asks_with: Some((
                "OPENCODE_PERMISSION",
                r#"{"edit":"ask","bash":"ask","webfetch":"ask"}"#,
            )),
            announces_early: true,
            thinks_with: &["todowrite", "task", "skill"],
            ..UNKNOWN
        },
        Self {
            short_name: "qwen",
            command: "qwen --acp",
            package: "@qwen-code/qwen-code",
            name: "qwen-code",
            counts_in_text: true,
            ..UNKNOWN
        },
    ];

    /// The agent at the other end, or one with no peculiarities.
    pub(super) fn of(connection: &Connection) -> &'static Self {
        let name = connection.agent().and_then(|agent| agent.name.as_deref());
        Self::ALL.iter().find(|known| name == Some(known.name)).unwrap_or(&UNKNOWN)
    }

    pub(super) fn is_unknown(&self) -> bool {
        self.name.is_empty()
    }

    /// The agent that `command` starts. It has not said its name yet, so this goes by the words of
    /// the command, as in `npx opencode-ai acp`.
    pub(super) fn started_by(command: &AgentCommand) -> &'static Self {
        // The value of `--model` or `--provider` is skipped, since a model is often named like its
        // maker's agent.
        let is_model = |at: usize| {
            at > 0 && ["--model", "--provider"].iter().any(|flag| command.args[at - 1] == *flag)
        };
        let args = command.args.iter().enumerate().filter(|(at, _)| !is_model(*at));
        let words = [command.program.as_path()].into_iter().chain(args.map(|it| Path::new(it.1)));
        let mut names = words.filter_map(Path::file_name).filter_map(OsStr::to_str);
        let known = |name: &str| Self::ALL.iter().find(|it| name.starts_with(it.short_name));
        names.find_map(known).unwrap_or(&UNKNOWN)
    }

    /// Adds the variable that makes the agent ask, unless the user has set it.
    pub(super) fn asking(command: AgentCommand) -> AgentCommand {
        let is_unset = |name| command.env.get(name).is_none_or(|it| it.is_empty());
        match Self::started_by(&command).asks_with.filter(|(name, _)| is_unset(name)) {
            Some((name, value)) => command.env(name, value),
            None => command,
        }
    }
}
