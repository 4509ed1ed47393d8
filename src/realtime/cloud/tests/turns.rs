//! Opening, items, requests, speech and replies, as scripts.

use qwenaudio_config::prompt::Reach;
use qwenaudio_protocol::{
    audio::Audio,
    realtime::{Command, Fact, Purpose},
    tools::ToolCall,
};
use serde_json::{Map, Value, json};

use super::{
    script::{Step::*, *},
    *,
};

fn transcript(id: &str, text: &str) -> Step {
    frame("conversation.item.input_audio_transcription.completed", json!({ "item_id": id, "transcript": text }))
}

fn partial(fields: Value) -> Step {
    frame("conversation.item.input_audio_transcription.delta", fields)
}

fn audio(item: &str, ms: usize) -> Step {
    let delta = Audio::from_samples(vec![1; ms * 24]);
    frame("response.output_audio.delta", json!({ "response_id": "r", "item_id": item, "delta": delta }))
}

fn words(kind: &str, field: &str, text: &str) -> Step {
    frame(kind, json!({ "response_id": "r", field: text }))
}

fn heard(played_ms: u64) -> Step {
    Gateway(Command::Heard { response: "r".into(), played_ms })
}

fn results() -> Step {
    Gateway(Command::Tell(Fact::Results(vec![result("All pass.")])))
}

fn announce() -> Step {
    Gateway(Command::Respond(Purpose::Announce(vec![result("All pass.")])))
}

#[test]
fn a_session_is_ready_once_it_is_set_up() {
    for (vendor, on_created, on_updated) in [
        (Vendor::Audio, "> session.update", "Ready, > item <context>"),
        (Vendor::OpenAi, "> session.update", "Ready, > item <context>"),
        (Vendor::SpeechToSpeech, "Ready, > session.update, > item <context>", ""),
    ] {
        let service = vendor.service();
        let mut player = Player::opening(&service);
        assert_eq!(player.summary(frame("session.created", json!({}))), on_created);
        assert_eq!(player.summary(frame("session.updated", json!({}))), on_updated);
        assert_eq!(player.session.deadline(), None, "no timer runs while only audio flows");
    }
}

#[test]
fn a_request_waits_for_our_items_and_for_nothing_else() {
    let spoken = json!({ "item": { "id": "u", "role": "user", "content": [{ "type": "input_audio" }] } });
    check(
        ALL,
        &[
            (results(), "> item <results>"),
            (announce(), ""),
            (frame("conversation.item.created", spoken), ""),
            (ack(), "> request without tools"),
        ],
    );
    check(ALL, &[(announce(), "> request without tools")]);
    check(ALL, &[(Gateway(Command::Respond(Purpose::Resume)), "> request")]);
    check(
        ALL,
        &[
            (Gateway(Command::Respond(Purpose::Progress(result("")))), "> item <progress>"),
            (ack(), "> request without tools"),
        ],
    );
}

#[test]
fn only_omni_is_sent_one_item_at_a_time() {
    let (a, b) = (Gateway(typed("a")), Gateway(typed("b")));
    check(
        &[Vendor::Omni],
        &[(a.clone(), "> item a"), (b.clone(), ""), (ANSWER, ""), (ack(), "> item b"), (ack(), "> request")],
    );
    check(
        &[Vendor::Audio, Vendor::OpenAi],
        &[(a, "> item a"), (b, "> item b"), (ANSWER, ""), (ack(), ""), (ack(), "> request")],
    );
}

#[test]
fn a_result_whose_item_was_refused_is_told_again_before_it_is_announced() {
    check(
        ALL,
        &[
            (results(), "> item <results>"),
            (announce(), ""),
            (error("invalid_value", "Bad item"), "refused"),
            (announce(), "> item <results>"),
            (ack(), "> request without tools"),
        ],
    );
}

#[test]
fn speech_overtakes_a_request() {
    check(ALL, &[(started("u"), "speech u"), (ANSWER, "busy")]);
    check(ALL, &[(results(), "> item <results>"), (announce(), ""), (started("u"), "speech u, busy"), (ack(), "")]);
    check(
        ALL,
        &[
            (ANSWER, "> request"),
            (started("u"), "speech u"),
            (error("invalid_value", "Cannot create a response while the user is speaking"), "busy"),
        ],
    );
}

#[test]
fn the_providers_own_response_is_not_taken_for_ours() {
    check(
        ALL,
        &[
            (announce(), "> request without tools"),
            (started("u"), "speech u"),
            (stopped("u"), "stopped u"),
            (created("own"), "own own, busy"),
            (error("invalid_value", "Cannot create a response while another response is in progress"), ""),
            (ANSWER, "busy"),
            (done("own", "completed"), "Completed own"),
            (announce(), "> request without tools"),
            (created_for("r", 2), "requested r"),
        ],
    );
}

#[test]
fn metadata_settles_what_order_cannot() {
    let race = [(started("u"), "speech u"), (stopped("u"), "stopped u"), (ANSWER, "> request")];
    check(GA, &[&race[..], &[(created_for("r", 1), "requested r")]].concat());
    check(DASHSCOPE, &[&race[..], &[(created("r"), "own r, busy")]].concat());
}

#[test]
fn no_answer_is_expected_to_noise_or_to_an_empty_transcript() {
    let noise = frame("input_audio_buffer.speech_stopped", json!({ "item_id": "u", "reason": "turn_invalid" }));
    check(
        DASHSCOPE,
        &[
            (started("u"), "speech u"),
            (transcript("u", "early ghost"), ""),
            (noise, "noise u"),
            (transcript("u", "late ghost"), ""),
            (ANSWER, "> request"),
            (created("r"), "requested r"),
        ],
    );
    check(
        DASHSCOPE,
        &[
            (started("u"), "speech u"),
            (stopped("u"), "stopped u"),
            (transcript("u", " "), "transcript u ''"),
            (ANSWER, "> request"),
            (created("r"), "requested r"),
        ],
    );
}

#[test]
fn transcripts_are_whole_and_follow_the_stop() {
    let ambient = frame("conversation.item.ambient_audio_transcription.completed", json!({ "transcript": "hm" }));
    check(
        DASHSCOPE,
        &[
            (started("u"), "speech u"),
            (partial(json!({ "item_id": "u", "text": "Fix ", "stash": "thee" })), "partial u 'Fix thee'"),
            (partial(json!({ "item_id": "u", "text": "Fix the", "stash": null })), "partial u 'Fix the'"),
            (ambient, ""),
            (transcript("u", "Fix the tests."), ""),
            (stopped("u"), "stopped u, transcript u 'Fix the tests.'"),
        ],
    );
    let failed = json!({ "item_id": "v", "error": { "type": "server_error", "message": "Oops" } });
    check(
        GA,
        &[
            (started("u"), "speech u"),
            (started("v"), "stopped u, speech v"),
            (stopped("u"), ""),
            (partial(json!({ "item_id": "u", "delta": "Fix" })), "partial u 'Fix'"),
            (partial(json!({ "item_id": "u", "delta": " it" })), "partial u 'Fix it'"),
            (stopped("v"), "stopped v"),
            (frame("conversation.item.input_audio_transcription.failed", failed), "transcript v '', error"),
        ],
    );
}

#[test]
fn words_are_passed_on_once_whether_or_not_they_stream() {
    check(
        ALL,
        &[
            (created("r"), "own r"),
            (words("response.audio_transcript.delta", "delta", "Hello."), "text 'Hello.'"),
            (words("response.audio_transcript.done", "transcript", "Hello."), ""),
            (words("response.output_audio_transcript.done", "transcript", "Again."), "text ' Again.'"),
            (done("r", "completed"), "Completed r"),
            (words("response.text.delta", "delta", "late"), ""),
            (audio("a", 20), ""),
            (done("r", "completed"), ""),
        ],
    );
}

#[test]
fn a_response_may_begin_without_being_announced() {
    check(&[Vendor::SpeechToSpeech], &[(ANSWER, "> request"), (audio("a", 20), "requested r, audio r")]);
    check(ALL, &[(created("q"), "own q"), (created("r"), "Cancelled q, own r"), (done("q", "cancelled"), "")]);
}

#[test]
fn only_a_running_response_is_cancelled() {
    check(
        ALL,
        &[
            (Gateway(Command::Cancel), ""),
            (created("r"), "own r"),
            (Gateway(Command::Cancel), "> response.cancel"),
            (Gateway(Command::Cancel), ""),
            (done("r", "completed"), "Completed r"),
            (ANSWER, "> request"),
            (error("invalid_value", "Conversation has no active response"), ""),
            (created_for("s", 1), "requested s"),
            (At(1_000_000), ""),
        ],
    );
}

#[test]
fn a_cut_reply_is_truncated_within_its_audio_or_else_noted() {
    let note = |ms: u64, words: &str| {
        format!("> <interrupted>{}</interrupted>", json!({ "played_ms": ms, "heard_roughly_up_to": words }))
    };
    let notes = [Vendor::Audio, Vendor::Omni, Vendor::SpeechToSpeech];
    for (vendors, status, played_ms, expected) in [
        (&[Vendor::OpenAi][..], "Completed", 700, "> truncate b 200".into()),
        (&[Vendor::OpenAi], "Cancelled", 5000, "> truncate b 500".into()),
        (&[Vendor::OpenAi], "Completed", 300, format!("> truncate a 300, {}", note(300, "One"))),
        (ALL, "Completed", 0, note(0, "")),
        (ALL, "Completed", 1000, String::new()),
        (&notes, "Completed", 700, note(700, "One two")),
    ] {
        check(
            vendors,
            &[
                (created("r"), "own r"),
                (words("response.audio_transcript.delta", "delta", "One two go"), "text 'One two go'"),
                (audio("a", 500), "audio r"),
                (audio("b", 250), "audio r"),
                (audio("b", 250), "audio r"),
                (done("r", &status.to_lowercase()), &format!("{status} r")),
                (heard(played_ms), &expected),
                (heard(900), ""),
            ],
        );
    }
}

#[test]
fn a_call_arrives_as_the_user_wrote_it_or_as_an_error() {
    let call = |name: &str, arguments: &str| {
        let fields = json!({ "response_id": "r", "call_id": "c", "name": name, "arguments": arguments });
        frame("response.function_call_arguments.done", fields)
    };
    check(
        ALL,
        &[
            (created("r"), "own r"),
            (
                call("spawn_thinking", r#"{"objective":"use Vec&lt;T>"}"#),
                r#"SpawnThinking { objective: "use Vec<T>", input_refs: [] }"#,
            ),
            (call("spawn_thinking", "{"), "InvalidCall"),
        ],
    );
}

#[test]
fn the_tools_on_offer_are_the_calls_that_the_gateway_takes() {
    let complaint = ToolCall::parse("none", "{}").unwrap_err().user_message;
    let mut taken: Vec<_> = complaint.split('`').skip(3).step_by(2).collect();
    let reach = Reach { agent: true, ..Reach::default() };
    let mut offered: Vec<_> = reach.tools().map(|tool| tool.name.as_str()).collect();
    taken.sort();
    offered.sort();
    assert_eq!(offered, taken);

    for tool in reach.tools() {
        let parse = |arguments: &Map<_, _>| ToolCall::parse(&tool.name, &json!(arguments).to_string());
        let properties = tool.parameters["properties"].as_object().unwrap();
        let samples = |schema: &Value| match (schema["enum"].as_array(), schema["type"].as_str().unwrap()) {
            (Some(choices), _) => choices.clone(),
            (_, "string") => vec![json!("x")],
            (_, "integer") => vec![json!(1)],
            (_, "boolean") => vec![json!(true)],
            (_, "array") => vec![json!(["x"])],
            _ => vec![json!({ "x": 1 })],
        };
        let all: Map<_, _> =
            properties.iter().map(|(name, schema)| (name.clone(), samples(schema).remove(0))).collect();
        for (name, schema) in properties {
            let mut arguments = all.clone();
            arguments.remove(name);
            let without = parse(&arguments);
            let is_required = tool.parameters["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
            assert_eq!(without.is_err(), is_required, "{}: {name}", tool.name);
            let mut parsed = Vec::new();
            for sample in samples(schema) {
                arguments.insert(name.clone(), sample);
                let call = parse(&arguments);
                assert!(call.is_ok() && !parsed.contains(&call), "{}: {name}", tool.name);
                parsed.push(call);
            }
            // One of several choices may be the default.
            assert!(parsed.iter().any(|call| *call != without), "{}: {name}", tool.name);
        }
    }
}
