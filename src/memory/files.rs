//! The persona and the memory documents as plain files, which people edit too.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, Read, Write},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use async_trait::async_trait;
use qwenaudio_actors::{AuditEntry, Documents};
use qwenaudio_config::{Identity, MemorySettings, Settings, private_file, prompt};
use qwenaudio_protocol::{ids::OwnerId, memory::Document};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

const MAX_FILE_BYTES: u64 = 256 << 10;
/// Then it becomes the one earlier file that is kept.
const MAX_AUDIT_BYTES: u64 = 4 << 20;
const BOM: &str = "\u{feff}";

pub struct Files {
    settings: MemorySettings,
    /// Whose documents lie beside the settings.
    personal: Option<OwnerId>,
}

impl Files {
    /// Writes the templates of the files that are missing, so that there is something to edit.
    pub fn open(settings: &Settings) -> Self {
        let personal = if let Identity::Personal(owner) = &settings.identity { Some(owner.clone()) } else { None };
        let files = Self { settings: settings.memory.clone(), personal };
        let own =
            files.personal.iter().flat_map(|owner| Document::ALL.map(|it| (files.path(owner, it), prompt::blank(it))));
        for (path, template) in own.chain([(files.settings.persona.clone(), prompt::PERSONA)]) {
            // A missing file reads as its template, and the first change says why it cannot be written.
            let _ = private_file()
                .append(true)
                .create_new(true)
                .open(path)
                .and_then(|mut file| file.write_all(template.as_bytes()));
        }
        files
    }

    fn path(&self, owner: &OwnerId, document: Document) -> PathBuf {
        match (self.personal.as_ref() == Some(owner), document) {
            (true, Document::User) => self.settings.user.clone(),
            (true, Document::Memory) => self.settings.memory.clone(),
            (false, _) => {
                let folder = format!("{:.16x}", Sha256::digest(owner.as_str()));
                self.settings.others.join(folder).join(document.file_name())
            }
        }
    }
}

/// Does `work` away from the thread that carries audio. Only the file's name is told, since a voice may say it.
async fn on_disk<T: Send + 'static>(
    path: PathBuf,
    work: impl FnOnce(&Path) -> io::Result<T> + Send + 'static,
) -> Result<T, String> {
    let name = path.file_name().unwrap_or_default().display().to_string();
    let done = tokio::task::spawn_blocking(move || work(&path)).await.unwrap_or_else(|error| Err(error.into()));
    done.map_err(|error| match error.kind() {
        io::ErrorKind::InvalidData => format!("{name} is not UTF-8 text. Save it again as UTF-8."),
        io::ErrorKind::FileTooLarge => format!("{name} is over {} KiB. Shorten it.", MAX_FILE_BYTES >> 10),
        _ => format!("{name} cannot be used: {error}. Check its permissions and the free space."),
    })
}

fn as_saved(path: &Path, template: &str) -> io::Result<String> {
    match File::open(path) {
        Ok(file) if file.metadata()?.len() > MAX_FILE_BYTES => Err(io::ErrorKind::FileTooLarge.into()),
        Ok(file) => io::read_to_string(file.take(2 * MAX_FILE_BYTES)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(template.into()),
        Err(error) => Err(error),
    }
}

fn plain(saved: &str) -> String {
    saved.trim_start_matches(BOM).replace("\r\n", "\n").replace('\r', "\n")
}

/// `text` with the byte order mark and line ends that the user's editor gave `saved`.
fn styled_like(saved: &str, text: &str) -> String {
    let mark = if saved.starts_with(BOM) { BOM } else { "" };
    format!("{mark}{}", text.replace('\n', if saved.contains("\r\n") { "\r\n" } else { "\n" }))
}

fn swap(path: &Path, template: &str, before: &str, after: &str) -> io::Result<bool> {
    // A link, as from a repository of dotfiles, stays a link.
    let path = &if path.exists() { path.canonicalize()? } else { path.to_owned() };
    let parent = path.parent().ok_or(io::ErrorKind::IsADirectory)?;
    DirBuilder::new().recursive(true).mode(0o700).create(parent)?;
    // Gateways may share a data folder.
    let folder = File::open(parent)?;
    folder.lock()?;
    let saved = as_saved(path, template)?;
    let mut draft = NamedTempFile::new_in(parent)?;
    if let Ok(metadata) = path.metadata() {
        if metadata.permissions().readonly() {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        draft.as_file().set_permissions(metadata.permissions())?;
    }
    draft.write_all(styled_like(&saved, after).as_bytes())?;
    draft.as_file().sync_all()?;
    // An editor takes no lock, so the last look comes after all that is slow.
    if plain(&as_saved(path, template)?) != before {
        return Ok(false);
    }
    draft.persist(path)?;
    folder.sync_all().map(|()| true)
}

#[async_trait]
impl Documents for Files {
    async fn persona(&self) -> Result<String, String> {
        on_disk(self.settings.persona.clone(), |path| Ok(plain(&as_saved(path, prompt::PERSONA)?))).await
    }

    async fn read(&self, owner: &OwnerId, document: Document) -> Result<String, String> {
        on_disk(self.path(owner, document), move |path| Ok(plain(&as_saved(path, prompt::blank(document))?))).await
    }

    async fn swap(&self, owner: &OwnerId, document: Document, before: &str, after: &str) -> Result<bool, String> {
        let (before, after) = (before.to_owned(), after.to_owned());
        on_disk(self.path(owner, document), move |path| swap(path, prompt::blank(document), &before, &after)).await
    }

    async fn audit(&self, entry: AuditEntry) -> Result<(), String> {
        let append = move |path: &Path| {
            if path.metadata().is_ok_and(|metadata| metadata.len() > MAX_AUDIT_BYTES) {
                fs::rename(path, path.with_extension("jsonl.1"))?;
            }
            private_file()
                .append(true)
                .create(true)
                .open(path)?
                .write_all(format!("{}\n", serde_json::to_string(&entry)?).as_bytes())
        };
        on_disk(self.settings.audit.clone(), append).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_swap_keeps_the_link_and_the_style_and_yields_to_an_edit_by_hand() {
        let folder = tempfile::tempdir().unwrap();
        let (real, link) = (folder.path().join("real.md"), folder.path().join("MEMORY.md"));
        fs::write(&real, "\u{feff}- a\r\n").unwrap();
        std::os::unix::fs::symlink(&real, &link).unwrap();
        assert!(swap(&link, "", "- a\n", "- a\n- b\n").unwrap());
        assert!(!swap(&link, "", "- a\n", "- a\n- c\n").unwrap());
        assert_eq!(fs::read_to_string(real).unwrap(), "\u{feff}- a\r\n- b\r\n");
        assert!(link.is_symlink());
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 2, "a draft was left behind");
    }
}
