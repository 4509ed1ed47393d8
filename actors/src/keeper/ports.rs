//! What memory needs of the world: files, and perhaps a text model.

use async_trait::async_trait;
use qwenaudio_protocol::{Millis, ids::OwnerId, memory::Document};
use serde::Serialize;

/// The Markdown files, which people edit too. Text has plain line feeds and no byte order mark, however it was
/// saved. Each error names the cause and the next step. No method may block its thread.
#[async_trait]
pub trait Documents: Send + Sync + 'static {
    async fn persona(&self) -> Result<String, String>;

    async fn read(&self, owner: &OwnerId, document: Document) -> Result<String, String>;

    /// Puts `after` in the place of `before`, whole and synced. False, with nothing written, if the document no
    /// longer reads as `before`.
    async fn swap(&self, owner: &OwnerId, document: Document, before: &str, after: &str) -> Result<bool, String>;

    async fn audit(&self, entry: AuditEntry) -> Result<(), String>;
}

#[async_trait]
pub trait TextModel: Send + Sync + 'static {
    /// One answer. The gateway ends the wait by dropping the future.
    async fn complete(&self, instructions: &str, input: &str) -> Result<String, String>;
}

/// What came of one of the extractor's proposals, or of a review that failed.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AuditEntry {
    pub at: Millis,
    pub owner: OwnerId,
    #[serde(flatten)]
    pub finding: Finding,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Finding {
    Applied {
        document: Document,
        content: String,
        replaced: Option<String>,
    },
    Unchanged {
        document: Document,
    },
    /// Without the text, which may be a secret.
    Rejected {
        document: Document,
        reason: String,
    },
    Failed {
        reason: String,
    },
}
