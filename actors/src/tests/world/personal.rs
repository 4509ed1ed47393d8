//! The ports of memory and of the user's own tools, each keeping what it was asked for the test to see.

use std::{collections::BTreeMap, sync::Arc};

use arc_swap::{ArcSwap, ArcSwapOption};
use async_trait::async_trait;
use qwenaudio_protocol::{
    external::{Approval, ExternalCall, ExternalTool, Policy},
    ids::OwnerId,
    memory::Document,
    tools::Manual,
};
use serde_json::json;

use super::{OWNER, pass};
use crate::{AuditEntry, Documents, Finding, TextModel, Toolbox};

fn push<T: Clone>(log: &ArcSwap<Vec<T>>, entry: T) {
    log.rcu(|log| [log.as_slice(), std::slice::from_ref(&entry)].concat());
}

#[derive(Default)]
pub struct FakeFiles {
    texts: ArcSwap<BTreeMap<(OwnerId, Document), String>>,
    /// What a person saves between the gateway's next reading and its writing.
    pub saved_meanwhile: ArcSwapOption<String>,
    pub audit: ArcSwap<Vec<Finding>>,
}

impl FakeFiles {
    pub fn text(&self, document: Document) -> String {
        self.texts.load().get(&(OWNER.into(), document)).cloned().unwrap_or_default()
    }

    pub fn save(&self, owner: &OwnerId, document: Document, text: &str) {
        let mut texts = BTreeMap::clone(&self.texts.load());
        texts.insert((owner.clone(), document), text.into());
        self.texts.store(Arc::new(texts));
    }
}

#[async_trait]
impl Documents for FakeFiles {
    async fn persona(&self) -> Result<String, String> {
        Ok("Be brief. <!-- for people -->".into())
    }

    async fn read(&self, owner: &OwnerId, document: Document) -> Result<String, String> {
        let text = self.texts.load().get(&(owner.clone(), document)).cloned();
        tokio::task::yield_now().await;
        Ok(text.unwrap_or_default())
    }

    async fn swap(&self, owner: &OwnerId, document: Document, before: &str, after: &str) -> Result<bool, String> {
        if let Some(text) = self.saved_meanwhile.swap(None) {
            self.save(owner, document, &text);
        }
        let is_as_read = self.read(owner, document).await? == before;
        if is_as_read {
            self.save(owner, document, after);
        }
        Ok(is_as_read)
    }

    async fn audit(&self, entry: AuditEntry) -> Result<(), String> {
        push(&self.audit, entry.finding);
        Ok(())
    }
}

#[derive(Default)]
pub struct FakeModel {
    /// Without one, it never answers.
    pub answer: ArcSwapOption<String>,
    pub inputs: ArcSwap<Vec<String>>,
}

#[async_trait]
impl TextModel for FakeModel {
    async fn complete(&self, _: &str, input: &str) -> Result<String, String> {
        push(&self.inputs, input.into());
        match self.answer.load_full() {
            Some(answer) => Ok(answer.to_string()),
            None => std::future::pending().await,
        }
    }
}

/// `mcp__home__look` needs no approval, and `mcp__home__switch` does. Each gives back `text` after `ms`.
#[derive(Default)]
pub struct FakeTools {
    pub calls: ArcSwap<Vec<ExternalCall>>,
}

#[async_trait]
impl Toolbox for FakeTools {
    fn tools(&self) -> Vec<ExternalTool> {
        let properties = json!({"text": {"type": "string"}, "ms": {"type": "integer"}});
        let parameters = json!({"properties": properties, "required": ["text"], "additionalProperties": false});
        let tool = |(name, approval)| ExternalTool {
            manual: Manual {
                name: format!("mcp__home__{name}"),
                description: String::new(),
                parameters: parameters.clone(),
            },
            label: format!("{name} of home"),
            policy: Policy { approval, timeout_ms: 900, max_result_bytes: 64, max_calls_per_turn: 2 },
        };
        [("look", Approval::None), ("switch", Approval::Ask)].map(tool).into()
    }

    async fn started(&self) {}

    async fn call(&self, call: &ExternalCall) -> Result<String, String> {
        push(&self.calls, call.clone());
        if let Some(ms) = call.arguments.get("ms") {
            pass(ms.as_u64().unwrap()).await;
        }
        Ok(call.arguments["text"].as_str().unwrap().into())
    }
}
