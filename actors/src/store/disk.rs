//! [`Storage`] on sled. No other module knows of sled.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
};

use async_trait::async_trait;

use super::{Durability, Storage, StoreError, Write};

/// The layout of tables and keys. It is kept beside the database, so that a newer one is never even opened.
const FORMAT: u32 = 1;
const CACHE_BYTES: u64 = 2 << 20;

pub struct Disk(Arc<Database>);

struct Database {
    db: sled::Db,
    log: File,
    blobs: PathBuf,
    /// Sled names a blob by its position in the log.
    last_synced_blob: AtomicI64,
}

fn failed(error: impl ToString) -> StoreError {
    StoreError::Io(error.to_string())
}

impl Disk {
    /// Opens the store in `folder`, which is made if need be.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        fs::create_dir_all(folder).map_err(failed)?;
        let marker = folder.join("format");
        let format = match fs::read_to_string(&marker) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(failed(error)),
            read => read.ok().and_then(|text| text.trim().parse::<u32>().ok()),
        };
        if format.is_some_and(|format| format > FORMAT) {
            return Err(StoreError::Newer);
        }
        // Without its flusher, sled has no thread that wakes an idle machine.
        let db = sled::Config::new().path(folder).cache_capacity(CACHE_BYTES).flush_every_ms(None).open();
        let db = db.map_err(failed)?;
        if format.is_none() {
            fs::write(&marker, format!("{FORMAT}\n")).map_err(failed)?;
            sync(&folder.join("conf")).and_then(|()| sync(folder)).map_err(failed)?;
        }
        let log = File::open(folder.join("db")).map_err(failed)?;
        Ok(Self(Arc::new(Database { db, log, blobs: folder.join("blobs"), last_synced_blob: AtomicI64::new(-1) })))
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Database) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let database = self.0.clone();
        tokio::task::spawn_blocking(move || work(&database)).await.map_err(failed)?
    }

    async fn read<T: Send + 'static>(&self, prefix: &str, keep: fn(String, &[u8]) -> T) -> Result<Vec<T>, StoreError> {
        let prefix = prefix.to_owned();
        self.run(move |database| {
            let entries = database.db.scan_prefix(prefix).map(|entry| entry.map_err(failed));
            entries.map(|entry| entry.map(|(key, value)| keep(String::from_utf8_lossy(&key).into(), &value))).collect()
        })
        .await
    }
}

fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

impl Database {
    /// Sled's flush is `sync_file_range` on Linux, which a power cut undoes, and it never syncs the files in
    /// which it keeps large pages.
    fn sync(&self) -> io::Result<()> {
        let synced = self.last_synced_blob.load(Relaxed);
        let mut newest = synced;
        for blob in fs::read_dir(&self.blobs)? {
            let blob = blob?;
            let position = blob.file_name().to_str().and_then(|name| name.parse::<i64>().ok());
            if let Some(position) = position.filter(|position| *position > synced) {
                match sync(&blob.path()) {
                    Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                    _ => newest = newest.max(position),
                }
            }
        }
        if newest > synced {
            sync(&self.blobs)?;
            self.last_synced_blob.store(newest, Relaxed);
        }
        self.log.sync_data()
    }
}

#[async_trait]
impl Storage for Disk {
    async fn scan(&self, prefix: &str) -> Result<Vec<(String, Vec<u8>)>, StoreError> {
        self.read(prefix, |key, value| (key, value.to_vec())).await
    }

    async fn keys(&self, prefix: &str) -> Result<Vec<String>, StoreError> {
        self.read(prefix, |key, _| key).await
    }

    async fn apply(&self, writes: Vec<Write>, durability: Durability) -> Result<(), StoreError> {
        self.run(move |database| {
            let mut batch = sled::Batch::default();
            for Write { key, value } in writes {
                match value {
                    Some(encode) => batch.insert(key.as_bytes(), encode()?),
                    None => batch.remove(key.as_bytes()),
                }
            }
            database.db.apply_batch(batch).map_err(failed)?;
            database.db.flush().map_err(failed)?;
            if durability == Durability::Synced { database.sync().map_err(failed) } else { Ok(()) }
        })
        .await
    }
}
