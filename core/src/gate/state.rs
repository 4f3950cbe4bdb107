//! Values that tools and the application keep beside a conversation.

use std::{
    fmt,
    sync::{Arc, Mutex},
};

use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use crate::{
    ErrorKind, Result,
    history::room,
    util::{
        json::{self, Object, footprint},
        sync::lock,
    },
};

/// A shared map from string keys to JSON. Clones see each other's writes.
///
/// A conversation's state is saved with it, survives a clear, and goes back with a rewind.
///
/// ```
/// # fn main() -> turnkeep_core::Result<()> {
/// let state = turnkeep_core::State::new();
/// state.set("guests", 4)?;
/// assert_eq!(state.get::<u32>("guests"), Some(4));
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct State(Arc<dyn Backing>);

/// Where the values are kept.
pub(crate) trait Backing: Send + Sync {
    fn values(&self, read: &mut dyn FnMut(&Object));

    fn has_room(&self, _size: u64) -> bool {
        true
    }

    fn write(&self, key: &str, value: Value) -> Result<()>;
}

impl Backing for Mutex<Object> {
    fn values(&self, read: &mut dyn FnMut(&Object)) {
        read(&lock(self));
    }

    fn write(&self, key: &str, value: Value) -> Result<()> {
        match value {
            Value::Null => lock(self).shift_remove(key),
            value => lock(self).insert(key.to_owned(), value),
        };
        Ok(())
    }
}

impl State {
    /// An empty state that belongs to no conversation.
    pub fn new() -> Self {
        Self(Arc::<Mutex<Object>>::default())
    }

    pub(crate) fn of(backing: impl Backing + 'static) -> Self {
        Self(Arc::new(backing))
    }

    /// The value at `key`, or `None` if there is none or it is not a `T`.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_value(self.value(key)?).ok()
    }

    /// Stores `value` at `key`. A value that is `null` as JSON removes the key.
    ///
    /// Fails for a value that is not JSON or is nested over 100 levels, when the history is full,
    /// and after shutdown.
    pub fn set(&self, key: &str, value: impl Serialize) -> Result<()> {
        match serde_json::to_value(value) {
            Ok(value) => self.set_value(key, value),
            Err(error) => Err(invalid(key, &format!("is not JSON: {error}"))),
        }
    }

    /// Removes `key`. Fails after shutdown.
    pub fn remove(&self, key: &str) -> Result<()> {
        self.set_value(key, Value::Null)
    }

    /// A copy of every key and value.
    pub fn snapshot(&self) -> Map<String, Value> {
        self.read(Object::clone)
    }

    /// For the wasm binding, and not a stable part of this crate.
    #[doc(hidden)]
    pub fn value(&self, key: &str) -> Option<Value> {
        self.read(|values| values.get(key).cloned())
    }

    /// The value at a key that may go on with fields and indexes, such as `days[0].slots`.
    pub(crate) fn at_path(&self, path: &str) -> Option<Value> {
        self.read(|values| {
            let (key, value) = path_keys(path).find_map(|key| Some((key, values.get(key)?)))?;
            follow(value, &path[key.len()..]).cloned()
        })
    }

    /// For the wasm binding, and not a stable part of this crate.
    #[doc(hidden)]
    pub fn set_value(&self, key: &str, value: Value) -> Result<()> {
        if json::is_deeper_than(&value, json::MAX_DEPTH) {
            return Err(invalid(key, "is nested over 100 levels; flatten it"));
        }
        if !value.is_null()
            && !self.0.has_room(footprint::of_text(key) + footprint::of_value(&value))
        {
            return Err(room::full());
        }
        self.write(key, value)
    }

    /// Writes even to a full history, which must not keep a judge's stale answer in force.
    pub(crate) fn write(&self, key: &str, value: Value) -> Result<()> {
        self.0.write(key, value)
    }

    fn read<T: Default>(&self, read: impl Fn(&Object) -> T) -> T {
        let mut found = T::default();
        self.0.values(&mut |values| found = read(values));
        found
    }
}

/// The keys that `path` may start with, longest first: a key can itself hold dots.
pub(crate) fn path_keys(path: &str) -> impl Iterator<Item = &str> {
    [path].into_iter().chain(path.rmatch_indices(['.', '[']).map(|(end, _)| &path[..end]))
}

/// Follows fields and indexes into `value`. `null` counts as nothing there.
pub(crate) fn follow<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    let mut steps = path.split(['.', '[', ']']).filter(|step| !step.is_empty());
    let found = steps.try_fold(value, |value, step| match value {
        Value::Array(items) => items.get(step.parse::<usize>().ok()?),
        value => value.get(step),
    });
    found.filter(|found| !found.is_null())
}

pub(crate) fn invalid(key: &str, problem: &str) -> crate::Error {
    ErrorKind::InvalidInput.because(format!("the value for state key `{key}` {problem}"))
}

impl Default for State {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("State").field(&self.snapshot()).finish()
    }
}
