//! One session with a server.

use std::{borrow::Cow, collections::HashSet, error::Error as StdError, time::Duration};

use rmcp::{
    ClientHandler, Peer, RoleClient, ServiceError,
    model::{
        CallToolRequest, CallToolRequestParams, CallToolResult, ClientCapabilities, ClientConfig,
        Implementation, ListToolsRequest, ProgressNotificationParam, ProtocolVersion, ServerResult,
        Tool,
    },
    service::{
        ClientLifecycleMode, ClientServiceExt, NotificationContext, PeerRequestOptions,
        RunningService,
    },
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

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);

type Service = RunningService<RoleClient, Listener>;

pub(super) struct Connection {
    pub link: Link,
    peer: Peer<RoleClient>,
    progress: broadcast::Sender<ProgressNotificationParam>,
    service: Mutex<Service>,
}

impl Connection {
    /// The handshake of protocol 2026-07-28 comes second, since older servers may ignore it.
    pub async fn open(name: &str, server: &Server) -> Result<(Self, Vec<Tool>)> {
        match Self::open_by(ClientLifecycleMode::Initialize, name, server).await {
            Err(refusal) if refusal.kind() == ErrorKind::Protocol => {
                let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
                let mode = ClientLifecycleMode::Discover { preferred_versions };
                Self::open_by(mode, name, server).await.map_err(|_| refusal)
            }
            opened => opened,
        }
    }

    async fn open_by(
        mode: ClientLifecycleMode,
        name: &str,
        server: &Server,
    ) -> Result<(Self, Vec<Tool>)> {
        let mut link = Link::new(name.into());
        let invalid = |link: &Link, problem: &str| link.error(ErrorKind::Config, problem);
        server.check().map_err(|problem| invalid(&link, problem))?;
        match &server.address {
            Address::Command { program, args } => {
                let (stdout, stdin) = link.spawn(program, args, server)?;
                Self::start(mode, link, stdio::transport(stdout, stdin), server).await
            }
            Address::Url(url) => {
                server.add_credentials(&link.secrets);
                let http = http::transport(url, &server.headers);
                let http = http.map_err(|problem| invalid(&link, &problem))?;
                Self::start(mode, link, http, server).await
            }
        }
    }

    async fn start<E: StdError + Send + Sync + 'static, A>(
        mode: ClientLifecycleMode,
        link: Link,
        transport: impl IntoTransport<RoleClient, E, A>,
        server: &Server,
    ) -> Result<(Self, Vec<Tool>)> {
        let progress = broadcast::Sender::new(64);
        let handshake = async {
            let service = Listener(progress.clone()).serve_with_lifecycle(transport, mode).await?;
            let has_tools = service.peer_info().is_some_and(|it| it.capabilities.tools.is_some());
            let mut tools = if has_tools { service.list_all_tools().await? } else { Vec::new() };
            // A tool that is listed twice is kept once. Its copy would get another name, and so
            // escape the first one's rule.
            let mut names = HashSet::new();
            tools.retain(|tool| names.insert(tool.name.clone()));
            Ok((service, tools))
        };
        let limit = server.connect_timeout.unwrap_or(CONNECT_TIMEOUT);
        let in_time = async { timeout(limit, handshake).await.unwrap_or(Err(Fault::Late(limit))) };
        let (service, tools) = link.connecting(in_time).await?;
        let (peer, service) = (service.peer().clone(), Mutex::new(service));
        Ok((Self { link, peer, progress, service }, tools))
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
        // Subscribes before the request is sent, since a report may come before its token is known
        // here.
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
            // The tool has run, so whatever it gave is its result.
            ServerResult::CustomResult(other) => {
                let mut result = CallToolResult::default();
                result.structured_content = Some(other.0);
                Ok(result)
            }
            _ => Err(ServiceError::UnexpectedResponse.into()),
        }
    }

    /// Asks for the list of tools, which any working session gives.
    pub async fn probe(&self) -> Result<()> {
        let listing = self.peer.send_request(ListToolsRequest::default().into());
        let in_time = async {
            let listed = timeout(PROBE_TIMEOUT, listing).await;
            // A server that is only busy keeps its session.
            listed.map_or(Ok(()), |listed| listed.map(drop).map_err(Fault::from))
        };
        self.link.calling(in_time).await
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
