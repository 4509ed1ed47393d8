//! What can go wrong with an agent, in words that name the cause and the next step.

use qwenaudio_config::backend::BackendSettings;
use qwenaudio_protocol::{
    backend::{BackendError, CANCEL_TIMEOUT_MS, Health, HealthCode},
    text,
};

use super::{peer::CONTROL_TIMEOUT, wire::MAX_LINE_BYTES};

/// Each `String` is already bounded and masked.
#[derive(Clone, Debug, PartialEq)]
pub enum Trouble {
    NotInstalled,
    CannotStart(String),
    SlowStart,
    /// It did not answer a control call.
    Silent,
    OtherProtocol,
    NeedsLogin,
    /// It answered with an error.
    Refused(String),
    /// It does not offer the model or mode that was asked for.
    Unoffered {
        what: &'static str,
        wanted: String,
        offered: String,
    },
    Exited(String),
    CrashLoop(String),
    OverlongLine,
    /// No session that the owner may continue has this id.
    UnknownSession,
    /// A project's folder has permission rules that the running process cannot be given.
    OtherRules {
        folder: String,
        how: String,
    },
    /// The fault is the gateway's own, and these words say what to do.
    Gateway(String),
}

/// Text from an agent, made fit to quote.
pub fn quote(foreign: &str) -> String {
    text::line(&text::mask_secrets(&text::clip(foreign, 4000)), 400).trim_end_matches('.').to_owned()
}

impl Trouble {
    pub fn health(&self, settings: &BackendSettings) -> Health {
        let code = match self {
            Self::NotInstalled => HealthCode::NotInstalled,
            Self::SlowStart => HealthCode::Starting,
            Self::Silent => HealthCode::StartTimeout,
            Self::OtherProtocol => HealthCode::ProtocolMismatch,
            Self::NeedsLogin => HealthCode::AuthRequired,
            Self::Unoffered { .. } | Self::OtherRules { .. } => HealthCode::ConfigRequired,
            Self::Exited(_) | Self::CrashLoop(_) | Self::OverlongLine => HealthCode::ProcessExited,
            Self::CannotStart(_) | Self::Refused(_) | Self::UnknownSession | Self::Gateway(_) => {
                HealthCode::StartFailed
            }
        };
        Health { code, error: Some(self.words(settings)) }
    }

    pub fn error(&self, settings: &BackendSettings) -> BackendError {
        BackendError::Failed(self.words(settings))
    }

    pub fn words(&self, settings: &BackendSettings) -> String {
        let BackendSettings { label, profile, .. } = settings;
        let program = settings.program.display();
        let command = quote(&format!("{program} {}", settings.arguments.join(" ")));
        let look = format!("Run `{command}` in a terminal to see why.");
        let variable = profile.program_variables[0];
        match self {
            Self::NotInstalled => match profile.install {
                Some(install) => format!(
                    "{label} is not installed: `{program}` was not found. Run `{install}`, or set {variable} to its path."
                ),
                None => format!("{label} is not installed: `{program}` was not found. Set {variable} to its path."),
            },
            Self::CannotStart(why) => format!("{label} could not be started: {why}. {look}"),
            Self::SlowStart => format!("{label} is slow to start. If it stays so, run `{command}` in a terminal."),
            Self::Silent => format!("{label} did not answer within {} s. {look}", CONTROL_TIMEOUT.as_secs()),
            Self::OtherProtocol => match profile.install {
                Some(install) => format!("{label} does not speak ACP version 1. Update it with `{install}`."),
                None => format!("{label} does not speak ACP version 1. Check {variable} and ACP_ARGS."),
            },
            Self::NeedsLogin => match profile.login {
                Some(login) => format!("{label} needs you to sign in. Run `{login}` in a terminal, then ask again."),
                None => format!("{label} needs you to sign in. Do so with its own command, then ask again."),
            },
            Self::Refused(why) => format!("{label} reported an error: {why}. Mend that, then ask again."),
            Self::Unoffered { what, wanted, offered } => format!(
                "{label} would not use the {what} \"{wanted}\". It offers: {offered}. Change the setting in config.env, \
                 and restart the gateway."
            ),
            Self::Exited(how) => {
                format!(
                    "{label} stopped unexpectedly ({how}). Work that it had begun may be half done: check, then retry."
                )
            }
            Self::CrashLoop(how) => format!("{label} keeps stopping ({how}). {look}"),
            Self::OverlongLine => format!(
                "{label} sent a message of over {} MiB, and was stopped. Ask it to save large output in a file.",
                MAX_LINE_BYTES >> 20
            ),
            Self::UnknownSession => "There is no project session with that id. List the sessions, or start one.".into(),
            Self::OtherRules { folder, how } => format!(
                "That session was not opened, and its work must not be done another way. {label}'s settings in \
                 {folder} {how}, and the permission mode ask cannot honour that from this workspace. The user can \
                 start the gateway with `--workspace {folder}`, or move that setting to their global opencode.json."
            ),
            Self::Gateway(why) => why.clone(),
        }
    }
}

pub fn shutting_down() -> BackendError {
    BackendError::Failed("The gateway shut down before the work was done. Check what was done, then retry.".into())
}

pub fn ended_with_gateway() -> BackendError {
    let words = "The gateway restarted, and the agent's process ended with it. Check what was done, then retry.";
    BackendError::Failed(words.into())
}

pub fn lost_track() -> BackendError {
    let words = "A part of the gateway failed and lost track of the work, which is being stopped. \
                 Check what was done, then retry.";
    BackendError::Failed(words.into())
}

pub fn did_not_stop(label: &str) -> BackendError {
    BackendError::Failed(format!(
        "{label} did not stop within {} s of being cancelled. It is restarted as soon as it has no other work. \
         Check what it did meanwhile.",
        CANCEL_TIMEOUT_MS / 1000
    ))
}
