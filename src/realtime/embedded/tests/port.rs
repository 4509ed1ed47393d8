//! Through the port, with the real engines.

use std::sync::Arc;

use futures::TryStreamExt;
use qwenaudio_config::embedded::EmbeddedSettings;
use qwenaudio_protocol::{
    audio::Audio,
    realtime::{RealtimePort, Setup, WakePort},
};
use tokio::sync::mpsc;

use super::{super::Embedded, *};

pub fn setup(medium: Medium) -> Setup {
    Setup {
        medium,
        time_zone: "UTC".into(),
        locale: None,
        local_time: "2026-03-01T12:00:00Z".into(),
        agent: Some("Agent".into()),
        history: Vec::new(),
        active_tasks: Vec::new(),
        personal: Default::default(),
    }
}

pub struct Link {
    commands: mpsc::Sender<Command>,
    events: mpsc::Receiver<Event>,
}

impl Link {
    pub fn open(voice: &Arc<Embedded>, medium: Medium) -> Self {
        let setup = setup(medium);
        let ((commands, orders), (reports, events)) = (mpsc::channel(8), mpsc::channel(8));
        let voice = voice.clone();
        tokio::spawn(async move { eprintln!("closed: {:?}", voice.converse(setup, orders, reports).await) });
        Self { commands, events }
    }

    pub async fn send(&self, command: Command) {
        self.commands.send(command).await.unwrap();
    }

    pub async fn until(&mut self, is_last: impl Fn(&Event) -> bool) -> Vec<Event> {
        let mut events = Vec::new();
        while !events.last().is_some_and(&is_last) {
            events.push(self.events.recv().await.expect("the connection stays open"));
        }
        events
    }
}

#[tokio::test]
async fn a_text_conversation_is_ready_without_models() {
    let mut link = Link::open(&Arc::new(Embedded::new(&Default::default())), Medium::Text);
    assert_eq!(link.events.recv().await, Some(Event::Ready));
    link.commands.send(Command::Tell(Fact::Typed { text: "Thanks".into(), files: Vec::new() })).await.unwrap();
    link.commands.send(Command::Respond(Purpose::Answer)).await.unwrap();
    let events = link.until(|event| matches!(event, Event::ResponseDone { .. })).await;
    assert!(matches!(&events[..], [_, Event::Text { delta, .. }, _] if delta == "You're welcome."), "{events:?}");
}

#[tokio::test]
async fn speech_becomes_work_even_if_the_microphone_is_muted_straight_after() {
    let voice = Arc::new(Embedded::new(&Default::default()));
    let mut link = Link::open(&voice, Medium::Speech);
    let opening = link.until(|event| *event == Event::Ready).await;
    assert!(matches!(opening[0], Event::Preparing(_)));

    let engines = voice.faculties.engines(|_| async { panic!("the models were loaded again") }).await.unwrap();
    let speech = engines
        .say("Please update the project documentation.".into(), voice.describe().input_sample_rate)
        .try_concat()
        .await;
    tokio::time::pause();
    link.commands.send(Command::Audio(Audio::from_samples(speech.unwrap()))).await.unwrap();
    let events = link.until(|event| matches!(event, Event::ToolCall { .. })).await;
    let Some(Event::ToolCall { call: Ok(ToolCall::SpawnThinking { objective, .. }), .. }) = events.last() else {
        panic!("no work in {events:?}");
    };
    assert!(objective.contains("documentation"), "{objective}");
}

#[tokio::test]
async fn only_the_wake_phrase_wakes_at_any_providers_rate() {
    let voice =
        Embedded::new(&EmbeddedSettings { wake_phrase: Some("wake up assistant".into()), ..Default::default() });
    let engines = voice.faculties.engines(|_| async {}).await.unwrap();
    let cases = [
        ("Wake up, assistant.", 16_000, true),
        ("Wake up, assistant, are you there?", 24_000, true),
        ("My assistant is away.", 16_000, false),
    ];
    for (words, rate, wakes) in cases {
        let speech = engines.say(words.into(), rate).try_concat().await.unwrap();
        let (microphone, sound) = mpsc::channel(1);
        microphone.try_send(Audio::from_samples([speech, vec![0; rate as usize]].concat())).unwrap();
        drop(microphone);
        assert_eq!(voice.listen(rate, sound).await.is_ok(), wakes, "{words}");
    }
}
