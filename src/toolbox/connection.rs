//! One connection to an MCP server, over a child's pipes or over HTTP.

use std::{collections::HashMap, pin::pin, time::Duration};

use futures::{FutureExt, future::BoxFuture};
use qwenaudio_config::{
    Secret,
    mcp::{Server, Transport},
};
use reqwest::header::{HeaderName, HeaderValue};
use rmcp::{
    Peer, RoleClient, ServiceError, ServiceExt,
    model::{
        CallToolRequest, CallToolRequestParams, CallToolResult, CancelledNotificationParam, ClientRequest, JsonObject,
        RequestId, ServerResult, Tool,
    },
    service::{PeerRequestOptions, RunningService},
    transport::{
        IntoTransport, StreamableHttpClientTransport, async_rw::AsyncRwTransport,
        streamable_http_client::StreamableHttpClientTransportConfig,
    },
};
use url::Url;

use crate::{
    backend::{Group, LastWords, Pipes, Program},
    web_client,
};

/// A message is parsed on the thread that carries audio.
const MAX_MESSAGE_BYTES: usize = 1 << 20;
const MAX_LIST_PAGES: usize = 20;
/// How long a process whose pipes have closed has to say why.
const LAST_WORDS: Duration = Duration::from_millis(200);

type Client = RunningService<RoleClient, ()>;
/// Owns the server's process, if it has one, and ends with the reason for its exit.
type Life = BoxFuture<'static, String>;

pub struct Connection {
    client: Client,
    life: Life,
}

impl Connection {
    /// With all the server's tools. An error completes "because …".
    pub async fn open(server: &Server) -> Result<(Self, Vec<Tool>), String> {
        let opening = async {
            match &server.transport {
                Transport::Stdio { command, arguments, variables, directory } => {
                    let (arguments, variables, directory) = (arguments.clone(), variables.clone(), directory.clone());
                    Self::over_pipes(Program { path: command.clone(), arguments, variables, directory }).await
                }
                Transport::Http { url, headers } => Self::over_http(url, headers).await,
            }
        };
        let opened = tokio::time::timeout(Duration::from_millis(server.connect_timeout_ms), opening).await;
        opened.map_err(|_| "it did not answer within connectTimeoutMs")?
    }

    async fn over_pipes(program: Program) -> Result<(Self, Vec<Tool>), String> {
        let (mut group, Pipes { stdin, stdout, mut stderr }) = Group::start(program)
            .await
            .map_err(|error| format!("it cannot be started ({error}); check command and cwd"))?;
        let life = async move {
            let mut words = LastWords::default();
            let ((), exit) = tokio::join!(words.follow(&mut stderr), group.exited());
            format!("it ended ({exit}) {}", words.text())
        };
        let transport = AsyncRwTransport::new_client(stdout, stdin).with_max_line_length(MAX_MESSAGE_BYTES);
        Self::greet(transport, life.boxed()).await
    }

    async fn over_http(url: &Url, headers: &[(String, Secret)]) -> Result<(Self, Vec<Tool>), String> {
        let header = |(name, value): &(String, Secret)| {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.expose()).ok());
            header.ok_or_else(|| format!("its header {name} is not valid"))
        };
        let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
            .custom_headers(headers.iter().map(header).collect::<Result<HashMap<_, _>, _>>()?)
            .max_sse_event_size(MAX_MESSAGE_BYTES)
            .max_json_response_size(MAX_MESSAGE_BYTES);
        let transport = StreamableHttpClientTransport::with_client(web_client::new(url).await?, config);
        Self::greet(transport, std::future::pending().boxed()).await
    }

    async fn greet<E: std::error::Error + Send + Sync + 'static, A>(
        transport: impl IntoTransport<RoleClient, E, A>,
        mut life: Life,
    ) -> Result<(Self, Vec<Tool>), String> {
        let greeting = async {
            let client = ().serve(transport).await.map_err(|error| format!("it did not connect ({error})"))?;
            let tools = client.list_all_tools_with_max_pages(MAX_LIST_PAGES).await;
            Ok((client, tools.map_err(|error| format!("it did not list its tools ({error})"))?.items))
        };
        let (client, tools) = beside(&mut life, greeting).await?;
        Ok((Self { client, life }, tools))
    }

    pub fn peer(&self) -> Peer<RoleClient> {
        self.client.peer().clone()
    }

    pub async fn ended(mut self) -> String {
        let closed =
            self.client.waiting().map(|_| Err::<std::convert::Infallible, _>("it closed the connection".into()));
        let Err(cause) = beside(&mut self.life, closed).await;
        cause
    }
}

/// Does `work` while the server lives. A process's own last words say more than the broken pipe that they cause.
async fn beside<T>(life: &mut Life, work: impl Future<Output = Result<T, String>>) -> Result<T, String> {
    let done = tokio::select! {
        cause = &mut *life => return Err(cause),
        done = pin!(work) => done,
    };
    match done {
        Err(cause) => Err(tokio::time::timeout(LAST_WORDS, life).await.unwrap_or(cause)),
        done => done,
    }
}

/// Tells the server to stop, if the wait for its answer is given up.
struct Awaited(Option<(Peer<RoleClient>, RequestId)>);

impl Drop for Awaited {
    fn drop(&mut self) {
        if let Some((peer, id)) = self.0.take() {
            tokio::spawn(async move { peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None)).await });
        }
    }
}

pub async fn call(peer: Peer<RoleClient>, tool: &str, arguments: JsonObject) -> Result<CallToolResult, ServiceError> {
    let request = CallToolRequest::new(CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments));
    let request =
        peer.send_cancellable_request(ClientRequest::CallToolRequest(request), PeerRequestOptions::no_options());
    let handle = request.await?;
    let mut awaited = Awaited(Some((peer, handle.id.clone())));
    let answer = handle.await_response().await;
    awaited.0 = None;
    match answer? {
        ServerResult::CallToolResult(result) => Ok(result),
        _ => Err(ServiceError::UnexpectedResponse),
    }
}
