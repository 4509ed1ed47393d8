//! The JSON routes.

use std::sync::Arc;

use axum::{
    Extension, Json,
    extract::Path,
    http::{StatusCode, header},
    response::{
        IntoResponse, Response, Sse,
        sse::{Event, KeepAlive},
    },
};
use futures::{StreamExt, stream};
use qwenaudio_actors::HoldChange;
use qwenaudio_config::Identity;
use qwenaudio_protocol::{
    debug::ActorTree,
    health::{GatewayHealth, PROTOCOL_VERSION},
    ids::{OwnerId, QuestionId, SessionId, TaskId},
    presence::{SuspendRequest, Suspension},
    question::{InputAnswer, Question, QuestionStatus},
    task::WorkState,
    tools::ErrorCode,
    wire::{InlineItem, NewReminder, PermissionAnswer, ServerEvent, TaskChange, TaskEvent},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Refusal, State,
    error::{Body, Query},
};

type Owner = Extension<OwnerId>;
type Reply = Result<Response, Refusal>;

const CAPABILITIES: [&str; 6] = [
    "web.same-origin-ui",
    "gateway.instance-lease",
    "input.suspend-protocol",
    "input.suspend-clears-playback",
    "input.suspend-ttl",
    "input.suspend-ack",
];
const MAX_SESSION_BYTES: usize = 200;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Filter {
    session_id: Option<SessionId>,
    #[serde(default)]
    active: bool,
}

impl Filter {
    fn named_session(&self) -> Option<&SessionId> {
        self.session_id.as_ref().filter(|session| !session.as_str().is_empty())
    }

    pub fn session(&self) -> Result<SessionId, Refusal> {
        let session = self.named_session().cloned().unwrap_or_else(|| "main".into());
        if session.as_str().len() > MAX_SESSION_BYTES || session.as_str().contains(char::is_control) {
            let message = format!("sessionId must be printable, and at most {MAX_SESSION_BYTES} bytes.");
            return Err(Refusal::new(StatusCode::BAD_REQUEST, message));
        }
        Ok(session)
    }
}

/// A body that may hold megabytes of results is written off the thread that carries audio.
async fn large(body: impl Serialize + Send + 'static) -> Reply {
    match tokio::task::spawn_blocking(move || serde_json::to_vec(&body)).await {
        Ok(Ok(json)) => Ok(([(header::CONTENT_TYPE, "application/json")], json).into_response()),
        _ => Err(Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "The reply could not be written.")),
    }
}

async fn list<T: Serialize + Send + 'static>(name: &'static str, items: Vec<T>) -> Reply {
    large(std::collections::BTreeMap::from([(name, items)])).await
}

pub async fn probe(status: &str) -> Json<Value> {
    Json(json!({ "ok": true, "status": status }))
}

pub async fn health(site: State) -> Result<Json<GatewayHealth>, Refusal> {
    let provider = site.gateway.provider();
    Ok(Json(GatewayHealth {
        ok: true,
        status: "ready".into(),
        version: env!("CARGO_PKG_VERSION").into(),
        protocol_version: PROTOCOL_VERSION.into(),
        capabilities: CAPABILITIES.map(Into::into).into(),
        gateway_instance_id: site.lease.instance_id.clone(),
        gateway_started_at: site.lease.started_at.clone(),
        identity_mode: if matches!(site.identity, Identity::Personal(_)) { "personal" } else { "browser" }.into(),
        voice_configured: true,
        realtime_provider: provider.key,
        realtime_label: provider.label,
        realtime_model: provider.model,
        realtime_input_sample_rate: provider.input_sample_rate,
        input_suspension: site.gateway.suspension(),
        backend: site.gateway.backend_health().await?,
    }))
}

pub async fn tasks(site: State, owner: Owner, Query(filter): Query<Filter>) -> Reply {
    let mut tasks = site.gateway.tasks(&owner).await?;
    tasks.retain(|task| filter.named_session().is_none_or(|session| *session == task.session_id));
    tasks.retain(|task| !filter.active || task.work_state == WorkState::Active);
    list("tasks", tasks).await
}

pub async fn task(site: State, owner: Owner, Path(id): Path<TaskId>) -> Reply {
    large(site.gateway.task(&owner, &id).await?).await
}

pub async fn cancel(site: State, owner: Owner, Path(id): Path<TaskId>) -> Reply {
    let task = site.gateway.task(&owner, &id).await?;
    if task.status.has_ended() {
        return Ok((StatusCode::CONFLICT, Json(json!({ "error": "The task has already ended.", "task": task })))
            .into_response());
    }
    large(site.gateway.cancel(&owner, &id).await?).await
}

pub async fn retry(site: State, owner: Owner, Path(id): Path<TaskId>) -> Reply {
    large(site.gateway.retry(&owner, &id).await?).await
}

pub async fn schedule(site: State, owner: Owner, Query(filter): Query<Filter>, Body(new): Body<NewReminder>) -> Reply {
    large(site.gateway.schedule(&owner, filter.session()?, new).await?).await
}

pub async fn events(site: State, owner: Owner, Path(id): Path<TaskId>) -> Reply {
    let later = site.gateway.watch(&owner, &id).await?;
    let task = site.gateway.task(&owner, &id).await?;
    let snapshot = TaskEvent { change: TaskChange::Snapshot, task, permission: None, input_request: None };
    let overflowed = later.overflowed();
    let later = stream::unfold(later, async |mut later| Some((later.recv().await?, later)));
    let events = stream::iter([ServerEvent::Task(Arc::new(snapshot))]).chain(later).take_until(overflowed);
    Ok(Sse::new(events.map(|event| Event::default().json_data(event))).keep_alive(KeepAlive::default()).into_response())
}

pub async fn timeline(site: State, owner: Owner, Query(filter): Query<Filter>) -> Reply {
    let (session, tasks) = (filter.session()?, site.gateway.tasks(&owner).await?);
    let mut items: Vec<_> = tasks.iter().filter(|task| task.session_id == session).filter_map(InlineItem::of).collect();
    items.sort_by_key(|item| item.created_at);
    list("items", items).await
}

pub async fn history(site: State, Extension(owner): Owner, Query(filter): Query<Filter>) -> Reply {
    list("messages", site.gateway.history(owner, filter.session()?).await?).await
}

/// An answer may be repeated, but one that came too late must not look as if it had counted.
fn settled_as(wanted: QuestionStatus, question: Question) -> Reply {
    match question {
        _ if question.status() != wanted => {
            Err(Refusal::new(StatusCode::CONFLICT, "That request had already ended otherwise."))
        }
        Question::Permission(permission) => Ok(Json(permission).into_response()),
        Question::Input(request) => Ok(Json(request).into_response()),
    }
}

pub async fn decide(
    site: State,
    owner: Owner,
    Path(id): Path<QuestionId>,
    Body(answer): Body<PermissionAnswer>,
) -> Reply {
    settled_as(answer.decision.into(), site.gateway.decide(&owner, &id, answer.decision).await?)
}

pub async fn provide_input(
    site: State,
    owner: Owner,
    Path(id): Path<QuestionId>,
    Body(answer): Body<InputAnswer>,
) -> Reply {
    settled_as(answer.action.into(), site.gateway.provide_input(&owner, &id, answer).await?)
}

pub async fn grants(site: State, owner: Owner) -> Reply {
    list("grants", site.gateway.grants(&owner, None).await?).await
}

pub async fn revoke(site: State, owner: Owner, Path(session): Path<SessionId>) -> Reply {
    list("grants", site.gateway.grants(&owner, Some(session)).await?).await
}

pub async fn suspension(site: State) -> Json<Suspension> {
    Json(site.gateway.suspension())
}

pub async fn hold_input(site: State, change: HoldChange, Body(request): Body<SuspendRequest>) -> Reply {
    match site.gateway.hold_input(change, request).await {
        Err(error) if error.error_code == ErrorCode::InvalidCall => {
            let refusal = json!({ "error": error.user_message, "code": "QWAUDIO_INPUT_OWNER_REQUIRED" });
            Ok((StatusCode::BAD_REQUEST, Json(refusal)).into_response())
        }
        held => Ok(Json(held?).into_response()),
    }
}

pub async fn tools(site: State) -> Json<Value> {
    Json(json!({ "servers": site.toolbox.report() }))
}

pub async fn actors(site: State, owner: Owner) -> Json<ActorTree> {
    let mut tree = site.gateway.actors().await;
    // An owner's id is half of their cookie, and no business of the others.
    for actor in tree.actors.iter_mut().filter(|actor| ["owner", "agent"].contains(&actor.kind.as_str())) {
        if actor.name != owner.as_str() {
            actor.name = "someone else".into();
        }
    }
    Json(tree)
}

pub async fn turns(site: State, owner: Owner) -> Reply {
    list("turns", site.gateway.turn_timings(&owner).await?).await
}

pub async fn crash(site: State, Path(id): Path<String>) -> Result<Json<Value>, Refusal> {
    let crashed = site.gateway.crash(&id).then(|| Json(json!({ "ok": true })));
    crashed.ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, "There is no such actor."))
}
