//! Tools that the model may call, and what decides whether they run.

pub(crate) mod context;
pub(crate) mod gate;
pub(crate) mod hooks;
pub(crate) mod schema;

use std::{fmt, time::Duration};

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    BoxError, Error, ErrorKind, Result, Rule, ToolContext, ToolStatus,
    flow::{self, Guard},
    history::entry::Outcome,
    host::Host,
    json,
    sync::Callback,
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
const MAX_OUTPUT_BYTES: usize = 32 << 20;

/// A function that the model may call.
///
/// ```
/// use turnkeep_core::{Rule, Tool};
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Booking {
///     /// The time, such as 19:00.
///     time: String,
/// }
///
/// let book = Tool::typed("book", "Book a table", |booking: Booking, context| async move {
///     context.state().set("booked", &booking.time)?;
///     Ok(format!("Booked for {}", booking.time))
/// })
/// .rule(Rule::Ask);
/// assert_eq!(book.parameters()["required"][0], "time");
/// ```
#[derive(Clone)]
pub struct Tool {
    name: String,
    description: String,
    parameters: Value,
    function: Callback<(Value, ToolContext), Value>,
    validator: Option<Callback<Value, ()>>,
    pub(crate) rule: Option<Rule>,
    pub(crate) is_read_only: bool,
    pub(crate) is_once: bool,
    pub(crate) default_rule: Rule,
    pub(crate) timeout: Duration,
}

impl Tool {
    /// A tool whose arguments are described by a JSON Schema with an object at its root.
    ///
    /// Arguments are checked against its `type`, `required`, `enum`, `properties` and `items`
    /// before `function` sees them. An error or a panic becomes a result for the model to read.
    ///
    /// An error says that nothing happened. When you cannot tell, as when your own request timed
    /// out, return an [`Error`] of kind [`Interrupted`](ErrorKind::Interrupted): the call is then
    /// recorded `unknown`. So is a panic in a tool that has a guard or `once`.
    pub fn new<F, R>(
        name: impl Into<String>,
        description: impl Into<String>,
        parameters: Value,
        function: impl Fn(Value, ToolContext) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<R, BoxError>> + Send + 'static,
        R: Serialize,
    {
        let function = Callback::new(move |(args, context)| {
            let output = function(args, context);
            async move { Ok(to_output(output.await?)) }
        });
        Self {
            name: name.into(),
            description: description.into(),
            parameters,
            function,
            validator: None,
            rule: None,
            is_read_only: false,
            is_once: false,
            default_rule: Rule::Allow,
            timeout: DEFAULT_TIMEOUT,
        }
    }

    /// A tool whose schema and argument check both come from the type `A`.
    pub fn typed<A, F, R>(
        name: impl Into<String>,
        description: impl Into<String>,
        function: impl Fn(A, ToolContext) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        F: Future<Output = Result<R, BoxError>> + Send + 'static,
        R: Serialize,
    {
        Self::new(name, description, schema::of::<A>(), move |args, context| {
            let output = serde_json::from_value(args).map(|args| function(args, context));
            async move { output?.await }
        })
        .validator(|args| async { Ok(serde_json::from_value::<A>(args).map(drop)?) })
    }

    /// The built-in `clear_context`, with which the model empties the history when its turn ends.
    pub fn clear_context() -> Self {
        let description = "Erase the whole conversation when this turn ends. \
            Use it only when the user asks to start afresh.";
        Self::new(
            "clear_context",
            description,
            json!({"type": "object"}),
            |_, context| async move {
                context.conversation().clear_history()?;
                Ok("The conversation will be erased when this turn ends.")
            },
        )
    }

    /// The built-in `compact_context`, with which the model has older turns summarised.
    pub fn compact_context() -> Self {
        let description =
            "Replace the older part of this conversation with a summary, to make room.";
        Self::new(
            "compact_context",
            description,
            json!({"type": "object"}),
            |_, context| async move {
                Ok(match context.conversation().compact().await? {
                    true => "Older turns were summarised.",
                    false => "Nothing was summarised.",
                })
            },
        )
        .read_only()
    }

    /// Checks arguments with `validator` instead of the schema. Its error goes to the model.
    #[must_use]
    pub fn validator<F>(mut self, validator: impl Fn(Value) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), BoxError>> + Send + 'static,
    {
        self.validator = Some(Callback::new(validator));
        self
    }

    /// Sets who decides whether a call runs. Without one, it is allowed.
    #[must_use]
    pub fn rule(mut self, rule: Rule) -> Self {
        self.rule = Some(rule);
        self
    }

    /// Has a person asked unless some rule, even one by prefix, says otherwise. For tools that
    /// the application did not write.
    #[must_use]
    pub fn ask_by_default(mut self) -> Self {
        self.default_rule = Rule::Ask;
        self
    }

    /// Lets a call run only when `guard` holds. `when(confirmed())` asks for the user's consent.
    /// A guard that the tool already has must hold too.
    #[must_use]
    pub fn when(self, guard: impl Into<Guard>) -> Self {
        let both = |earlier: &Guard, guard| flow::all([earlier.clone(), guard]);
        let rule = match &self.rule {
            Some(Rule::When(earlier)) => Rule::When(both(earlier, guard.into())),
            Some(Rule::WhenOrAsk(earlier)) => Rule::WhenOrAsk(both(earlier, guard.into())),
            _ => Rule::When(guard.into()),
        };
        self.rule(rule)
    }

    /// Lets the tool run once in the whole conversation, whatever is rewound or cleared.
    ///
    /// It is spent when it starts, and released only by an error that it returns uncancelled, or
    /// by being [settled](crate::Connection::settle) as not done.
    #[must_use]
    pub fn once(mut self) -> Self {
        self.is_once = true;
        self
    }

    /// Promises that the tool changes nothing, so that its calls may run side by side.
    #[must_use]
    pub fn read_only(mut self) -> Self {
        self.is_read_only = true;
        self
    }

    /// Sets how long a call may take before it is signalled and recorded `unknown`. 10 minutes
    /// by default.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// The name that the model calls it by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the model is told that it does.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The JSON Schema of its arguments.
    pub fn parameters(&self) -> &Value {
        &self.parameters
    }

    pub(crate) fn check_declaration(&self) -> Result<()> {
        let is_name = self.name.len() <= 128
            && self.name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && self.name.chars().all(|c| c.is_ascii_alphanumeric() || "_.:-".contains(c));
        let problem = if !is_name {
            "needs a name of up to 128 letters, digits and `_.:-` that starts with a letter or `_`"
        } else if self.parameters["type"] != "object" {
            "needs a parameter schema with `\"type\": \"object\"` at its root"
        } else if self.timeout.is_zero() {
            "needs a timeout above zero"
        } else {
            return Ok(());
        };
        Err(ErrorKind::Config.because(format!("tool `{}` {problem}", self.name)))
    }

    pub(crate) async fn check(&self, host: &Host, args: &Value) -> Result<(), String> {
        let checked = match &self.validator {
            _ if json::is_deeper_than(args, json::MAX_DEPTH) => Err("nested too deeply".into()),
            Some(validator) => hooks::in_time(host, validator, args.clone()).await,
            None => schema::check(&self.parameters, args, "arguments"),
        };
        checked.map_err(|problem| format!("Invalid arguments, so the tool did not run: {problem}"))
    }

    /// Runs a call. Only an error that the tool chose to return says that nothing happened, and a
    /// tool that `is_guarded` may be released by nothing less.
    pub(crate) fn run(
        &self,
        args: Value,
        context: ToolContext,
        is_guarded: bool,
    ) -> impl Future<Output = Outcome> + use<> {
        let function = self.function.clone();
        async move {
            let result = function.call_apart((args, context.clone())).await;
            let media = context.finish();
            let (error, is_cut_short) = match result {
                Ok(Ok(output)) => return Outcome { status: ToolStatus::Ok, output, media },
                Ok(Err(error)) => (
                    error.to_string(),
                    error.downcast_ref().map(Error::kind) == Some(ErrorKind::Interrupted),
                ),
                Err(panic) => (panic, is_guarded),
            };
            let error = json::clip(&error, MAX_OUTPUT_BYTES);
            if context.signal().is_cancelled() {
                let told =
                    format!("Stopped while running, so it may have partly taken effect: {error}");
                Outcome::new(ToolStatus::Cancelled, told)
            } else if is_cut_short {
                Outcome::unknown(&format!("This call was cut short ({error})."))
            } else {
                Outcome::new(ToolStatus::Error, error)
            }
        }
    }
}

pub(crate) fn to_output(output: impl Serialize) -> Value {
    serde_json::to_value(output)
        .map_or_else(|error| dropped(&format!("is not JSON ({error})")), within_limits)
}

fn within_limits(output: Value) -> Value {
    if json::is_deeper_than(&output, json::MAX_DEPTH) {
        dropped("is nested over 100 levels")
    } else if json::footprint::of_value(&output) > MAX_OUTPUT_BYTES as u64 {
        dropped("is over 32 MiB")
    } else {
        output
    }
}

/// The tool did its work, so an output that cannot be kept must not read as a failure.
pub(crate) fn dropped(problem: &str) -> Value {
    format!("The tool ran, but its output {problem} and was dropped.").into()
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tool")
            .field("name", &self.name)
            .field("rule", &self.rule)
            .finish_non_exhaustive()
    }
}
