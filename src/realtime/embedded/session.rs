//! Runs a conversation: carries its effects to the gateway and the models, and their answers back.

use std::{collections::VecDeque, convert::Infallible, time::Duration};

use futures::{
    FutureExt, Stream, StreamExt,
    future::{Fuse, FusedFuture, pending},
};
use qwenaudio_protocol::realtime::{Closed, Command, Event};
use qwenaudio_speech::{Engines, Heard, SAMPLE_RATE, hearing::Detector};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep_until},
};

use super::{
    conversation::{Conversation, Effect, Input},
    faculties::Faculties,
    listener::Patience,
};

/// A microphone that has sent nothing for this long has been muted, which counts as silence.
const MUTED_AFTER: Duration = Duration::from_millis(1500);
/// Enough to end any turn, after the detector has settled.
const MUTED_SAMPLES: usize = ((Patience::UNFINISHED.settle_ms + 500) * SAMPLE_RATE / 1000) as usize;

/// A text-only conversation has no `engines`.
pub async fn run(
    mut conversation: Conversation,
    faculties: &Faculties,
    engines: Option<&Engines>,
    mut commands: mpsc::Receiver<Command>,
    events: mpsc::Sender<Event>,
) -> Result<Infallible, Closed> {
    let mut detector = Detector::default();
    let mut muted_at = None;
    let mut heard = Heard::default();
    let mut recognition = Fuse::terminated();
    let (mut speech, mut thought) = (None, None);
    let mut effects = VecDeque::from([Effect::Emit(Event::Ready)]);
    loop {
        while let Some(effect) = effects.pop_front() {
            match (effect, engines) {
                (Effect::Emit(event), _) => events.send(event).await.map_err(|_| Closed::Expired)?,
                (Effect::Think(request), _) => match faculties.think(request) {
                    Ok(deltas) => thought = Some(deltas),
                    Err(excuse) => effects.extend(conversation.handle(Input::Excuse(excuse))),
                },
                (Effect::StopThinking, _) => thought = None,
                (Effect::Recognise(clip), Some(engines)) => {
                    recognition = faculties.recognise(engines, clip, heard.clone()).boxed().fuse();
                }
                (Effect::Say(text), Some(engines)) => speech = Some(faculties.say(engines, text).boxed()),
                (Effect::Hush, _) | (_, None) => (speech, thought) = (None, None),
            }
        }
        // Thinking waits while a clause is synthesised, which then has the processor to itself.
        let may_think = speech.is_none();
        let wakening = tokio::select! {
            biased;
            outcome = &mut recognition, if !recognition.is_terminated() => {
                let words = outcome.inspect(|newest| heard.clone_from(newest)).map(|newest| newest.text);
                Wakening::Input(Input::Recognised(words))
            }
            sound = next(&mut speech) => Wakening::Input(Input::Sound(sound)),
            command = commands.recv() => match command.ok_or(Closed::Expired)? {
                Command::Audio(audio) => {
                    muted_at = Some(Instant::now() + MUTED_AFTER);
                    Wakening::Sound(audio.samples())
                }
                command => Wakening::Input(Input::Command(command)),
            },
            delta = next(&mut thought), if may_think => Wakening::Input(Input::Thought(delta)),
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
        effects.extend(conversation.handle(input));
    }
}

enum Wakening {
    Input(Input),
    /// It has yet to pass the detector.
    Sound(Vec<i16>),
}

/// Never ready while there is no stream. One that has ended is taken away.
async fn next<S: Stream + Unpin>(slot: &mut Option<S>) -> Option<S::Item> {
    let Some(stream) = slot else { return pending().await };
    let item = stream.next().await;
    slot.take_if(|_| item.is_none());
    item
}
