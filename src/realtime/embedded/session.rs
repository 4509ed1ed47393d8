//! Runs a conversation: carries its effects to the gateway and the engines, and their answers back.

use std::{convert::Infallible, time::Duration};

use futures::{
    FutureExt,
    future::{Fuse, FusedFuture},
};
use qwenaudio_protocol::{
    audio::OUTPUT_SAMPLE_RATE,
    realtime::{Closed, Command, Event},
};
use qwenaudio_speech::{Engines, SAMPLE_RATE, hearing::Detector};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep_until},
};

use super::{
    conversation::{Conversation, Effect, Input},
    listener::LONGEST_WAIT_MS,
};

/// A microphone that has sent nothing for this long has been muted, which counts as silence.
const MUTED_AFTER: Duration = Duration::from_millis(1500);
/// Enough to end any turn, after the detector has settled.
const MUTED_SAMPLES: usize = ((LONGEST_WAIT_MS + 500) * SAMPLE_RATE / 1000) as usize;

/// A text-only conversation has no `engines`.
pub async fn run(
    mut conversation: Conversation,
    engines: Option<&Engines>,
    mut commands: mpsc::Receiver<Command>,
    events: mpsc::Sender<Event>,
) -> Result<Infallible, Closed> {
    let mut detector = Detector::default();
    let mut muted_at = None;
    let mut recognition = Fuse::terminated();
    let mut synthesis = Fuse::terminated();
    let mut effects = vec![Effect::Emit(Event::Ready)];
    loop {
        for effect in effects.drain(..) {
            match (effect, engines) {
                (Effect::Emit(event), _) => events.send(event).await.map_err(|_| Closed::Expired)?,
                (Effect::Recognise(clip), Some(engines)) => recognition = engines.recognise(clip).boxed().fuse(),
                (Effect::Say(text), Some(engines)) => synthesis = engines.say(text, OUTPUT_SAMPLE_RATE).boxed().fuse(),
                (Effect::Hush, _) | (_, None) => synthesis = Fuse::terminated(),
            }
        }
        let wakening = tokio::select! {
            biased;
            words = &mut recognition, if !recognition.is_terminated() => Wakening::Input(Input::Recognised(words)),
            command = commands.recv() => match command.ok_or(Closed::Expired)? {
                Command::Audio(audio) => {
                    muted_at = Some(Instant::now() + MUTED_AFTER);
                    Wakening::Sound(audio.samples())
                }
                command => Wakening::Input(Input::Command(command)),
            },
            sound = &mut synthesis, if !synthesis.is_terminated() => Wakening::Input(Input::Said(sound)),
            () = sleep_until(muted_at.unwrap_or_else(Instant::now)), if muted_at.is_some() => {
                muted_at = None;
                Wakening::Sound(vec![0; MUTED_SAMPLES])
            }
        };
        let input = match (wakening, engines) {
            (Wakening::Input(input), _) => input,
            (Wakening::Sound(_), None) => continue,
            (Wakening::Sound(samples), Some(engines)) => {
                let detected = engines.detect(detector, samples).await;
                let frames;
                (frames, detector) = detected.map_err(|error| Closed::Dropped(error.to_string()))?;
                Input::Frames(frames)
            }
        };
        effects = conversation.handle(input);
    }
}

enum Wakening {
    Input(Input),
    /// It has yet to pass the detector.
    Sound(Vec<i16>),
}
