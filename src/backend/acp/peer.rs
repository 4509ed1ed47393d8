//! Calling the agent at the other end of a connection.

use std::{future::pending, sync::Arc, time::Duration};

use agent_client_protocol::{
    Agent, Error, ErrorCode, UntypedMessage, is_connection_terminated, is_incoming_transport_closed,
    schema::ProtocolVersion,
    v1::{
        ConnectionTo,
        schema::{
            AGENT_METHOD_NAMES as METHOD, AgentCapabilities, CancelNotification, ClientCapabilities,
            ClientSessionCapabilities, CloseSessionRequest, ElicitationCapabilities, ElicitationFormCapabilities,
            ElicitationUrlCapabilities, Implementation, InitializeRequest, InitializeResponse, McpServer,
            NoticeCapabilities, PromptResponse, SessionId, StopReason,
        },
    },
};
use qwenaudio_config::backend::opencode::Overlay;
use serde::Serialize;
use serde_json::Value;

use super::trouble::{Trouble, quote};

/// For every call but a prompt, which may take as long as the work does.
pub const CONTROL_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Peer {
    connection: ConnectionTo<Agent>,
    pub capabilities: Arc<AgentCapabilities>,
    /// The coordination tools, if the agent can use them.
    pub tools: Option<McpServer>,
    /// The permission rules that the process was started with, which hold in every folder.
    pub overlay: Option<Arc<Overlay>>,
}

/// How the agent answered a prompt.
#[derive(Clone, Debug, PartialEq)]
pub enum PromptEnd {
    Stopped(StopReason),
    UnknownSession,
    Failed(Trouble),
}

impl Peer {
    pub async fn initialize(
        connection: ConnectionTo<Agent>,
        tools: Option<McpServer>,
        overlay: Option<Overlay>,
    ) -> Result<Self, Trouble> {
        let elicitation = ElicitationCapabilities::new()
            .form(ElicitationFormCapabilities::new())
            .url(ElicitationUrlCapabilities::new());
        // Without this, an agent's warnings come as part of its answer.
        let session = ClientSessionCapabilities::new().notices(NoticeCapabilities::new());
        let request = InitializeRequest::new(ProtocolVersion::V1)
            .client_capabilities(ClientCapabilities::new().elicitation(elicitation).session(session))
            .client_info(Implementation::new("qwenaudio", env!("CARGO_PKG_VERSION")));
        let peer = Self { connection, capabilities: Arc::default(), tools: None, overlay: overlay.map(Arc::new) };
        let response = peer.call(METHOD.initialize, request).await.map_err(|trouble| match trouble {
            Trouble::Refused(why) if why.to_lowercase().contains("protocol version") => Trouble::OtherProtocol,
            trouble => trouble,
        });
        let response = serde_json::from_value::<InitializeResponse>(response?).ok();
        let response = response.filter(|response| response.protocol_version == ProtocolVersion::V1);
        let capabilities = response.ok_or(Trouble::OtherProtocol)?.agent_capabilities;
        let tools = tools.filter(|_| capabilities.mcp_capabilities.http);
        Ok(Self { capabilities: Arc::new(capabilities), tools, ..peer })
    }

    /// Never returns if the connection ends: the agent actor hears of that, with the process's last words.
    pub async fn call(&self, method: &str, params: impl Serialize) -> Result<Value, Trouble> {
        let request = UntypedMessage::new(method, params).map_err(|error| trouble_of(&error, &Value::Null))?;
        let session = request.params["sessionId"].clone();
        match tokio::time::timeout(CONTROL_TIMEOUT, self.connection.send_request(request).block_task()).await {
            Ok(Err(error)) if is_disconnection(&error) => pending().await,
            Ok(answer) => answer.map_err(|error| trouble_of(&error, &session)),
            Err(_) => Err(Trouble::Silent),
        }
    }

    /// Calls `ended` after all that the agent wrote before its answer has been passed on.
    pub fn prompt(&self, request: UntypedMessage, ended: impl FnOnce(PromptEnd) + Send + 'static) {
        let session = request.params["sessionId"].clone();
        let sent = self.connection.prepare_request(request).on_receiving_result(move |answer| async move {
            match answer.map(serde_json::from_value::<PromptResponse>) {
                Ok(Ok(response)) => ended(PromptEnd::Stopped(response.stop_reason)),
                Ok(Err(error)) => ended(PromptEnd::Failed(Trouble::Refused(quote(&error.to_string())))),
                Err(error) if is_disconnection(&error) => {}
                Err(error) if is_unknown_session(&error) => ended(PromptEnd::UnknownSession),
                Err(error) => ended(PromptEnd::Failed(trouble_of(&error, &session))),
            }
            Ok(())
        });
        ignore_disconnection(sent);
    }

    pub fn cancel(&self, session: &SessionId) {
        ignore_disconnection(self.connection.send_notification(CancelNotification::new(session.clone())));
    }

    /// Lets the agent free what it holds for a session, which can still be resumed.
    pub fn close(&self, session: &SessionId) {
        if self.capabilities.session_capabilities.close.is_some() {
            ignore_disconnection(self.connection.prepare_request(CloseSessionRequest::new(session.clone())).detach());
        }
    }
}

/// Sending fails only once the connection has ended, which is reported in its own right.
pub fn ignore_disconnection(sent: Result<(), Error>) {
    if sent.is_err() {
        tracing::debug!("a message to the agent was dropped, since its connection has ended");
    }
}

fn is_disconnection(error: &Error) -> bool {
    is_connection_terminated(error) || is_incoming_transport_closed(error)
}

/// Most agents give this the code of an internal error, so the words count too.
fn is_unknown_session(error: &Error) -> bool {
    let words = describe(error).to_lowercase();
    error.code == ErrorCode::RESOURCE_NOT_FOUND || words.contains("session") && words.contains("not found")
}

/// The words are shown to the user, so the id of the `session` that was called is taken out of them.
fn trouble_of(error: &Error, session: &Value) -> Trouble {
    match session.as_str() {
        _ if error.code == ErrorCode::AUTH_REQUIRED => Trouble::NeedsLogin,
        Some(id) => Trouble::Refused(describe(error).replace(id, "…")),
        None => Trouble::Refused(describe(error)),
    }
}

/// The message is often just "Internal error", with the cause in the data.
fn describe(error: &Error) -> String {
    let data = error.data.as_ref().unwrap_or(&Value::Null);
    let detail = [data, &data["details"], &data["message"], &data["error"]].into_iter().find_map(Value::as_str);
    match detail.filter(|detail| !error.message.contains(detail)) {
        Some(detail) if error.message == "Internal error" => quote(detail),
        Some(detail) => quote(&format!("{}: {detail}", error.message)),
        None => quote(&error.message),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_error_is_told_by_its_cause_and_without_the_sessions_id() {
        let error = Error::internal_error().data(json!({ "details": "Session not found: ses_1" }));
        assert!(is_unknown_session(&error) && !is_unknown_session(&Error::internal_error()));
        assert_eq!(trouble_of(&error, &json!("ses_1")), Trouble::Refused("Session not found: …".into()));
    }
}
