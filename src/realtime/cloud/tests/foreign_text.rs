//! Whatever users and agents write stays text, stays out of the instructions, and fits in a frame.

use proptest::prelude::*;
use qwenaudio_protocol::{
    audio::Audio,
    input::FileInfo,
    question::{InputMode, InputRequest},
    realtime::Purpose,
    tools::ToolOutput,
    wire::Role,
};
use serde_json::{Value, json};

use super::{
    super::{Effects, frame::string, render, session::Session},
    script::{Player, Step},
    *,
};

/// The frames of a connection in which `text` is in every place that foreign text can be.
fn frames_with(text: &str) -> Vec<Value> {
    let task = TaskBrief {
        objective: text.into(),
        timing: None,
        waiting_for: Some(text.into()),
        recent_updates: vec![text.into()],
        artifacts: vec![text.into()],
        ..result(text)
    };
    let setup = Setup {
        time_zone: text.into(),
        locale: Some(text.into()),
        agent: Some(text.into()),
        history: vec![(Role::User, text.into()), (Role::Assistant, text.into())],
        active_tasks: vec![task.clone()],
        ..setup(Medium::Speech)
    };
    let files = vec![FileInfo { id: "input_1".into(), name: text.into(), mime: text.into(), bytes: 1 }];
    let question = Question::Input(InputRequest {
        id: "ask_1".into(),
        task_id: "task_1".into(),
        status: QuestionStatus::Pending,
        prompt: text.into(),
        mode: InputMode::Url { url: text.into() },
    });
    let facts = [
        Fact::Typed { text: text.into(), files: files.clone() },
        Fact::Staged(files),
        Fact::ToolOutput { call: "c".into(), output: ToolOutput::Tasks { tasks: vec![task.clone()] } },
        Fact::Question(permission(text)),
        Fact::Question(question.clone()),
        Fact::Results(vec![task.clone()]),
    ];
    let purposes = [
        Purpose::Announce(vec![task.clone()]),
        Purpose::Recap(vec![task.clone()]),
        Purpose::Ask(permission(text)),
        Purpose::Ask(question),
        Purpose::Progress(task),
    ];
    let service = Vendor::OpenAi.service();
    let (mut session, mut effects) = (Session::new(&service, &setup), Effects::default());
    let hear = |session: &mut Session, effects: &mut Effects, frame: Value| {
        session.handle_frame(&frame.to_string(), effects).unwrap();
    };
    hear(&mut session, &mut effects, json!({ "type": "session.created" }));
    hear(&mut session, &mut effects, json!({ "type": "session.updated" }));
    for fact in facts {
        session.handle_command(Command::Tell(fact), 0, &mut effects).unwrap();
    }
    for purpose in purposes {
        session.handle_command(Command::Respond(purpose), 0, &mut effects).unwrap();
        for _ in 0..effects.frames.len() {
            let ack = json!({ "type": "conversation.item.added", "item": { "type": "function_call_output" } });
            hear(&mut session, &mut effects, ack);
        }
        hear(&mut session, &mut effects, json!({ "type": "error", "error": "the user is speaking" }));
    }
    effects.frames.iter().map(|frame| serde_json::from_str(frame).unwrap()).collect()
}

fn item_text(frame: &Value) -> String {
    [&frame["item"]["content"][0]["text"], &frame["item"]["output"]].map(string).concat()
}

fn tags(frames: &[Value]) -> Vec<String> {
    let text: String = frames.iter().map(item_text).collect();
    text.split('<').skip(1).map(|rest| rest.split('>').take(1).collect()).collect()
}

fn all_but_items(frames: &[Value]) -> Vec<&Value> {
    frames.iter().filter(|frame| frame["item"].is_null()).collect()
}

fn hostile_text() -> impl Strategy<Value = String> {
    r#"(</?(results|permission|context|system)>|&lt;|&amp;lt;|\\u003c|["\\<>&\n]|(?s:.)){1,12}"#
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    })]

    #[test]
    fn it_makes_no_tag_and_changes_no_instruction(text in hostile_text()) {
        let (harmless, hostile) = (frames_with("words"), frames_with(&text));
        prop_assert_eq!(all_but_items(&harmless).len(), 6, "the session and five requests");
        prop_assert_eq!(all_but_items(&hostile), all_but_items(&harmless));
        prop_assert_eq!(tags(&hostile), tags(&harmless));
    }

    #[test]
    fn what_the_model_copies_from_a_typed_turn_is_what_was_typed(text in hostile_text()) {
        let items = render::fact(&Fact::Typed { text: text.clone(), files: Vec::new() });
        prop_assert_eq!(render::unescape(string(&items[0]["content"][0]["text"])), text);
    }
}

#[test]
fn the_prompt_explains_every_tag() {
    let frames = frames_with("words");
    let instructions = string(&frames[0]["session"]["instructions"]);
    for tag in tags(&frames).iter().filter(|tag| !tag.starts_with('/')) {
        assert!(instructions.contains(&format!("`<{tag}>`")), "{tag}");
    }
}

#[test]
fn long_text_and_long_audio_arrive_whole_in_small_frames() {
    let service = Vendor::Audio.service();
    let sent = |command| {
        let frames = Player::ready(&service).play(Step::Gateway(command)).0.frames;
        assert!(frames.iter().all(|frame| frame.len() < 256 << 10));
        frames.iter().map(|frame| serde_json::from_str(frame).unwrap()).collect::<Vec<Value>>()
    };
    let text = "\u{1}".repeat(100_000);
    assert_eq!(sent(typed(&text)).iter().map(item_text).collect::<String>(), text);

    let samples: Vec<i16> = (0..200_001).map(|n| n as i16).collect();
    let pieces = sent(Command::Audio(Audio::from_samples(samples.clone())));
    let decode = |frame: &Value| Audio::try_from(string(&frame["audio"]).to_owned()).unwrap().samples();
    assert_eq!(pieces.iter().flat_map(decode).collect::<Vec<_>>(), samples);

    let output = ToolOutput::Tasks { tasks: vec![result(&text)] };
    let refusal = item_text(&sent(Command::Tell(Fact::ToolOutput { call: "c".into(), output }))[0]);
    assert!(refusal.contains("too long"), "{refusal}");
}
