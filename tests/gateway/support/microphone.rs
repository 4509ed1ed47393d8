//! A person at a microphone: real speech in, and ears for what comes back.

use std::{collections::VecDeque, time::Duration};

use qwenaudio_protocol::audio::{Audio, OUTPUT_SAMPLE_RATE};
use qwenaudio_speech::{Recogniser, Synthesiser, models::Cache};
use serde_json::Value;
use tokio::{sync::mpsc, task::block_in_place};
use tokio_tungstenite::tungstenite::Message;

use super::{Peer, World};

const RATE: u32 = 16_000;
const FRAME: Duration = Duration::from_millis(20);
const FRAME_SAMPLES: usize = 320;

pub struct Person {
    pub client: Peer,
    mouth: Synthesiser,
    ears: Recogniser,
    microphone: mpsc::UnboundedSender<Vec<i16>>,
}

impl Person {
    pub async fn join(world: &World) -> Self {
        // First, so that the models are in the cache however long they take to download.
        let cache = Cache::from_env().unwrap();
        let (mouth, ears) = block_in_place(|| (Synthesiser::load(&cache).unwrap(), Recogniser::load(&cache).unwrap()));
        let mut client = world.client().await;
        assert_eq!(client.next("voice.ready").await["inputSampleRate"], RATE);
        let ((microphone, mut speech), socket) = (mpsc::unbounded_channel::<Vec<i16>>(), client.sender());
        tokio::spawn(async move {
            let (mut tick, mut queued) = (tokio::time::interval(FRAME), VecDeque::new());
            while !speech.is_closed() {
                tick.tick().await;
                queued.extend(speech.try_recv().unwrap_or_default());
                let frame = Audio::from_samples((0..FRAME_SAMPLES).map(|_| queued.pop_front().unwrap_or(0)));
                let _ = socket.send(Message::Binary(frame.pcm()));
            }
        });
        Self { client, mouth, ears, microphone }
    }

    /// After a breath, as a person would leave.
    pub fn say(&mut self, words: &str) {
        let speech = block_in_place(|| self.mouth.say(words, RATE).unwrap());
        self.microphone.send([vec![0; RATE as usize / 2], speech].concat()).unwrap();
    }

    /// Listens to the next reply of this origin that has sound, and gives what was recognised, in lower case.
    pub async fn hear(&mut self, origin: &str) -> String {
        let is_said = |event: &Value| event["type"] == "transcript.final" && event["origin"] == origin;
        let id = self.client.wait(origin, is_said).await["responseId"].take();
        self.client.wait("its end", |event| event["type"] == "audio.done" && event["responseId"] == id).await;
        let frames = self.client.seen().filter(|event| event["type"] == "audio.delta" && event["responseId"] == id);
        let sound = frames.flat_map(|frame| serde_json::from_value::<Audio>(frame["audio"].clone()).unwrap().samples());
        let sound: Vec<_> = sound.collect();
        block_in_place(|| self.ears.recognise(&sound, OUTPUT_SAMPLE_RATE).unwrap()).to_lowercase()
    }
}
