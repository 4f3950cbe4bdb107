//! A store written in JavaScript, as core's [`Store`].

use std::sync::Arc;

use js_sys::Uint8Array;
use send_wrapper::SendWrapper;
use turnkeep_core::{
    Agent, Error, ErrorKind, Result, async_trait, salvage,
    store::{Lease, Revision, SharedStore, Store, Stored},
};
use wasm_bindgen::prelude::*;

use crate::{js, runtime::settled};

#[wasm_bindgen]
extern "C" {
    /// The application's store behind the checks of `ts/stores/adapter.ts`. Its methods are async.
    #[derive(Clone)]
    pub type Adapter;
    type Loaded;

    #[wasm_bindgen(method)]
    fn lease(this: &Adapter, id: &str) -> JsValue;
    #[wasm_bindgen(method)]
    fn load(this: &Adapter, id: &str) -> JsValue;
    #[wasm_bindgen(method)]
    fn append(this: &Adapter, id: &str, expected: &str, bytes: &[u8]) -> JsValue;
    #[wasm_bindgen(method)]
    fn replace(this: &Adapter, id: &str, expected: Option<&str>, bytes: &[u8]) -> JsValue;
    #[wasm_bindgen(method)]
    fn delete(this: &Adapter, id: &str) -> JsValue;
    #[wasm_bindgen(method)]
    fn list(this: &Adapter) -> JsValue;
    #[wasm_bindgen(method, getter, js_name = isShared)]
    fn is_shared(this: &Adapter) -> bool;
    #[wasm_bindgen(method, js_name = listAs)]
    fn list_as(this: &Adapter, id: &str, listing: &str);
    #[wasm_bindgen(method)]
    fn posts(this: &Adapter, id: &str, after: f64) -> JsValue;
    /// It never rejects, and does nothing the second time.
    #[wasm_bindgen(method)]
    fn release(this: &Adapter) -> JsValue;
    /// The last that the store gave.
    #[wasm_bindgen(method, getter, js_name = revision)]
    fn last_revision(this: &Adapter) -> Option<String>;

    /// Resolves to the next piece of the bytes, or to nothing after the last.
    #[wasm_bindgen(method)]
    fn next(this: &Loaded) -> JsValue;
    #[wasm_bindgen(method, getter)]
    fn size(this: &Loaded) -> usize;
    #[wasm_bindgen(method, getter)]
    fn revision(this: &Loaded) -> String;
}

pub struct JsStore(SendWrapper<Adapter>);

impl JsStore {
    pub fn new(adapter: Adapter) -> Self {
        Self(SendWrapper::new(adapter))
    }

    /// Gives `agent` this store, and the lease that it holds.
    pub fn take_over(self, agent: &Agent) {
        let (lease, revision) = (JsLease(self.0.clone()), self.0.last_revision());
        salvage::take_over(agent, Arc::new(self), Box::new(lease), revision.map(Revision::new));
    }
}

#[async_trait]
impl Store for JsStore {
    async fn lease(&self, id: &str) -> Result<Box<dyn Lease>> {
        answer(self.0.lease(id), drop).await?;
        Ok(Box::new(JsLease(self.0.clone())))
    }

    async fn load(&self, id: &str) -> Result<Option<Stored>> {
        SendWrapper::new(async {
            let Some(loaded) = answer(self.0.load(id), object::<Loaded>).await? else {
                return Ok(None);
            };
            // With room for the line break that a crash may have kept from the last line.
            let (mut bytes, mut end) = (vec![0; loaded.size() + 1], 0);
            while let Some(piece) = answer(loaded.next(), object::<Uint8Array>).await? {
                let length = piece.length() as usize;
                piece.copy_to(&mut bytes[end..][..length]);
                end += length;
            }
            bytes.truncate(end);
            Ok(Some(Stored::new(bytes, Revision::new(loaded.revision()))))
        })
        .await
    }

    async fn append(&self, id: &str, expected: &Revision, bytes: &[u8]) -> Result<Revision> {
        answer(self.0.append(id, expected.as_str(), bytes), revision).await
    }

    async fn replace(
        &self,
        id: &str,
        expected: Option<&Revision>,
        bytes: &[u8],
    ) -> Result<Revision> {
        answer(self.0.replace(id, expected.map(Revision::as_str), bytes), revision).await
    }

    async fn delete(&self, id: &str) -> Result<()> {
        answer(self.0.delete(id), drop).await
    }

    async fn list(&self) -> Result<Vec<String>> {
        answer(self.0.list(), |ids| js::from_js("list of ids", ids)).await?
    }

    fn shared(&self) -> Option<&dyn SharedStore> {
        self.0.is_shared().then_some(self)
    }
}

#[async_trait]
impl SharedStore for JsStore {
    fn list_as(&self, id: &str, listing: String) {
        self.0.list_as(id, &listing);
    }

    async fn posts(&self, id: &str, after: u64) -> Result<Vec<String>> {
        answer(self.0.posts(id, after as f64), |posts| js::from_js("posts", posts)).await?
    }
}

/// Awaits one call of the store. An error keeps its `kind` if it has one.
fn answer<T>(call: JsValue, read: fn(JsValue) -> T) -> impl Future<Output = Result<T>> + Send {
    SendWrapper::new(async move {
        settled(Ok(call)).await.map(read).map_err(|thrown| match js::kind(&thrown) {
            Some(kind) => Error::new(kind, js::describe(&thrown)),
            None => {
                Error::new(ErrorKind::Store, format!("the store failed: {}", js::describe(&thrown)))
            }
        })
    })
}

fn object<T: JsCast>(value: JsValue) -> Option<T> {
    value.is_object().then(|| value.unchecked_into())
}

fn revision(token: JsValue) -> Revision {
    Revision::new(token.as_string().unwrap_or_default())
}

struct JsLease(SendWrapper<Adapter>);

#[async_trait]
impl Lease for JsLease {
    async fn release(self: Box<Self>) {
        let _ = answer(self.0.release(), drop).await;
    }
}

impl Drop for JsLease {
    fn drop(&mut self) {
        self.0.release();
    }
}
