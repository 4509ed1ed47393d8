//! Settings, read from a `config.env` in a home of their own.

mod documentation;
mod file;
mod meaning;
mod personal;

use std::fs;

use tempfile::TempDir;

use crate::{ConfigError, Environment, Settings};

struct Home(TempDir);

fn pairs(variables: &[(&str, &str)]) -> Vec<(String, String)> {
    variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
}

impl Home {
    fn with(file: impl AsRef<[u8]>) -> Self {
        let home = TempDir::new().unwrap();
        fs::create_dir_all(home.path().join(".config/qwaudio")).unwrap();
        fs::write(home.path().join(".config/qwaudio/config.env"), file).unwrap();
        Self(home)
    }

    fn load(&self, process: &[(&str, &str)], overrides: &[(&str, &str)]) -> Result<Environment, ConfigError> {
        Environment::load(pairs(&[&[("HOME", self.0.path().to_str().unwrap())], process].concat()), pairs(overrides))
    }

    fn settings(&self) -> Result<Settings, ConfigError> {
        Settings::read(&self.load(&[], &[])?)
    }

    /// With the folder of `config.env` left out.
    fn shorten(&self, message: &str) -> String {
        message.replace(&format!("{}/", self.0.path().join(".config/qwaudio").display()), "")
    }
}

fn read(file: &str) -> Settings {
    Home::with(file).settings().unwrap()
}

fn refusal(file: impl AsRef<[u8]>) -> String {
    let home = Home::with(file);
    home.shorten(&home.settings().unwrap_err().to_string())
}
