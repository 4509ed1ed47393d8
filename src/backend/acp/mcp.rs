//! The MCP server through which one agent process calls the coordination [tools](super::tools).

use std::{io, net::Ipv4Addr, sync::Arc};

use agent_client_protocol::v1::schema::{HttpHeader, McpServer, McpServerHttp};
use axum::{
    Router,
    extract::Request,
    http::{StatusCode, header::AUTHORIZATION},
    response::IntoResponse,
    routing::any,
};
use qwenaudio_actors::supervision::Addr;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
        PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, object,
    },
    service::RequestContext,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::net::TcpListener;

use super::{
    agent::Msg,
    prompts,
    tools::{SERVER, ToolName},
};

const MAX_BODY_BYTES: usize = 256 << 10;

pub struct ToolServer {
    listener: TcpListener,
    url: String,
    authorization: String,
}

impl ToolServer {
    /// Takes a free loopback port, and makes a credential that lasts as long as the process.
    pub async fn bind() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let url = format!("http://{}/mcp", listener.local_addr()?);
        let [first, second] = [(); 2].map(|()| uuid::Uuid::new_v4().simple());
        Ok(Self { listener, url, authorization: format!("Bearer {first}{second}") })
    }

    pub fn address(&self) -> McpServer {
        let credential = HttpHeader::new("Authorization", &self.authorization);
        McpServer::Http(McpServerHttp::new(SERVER, &self.url).headers(vec![credential]))
    }

    pub async fn serve(self, agent: Addr<Msg>) {
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(MAX_BODY_BYTES)
            .enforce_origin_validation();
        let sessions = Arc::new(NeverSessionManager::default());
        let service = StreamableHttpService::new(move || Ok(Tools(agent.clone())), sessions, config);
        // Comparing digests takes a time that tells nothing of the credential.
        let expected = Sha256::digest(&self.authorization);
        let guarded = move |request: Request| async move {
            match request.headers().get(AUTHORIZATION) {
                Some(given) if Sha256::digest(given) == expected => service.handle(request).await.into_response(),
                _ => StatusCode::UNAUTHORIZED.into_response(),
            }
        };
        if let Err(error) = axum::serve(self.listener, Router::new().route("/mcp", any(guarded))).await {
            tracing::error!(%error, "the coordination tools are no longer served");
        }
    }
}

struct Tools(Addr<Msg>);

impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(SERVER, env!("CARGO_PKG_VERSION")))
            .with_instructions(prompts::RULES)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = ToolName::ALL.map(|tool| {
            let (description, schema) = tool.manual();
            // Claude Code would otherwise hide the tools behind its tool search.
            let meta = object(json!({ "anthropic/alwaysLoad": true }));
            Tool::new(tool.name(), description, object(schema)).with_meta(meta.into())
        });
        Ok(ListToolsResult::with_all_items(tools.into()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = ToolName::parse(&request.name).ok_or(ErrorData::invalid_params("There is no such tool.", None))?;
        let result = async {
            let call = tool.call(request.arguments.unwrap_or_default().into())?;
            self.0.request(|reply| Msg::Tool(call, reply)).await.map_err(|gone| gone.to_string())?
        };
        Ok(CallToolResponse::Complete(match result.await {
            Ok(value) => CallToolResult::structured(value),
            Err(why) => CallToolResult::error(vec![ContentBlock::text(why)]),
        }))
    }
}
