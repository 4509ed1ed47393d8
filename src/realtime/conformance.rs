//! What [`RealtimePort`] promises, checked in the same way for every provider: the cloud ones against their mocks,
//! and the embedded one with its real models.

use std::sync::{Arc, LazyLock};

use qwenaudio_protocol::{
    audio::{Audio, OUTPUT_SAMPLE_RATE},
    ids::ResponseId,
    realtime::{Command, Event, Fact, Medium, Purpose, RealtimePort, Refusal, ResponseEnd},
    tools::{ToolCall, ToolOutput},
};

use super::{
    cloud::tests::{
        Vendor, permission, result,
        server::{Link, mocked},
        typed,
    },
    embedded::Embedded,
};

type Voice = Arc<dyn RealtimePort>;

/// Shared, so that the models load once.
static EMBEDDED: LazyLock<Voice> = LazyLock::new(|| Arc::new(Embedded::new(&Default::default())));

macro_rules! for_every_provider {
    ($($case:ident),* $(,)?) => {$(
        mod $case {
            use super::*;
            for_every_provider!(@ $case, qwen_audio, mocked(Vendor::Audio).await);
            for_every_provider!(@ $case, qwen_omni, mocked(Vendor::Omni).await);
            for_every_provider!(@ $case, openai, mocked(Vendor::OpenAi).await);
            for_every_provider!(@ $case, speech_to_speech, mocked(Vendor::SpeechToSpeech).await);
            for_every_provider!(@ $case, embedded, EMBEDDED.clone());
        }
    )*};
    (@ $case:ident, $provider:ident, $voice:expr) => {
        #[tokio::test]
        async fn $provider() {
            $case(&$voice).await;
        }
    };
}

for_every_provider!(
    a_typed_turn_gets_text_and_no_audio,
    a_tool_is_called_and_its_output_told,
    results_and_questions_are_spoken_without_tools,
    a_cancelled_response_ends_and_the_talk_goes_on,
    speech_holds_the_floor_and_is_answered_unasked,
    response_ids_differ_between_connections,
);

/// One response, from its start to its end.
struct Reply {
    id: ResponseId,
    requested: bool,
    end: ResponseEnd,
    words: String,
    samples: Vec<i16>,
    calls: Vec<(qwenaudio_protocol::ids::CallId, ToolCall)>,
}

impl Reply {
    /// Fails on any event that is not part of that one response.
    fn of(events: &[Event]) -> Self {
        let [Event::ResponseStarted { response: id, requested }, body @ .., Event::ResponseDone { response, end }] =
            events
        else {
            panic!("not one response: {events:?}");
        };
        assert_eq!(id, response);
        let (mut words, mut samples, mut calls) = (String::new(), Vec::new(), Vec::new());
        for event in body {
            match event {
                Event::Text { response, delta } if response == id => words.push_str(delta),
                Event::Audio { response, audio } if response == id => samples.extend(audio.samples()),
                Event::ToolCall { response, id: call_id, call: Ok(call) } if response == id => {
                    calls.push((call_id.clone(), call.clone()));
                }
                stray => panic!("{stray:?} inside a response"),
            }
        }
        Self { id: id.clone(), requested: *requested, end: *end, words, samples, calls }
    }
}

fn ends_a_reply(event: &Event) -> bool {
    matches!(event, Event::ResponseDone { .. } | Event::Refused(_))
}

async fn ready(voice: &Voice, medium: Medium) -> Link {
    let mut link = Link::open(voice, medium);
    let opening = link.until(|event| !matches!(event, Event::Preparing(_))).await;
    assert_eq!(opening.last(), Some(&Event::Ready));
    link
}

async fn ask(link: &mut Link, first: Command, purpose: Purpose) -> Reply {
    link.send([first, Command::Respond(purpose)]).await;
    let reply = Reply::of(&link.until(ends_a_reply).await);
    assert!(reply.requested && reply.end == ResponseEnd::Completed);
    reply
}

async fn announce(link: &mut Link, outcome: &str) -> Reply {
    let tasks = vec![result(outcome)];
    ask(link, Command::Tell(Fact::Results(tasks.clone())), Purpose::Announce(tasks)).await
}

async fn a_typed_turn_gets_text_and_no_audio(voice: &Voice) {
    let reply = ask(&mut ready(voice, Medium::Text).await, typed("Thanks"), Purpose::Answer).await;
    assert!(!reply.words.is_empty() && reply.samples.is_empty() && reply.calls.is_empty());
}

async fn a_tool_is_called_and_its_output_told(voice: &Voice) {
    let mut link = ready(voice, Medium::Text).await;
    let calls = ask(&mut link, typed("What time is it?"), Purpose::Answer).await.calls;
    let [(call, ToolCall::GetCurrentTime {})] = &calls[..] else { panic!("{calls:?}") };
    let output = ToolOutput::Time {
        iso_utc: "2026-03-01T10:42:00Z".into(),
        local_time: "2026-03-01T10:42:00+00:00".into(),
        weekday: "Sunday".into(),
        time_zone: "Europe/Lisbon".into(),
        locale: "en-GB".into(),
    };
    let told = Command::Tell(Fact::ToolOutput { call: call.clone(), output });
    let words = ask(&mut link, told, Purpose::AfterTools).await.words;
    assert!(words.contains("10:42"), "{words}");
}

async fn results_and_questions_are_spoken_without_tools(voice: &Voice) {
    let mut link = ready(voice, Medium::Speech).await;
    let report = announce(&mut link, "What time it took was well spent.").await;
    link.send([Command::Heard { response: report.id.clone(), played_ms: 100 }]).await;
    let question = permission("git push");
    let asking = ask(&mut link, Command::Tell(Fact::Question(question.clone())), Purpose::Ask(question)).await;
    for (reply, words) in [(report, "well spent"), (asking, "git push")] {
        assert!(reply.words.contains(words), "{}", reply.words);
        assert!(!reply.samples.is_empty() && reply.calls.is_empty());
    }
}

async fn a_cancelled_response_ends_and_the_talk_goes_on(voice: &Voice) {
    let mut link = ready(voice, Medium::Speech).await;
    link.send([Command::Cancel, typed("Thanks"), Command::Respond(Purpose::Answer)]).await;
    let mut events = link.until(|event| matches!(event, Event::ResponseStarted { .. })).await;
    link.send([Command::Cancel]).await;
    events.extend(link.until(ends_a_reply).await);
    // It may have been complete before the cancel arrived.
    assert_ne!(Reply::of(&events).end, ResponseEnd::Failed);
    assert!(announce(&mut link, "It is green.").await.words.contains("green"));
}

async fn speech_holds_the_floor_and_is_answered_unasked(voice: &Voice) {
    // The voice supplies its own test speech, over another connection.
    let said = ask(&mut ready(voice, Medium::Speech).await, typed("Thanks"), Purpose::Answer).await.samples;
    let (from, to) = (OUTPUT_SAMPLE_RATE as usize, voice.describe().input_sample_rate as usize);
    let speech: Vec<_> = (0..said.len() * to / from).map(|place| said[place * from / to]).collect();
    let frames = |samples: &[i16]| {
        samples.chunks(to / 50).map(|frame| Command::Audio(Audio::from_samples(frame.to_vec()))).collect::<Vec<_>>()
    };
    let (beginning, rest) = speech.split_at(speech.len() * 2 / 3);

    let mut link = ready(voice, Medium::Speech).await;
    link.send(frames(beginning)).await;
    let Some(Event::SpeechStarted(utterance)) = link.events.recv().await else { panic!("no speech was noticed") };
    link.send([Command::Respond(Purpose::Resume)]).await;
    assert_eq!(link.until(ends_a_reply).await.last(), Some(&Event::Refused(Refusal::Busy)));

    link.send(frames(&[rest, &vec![0; 4 * to]].concat())).await;
    let mut events = link.until(ends_a_reply).await;
    events.retain(|event| !matches!(event, Event::PartialTranscript { .. }));
    assert_eq!(events[0], Event::SpeechStopped(utterance.clone()));
    assert!(matches!(&events[1], Event::Transcript { utterance: of, text } if *of == utterance && !text.is_empty()));
    assert!(!Reply::of(&events[2..]).requested);
}

async fn response_ids_differ_between_connections(voice: &Voice) {
    let first = announce(&mut ready(voice, Medium::Text).await, "Done.").await;
    let second = announce(&mut ready(voice, Medium::Text).await, "Done.").await;
    assert_ne!(first.id, second.id);
}
