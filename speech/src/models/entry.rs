//! One file's place in the cache: its blob, the snapshot that links to it, and its lock.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

use sha2::{Digest, Sha256};

use super::{FetchError, ModelFile};

pub struct Entry<'a> {
    pub file: ModelFile<'a>,
    pub snapshot: PathBuf,
    blob: PathBuf,
    /// The blob as seen from the snapshot's folder, so that the cache can be moved.
    link_target: PathBuf,
    lock: PathBuf,
}

impl<'a> Entry<'a> {
    pub fn new(cache: &Path, file: ModelFile<'a>) -> Self {
        let repository = format!("models--{}", file.repository.replace('/', "--"));
        let name = file.git_id.unwrap_or(file.sha256);
        let blob = Path::new("blobs").join(name);
        let snapshot = Path::new("snapshots").join(file.revision).join(file.path);
        let way_up: PathBuf = snapshot.iter().skip(1).map(|_| "..").collect();
        Self {
            file,
            snapshot: cache.join(&repository).join(snapshot),
            link_target: way_up.join(&blob),
            blob: cache.join(&repository).join(blob),
            lock: cache.join(".locks").join(repository).join(name).with_extension("lock"),
        }
    }

    pub fn is_ready(&self) -> bool {
        self.is_intact(&self.snapshot)
    }

    /// Puts the file in place, if no other process does so first. `download` completes a partial file.
    pub fn install(&self, mut download: impl FnMut(&Path) -> Result<(), FetchError>) -> Result<(), FetchError> {
        let _lock = self.lock().map_err(|cause| FetchError::disk(&self.lock, cause))?;
        if self.is_ready() {
            return Ok(());
        }
        // The second try starts from nothing, in case the first continued a damaged piece.
        if !(self.is_intact(&self.blob) || self.replace_blob(&mut download)? || self.replace_blob(&mut download)?) {
            return Err(FetchError::Corrupt(self.file.path.into()));
        }
        self.link().map_err(|cause| FetchError::disk(&self.snapshot, cause))
    }

    fn lock(&self) -> io::Result<File> {
        for folder in [&self.lock, &self.blob, &self.snapshot].into_iter().filter_map(|path| path.parent()) {
            fs::create_dir_all(folder)?;
        }
        let lock = File::create(&self.lock)?;
        lock.lock()?;
        Ok(lock)
    }

    /// Whether the download was sound. An unsound one is thrown away.
    fn replace_blob(&self, download: &mut impl FnMut(&Path) -> Result<(), FetchError>) -> Result<bool, FetchError> {
        let partial = self.blob.with_extension("incomplete");
        download(&partial)?;
        let sound = self.has_checksum(&partial);
        let moved = if sound { fs::rename(&partial, &self.blob) } else { fs::remove_file(&partial) };
        moved.map(|()| sound).map_err(|cause| FetchError::disk(&self.blob, cause))
    }

    fn link(&self) -> io::Result<()> {
        if self.snapshot.symlink_metadata().is_ok() {
            fs::remove_file(&self.snapshot)?;
        }
        #[cfg(unix)]
        if std::os::unix::fs::symlink(&self.link_target, &self.snapshot).is_ok() {
            return Ok(());
        }
        fs::copy(&self.blob, &self.snapshot).map(drop)
    }

    /// A file is hashed once, and again only after it has been written to.
    fn is_intact(&self, path: &Path) -> bool {
        let stamp = self.stamp(path);
        stamp.is_some() && (stamp == fs::read_to_string(self.stamp_path()).ok() || self.has_checksum(path))
    }

    fn has_checksum(&self, path: &Path) -> bool {
        let Some(stamp) = self.stamp(path) else { return false };
        let mut hash = Sha256::new();
        let read = File::open(path).and_then(|mut file| io::copy(&mut file, &mut hash));
        let matches = read.is_ok() && format!("{:x}", hash.finalize()) == self.file.sha256;
        // A read-only cache still works, at the price of hashing at each start.
        if matches && let Err(error) = fs::write(self.stamp_path(), stamp) {
            tracing::debug!(%error, "could not note that a model file was verified");
        }
        matches
    }

    /// When the file was last written, if it has the right size.
    fn stamp(&self, path: &Path) -> Option<String> {
        let metadata = fs::metadata(path).ok().filter(|metadata| metadata.len() == self.file.bytes)?;
        Some(metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_nanos().to_string())
    }

    /// Beside the lock, where no other client looks.
    fn stamp_path(&self) -> PathBuf {
        self.lock.with_extension("verified")
    }
}
