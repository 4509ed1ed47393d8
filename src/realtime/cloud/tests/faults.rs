//! Every class of error, and a provider that falls silent or talks nonsense.

use qwenaudio_protocol::realtime::{Closed, Command};
use serde_json::json;

use super::{
    super::Effects,
    script::{Step::*, *},
    *,
};

#[test]
fn each_error_has_its_consequence() {
    for (code, message, expected) in [
        ("invalid_value", "Cannot create a response while another response is in progress", "busy"),
        ("conversation_already_has_active_response", "", "busy"),
        ("", "Conversation already has an active response in progress: resp_1", "busy"),
        ("", "The user is speaking", "busy"),
        ("response_cancel_not_active", "Cancellation failed", ""),
        ("response_idle_timeout", "", "Expired"),
        ("", "Closed because no response was generated for 180 seconds", "Expired"),
        ("", "No user input was received", "Expired"),
        ("session_expired", "Your session hit the maximum duration of 60 minutes.", "Expired"),
        ("InvalidApiKey", "", "Fatal"),
        ("", "Incorrect API key provided", "Fatal"),
        ("", "Authentication failed", "Fatal"),
        ("Unauthorized", "", "Fatal"),
        ("Model.AccessDenied", "", "Fatal"),
        ("model_not_found", "", "Fatal"),
        ("Arrearage", "", "Fatal"),
        ("", "Your account is not in good standing", "Fatal"),
        ("AllocationQuota.FreeTierOnly", "", "Fatal"),
        ("Throttling.AllocationQuota", "Free allocated quota exceeded.", "Fatal"),
        ("", "The free tier of the model has been exhausted", "Fatal"),
        ("insufficient_quota", "", "Fatal"),
        ("data_inspection_failed", "", "ContentRefused"),
        ("IPInfringementSuspect", "", "ContentRefused"),
        ("", "Input data may contain inappropriate content.", "ContentRefused"),
        ("session_limit_reached", "", "Dropped"),
        ("server_error", "", "Dropped"),
        ("rate_limit_exceeded", "", "refused"),
        ("invalid_value", "Unknown parameter", "refused"),
    ] {
        check(ALL, &[(ANSWER, "> request"), (error(code, message), expected)]);
    }
}

#[test]
fn an_error_that_names_another_frame_leaves_the_request_open() {
    let error = frame("error", json!({ "error": { "message": "No such item", "event_id": "event_truncate" } }));
    check(&[Vendor::OpenAi], &[(ANSWER, "> request"), (error, "error"), (created_for("r", 1), "requested r")]);
}

#[test]
fn a_response_that_fails_says_why() {
    for (status, details, expected) in [
        ("failed", json!(null), "Failed r"),
        ("failed", json!({ "error": { "type": "server_error" } }), "Failed r, error"),
        ("failed", json!({ "error": { "code": "insufficient_quota" } }), "Failed r, Fatal"),
        ("incomplete", json!({ "reason": "content_filter" }), "Failed r, error"),
        ("incomplete", json!({ "reason": "max_output_tokens" }), "Completed r"),
        ("cancelled", json!({ "reason": "turn_detected" }), "Cancelled r"),
    ] {
        let response = json!({ "id": "r", "status": status, "status_details": details });
        check(ALL, &[(created("r"), "own r"), (frame("response.done", json!({ "response": response })), expected)]);
    }
}

#[test]
fn a_refused_session_is_fatal_unless_waiting_can_help() {
    for (step, expected) in [
        (error("invalid_value", "No such voice"), "Fatal"),
        (error("rate_limit_exceeded", ""), "Dropped"),
        (Provider(json!({ "code": "InvalidApiKey", "message": "Invalid API-key provided." })), "Fatal"),
        (At(24_999), ""),
        (At(25_000), "Dropped"),
    ] {
        assert_eq!(Player::opening(&Vendor::Audio.service()).summary(step), expected);
    }
}

#[test]
fn a_message_names_the_setting_and_holds_no_key() {
    let refusal = error("invalid_api_key", &format!("Incorrect API key provided: {KEY}\u{1b}[2J."));
    let message = "OpenAI refused the key (invalid_request_error, invalid_api_key, Incorrect API key provided: \
                   ***\u{fffd}[2J). Check THE_API_KEY, and that it is meant for this endpoint.";
    assert_eq!(Player::ready(&Vendor::OpenAi.service()).play(refusal).1, Err(Closed::Fatal(message.into())));
}

#[test]
fn silence_where_an_answer_is_due_ends_the_connection() {
    let hosted = [Vendor::Audio, Vendor::Omni, Vendor::OpenAi];
    check(&hosted, &[(At(1000), ""), (ANSWER, "> request"), (At(12_999), ""), (At(13_000), "Dropped")]);
    check(&hosted, &[(Gateway(typed("a")), "> item a"), (ANSWER, ""), (At(12_000), "Dropped")]);
    check(
        &hosted,
        &[(created("r"), "own r"), (Gateway(Command::Cancel), "> response.cancel"), (At(12_000), "Dropped")],
    );
    check(&[Vendor::SpeechToSpeech], &[(ANSWER, "> request"), (At(59_999), ""), (At(60_000), "Dropped")]);
}

#[test]
fn unacknowledged_items_do_not_pile_up() {
    let service = Vendor::Omni.service();
    let mut player = Player::ready(&service);
    assert_eq!((0..1000).position(|_| player.play(Gateway(typed("a"))).1.is_err()), Some(256));
}

#[test]
fn nonsense_is_skipped() {
    let service = Vendor::Audio.service();
    let mut player = Player::ready(&service);
    assert_eq!(player.summary(created("r")), "own r");
    let bad_audio = r#"{"type":"response.audio.delta","response_id":"r","delta":"a\"b"}"#;
    for text in ["", "{", "[]", "7", "null", r#"{"type":9}"#, r#"{"type":"from.the.future"}"#, bad_audio] {
        let mut effects = Effects::default();
        assert_eq!(player.session.handle_frame(text, &mut effects), Ok(()));
        assert!(effects.events.is_empty() && effects.frames.is_empty(), "{text}");
    }
}
