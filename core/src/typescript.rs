//! The npm package's types, generated from the Rust ones so that they cannot drift.

use ts_rs::TS;

use crate::{
    gate::flow::{Flow, Stage, Transition},
    spec::{decisions::*, *},
    *,
};

/// Core parses these two by hand, so the package declares them, beside their builders.
const IMPORTS: &str = "import type { Guard, Rule } from '../guards.js';\n";

/// The declarations, as the text of a TypeScript module.
pub fn declarations() -> String {
    let config = ts_rs::Config::new().with_large_int("number");
    macro_rules! declare {
        ($($name:ty),* $(,)?) => {
            [$(format!("{}export {}\n", <$name>::docs().unwrap_or_default(), <$name>::decl(&config))),*]
        };
    }
    let declarations = declare![
        serde_json::Value,
        AgentSpec,
        Api,
        BuiltinTool,
        Citations,
        CompactionSpec,
        ContextTool,
        Diff,
        Error,
        ErrorKind,
        IfBusy,
        Media,
        ModelCall,
        Origin,
        ProviderKind,
        Purpose,
        Overrides,
        Part,
        PendingQuestion,
        PermissionRequest,
        PlanEntry,
        Prompt,
        RetrySpec,
        Role,
        Admission,
        Authority,
        DecisionReport,
        DecisionSpec,
        Flow,
        JudgeSpec,
        Judgement,
        Line,
        Outcome,
        QuestionKind,
        Ruling,
        Speaker,
        Stage,
        Transition,
        Unsure,
        Source,
        Step,
        TextRange,
        ThinkingLevel,
        ToolCall,
        ToolResult,
        ToolSpec,
        ToolStatus,
        TranscriptEntry,
        TranscriptToolCall,
        TurnEnd,
        TurnStatus,
        UnsettledCall,
        Usage,
    ];
    format!("{IMPORTS}\n{}", declarations.join("\n"))
}
