//! Keeps `openai-frames.ts` equal to what we and the mock really send, so that the TypeScript compiler can check both
//! against the types of OpenAI's SDK. `docs/voice-providers.md` has the command.

use qwenaudio_protocol::{
    audio::Audio,
    realtime::{Event, Purpose},
    tools::ToolOutput,
};
use serde_json::{Value, json};

use super::{
    mock::Mock,
    script::{Player, Step},
    *,
};

struct Recording<'a> {
    player: Player<'a>,
    mock: Mock,
    sent: Vec<Value>,
    received: Vec<Value>,
    events: Vec<Event>,
}

impl Recording<'_> {
    fn play(&mut self, step: Step) {
        let (effects, _) = self.player.play(step);
        self.events.extend(effects.events);
        for frame in effects.frames.iter().map(|frame| serde_json::from_str(frame).unwrap()) {
            self.mock.handle(&frame);
            self.sent.push(frame);
        }
    }

    fn deliver(&mut self) {
        while let Some(frame) = self.mock.outbox.pop_front() {
            self.received.push(frame.clone());
            self.play(Step::Provider(frame));
        }
    }

    fn command(&mut self, command: Command) {
        self.play(Step::Gateway(command));
        self.deliver();
    }

    fn find(&self, id_in: impl Fn(&Event) -> Option<&str>) -> String {
        self.events.iter().find_map(id_in).unwrap().into()
    }

    fn reply(&mut self, purpose: Purpose) {
        self.command(Command::Respond(purpose));
        self.mock.generate();
        self.deliver();
    }
}

/// The first frame of each shape, with long strings cut: their type is all that matters.
fn listing(frames: &[Value]) -> String {
    fn map_strings(value: &Value, change: &impl Fn(&str, &str) -> String, field: &str) -> Value {
        match value {
            Value::String(text) => json!(change(field, text)),
            Value::Array(items) => items.iter().map(|item| map_strings(item, change, field)).collect(),
            Value::Object(fields) => {
                let sorted: std::collections::BTreeMap<_, _> = fields.iter().collect();
                sorted.into_iter().map(|(name, value)| (name.clone(), map_strings(value, change, name))).collect()
            }
            other => other.clone(),
        }
    }
    let shape = |field: &str, text: &str| if field == "type" { text.into() } else { String::new() };
    let cut = |field: &str, text: &str| {
        let is_prose = field == "description" || (field != "type" && text.len() > 40);
        if is_prose { "…".into() } else { text.into() }
    };
    let mut shapes = std::collections::HashSet::new();
    let firsts = frames.iter().filter(|frame| shapes.insert(map_strings(frame, &shape, "").to_string()));
    firsts.map(|frame| format!("  {},\n", map_strings(frame, &cut, ""))).collect()
}

#[test]
fn the_frames_that_are_type_checked_are_the_frames_that_are_sent() {
    let service = Vendor::OpenAi.service();
    let (player, mock) = (Player::opening(&service), Mock::new(Vendor::OpenAi, 1));
    let mut recording = Recording { player, mock, sent: Vec::new(), received: Vec::new(), events: Vec::new() };
    recording.deliver();
    recording.command(typed("What time is it?"));
    recording.reply(Purpose::Answer);
    let call = recording.find(|event| if let Event::ToolCall { id, .. } = event { Some(id.as_str()) } else { None });
    recording.command(Command::Tell(Fact::ToolOutput { call: call.into(), output: ToolOutput::Superseded }));
    recording.reply(Purpose::Announce(vec![result("Done.")]));
    let response =
        recording.find(|event| if let Event::Audio { response, .. } = event { Some(response.as_str()) } else { None });
    recording.command(Command::Heard { response: response.into(), played_ms: 150 });
    recording.command(Command::Respond(Purpose::Resume));
    recording.mock.speech_starts();
    recording.command(Command::Cancel);
    recording.command(Command::Audio(Audio::from_samples([0; 3])));

    let expected = format!(
        "// Written by openai_types.rs.\n\
         import type {{ RealtimeClientEvent, RealtimeServerEvent }} from 'openai/resources/realtime/realtime'\n\n\
         export const sent: RealtimeClientEvent[] = [\n{}]\n\n\
         export const received: RealtimeServerEvent[] = [\n{}]\n",
        listing(&recording.sent),
        listing(&recording.received),
    );
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/src/realtime/cloud/tests/openai-frames.ts");
    if std::env::var_os("UPDATE_EXPECT").is_some() {
        std::fs::write(path, &expected).unwrap();
    }
    let kept = std::fs::read_to_string(path).unwrap();
    assert!(kept == expected, "run with UPDATE_EXPECT=1, then type-check the file as docs/voice-providers.md says");
}
