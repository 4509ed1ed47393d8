//! The engines on threads of their own, so that an async caller never waits for a model.

use std::{collections::HashMap, ops::ControlFlow, sync::Arc, thread};

use futures::{
    FutureExt, Stream, StreamExt,
    channel::mpsc,
    future::ready,
    stream::{self, try_unfold},
};

use crate::{
    Error, Heard, Recogniser, SAMPLE_RATE, Synthesiser,
    chat::{Chat, Draft, Prompt, Size},
    hearing::{Detector, Frame},
    models::{Cache, Progress, catalog},
    worker::{Worker, crashed},
};

/// One copy of each model, for any number of conversations. Each engine takes its jobs in turn, and gives one up as
/// soon as its future or stream has been dropped.
pub struct Engines {
    detection: Worker<()>,
    recognition: Worker<Recogniser>,
    synthesis: Worker<Speaker>,
}

struct Speaker {
    synthesiser: Synthesiser,
    /// By text and sample rate.
    rehearsed: HashMap<(String, u32), Vec<i16>>,
}

impl Engines {
    /// Blocks while the models download and load.
    pub fn load(cache: &Cache, report: impl FnMut(Progress)) -> Result<Self, Error> {
        cache.fetch(catalog::EARS_AND_VOICE, report)?;
        let (recogniser, synthesiser) = thread::scope(|scope| {
            let recogniser = scope.spawn(|| {
                // Rules are compiled, and runs planned, on first use, which must not hold up a conversation.
                crate::router::prepare();
                let recogniser = Recogniser::load(cache)?;
                recogniser.recognise(&[], SAMPLE_RATE).map(|_| recogniser)
            });
            let synthesiser = Synthesiser::load(cache);
            (recogniser.join().unwrap_or_else(|_| Err(crashed("load its recogniser"))), synthesiser)
        });
        Ok(Self {
            detection: Worker::start("detect speech", ())?,
            recognition: Worker::start("recognise speech", recogniser?)?,
            synthesis: Worker::start("speak", Speaker { synthesiser: synthesiser?, rehearsed: HashMap::new() })?,
        })
    }

    /// [`Detector::push`]. The detector comes back with the frames.
    pub async fn detect(&self, mut detector: Detector, samples: Vec<i16>) -> Result<(Vec<Frame>, Detector), Error> {
        self.detection.run(move |(), _| Ok((detector.push(&samples), detector))).await
    }

    /// [`Recogniser::hear`], at [`SAMPLE_RATE`].
    pub async fn recognise(&self, samples: Vec<i16>, before: Heard) -> Result<Heard, Error> {
        self.recognition.run(move |ears, is_wanted| ears.hear(&samples, SAMPLE_RATE, &before, is_wanted)).await
    }

    /// [`Synthesiser::stream`]. Give it one of [`clauses`](crate::clauses) at a time, so that conversations take turns.
    pub fn say(&self, text: String, sample_rate: u32) -> impl Stream<Item = Result<Vec<i16>, Error>> {
        let (sender, pieces) = mpsc::unbounded();
        let job = self.synthesis.run(move |speaker, _| {
            let play = |piece| sender.unbounded_send(piece).map_or(ControlFlow::Break(()), ControlFlow::Continue);
            match speaker.rehearsed.get(&(text.trim().into(), sample_rate)) {
                Some(sound) => _ = play(sound.clone()),
                None => speaker.synthesiser.stream(&text, sample_rate, play)?,
            }
            Ok(())
        });
        let failure = job.into_stream().filter_map(|outcome| ready(outcome.err().map(Err)));
        stream::select(pieces.map(Ok), failure)
    }

    /// Keeps the sound of a fixed phrase, so that [`Self::say`] has it at once.
    pub async fn rehearse(&self, phrase: &'static str, sample_rate: u32) -> Result<(), Error> {
        let rehearse = move |speaker: &mut Speaker, _: &dyn Fn() -> bool| {
            let sound = speaker.synthesiser.say(phrase, sample_rate)?;
            speaker.rehearsed.insert((phrase.trim().into(), sample_rate), sound);
            Ok(())
        };
        self.synthesis.run(rehearse).await
    }
}

/// The chat model, which is apart from [`Engines`] because it is optional and takes longer to get.
pub struct ChatEngine(Worker<Chat>);

impl ChatEngine {
    /// [`Chat::load`].
    pub fn load(cache: &Cache, size: Size, report: impl FnMut(Progress)) -> Result<Self, Error> {
        Worker::start("chat", Chat::load(cache, size, report)?).map(Self)
    }

    /// The words of an answer. Nothing is worked out ahead of the reader, who can so leave the processor to speech.
    pub fn answer(self: Arc<Self>, prompt: Prompt) -> impl Stream<Item = Result<String, Error>> {
        try_unfold(None, move |draft: Option<Draft>| {
            let (engine, prompt) = (self.clone(), prompt.clone());
            let step = move |chat: &mut Chat, _: &dyn Fn() -> bool| {
                let mut draft = draft.unwrap_or_else(|| chat.begin(&prompt));
                Ok(chat.step(&mut draft).map(|words| (words, Some(draft))))
            };
            async move { engine.0.run(step).await }
        })
    }
}
