//! The variables that settings are read from, each with the place where it was set.

use std::{
    collections::BTreeMap,
    fmt,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use qwenaudio_protocol::text;

use crate::{
    ConfigError, Paths, Secret,
    kind::{Kind, Optional, Text},
    table::{self, Setting},
};

const MAX_FILE_BYTES: u64 = 1 << 20;

/// Command-line overrides, over process variables, over `config.env`.
///
/// An empty value counts as unset, and still hides the layers below it.
#[derive(Clone, Default)]
pub struct Environment {
    variables: BTreeMap<String, (String, Source)>,
    paths: Paths,
}

/// Where a value was set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    CommandLine,
    Process,
    File { path: PathBuf, line: u32 },
    Default,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CommandLine => f.write_str("from the command line"),
            Self::Process => f.write_str("from the environment"),
            Self::File { path, line } => write!(f, "{}, line {line}", path.display()),
            Self::Default => f.write_str("by default"),
        }
    }
}

/// A settings file, without its byte order mark.
pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    let content = io::read_to_string(File::open(path)?.take(MAX_FILE_BYTES + 1))?;
    if content.len() as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other("it is too large"));
    }
    Ok(content.trim_start_matches('\u{feff}').into())
}

impl Environment {
    /// Reads `config.env`, if there is one, from the folder that the variables name.
    pub fn load(
        process_vars: impl IntoIterator<Item = (String, String)>,
        overrides: impl IntoIterator<Item = (String, String)>,
    ) -> Result<Self, ConfigError> {
        let process_vars = process_vars.into_iter().map(|(name, value)| (name, (value, Source::Process)));
        let overrides = overrides.into_iter().map(|(name, value)| (name, (value, Source::CommandLine)));
        let above = Self { variables: process_vars.chain(overrides).collect(), ..Self::default() };
        let paths = Paths::locate(&above)?;
        let mut variables = Self::from_file(&paths.settings_file())?.variables;
        variables.extend(above.variables);
        Ok(Self { variables, paths })
    }

    /// The variables of one dotenv file, which need not exist.
    pub(crate) fn from_file(path: &Path) -> Result<Self, ConfigError> {
        let unreadable = |problem: String| ConfigError::Unreadable { path: path.into(), problem };
        let at = |line| Source::File { path: path.into(), line };
        let content = match read_text(path) {
            Ok(content) => content,
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            Err(error) => return Err(unreadable(error.to_string())),
        };
        // The parser would let a stray quote in a comment, as in `# KEY="old`, swallow the settings after it.
        let lines = content.split_inclusive(['\n', '\r']);
        let uncommented = lines.map(|line| match line.trim_start().starts_with('#') {
            true => line.trim_start_matches(|c| c != '\n' && c != '\r'),
            false => line,
        });
        let entries = dotenvor::parse_str(&uncommented.collect::<String>()).map_err(|error| match error {
            dotenvor::Error::Parse(error) => {
                ConfigError::Syntax { origin: at(error.line), problem: error.kind.to_string() }
            }
            error => unreadable(error.to_string()),
        })?;
        let variables = entries.into_iter().map(|entry| (entry.key, (entry.value, at(entry.line)))).collect();
        Ok(Self { variables, ..Self::default() })
    }

    pub fn paths(&self) -> &Paths {
        &self.paths
    }

    /// The trimmed value of any variable, unless it is empty.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(|(value, _)| value.trim()).filter(|value| !value.is_empty())
    }

    pub fn source(&self, name: &str) -> Source {
        self.variables.get(name).map_or(Source::Default, |(_, source)| source.clone())
    }

    /// Every name and value, as it was set.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.variables.iter().map(|(name, (value, _))| (name.as_str(), value.as_str()))
    }

    /// The value of a setting, or its default.
    pub fn read<K: Kind>(&self, setting: &Setting<K>) -> Result<K::Value, ConfigError> {
        let name = self.name_in_use(setting);
        let value = self.get(name).unwrap_or(setting.default);
        setting.kind.parse(value).ok_or_else(|| {
            let shown = text::line(&text::mask_secrets(value), 80);
            let found = if K::SECRET { "not valid".into() } else { format!("\"{shown}\"") };
            self.invalid(name, format!("is {found}. It must be {}", setting.kind.expected()))
        })
    }

    /// The absolute path that a setting names. A leading `~` is the home folder, since no shell reads `config.env`.
    pub fn path(&self, setting: &Setting<Optional<Text>>) -> Result<Option<PathBuf>, ConfigError> {
        let Some(written) = self.read(setting)?.map(PathBuf::from) else { return Ok(None) };
        let path = match (written.strip_prefix("~"), self.home()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => written,
        };
        let unusable = |error| self.invalid(self.name_in_use(setting), format!("is not a usable path: {error}"));
        std::path::absolute(path).map(Some).map_err(unusable)
    }

    pub fn home(&self) -> Option<&Path> {
        self.get("HOME").or(self.get("USERPROFILE")).map(Path::new)
    }

    /// An error about the variable `name`. `problem` goes on from its name: "is …. Use …".
    pub fn invalid(&self, name: &str, problem: impl Into<String>) -> ConfigError {
        ConfigError::Invalid { name: name.into(), origin: self.source(name), problem: problem.into() }
    }

    pub fn missing<K>(&self, setting: &Setting<K>, needed_by: impl Into<String>) -> ConfigError {
        let name = self.name_in_use(setting).into();
        ConfigError::Missing { name, needed_by: needed_by.into(), file: self.paths.settings_file() }
    }

    /// The values of our secret settings, and of other variables that are named like one: agents are given those.
    pub(crate) fn secrets(&self) -> Vec<Secret> {
        let is_secret = |name: &str| {
            ["_KEY", "_TOKEN", "_SECRET", "PASSWORD"].iter().any(|ending| name.ends_with(ending))
                || table::rows().any(|row| row.is_secret() && row.names().contains(&name))
        };
        let values = self.iter().filter(|(name, _)| is_secret(name)).map(|(_, value)| value.trim());
        values.map(Secret::new).filter(Secret::is_distinctive).collect()
    }

    fn name_in_use<K>(&self, setting: &Setting<K>) -> &'static str {
        setting.names.iter().find(|name| self.get(name).is_some()).unwrap_or(&setting.names[0])
    }
}

/// Names only: any value may be a secret.
impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.variables.keys()).finish()
    }
}
