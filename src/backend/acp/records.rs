//! What outlives a process: whose session is whose, and results that await their last step.

use std::path::{Path, PathBuf};

use agent_client_protocol::v1::schema::SessionId;
use qwenaudio_actors::store::{Durability, Record, Store, StoreError, Write};
use qwenaudio_protocol::{
    Millis,
    backend::{Outcome, TaskRef},
    ids::OwnerId,
    task::Artifact,
};
use serde::{Deserialize, Serialize};

use super::trouble::Trouble;

const MAX_PER_OWNER: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Takes an owner's requests, and is resumed for as long as the agent remembers it.
    Coordinator,
    /// Takes them while the coordinator is stuck in a turn.
    StandIn,
    Project,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Coordinator => "coordinator",
            Self::StandIn => "stand-in",
            Self::Project => "project",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SessionRecord {
    pub id: SessionId,
    pub owner: OwnerId,
    pub role: Role,
    pub directory: PathBuf,
    pub title: String,
    pub opened_at: Millis,
}

impl Record for SessionRecord {
    const TABLE: &'static str = "acp_session";
}

/// A project's result, kept until the coordinator has put it into words.
#[derive(Serialize, Deserialize)]
struct ProjectResult {
    content: String,
    artifacts: Vec<Artifact>,
}

impl Record for ProjectResult {
    const TABLE: &'static str = "acp_project_result";
}

pub struct Records {
    store: Store,
    /// One agent's session ids mean nothing to another.
    agent: &'static str,
}

fn unstored(error: StoreError) -> Trouble {
    Trouble::Gateway(error.to_string())
}

fn path_of(task: &TaskRef) -> [&str; 2] {
    [task.owner.as_str(), task.id.as_str()]
}

impl Records {
    pub fn new(store: Store, agent: &'static str) -> Self {
        Self { store, agent }
    }

    /// Every owner's, the last opened first.
    pub async fn sessions(&self) -> Result<Vec<SessionRecord>, Trouble> {
        let mut sessions = self.store.load::<SessionRecord>(&[self.agent]).await.map_err(unstored)?;
        sessions.sort_by_key(|session| std::cmp::Reverse(session.opened_at));
        Ok(sessions)
    }

    /// A session belongs to the folder in which it began, so each workspace has its own coordinator.
    pub async fn coordinator(&self, owner: &OwnerId, workspace: &Path) -> Result<Option<SessionId>, Trouble> {
        let mut sessions = self.sessions().await?.into_iter();
        let found = sessions.find(|s| s.role == Role::Coordinator && s.owner == *owner && s.directory == workspace);
        Ok(found.map(|session| session.id))
    }

    pub async fn remember(&self, session: SessionRecord) -> Result<(), Trouble> {
        // The id is the agent's text, and a key must hold no control character.
        let key = |session: &SessionRecord| session.id.0.escape_debug().to_string();
        let sessions = self.sessions().await?;
        // Counted apart, so that no number of projects pushes a coordinator out.
        let is_alike = |old: &SessionRecord| (old.role == Role::Coordinator) == (session.role == Role::Coordinator);
        let own = sessions.iter().filter(|old| old.owner == session.owner && is_alike(old));
        let pruned = own.skip(MAX_PER_OWNER).map(|old| Write::delete::<SessionRecord>(&[self.agent, &key(old)]));
        let writes = pruned.chain([Write::put(&[self.agent, &key(&session)], session.clone())]).collect();
        self.store.commit(writes, Durability::Written).await.map_err(unstored)
    }

    /// The write is queued at once; the store logs a failure, which costs only this safety net.
    pub fn keep_result(&self, task: &TaskRef, Outcome { content, artifacts }: Outcome) {
        let write = Write::put(&path_of(task), ProjectResult { content, artifacts });
        drop(self.store.commit(vec![write], Durability::Written));
    }

    pub fn forget_result(&self, task: &TaskRef) {
        drop(self.store.commit(vec![Write::delete::<ProjectResult>(&path_of(task))], Durability::Written));
    }

    pub async fn result(&self, task: &TaskRef) -> Option<Outcome> {
        let ProjectResult { content, artifacts } = self.store.get(&path_of(task)).await.ok()??;
        Some(Outcome { content, artifacts })
    }

    pub async fn take_result(&self, task: &TaskRef) -> Option<Outcome> {
        self.result(task).await.inspect(|_| self.forget_result(task))
    }
}
