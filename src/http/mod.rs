//! The gateway's HTTP and WebSocket face. It translates, and decides nothing but who may come in.

mod access;
mod api;
mod error;
mod identity;
mod keeping;
mod page;
mod socket;

use std::sync::Arc;

use axum::{
    Router,
    extract::DefaultBodyLimit,
    http::StatusCode,
    middleware,
    routing::{any, delete, get, post},
};
use qwenaudio_actors::{Gateway, HoldChange};
use qwenaudio_config::{Identity, Settings};
use tokio::sync::Semaphore;
use url::Url;

use self::error::Refusal;
use crate::{app::Lease, toolbox::McpToolbox};

const MAX_BODY_BYTES: usize = 1 << 20;
const MAX_SOCKETS: usize = 2048;

struct Site {
    gateway: Gateway,
    toolbox: Arc<McpToolbox>,
    identity: Identity,
    allowed_origins: Vec<Url>,
    lease: Lease,
    sockets: Arc<Semaphore>,
}

type State = axum::extract::State<Arc<Site>>;

pub fn router(gateway: Gateway, toolbox: Arc<McpToolbox>, settings: &Settings, lease: &Lease) -> Router {
    let site = Arc::new(Site {
        gateway,
        toolbox,
        identity: settings.identity.clone(),
        allowed_origins: settings.allowed_origins.clone(),
        lease: lease.clone(),
        sockets: Arc::new(Semaphore::new(MAX_SOCKETS)),
    });
    let mut router = Router::new()
        .route("/livez", get(|| api::probe("live")))
        .route("/readyz", get(|| api::probe("ready")))
        .route("/api/health", get(api::health))
        .route("/api/realtime", get(socket::upgrade))
        .route("/api/tasks", get(api::tasks))
        .route("/api/tasks/{id}", get(api::task).delete(api::cancel))
        .route("/api/tasks/{id}/events", get(api::events))
        .route("/api/tasks/{id}/retry", post(api::retry))
        .route("/api/reminders", post(api::schedule))
        .route("/api/debug/turns", get(api::turns))
        .route("/api/timeline", get(api::timeline))
        .route("/api/history", get(api::history))
        .route("/api/permissions/{id}", post(api::decide))
        .route("/api/inputs/{id}", post(api::provide_input))
        .route("/api/grants", get(api::grants))
        .route("/api/grants/{session}", delete(api::revoke))
        .route("/api/input", get(api::suspension))
        .route("/api/input/suspend", post(|site, body| api::hold_input(site, HoldChange::Take, body)))
        .route("/api/input/resume", post(|site, body| api::hold_input(site, HoldChange::Release, body)))
        .route("/api/notes", get(keeping::notes).post(keeping::edit_notes))
        .route("/api/memory/{document}", get(keeping::document).put(keeping::save_document))
        .route("/api/tools", get(api::tools))
        .route("/api/debug/actors", get(api::actors))
        .route("/api/{*rest}", any(async || Refusal::new(StatusCode::NOT_FOUND, "There is no such route.")));
    if settings.debug_faults {
        router = router.route("/api/debug/actors/{id}/crash", post(api::crash));
    }
    router
        .fallback_service(get(page::serve))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(middleware::from_fn_with_state(site.clone(), access::admit))
        .with_state(site)
}
