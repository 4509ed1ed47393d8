//! Who a client is taken to be.

use std::{
    io::{self, Write},
    path::Path,
};

use qwenaudio_protocol::ids::OwnerId;

use crate::{ConfigError, Environment, Secret, paths::create_private, private_file, table};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Identity {
    /// Every client is this one person.
    Personal(OwnerId),
    /// Each browser is its own owner, known by a cookie that `secret` signs.
    Browser { secret: Secret },
}

#[derive(Clone, Copy)]
pub enum IdentityMode {
    Personal,
    Browser,
}

impl Identity {
    pub(crate) fn read(environment: &Environment) -> Result<Self, ConfigError> {
        Ok(match (environment.read(&table::IDENTITY_MODE)?, environment.read(&table::AUTH_SECRET)?) {
            (IdentityMode::Personal, _) => Self::Personal(environment.read(&table::PERSONAL_OWNER_ID)?.into()),
            (IdentityMode::Browser, Some(secret)) => Self::Browser { secret },
            (IdentityMode::Browser, None) => Self::Browser { secret: kept_secret(environment)? },
        })
    }
}

/// The secret in `state.env`, which is put there if it is not yet.
fn kept_secret(environment: &Environment) -> Result<Secret, ConfigError> {
    let path = environment.paths().state_file();
    if let Some(secret) = Environment::from_file(&path)?.read(&table::AUTH_SECRET)? {
        return Ok(secret);
    }
    create_private(&environment.paths().data_dir)?;
    append_new_secret(&path).map_err(|problem| ConfigError::Unwritable { path, problem })
}

fn append_new_secret(path: &Path) -> io::Result<Secret> {
    let mut random = [0; 32];
    getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;
    let secret: String = random.iter().map(|byte| format!("{byte:02x}")).collect();
    let mut file = private_file().create(true).append(true).open(path)?;
    // The file's last line may lack its line feed.
    file.write_all(format!("\n{}={secret}\n", table::AUTH_SECRET.names[0]).as_bytes())?;
    file.sync_all()?;
    Ok(Secret::new(secret))
}
