//! What each vendor's reference allows a client to send. Anything else fails the test.

use serde_json::{Value, json};

use super::super::{super::frame::string, DASHSCOPE, Vendor};

#[track_caller]
fn only(object: &Value, allowed: &[&str]) {
    for field in object.as_object().expect("an object").keys() {
        assert!(allowed.contains(&field.as_str()), "unknown field {field} in {object}");
    }
}

pub fn check(vendor: Vendor, frame: &Value) {
    assert!(frame.to_string().len() <= 256 << 10, "the frame is too large");
    match string(&frame["type"]) {
        "session.update" if DASHSCOPE.contains(&vendor) => dashscope_session(vendor, &frame["session"]),
        "session.update" => ga_session(vendor, &frame["session"]),
        "input_audio_buffer.append" => only(frame, &["type", "event_id", "audio"]),
        "conversation.item.create" => item(&frame["item"]),
        "conversation.item.truncate" => assert_eq!((vendor, &frame["content_index"]), (Vendor::OpenAi, &json!(0))),
        "response.create" if DASHSCOPE.contains(&vendor) => {
            only(&frame["response"], &["modalities", "instructions", "tool_choice"]);
        }
        "response.create" => {
            only(&frame["response"], &["output_modalities", "instructions", "tool_choice", "metadata"]);
        }
        "response.cancel" => only(frame, &["type", "event_id"]),
        kind => panic!("unknown event {kind}"),
    }
}

fn dashscope_session(vendor: Vendor, session: &Value) {
    let formats = ["input_audio_format", "output_audio_format"];
    only(session, &[&["instructions", "tools", "modalities", "voice", "turn_detection"][..], &formats].concat());
    assert!(formats.iter().all(|format| session[format] == "pcm"));
    assert!([json!(["text"]), json!(["text", "audio"])].contains(&session["modalities"]));
    let clever = if vendor == Vendor::Audio { "smart_turn" } else { "semantic_vad" };
    assert!(["server_vad", clever].contains(&string(&session["turn_detection"]["type"])));
    for tool in session["tools"].as_array().unwrap() {
        only(tool, &["type", "function"]);
        only(&tool["function"], &["name", "description", "parameters"]);
    }
}

fn ga_session(vendor: Vendor, session: &Value) {
    only(session, &["type", "instructions", "tools", "output_modalities", "audio"]);
    assert_eq!(session["type"], "realtime");
    assert!([json!(["text"]), json!(["audio"])].contains(&session["output_modalities"]));
    let (input, pcm) = (&session["audio"]["input"], json!({ "type": "audio/pcm", "rate": 24_000 }));
    assert_eq!(session["audio"]["output"]["format"], pcm);
    if vendor == Vendor::OpenAi {
        assert_eq!(input["format"], pcm);
        assert!(input["transcription"]["model"].is_string(), "there would be no transcripts");
    } else {
        only(input, &["turn_detection"]);
        assert_eq!(input["turn_detection"]["type"], "server_vad");
    }
    for tool in session["tools"].as_array().unwrap() {
        only(tool, &["type", "name", "description", "parameters"]);
    }
}

fn item(item: &Value) {
    let id = string(&item["id"]);
    assert!(id.len() <= 32, "the id is too long");
    if item["type"] == "message" {
        only(item, &["id", "type", "role", "content"]);
        assert!(id.starts_with("msg_") && item["role"] == "user" && item["content"][0]["type"] == "input_text");
    } else {
        only(item, &["id", "type", "call_id", "output"]);
        assert!(id.starts_with("fco_") && item["type"] == "function_call_output");
        serde_json::from_str::<Value>(string(&item["output"])).expect("the output is a JSON string");
    }
}
