//! Tools that the model may call, and what decides whether they run.

pub(crate) mod context;
pub(crate) mod output;

use std::{fmt, time::Duration};

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use self::output::to_output;
use super::flow::Guard;
use crate::{
    BoxError, ErrorKind, Result, Rule, ToolContext,
    history::entry::Outcome,
    host::{Host, in_time},
    types::schema::numbers::{Rounded, check_rounded},
    types::{
        schema::{Schema, declare},
        secrets::Secrets,
    },
    util::sync::Callback,
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);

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
    schema: Schema,
    /// The schema as the model is given it. Null if it does not describe an object.
    parameters: Value,
    function: Callback<(Value, ToolContext), Value>,
    /// Its own rule, if that is one without a guard.
    pub(crate) rule: Option<Rule>,
    /// Rules with a guard. They hold whatever other rule applies.
    pub(crate) guards: Vec<Rule>,
    pub(crate) approver: Option<String>,
    describe: Option<Callback<Value, String>>,
    pub(crate) is_read_only: bool,
    pub(crate) is_once: bool,
    pub(crate) default_rule: Rule,
    pub(crate) timeout: Duration,
    /// The secrets that the tool's program or server may print.
    pub(crate) secrets: Secrets,
}

impl Tool {
    /// A tool whose arguments are described by a JSON Schema for an object.
    ///
    /// `function` sees only arguments that meet the schema. Its error or panic becomes a result for
    /// the model to read.
    ///
    /// A failure does not prove that nothing happened, so a repeat of the call gets the same
    /// [idempotency key](ToolContext::idempotency_key), and [`once`](Self::once) stays spent. When
    /// you know that the call had no effect, fail with [`NotDone`](ErrorKind::NotDone):
    ///
    /// ```
    /// use turnkeep_core::{Error, ErrorKind, Tool};
    ///
    /// let pay = Tool::new("pay", "Pay the bill", serde_json::json!({"type": "object"}), |_, _| async {
    ///     Err::<(), _>(Error::new(ErrorKind::NotDone, "The card was declined.").into())
    /// });
    /// ```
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
        Self::with_schema(name.into(), description.into(), Schema::new(parameters), function)
    }

    /// A tool whose schema and argument check both come from the type `A`, with any bounds that it
    /// declares to schemars.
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
        let function = move |args, context| {
            let output = serde_json::from_value(args).map(|args| function(args, context));
            async move { output?.await }
        };
        Self::with_schema(name.into(), description.into(), Schema::parsing::<A>(), function)
    }

    fn with_schema<F, R>(
        name: String,
        description: String,
        schema: Schema,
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
            name,
            description,
            parameters: declare::arguments(schema.json()).unwrap_or_default(),
            schema,
            function,
            rule: None,
            guards: Vec::new(),
            approver: None,
            describe: None,
            is_read_only: false,
            is_once: false,
            default_rule: Rule::Allow,
            timeout: DEFAULT_TIMEOUT,
            secrets: Secrets::default(),
        }
    }

    /// Checks arguments with `validator` too, once they meet the schema. Its error goes to the model.
    #[must_use]
    pub fn validator<F>(mut self, validator: impl Fn(Value) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), BoxError>> + Send + 'static,
    {
        self.schema.validator = Some(Callback::new(validator));
        self
    }

    /// For the wasm binding: has `parser` check and transform arguments in place of the schema.
    #[doc(hidden)]
    #[must_use]
    pub fn parser(mut self, parser: Callback<Value, Value>) -> Self {
        self.schema.parser = Some(parser);
        self
    }

    /// Sets who decides whether a call runs. Without one, it is allowed. No rule lifts a guard:
    /// with [`Rule::Ask`] a person is asked once the guard holds.
    #[must_use]
    pub fn rule(mut self, rule: Rule) -> Self {
        match rule.guard() {
            Some(_) => self.guards.push(rule),
            None => self.rule = Some(rule),
        }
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
    /// Any other guard or rule of the tool applies too.
    #[must_use]
    pub fn when(self, guard: impl Into<Guard>) -> Self {
        self.rule(Rule::When(guard.into()))
    }

    /// Has each call that its rule admits wait for an [answer](crate::Agent::answer) in this role,
    /// such as `staff`. The conversation goes on meanwhile, and no message withdraws the question.
    #[must_use]
    pub fn approver(mut self, role: impl Into<String>) -> Self {
        self.approver = Some(role.into());
        self
    }

    /// Sets the sentence that a person and the judge see beside a call's arguments. If it fails,
    /// the call is refused.
    #[must_use]
    pub fn describe<F>(mut self, describe: impl Fn(Value) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<String, BoxError>> + Send + 'static,
    {
        self.describe = Some(Callback::new(describe));
        self
    }

    /// Lets the tool run once in the whole conversation, whatever is rewound, cleared or restored.
    ///
    /// It is spent when it starts, and released only by an error of kind
    /// [`NotDone`](ErrorKind::NotDone), or by being [settled](crate::Connection::settle) as not
    /// done. After any other failure the call is `unknown`.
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

    /// The JSON Schema of its arguments as the model is given it: with a plain object at its root.
    pub fn parameters(&self) -> &Value {
        &self.parameters
    }

    pub(crate) fn check_declaration(&self) -> Result<()> {
        let is_name = self.name.len() <= 128
            && self.name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && self.name.chars().all(|c| c.is_ascii_alphanumeric() || "_.:-".contains(c));
        let problem = if !is_name {
            "needs a name of up to 128 letters, digits and `_.:-` that starts with a letter or `_`"
        } else if self.parameters.is_null() {
            "needs a parameter schema that describes an object, as `\"type\": \"object\"` does"
        } else if self.timeout.is_zero() {
            "needs a timeout above zero"
        } else if self.approver.as_ref().is_some_and(|role| role.trim().is_empty()) {
            "needs the name of a role as its approver"
        } else {
            return Ok(());
        };
        Err(ErrorKind::Config.because(format!("tool `{}` {problem}", self.name)))
    }

    /// This is not part of `check_declaration`, since a host gives a tool its parser after making
    /// it.
    pub(crate) fn check_schema(&self) -> Result<()> {
        self.schema.check().map_err(|problem| {
            let message = format!("tools.{}.parameters cannot be enforced: {problem}", self.name);
            ErrorKind::Config.because(message)
        })
    }

    /// The arguments that the function would get.
    pub(crate) async fn parse(
        &self,
        host: &Host,
        args: &Value,
        rounded: &Rounded,
    ) -> Result<Value, String> {
        let invalid = |problem| format!("Invalid arguments, so the tool did not run: {problem}");
        check_rounded(args, rounded).map_err(invalid)?;
        self.schema.parse(host, args, "arguments").await.map_err(invalid)
    }

    pub(crate) async fn title(&self, host: &Host, args: &Value) -> Result<Option<String>, String> {
        let Some(describe) = &self.describe else { return Ok(None) };
        let title = in_time(host, describe, args.clone()).await;
        title.map(Some).map_err(|error| format!("the call could not be described: {error}"))
    }

    pub(crate) fn run(
        &self,
        args: Value,
        context: ToolContext,
        is_guarded: bool,
    ) -> impl Future<Output = Outcome> + use<> {
        let function = self.function.clone();
        let stakes =
            output::Stakes { is_guarded, is_once: self.is_once, is_read_only: self.is_read_only };
        async move {
            let result = function.call_apart((args, context.clone())).await;
            output::outcome(result, &context, stakes)
        }
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tool")
            .field("name", &self.name)
            .field("rule", &self.rule)
            .field("guards", &self.guards)
            .finish_non_exhaustive()
    }
}
