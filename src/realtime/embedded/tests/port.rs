//! Through the port, with the real engines.

use std::sync::Arc;

use qwenaudio_protocol::{
    audio::Audio,
    realtime::{RealtimePort, Setup},
};
use tokio::sync::mpsc;

use super::{super::Embedded, *};

struct Link {
    commands: mpsc::Sender<Command>,
    events: mpsc::Receiver<Event>,
}

impl Link {
    fn open(voice: &Arc<Embedded>, medium: Medium) -> Self {
        let setup = Setup {
            medium,
            time_zone: "UTC".into(),
            locale: None,
            local_time: "2026-03-01T12:00:00Z".into(),
            agent: None,
            history: Vec::new(),
            active_tasks: Vec::new(),
            personal: Default::default(),
        };
        let ((commands, orders), (reports, events)) = (mpsc::channel(8), mpsc::channel(8));
        let voice = voice.clone();
        tokio::spawn(async move { eprintln!("closed: {:?}", voice.converse(setup, orders, reports).await) });
        Self { commands, events }
    }

    async fn until(&mut self, is_last: impl Fn(&Event) -> bool) -> Vec<Event> {
        let mut events = Vec::new();
        while !events.last().is_some_and(&is_last) {
            events.push(self.events.recv().await.expect("the connection stays open"));
        }
        events
    }
}

#[tokio::test]
async fn a_text_conversation_is_ready_without_models() {
    let mut link = Link::open(&Arc::new(Embedded::new()), Medium::Text);
    assert_eq!(link.events.recv().await, Some(Event::Ready));
    link.commands.send(Command::Tell(Fact::Typed { text: "Thanks".into(), files: Vec::new() })).await.unwrap();
    link.commands.send(Command::Respond(Purpose::Answer)).await.unwrap();
    let events = link.until(|event| matches!(event, Event::ResponseDone { .. })).await;
    assert!(matches!(&events[..], [_, Event::Text { delta, .. }, _] if delta == "You're welcome."), "{events:?}");
}

#[tokio::test]
async fn speech_becomes_work_even_if_the_microphone_is_muted_straight_after() {
    let voice = Arc::new(Embedded::new());
    let mut link = Link::open(&voice, Medium::Speech);
    let opening = link.until(|event| *event == Event::Ready).await;
    assert!(matches!(opening[0], Event::Preparing(_)));

    let (reports, mut second_opening) = mpsc::channel(1);
    let engines = voice.loader.engines(&reports).await.unwrap();
    assert!(second_opening.try_recv().is_err(), "the models were loaded again");

    let speech =
        engines.say("Please update the project documentation.".into(), voice.describe().input_sample_rate).await;
    tokio::time::pause();
    link.commands.send(Command::Audio(Audio::from_samples(speech.unwrap()))).await.unwrap();
    let events = link.until(|event| matches!(event, Event::ToolCall { .. })).await;
    let Some(Event::ToolCall { call: Ok(ToolCall::SpawnThinking { objective, .. }), .. }) = events.last() else {
        panic!("no work in {events:?}");
    };
    assert!(objective.contains("documentation"), "{objective}");
}
