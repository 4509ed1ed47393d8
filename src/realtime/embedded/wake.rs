//! Listens for the wake phrase with the local ears, whichever voice is in use.

use std::future::ready;

use async_trait::async_trait;
use qwenaudio_protocol::{
    audio::Audio,
    realtime::{Closed, WakePort},
};
use qwenaudio_speech::{
    Engines, Error, Heard,
    hearing::{Detector, Edge, Endpointer},
    router,
};
use tokio::sync::mpsc;

use super::Embedded;

/// A pause this long is not inside the phrase.
const BREAK_MS: u32 = 640;

#[async_trait]
impl WakePort for Embedded {
    fn phrase(&self) -> String {
        self.wake_phrase.clone()
    }

    async fn listen(&self, sample_rate: u32, microphone: mpsc::Receiver<Audio>) -> Result<(), String> {
        let engines = self.faculties.engines(|_| ready(())).await.map_err(|closed| match closed {
            Closed::Dropped(why) | Closed::Fatal(why) | Closed::ContentRefused(why) => why,
            Closed::Expired => "The gateway is stopping.".into(),
        })?;
        match hears(&engines, &self.wake_phrase, sample_rate, microphone).await {
            Ok(true) => Ok(()),
            Ok(false) => Err("The microphone has closed.".into()),
            Err(error) => Err(error.to_string()),
        }
    }
}

/// Always with the local recogniser: what is said near a sleeping session must not leave the machine.
async fn hears(
    engines: &Engines,
    phrase: &str,
    rate: u32,
    mut microphone: mpsc::Receiver<Audio>,
) -> Result<bool, Error> {
    let (mut detector, mut endpointer) = (Detector::at_rate(rate)?, Endpointer::default());
    while let Some(audio) = microphone.recv().await {
        let frames;
        (frames, detector) = engines.detect(detector, audio.samples()).await?;
        for frame in frames {
            let edge = endpointer.push(&frame);
            if edge == Some(Edge::Overran) || endpointer.paused_ms() >= Some(BREAK_MS) {
                endpointer.close();
            }
            if let Some(Edge::Clip(clip)) = edge
                && router::has_phrase(&engines.recognise(clip.samples, Heard::default()).await?.text, phrase)
            {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
