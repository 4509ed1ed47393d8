//! The routes by which a person reads and edits their own notes and memory.

use axum::{Extension, Json, extract::Path};
use qwenaudio_protocol::{
    ids::OwnerId,
    memory::{Document, Draft},
    notes::{NotesAction, NotesCall, NotesOutput},
};
use serde::Deserialize;

use super::{
    Refusal, State,
    error::{Body, Query},
};

type Reply<T> = Result<Json<T>, Refusal>;

#[derive(Deserialize)]
pub struct Choice {
    list: Option<String>,
}

pub async fn notes(
    site: State,
    owner: Extension<OwnerId>,
    Query(Choice { list }): Query<Choice>,
) -> Reply<NotesOutput> {
    let action = if list.is_some() { NotesAction::Show } else { NotesAction::Lists };
    edit_notes(site, owner, Body(NotesCall { action, list, items: Vec::new() })).await
}

pub async fn edit_notes(site: State, owner: Extension<OwnerId>, Body(call): Body<NotesCall>) -> Reply<NotesOutput> {
    Ok(Json(site.gateway.notes(&owner, call).await?))
}

fn named(name: String) -> Result<Document, Refusal> {
    let unknown = |_| Refusal::new(axum::http::StatusCode::NOT_FOUND, "The documents are user and memory.");
    serde_json::from_value(name.into()).map_err(unknown)
}

pub async fn document(site: State, owner: Extension<OwnerId>, Path(name): Path<String>) -> Reply<Draft> {
    Ok(Json(site.gateway.document(&owner, named(name)?, None).await?))
}

pub async fn save_document(
    site: State,
    owner: Extension<OwnerId>,
    Path(name): Path<String>,
    Body(draft): Body<Draft>,
) -> Reply<Draft> {
    Ok(Json(site.gateway.document(&owner, named(name)?, Some(draft)).await?))
}
