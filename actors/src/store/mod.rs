//! The store actor, the one writer of the database, and the typed records that go through it.

mod disk;

use std::sync::Arc;

use async_trait::async_trait;
pub use disk::Disk;
use serde::{Serialize, de::DeserializeOwned};

use crate::supervision::{Addr, Behavior, Context, Fault, Gone, Kind, Reply};

/// An ordered map of bytes that survives the process.
#[async_trait]
pub trait Storage: Send + Sync + 'static {
    /// The entries whose keys start with `prefix`, in key order.
    async fn scan(&self, prefix: &str) -> Result<Vec<(String, Vec<u8>)>, StoreError>;

    async fn keys(&self, prefix: &str) -> Result<Vec<String>, StoreError>;

    /// All of `writes` or none. They are never reordered with earlier ones.
    async fn apply(&self, writes: Vec<Write>, durability: Durability) -> Result<(), StoreError>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Durability {
    /// On the disk: it survives a power cut, as does all that was written before.
    Synced,
    /// With the operating system: it survives the process.
    Written,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum StoreError {
    #[error("The store could not be read or written: {0}. Check the free space and permissions of its folder.")]
    Io(String),
    #[error("The store was written by a newer qwenaudio. Upgrade to open it; nothing in it was changed.")]
    Newer,
    #[error("A stored {table} record cannot be read: {problem}.")]
    Unreadable { table: &'static str, problem: String },
    #[error(transparent)]
    Gone(#[from] Gone),
}

/// A value with a table of its own. On disk it is its version, one byte, and then JSON.
pub trait Record: Serialize + DeserializeOwned + Send + Sync + 'static {
    const TABLE: &'static str;
    /// Raise it, and implement [`Record::migrate`], for any change that older JSON cannot be read as.
    const VERSION: u8 = 1;

    fn migrate(version: u8, _json: &[u8]) -> Result<Self, String> {
        Err(format!("version {version} is unknown"))
    }
}

/// Encodes a record. It is called by the storage, off the thread that carries audio.
pub type Encoder = Arc<dyn Fn() -> Result<Vec<u8>, StoreError> + Send + Sync>;

#[derive(Clone)]
pub struct Write {
    pub key: String,
    /// None deletes.
    pub value: Option<Encoder>,
}

/// Ends each part of a key, so that no owner's prefix is another's. Names are checked for control characters.
const SEPARATOR: char = '\0';

fn key<R: Record>(path: &[&str]) -> String {
    [R::TABLE].iter().chain(path).flat_map(|part| part.chars().chain([SEPARATOR])).collect()
}

impl Write {
    pub fn put<R: Record>(path: &[&str], record: R) -> Self {
        let encode = move || {
            let mut bytes = vec![R::VERSION];
            serde_json::to_writer(&mut bytes, &record).map_err(|error| StoreError::Io(error.to_string()))?;
            Ok(bytes)
        };
        Self { key: key::<R>(path), value: Some(Arc::new(encode)) }
    }

    pub fn delete<R: Record>(path: &[&str]) -> Self {
        Self { key: key::<R>(path), value: None }
    }
}

fn decode<R: Record>(bytes: &[u8]) -> Result<R, StoreError> {
    match bytes.split_first() {
        Some((&version, _)) if version > R::VERSION => return Err(StoreError::Newer),
        Some((&version, json)) if version < R::VERSION => R::migrate(version, json),
        Some((_, json)) => serde_json::from_slice(json).map_err(|error| error.to_string()),
        None => Err("it is empty".into()),
    }
    .map_err(|problem| StoreError::Unreadable { table: R::TABLE, problem })
}

type Answer<T> = Reply<Result<T, StoreError>>;

pub enum StoreMsg {
    Scan(String, Answer<Vec<(String, Vec<u8>)>>),
    Keys(String, Answer<Vec<String>>),
    Apply(Vec<Write>, Durability, Answer<()>),
}

/// The store's address. Each call is sent at once, so a read sees every write that was called before it.
#[derive(Clone)]
pub struct Store(Addr<StoreMsg>);

impl Store {
    pub fn start<B: Behavior>(ctx: &mut Context<B>, storage: Arc<dyn Storage>) -> Self {
        Self(ctx.supervise("store", move || StoreActor { storage: storage.clone(), synced: 0 }))
    }

    /// The records at or below `path`, in key order.
    pub fn load<R: Record>(&self, path: &[&str]) -> impl Future<Output = Result<Vec<R>, StoreError>> + use<R> {
        let prefix = key::<R>(path);
        let entries = self.0.ask(move |reply| StoreMsg::Scan(prefix.clone(), reply));
        async { entries.await??.iter().map(|(_, bytes)| decode(bytes)).collect() }
    }

    pub async fn get<R: Record>(&self, path: &[&str]) -> Result<Option<R>, StoreError> {
        Ok(self.load(path).await?.pop())
    }

    /// The whole paths of the records at or below `path`, in key order.
    pub async fn paths<R: Record>(&self, path: &[&str]) -> Result<Vec<Vec<String>>, StoreError> {
        let prefix = key::<R>(path);
        let keys = self.0.ask(move |reply| StoreMsg::Keys(prefix.clone(), reply)).await??;
        Ok(keys.iter().map(|key| key.split_terminator(SEPARATOR).skip(1).map(Into::into).collect()).collect())
    }

    pub fn commit(
        &self,
        writes: Vec<Write>,
        durability: Durability,
    ) -> impl Future<Output = Result<(), StoreError>> + use<> {
        let applied = self.0.ask(move |reply| StoreMsg::Apply(writes.clone(), durability, reply));
        async { applied.await? }
    }
}

struct StoreActor {
    storage: Arc<dyn Storage>,
    synced: u64,
}

impl Behavior for StoreActor {
    type Msg = StoreMsg;
    const KIND: Kind = Kind::Store;

    async fn handle(&mut self, msg: StoreMsg, _: &mut Context<Self>) -> Result<(), Fault> {
        match msg {
            StoreMsg::Scan(prefix, reply) => drop(reply.send(self.storage.scan(&prefix).await)),
            StoreMsg::Keys(prefix, reply) => drop(reply.send(self.storage.keys(&prefix).await)),
            StoreMsg::Apply(writes, durability, reply) => {
                let applied = self.storage.apply(writes, durability).await;
                match &applied {
                    Ok(()) => self.synced += u64::from(durability == Durability::Synced),
                    Err(error) => tracing::error!(%error, "a write failed"),
                }
                let _ = reply.send(applied);
            }
        }
        Ok(())
    }

    fn summary(&self) -> String {
        format!("{} synced writes", self.synced)
    }
}
