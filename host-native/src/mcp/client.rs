//! The connection to one server.

use std::{borrow::Cow, error::Error as StdError, sync::Arc, time::Duration};

use rmcp::{
    ClientHandler, Peer, RoleClient, ServiceError, ServiceExt,
    model::{
        CallToolRequest, CallToolRequestParams, CallToolResult, ClientCapabilities, ClientConfig,
        Implementation, ProgressNotificationParam, ProtocolVersion, ServerResult, Tool,
    },
    service::{NotificationContext, PeerRequestOptions, RunningService},
    transport::IntoTransport,
};
use serde_json::Value;
use tokio::{
    sync::{Mutex, broadcast},
    time::timeout,
};
use turnkeep_core::{ErrorKind, Result, ToolContext};

use super::{
    Server, http,
    link::{Fault, Link},
    server::Address,
    stdio,
};

use crate::process::Secrets;

/// Room for the largest output that a tool may give, as JSON.
pub(super) const MAX_MESSAGE_BYTES: usize = 64 << 20;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

type Service = RunningService<RoleClient, Listener>;

pub(super) struct Client {
    pub link: Link,
    pub secrets: Secrets,
    peer: Peer<RoleClient>,
    progress: broadcast::Sender<ProgressNotificationParam>,
    service: Mutex<Service>,
}

impl Client {
    pub async fn connect(name: String, server: Server) -> Result<(Arc<Self>, Vec<Tool>)> {
        let mut link = Link::new(name);
        let invalid = |link: &Link, problem: &str| link.error(ErrorKind::Config, problem);
        server.check().map_err(|problem| invalid(&link, problem))?;
        match &server.address {
            Address::Command { program, args } => {
                let (stdout, stdin) = link.spawn(program, args, &server)?;
                Self::start(link, stdio::transport(stdout, stdin), &server).await
            }
            Address::Url(url) => {
                server.add_credentials(&link.secrets);
                let http = http::transport(url, &server.headers);
                let http = http.map_err(|problem| invalid(&link, &problem))?;
                Self::start(link, http, &server).await
            }
        }
    }

    async fn start<E: StdError + Send + Sync + 'static, A>(
        link: Link,
        transport: impl IntoTransport<RoleClient, E, A>,
        server: &Server,
    ) -> Result<(Arc<Self>, Vec<Tool>)> {
        let progress = broadcast::Sender::new(64);
        let handshake = async {
            let service = Listener(progress.clone()).serve(transport).await?;
            let has_tools = service.peer_info().is_some_and(|it| it.capabilities.tools.is_some());
            let tools = if has_tools { service.list_all_tools().await? } else { Vec::new() };
            Ok((service, tools))
        };
        let limit = server.connect_timeout.unwrap_or(CONNECT_TIMEOUT);
        let in_time = async { timeout(limit, handshake).await.unwrap_or(Err(Fault::Late(limit))) };
        let (service, tools) = link.connecting(in_time).await?;
        let (peer, service) = (service.peer().clone(), Mutex::new(service));
        Ok((Arc::new(Self { link, secrets: server.secrets(), peer, progress, service }), tools))
    }

    pub async fn call(
        &self,
        name: Cow<'static, str>,
        args: Value,
        context: &ToolContext,
    ) -> Result<CallToolResult> {
        self.link.calling(self.exchange(name, args, context)).await
    }

    async fn exchange(
        &self,
        name: Cow<'static, str>,
        args: Value,
        context: &ToolContext,
    ) -> Result<CallToolResult, Fault> {
        let mut params = CallToolRequestParams::new(name);
        params.arguments = serde_json::from_value(args).ok();
        // Before the request, since a report may come before its token is known here.
        let (mut reports, mut reached) = (self.progress.subscribe(), f64::MIN);
        let (request, options) = (CallToolRequest::new(params), PeerRequestOptions::no_options());
        let mut call = self.peer.send_cancellable_request(request.into(), options).await?;
        let result = loop {
            tokio::select! {
                biased;
                result = &mut call.rx => break result.unwrap_or(Err(ServiceError::TransportClosed))?,
                () = context.signal().cancelled() => {
                    _ = call.cancel(None).await;
                    return Err(Fault::Cancelled);
                }
                // Each report replaces the last, so one that was missed or overtaken is no loss.
                report = reports.recv() => if let Ok(report) = report
                    && report.progress_token == call.progress_token
                    && report.progress >= reached
                {
                    reached = report.progress;
                    context.progress(in_words(report));
                },
            }
        };
        match result {
            ServerResult::CallToolResult(result) => Ok(result),
            ServerResult::EmptyResult(_) => Ok(CallToolResult::default()),
            _ => Err(ServiceError::UnexpectedResponse.into()),
        }
    }

    pub async fn close(&self) {
        // This closes a program's stdin, or ends the HTTP session.
        _ = self.service.lock().await.close_with_timeout(CLOSE_TIMEOUT).await;
        self.link.stop().await;
    }
}

fn in_words(report: ProgressNotificationParam) -> String {
    match (report.message, report.total) {
        (Some(message), _) => message,
        (None, Some(total)) => format!("{} of {total}", report.progress),
        (None, None) => report.progress.to_string(),
    }
}

/// Offers the server nothing: no sampling, roots or questions to the user.
struct Listener(broadcast::Sender<ProgressNotificationParam>);

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        let us = Implementation::new("turnkeep", env!("CARGO_PKG_VERSION"));
        ClientConfig::new(ClientCapabilities::default(), us)
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    async fn on_progress(
        &self,
        report: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        _ = self.0.send(report);
    }
}
