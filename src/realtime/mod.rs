//! Voices, each behind [`RealtimePort`].

mod cloud;
#[cfg(test)]
mod conformance;
mod dashscope;
pub mod embedded;
mod openai;
mod speech_to_speech;

use std::sync::Arc;

use cloud::Cloud;
use qwenaudio_config::{Settings, VoiceSettings};
use qwenaudio_protocol::realtime::RealtimePort;

/// The voice that the settings choose. Nothing is loaded or connected until its first conversation.
pub fn provider(settings: &Settings, embedded: Arc<embedded::Embedded>) -> Arc<dyn RealtimePort> {
    let service = match &settings.voice {
        VoiceSettings::Embedded => return embedded,
        VoiceSettings::DashScope(hosted) => dashscope::service(hosted),
        VoiceSettings::OpenAi(hosted) => openai::service(hosted),
        VoiceSettings::SpeechToSpeech { url, key } => speech_to_speech::service(url, key.as_ref()),
    };
    Arc::new(Cloud::new(service))
}
