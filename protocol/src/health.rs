//! The body of `GET /api/health`.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::{
    backend::{BackendPort, Description, HealthCode},
    presence::Suspension,
};

pub const PROTOCOL_VERSION: &str = "2.0.0";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct GatewayHealth {
    pub ok: bool,
    pub status: String,
    pub version: String,
    pub protocol_version: String,
    pub capabilities: Vec<String>,
    pub gateway_instance_id: String,
    /// RFC 3339.
    pub gateway_started_at: String,
    pub identity_mode: String,
    pub voice_configured: bool,
    pub realtime_provider: String,
    pub realtime_label: String,
    pub realtime_model: String,
    pub realtime_input_sample_rate: u32,
    pub input_suspension: Suspension,
    pub backend: BackendHealth,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct BackendHealth {
    pub enabled: bool,
    pub ok: bool,
    /// The same as `protocol`.
    pub kind: Option<String>,
    pub status: BackendStatus,
    pub code: HealthCode,
    pub error: Option<String>,
    #[serde(flatten)]
    pub description: Description,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "snake_case")]
pub enum BackendStatus {
    NotConfigured,
    /// The agent starts when it is first needed.
    Stopped,
    Starting,
    Ready,
    Failed,
}

impl BackendHealth {
    pub fn of(backend: Option<&dyn BackendPort>) -> Self {
        let health = backend.map(BackendPort::health);
        let code = health.as_ref().map_or(HealthCode::NotConfigured, |health| health.code);
        let status = match code {
            HealthCode::NotConfigured => BackendStatus::NotConfigured,
            HealthCode::NotStarted | HealthCode::Stopped => BackendStatus::Stopped,
            HealthCode::Starting => BackendStatus::Starting,
            HealthCode::Ready => BackendStatus::Ready,
            _ => BackendStatus::Failed,
        };
        let description = backend.map(BackendPort::describe);
        Self {
            enabled: backend.is_some(),
            ok: status != BackendStatus::Failed,
            kind: description.as_ref().map(|description| description.protocol.clone()),
            status,
            code,
            error: health.and_then(|health| health.error),
            description: description.unwrap_or_else(|| Description { label: "No agent".into(), ..Default::default() }),
        }
    }
}
