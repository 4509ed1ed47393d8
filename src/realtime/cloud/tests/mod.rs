//! The providers under test, and the values that tests share.

mod faults;
mod foreign_text;
mod mock;
mod openai_types;
mod races;
mod script;
pub mod server;
mod socket;
mod turns;

use qwenaudio_config::{Secret, voice::Hosted};
use qwenaudio_protocol::{
    question::{Category, Operation, Permission, Question, QuestionStatus},
    realtime::{Command, Fact, Medium, Setup},
    task::TaskStatus,
    tools::TaskBrief,
};

use super::Service;
use crate::realtime::{dashscope, openai, speech_to_speech};

const KEY: &str = "key-of-the-test-0123";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    Audio,
    Omni,
    OpenAi,
    SpeechToSpeech,
}

const DASHSCOPE: &[Vendor] = &[Vendor::Audio, Vendor::Omni];
const GA: &[Vendor] = &[Vendor::OpenAi, Vendor::SpeechToSpeech];
const ALL: &[Vendor] = &[Vendor::Audio, Vendor::Omni, Vendor::OpenAi, Vendor::SpeechToSpeech];

impl Vendor {
    fn service_at(self, url: &str) -> Service {
        let hosted = |model: &str, voice: Option<&str>| Hosted {
            url: url.parse().unwrap(),
            key: Secret::new(KEY),
            key_name: "THE_API_KEY",
            model: model.into(),
            voice: voice.map(Into::into),
        };
        match self {
            Self::Audio => dashscope::service(&hosted("qwen-audio-3.0-realtime-plus", None)),
            Self::Omni => dashscope::service(&hosted("qwen3.5-omni-plus-realtime", Some("Ethan"))),
            Self::OpenAi => openai::service(&hosted("gpt-realtime", Some("marin"))),
            Self::SpeechToSpeech => speech_to_speech::service(&url.parse().unwrap(), Some(&Secret::new(KEY))),
        }
    }

    /// For tests that open no socket.
    fn service(self) -> Service {
        self.service_at("ws://127.0.0.1/realtime")
    }
}

pub fn setup(medium: Medium) -> Setup {
    Setup {
        medium,
        time_zone: "Europe/Lisbon".into(),
        locale: Some("en-GB".into()),
        local_time: "2026-03-01T12:00:00+00:00".into(),
        agent: Some("OpenCode".into()),
        history: Vec::new(),
        active_tasks: Vec::new(),
        personal: Default::default(),
    }
}

pub fn typed(text: &str) -> Command {
    Command::Tell(Fact::Typed { text: text.into(), files: Vec::new() })
}

pub fn result(outcome: &str) -> TaskBrief {
    TaskBrief {
        task_id: "task_1".into(),
        task_status: TaskStatus::Completed,
        objective: "check the build".into(),
        elapsed_ms: 4000,
        timing: None,
        waiting_for: None,
        recent_updates: Vec::new(),
        outcome: Some(outcome.into()),
        artifacts: Vec::new(),
    }
}

pub fn permission(command: &str) -> Question {
    Question::Permission(Permission {
        id: "auth_1".into(),
        work_id: "task_1".into(),
        status: QuestionStatus::Pending,
        category: Category::Run,
        summary: command.into(),
        operation: Operation { title: "bash".into(), command: Some(command.into()), ..Operation::default() },
    })
}
