//! A store written in JavaScript, as core's [`Store`].

use send_wrapper::SendWrapper;
use turnkeep_core::{
    Error, ErrorKind, Result, async_trait,
    store::{Lease, Revision, Store, Stored},
};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::spawn_local;

use crate::js;

#[wasm_bindgen]
extern "C" {
    /// The application's store behind the checks of `ts/stores/adapter.ts`.
    pub type Adapter;
    type Held;
    type Loaded;

    #[wasm_bindgen(method, catch)]
    async fn lease(this: &Adapter, id: &str) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method, catch)]
    async fn load(this: &Adapter, id: &str) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method, catch)]
    async fn append(
        this: &Adapter,
        id: &str,
        expected: &str,
        bytes: Vec<u8>,
    ) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method, catch)]
    async fn replace(
        this: &Adapter,
        id: &str,
        expected: Option<&str>,
        bytes: Vec<u8>,
    ) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method, catch)]
    async fn delete(this: &Adapter, id: &str) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method, catch)]
    async fn list(this: &Adapter) -> Result<JsValue, JsValue>;

    #[wasm_bindgen(method, catch)]
    async fn release(this: &Held) -> Result<JsValue, JsValue>;

    #[wasm_bindgen(method, getter)]
    fn bytes(this: &Loaded) -> Vec<u8>;
    #[wasm_bindgen(method, getter)]
    fn revision(this: &Loaded) -> String;
}

pub struct JsStore(SendWrapper<Adapter>);

impl JsStore {
    pub fn new(adapter: Adapter) -> Self {
        Self(SendWrapper::new(adapter))
    }
}

#[async_trait]
impl Store for JsStore {
    async fn lease(&self, id: &str) -> Result<Box<dyn Lease>> {
        let held = answer(self.0.lease(id), |held| SendWrapper::new(held.unchecked_into())).await?;
        Ok(Box::new(JsLease(Some(held))))
    }

    async fn load(&self, id: &str) -> Result<Option<Stored>> {
        answer(self.0.load(id), |loaded| {
            let loaded: Loaded = loaded.is_object().then(|| loaded.unchecked_into())?;
            Some(Stored::new(loaded.bytes(), Revision::new(loaded.revision())))
        })
        .await
    }

    async fn append(&self, id: &str, expected: &Revision, bytes: &[u8]) -> Result<Revision> {
        answer(self.0.append(id, expected.as_str(), bytes.to_vec()), revision).await
    }

    async fn replace(
        &self,
        id: &str,
        expected: Option<&Revision>,
        bytes: &[u8],
    ) -> Result<Revision> {
        answer(self.0.replace(id, expected.map(Revision::as_str), bytes.to_vec()), revision).await
    }

    async fn delete(&self, id: &str) -> Result<()> {
        answer(self.0.delete(id), drop).await
    }

    async fn list(&self) -> Result<Vec<String>> {
        let ids = answer(self.0.list(), |ids| ids.as_string().unwrap_or_default()).await?;
        js::from_json("list of ids", &ids)
    }
}

/// Awaits one call of the store. An error keeps its `kind` if it has one.
fn answer<T>(
    call: impl Future<Output = Result<JsValue, JsValue>>,
    read: fn(JsValue) -> T,
) -> impl Future<Output = Result<T>> + Send {
    SendWrapper::new(async move {
        call.await.map(read).map_err(|thrown| match js::kind(&thrown) {
            Some(kind) => Error::new(kind, js::describe(&thrown)),
            None => {
                Error::new(ErrorKind::Store, format!("the store failed: {}", js::describe(&thrown)))
            }
        })
    })
}

fn revision(token: JsValue) -> Revision {
    Revision::new(token.as_string().unwrap_or_default())
}

struct JsLease(Option<SendWrapper<Held>>);

#[async_trait]
impl Lease for JsLease {
    async fn release(mut self: Box<Self>) {
        if let Some(held) = self.0.take() {
            release(held).await;
        }
    }
}

impl Drop for JsLease {
    fn drop(&mut self) {
        if let Some(held) = self.0.take() {
            spawn_local(release(held));
        }
    }
}

async fn release(held: SendWrapper<Held>) {
    if let Err(error) = answer(held.release(), drop).await {
        tracing::warn!(%error, "a lease was not released");
    }
}
