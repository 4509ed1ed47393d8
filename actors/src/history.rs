//! The stored timeline of each conversation.

use std::{cmp::Reverse, collections::BTreeMap};

use qwenaudio_config::Limits;
use qwenaudio_protocol::{
    Millis,
    ids::{OwnerId, SessionId},
    text,
    wire::{HistoryMessage, Role},
};

use crate::{
    records::Said,
    store::{Durability, Store, StoreError, Write},
};

const MAX_MESSAGES: usize = 100;
const CONTEXT_MESSAGES: usize = 10;
const CONTEXT_CHARS: usize = 3500;
const CONTEXT_MESSAGE_CHARS: usize = 1000;

#[derive(Clone)]
pub(crate) struct History {
    pub store: Store,
    pub owner: OwnerId,
    pub session: SessionId,
}

impl History {
    fn path(&self) -> [&str; 2] {
        [self.owner.as_str(), self.session.as_str()]
    }

    fn put(&self, said: Said) -> Write {
        let (time, id) = (format!("{:015}", said.message.created_at), text::line(&said.message.id, 128));
        Write::put(&[self.owner.as_str(), self.session.as_str(), &time, &id], said)
    }

    /// Adds a message, or replaces it. It is sent to the store at once; the future only drops the oldest.
    pub fn record(&self, message: HistoryMessage) -> impl Future<Output = Result<(), StoreError>> + use<> {
        let written = self.store.commit(vec![self.put(Said { message, withheld: false })], Durability::Written);
        let history = self.clone();
        async move {
            written.await?;
            let paths = history.store.paths::<Said>(&history.path()).await?;
            delete(&history.store, paths.iter().rev().skip(MAX_MESSAGES)).await
        }
    }

    pub async fn messages(&self) -> Result<Vec<HistoryMessage>, StoreError> {
        Ok(self.store.load::<Said>(&self.path()).await?.into_iter().map(|said| said.message).collect())
    }

    /// What a new provider connection is told of the conversation so far.
    pub async fn context(&self) -> Result<Vec<(Role, String)>, StoreError> {
        let said = self.store.load::<Said>(&self.path()).await?;
        let mut room = CONTEXT_CHARS;
        let newest = said.iter().rev().filter(|said| !said.withheld).take(CONTEXT_MESSAGES).map_while(|said| {
            let content = text::excerpt(&said.message.content, CONTEXT_MESSAGE_CHARS).into_owned();
            room = room.checked_sub(content.chars().count())?;
            Some((said.message.role, content))
        });
        let mut context: Vec<_> = newest.collect();
        context.reverse();
        Ok(context)
    }

    /// Keeps the user's latest turn, and what followed it, out of every later context.
    pub async fn withhold_latest_turn(&self) -> Result<(), StoreError> {
        let said = self.store.load::<Said>(&self.path()).await?;
        let turn = said.iter().rposition(|said| !said.withheld && said.message.role == Role::User).unwrap_or(0);
        let writes = said.into_iter().skip(turn).map(|said| self.put(Said { withheld: true, ..said })).collect();
        self.store.commit(writes, Durability::Written).await
    }
}

async fn delete(store: &Store, paths: impl Iterator<Item = &Vec<String>>) -> Result<(), StoreError> {
    let delete = |path: &Vec<String>| Write::delete::<Said>(&path.iter().map(String::as_str).collect::<Vec<_>>());
    let writes: Vec<_> = paths.map(delete).collect();
    if writes.is_empty() { Ok(()) } else { store.commit(writes, Durability::Written).await }
}

/// Drops conversations that have been idle too long, and the idlest of too many.
pub(crate) async fn sweep(store: &Store, limits: &Limits, now: Millis) -> Result<(), StoreError> {
    let paths = store.paths::<Said>(&[]).await?;
    let mut last_said = BTreeMap::new();
    for path in &paths {
        if let [owner, session, time, _] = path.as_slice() {
            last_said.insert([owner, session], time.parse::<Millis>().unwrap_or(now));
        }
    }
    let mut live: Vec<_> = last_said.into_iter().filter(|(_, at)| at + limits.session_ttl_ms > now).collect();
    live.sort_by_key(|(_, at)| Reverse(*at));
    let kept: BTreeMap<_, _> = live.into_iter().take(limits.max_sessions).collect();
    let is_dropped = |path: &&Vec<String>| match path.as_slice() {
        [owner, session, ..] => !kept.contains_key(&[owner, session]),
        _ => false,
    };
    delete(store, paths.iter().filter(is_dropped)).await
}
