//! Who gets in, and what bad input gets.

use serde_json::json;
use tokio_tungstenite::tungstenite::Message;

use crate::support::{World, agent::ScriptedAgent, provider::Provider};

#[tokio::test]
async fn other_sites_are_refused_on_both_protocols() {
    let mut world = World::new();
    world.start().await;
    let own = [("origin", world.origin.as_str())];
    assert_eq!(world.http("GET", "/api/tasks", &own, None).await.status, 200);
    assert!(world.socket(&own).await.is_ok());
    for header in [("origin", "null"), ("origin", "https://elsewhere.example"), ("host", "elsewhere.example")] {
        let reply = world.http("GET", "/api/tasks", &[header], None).await;
        assert_eq!((reply.status, reply.body), (403, json!({"error": "origin not allowed"})));
        assert_eq!(world.socket(&[header]).await.err(), Some(403));
    }
}

#[tokio::test]
async fn in_browser_mode_each_cookie_is_an_owner_who_sees_nothing_of_the_others() {
    let mut world = World::new();
    world.set("QWEN_AUDIO_AGENT_IDENTITY_MODE", "browser");
    let (provider, _agent) = (Provider::serve(&mut world).await, ScriptedAgent::serve(&mut world).await);
    world.start().await;
    let cookie = async |world: &World| {
        let reply = world.http("GET", "/api/health", &[], None).await;
        let set = reply.headers["set-cookie"].to_str().unwrap();
        assert!(set.contains("HttpOnly") && set.contains("SameSite=Strict"), "{set}");
        set.split(';').next().unwrap().to_owned()
    };
    let (mine, theirs) = (cookie(&world).await, cookie(&world).await);
    let forged = format!("{}.{}", mine.split_once('.').unwrap().0, theirs.split_once('.').unwrap().1);
    assert_eq!(world.socket(&[]).await.err(), Some(401));
    assert_eq!(world.socket(&[("cookie", &forged)]).await.err(), Some(401));

    let mut client = world.socket(&[("cookie", &mine)]).await.unwrap();
    client.send(json!({"type": "connect", "voiceEnabled": true}));
    let mut link = provider.accept().await;
    client.next("voice.ready").await;
    let task = format!("/api/tasks/{}", link.request("a private errand").await);
    let owner = client.next("task.accepted").await["task"]["ownerId"].take();

    for path in ["/api/tasks", &task, "/api/history", "/api/debug/actors"] {
        let seen = world.http("GET", path, &[("cookie", &theirs)], None).await.body.to_string();
        assert!(!seen.contains("private errand") && !seen.contains(owner.as_str().unwrap()), "{path}: {seen}");
    }
    assert_eq!(world.http("DELETE", &task, &[("cookie", &theirs)], None).await.status, 404);
    world.crash_and_restart().await;
    assert_eq!(world.http("GET", &task, &[("cookie", &mine)], None).await.status, 200);
}

#[tokio::test]
async fn each_bad_frame_gets_its_reason_and_the_talk_goes_on() {
    let mut world = World::new();
    let provider = Provider::serve(&mut world).await;
    world.start().await;
    let (mut client, link) = provider.voice(&world).await;
    for (frame, reason) in [
        (Message::text("{"), "EOF"),
        (Message::text(format!(r#"{{"type":"connect","x":{}"#, "[".repeat(100_000))), "recursion limit"),
        (Message::text(r#"{"type":"dance"}"#), "unknown variant `dance`"),
        (Message::text(r#"{"type":"audio.append","audio":"a\"b"}"#), "base64"),
        (Message::text(r#"{"type":"text.message"}"#), "empty"),
        (Message::text(r#"{"type":"connect","provider":"other"}"#), "is dashscope"),
        (Message::text(r#"{"type":"connect","voiceEnabled":true,"timeZone":"Moon/Base"}"#), "IANA"),
        (Message::binary(vec![0; 3]), "16-bit"),
        (Message::binary(vec![0; 1 << 20]), "256 KiB"),
    ] {
        client.send_raw(frame);
        let error = client.next("error").await;
        assert!(error["message"].as_str().unwrap().contains(reason), "{error}");
    }
    link.chat("Are you there?", "I am here.");
    client.mention("I am here.").await;

    client.send_raw(Message::text("x".repeat(21 << 20)));
    client.closed().await;
    provider.voice(&world).await;
}

#[tokio::test]
async fn each_bad_request_gets_its_status_and_a_reason() {
    let mut world = World::new();
    world.start().await;
    for (method, path, body, status) in [
        ("GET", "/api/tasks/work_none", None, 404),
        ("GET", "/api/tasks/work_none/events", None, 404),
        ("DELETE", "/api/tasks/work_none", None, 404),
        ("GET", "/api/tasks?active=perhaps", None, 400),
        ("GET", "/api/history?sessionId=a%00b", None, 400),
        ("GET", "/api/nothing", None, 404),
        ("GET", "/assets/nothing.js", None, 404),
        ("POST", "/api/permissions/auth_none", Some(json!({"decision": "once"})), 404),
        ("POST", "/api/permissions/auth_none", Some(json!({"decision": "sure"})), 400),
        ("POST", "/api/inputs/ask_none", Some(json!({"action": "accept", "text": "x".repeat(1 << 20)})), 413),
        ("POST", "/api/debug/actors/store-2/crash", None, 404),
    ] {
        let reply = world.http(method, path, &[], body).await;
        assert_eq!((reply.status, reply.body["error"].is_string()), (status, true), "{method} {path}");
    }
}

#[tokio::test]
async fn the_page_is_served_under_its_policy() {
    let mut world = World::new();
    world.start().await;
    for path in ["/", "/debug"] {
        let page = world.http("GET", path, &[], None).await;
        assert!(page.body.as_str().unwrap().contains("<script"));
        assert!(page.headers["content-security-policy"].to_str().unwrap().starts_with("default-src 'self'"));
    }
}
