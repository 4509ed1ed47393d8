//! Model files, kept in the Hugging Face cache in the layout that every client of the Hub shares.

pub mod catalog;
mod derived;
mod download;
mod entry;

use std::{
    ffi::OsString,
    io,
    path::{Path, PathBuf},
};

pub use catalog::ModelFile;
use entry::Entry;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

#[derive(Debug, thiserror::Error)]
pub enum FetchError {
    #[error("There is no home folder for the voice models. Set HF_HOME to a folder for them.")]
    NoHome,
    #[error("{0} is not in the model cache, and HF_HUB_OFFLINE forbids downloading it. Unset that once.")]
    Offline(String),
    #[error(
        "Could not download {file}: {cause}. The embedded voice needs the network once: check the connection, \
         or set HF_ENDPOINT to a mirror."
    )]
    Network { file: String, cause: String },
    #[error("The model hub refused {file} with status {status}. Check HF_ENDPOINT.")]
    Refused { file: String, status: u16 },
    #[error("{0} was downloaded twice and failed its checksum both times. Check HF_ENDPOINT and any proxy.")]
    Corrupt(String),
    #[error("The disk that holds {0} is full. Free some space, or set HF_HOME to a folder on another disk.")]
    DiskFull(PathBuf),
    #[error("Could not write to {path}: {cause}. Set HF_HOME to a folder that you can write to.")]
    Disk { path: PathBuf, cause: io::Error },
}

impl FetchError {
    fn disk(path: &Path, cause: io::Error) -> Self {
        match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::DiskFull(path.into()),
            _ => Self::Disk { path: path.into(), cause },
        }
    }
}

/// Bytes of the files that were missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub done: u64,
    pub total: u64,
}

impl Progress {
    pub fn percent(self) -> u64 {
        self.done * 100 / self.total.max(1)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Cache {
    pub folder: PathBuf,
    /// The hub's address; `None` forbids downloads.
    pub endpoint: Option<String>,
}

impl Cache {
    /// Honours `HF_HUB_CACHE`, `HF_HOME`, `XDG_CACHE_HOME`, `HF_ENDPOINT` and `HF_HUB_OFFLINE`.
    pub fn from_env() -> Result<Self, FetchError> {
        Self::from_variables(|name| std::env::var_os(name), std::env::home_dir())
    }

    fn from_variables(variable: impl Fn(&str) -> Option<OsString>, home: Option<PathBuf>) -> Result<Self, FetchError> {
        let text = |name| variable(name)?.into_string().ok().filter(|value| !value.is_empty());
        let path = |name| {
            let path = PathBuf::from(variable(name).filter(|value| !value.is_empty())?);
            match path.strip_prefix("~") {
                Ok(rest) => Some(home.as_ref()?.join(rest)),
                Err(_) => Some(path),
            }
        };
        let folder = path("HF_HUB_CACHE")
            .or_else(|| Some(path("HF_HOME")?.join("hub")))
            .or_else(|| Some(path("XDG_CACHE_HOME")?.join("huggingface/hub")))
            .or_else(|| Some(home.as_ref()?.join(".cache/huggingface/hub")))
            .ok_or(FetchError::NoHome)?;
        let offline =
            text("HF_HUB_OFFLINE").is_some_and(|on| matches!(&*on.to_lowercase(), "1" | "on" | "yes" | "true"));
        let endpoint = (!offline).then(|| text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()));
        Ok(Self { folder, endpoint })
    }

    /// The paths of `files`, after downloading those that are missing or damaged. Only then is the network used,
    /// `report` called and, if standard error is a terminal, a progress bar drawn.
    pub fn fetch<const N: usize>(
        &self,
        files: [ModelFile; N],
        mut report: impl FnMut(Progress),
    ) -> Result<[PathBuf; N], FetchError> {
        let entries = files.map(|file| Entry::new(&self.folder, file));
        let missing: Vec<_> = entries.iter().filter(|entry| !entry.is_ready()).collect();
        let total = missing.iter().map(|entry| entry.file.bytes).sum();
        let bar = progress_bar(total);
        let mut finished = 0;
        for entry in missing {
            let endpoint = self.endpoint.as_ref().ok_or_else(|| FetchError::Offline(entry.file.path.into()))?;
            let mut advance = |bytes| {
                bar.set_position(finished + bytes);
                report(Progress { done: finished + bytes, total });
            };
            advance(0);
            entry.install(|partial| download::complete(endpoint, &entry.file, partial, &mut advance))?;
            finished += entry.file.bytes;
        }
        Ok(entries.map(|entry| entry.snapshot))
    }
}

fn progress_bar(bytes: u64) -> ProgressBar {
    let template = "Downloading models {wide_bar} {decimal_bytes} of {decimal_total_bytes}, {eta} left";
    let style = ProgressStyle::with_template(template).expect("the template is well formed");
    if bytes == 0 {
        return ProgressBar::hidden();
    }
    ProgressBar::new(bytes).with_style(style).with_finish(ProgressFinish::AndClear)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache(variables: &[(&str, &str)]) -> Cache {
        let variable = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.into());
        Cache::from_variables(variable, Some("/home/me".into())).unwrap()
    }

    #[test]
    fn the_most_specific_variable_places_the_cache() {
        let variables = [("HF_HUB_CACHE", "/a"), ("HF_HOME", "~/b"), ("XDG_CACHE_HOME", "/c"), ("HF_HOME", "")];
        let folders = ["/a", "/home/me/b/hub", "/c/huggingface/hub", "/home/me/.cache/huggingface/hub"];
        for (first, folder) in folders.into_iter().enumerate() {
            assert_eq!(cache(&variables[first..]).folder, Path::new(folder));
        }
    }

    #[test]
    fn a_mirror_replaces_the_hub_and_offline_forbids_both() {
        let mirror = ("HF_ENDPOINT", "https://mirror.example");
        assert_eq!(cache(&[mirror, ("HF_HUB_OFFLINE", "0")]).endpoint.as_deref(), Some(mirror.1));
        assert_eq!(cache(&[mirror, ("HF_HUB_OFFLINE", "TRUE")]).endpoint, None);
    }
}
