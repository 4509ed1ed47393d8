//! Tasks and permissions over the wire.

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio_tungstenite::tungstenite::Message;

use crate::support::{
    Peer, World,
    agent::ScriptedAgent,
    patiently,
    provider::{Link, Provider},
};

async fn talking() -> (World, ScriptedAgent, Peer, Link) {
    let mut world = World::new();
    let (provider, agent) = (Provider::serve(&mut world).await, ScriptedAgent::serve(&mut world).await);
    world.start().await;
    let (client, link) = provider.voice(&world).await;
    (world, agent, client, link)
}

#[tokio::test]
async fn with_no_agent_chat_works_and_work_gets_the_way_to_add_one() {
    let mut world = World::new();
    let provider = Provider::serve(&mut world).await;
    world.start().await;
    let (_client, mut link) = provider.voice(&world).await;
    assert_eq!(link.call("What time is it?", "get_current_time", json!({})).await["time_zone"], "Europe/Lisbon");
    let output = link.call("Fix it", "spawn_thinking", json!({"objective": "fix it"})).await;
    assert!(output["user_message"].as_str().unwrap().contains("AGENT_PROTOCOL"), "{output}");
    assert_eq!(world.get("/api/health").await["backend"]["code"], "NOT_CONFIGURED");
    assert_eq!(world.get("/api/tasks").await, json!({"tasks": []}));
}

#[tokio::test]
async fn binary_audio_crosses_both_ways() {
    let (_world, _agent, mut client, mut link) = talking().await;
    client.send(json!({"type": "connect", "voiceEnabled": true, "binaryAudio": true}));
    client.send_raw(Message::binary(vec![1, 0, 2, 0, 3, 0]));
    assert_eq!(link.0.next("input_audio_buffer.append").await["audio"], "AQACAAMA");
    link.chat("Hello", "Hello.");
    let id = client.next("response.started").await["responseId"].as_str().unwrap().as_bytes().to_vec();
    assert_eq!(client.next("binary").await["bytes"], json!([&[id.len() as u8], &id[..], &[1, 0, 2, 0, 3, 0]].concat()));
}

#[tokio::test]
async fn a_task_is_followed_cancelled_and_retried_over_http() {
    let (world, agent, client, mut link) = talking().await;
    let dot = json!({"type": "file", "mime": "image/png", "url": "data:image/png;base64,AAAA"});
    client.send(json!({"type": "input.parts", "parts": [dot]}));
    link.0.mention("input_1").await;
    let path = format!("/api/tasks/{}", link.request("paint the fence like this").await);
    let mut process = agent.started().await;
    let prompt = process.prompt().await;

    let mut stream = tokio::net::TcpStream::connect(world.origin.trim_start_matches("http://")).await.unwrap();
    stream.write_all(format!("GET {path}/events HTTP/1.0\r\nHost: localhost\r\n\r\n").as_bytes()).await.unwrap();
    let mut lines = BufReader::new(stream).lines();
    let mut next_change = async || loop {
        let line = patiently("an event", lines.next_line()).await.unwrap().unwrap();
        match line.strip_prefix("data: ").map(|json| json.parse::<Value>().unwrap()) {
            Some(mut event) if event["type"] != "task.progress" => return event["type"].take(),
            _ => {}
        }
    };
    assert_eq!(next_change().await, "task.snapshot");

    let (cancelled, ()) = tokio::join!(world.http("DELETE", &path, &[], None), async {
        process.peer.next("session/cancel").await;
        assert_eq!(next_change().await, "task.cancelling");
        process.finish(&prompt, "", "cancelled");
    });
    assert_eq!((&cancelled.body["status"], next_change().await), (&json!("cancelled"), json!("task.cancelled")));
    assert_eq!(world.http("DELETE", &path, &[], None).await.status, 409);

    let retry = world.post(&format!("{path}/retry"), json!({})).await.body;
    assert_eq!(retry["parentWorkId"], cancelled.body["id"]);
    let again = process.prompt().await;
    assert!(again["params"]["prompt"].as_array().unwrap().iter().any(|block| block["data"] == "AAAA"), "{again}");
    assert_eq!(world.get("/api/tasks?active=true").await["tasks"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn always_stands_until_it_is_revoked_and_a_late_answer_does_not_count() {
    let (world, agent, mut client, mut link) = talking().await;
    link.request("release it").await;
    let mut process = agent.started().await;
    process.prompt().await;
    let mut asked = async || {
        let event = client.next("task.permission.requested").await;
        format!("/api/permissions/{}", event["task"]["authorization"]["id"].as_str().unwrap())
    };

    process.ask_to_run("make dist");
    let path = asked().await;
    for (decision, status) in [("always", 200), ("always", 200), ("reject", 409)] {
        assert_eq!(world.post(&path, json!({"decision": decision})).await.status, status);
    }
    process.ask_to_run("make sign");
    assert_eq!([process.answer_to("make dist").await, process.answer_to("make sign").await], ["allow_once"; 2]);

    assert_eq!(world.get("/api/grants").await["grants"][0]["sessionId"], "main");
    assert_eq!(world.http("DELETE", "/api/grants/main", &[], None).await.body, json!({"grants": []}));
    process.ask_to_run("make publish");
    world.post(&asked().await, json!({"decision": "reject"})).await;
    assert_eq!(process.answer_to("make publish").await, "reject_once");
}

#[tokio::test]
async fn a_large_result_is_kept_whole_and_only_its_ends_reach_the_voice() {
    let (mut world, agent, mut client, mut link) = talking().await;
    let path = format!("/api/tasks/{}", link.request("print the log").await);
    let mut process = agent.started().await;
    let (prompt, result) = (process.prompt().await, format!("Top. {} Bottom.", "line\n".repeat(400_000)));
    process.finish(&prompt, &result, "end_turn");
    let told = link.0.mention("Top.").await.to_string();
    assert!(told.contains("Bottom.") && told.len() < 16_000);
    client.next("task.notification.delivered").await;
    world.crash_and_restart().await;
    assert!(world.get(&path).await["result"] == result);
}
